"""JSON values from the events of PyYAML's parser.

PyYAML's own composer refuses an anchor that is defined twice, sets no limit on aliases, and recurses in C,
where deep nesting crashes the interpreter.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import yaml

from informers._manifests.yaml_limits import MAX_ALIASED_VALUES, MAX_BYTES, MAX_DEPTH, Refusal, too_deep
from informers._manifests.yaml_scalars import STANDARD_TAG, as_key, plain_value, tagged_value

# The C parser takes tabs where kubectl does.
_PARSER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
# Go takes the escape \' and a word that ends in a colon, as in [a:, b], and PyYAML takes neither. Only the
# parser knows where they have that meaning, so all get a filler, which is removed from the parsed scalars.
# It ends in a character that Unicode reserves for internal use. After a backslash, its _ is a valid escape.
_FILLER, _UNESCAPED_FILLER = "_\ufdd0", "\xa0\ufdd0"
_BEFORE_FILLER = re.compile(r"""\\(?=')|:(?<=[^\s"']:)(?=[,\[\]{}])""")

# What a line starts with when it was copied from a page: a fence, or a space that is a letter to YAML.
PASTED = re.compile(r"(?P<fence>```|~~~)|(?:-|[\w./-]++:)?[\xa0\u2000-\u200b\u202f\u3000]")


@dataclass(slots=True)
class _Node:
    """A value, and its size with every alias expanded."""

    value: Any
    characters: int = 0
    values: int = 1
    depth: int = 0
    is_open: bool = False
    is_merge_key: bool = False
    pending_key: _Node | None = None
    mark: Any = None
    written: dict[str, Any] | None = None
    """The keys so far, without merged ones, if it is one of a manifest's objects."""


class DocumentReader:
    """Reads the parts of one file, which share a budget for aliases."""

    def __init__(self, *, is_manifest: bool) -> None:
        self._is_manifest = is_manifest
        self._aliased_values = self._aliased_characters = 0
        """What the file's aliases repeat. They share memory, but each is walked and copied later."""
        self._anchors: dict[str, _Node] = {}
        self.is_between_documents = False

    def documents(self, text: str) -> Iterator[Any]:
        self.is_between_documents = False
        events = yaml.parse(_BEFORE_FILLER.sub(rf"\g<0>{_FILLER}", text), _PARSER)
        for event in events:
            if isinstance(event, yaml.DocumentStartEvent):
                self.is_between_documents, self._anchors = False, {}
                yield self._document(events)
                self.is_between_documents = True

    def _document(self, events: Iterator[Any]) -> Any:
        parents: list[_Node] = []
        while True:
            event = next(events)
            try:
                if isinstance(event, yaml.CollectionEndEvent):
                    node = parents.pop()
                    node.is_open = False
                else:
                    node = self._aliased(event) if isinstance(event, yaml.AliasEvent) else self._new(event)
                    if self._is_manifest:
                        _guard(node, event, parents)
                if len(parents) + node.depth > MAX_DEPTH:
                    raise too_deep()
                if node.is_open:
                    parents.append(node)
                elif parents:
                    _add(parents[-1], node)
                else:
                    return node.value
            except ValueError as error:
                raise yaml.MarkedYAMLError(problem=str(error), problem_mark=event.start_mark) from None

    def _new(self, event: Any) -> _Node:
        if isinstance(event, yaml.ScalarEvent):
            node = self._scalar(event)
        else:
            node = _Node({} if isinstance(event, yaml.MappingStartEvent) else [], depth=1, is_open=True)
        node.mark = event.start_mark
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _scalar(self, event: yaml.ScalarEvent) -> _Node:
        text, tag = event.value, event.tag
        if _FILLER[-1] in text:
            text = text.replace(_FILLER, "").replace(_UNESCAPED_FILLER, "")
        if tag is None:
            is_plain = not event.style
            value = plain_value(text) if is_plain else text
            return _Node(value, len(text), is_merge_key=is_plain and text == "<<")
        if not (self._is_manifest or text or event.style or tag.startswith(STANDARD_TAG)):
            raise ValueError("a value that starts with ! needs quotes")
        return _Node(tagged_value(text, tag), len(text), is_merge_key=tag == f"{STANDARD_TAG}merge")

    def _aliased(self, event: yaml.AliasEvent) -> _Node:
        node = self._anchors.get(event.anchor or "")
        if node is None:
            raise ValueError("found an undefined alias. A value that starts with * needs quotes")
        if node.is_open:
            raise ValueError("an alias is inside its own anchor")
        self._aliased_values += node.values
        self._aliased_characters += node.characters
        if self._aliased_values > MAX_ALIASED_VALUES or self._aliased_characters > MAX_BYTES:
            raise Refusal(
                f"its aliases expand past the limit of {MAX_ALIASED_VALUES:,} values "
                f"or {MAX_BYTES >> 20} MiB. Use fewer aliases, or split it into several files"
            )
        return node


def _guard(node: _Node, event: Any, parents: list[_Node]) -> None:
    """Stops at what is valid YAML but no part of a manifest, and notes where an object starts."""
    key = parents[-1].pending_key if parents else None
    if node.is_open:
        is_item = len(parents) == 2 and getattr(parents[0].pending_key, "value", None) == "items"
        node.written = {} if is_item or not parents else None
    elif isinstance(event, yaml.ScalarEvent) and not event.style and (pasted := PASTED.match(event.value)):
        starts_a_line = key is None or key.mark.line < node.mark.line
        if not parents or (starts_a_line and not pasted["fence"]):
            raise ValueError("found unexpected text")


def _add(parent: _Node, child: _Node) -> None:
    parent.values += child.values
    parent.characters += child.characters
    if child.depth >= parent.depth:
        parent.depth = child.depth + 1
    if isinstance(parent.value, list):
        parent.value.append(child.value)
    elif parent.pending_key is None:
        if child.depth:
            raise ValueError("a key is a list or a mapping. Is this a template that was not rendered?")
        parent.pending_key = child
    else:
        key, parent.pending_key = parent.pending_key, None
        if key.is_merge_key:
            _merge(parent.value, child.value)
            return
        name, written = as_key(key.value), parent.written
        if written is not None and written.setdefault(name, child.value) != child.value:
            problem = "an object's key repeats, so that the first would be lost. Is a --- missing?"
            raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.mark)
        parent.value[name] = child.value


def _merge(mapping: dict[str, Any], merged: Any) -> None:
    """As in Go, a merge replaces the keys that stand before it, and the first of a list wins."""
    for other in reversed(merged) if isinstance(merged, list) else [merged]:
        if not isinstance(other, dict):
            raise ValueError("<< takes a mapping or a list of mappings")
        mapping.update(other)
