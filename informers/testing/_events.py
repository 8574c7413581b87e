"""The Events that simulated controllers, the scheduler and the kubelet record."""

from __future__ import annotations

import time
from typing import Literal

from informers.testing._clock import stamp
from informers.testing._plain import Object

_LONGEST_PREFIX = 236


def event_about(
    stored: Object, type: Literal["Normal", "Warning"], reason: str, message: str, component: str
) -> Object:
    """The body of a core Event, as client-go's recorder makes it."""
    metadata, now = stored["metadata"], stamp()
    about = {
        field: metadata[field]
        for field in ("namespace", "name", "uid", "resourceVersion")
        if field in metadata
    }
    return {
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {
            # By the time, so that a list by name is in the order in which things happened.
            "name": f"{metadata['name'][:_LONGEST_PREFIX]}.{time.time_ns():x}",
            "namespace": metadata.get("namespace", "default"),
        },
        "involvedObject": {"apiVersion": stored["apiVersion"], "kind": stored["kind"]} | about,
        "type": type,
        "reason": reason,
        "message": message,
        "source": {"component": component},
        "reportingComponent": component,
        "firstTimestamp": now,
        "lastTimestamp": now,
        "count": 1,
    }
