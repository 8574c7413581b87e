"""Reading and writing one Lease. These are the library's only writes."""

from __future__ import annotations

from typing import Any, NamedTuple

import msgspec

from informers._client.collection import Collection
from informers._client.pager import Pager
from informers._client.responses import JSON, RequestInfo
from informers._client.transport import Payload
from informers._election.candidate import Record
from informers._objects.odd_json import decode_value
from informers._objects.resource import Resource
from informers._runtime.cancel import CancelToken

_API_VERSION = "coordination.k8s.io/v1"


class _Metadata(msgspec.Struct, rename="camel"):
    resource_version: str


class _Lease(msgspec.Struct):
    metadata: _Metadata
    spec: Record = Record()


class LeaseState(NamedTuple):
    """A Lease as of a resourceVersion. The other two are None where it did not exist."""

    resource_version: str
    document: dict[str, Any] | None = None
    record: Record | None = None


def state_of(lease: Resource | None, resource_version: str) -> LeaseState:
    if lease is None:
        return LeaseState(resource_version)
    return _decode(lease.to_json())._replace(resource_version=resource_version)


def _decode(body: bytes | memoryview) -> LeaseState:
    lease = msgspec.json.decode(body, type=_Lease)
    return LeaseState(lease.metadata.resource_version, decode_value(body), lease.spec)


class LeaseClient:
    """For a collection that selects the one Lease."""

    def __init__(self, collection: Collection, name: str) -> None:
        self._collection, self._name = collection.twin(), name

    def read(self, token: CancelToken, timeout: float) -> LeaseState:
        """As a list, which needs no right beyond those of the watch."""
        listed = Pager(self._collection, token, None, timeout).objects()
        with self._collection.listing.decoding():
            return state_of(next(iter(listed.items), None), listed.resource_version)

    def write(self, known: LeaseState, record: Record, token: CancelToken, timeout: float) -> LeaseState:
        """Raises a 409 unless the Lease is still as `known`. Its labels and other fields are kept."""
        collection, namespace = self._collection, self._collection.selection.namespace
        path = f"/apis/{_API_VERSION}/namespaces/{namespace}/leases"
        verb, method = ("update", "PUT") if known.document else ("create", "POST")
        path += f"/{self._name}" if known.document else ""
        document = known.document or {"metadata": {"name": self._name}}
        spec = (document.get("spec") or {}) | msgspec.to_builtins(record)
        body = msgspec.json.encode(document | {"apiVersion": _API_VERSION, "kind": "Lease", "spec": spec})
        request_info = RequestInfo(collection.runtime, verb, str(collection.kind.type), namespace)
        with collection.transport.request(
            path, {}, accept=JSON, timeout=timeout, token=token, payload=Payload(method, JSON, body)
        ) as response:
            reply = request_info.body(response, successes=(200, 201))
        with request_info.decoding():
            return _decode(reply)
