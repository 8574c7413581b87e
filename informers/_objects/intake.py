"""From the JSON that a server sends to the objects that are cached."""

from __future__ import annotations

import weakref
from collections.abc import Callable, Sequence
from typing import TypeAlias

import msgspec

from informers._objects.cuts import Cut, parts_holding
from informers._objects.identity import identity_of
from informers._objects.kind_info import KindInfo
from informers._objects.odd_json import DEEPEST, TOO_DEEP
from informers._objects.packing import Packer
from informers._objects.resource import Resource
from informers._objects.slimming import Slimmer, without_cut_parts

CacheLookup: TypeAlias = Callable[[str], Resource | None] | None
"""Finds an object that is already cached, to be reused if it has not changed at all."""

# Compressing one object on its own costs several times its share of a batch. Until its batch is full, the
# object of a watch event therefore stays as it came, which also spares its handlers the unpacking.
_EVENTS_PER_BATCH = 64
# It also bounds how much of a page is held uncompressed beside the page itself.
_BYTES_PER_BATCH = 1024 * 1024


class Intake:
    """Makes the objects of one kind from their JSON: identity decoded, the rest slimmed and compressed."""

    def __init__(self, kind_info: KindInfo, slimmer: Slimmer | None = None) -> None:
        self._kind_info = kind_info
        self._slimmer = slimmer
        self._packer = Packer()
        # Watch events of built-in kinds have this prefix, and list items do not.
        typed = msgspec.json.encode({"kind": kind_info.kind, "apiVersion": kind_info.api_version})
        self._prefix = typed[:-1] + b","
        # Weak, so that a state which is replaced or deleted meanwhile is neither kept nor compressed.
        self._unpacked: list[weakref.ref[Resource]] = []
        self._unpacked_bytes = 0

    def decode_event(self, document: bytes | msgspec.Raw) -> Resource:
        if len(self._unpacked) >= _EVENTS_PER_BATCH or self._unpacked_bytes >= _BYTES_PER_BATCH:
            self._pack([resource for reference in self._unpacked if (resource := reference()) is not None])
            self._unpacked, self._unpacked_bytes = [], 0
        resource = self._resource(document)
        self._unpacked.append(weakref.ref(resource))
        self._unpacked_bytes += len(resource._packed)
        return resource

    def decode(self, documents: Sequence[bytes | msgspec.Raw], cached: CacheLookup = None) -> list[Resource]:
        """The items of a list."""
        resources: list[Resource] = []
        start = size = 0
        for end, document in enumerate(documents, 1):
            size += len(document)
            if size >= _BYTES_PER_BATCH or end == len(documents):
                batch = list(map(self._resource, documents[start:end]))
                self._pack(batch)
                resources += (
                    [_reused(each, cached(each._identity.key)) for each in batch] if cached else batch
                )
                start, size = end, 0
        return resources

    def _resource(self, document: bytes | msgspec.Raw) -> Resource:
        text, kind_info = bytes(document), self._kind_info
        if text.startswith(self._prefix):
            text = text.replace(self._prefix, b"{", 1)
        identity = identity_of(text)
        if not identity.name:
            raise msgspec.ValidationError("an object has no metadata.name")
        if self._slimmer is not None:
            text, kind_info = self._slimmer(text)
        # Looking for one rare byte is many times faster than looking for the whole mark.
        if TOO_DEEP[1] in text and TOO_DEEP in text:
            text, kind_info = _cut_deep_parts(text, kind_info)
        return Resource(kind_info, identity, text)

    def _pack(self, resources: list[Resource]) -> None:
        packed = self._packer.pack([resource._packed for resource in resources])
        if (dictionary := self._packer.dictionary) is not None:
            for resource, each in zip(resources, packed, strict=True):
                resource._keep_packed(each, dictionary)


def _cut_deep_parts(text: bytes, kind_info: KindInfo) -> tuple[bytes, KindInfo]:
    """So that reading what could not be decoded raises, and the object is not written back without it."""
    cut = kind_info.cut or Cut(None, frozenset(), f"it is nested more than {DEEPEST} levels deep.")
    kind_info = kind_info.with_cut(cut._replace(drop=cut.drop.union(parts_holding(TOO_DEEP, text))))
    return without_cut_parts(text, kind_info), kind_info


def _reused(new: Resource, known: Resource | None) -> Resource:
    """The resourceVersion alone will not do: a default added to a CRD changes objects without a new one."""
    if known is None or known._identity.resource_version != new._identity.resource_version:
        return new
    # Packed objects are compared packed where they can be, as unpacking is a call for each.
    is_same = known._packed == new._packed and known._dictionary is new._dictionary
    is_same = is_same or known._json() == new._json()
    return known if is_same and known._kind_info.api_version == new._kind_info.api_version else new
