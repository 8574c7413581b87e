"""`get`, `items`, `keys` and `values` of a record, which may have fields of those names too.

Such a field wins as an attribute. So that the record still works as a Mapping, its value can be called.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

from informers._objects.frozen import refuse_change
from informers._objects.schema import find_key


def _get(record: Any, wire_name: str, default: Any = None) -> Any:
    """A field also answers to its attribute's name, as `podIP` does to `pod_ip`."""
    if isinstance(wire_name, str) and "_" in wire_name and wire_name.islower():
        # Keys with underscores are a user's own, among which case matters.
        known = [key for key in record if key == wire_name or "_" not in key]
        wire_name = find_key(known, wire_name) or wire_name
    return record[wire_name] if wire_name in record else default  # noqa: SIM401


# Those of a dict, by wire names.
METHODS: dict[str, Callable[..., Any]] = {
    "get": _get,
    "keys": lambda record: dict.fromkeys(record).keys(),
    "items": lambda record: {name: record[name] for name in record}.items(),
    "values": lambda record: [record[name] for name in record],
}


class AbsentField:
    """`spec.items` where there is no such field. It is false, as None would be."""

    def __bool__(self) -> bool:
        return False


@functools.cache
def callable_subclass(cls: type) -> type:
    """Its instances call their attribute `_method` on their `_record`."""
    body = {"__call__": lambda self, *given: self._method(self._record, *given), "__setattr__": refuse_change}
    return type(cls.__name__, (cls,), body)


def is_function(value: object) -> TypeGuard[Callable[..., Any]]:
    """As `callable`, but false of such a field's value."""
    return callable(value) and not isinstance(value, list | Mapping)


if TYPE_CHECKING:

    class ReadOnlyMapping(Mapping[str, Any]):
        get: Any
        items: Any
        keys: Any
        values: Any

else:
    # The real base class would hide the fields of those names, so subclasses are only registered with it.
    ReadOnlyMapping = Mapping.register(type("ReadOnlyMapping", (), {"__slots__": ()}))
