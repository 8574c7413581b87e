"""Gives each namespace of a ControlPlane its service account `default`, also after that is deleted.

kube-controller-manager would do it, but a plane must work without that program. This runs as a program of
its own, so that a test's process has no thread or socket for it:

    python _default_accounts.py PORT CA TOKEN_FILE

The server holds a pod back for a second or so while this account is missing, so no pod comes too early.
"""

from __future__ import annotations

import contextlib
import http.client
import json
import ssl
import sys
import threading
import time
from pathlib import Path

_RETRY_AFTER = 0.05
_ACCOUNT = b'{"metadata": {"name": "default"}}'
# Besides success: the namespace is gone, or the account is there.
_SETTLED = (201, 404, 409)
_BROKEN = (OSError, ValueError, http.client.HTTPException)


class _Keeper:
    def __init__(self, port: str, authority: str, token_file: str) -> None:
        self._port, self._tls = int(port), ssl.create_default_context(cafile=authority)
        self._headers = {
            "Authorization": f"Bearer {Path(token_file).read_text()}",
            "Content-Type": "application/json",
        }

    def follow(self, path: str, event_type: str, field: str) -> None:
        """On each such event, provides for the namespace that is named in this field of the metadata."""
        while True:
            # One connection takes all the writes, so that they keep up with a burst of new namespaces.
            with contextlib.suppress(*_BROKEN), self._connection() as watch, self._connection() as server:
                watch.request("GET", f"/api/v1/{path}", headers=self._headers)
                for event in map(json.loads, watch.getresponse()):
                    if event.get("type") == event_type:
                        self._provide(server, event["object"]["metadata"][field])
            time.sleep(_RETRY_AFTER)

    def _provide(self, server: http.client.HTTPSConnection, namespace: str) -> None:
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

    def _connection(self) -> contextlib.closing[http.client.HTTPSConnection]:
        return contextlib.closing(http.client.HTTPSConnection("127.0.0.1", self._port, context=self._tls))


if __name__ == "__main__":
    keeper = _Keeper(*sys.argv[1:])
    # From the server's cache, which at version 0 answers without asking etcd.
    watch = "watch=true&resourceVersion=0"
    deletions = f"serviceaccounts?{watch}&fieldSelector=metadata.name=default", "DELETED", "namespace"
    threading.Thread(target=keeper.follow, args=deletions).start()
    keeper.follow(f"namespaces?{watch}", "ADDED", "name")
