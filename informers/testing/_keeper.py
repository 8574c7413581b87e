"""Gives each namespace of a ControlPlane its account `default`, and puts ResourceQuotas into force.

kube-controller-manager would do both, but a plane must work without that program. This runs as a program of
its own, so that a test's process has no thread or socket for it:

    python _keeper.py PORT CA TOKEN_FILE GATE

The server holds a pod back for a second or so while the account is missing, so no pod comes too early.
Unless GATE is empty, the first quota opens it for the real controller, and this stands in until that works.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import re
import ssl
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

_RETRY_AFTER = 0.05
_ACCOUNT = b'{"metadata": {"name": "default"}}'
# Besides success: the namespace is gone, or the account is there.
_SETTLED = (201, 404, 409)
_BROKEN = (OSError, ValueError, http.client.HTTPException)
_CONTROLLER, _APPLY = "kube-controller-manager", "informers.testing"
_OF_PODS = r"(requests\.|limits\.)?(cpu|memory|ephemeral-storage|hugepages-.*)|requests\..*/.*"

_Object = dict[str, Any]
_Server = http.client.HTTPSConnection


class _Keeper:
    def __init__(self, port: str, authority: str, token_file: str, gate: str) -> None:
        self._gate, self._is_open, self._is_relieved = Path(gate), False, False
        self._port, self._tls = int(port), ssl.create_default_context(cafile=authority)
        self._headers = {
            "Authorization": f"Bearer {Path(token_file).read_text()}",
            "Content-Type": "application/json",
        }

    def follow(
        self, path: str, event_types: tuple[str, ...], act: Callable[[_Server, _Object], None]
    ) -> None:
        while True:
            # One connection takes all the writes, so that they keep up with a burst of new namespaces.
            with contextlib.suppress(*_BROKEN), self._connection() as watch, self._connection() as server:
                watch.request("GET", f"/api/v1/{path}", headers=self._headers)
                for event in map(json.loads, watch.getresponse()):
                    if event.get("type") in event_types:
                        act(server, event["object"])
            time.sleep(_RETRY_AFTER)

    def provide(self, server: _Server, subject: _Object) -> None:
        """For a namespace, or for an account that is gone."""
        self._provide(server, subject["metadata"].get("namespace") or subject["metadata"]["name"])

    def enforce(self, server: _Server, quota: _Object) -> None:
        """A server goes by a quota's status, and refuses what it limits while the usage is unknown."""
        metadata, hard, status = quota["metadata"], quota["spec"].get("hard", {}), quota["status"]
        managers = {each.get("manager") for each in metadata.get("managedFields", ())}
        self._is_relieved |= _CONTROLLER in managers
        # A cluster's own `apply` waits for the controller's status, and would take ours for that.
        is_awaited = _APPLY in managers and self._gate.exists()
        if hard != status.get("hard", {}) and not (self._is_relieved or is_awaited):
            place = f"namespaces/{metadata['namespace']}"
            unused = {name: "0" for name in hard if self._has_none(server, place, name)}
            body = quota | {"status": {"hard": hard, "used": unused | status.get("used", {})}}
            self._send(server, "PUT", f"/api/v1/{place}/resourcequotas/{metadata['name']}/status", body)
        if hard and not self._is_open and self._gate.exists():
            self._gate.write_text("\n")
            self._is_open = True

    def _has_none(self, server: _Server, place: str, limited: str) -> bool:
        """Whether the namespace has no object that could count against this entry of a quota."""
        plural, _, group = limited.removeprefix("count/").partition(".")
        if not limited.startswith("count/"):
            is_storage = limited.endswith(("requests.storage", "persistentvolumeclaims"))
            plural, group = "pods" if re.fullmatch(_OF_PODS, limited) else plural, ""
            plural = "persistentvolumeclaims" if is_storage else plural
        api = "/api/v1"
        if group:
            version = self._send(server, "GET", f"/apis/{group}").get("preferredVersion", {}).get("version")
            api = f"/apis/{group}/{version}"
        return self._send(server, "GET", f"{api}/{place}/{plural}?limit=1").get("items") == []

    def _send(self, server: _Server, method: str, path: str, body: _Object | None = None) -> _Object:
        """Empty if it is refused."""
        server.request(method, path, None if body is None else json.dumps(body), self._headers)
        reply = server.getresponse()
        data = reply.read()
        return json.loads(data) if reply.status == 200 else {}

    def _provide(self, server: _Server, namespace: str) -> None:
        try:
            server.request("POST", f"/api/v1/namespaces/{namespace}/serviceaccounts", _ACCOUNT, self._headers)
            reply = server.getresponse()
            if b"NamespaceTerminating" in reply.read() or reply.status in _SETTLED:
                return
        except _BROKEN:
            server.close()  # the next request opens it again
        # A policy or webhook may refuse it for now, which must not hold up other namespaces.
        threading.Timer(_RETRY_AFTER * 4, self._provide_later, [namespace]).start()

    def _provide_later(self, namespace: str) -> None:
        with self._connection() as server:
            self._provide(server, namespace)

    def _connection(self) -> contextlib.closing[_Server]:
        return contextlib.closing(http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls))


if __name__ == "__main__":
    keeper = _Keeper(*sys.argv[1:])
    # From the server's cache, which at version 0 answers without asking etcd.
    watch = "watch=true&resourceVersion=0"
    deletions = f"serviceaccounts?{watch}&fieldSelector=metadata.name=default", ("DELETED",), keeper.provide
    threading.Thread(target=keeper.follow, args=deletions).start()
    if sys.argv[-1]:
        quotas = f"resourcequotas?{watch}", ("ADDED", "MODIFIED"), keeper.enforce
        threading.Thread(target=keeper.follow, args=quotas).start()
    keeper.follow(f"namespaces?{watch}", ("ADDED",), keeper.provide)
