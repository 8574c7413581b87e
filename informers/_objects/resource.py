"""The object that users get."""

from __future__ import annotations

import functools
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, overload

import cachetools
import msgspec

from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._objects.identity import Identity, identity_of
from informers._objects.models import convert
from informers._objects.packing import Packer
from informers._objects.schema import Shape, shape_of, shape_of_kind
from informers._objects.views import NO_STATUS, FrozenMap, Record, refuse_change

Model = TypeVar("Model")

# How much JSON stays decoded, over all informers. Fully decoded, it takes about six times this.
_DECODED_BYTES = 2 * 1024 * 1024

_split = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_set = object.__setattr__


class Resource:
    """A read-only Kubernetes object: `pod.status.pod_ip`, or `pod["status"]["podIP"]`."""

    # The library itself reads _identity, which needs no decoding.
    __slots__ = ("_codec", "_digest", "_identity", "_packed", "_root")
    _codec: Codec
    _digest: int
    _identity: Identity
    _packed: bytes
    _root: _Root | None

    def __init__(self, codec: Codec, identity: Identity, packed: bytes, digest: int) -> None:
        _set(self, "_codec", codec)
        _set(self, "_identity", identity)
        _set(self, "_packed", packed)
        _set(self, "_digest", digest)
        _set(self, "_root", None)

    __setattr__ = __delattr__ = __setitem__ = __delitem__ = refuse_change

    @classmethod
    def from_dict(cls, wire: Mapping[str, Any]) -> Resource:
        """From a manifest, to test a condition or handler without a server."""
        try:
            named = msgspec.convert(wire, _Typed)
            return _from_json(named.api_version, named.kind, msgspec.json.encode(wire))
        except (msgspec.ValidationError, TypeError) as problem:
            raise ConfigError(
                f"An object needs apiVersion, kind and metadata.name, and JSON values: {problem}."
            ) from None

    @property
    def kind(self) -> str:
        return self._codec.kind

    @property
    def api_version(self) -> str:
        return self._codec.api_version

    @property
    def metadata(self) -> Any:
        return _Metadata(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._open(), name)

    def __getitem__(self, wire_name: str) -> Any:
        return self._open()[wire_name]

    def __contains__(self, wire_name: object) -> bool:
        return wire_name in self._open()

    def __iter__(self) -> Iterator[str]:
        return iter(self._open())

    def __dir__(self) -> list[str]:
        return list({*dir(self._open()), "api_version", "kind", "metadata", "to_model"})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Resource):
            return NotImplemented
        return self is other or (hash(self) == hash(other) and self.to_dict() == other.to_dict())

    def __hash__(self) -> int:
        return hash((self._identity.key, self._identity.uid, self._identity.resource_version))

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_json, (self.api_version, self.kind, self._json())

    def __repr__(self) -> str:
        identity = self._identity
        return printable(f"<{self.kind} {identity.key} at {identity.resource_version}>")

    def to_dict(self) -> dict[str, Any]:
        """A mutable copy in wire form."""
        return {"apiVersion": self.api_version, "kind": self.kind, **msgspec.json.decode(self._json())}

    @overload
    def to_model(self, cls: None = None) -> Any: ...
    @overload
    def to_model(self, cls: type[Model]) -> Model: ...
    def to_model(self, cls: type[Any] | None = None) -> Any:
        """A mutable copy as the official model, or as your own pydantic, dataclass or msgspec type."""
        return convert(self.to_dict(), cls or self._codec.shape.model)

    def _json(self) -> bytes:
        return self._codec.packer.unpack(self._packed)

    def _open(self) -> _Root:
        root = self._root
        if root is None:
            document = self._json()
            codec = self._codec
            fields = {"apiVersion": codec.api_version, "kind": codec.kind, **_split(document)}
            root = _Root(fields, codec.shape, codec.is_secret)
            _recently_opened.keep(self, root, len(document))
        return root


class _Typed(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str


def _from_json(api_version: str, kind: str, document: bytes) -> Resource:
    return Codec(api_version, kind).decode([document])[0]


class _Root(Record):
    """The top level of an object, whose parts are decoded one by one as they are touched."""

    __slots__ = ()

    def _value(self, wire_name: str) -> Any:
        value = self._fields.get(wire_name)
        if isinstance(value, msgspec.Raw):
            value = self._fields[wire_name] = msgspec.json.decode(value)
        return NO_STATUS if value is None and wire_name == "status" else value

    def _absent(self, name: str) -> Any:
        return self["status"] if name == "status" and not self._shape.model else super()._absent(name)


class _Metadata(Record):
    """Answers for identity and labels without opening the object."""

    __slots__ = ("_resource",)
    _resource: Resource

    def __init__(self, resource: Resource) -> None:
        _set(self, "_resource", resource)

    def __getattr__(self, name: str) -> Any:
        if name not in ("_fields", "_secret", "_shape"):
            return super().__getattr__(name)
        root = self._resource._open()
        super().__init__(root._value("metadata"), shape_of("V1ObjectMeta"), root._secret)
        return getattr(self, name)

    @property
    def name(self) -> str:
        return self._resource._identity.name

    @property
    def namespace(self) -> str | None:
        return self._resource._identity.namespace or None

    @property
    def uid(self) -> str | None:
        return self._resource._identity.uid or None

    @property
    def resource_version(self) -> str | None:
        return self._resource._identity.resource_version or None

    @property
    def labels(self) -> FrozenMap:
        return FrozenMap(self._resource._identity.labels or ())


class _RecentlyOpened(cachetools.FIFOCache[int, tuple[Resource, int]]):
    """Bounds how many objects hold their decoded form.

    First in, first out, so that reading an open object needs neither a lock nor bookkeeping.
    """

    def __init__(self) -> None:
        super().__init__(_DECODED_BYTES, getsizeof=lambda entry: entry[1])
        self._lock = threading.RLock()

    def keep(self, resource: Resource, root: _Root, size: int) -> None:
        with self._lock:
            self[id(resource)] = resource, min(size, _DECODED_BYTES)
            _set(resource, "_root", root)

    def popitem(self) -> tuple[int, tuple[Resource, int]]:
        key, entry = super().popitem()
        _set(entry[0], "_root", None)
        return key, entry


_recently_opened = _RecentlyOpened()


Held: TypeAlias = Callable[[str], Resource | None]
"""Finds an object that is already cached, to be reused if it has not changed at all."""


def nothing_held(key: str) -> None:
    return None


class Codec:
    """Makes resources of one kind from their JSON, and holds what they have in common."""

    def __init__(self, api_version: str, kind: str) -> None:
        self.api_version = api_version
        self.kind = kind
        self.is_secret = (api_version, kind) == ("v1", "Secret")
        self.packer = Packer()
        self._type_prefix = msgspec.json.encode({"kind": kind, "apiVersion": api_version})[:-1] + b","

    @functools.cached_property
    def shape(self) -> Shape:
        return shape_of_kind(self.api_version, self.kind)

    def decode(
        self,
        documents: Sequence[bytes | msgspec.Raw],
        held: Held = nothing_held,
    ) -> list[Resource]:
        resources: list[Any] = []
        changed: list[tuple[int, Identity, int]] = []
        texts: list[bytes] = []
        for document in documents:
            text = bytes(document)
            if text.startswith(self._type_prefix):
                # Watch events of built-in kinds have this prefix, and list items do not.
                text = b"{" + text[len(self._type_prefix) :]
            identity, digest = identity_of(text), hash(text)
            if not identity.name:
                raise msgspec.ValidationError("an object has no metadata.name")
            known = held(identity.key)
            # The version alone will not do: a default added to a CRD changes objects without a new one.
            if known is None or known._digest != digest:
                changed.append((len(resources), identity, digest))
                texts.append(text)
            resources.append(known)
        for (index, identity, digest), packed in zip(changed, self.packer.pack(texts), strict=True):
            resources[index] = Resource(self, identity, packed, digest)
        return resources
