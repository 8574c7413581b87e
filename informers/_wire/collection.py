"""The objects of one kind that a selection covers, as an address on the server."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager

import msgspec

from informers._base.errors import ConfigError
from informers._connection.interrupt import Interrupter
from informers._connection.transport import Reply, Transport
from informers._objects.resource import Codec, Held, Resource
from informers._selectors.fields import FieldSelector, Term
from informers._selectors.selection import Selection
from informers._wire.discovery import discover
from informers._wire.kinds import Kind
from informers._wire.replies import JSON, Purpose
from informers._wire.resource_type import version_path


class _Kinded(msgspec.Struct):
    kind: str = ""


class Collection:
    def __init__(self, transport: Transport, kind: Kind, selection: Selection) -> None:
        self.kind = kind
        self.listing = Purpose("list", str(kind.type), selection.namespace)
        self.watching = Purpose("watch", str(kind.type), selection.namespace)
        self.takes_two_pages_at_once = True
        self._selection = selection
        self._transport = transport
        self._codec = Codec(kind.type.api_version, kind.name)
        place = f"/namespaces/{selection.namespace}" if selection.namespace else ""
        self._path = f"{version_path(kind.type.api_version)}{place}/{kind.type.plural}"
        by_name = FieldSelector.of([Term("metadata.name", True, selection.name)] if selection.name else [])
        selectors = {"labelSelector": selection.labels, "fieldSelector": selection.fields & by_name}
        self._query = {name: str(selector) for name, selector in selectors.items() if selector}

    def narrowed(self, selection: Selection) -> Collection:
        return Collection(self._transport, self.kind, selection.within(self._selection))

    def get(
        self, query: Mapping[str, str], interrupter: Interrupter, timeout: float, accept: str = JSON
    ) -> AbstractContextManager[Reply]:
        query = {**self._query, **query}
        return self._transport.request(
            self._path, query, accept=accept, timeout=timeout, interrupter=interrupter
        )

    def decode(
        self,
        documents: Sequence[msgspec.Raw],
        held: Held = None,
        list_kind: str = "",
        *,
        opened: bool = False,
    ) -> list[Resource]:
        if not self._codec.kind and documents:
            # A CRD may call its lists anything, but its items name their kind. Built-in items do not.
            named = msgspec.json.decode(documents[0], type=_Kinded).kind
            self._codec = Codec(self._codec.api_version, named or list_kind.removesuffix("List"))
        resources = self._codec.decode(documents, held, opened=opened)
        if resources and (namespaced := bool(resources[0]._identity.namespace)) != self.kind.type.namespaced:
            # Look-ups by name would all come back empty.
            raise ConfigError(f"The ResourceType for {self.kind.type} must have namespaced={namespaced}.")
        return resources

    def kind_is_gone(self, interrupter: Interrupter) -> bool:
        """Whether discovery bears a 404 out, which could as well have come from a gateway."""
        catalogue, address = discover(self._transport, interrupter), self.kind.type
        if not catalogue.kinds or address.api_version in catalogue.unavailable:
            return False
        return all(str(kind.type) != str(address) for kind in catalogue.kinds)
