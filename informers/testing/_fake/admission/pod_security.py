"""The pod security level that a namespace's labels enforce, or warn of."""

from __future__ import annotations

import math
import re

from informers.testing._fake.admission.pod_standards import OLDEST, violations
from informers.testing._fake.attempts import Attempt
from informers.testing._fake.errors import FieldErrors, bad_value, unsupported
from informers.testing._plain import Object, containers_in, value_at

_LABEL = "pod-security.kubernetes.io/"
_LEVELS = ("privileged", "baseline", "restricted")
_MODES = ("enforce", "audit", "warn")
_TEMPLATES = {
    "CronJob": "spec.jobTemplate.spec.template",
    "PodTemplate": "template",
    **dict.fromkeys(
        ("DaemonSet", "Deployment", "Job", "ReplicaSet", "ReplicationController", "StatefulSet"),
        "spec.template",
    ),
}


def check_pod_security(attempt: Attempt) -> None:
    new, old = attempt.new, attempt.old
    if new is None or attempt.part or attempt.served.is_custom:
        return
    if new["kind"] == "Namespace":
        attempt.served.kind_subject(new["metadata"]["name"]).check(_label_problems(_settings(new)))
    is_pod = new["kind"] == "Pod"
    pod = new if is_pod else new["kind"] in _TEMPLATES and value_at(new, _TEMPLATES[new["kind"]])
    # Of a pod that exists, only a new image is judged.
    if not pod or (is_pod and old and _images(old) == _images(new)):
        return
    settings = _settings(attempt.storage.get("namespaces", None, attempt.namespace or "") or {})
    enforced = settings.get("enforce", _LEVELS[0]), settings.get("enforce-version", "latest")
    if is_pod and (breach := _breach(pod, *enforced)):
        raise attempt.forbidden(f"violates {breach}")
    level, version = (settings["warn"], "latest") if "warn" in settings else enforced
    if breach := _breach(pod, level, settings.get("warn-version", version)):
        attempt.options.warnings.append(f"would violate {breach}")


def _settings(namespace: Object) -> dict[str, str]:
    labels = value_at(namespace, "metadata.labels") or {}
    return {key.removeprefix(_LABEL): value for key, value in labels.items() if key.startswith(_LABEL)}


def _label_problems(settings: dict[str, str]) -> FieldErrors:
    for mode in _MODES:
        if (level := settings.get(mode, _LEVELS[0])) not in _LEVELS:
            yield bad_value(f"metadata.labels[{_LABEL}{mode}]", level, f"must be one of {', '.join(_LEVELS)}")
        if not re.fullmatch(
            r"latest|v1\.(0|[1-9][0-9]*)", version := settings.get(f"{mode}-version", "latest")
        ):
            yield bad_value(f"metadata.labels[{_LABEL}{mode}-version]", version, 'must be "latest" or "v1.x"')


def _images(pod: Object) -> list[str]:
    return [container.get("image", "") for container in containers_in(pod["spec"])]


def _breach(pod: Object, level: str, version: str) -> str | None:
    if level not in _LEVELS[1:]:
        return None
    if (minor := math.inf if version == "latest" else int(version.removeprefix("v1."))) < OLDEST:
        raise unsupported(f"pod security standards from before v1.{OLDEST}")
    found = ", ".join(violations(pod, minor, is_restricted=level == "restricted"))
    return f'PodSecurity "{level}:{version}": {found}' if found else None
