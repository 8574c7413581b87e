"""ReplicaSets."""

from __future__ import annotations

from informers.testing._fake.controllers.pod_owners import Owner, pod_for
from informers.testing._fake.controllers.pod_states import (
    is_active,
    is_available,
    is_ready,
    least_useful_first,
    next_availability,
)
from informers.testing._fake.errors import StatusError
from informers.testing._plain import Object, condition_of, is_deleted, with_condition

# So that a huge replica count cannot keep requests from the lock.
BURST = 100
FAILURE = "ReplicaFailure"


class ReplicaSets(Owner):
    kind = "ReplicaSet"

    def reconcile(self, stored: Object) -> float | None:
        pods, spec = list(filter(is_active, self.claim(stored))), stored["spec"]
        labels = spec["template"]["metadata"].get("labels", {}).items()
        status = {
            "replicas": len(pods),
            "fullyLabeledReplicas": sum(labels <= pod["metadata"].get("labels", {}).items() for pod in pods),
            "readyReplicas": sum(map(is_ready, pods)),
            "availableReplicas": sum(is_available(pod, stored) for pod in pods),
            "observedGeneration": stored["metadata"]["generation"],
        }
        missing = 0 if is_deleted(stored) else spec["replicas"] - len(pods)
        conditions = [each for each in stored["status"].get("conditions", ()) if each["type"] != FAILURE]
        try:
            for pod in least_useful_first(pods)[: max(-missing, 0)]:
                self.delete_pod(stored, pod)
            for _ in range(min(missing, BURST)):
                self.create_pod(stored, pod_for(stored, spec["template"]))
        except StatusError as error:
            # The first message stays. Each names another pod, and a new status would start another try.
            why = {"reason": "FailedCreate" if missing > 0 else "FailedDelete", "message": str(error)}
            if "NamespaceTerminating" not in error.causes:
                conditions += (
                    [first]
                    if (first := condition_of(stored, FAILURE))
                    else with_condition((), FAILURE, True, **why)
                )
            raise
        finally:
            self.client.set_status(stored, status | {"conditions": conditions})
        return next_availability(pods, stored)
