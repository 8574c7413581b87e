"""From a request to the read or write that it means."""

from __future__ import annotations

import re
from typing import Any

import msgspec

from informers.testing._fake import registry
from informers.testing._fake.messages import Object, Refusal, Request, Response, bad_request, unsupported
from informers.testing._fake.reads import Query
from informers.testing._fake.registry import Served
from informers.testing._fake.storage import Storage
from informers.testing._fake.writes import Writer, merge_patch, merges_plainly

_PATH = re.compile(
    r"/(?:api/(?P<core>v1)|apis/(?P<named>[^/]+/[^/]+))(?:/namespaces/(?P<namespace>[^/]+)(?!/status$)(?=/))?"
    r"/(?P<plural>[^/]+)(?:/(?P<name>[^/]+)(?:/(?P<part>[^/]+))?)?"
)
_FIRST_NAMESPACES = ("default", "kube-node-lease", "kube-public", "kube-system")


class Api:
    def __init__(self) -> None:
        self._storage = Storage()
        namespaces = next(served for served in registry.BUILT_IN if served.resource == "namespaces")
        with self._storage.changed:
            for name in _FIRST_NAMESPACES:
                Writer(self._storage, namespaces, None).create({"metadata": {"name": name}})

    def handle(self, request: Request) -> Response:
        try:
            with self._storage.changed:
                return self._route(request)
        except Refusal as refusal:
            return Response(refusal.status, refusal.code)

    def close(self) -> None:
        self._storage.close()

    def _served(self) -> list[Served]:
        crds = self._storage.objects[registry.CRDS].values()
        return [*registry.BUILT_IN, *(served for crd in crds for served in registry.defined_by(crd))]

    def _route(self, request: Request) -> Response:
        path = request.path.rstrip("/")
        not_found = Refusal(404, "NotFound", "the server could not find the requested resource")
        parts = _PATH.fullmatch(path)
        if parts is None:
            if request.method == "GET" and (document := registry.discovery(path, self._served())):
                return Response(document)
            raise not_found
        address = parts["core"] or parts["named"], parts["plural"]
        served = next(
            (s for s in self._served() if (s.kind.type.api_version, s.kind.type.plural) == address), None
        )
        namespace, name, part = parts["namespace"], parts["name"], parts["part"]
        if served is None or (namespace and not served.kind.type.namespaced):
            raise not_found
        if request.method == "GET" and not name:
            query = Query(self._storage, served, namespace, request)
            if request.query.get("watch", "0").lower() in ("0", "false"):
                return Response(query.page())
            return Response(query.watch(lambda: served in self._served()))
        if (served.kind.type.namespaced and not namespace) or (part == "status" and not served.has_status):
            raise not_found
        if part not in (None, "status"):
            raise unsupported(f"the {part} subresource")
        if "dryRun" in request.query:
            raise unsupported("dry runs")
        result = _act(Writer(self._storage, served, namespace), served, request, name, status=bool(part))
        if result is None:
            return Response({"kind": "Status", "apiVersion": "v1", "metadata": {}, "status": "Success"})
        return Response(served.type_fields | result, 201 if request.method == "POST" else 200)


def _act(
    writer: Writer, served: Served, request: Request, name: str | None, *, status: bool
) -> Object | None:
    match request.method, name:
        case "POST", None:
            return writer.create(_body(request))
        case "GET", str(name):
            return writer.get(name)
        case "PUT", str(name):
            return writer.update(name, _body(request), status=status)
        case "PATCH", str(name):
            return writer.update(name, _patched(writer.get(name), served, request), status=status)
        case "DELETE", str(name) if not status:
            options = {**request.query, **((request.body and _body(request)) or {})}
            if options.get("dryRun") or options.get("propagationPolicy") in ("Foreground", "Orphan"):
                raise unsupported("dry runs, and foreground or orphan deletion")
            stored = writer.get(name)
            return writer.delete(name, options) or (
                stored if served.resource in ("pods", "services") else None
            )
    raise unsupported(f"{request.method} on {'an object' if name else 'a collection'}")


def _patched(stored: Object, served: Served, request: Request) -> Any:
    if request.content_type == "application/strategic-merge-patch+json":
        if served.custom:
            raise Refusal(415, "UnsupportedMediaType", "custom resources take no strategic merge patch")
        if not merges_plainly(stored, _body(request)):
            raise unsupported("strategic patches that merge lists")
    elif request.content_type != "application/merge-patch+json":
        raise unsupported(f"patches of type {request.content_type}")
    return merge_patch(stored, _body(request))


def _body(request: Request) -> Object:
    if request.content_type and "json" not in request.content_type:
        raise unsupported(f"bodies of type {request.content_type}")
    try:
        return msgspec.json.decode(request.body, type=Object)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise bad_request(f"the body is not a JSON object: {error}") from None
