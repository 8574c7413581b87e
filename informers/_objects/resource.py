"""The object that users get."""

from __future__ import annotations

import itertools
import json
import weakref
from collections import deque
from collections.abc import Callable, Iterator, Mapping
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
from informers._objects.place import Account, Place, dead, has_room
from informers._objects.root import Root
from informers._objects.views import Model, Record, class_for

if TYPE_CHECKING:
    import typing_extensions  # type checkers bring their own

    R = typing_extensions.TypeVar("R", bound="Resource", default="Resource")
    R_co = typing_extensions.TypeVar("R_co", bound="Resource", default="Resource", covariant=True)
    R_contra = typing_extensions.TypeVar("R_contra", bound="Resource", default="Resource", contravariant=True)
else:
    R = TypeVar("R", bound="Resource")
    R_co = TypeVar("R_co", bound="Resource", covariant=True)
    R_contra = TypeVar("R_contra", bound="Resource", contravariant=True)

# The last objects to be opened stay decoded. With more, a loop would be slower, as they fill the CPU's cache.
_opened = deque[Callable[[], Any]]([lambda: None] * 8)
# What `place.py` is charged for an object that is kept, for its metadata, and for each label.
_KEPT_OBJECT_BYTES, _KEPT_METADATA_BYTES, _LABEL_BYTES = 700, 600, 40

# A read that reaches our code takes the next number, whose low bits are free for these.
_PARTS, _OTHER_PART, _WAS_RELEASED, _BITS = {"metadata": 1, "spec": 2, "status": 4}, 8, 16, 31
_reads = itertools.count(step=_BITS + 1)
# A handler reads one object several times in a row. Only a read after 200 others counts as another use.
_LATER = 200 * (_BITS + 1)
# Were each released object to come straight back, a loop over more than fits would find nothing kept.
_may_return = itertools.cycle([True, *[False] * 60]).__next__


class _Part:
    """Like a property, but an attribute of its name comes first."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, resource: Resource | None, owner: object = None) -> Any:
        if resource is None or self.name == "metadata":
            return self if resource is None else resource._metadata()
        kept = resource._kept_for(self.name)
        return getattr(resource._open() if kept is None else kept, self.name)


class Resource(ReadOnlyMapping):
    """A read-only Kubernetes object: `pod.status.pod_ip`, or `pod["status"]["podIP"]`. It is a Mapping."""

    # The library itself reads _identity, which needs no decoding.
    __slots__ = ("_dictionary", "_identity", "_kept", "_kind_info", "_packed", "_root", "_typed", "_use")
    __slots__ += ("__dict__", "__weakref__")  # type: ignore[assignment]
    _kind_info: KindInfo
    _identity: Identity
    _packed: bytes
    """Its JSON, compressed against `_dictionary` once it has that."""
    _dictionary: Dictionary | None
    _root: Root | None
    _typed: Any
    """The same object as an instance of a user's class, once a typed informer has handed it out."""
    _use: int
    """Which parts have been read, and when the last of them first was."""
    _kept: Record | None
    """The top of its kept records, whose attributes are also its own."""

    def __init__(self, kind_info: KindInfo, identity: Identity, packed: bytes) -> None:
        _set_kind_info(self, kind_info)
        _set_identity(self, identity)
        _set_packed(self, packed)
        _set_dictionary(self, None)
        _set_root(self, None)
        _set_typed(self, None)
        _set_use(self, 0)
        _set_kept(self, None)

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

    if TYPE_CHECKING:

        @property
        def metadata(self) -> Any: ...

    else:  # type checkers must not see the last two, as not every typed kind has them
        metadata, spec, status = map(_Part, _PARTS)

    def _metadata(self) -> Any:
        """Its identity and labels are read without opening the object."""
        kept, identity, kind_info = self._kept_for("metadata"), self._identity, self._kind_info
        top, shape = Place(self) if kept is None else kept._fields, kind_info.shape.inside("metadata")
        place = Place(top, top.account, getattr, "metadata")
        metadata = (shape.record_class or class_for(shape))(place, shape, kind_info.is_secret)
        metadata.__dict__.update(
            name=identity.name,
            namespace=identity.namespace or None,
            uid=identity.uid or None,
            resource_version=identity.resource_version or None,
            labels=FrozenMap(identity.labels or ()),
        )
        if kept is not None:
            kept.__dict__["metadata"] = metadata
            top.account.charge(_KEPT_METADATA_BYTES + _LABEL_BYTES * len(identity.labels or ()))
        return metadata

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._top_for(name), name)

    def __getitem__(self, wire_name: str) -> Any:
        return self.metadata if wire_name == "metadata" else self._top_for(wire_name)[wire_name]

    def __contains__(self, wire_name: object) -> bool:
        return wire_name in self._top_for("")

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
        if (kept := self._kept) is not None:  # and so would the twin
            kept._fields.parent._keep_packed(packed, dictionary)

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
        if (root := self._root) is None:
            _set_root(self, root := Root(self._json(), self._kind_info))
            _opened.append(weakref.ref(self))  # weak, so that a closed cache's Secrets do not stay there
            if (oldest := _opened.popleft()()) is not None:
                _set_root(oldest, None)
        return root

    def _top_for(self, part: str) -> Record:
        return self._open() if (kept := self._kept_for(part)) is None else kept

    def _kept_for(self, part: str) -> Record | None:
        """Notes a read of the part. If that is in repeated use, returns the record to read it from."""
        use, bit, now = self._use, _PARTS.get(part, _OTHER_PART), next(_reads)
        if not use & bit:
            _set_use(self, now | use & _BITS | bit)
        if not use & bit or now - use < _LATER:
            return None
        if (kept := self._kept) is None and (not use & _WAS_RELEASED or has_room() or _may_return()):
            # The records read from a twin, so that they can outlive this object, and it is in no cycle.
            top = Place(self._copy_as(Resource, self._kind_info), Account(self, dead.append))
            _set_kept(self, kept := Record(top, self._kind_info.shape, self._kind_info.is_secret))
            object.__setattr__(self, "__dict__", kept.__dict__)
            top.account.charge(_KEPT_OBJECT_BYTES)
        return kept

    def _forget_reads(self) -> None:
        """Several handlers that each read it once are no sign that it will be read again."""
        _set_use(self, self._use & _WAS_RELEASED)

    def _release(self) -> None:
        _set_use(self, self._use | _WAS_RELEASED)
        _set_kept(self, None)
        object.__setattr__(self, "__dict__", {})


_set_dictionary, _set_identity, _set_kept, _set_kind_info, _set_packed, _set_root, _set_typed, _set_use = (
    vars(Resource)[slot].__set__ for slot in Resource.__slots__[:-2]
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
    kind_info = KindInfo(api_version, kind, Cut(*cut) if cut else None)
    return cls._typed_view(Resource(kind_info, identity, document))
