"""The objects of one kind that a selection covers, as an address on the server."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence

import msgspec

from informers._base.errors import ApiError, ConfigError
from informers._client.discovery import Catalogue, discover
from informers._client.kinds import Kind
from informers._client.resolver import find_kind, require_absent
from informers._client.resource_type import version_path
from informers._client.responses import JSON, RequestInfo
from informers._client.transport import Response, Transport
from informers._objects.identity import Identity, identity_of
from informers._objects.intake import CacheLookup, Intake
from informers._objects.kind_info import KindInfo
from informers._objects.odd_json import leniently
from informers._objects.resource import Resource
from informers._objects.slimming import WHOLE, Slimmer, Slimming
from informers._runtime.cancel import CancelToken
from informers._runtime.runtime import Runtime
from informers._selectors import shard as shards
from informers._selectors.fields import FieldSelector, Term
from informers._selectors.selection import Selection

# The whole object is the second choice, for APIs that cannot do this.
METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_METADATA_ITEM = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"


class _Kinded(msgspec.Struct):
    kind: str = ""


@dataclasses.dataclass(eq=False, repr=False)
class Collection:
    """Makes the list and watch requests for a selection, and decodes the objects that they bring."""

    runtime: Runtime
    transport: Transport
    kind: Kind
    selection: Selection
    shard: shards.Shard | None = None
    _slimming: Slimming = WHOLE
    _report: Callable[[BaseException, object], None] = lambda *_: None
    """It hears what a transform raises."""

    def __post_init__(self) -> None:
        kind, selection, shard, self.takes_two_pages_at_once = self.kind, self.selection, self.shard, True
        self._intake = self._intake_for(kind.name) if kind.name else None
        by_name = FieldSelector.of([Term("metadata.name", True, selection.name)] if selection.name else [])
        selectors = {"labelSelector": selection.labels, "fieldSelector": selection.fields & by_name}
        self._query = {name: str(selector) for name, selector in selectors.items() if selector}
        self._shard_query = {"shardSelector": shards.as_selector(shard)} if shard else {}

    @property
    def listing(self) -> RequestInfo:
        return RequestInfo(self.runtime, "list", str(self.kind.type), self.selection.namespace)

    @property
    def watching(self) -> RequestInfo:
        return RequestInfo(self.runtime, "watch", str(self.kind.type), self.selection.namespace)

    @property
    def must_learn_its_kind(self) -> bool:
        """Metadata alone does not say what it is of, so a whole object has to be seen first."""
        return self._slimming.metadata_only and self._intake is None

    def accept(self, *, of_a_watch: bool) -> str:
        if self._slimming.metadata_only and self._intake is not None:
            return _METADATA_ITEM if of_a_watch else METADATA_LIST
        return JSON

    def narrowed(self, selection: Selection) -> Collection:
        within = selection.within(self.selection)
        narrower = Collection(self.runtime, self.transport, self.kind, within, self.shard)
        narrower._shard_query = self._shard_query
        return narrower

    def twin(self) -> Collection:
        """For another thread to list and watch the same objects with."""
        return dataclasses.replace(self)

    @contextlib.contextmanager
    def get(
        self, query: Mapping[str, str], token: CancelToken, timeout: float, accept: str
    ) -> Iterator[Response]:
        namespace, address = self.selection.namespace, self.kind.type
        if self.kind.unresolved:
            raise ApiError(
                "the kind is not installed",
                status=404,
                verb="list",
                resource=str(address),
                cluster=self.runtime.cluster,
            )
        place = f"/namespaces/{namespace}" if namespace else ""
        for shard_query in (self._shard_query, {}):
            with self.transport.request(
                f"{version_path(address.api_version)}{place}/{address.plural}",
                {**self._query, **shard_query, **query},
                accept=accept,
                timeout=timeout,
                token=token,
            ) as response:
                # The option is alpha, and only spares the network: shards are filtered here in any case.
                if shard_query and response.status in (400, 422):
                    continue
                if response.status == 200 and not shard_query:
                    self._shard_query = {}
                yield response
                return

    def owns(self, identity: Identity) -> bool:
        return self.shard is None or shards.covers(self.shard, identity)

    def owned(self, documents: Sequence[msgspec.Raw]) -> Sequence[msgspec.Raw]:
        return [each for each in documents if self.owns(identity_of(each))] if self.shard else documents

    def learn_kind(self, documents: Sequence[msgspec.Raw], list_kind: str = "") -> None:
        if self._intake is None and documents:
            # A CRD may call its lists anything, but its items name their kind. Built-in items do not.
            named = leniently(msgspec.json.Decoder(_Kinded).decode, documents[0]).kind
            self._intake = self._intake_for(named or list_kind.removesuffix("List"))

    def decode(
        self, documents: Sequence[msgspec.Raw], cached: CacheLookup = None, list_kind: str = ""
    ) -> list[Resource]:
        """The items of a list."""
        self.learn_kind(documents, list_kind)
        resources = self._intake.decode(documents, cached) if self._intake else []
        if resources and bool(resources[0]._identity.namespace) != self.kind.type.namespaced:
            raise self._wrong_scope()
        return resources

    def decode_event(self, document: msgspec.Raw) -> Resource:
        if self._intake is None:
            return self.decode([document])[0]
        resource = self._intake.decode_event(document)
        if bool(resource._identity.namespace) != self.kind.type.namespaced:
            raise self._wrong_scope()
        return resource

    def _wrong_scope(self) -> ConfigError:
        """Look-ups by name would all come back empty."""
        address = self.kind.type
        return ConfigError(f"The ResourceType for {address} must have namespaced={not address.namespaced}.")

    def suggests_absence(self, error: ApiError) -> bool:
        """The server checks rights first, and the rights to a kind are often installed with its CRD."""
        return error.status == 404 or (error.status == 403 and self.kind.is_optional)

    def served_versions(self, token: CancelToken, as_of: float | None = None) -> list[Kind] | None:
        """The kind in each version that discovery has for it, the preferred first. None if it cannot say.

        A 404 alone proves nothing, as it could have come from a gateway. The answer is newer than the time
        `as_of`, or than this call.
        """
        runtime, address = self.runtime, self.kind.type
        fetch = functools.partial(discover, runtime, self.transport, token)
        catalogue: Catalogue = runtime.discovery.get(fetch, token, as_of)
        if not catalogue.kinds or address.api_version in catalogue.unavailable:
            return None
        if (wanted := self.kind.unresolved) is None:
            return [kind for kind in catalogue.kinds if str(kind.type) == str(address)]
        if found := find_kind(wanted, catalogue):
            return [found]
        require_absent(wanted, catalogue, runtime.cluster)
        return []

    def move_to_one_of(self, served: Sequence[Kind]) -> bool:
        """Go on in the preferred version, if ours is not served and any will do. Says whether it did."""
        ours, preferred = self.kind, served[0]
        is_withdrawn = all(kind.type.version != ours.type.version for kind in served)
        if ours.unresolved:
            if self.selection.namespace and not preferred.type.namespaced:
                raise ConfigError(f"{preferred.type} are cluster-scoped. Leave the namespace out.")
            self.kind = dataclasses.replace(preferred, is_optional=True)
        elif ours.in_any_version and is_withdrawn and preferred.type.namespaced == ours.type.namespaced:
            self.kind = dataclasses.replace(preferred, in_any_version=True, is_optional=ours.is_optional)
        else:
            return False
        self._intake = self._intake_for(preferred.name)
        return True

    def forget_objects(self) -> None:
        """The dictionary that objects are compressed against is made of some of them."""
        self._intake = None

    def _intake_for(self, kind: str) -> Intake:
        kind_info = KindInfo(self.kind.type.api_version, kind)
        slimmer = None if self._slimming == WHOLE else Slimmer(kind_info, self._slimming, self._report)
        return Intake(kind_info, slimmer)
