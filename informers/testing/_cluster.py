"""What every cluster under test offers, so that one test can run on any of them."""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Protocol, Self, overload

from informers._base.errors import ConfigError, StoppedError
from informers._base.text import quoted
from informers._manifests.references import ObjectsLike, is_one_object
from informers._objects.resource import Resource
from informers.testing._answered import Answered
from informers.testing._infrastructure.infrastructure import Infrastructure
from informers.testing._manifest_writer import ManifestWriter, PatchType
from informers.testing._nodes.kubelet import Kubelet
from informers.testing._plain import Object
from informers.testing._setup_client import SetupClient
from informers.testing._users import User, account_of, checked_user


class _Model(Protocol):
    def to_dict(self) -> Any: ...


class Cluster:
    """A test cluster. It runs until `close()`, the end of its `with` block, or the interpreter's exit."""

    url: str

    def __init__(self) -> None:
        self._cleanup = contextlib.ExitStack()
        self._finalizer = weakref.finalize(self, _close_in, os.getpid(), self._cleanup)
        self._folder = Path(tempfile.mkdtemp(prefix="informers-"))
        self._cleanup.callback(shutil.rmtree, self._folder, ignore_errors=True)
        self._lock = threading.Lock()
        self._logins: dict[tuple[User, str], Path] = {}
        self._logins_lock = threading.Lock()
        self._api_client: Any = None
        self._setup_client: SetupClient | None = None
        self._kubelet: Kubelet | None = None
        self._infrastructure: Infrastructure | None = None
        self._namespace = "default"
        self._created: list[Resource] | None = None
        """What `apply` has created, while the pytest plugin wants to know."""

    @property
    def kubeconfig(self) -> Path:
        """A file for `InformerFactory(kubeconfig=...)` and kubectl."""
        self._require_running()
        return self._folder / "kubeconfig"

    def kubeconfig_for(self, user: str, groups: Iterable[str] = ()) -> Path:
        """A kubeconfig whose user has only the rights that Roles and ClusterRoles give it.

        `user` is any name, or "system:serviceaccount:NAMESPACE:NAME". A service account has its usual groups,
        and its namespace as the default.
        """
        self._require_running()
        checked = checked_user(user, groups)
        key = checked, (account_of(user) or [self._namespace])[0]
        with self._logins_lock:
            if key not in self._logins:
                file = f"kubeconfig-{len(self._logins) + 1}"
                self._write_kubeconfig(file, *self._login_for(checked), key[1])
                self._logins[key] = self._folder / file
        return self._logins[key]

    @property
    def api_client(self) -> Any:
        """An official `kubernetes.client.ApiClient`."""
        path = self.kubeconfig
        with self._lock:
            if self._api_client is None:
                from kubernetes.client import ApiClient, Configuration
                from kubernetes.config import load_kube_config

                configuration = Configuration()
                load_kube_config(str(path), client_configuration=configuration, persist_config=False)
                if "://127.0.0.1:" in self.url:
                    configuration.proxy = None  # the environment's proxy cannot reach our loopback
                self._api_client = ApiClient(configuration)
                self._cleanup.callback(_close_client, self._api_client)
        return self._api_client

    @property
    def namespace(self) -> str:
        """For objects that name none, here and in the kubeconfig."""
        return self._namespace

    @property
    def kubelet(self) -> Kubelet:
        """Makes chosen pods fail, finish or hang."""
        if self._kubelet is None:
            raise ConfigError(
                "This cluster simulates no kubelet. Pass workloads=True to FakeCluster or ControlPlane, "
                "or use the kube_cluster fixture with @pytest.mark.kube_cluster(workloads=True)."
            )
        return self._kubelet

    @property
    def infrastructure(self) -> Infrastructure:
        """Holds back chosen load balancers, claims and so on."""
        if self._infrastructure is None:
            raise ConfigError(
                "This cluster simulates no infrastructure. Pass infrastructure=True to FakeCluster, "
                "ControlPlane or the kube_cluster mark."
            )
        return self._infrastructure

    @overload
    def get(
        self, target: ObjectsLike, *, namespace: str | None = None, missing_ok: Literal[False] = False
    ) -> Resource: ...
    @overload
    def get(
        self, target: ObjectsLike, *, namespace: str | None = None, missing_ok: bool
    ) -> Resource | None: ...
    def get(
        self, target: ObjectsLike, *, namespace: str | None = None, missing_ok: bool = False
    ) -> Resource | None:
        """Read a "kind/name" or an object from the server. If it is missing, raise unless `missing_ok`."""
        with self._manifest_writer() as writer:
            return writer.get(target, namespace or self._namespace, missing_ok=missing_ok)

    @overload
    def apply(self, objects: Mapping[str, Any] | Resource, *, namespace: str | None = None) -> Resource: ...
    @overload
    def apply(
        self,
        objects: str | bytes | os.PathLike[str] | Sequence[Any] | Iterator[Any],
        *,
        namespace: str | None = None,
        recursive: bool | None = None,
    ) -> list[Resource]: ...
    @overload
    def apply(self, objects: _Model, *, namespace: str | None = None) -> Any: ...
    def apply(
        self, objects: ObjectsLike, *, namespace: str | None = None, recursive: bool | None = None
    ) -> Any:
        """Create or update, by server-side apply. A status that is given is set too.

        A dict or a model gives its object. YAML text, a file, a folder or an iterable gives a list.
        """
        with self._manifest_writer() as writer:
            results = writer.apply(objects, namespace or self._namespace, self._created, recursive)
        return results[0] if is_one_object(objects) else results

    def patch(
        self,
        target: ObjectsLike,
        patch: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        /,
        *,
        namespace: str | None = None,
        type: PatchType | None = None,
        subresource: str | None = None,
    ) -> Resource:
        """Change a "kind/name" or an object, and return the result.

        Unless `type` says otherwise, a list is a JSON patch, and a dict a strategic merge patch, or for a
        custom resource a merge patch.
        """
        with self._manifest_writer() as writer:
            return writer.patch(target, namespace or self._namespace, patch, type, subresource or "")

    def set_status(
        self,
        target: ObjectsLike,
        status: Mapping[str, Any] | _Model | None = None,
        /,
        *,
        namespace: str | None = None,
        **fields: Any,
    ) -> Resource:
        """Merge into the status of a "kind/name" or an object.

        `status` is in wire form, and keywords may be in snake case. `conditions={"Ready": True}` sets one
        condition and keeps the others.
        """
        with self._manifest_writer() as writer:
            return writer.set_status(target, namespace or self._namespace, status, fields)

    def delete(
        self,
        objects: ObjectsLike,
        *,
        namespace: str | None = None,
        recursive: bool | None = None,
        grace_period: int | None = None,
        missing_ok: bool = False,
    ) -> None:
        """Delete objects, with background propagation. To wait for that, use `wait_until_gone`."""
        options = {"propagationPolicy": "Background", "gracePeriodSeconds": grace_period}
        with self._manifest_writer() as writer:
            writer.delete(objects, namespace or self._namespace, options, recursive, missing_ok=missing_ok)

    def close(self) -> None:
        """Stop it, and remove its files."""
        self._finalizer()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            advice = " Only FakeCluster has it: use the fake_cluster fixture." * (
                name in ("faults", "requests")
            )
            raise AttributeError(f"This cluster has no attribute {quoted(name)}.{advice}")

    def _require_running(self) -> None:
        if not self._finalizer.alive:
            raise StoppedError(f"This {type(self).__name__} was closed.")

    def _take_effect(self, written: list[Object]) -> None:
        """Wait until admission and RBAC go by these writes, where it would not at once."""

    def _login_for(self, user: User) -> tuple[Mapping[str, Any], Mapping[str, Any]]:
        """The cluster and the user of a kubeconfig."""
        raise NotImplementedError

    def _recent_requests(self) -> list[Answered]:
        """For the report of a failed test."""
        return []

    def _forget_requests(self) -> None:
        """Where a cluster serves one test after another."""

    def _clear_faults(self) -> None:
        for rules in (self._kubelet, self._infrastructure):
            if rules is not None:
                rules.clear()

    def _take_crash(self) -> Exception | None:
        """The first exception that a controller has raised since the last call."""
        return None

    def _open_setup_client(self) -> SetupClient:
        self._require_running()
        with self._lock:
            if self._setup_client is None:
                self._setup_client = SetupClient(self._folder / "setup")
                self._cleanup.callback(self._setup_client.close)
        return self._setup_client

    @contextlib.contextmanager
    def _manifest_writer(self) -> Iterator[ManifestWriter]:
        setup_client = self._open_setup_client()
        try:
            yield ManifestWriter(
                setup_client,
                lambda model: self.api_client.sanitize_for_serialization(model),
                self._take_effect,
            )
        finally:
            setup_client.rest()

    def _write_kubeconfig(
        self, file: str, cluster: Mapping[str, Any], user: Mapping[str, Any], namespace: str | None = None
    ) -> None:
        name = type(self).__name__.lower()
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name,
            "contexts": [
                {
                    "name": name,
                    "context": {"cluster": name, "user": name, "namespace": namespace or self._namespace},
                }
            ],
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user}],
        }
        (self._folder / file).touch(mode=0o600)
        (self._folder / file).write_text(json.dumps(document, indent=2))

    def _move_to(self, namespace: str) -> None:
        self._namespace = namespace
        document = json.loads(self.kubeconfig.read_text())
        self._write_kubeconfig("kubeconfig", document["clusters"][0]["cluster"], document["users"][0]["user"])


def _close_in(process: int, cleanup: contextlib.ExitStack) -> None:
    """A forked child that exits must leave its parent's cluster alone."""
    if os.getpid() == process:
        cleanup.close()


def _close_client(api_client: Any) -> None:
    pools = api_client.rest_client.pool_manager.pools
    for key in pools.keys():  # noqa: SIM118 (the container refuses iteration)
        pools[key].close()
    api_client.close()
