"""What the two test servers offer alike."""

from __future__ import annotations

import contextlib
import json
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any, Self

from informers._base.errors import StoppedError


class LocalServer:
    """Runs from the moment it is made until `close()`, the end of its `with`, or the interpreter's exit."""

    url: str

    def __init__(self) -> None:
        self._cleanup = contextlib.ExitStack()
        self._finalizer = weakref.finalize(self, self._cleanup.close)
        self._folder = Path(tempfile.mkdtemp(prefix="informers-"))
        self._cleanup.callback(shutil.rmtree, self._folder, ignore_errors=True)
        self._api_client: Any = None

    @property
    def kubeconfig(self) -> Path:
        """A file for `InformerFactory(kubeconfig=...)` and kubectl, with full rights."""
        self._require_running()
        return self._folder / "kubeconfig"

    @property
    def api_client(self) -> Any:
        """An official `kubernetes.client.ApiClient` with full rights."""
        self._require_running()
        if self._api_client is None:
            from kubernetes.client import ApiClient, Configuration
            from kubernetes.config import load_kube_config

            configuration = Configuration()
            load_kube_config(str(self.kubeconfig), client_configuration=configuration, persist_config=False)
            configuration.proxy = None  # the environment's proxy cannot reach our loopback
            self._api_client = ApiClient(configuration)
            self._cleanup.callback(_close_client, self._api_client)
        return self._api_client

    def close(self) -> None:
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _require_running(self) -> None:
        if not self._finalizer.alive:
            raise StoppedError(f"This {type(self).__name__} was closed.")

    def _write_kubeconfig(self, cluster: dict[str, str], user: dict[str, str]) -> None:
        name = type(self).__name__.lower()
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
            "clusters": [{"name": name, "cluster": {"server": self.url, **cluster}}],
            "users": [{"name": name, "user": user}],
        }
        self.kubeconfig.write_text(json.dumps(document, indent=2))


def _close_client(api_client: Any) -> None:
    pools = api_client.rest_client.pool_manager.pools
    for key in pools.keys():  # noqa: SIM118 (the container refuses iteration)
        pools[key].close()
    api_client.close()
