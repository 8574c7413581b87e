"""Admission webhooks. The fake calls none, so it refuses a write whose fate one of them would decide."""

from __future__ import annotations

import contextlib
from urllib.parse import urlsplit

from informers.testing._fake.admission.matching import GROUP, is_selected, matching_version, variables_of
from informers.testing._fake.attempts import Attempt
from informers.testing._fake.cel_loading import admission_expressions
from informers.testing._fake.errors import StatusError, unsupported
from informers.testing._loopback_proxy import is_loopback
from informers.testing._plain import Object


def refuse_for_mutators(attempt: Attempt) -> None:
    _refuse(attempt, f"mutatingwebhookconfigurations.{GROUP}")


def refuse_for_validators(attempt: Attempt) -> None:
    _refuse(attempt, f"validatingwebhookconfigurations.{GROUP}")


def _refuse(attempt: Attempt, resource: str) -> None:
    # As on a real server, no webhook can stand in the way of its own removal.
    for configuration in attempt.storage.all(resource) if attempt.served.kind.type.group != GROUP else ():
        for webhook in configuration.get("webhooks", ()):
            # One that may be ignored counts only if the test could be running it.
            is_local = is_loopback(urlsplit(webhook["clientConfig"].get("url", "")).hostname or "")
            if (is_local or webhook["failurePolicy"] == "Fail") and _matches(attempt, webhook):
                raise unsupported(
                    f'calling the webhook "{webhook["name"]}" of {configuration["kind"]} '
                    f'"{configuration["metadata"]["name"]}", which this request matches',
                    "Pass skip_webhooks=True to go on without webhooks, "
                    "or use ControlPlane and give the webhook a url on loopback.",
                )


def _matches(attempt: Attempt, webhook: Object) -> bool:
    version = matching_version(attempt, webhook.get("rules", []), webhook["matchPolicy"])
    if version is None or not is_selected(attempt, webhook):
        return False
    for condition in webhook.get("matchConditions", ()):
        # A condition that cannot be evaluated does not rule the webhook out.
        with contextlib.suppress(StatusError, ValueError):
            if (
                admission_expressions().evaluate(condition["expression"], variables_of(attempt, version))
                is False
            ):
                return False
    return True
