"""A pod needs its service account, and gets that account's token and pull secrets."""

from __future__ import annotations

from informers.testing._fake.attempts import Attempt
from informers.testing._fake.writes import name_suffix
from informers.testing._plain import Object, containers_in

_VOLUME_PREFIX = "kube-api-access-"
_MOUNT_PATH = "/var/run/secrets/kubernetes.io/serviceaccount"
_NAMESPACE = {"path": "namespace", "fieldRef": {"apiVersion": "v1", "fieldPath": "metadata.namespace"}}
_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [_NAMESPACE]}},
]


def attach_account(attempt: Attempt) -> None:
    pod = attempt.created("pods")
    if pod is None or "kubernetes.io/config.mirror" in pod["metadata"].get("annotations", ()):
        return
    spec = pod["spec"]
    name = spec["serviceAccountName"] = spec["serviceAccount"] = spec.get("serviceAccountName", "default")
    if (account := attempt.storage.get("serviceaccounts", attempt.namespace, name)) is None:
        raise attempt.forbidden(
            f'error looking up service account {attempt.namespace}/{name}: serviceaccount "{name}" not found'
        )
    if spec.get("automountServiceAccountToken", account.get("automountServiceAccountToken", True)):
        _mount_token(spec)
    if "imagePullSecrets" in account:
        spec.setdefault("imagePullSecrets", account["imagePullSecrets"])


def _mount_token(spec: Object) -> None:
    present = [each["name"] for each in spec.get("volumes", ()) if each["name"].startswith(_VOLUME_PREFIX)]
    name = present[0] if present else _VOLUME_PREFIX + name_suffix()
    lacking = [
        container
        for container in containers_in(spec)
        if all(mount["mountPath"] != _MOUNT_PATH for mount in container.get("volumeMounts", ()))
    ]
    for container in lacking:
        container.setdefault("volumeMounts", []).append(
            {"name": name, "readOnly": True, "mountPath": _MOUNT_PATH}
        )
    if lacking and not present:
        volume = {"name": name, "projected": {"sources": _SOURCES, "defaultMode": 0o644}}
        spec.setdefault("volumes", []).append(volume)
