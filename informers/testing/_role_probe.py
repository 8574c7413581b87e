"""Finds out when a real server goes by changed roles and bindings, which it reads from caches."""

from __future__ import annotations

import contextlib
import secrets
import time
from collections.abc import Collection

from informers._base.errors import ApiError
from informers._client.kinds import kinds_in
from informers._runtime.clock import Deadline
from informers.testing._plain import Object
from informers.testing._setup_client import SetupClient

_GROUP = "rbac.authorization.k8s.io"
(_REVIEWS,) = kinds_in({"authorization.k8s.io/v1": ["*SubjectAccessReview subjectaccessreviews"]})
_NAMESPACE = "kube-system"
_POLL_INTERVAL = 0.005
# The probe shows nothing if RBAC is turned off.
_PATIENCE = 5.0


def await_roles(client: SetupClient, written_kinds: Collection[str]) -> None:
    """Grants a right of its own. Each kind's writes arrive in order, so once that one holds, all do."""
    for role in ("Role", "ClusterRole"):
        if role in written_kinds or f"{role}Binding" in written_kinds:
            with contextlib.suppress(ApiError):  # a policy or webhook refuses the probe
                _probe(client, role)


def _probe(client: SetupClient, role: str) -> None:
    name = f"informers-probe-{secrets.token_hex(4)}"
    bodies: dict[str, Object] = {
        role: {"rules": [{"verbs": ["get"], "apiGroups": [""], "resources": [name]}]},
        f"{role}Binding": {
            "roleRef": {"kind": role, "name": name},
            "subjects": [{"kind": "User", "name": name}],
        },
    }
    review = {
        "spec": {
            "user": name,
            "resourceAttributes": {"namespace": _NAMESPACE, "verb": "get", "resource": name},
        }
    }
    with contextlib.ExitStack() as undo:
        for kind_name, body in bodies.items():
            kind = client.kind(f"{kind_name.lower()}s.{_GROUP}")
            client.send("create", kind, _NAMESPACE, body={"metadata": {"name": name}, **body})
            undo.callback(client.send, "delete", kind, _NAMESPACE, name)
        deadline = Deadline(_PATIENCE)
        while not deadline.passed and not client.send("create", _REVIEWS, body=review)["status"]["allowed"]:
            time.sleep(_POLL_INTERVAL)
