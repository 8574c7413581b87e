"""Sets of fields: those that a write changes or lays claim to."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from informers._schema.fields import Field, parts_of, same
from informers._schema.model import Schema
from informers.testing._plain import Object

ABSENT: Any = object()


class Difference:
    def __init__(self, old: Object, new: Object, schema: Schema) -> None:
        self.changed: set[Field] = set()
        self.removed: set[Field] = set()
        self._compare(old, new, schema, ())

    def _compare(self, old: Any, new: Any, schema: Schema, field: Field) -> None:
        if same(old, new):
            return
        before, after = parts_of(old, schema), parts_of(new, schema)
        if new is ABSENT:
            self.removed.add(field)
        elif old is ABSENT or not (before or after) or (after is None and new is not None):
            self.changed.add(field)
        for step, (value, inner) in (after or {}).items():
            self._compare(
                before[step][0] if before and step in before else ABSENT, value, inner, (*field, step)
            )
        for step, (value, inner) in (before or {}).items():
            if not after or step not in after:
                self._compare(value, ABSENT, inner, (*field, step))


def fields_in(value: Any, schema: Schema, field: Field = ()) -> Iterator[Field]:
    """Those that applying `value` lays claim to."""
    parts = parts_of(value, schema)
    if parts is None or value == {}:
        yield field
    for step, (item, inner) in (parts or {}).items():
        if not is_declared(step, schema):
            yield (*field, step)
        yield from fields_in(item, inner, (*field, step))


def is_declared(step: str, schema: Schema) -> bool:
    """Whether the step names a field of a struct, as against an entry of a map or list."""
    return step.startswith("f:") and step[2:] in schema.properties


def to_wire(fields: Iterable[Field]) -> Object:
    root: Object = {}
    last: Field | None = None
    for field in sorted(fields):
        node = root
        for depth, step in enumerate(field):
            if last and depth == len(last) and field[:depth] == last:
                node["."] = {}  # owned itself, beside its parts
            node = node.setdefault(step, {})
        last = field
    return root


def spelt(field: Field) -> str:
    """As a conflict names it: .spec.containers[name="web"].image"""

    def step_text(kind: str, text: str) -> str:
        if kind == "k":
            return (
                "[" + ",".join(f"{key}={json.dumps(value)}" for key, value in json.loads(text).items()) + "]"
            )
        return f".{text}" if kind == "f" else f"[={text}]"

    return "".join(step_text(step[0], step[2:]) for step in field)
