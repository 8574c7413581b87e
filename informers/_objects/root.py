"""The top level of an object that has been opened."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Protocol

import msgspec

from informers._objects.schema import Shape
from informers._objects.views import (
    NO_STATUS,
    Record,
)

_STATUS = b',"status":{'

_split = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


class Typed(Protocol):
    """What the objects of one kind have in common."""

    api_version: str
    kind: str
    is_secret: bool

    @property
    def shape(self) -> Shape: ...

    @property
    def status_shape(self) -> Shape: ...


class _Remembered:
    """functools.cached_property, less the lock that all instances share before Python 3.12."""

    def __init__(self, compute: Callable[[Any], Any]) -> None:
        self._compute = compute

    def __get__(self, instance: Any, owner: object = None) -> Any:
        return instance.__dict__.setdefault(self._compute.__name__, self._compute(instance))


class Root(Record):
    """The top level of an object, whose parts are decoded one by one as they are touched."""

    __slots__ = ("_source",)
    _source: tuple[bytes, Typed]

    def __init__(self, document: bytes, codec: Typed) -> None:
        _set_source(self, (document, codec))

    def __getattr__(self, name: str) -> Any:
        if name not in ("_fields", "_secret", "_shape"):
            return super().__getattr__(name)
        document, codec = self._source
        super().__init__(
            {"apiVersion": codec.api_version, "kind": codec.kind, **_split(document)},
            codec.shape,
            codec.is_secret,
        )
        return getattr(self, name)

    @_Remembered
    def status(self) -> Any:
        """It is the part most read, and servers write it last, so the rest need not even be scanned."""
        document, codec = self._source
        start = document.rfind(_STATUS)
        if start > 0 and document[-1:] == b"}":
            try:
                # If all from here to the last brace is one value, it can only belong to the top level.
                return Record(
                    _split(document[start + len(_STATUS) - 1 : -1]), codec.status_shape, codec.is_secret
                )
            except (msgspec.DecodeError, ValueError):
                pass
        return super().__getattr__("status")

    def _value(self, wire_name: str) -> Any:
        value = super()._value(wire_name)
        return NO_STATUS if value is None and wire_name == "status" else value

    def _absent(self, name: str) -> Any:
        return self["status"] if name == "status" and not self._shape.model else super()._absent(name)


_set_source = vars(Root)["_source"].__set__
