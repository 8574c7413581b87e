"""`get`, `items`, `keys` and `values` of a record, which may have fields of those names too.

Such a field wins as an attribute. So that the record still works as a Mapping, its value can be called.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, TypeGuard

from informers._objects.schema import find_key

NAMES = frozenset({"get", "items", "keys", "values"})


class Methods:
    """The methods of a dict, by wire names."""

    def __init__(self, record: Any) -> None:
        self._record = record

    def get(self, wire_name: str, default: Any = None) -> Any:
        """A field also answers to its attribute's name, as `podIP` does to `pod_ip`."""
        if isinstance(wire_name, str) and "_" in wire_name and wire_name.islower():
            # Keys with underscores are a user's own, among which case matters.
            known = [key for key in self._record if key == wire_name or "_" not in key]
            wire_name = find_key(known, wire_name) or wire_name
        return self._record[wire_name] if wire_name in self._record else default  # noqa: SIM401

    def keys(self) -> Any:
        return dict.fromkeys(self._record).keys()

    def items(self) -> Any:
        return {name: self._record[name] for name in self._record}.items()

    def values(self) -> Any:
        return [self._record[name] for name in self._record]


class AbsentField:
    """`spec.items` where there is no such field: callable like the method, false like the absent field."""

    def __init__(self, method: Callable[..., Any]) -> None:
        self._method = method

    def __call__(self, *arguments: Any) -> Any:
        return self._method(*arguments)

    def __bool__(self) -> bool:
        return False


@functools.cache
def callable_subclass(cls: type) -> type:
    """Its instances call their attribute `_method`."""
    return type(cls.__name__, (cls,), {"__call__": lambda self, *arguments: self._method(*arguments)})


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
