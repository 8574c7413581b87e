"""Admission webhooks on a real server: when it has loaded them, and which of its errors are ours."""

from __future__ import annotations

import re
from collections.abc import Collection

from informers._base.errors import ApiError
from informers.testing._loopback_proxy import REFUSAL
from informers.testing._probing import poll, probe_name, refusal, stored
from informers.testing._setup_client import SetupClient

WEBHOOK_KINDS = ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")

_FAILED_CALL = "failed calling webhook"
_TO_A_SERVICE = re.compile(r'Post "https://[^/"]+\.svc:\d+')
_NAMESPACE = "kube-system"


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
    name = probe_name()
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
    with stored(client, f"{kind_name}.admissionregistration.k8s.io", None, name, webhooks=[webhook]):
        # Any refusal ends it, as behind a webhook that refuses everything ours would never show.
        poll(lambda: refusal(client, "limitranges", _NAMESPACE, body))
