"""Finds out when a real server goes by changed roles and bindings, which it reads from caches."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from informers._base.errors import ApiError
from informers._client.kinds import kinds_in
from informers.testing._probing import poll, probe_name, stored
from informers.testing._setup_client import SetupClient

_GROUP = "rbac.authorization.k8s.io"
(_REVIEWS,) = kinds_in({"authorization.k8s.io/v1": ["*SubjectAccessReview subjectaccessreviews"]})
_NAMESPACE = "kube-system"


def await_roles(client: SetupClient, written_kinds: Collection[str]) -> None:
    """Grants a right of its own. Each kind's writes arrive in order, so once that one holds, all do."""
    for role in ("Role", "ClusterRole"):
        if role in written_kinds or f"{role}Binding" in written_kinds:
            with contextlib.suppress(ApiError):  # a policy or webhook refuses the probe
                _probe(client, role)


def _probe(client: SetupClient, role: str) -> None:
    name = probe_name()
    rules = [{"verbs": ["get"], "apiGroups": [""], "resources": [name]}]
    binding = {"roleRef": {"kind": role, "name": name}, "subjects": [{"kind": "User", "name": name}]}
    asked = {"user": name, "resourceAttributes": {"namespace": _NAMESPACE, "verb": "get", "resource": name}}
    with (
        stored(client, f"{role}.{_GROUP}", _NAMESPACE, name, rules=rules),
        stored(client, f"{role}Binding.{_GROUP}", _NAMESPACE, name, **binding),
    ):
        poll(lambda: client.send("create", _REVIEWS, body={"spec": asked})["status"]["allowed"])
