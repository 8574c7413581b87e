"""Which pods a workload is waiting for: its own, and not those that it is about to replace or remove."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from informers._conditions import status
from informers._conditions.checks import at, number_at
from informers._objects.resource import Resource

_DEPLOYMENT, _ROLLOUT = ("apps", "Deployment"), ("argoproj.io", "Rollout")
THROUGH_REPLICA_SETS = {_DEPLOYMENT, _ROLLOUT}
WORKLOADS = THROUGH_REPLICA_SETS | {
    *(("apps", kind) for kind in ("StatefulSet", "DaemonSet", "ReplicaSet")),
    ("", "ReplicationController"),
    ("batch", "Job"),
}


def is_waiting_for(workload: Resource, pod: Resource, replica_sets: Mapping[str, Resource]) -> bool:
    """For a pod that the workload controls, directly or through a ReplicaSet."""
    kind, labels = status.kind_of(workload), pod.metadata.labels
    if pod.metadata.deletion_timestamp or workload.metadata.deletion_timestamp or status.staleness(workload):
        return False
    if not number_at(workload, "spec.replicas", 1):
        return False
    if kind in THROUGH_REPLICA_SETS:
        replica_set = replica_sets.get(controller_uid(pod))
        return replica_set is not None and is_current(workload, replica_set)
    is_never_replaced = at(workload, "spec.updateStrategy.type") == "OnDelete"
    if kind[1] == "DaemonSet":
        generation = workload.metadata.annotations.get("deprecated.daemonset.template.generation")
        return bool(is_never_replaced or labels.get("pod-template-generation") == generation)
    if kind[1] == "StatefulSet":
        suffix = pod.metadata.name.rpartition("-")[2]
        index = int(suffix) - number_at(workload, "spec.ordinals.start") if suffix.isdecimal() else -1
        is_kept = is_never_replaced or index < number_at(
            workload, "spec.updateStrategy.rollingUpdate.partition"
        )
        is_updated = labels.get("controller-revision-hash") == at(workload, "status.updateRevision")
        return 0 <= index < number_at(workload, "spec.replicas", 1) and (is_kept or is_updated)
    return True


def is_current(workload: Resource, replica_set: Resource) -> bool:
    """As the controller itself finds its new ReplicaSet. The revision annotation lags with Recreate."""
    if status.kind_of(workload) == _ROLLOUT:
        return bool(
            replica_set.metadata.labels.get("rollouts-pod-template-hash")
            == at(workload, "status.currentPodHash")
        )
    return _template(replica_set) == _template(workload)


def lacks_pods(workload: Resource) -> bool:
    """Whether its controller has a pod to create just now, and is not waiting for another to be ready."""

    def count(name: str) -> int:
        return number_at(workload, f"status.{name}")

    if workload.kind == "Job":
        return not (count("active") or count("failed") or at(workload, "spec.suspend"))
    if workload.kind == "DaemonSet":
        return count("currentNumberScheduled") < count("desiredNumberScheduled")
    is_in_order = workload.kind == "StatefulSet" and at(workload, "spec.podManagementPolicy") != "Parallel"
    is_its_turn = not is_in_order or count("readyReplicas") == count("replicas")
    return is_its_turn and count("replicas") < number_at(workload, "spec.replicas", 1)


def controller_uid(resource: Resource) -> str:
    return next((owner.uid for owner in resource.metadata.owner_references if owner.controller), "")


def _template(workload: Resource) -> dict[str, Any]:
    template: dict[str, Any] = workload.spec.template.to_dict()
    template["metadata"].get("labels", {}).pop("pod-template-hash", None)
    return template
