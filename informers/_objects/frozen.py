"""Read-only lists and dicts."""

from __future__ import annotations

from typing import Any, NoReturn

from informers._objects.schema import Shape


def refuse_change(*_: object, **__: object) -> NoReturn:
    raise TypeError("Cached objects are shared and read-only. Change a copy from to_dict().")


class FrozenList(list[Any]):
    """A real list, so that it compares like one and other libraries take it."""

    __slots__ = ()
    __setitem__ = __delitem__ = __iadd__ = __imul__ = refuse_change
    append = clear = extend = insert = pop = remove = reverse = sort = refuse_change

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(tuple(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_list, (list(self),)


class FrozenMap(dict[str, Any]):
    """A real dict, so that it compares like one and other libraries take it."""

    __slots__ = ()
    __setitem__ = __delitem__ = __ior__ = refuse_change
    clear = pop = popitem = setdefault = update = refuse_change

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self))

    def __reduce__(self) -> tuple[Any, ...]:
        return load_map, (dict(self), isinstance(self, SecretMap))


class SecretMap(FrozenMap):
    """A map inside a Secret. Annotations count too: kubectl copies the data into one."""

    __slots__ = ()

    def __repr__(self) -> str:
        return repr(dict.fromkeys(self, "<hidden>"))


class NoSelector(FrozenMap):
    """The selector of a Service that has none. Unlike other empty selectors, it selects nothing."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return load_map, ({}, False, True)


class CutMap(FrozenMap):
    """One from which a slim cache has cut keys. Asking for those raises."""

    __slots__ = ("_secret", "_shape")

    def __init__(self, items: dict[str, Any], shape: Shape, secret: bool) -> None:
        super().__init__(items)
        self._shape, self._secret = shape, secret

    def __contains__(self, key: object) -> bool:
        if super().__contains__(key):
            return True
        self._shape.require([str(key)])
        return False

    def __missing__(self, key: str) -> NoReturn:
        self._shape.require([str(key)])
        raise KeyError(key)

    def get(self, key: str, default: Any = None) -> Any:
        return self[key] if key in self else default  # noqa: SIM401

    def __reduce__(self) -> tuple[Any, ...]:
        return load_map, (dict(self), self._secret)

    def __repr__(self) -> str:
        return repr(SecretMap(self) if self._secret else dict(self))


def load_list(items: list[Any]) -> list[Any]:
    """Makes a read-only list from its pickle."""
    return FrozenList(items)


def load_map(items: dict[str, Any], secret: bool, selects_nothing: bool = False) -> dict[str, Any]:
    """Makes a read-only map from its pickle."""
    return NoSelector() if selects_nothing else SecretMap(items) if secret else FrozenMap(items)
