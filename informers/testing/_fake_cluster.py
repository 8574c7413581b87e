"""An API server inside the test's own process."""

from __future__ import annotations

import functools
import logging
import secrets
from collections.abc import Iterable
from dataclasses import replace

from informers._conversion.converter import Converter
from informers.testing._answered import Answered
from informers.testing._cluster import Cluster
from informers.testing._fake.access.login import authenticated, impersonated
from informers.testing._fake.errors import StatusError
from informers.testing._fake.filters import naming_the_object
from informers.testing._fake.http import HttpServer
from informers.testing._fake.messages import Request, Response
from informers.testing._fake.server import FakeServer
from informers.testing._fake.targets import target_of
from informers.testing._fake.webhooks import Webhooks
from informers.testing._faults import Faults
from informers.testing._plain import Object
from informers.testing._request_log import RequestLog
from informers.testing._users import ADMIN, User


class FakeCluster(Cluster):
    """Serves the Kubernetes API over HTTP on loopback, under a random path that acts as its password.

    `workloads` simulates the workload controllers, a scheduler and kubelets. `infrastructure`, which comes
    with it unless it is False, simulates load balancers, ingress, storage, endpoints, disruption budgets,
    APIServices and ReplicationControllers. `converters` stand in for the conversion webhooks of their kinds.
    The other options make it more lenient than a real server: selectors may use any field, the CEL of CRDs
    and admission policies goes unchecked, and writes pass as if there were no admission webhooks.
    """

    faults: Faults
    requests: RequestLog

    def __init__(
        self,
        *,
        workloads: bool = False,
        infrastructure: bool | None = None,
        converters: Iterable[Converter] = (),
        any_field_selector: bool = False,
        skip_cel_rules: bool = False,
        skip_webhooks: bool = False,
    ) -> None:
        webhooks = Webhooks(converters)
        super().__init__()
        parts = self._parts = FakeServer(
            webhooks,
            workloads=workloads,
            infrastructure=workloads if infrastructure is None else infrastructure,
            any_field_selector=any_field_selector,
            skip_cel_rules=skip_cel_rules,
            skip_webhooks=skip_webhooks,
        )
        self._kubelet, self._infrastructure = parts.kubelet, parts.infrastructure
        self.faults = Faults(parts.state, parts.api.watches)
        self.requests = RequestLog(parts.state)
        back = _secret_path()
        server = self._server = HttpServer({back: parts.api.handle})
        hider, logger = _Hider(server), logging.getLogger("urllib3.connectionpool")
        logger.addFilter(hider)
        self._cleanup.callback(logger.removeFilter, hider)
        self._cleanup.callback(server.close)
        self._cleanup.callback(parts.close)
        self._cleanup.callback(webhooks.close)  # first, as a call that hangs holds the storage's lock
        self.url = self._url_for(ADMIN)
        self._write_kubeconfig("kubeconfig", {"server": self.url}, {})
        self._write_kubeconfig("setup", {"server": f"http://127.0.0.1:{server.port}{back}"}, {})

    def _login_for(self, user: User) -> tuple[Object, Object]:
        return {"server": self._url_for(user)}, {}

    def _url_for(self, user: User) -> str:
        """The path tells who is asking, as Go's clients send no credentials without TLS."""
        path, serve = _secret_path(), functools.partial(_serve, self._parts, self.faults, self.requests, user)
        self._server.handlers = {**self._server.handlers, path: serve}
        return f"http://127.0.0.1:{self._server.port}{path}"

    def _recent_requests(self) -> list[Answered]:
        return [request._answered() for request in self.requests]

    def _forget_requests(self) -> None:
        self.requests.clear()

    def _clear_faults(self) -> None:
        super()._clear_faults()
        self.faults.clear()

    def _take_crash(self) -> Exception | None:
        with self._parts.state.storage.lock:
            crashes = self._parts.manager.crashes
            first = crashes[0] if crashes else None
            crashes.clear()
        return first


def _secret_path() -> str:
    return f"/{secrets.token_hex(16)}"


def _serve(parts: FakeServer, faults: Faults, log: RequestLog, user: User, request: Request) -> Response:
    state, request = parts.state, replace(request, user=user)
    target = naming_the_object(target_of(request), request, state.registry)
    # One step, so that whoever sees a write's effect finds the write in the log.
    with state.storage.lock:
        try:
            request = replace(request, user=authenticated(state.tokens, request))
            request = replace(request, user=impersonated(state.storage, request))
            error = faults._error_for(target)
        except StatusError as refusal:
            error = refusal
        response = error.response() if error else parts.api.handle(request)
        log._add(request, target, response)
    return response


class _Hider(logging.Filter):
    """urllib3 logs the path of every request."""

    def __init__(self, server: HttpServer) -> None:
        super().__init__()
        self._server = server

    def filter(self, record: logging.LogRecord) -> bool:
        for prefix in self._server.handlers:
            if prefix in (message := record.getMessage()):
                record.msg, record.args = message.replace(prefix, "/..."), ()
        return True
