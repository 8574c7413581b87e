"""An API server inside the test's own process."""

from __future__ import annotations

import secrets

from informers.testing._fake.api import Api
from informers.testing._fake.http import HttpServer
from informers.testing._server import LocalServer


class FakeCluster(LocalServer):
    """Serves the Kubernetes API over HTTP on loopback, under a random path that acts as its password."""

    def __init__(self) -> None:
        super().__init__()
        api = self._api = Api()
        prefix = f"/{secrets.token_hex(16)}"
        server = HttpServer(api, prefix)
        self._cleanup.callback(server.close)
        self._cleanup.callback(api.close)
        self.url = f"http://127.0.0.1:{server.port}{prefix}"
        self._write_kubeconfig({}, {})
