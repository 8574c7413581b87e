"""The object that users get."""

from __future__ import annotations

import json
import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, Self, TypeVar, overload

import msgspec
from zstandard import FRAME_HEADER

from informers._base.errors import ConfigError, FieldCutError
from informers._base.text import printable
from informers._objects.cuts import Cut
from informers._objects.frozen import FrozenMap, refuse_change
from informers._objects.identity import Identity, identity_of
from informers._objects.kind_info import KindInfo
from informers._objects.mapping_methods import ReadOnlyMapping
from informers._objects.models import convert
from informers._objects.odd_json import decode_value
from informers._objects.official import model_named
from informers._objects.packing import Dictionary
from informers._objects.root import Root
from informers._objects.views import Model, Record
from informers._runtime.forks import global_lock

if TYPE_CHECKING:
    import typing_extensions  # type checkers bring their own

    R = typing_extensions.TypeVar("R", bound="Resource", default="Resource")
    R_co = typing_extensions.TypeVar("R_co", bound="Resource", default="Resource", covariant=True)
    R_contra = typing_extensions.TypeVar("R_contra", bound="Resource", default="Resource", contravariant=True)
else:
    R = TypeVar("R", bound="Resource")
    R_co = TypeVar("R_co", bound="Resource", covariant=True)
    R_contra = TypeVar("R_contra", bound="Resource", contravariant=True)

# How much JSON stays decoded, over all informers. Fully decoded, it takes about six times this.
_DECODED_BYTES = 1024 * 1024

_set = object.__setattr__


class Resource(ReadOnlyMapping):
    """A read-only Kubernetes object: `pod.status.pod_ip`, or `pod["status"]["podIP"]`. It is a Mapping."""

    # The library itself reads _identity, which needs no decoding.
    __slots__ = ("__weakref__", "_dictionary", "_identity", "_kind_info", "_packed", "_root", "_typed")
    _kind_info: KindInfo
    _identity: Identity
    _packed: bytes
    """Its JSON, compressed against `_dictionary` once it has that."""
    _dictionary: Dictionary | None
    _root: Root | None
    _typed: Any
    """The same object as an instance of a user's class, once a typed informer has handed it out."""

    def __init__(self, kind_info: KindInfo, identity: Identity, packed: bytes) -> None:
        _set_kind_info(self, kind_info)
        _set_identity(self, identity)
        _set_packed(self, packed)
        _set_dictionary(self, None)
        _set_root(self, None)
        _set_typed(self, None)

    __setattr__ = __delattr__ = __setitem__ = __delitem__ = refuse_change

    @classmethod
    def from_dict(cls, wire: Mapping[str, Any]) -> Self:
        """Create an object from a manifest, to test a condition or handler without a server."""
        if isinstance(wire, Resource):  # as it is, so that a slim one still knows what it lacks
            return cls._typed_view(wire._untyped())
        try:
            json.dumps(wire, allow_nan=False, default=_check_part)  # msgspec would write nan as null
            document = msgspec.json.encode(wire, enc_hook=_as_raw_json)
            named = msgspec.json.decode(document, type=_Typed)
            return cls._typed_view(load_resource(named.api_version, named.kind, document))
        except (msgspec.ValidationError, TypeError, ValueError, RecursionError) as problem:
            raise ConfigError(
                f"An object needs apiVersion, kind and metadata.name, and JSON values: {problem}."
            ) from None

    @classmethod
    def _typed_view(cls, resource: Resource) -> Self:
        """The object as this class reads it."""
        return resource  # type: ignore[return-value]

    @property
    def kind(self) -> str:
        return self._kind_info.kind

    @property
    def api_version(self) -> str:
        return self._kind_info.api_version

    @property
    def metadata(self) -> Any:
        return _Metadata(self)

    # These two would work through __getattr__, which Python tries only after raising an exception. Type
    # checkers must not see them, as not every typed kind has them.
    if not TYPE_CHECKING:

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

    def __len__(self) -> int:
        return len(self._open())

    def __bool__(self) -> bool:
        return True  # without opening it, as __len__ would

    def __dir__(self) -> list[str]:
        return list({*dir(self._open()), "api_version", "kind", "metadata"})

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Resource):
            return NotImplemented
        return self is other or (
            hash(self) == hash(other) and self.to_dict(partial=True) == other.to_dict(partial=True)
        )

    def __hash__(self) -> int:
        return hash((self._identity.key, self._identity.uid, self._identity.resource_version))

    def __reduce__(self) -> tuple[Any, ...]:
        cut = self._kind_info.cut
        declared = [type(self)] if self._kind_info.untyped else []
        return load_resource, (self.api_version, self.kind, self._json(), cut and tuple(cut), *declared)

    def __repr__(self) -> str:
        identity = self._identity
        return printable(f"<{self.kind} {identity.key} at {identity.resource_version}>")

    def to_dict(self, *, partial: bool = False) -> dict[str, Any]:
        """Return a mutable copy as a dict, with the JSON field names. A slim object needs `partial`."""
        if not partial and (cut := self._kind_info.cut) and cut.loses_data:
            raise FieldCutError(
                f"Writing back a copy of {self!r} would lose data: some of it is not in the cache, as "
                f"{cut.why} For a copy of what there is, pass partial=True to to_dict() or to_model()."
            )
        return {"apiVersion": self.api_version, "kind": self.kind, **decode_value(self._json())}

    def to_json(self) -> bytes:
        """Return it as JSON in UTF-8."""
        return Root(self._json(), self._kind_info).to_json()

    @overload
    def to_model(self, cls: None = None, *, partial: bool = False) -> Any: ...
    @overload
    def to_model(self, cls: type[Model], *, partial: bool = False) -> Model: ...
    def to_model(self, cls: type[Any] | None = None, *, partial: bool = False) -> Any:
        """Return a mutable copy as the official model, or as your pydantic, dataclass or msgspec type.

        For an official model, a slim object needs `partial`.
        """
        cls = cls or model_named(self._untyped()._kind_info.shape.model_name)
        wire = self.to_dict(partial=partial or not hasattr(cls, "openapi_types"))
        return convert(wire, cls, f"{self.api_version} {self.kind}")

    def _json(self) -> bytes:
        packed = self._packed  # first: `_keep_packed` may run between the two
        dictionary = self._dictionary
        return dictionary.unpack(packed) if dictionary and packed.startswith(FRAME_HEADER) else packed

    def _keep_packed(self, packed: bytes, dictionary: Dictionary) -> None:
        _set_dictionary(self, dictionary)
        _set_packed(self, packed)
        _set_typed(self, None)  # it would keep the uncompressed bytes

    def _copy_as(self, cls: type[R], kind_info: KindInfo) -> R:
        """It shares the stored bytes."""
        copy = cls(kind_info, self._identity, self._packed)  # first, as in `_json`
        _set_dictionary(copy, self._dictionary)
        return copy

    def _untyped(self) -> Resource:
        """As the cache has it. A user's class may lack the fields that the library reads."""
        untyped = self._kind_info.untyped
        return self._copy_as(Resource, untyped) if untyped else self

    def _open(self) -> Root:
        root = self._root
        if root is None:
            root = Root(self._json(), self._kind_info)
            keep_open(self, root)
        return root


_set_kind_info, _set_identity, _set_packed, _set_dictionary, _set_root, _set_typed = (
    vars(Resource)[slot].__set__
    for slot in ("_kind_info", "_identity", "_packed", "_dictionary", "_root", "_typed")
)


def _check_part(part: object) -> None:
    """PyYAML reads a manifest's timestamps as dates, and those are written as they were."""
    if not isinstance(part, date):
        _as_raw_json(part)


def _as_raw_json(part: object) -> msgspec.Raw:
    if not isinstance(part, Resource | Record):
        raise TypeError(f"it holds a {type(part).__name__}")
    return msgspec.Raw(part.to_json())


class _Typed(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str


def load_resource(
    api_version: str,
    kind: str,
    document: bytes,
    cut: tuple[Any, ...] | None = None,
    cls: type[Resource] = Resource,
) -> Resource:
    """Makes an object from its pickle. `cut` says what a slim cache had left out of it."""
    identity = identity_of(document)
    if not identity.name:
        raise msgspec.ValidationError("it has no metadata.name")
    return cls._typed_view(
        Resource(KindInfo(api_version, kind, Cut(*cut) if cut else None), identity, document)
    )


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
        super().__init__(root._value("metadata"), root._shape.inside("metadata"), root._secret)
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
    looked up in it, and cachetools' FIFOCache would cost a tenth of an update. It holds objects weakly,
    so that a closed cache's Secrets do not stay here.
    """

    def __init__(self) -> None:
        self._lock = global_lock()
        self._open: deque[tuple[weakref.ref[Resource], int]] = deque()
        self._bytes = 0

    def keep(self, resource: Resource, root: Root) -> None:
        size = len(root._source[0])
        with self._lock:
            self._bytes += size
            while self._bytes > _DECODED_BYTES and self._open:
                oldest, freed = self._open.popleft()
                self._bytes -= freed
                if (still_used := oldest()) is not None:
                    _set_root(still_used, None)
            self._open.append((weakref.ref(resource), size))
            _set_root(resource, root)


keep_open = _RecentlyOpened().keep
