"""Admission webhooks on a real server: when it has loaded them, and which of its errors are ours."""

from __future__ import annotations

import contextlib
import re
import secrets
import time
from collections.abc import Collection

from informers._base.errors import ApiError
from informers._runtime.clock import Deadline
from informers.testing._loopback_proxy import REFUSAL
from informers.testing._setup_client import SetupClient

WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

_FAILED_CALL = "failed calling webhook"
_TO_A_SERVICE = re.compile(r'Post "https://[^/"]+\.svc:\d+')
_NAMESPACE = "kube-system"
_POLL_INTERVAL = 0.005
# The probe shows nothing if a flag has turned webhooks off.
_PATIENCE = 5.0


def as_unsupported(error: ApiError) -> ApiError | None:
    """The server's 500 for a webhook that only a full cluster could have called, as the 501 that it is."""
    message = error.message
    if error.status != 500 or _FAILED_CALL not in message:
        return None
    if REFUSAL not in message:
        # Where the Service is missing, the server gives up before it gets to our proxy.
        if not _TO_A_SERVICE.search(message):
            return None
        message += f". {REFUSAL.removeprefix('501 ')}"
    return ApiError(
        message,
        status=501,
        reason="NotImplemented",
        verb=error.verb,
        resource=error.resource,
        namespace=error.namespace,
    )


def await_webhooks(client: SetupClient, written_kinds: Collection[str]) -> None:
    """Stores a webhook of its own. Each kind's writes arrive in order, so once that one holds, all do."""
    for kind in WEBHOOK_KINDS:
        if kind in written_kinds:
            _probe(client, kind)


def _probe(client: SetupClient, kind_name: str) -> None:
    name = f"informers-probe-{secrets.token_hex(4)}"
    kind, probed = (
        client.kind(f"{kind_name.lower()}s.admissionregistration.k8s.io"),
        client.kind("limitranges"),
    )
    webhook = {
        "name": f"{name}.example.com",
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        # There is no such Service, so nothing is dialled.
        "clientConfig": {"service": {"namespace": _NAMESPACE, "name": name}},
        "objectSelector": {"matchLabels": {name: ""}},
        "rules": [
            {"operations": ["CREATE"], "apiGroups": [""], "apiVersions": ["v1"], "resources": ["limitranges"]}
        ],
    }
    body = {"metadata": {"name": name, "labels": {name: ""}}}
    client.send("create", kind, body={"metadata": {"name": name}, "webhooks": [webhook]})
    deadline = Deadline(_PATIENCE)
    try:
        # Any refusal ends it, as behind a webhook that refuses everything ours would never show.
        with contextlib.suppress(ApiError):
            while not deadline.passed:
                client.send("create", probed, _NAMESPACE, body=body, query={"dryRun": "All"})
                time.sleep(_POLL_INTERVAL)
    finally:
        client.send("delete", kind, name=name)
