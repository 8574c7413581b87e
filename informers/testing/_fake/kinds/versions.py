"""Built-in kinds that are served in a second version, and how it maps to the stored one."""

from __future__ import annotations

import contextlib
import json

from informers._schema.defaults import cpu_metric
from informers.testing._fake.errors import unsupported
from informers.testing._plain import Object, merge_patch, value_at

_NEW_EVENT_FIELDS = {
    "involvedObject": "regarding",
    "message": "note",
    "reportingComponent": "reportingController",
    "source": "deprecatedSource",
    "firstTimestamp": "deprecatedFirstTimestamp",
    "lastTimestamp": "deprecatedLastTimestamp",
    "count": "deprecatedCount",
}
_CORE_EVENT_FIELDS = {new: core for core, new in _NEW_EVENT_FIELDS.items()}
_CPU = "targetCPUUtilizationPercentage"
_CONDITIONS = "autoscaling.alpha.kubernetes.io/conditions"


def as_new_event(event: Object) -> Object:
    return {_NEW_EVENT_FIELDS.get(field, field): value for field, value in event.items()}


def as_core_event(event: Object) -> Object:
    return {_CORE_EVENT_FIELDS.get(field, field): value for field, value in event.items()}


def as_v1_autoscaler(autoscaler: Object) -> Object:
    spec, status = autoscaler["spec"], autoscaler["status"]
    percent = value_at(spec["metrics"][0], "resource.target.averageUtilization")
    if spec["metrics"] != [cpu_metric(percent)] or "behavior" in spec or status["currentMetrics"]:
        name = autoscaler["metadata"]["name"]
        raise unsupported(
            f"showing more of {name} than a CPU target as autoscaling/v1", "Use autoscaling/v2."
        )
    if conditions := status.get("conditions"):
        autoscaler = merge_patch(
            autoscaler, {"metadata": {"annotations": {_CONDITIONS: json.dumps(conditions)}}}
        )
    return autoscaler | {"spec": spec | {_CPU: percent}}


def as_v2_autoscaler(autoscaler: Object) -> Object:
    spec = autoscaler["spec"]
    if listed := autoscaler["metadata"].get("annotations", {}).get(_CONDITIONS):
        autoscaler = merge_patch(autoscaler, {"metadata": {"annotations": {_CONDITIONS: None}}})
        with contextlib.suppress(ValueError):  # the server, too, ignores what it cannot read
            autoscaler = merge_patch(autoscaler, {"status": {"conditions": json.loads(listed)}})
    return autoscaler | {"spec": spec | {"metrics": [cpu_metric(spec[_CPU])] if _CPU in spec else None}}
