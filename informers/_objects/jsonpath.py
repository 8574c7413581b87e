"""The JSONPath that kubectl takes. Libraries implement other dialects, without its `\\.` in keys.

Where kubectl stops with an error about the data, such as an index past the end, there is just no value:
a wait expects the data to change.
"""

from __future__ import annotations

import operator
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn, TypeAlias

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._objects.paths import as_text

_Step: TypeAlias = Callable[[Any], Iterable[Any]]
Lookup: TypeAlias = Callable[[Any], list[Any]]

_MAX_LENGTH = 1024
# To kubectl $ and @ are the current value, wherever they stand. Inside a name, as in $ref, they are letters.
_HERE = r"[\s$@]*"
_KEY = r"((?:\\.|[$@](?=\w)|[^.,\[\]\\\s{}$@%s])+)"
_ESCAPE = r"\\(?:([abfnrtv]|[0-3][0-7]{2}|x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5})|(.))"
_QUOTED = r"""(?:'((?:\\.|[^'\\])*)'|"((?:\\.|[^"\\])*)")"""
_SLICE = r"(-?\d+)?(?:(:)(-?\d+)?(?::(\d*))?)?"
_ORDERINGS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def compile_path(text: str) -> Lookup:
    """A function from a document to the values that are set at the path."""
    if len(text) > _MAX_LENGTH:
        raise ConfigError(f"The JSONPath has {len(text):,} characters, and the limit is {_MAX_LENGTH:,}.")
    parser = _Parser(text)
    lookup = parser.path()
    parser.require(r"\Z")
    return lookup


class _Parser:
    """Recursive descent. Each method takes its part of the text, and returns it as a function."""

    def __init__(self, text: str) -> None:
        self._text, self._at = text, 0

    def path(self, key_ends_at: str = "") -> Lookup:
        unions = list(iter(lambda: self._union(_KEY % key_ends_at), []))

        def values_in(document: Any) -> list[Any]:
            values = [document]
            for union in unions:
                found = (each for step in union for value in values for each in step(value))
                values = [each for each in found if each is not None]
            return values

        return values_in

    def require(self, pattern: str) -> re.Match[str]:
        return self._take(pattern) or self._refuse()

    def _take(self, pattern: str) -> re.Match[str] | None:
        if match := re.compile(rf"\s*(?:{pattern})").match(self._text, self._at):
            self._at = match.end()
        return match

    def _refuse(self) -> NoReturn:
        place = f"from {quoted(self._text[self._at :])} on" if self._text[self._at :] else "to its end"
        raise ConfigError(
            f"Cannot read the JSONPath {place}. "
            "It takes .key, ..key, ['key'], [0], [1:3], [0,2], [*] and [?(@.key==\"value\")]."
        )

    def _union(self, key_pattern: str) -> list[_Step]:
        """The next step, or several for [a,b]. It is empty at the end of the path."""
        self._take(_HERE)
        if self._take(rf"\.\.(?={_HERE}(?:\[|\.[^.]))|\.(?=\.[^.])"):
            return [_descendants]
        if key := self._take(rf"\.{key_pattern}"):
            return [_children if key[1] == "*" else _field(_unescaped(key[1]))]
        if self._take(r"\.?\[\?\("):
            return [self._filter()]
        if not self._take(r"\.?\["):
            return []
        union = [self._subscript()]
        while self._take(","):
            union.append(self._subscript())
        self.require("]")
        return union

    def _subscript(self) -> _Step:
        if self._take(r"\*"):
            return _children
        if key := self._take(_QUOTED):
            return _quoted_field(key[1] or key[2] or "")
        start, is_slice, stop, step = self.require(_SLICE).groups()
        if step and not int(step):
            self._refuse()
        bounds = [int(number) if number else None for number in (start, stop, step)]
        index = bounds[0] or 0  # [] is [0]
        return _items(slice(*bounds) if is_slice else slice(index, index + 1 or None))

    def _filter(self) -> _Step:
        left = self._operand()
        comparison = self._take("==|!=|<=|>=|<|>")
        right = self._operand() if comparison else None
        self.require(r"\)]")

        def fits(item: Any) -> bool:
            found = left(item)
            if comparison is None or right is None:
                return bool(found)
            return _compare(found, comparison[0].strip(), right(item))

        return lambda value: filter(fits, _children(value))

    def _operand(self) -> Lookup:
        if self._take(r"(?=[@$.\[])|(?<=\()\s*(?=\))"):
            return self.path(key_ends_at="=!<>()")
        literal: object
        if text := self._take(_QUOTED):
            literal = re.sub(_ESCAPE, _character, text[1] or text[2] or "")
        elif number := self._take(r"[-+]?\d+(\.\d*)?(?![^\s)=!<>])"):
            literal = float(number[0]) if number[1] else int(number[0])
        else:
            literal = self.require(r"([^\s)=!<>'\"]+)")[1]
        return lambda _: [literal]


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _character(escape: re.Match[str]) -> str:
    return escape[2] or escape[0].encode().decode("unicode_escape")


def _compare(lefts: list[Any], comparison: str, rights: list[Any]) -> bool:
    pairs = [(left, right) for left in lefts for right in rights]
    if comparison in _ORDERINGS:
        orderable = ({int}, {float}, {int, float}, {str})
        return any(_ORDERINGS[comparison](*pair) for pair in pairs if {*map(type, pair)} in orderable)
    return bool(pairs) and any(is_equal(*pair) for pair in pairs) == (comparison == "==")


def is_equal(left: Any, right: Any) -> bool:
    """As values or as text, so that 80 equals "80" and true equals "true"."""
    if isinstance(left, dict | list) or isinstance(right, dict | list):
        return bool(left == right)
    is_same = left == right and isinstance(left, bool) == isinstance(right, bool)
    return is_same or as_text([left]) == as_text([right])


def _children(value: Any) -> Iterable[Any]:
    return value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()


def _descendants(value: Any) -> Iterator[Any]:
    """It and all below it, in the document's order."""
    pending = [value]
    while pending:
        yield (value := pending.pop())
        pending += reversed([child for child in _children(value) if isinstance(child, dict | list)])


def _field(key: str) -> _Step:
    return lambda value: [value.get(key)] if isinstance(value, dict) else ()


def _quoted_field(text: str) -> _Step:
    """To kubectl ['a.b'] means .a.b, though who types it means the key "a.b". Either is found."""
    exact = _field(_unescaped(text))
    try:
        nested = compile_path(f".{text}")
    except ConfigError:
        return exact
    return lambda value: [each for each in exact(value) if each is not None] or nested(value)


def _items(bounds: slice) -> _Step:
    def find(value: Any) -> list[Any]:
        if not isinstance(value, list):
            return []
        is_inside = all(abs(bound or 0) <= len(value) for bound in (bounds.start, bounds.stop))
        return value[bounds] if is_inside else []

    return find
