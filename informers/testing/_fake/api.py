"""Finds what a request is for, and turns errors into replies."""

from __future__ import annotations

import json

from informers._base.log import log
from informers._base.text import printable
from informers._schema.model import built_in_table
from informers.testing._fake.access.actions import action_of
from informers.testing._fake.access.rights import authorize
from informers.testing._fake.calls import Call
from informers.testing._fake.discovery import discovery
from informers.testing._fake.errors import (
    NoSuchPage,
    StatusError,
    bad_request,
    method_not_allowed,
    no_such_resource,
    unsupported,
)
from informers.testing._fake.messages import Request, Response
from informers.testing._fake.openapi import openapi
from informers.testing._fake.options import unknown_options
from informers.testing._fake.state import State
from informers.testing._fake.targets import VERBS, Target, target_of
from informers.testing._fake.watches import Watches


class Api:
    def __init__(self, state: State, *, any_field_selector: bool) -> None:
        self._state = state
        self._any_field_selector = any_field_selector
        self.watches = Watches(state.storage)

    def handle(self, request: Request) -> Response:
        warnings: list[str] = []
        try:
            with self._state.storage.lock:
                response = self._route(request, target_of(request), warnings)
        except StatusError as error:
            response = error.response()
        except RecursionError:
            response = bad_request("the body of the request is nested too deeply").response()
        except Exception as error:
            log.exception("FakeCluster failed on %s %s", request.method, printable(request.path))
            response = StatusError(
                500, "InternalError", f"FakeCluster has a bug: {type(error).__name__}"
            ).response()
        for warning in warnings:
            # The official client shows no Warning headers, and a dropped field is usually a typo.
            log.warning("%s %s: %s", request.method, printable(request.path), printable(warning))
            response.headers.append(("Warning", f"299 - {json.dumps(warning[:1000])}"))
        return response

    def _route(self, request: Request, target: Target, warnings: list[str]) -> Response:
        registry, path = self._state.registry, request.path.rstrip("/")
        authorize(self._state.storage, request.user, action_of(request, target))
        if target.verb not in VERBS:
            raise method_not_allowed()
        if not target.plural:
            if response := discovery(request, path, registry) or openapi(path, registry):
                return response if target.verb == "get" else method_not_allowed().response()
            raise self._aggregated(path.removeprefix("/apis/")) or NoSuchPage
        served = registry.at(target.api_version, target.plural)
        if served is None or (target.namespace is not None and not served.kind.type.namespaced):
            raise self._absence(target)
        warnings += [
            f'unknown option "{name}" is ignored'
            for name in unknown_options(target.verb, target.part, request.query)
        ]
        return Call(
            self._state, self.watches, served, target, request, self._any_field_selector, warnings
        ).respond()

    def _absence(self, target: Target) -> StatusError:
        if kind := built_in_table()["others"].get(target.api_version, {}).get(target.plural):
            return unsupported(f"the kind {kind}")
        if target.plural == "watch":
            return unsupported("paths with /watch/ in them", "Add ?watch=true to the collection's path.")
        if error := self._aggregated(target.api_version):
            return error
        is_built_in = any(
            each.api_version == target.api_version and not each.is_custom for each in self._state.registry
        )
        return no_such_resource() if is_built_in else NoSuchPage()

    def _aggregated(self, api_version: str) -> StatusError | None:
        group, _, version = api_version.partition("/")
        service = self._state.storage.get("apiservices.apiregistration.k8s.io", None, f"{version}.{group}")
        if service and "service" in service["spec"]:
            way_out = "Use a cluster that runs its server, or stand in for its kinds with a CRD."
            return unsupported(f"calling the APIService for {api_version}", way_out)
        return None
