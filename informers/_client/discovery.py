"""Asking the server which kinds it has."""

from __future__ import annotations

import contextlib
import functools
from dataclasses import dataclass, field
from typing import TypeVar
from urllib.parse import quote

import msgspec

from informers._base.errors import ApiError, ConfigError, InformerError, TransportError, without_frames
from informers._base.text import printable
from informers._client.kinds import Kind
from informers._client.resource_type import ResourceType, version_path
from informers._client.responses import JSON, RequestInfo
from informers._client.retries import with_retries
from informers._client.transport import Transport
from informers._runtime.cancel import CancelToken
from informers._runtime.runtime import Runtime

Document = TypeVar("Document")

_AGGREGATED = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList,{JSON}"
_TIMEOUT = 15.0


class _Named(msgspec.Struct):
    name: str = ""
    kind: str = ""


class _Resource(msgspec.Struct, rename="camel"):
    """An entry in either form of discovery."""

    verbs: list[str] | None = None
    short_names: list[str] | None = None
    categories: list[str] | None = None
    resource: str = ""
    response_kind: _Named | None = None
    scope: str = ""
    singular_resource: str = ""
    name: str = ""
    kind: str = ""
    namespaced: bool = False
    singular_name: str = ""


class _Version(msgspec.Struct):
    version: str = ""
    resources: list[_Resource] | None = None
    freshness: str = ""


class _AggregatedGroup(msgspec.Struct):
    metadata: _Named = msgspec.field(default_factory=_Named)
    versions: list[_Version] | None = None


class _LegacyGroup(msgspec.Struct, rename="camel"):
    name: str
    versions: list[_Version] | None = None
    preferred_version: _Version | None = None


class _Root(msgspec.Struct):
    items: list[_AggregatedGroup] | None = None
    groups: list[_LegacyGroup] | None = None
    versions: list[str] | None = None


@dataclass
class Catalogue:
    """The kinds that a server has."""

    kinds: list[Kind] = field(default_factory=list)
    """Within a group, the preferred version comes first."""
    unavailable: dict[str, InformerError] = field(default_factory=dict)
    """API versions whose kinds are unknown, as when an aggregated server is down."""

    def add(self, group: str, version: str, resources: list[_Resource] | None) -> None:
        for entry in resources or ():
            verbs = entry.verbs or []
            if "list" in verbs:
                with contextlib.suppress(ConfigError):  # a subresource, or a name unfit for a URL
                    namespaced = entry.namespaced or entry.scope == "Namespaced"
                    plural = entry.resource or entry.name
                    name = entry.response_kind.kind if entry.response_kind else entry.kind
                    address = ResourceType(
                        group=group,
                        version=version,
                        plural=plural,
                        namespaced=namespaced,
                        kind=name,
                        verbs=tuple(sorted(verbs)),
                    )
                    aliases = [entry.singular_resource, entry.singular_name, *(entry.short_names or ())]
                    categories = tuple(entry.categories or ())
                    others = tuple(filter(None, aliases))
                    self.kinds.append(Kind(address, name, others, "watch" in verbs, categories))


def discover(runtime: Runtime, transport: Transport, token: CancelToken) -> Catalogue:
    request_info = RequestInfo(runtime, "discover", "the server's kinds")

    def get(path: str, accept: str, shape: type[Document]) -> Document:
        with transport.request(path, {}, accept=accept, timeout=_TIMEOUT, token=token) as response:
            body = request_info.body(response)
        with request_info.decoding():
            return msgspec.json.decode(body, type=shape)

    catalogue = Catalogue()
    to_ask: list[tuple[str, str]] = []
    for path in ("/api", "/apis"):
        root = get(path, _AGGREGATED, _Root)
        for group in root.items or ():
            for served in group.versions or ():
                catalogue.add(group.metadata.name, served.version, served.resources)
                if served.freshness == "Stale":
                    stale = f"{group.metadata.name}/{served.version}"
                    catalogue.unavailable[stale] = ApiError(
                        "the API does not answer", status=503, verb="discover", resource=printable(stale)
                    )
        to_ask += [("", version) for version in root.versions or ()]
        for legacy in root.groups or ():
            preferred_first = sorted(legacy.versions or (), key=lambda each: each != legacy.preferred_version)
            to_ask += [(legacy.name, served.version) for served in preferred_first]
    for name, version in to_ask:
        api_version = f"{name}/{version}" if name else version
        ask = functools.partial(get, quote(version_path(api_version)), JSON, _Version)
        try:
            # Only throttling is retried: an aggregated API that is down would delay every look-up.
            resources = with_retries(ask, runtime, token, when=_is_throttling, time_limit=_TIMEOUT).resources
        except (ApiError, TransportError) as error:
            catalogue.unavailable[api_version] = without_frames(error)
        else:
            catalogue.add(name, version, resources)
    return catalogue


def _is_throttling(error: BaseException) -> bool:
    return isinstance(error, ApiError) and error.status == 429
