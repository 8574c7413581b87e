"""The way from an object up through its owners, and whether those are waiting for the pod at its start.

They are not waiting for a pod that they are about to replace or remove, nor for one of a completed Job.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from informers._conditions import status
from informers._conditions.checks import at, items_at, number_at
from informers._objects.resource import Resource
from informers._objects.schema import is_built_in

_DEPLOYMENT, _ROLLOUT, _CRON_JOB = ("apps", "Deployment"), ("argoproj.io", "Rollout"), ("batch", "CronJob")
THROUGH_REPLICA_SETS = {_DEPLOYMENT, _ROLLOUT}
WORKLOADS = THROUGH_REPLICA_SETS | {
    *(("apps", kind) for kind in ("StatefulSet", "DaemonSet", "ReplicaSet")),
    ("", "ReplicationController"),
    ("batch", "Job"),
}
"""Those whose `spec.selector` finds their pods."""


def may_own_pods(api_version: str, is_namespaced: bool) -> bool:
    """For a Node, volume or the like it is not worth going through all pods of the cluster."""
    return is_namespaced or not is_built_in(api_version.rpartition("/")[0])


def kind_named_by(reference: Any) -> str:
    """For the resolver, from an owner reference or an object. Its version may no longer be served."""
    return f"{reference.kind}.{reference.api_version.rpartition('/')[0] or 'v1'}"


def main_owner(resource: Resource) -> Any:
    """The reference to its controller, or else the first, as some operators mark none. It may be None."""
    return max(resource.metadata.owner_references, key=lambda each: bool(each.controller), default=None)


def owners_above(
    resource: Resource, find: Callable[[Resource, Any], Resource | None], *, controlling: bool = False
) -> Iterator[Resource]:
    """Nearest first. `find` looks for what an object's reference names. A cycle ends before it closes."""
    seen = {resource._identity.uid}
    while (reference := main_owner(resource)) and (reference.controller or not controlling):
        owner = None if reference.uid in seen else find(resource, reference)
        if owner is None or owner._identity.uid != reference.uid:
            return
        seen.add(reference.uid)
        yield (resource := owner)


def described(chain: Sequence[Resource]) -> str:
    """The pod at the start of a chain. The way to it is shown unless a workload is at the top."""
    between = () if status.kind_of(chain[-1]) in WORKLOADS else chain[-2:0:-1]
    way = [f"{each.kind.lower()}/{each._identity.name}" for each in between]
    return " > ".join([*way, f"pod {chain[0]._identity.name}"])


def is_awaited(chain: Sequence[Resource]) -> bool:
    """`chain` is a pod and its owners. While one has yet to act on its spec, the pod may be about to go."""
    acting = [each for each in chain[1:] if each.kind != "ReplicaSet" or each is chain[-1]]
    is_going = any(each.metadata.deletion_timestamp for each in chain)
    return not is_going and not any(map(status.staleness, acting)) and is_current_revision(chain)


def is_current_revision(chain: Sequence[Resource]) -> bool:
    return all(_wants(owner, child, owner is chain[-1]) for child, owner in itertools.pairwise(chain))


def _wants(workload: Resource, child: Resource, is_top: bool) -> bool:
    kind, labels = status.kind_of(workload), child.metadata.labels
    if kind == _CRON_JOB:
        return any(each.uid == child._identity.uid for each in items_at(workload, "status.active"))
    if kind == ("serving.knative.dev", "Configuration"):
        return bool(child._identity.name == at(workload, "status.latestCreatedRevisionName"))
    if kind not in WORKLOADS or (kind[1] == "ReplicaSet" and not is_top):
        return True
    if not number_at(workload, "spec.replicas", 1) or status.is_set(workload, "Complete"):
        return False
    if kind in THROUGH_REPLICA_SETS:
        return child.kind == "ReplicaSet" and is_current(workload, child)
    is_never_replaced = at(workload, "spec.updateStrategy.type") == "OnDelete"
    if kind[1] == "DaemonSet":
        generation = workload.metadata.annotations.get("deprecated.daemonset.template.generation")
        return bool(is_never_replaced or labels.get("pod-template-generation") == generation)
    if kind[1] == "StatefulSet":
        suffix = child.metadata.name.rpartition("-")[2]
        index = int(suffix) - number_at(workload, "spec.ordinals.start") if suffix.isdecimal() else -1
        partition = number_at(workload, "spec.updateStrategy.rollingUpdate.partition")
        is_kept = is_never_replaced or index < partition
        is_updated = labels.get("controller-revision-hash") == at(workload, "status.updateRevision")
        return 0 <= index < number_at(workload, "spec.replicas", 1) and (is_kept or is_updated)
    return True


def is_current(workload: Resource, replica_set: Resource) -> bool:
    """As the controller itself finds its new ReplicaSet. The revision annotation lags with Recreate."""
    if status.kind_of(workload) == _ROLLOUT:
        revision = replica_set.metadata.labels.get("rollouts-pod-template-hash")
        return bool(revision == at(workload, "status.currentPodHash"))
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


def _template(workload: Resource) -> dict[str, Any]:
    template: dict[str, Any] = workload.spec.template.to_dict()
    template["metadata"].get("labels", {}).pop("pod-template-hash", None)
    return template
