"""The parts of an object as the server tells them apart. A field is a path of steps, as in managedFields:

f:name  a field or map key      k:{"name":"web"}  an item of a keyed list      v:"x"  an item of a set
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, TypeAlias

import msgspec

from informers._schema.model import ANYTHING, Object, Schema

Field: TypeAlias = tuple[str, ...]
Parts: TypeAlias = dict[str, tuple[Any, Schema]]

_encode = msgspec.json.Encoder(order="sorted", enc_hook=str).encode


def same(first: Any, second: Any) -> bool:
    """Python alone takes True for 1."""
    return bool(first == second) and (_encode(first) == _encode(second) or _booleans_agree(first, second))


def _booleans_agree(first: Any, second: Any) -> bool:
    if isinstance(first, dict):
        return all(_booleans_agree(first[key], second[key]) for key in first)
    if isinstance(first, list | tuple):
        return all(map(_booleans_agree, first, second))
    return isinstance(first, bool) == isinstance(second, bool)


def step_of(item: Any, schema: Schema) -> str:
    """For an item of the list `schema`."""
    if schema.list_type == "set" or not isinstance(item, dict):
        return f"v:{_encode(item).decode()}"
    filled = (schema.items or ANYTHING).defaults | item
    return f"k:{_encode({key: filled[key] for key in schema.list_keys if key in filled}).decode()}"


def parts_of(value: Any, schema: Schema) -> Parts | None:
    """None for a value that is owned as a whole."""
    if type(value) is dict and not schema.is_atomic_map:
        return {f"f:{name}": (item, schema.field(name) or ANYTHING) for name, item in value.items()}
    if type(value) is list and schema.list_type in ("map", "set"):
        return {step_of(item, schema): (item, schema.items or ANYTHING) for item in value}
    return None


def from_wire(node: Object, field: Field = ()) -> Iterator[Field]:
    if field and not node:
        yield field
    for step, inner in node.items():
        if step == ".":
            yield field
        else:
            yield from from_wire(inner, (*field, step))
