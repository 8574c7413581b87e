"""The objects of one kind that a selection covers, as an address on the server."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec

from informers._base.errors import ConfigError
from informers._connection.interrupt import Interrupter
from informers._connection.transport import Reply, Transport
from informers._objects.codec import Codec
from informers._objects.identity import Identity, identity_of
from informers._objects.intake import Held, Intake
from informers._objects.resource import Resource
from informers._objects.slimming import WHOLE, Slimmer, Slimming
from informers._selectors import shard as shards
from informers._selectors.fields import FieldSelector, Term
from informers._selectors.selection import Selection
from informers._wire.discovery import discover
from informers._wire.kinds import Kind
from informers._wire.replies import JSON, Purpose
from informers._wire.resource_type import version_path

# The whole object is the second choice, for APIs that cannot do this.
METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_METADATA_ITEM = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"


class _Kinded(msgspec.Struct):
    kind: str = ""


class Collection:
    def __init__(
        self,
        transport: Transport,
        kind: Kind,
        selection: Selection,
        shard: shards.Shard | None = None,
        slimming: Slimming = WHOLE,
        report: Callable[[BaseException, object], None] = lambda *_: None,
    ) -> None:
        """`report` hears what a transform raises."""
        self.kind = kind
        self.listing = Purpose("list", str(kind.type), selection.namespace)
        self.watching = Purpose("watch", str(kind.type), selection.namespace)
        self.takes_two_pages_at_once = True
        self.shard = shard
        self._slimming = slimming
        self._report = report
        self._selection = selection
        self._transport = transport
        self._intake = self._intake_for(kind.name) if kind.name else None
        place = f"/namespaces/{selection.namespace}" if selection.namespace else ""
        self._path = f"{version_path(kind.type.api_version)}{place}/{kind.type.plural}"
        by_name = FieldSelector.of([Term("metadata.name", True, selection.name)] if selection.name else [])
        selectors = {"labelSelector": selection.labels, "fieldSelector": selection.fields & by_name}
        self._query = {name: str(selector) for name, selector in selectors.items() if selector}
        self._shard_query = {"shardSelector": shards.as_selector(shard)} if shard else {}

    @property
    def must_learn_its_kind(self) -> bool:
        """Metadata alone does not say what it is of, so a whole object has to be seen first."""
        return self._slimming.metadata_only and self._intake is None

    def accept(self, *, of_a_watch: bool) -> str:
        if self._slimming.metadata_only and self._intake is not None:
            return _METADATA_ITEM if of_a_watch else METADATA_LIST
        return JSON

    def narrowed(self, selection: Selection) -> Collection:
        narrower = Collection(self._transport, self.kind, selection.within(self._selection), self.shard)
        narrower._shard_query = self._shard_query
        return narrower

    @contextlib.contextmanager
    def get(
        self, query: Mapping[str, str], interrupter: Interrupter, timeout: float, accept: str
    ) -> Iterator[Reply]:
        for shard_query in (self._shard_query, {}):
            with self._transport.request(
                self._path,
                {**self._query, **shard_query, **query},
                accept=accept,
                timeout=timeout,
                interrupter=interrupter,
            ) as reply:
                # The option is alpha, and only spares the network: shards are filtered here in any case.
                if shard_query and reply.status in (400, 422):
                    continue
                if reply.status == 200 and not shard_query:
                    self._shard_query = {}
                yield reply
                return

    def owns(self, identity: Identity) -> bool:
        return self.shard is None or shards.covers(self.shard, identity)

    def owned(self, documents: Sequence[msgspec.Raw]) -> Sequence[msgspec.Raw]:
        return [each for each in documents if self.owns(identity_of(each))] if self.shard else documents

    def learn_kind(self, documents: Sequence[msgspec.Raw], list_kind: str = "") -> None:
        if self._intake is None and documents:
            # A CRD may call its lists anything, but its items name their kind. Built-in items do not.
            named = msgspec.json.decode(documents[0], type=_Kinded).kind
            self._intake = self._intake_for(named or list_kind.removesuffix("List"))

    def decode(
        self,
        documents: Sequence[msgspec.Raw],
        held: Held = None,
        list_kind: str = "",
        *,
        opened: bool = False,
    ) -> list[Resource]:
        self.learn_kind(documents, list_kind)
        resources = self._intake.decode(documents, held, opened=opened) if self._intake else []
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

    def _intake_for(self, kind: str) -> Intake:
        codec = Codec(self.kind.type.api_version, kind)
        return Intake(
            codec, None if self._slimming == WHOLE else Slimmer(codec, self._slimming, self._report)
        )
