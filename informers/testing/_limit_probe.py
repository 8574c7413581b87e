"""Finds out when a real server goes by changed quotas, limit ranges and pod security levels.

Its admission steps read them from caches, so on a busy machine a pod could still slip in after the write.
"""

from __future__ import annotations

import contextlib
import secrets

from informers._base.errors import ApiError
from informers.testing._plain import Object
from informers.testing._probing import poll, probe_name, refusal, stored
from informers.testing._setup_client import MERGE_PATCH, SetupClient

_ENFORCE = "pod-security.kubernetes.io/enforce"
_UNSAFE_POD = {"hostNetwork": True, "containers": [{"name": "probe", "image": "probe"}]}
# The probes limit only claims, and nobody makes those in this namespace.
_NAMESPACE = "kube-node-lease"


def await_limits(client: SetupClient, written: list[Object]) -> None:
    # A deleted object comes without metadata, and has nothing to refuse.
    present = [each for each in written if "metadata" in each]
    for kind in {each["kind"] for each in present} & {"ResourceQuota", "LimitRange"}:
        with contextlib.suppress(ApiError):  # A policy or webhook may refuse the probe.
            _await_kind(client, kind)
    for each in present:
        level = each["metadata"].get("labels", {}).get(_ENFORCE)
        if each["kind"] == "Namespace" and level in ("baseline", "restricted"):
            _await_level(client, each["metadata"]["name"], level)


def _await_kind(client: SetupClient, kind_name: str) -> None:
    """Stores a limit of its own. Each kind's writes arrive in order, so once that one holds, all do."""
    plural, name = f"{kind_name.lower()}s", probe_name()
    # The server would write a round number with a suffix.
    first, second = (f"{secrets.randbelow(10**8)}1" for _ in range(2))
    with stored(client, plural, _NAMESPACE, name, spec=_limit(kind_name, first)):
        _await_mark(client, kind_name, first)
        # For a namespace's first limit the server may look past its cache, so only a change shows anything.
        change = {"spec": _limit(kind_name, second)}
        client.send("patch", client.kind(plural), _NAMESPACE, name, body=change, content_type=MERGE_PATCH)
        _await_mark(client, kind_name, second)


def _limit(kind_name: str, mark: str) -> Object:
    """Its refusal of a claim has the mark in it."""
    if kind_name == "LimitRange":
        return {"limits": [{"type": "PersistentVolumeClaim", "max": {"storage": mark}}]}
    return {"hard": {f"c{mark}.storageclass.storage.k8s.io/persistentvolumeclaims": 0}}


def _await_mark(client: SetupClient, kind_name: str, mark: str) -> None:
    size = {"requests": {"storage": "1Ti" if kind_name == "LimitRange" else "1"}}
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": f"c{mark}", "resources": size}
    claim = {"metadata": {"name": probe_name()}, "spec": spec}
    poll(lambda: mark in refusal(client, "persistentvolumeclaims", _NAMESPACE, claim))


def _await_level(client: SetupClient, namespace: str, level: str) -> None:
    def is_known() -> bool:
        said = refusal(client, "pods", namespace, {"metadata": {"name": probe_name()}, "spec": _UNSAFE_POD})
        # Behind the refusal of an earlier admission step, the level would never show.
        return f'PodSecurity "{level}:' in said or (bool(said) and "PodSecurity" not in said)

    poll(is_known)
