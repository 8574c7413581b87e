"""The connection on which a test creates its objects. Faults and the request log leave it out."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import msgspec

from informers._api.factory import InformerFactory
from informers._base.errors import ConfigError
from informers._base.text import SURROGATE_PROBLEM, quoted
from informers._client.kinds import Kind
from informers._client.resolver import ResourceTypeLike
from informers._client.resource_type import version_path
from informers._client.responses import JSON, RequestInfo
from informers._client.transport import Payload
from informers._objects.odd_json import decode_value
from informers._objects.resource import Resource
from informers.conditions import ready

APPLY_PATCH, MERGE_PATCH = "application/apply-patch+yaml", "application/merge-patch+json"

_METHODS = {"get": "GET", "create": "POST", "update": "PUT", "patch": "PATCH", "delete": "DELETE"}
_TIMEOUT = 60.0


class SetupClient:
    def __init__(self, kubeconfig: Path) -> None:
        self._kubeconfig = kubeconfig
        self.factory = InformerFactory(kubeconfig=kubeconfig)

    def kind(self, resource: ResourceTypeLike) -> Kind:
        return self.factory._registry.resolver.resolve(resource)

    def send(
        self,
        verb: str,
        kind: Kind,
        namespace: str | None = None,
        name: str = "",
        part: str = "",
        *,
        body: Mapping[str, Any] | None = None,
        content_type: str = JSON,
        query: Mapping[str, str] | None = None,
    ) -> dict[str, Any]:
        place = namespace if kind.type.namespaced else None
        steps = [*(("namespaces", place) if place else ()), kind.type.plural, name, part]
        if any(step in (".", "..") or "/" in step for step in steps):
            raise ConfigError(
                f"Cannot {verb} {kind.type} {quoted(name)}: a name or namespace cannot be a path."
            )
        try:
            path = version_path(kind.type.api_version) + "".join(
                f"/{quote(step, safe=':')}" for step in steps if step
            )
            payload = (
                None
                if verb == "get"
                else Payload(_METHODS[verb], content_type, msgspec.json.encode({} if body is None else body))
            )
        except UnicodeEncodeError:
            raise ConfigError(f"Cannot {verb} {kind.type} {quoted(name)}: it {SURROGATE_PROBLEM}") from None
        runtime = self.factory._registry.runtime
        request_info = RequestInfo(runtime, verb, "/".join(filter(None, (str(kind.type), name, part))), place)
        transport = self.factory._registry.transport
        with (
            runtime.call() as cancel_token,
            transport.request(
                path, query or {}, accept=JSON, timeout=_TIMEOUT, token=cancel_token, payload=payload
            ) as reply,
        ):
            answer: dict[str, Any] = decode_value(request_info.body(reply, successes=(200, 201, 202)))
            return answer

    def rest(self) -> None:
        """Leave no socket open between calls, as a test may be counting them."""
        self.factory._registry.transport.drop_idle_connections()

    def established(self, definition: Mapping[str, Any]) -> Resource:
        """The CRD, once its kind can be used."""
        self.factory._registry.resolver.forget()
        with InformerFactory(kubeconfig=self._kubeconfig) as factory:  # its own, whose threads end with it
            return factory.wait_until(ready, definition)[0]

    def close(self) -> None:
        self.factory.close()
