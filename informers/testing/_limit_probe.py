"""Finds out when a real server goes by changed quotas, limit ranges and pod security levels.

Its admission steps read them from caches, so on a busy machine a pod could still slip in after the write.
"""

from __future__ import annotations

import contextlib
import secrets
import time
from collections.abc import Callable

from informers._base.errors import ApiError
from informers._runtime.clock import Deadline
from informers.testing._plain import Object
from informers.testing._setup_client import APPLY_PATCH, SetupClient

_ENFORCE = "pod-security.kubernetes.io/enforce"
_UNSAFE_POD = {"hostNetwork": True, "containers": [{"name": "probe", "image": "probe"}]}
# The probes limit only claims, and nobody makes those in this namespace.
_NAMESPACE = "kube-node-lease"
_MANAGER = {"fieldManager": "informers-probe"}
_POLL_INTERVAL = 0.005
# A probe shows nothing if a flag has turned its admission step off.
_PATIENCE = 5.0


def await_limits(client: SetupClient, written: list[Object]) -> None:
    # A deleted object comes without metadata, and has nothing to refuse.
    stored = [each for each in written if "metadata" in each]
    for kind in {each["kind"] for each in stored} & {"ResourceQuota", "LimitRange"}:
        with contextlib.suppress(ApiError):  # A policy or webhook may refuse the probe.
            _await_kind(client, kind)
    for each in stored:
        level = each["metadata"].get("labels", {}).get(_ENFORCE)
        if each["kind"] == "Namespace" and level in ("baseline", "restricted"):
            _await_level(client, each["metadata"]["name"], level)


def _await_kind(client: SetupClient, kind_name: str) -> None:
    """Stores a limit of its own. Each kind's writes arrive in order, so once that one holds, all do."""
    kind, name = client.kind(f"{kind_name.lower()}s"), f"informers-probe-{secrets.token_hex(4)}"

    def store_and_await() -> None:
        mark = f"{secrets.randbelow(10**8)}1"  # The server would write a round number with a suffix.
        spec: Object = {"hard": {f"c{mark}.storageclass.storage.k8s.io/persistentvolumeclaims": 0}}
        if kind_name == "LimitRange":
            spec = {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": mark}}]}
        body = {"apiVersion": "v1", "kind": kind_name, "metadata": {"name": name}, "spec": spec}
        client.send("patch", kind, _NAMESPACE, name, body=body, content_type=APPLY_PATCH, query=_MANAGER)
        size = {"requests": {"storage": "1Ti" if kind_name == "LimitRange" else "1"}}
        claim = {"accessModes": ["ReadWriteOnce"], "storageClassName": f"c{mark}", "resources": size}
        _poll(lambda: mark in _refusal(client, "persistentvolumeclaims", _NAMESPACE, claim))

    # For a namespace's first limit the server may look past its cache, so only a change shows anything.
    store_and_await()
    store_and_await()
    client.send("delete", kind, _NAMESPACE, name)


def _await_level(client: SetupClient, namespace: str, level: str) -> None:
    def is_known() -> bool:
        refusal = _refusal(client, "pods", namespace, _UNSAFE_POD)
        # Behind the refusal of an earlier admission step, the level would never show.
        return f'PodSecurity "{level}:' in refusal or (bool(refusal) and "PodSecurity" not in refusal)

    _poll(is_known)


def _poll(is_done: Callable[[], bool]) -> None:
    deadline = Deadline(_PATIENCE)
    while not (is_done() or deadline.passed):
        time.sleep(_POLL_INTERVAL)


def _refusal(client: SetupClient, plural: str, namespace: str, spec: Object) -> str:
    """What the server says to a dry run, or nothing if it agrees."""
    body = {"metadata": {"generateName": "informers-probe-"}, "spec": spec}
    try:
        client.send("create", client.kind(plural), namespace, body=body, query={"dryRun": "All"})
    except ApiError as error:
        return error.message
    return ""
