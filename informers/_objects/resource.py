"""The object that users get."""

from __future__ import annotations

import functools
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeAlias, TypeVar, overload

import msgspec

from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._objects.identity import Identity, identity_of
from informers._objects.models import convert
from informers._objects.packing import Packer
from informers._objects.root import Root
from informers._objects.schema import UNKNOWN, Shape, shape_of, shape_of_kind
from informers._objects.views import (
    FrozenMap,
    Record,
    refuse_change,
)

Model = TypeVar("Model")

# How much JSON stays decoded, over all informers. Fully decoded, it takes about six times this.
_DECODED_BYTES = 2 * 1024 * 1024

_set = object.__setattr__


class Resource:
    """A read-only Kubernetes object: `pod.status.pod_ip`, or `pod["status"]["podIP"]`."""

    # The library itself reads _identity, which needs no decoding.
    __slots__ = ("_codec", "_identity", "_packed", "_root")
    _codec: Codec
    _identity: Identity
    _packed: bytes
    _root: Root | None

    def __init__(self, codec: Codec, identity: Identity, packed: bytes) -> None:
        _set_codec(self, codec)
        _set_identity(self, identity)
        _set_packed(self, packed)
        _set_root(self, None)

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

    # These two would work through __getattr__, which Python tries only after raising an exception.
    @property
    def spec(self) -> Any:
        return self._open().spec

    @property
    def status(self) -> Any:
        return self._open().status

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

    def _open(self) -> Root:
        root = self._root
        if root is None:
            root = Root(self._json(), self._codec)
            _recently_opened.keep(self, root)
        return root


_set_codec, _set_identity, _set_packed, _set_root = (
    vars(Resource)[slot].__set__ for slot in ("_codec", "_identity", "_packed", "_root")
)


class _Typed(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str


def _from_json(api_version: str, kind: str, document: bytes) -> Resource:
    return Codec(api_version, kind).decode([document])[0]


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


class _RecentlyOpened:
    """Bounds how many objects hold their decoded form.

    First in, first out, so that reading an open object needs neither a lock nor bookkeeping. Nothing is ever
    looked up in it, and cachetools' FIFOCache would cost a tenth of an update.
    """

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._open: deque[tuple[Resource, int]] = deque()
        self._bytes = 0

    def keep(self, resource: Resource, root: Root) -> None:
        size = len(root._source[0])
        with self._lock:
            self._bytes += size
            while self._bytes > _DECODED_BYTES and self._open:
                oldest, freed = self._open.popleft()
                self._bytes -= freed
                _set_root(oldest, None)
            self._open.append((resource, size))
            _set_root(resource, root)


_recently_opened = _RecentlyOpened()


Held: TypeAlias = Callable[[str], Resource | None] | None
"""Finds an object that is already cached, to be reused if it has not changed at all."""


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

    @functools.cached_property
    def status_shape(self) -> Shape:
        field = self.shape.field("status")
        return field.shape if field else UNKNOWN

    def decode(
        self,
        documents: Sequence[bytes | msgspec.Raw],
        held: Held = None,
        *,
        opened: bool = False,
    ) -> list[Resource]:
        """`opened` is for objects that will be read at once. Unpacking each would hand the GIL to and fro."""
        # Watch events of built-in kinds have this prefix, and list items do not.
        prefix = self._type_prefix
        texts = [
            text.replace(prefix, b"{", 1) if text.startswith(prefix) else text
            for text in map(bytes, documents)
        ]
        identities = list(map(identity_of, texts))
        if not all(identity.name for identity in identities):
            raise msgspec.ValidationError("an object has no metadata.name")
        resources: list[Any] = (
            [held(identity.key) for identity in identities] if held else [None] * len(texts)
        )
        # The version alone will not do: a default added to a CRD changes objects without a new one. Packed
        # objects are compared packed, as packing is one call for all, and unpacking one for each.
        unsure = [at for at, known in enumerate(resources) if known is None or known._packed != texts[at]]
        for at, packed in zip(unsure, self.packer.pack([texts[at] for at in unsure]), strict=True):
            known, text = resources[at], texts[at]
            if known is None or not (
                known._packed == packed
                or (known._identity.same_version(identities[at]) and known._json() == text)
            ):
                resources[at] = Resource(self, identities[at], packed)
                if opened and packed is not text:
                    _recently_opened.keep(resources[at], Root(text, self))
        return resources
