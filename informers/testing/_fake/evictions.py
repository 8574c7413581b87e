"""A pod's eviction: a delete that its PodDisruptionBudget must allow."""

from __future__ import annotations

from informers._selectors.labels import parse_labels
from informers.testing._clock import stamp
from informers.testing._fake.deletes import delete
from informers.testing._fake.errors import StatusError
from informers.testing._fake.options import DeleteOptions, WriteOptions
from informers.testing._fake.registry import BUILT_IN
from informers.testing._fake.state import State
from informers.testing._fake.writes import Writer
from informers.testing._nodes.pod_status import FINAL_PHASES
from informers.testing._plain import Object, holds, is_deleted, merge_patch, with_condition

_PODS, _BUDGETS = BUILT_IN["Pod"], BUILT_IN["PodDisruptionBudget"]


def evict(state: State, pod: Object, options: DeleteOptions) -> None:
    metadata = pod["metadata"]
    is_serving = pod["status"].get("phase") not in ("Pending", *FINAL_PHASES) and not is_deleted(pod)
    budgets = [
        budget
        for budget in state.storage.all(_BUDGETS.resource, metadata["namespace"])
        if is_serving and "selector" in budget["spec"]
        if parse_labels(budget["spec"]["selector"]).matches(metadata.get("labels"))
    ]
    if len(budgets) > 1:
        raise StatusError(
            500,
            "",
            "This pod has more than one PodDisruptionBudget, "
            "which the eviction subresource does not support.",
        )
    if budgets and (holds(pod, "Ready") or not _lets_unready_pods_go(budgets[0])):
        _set_status(state, budgets[0], _after_disruption(budgets[0], metadata["name"]), options)
    delete(state.storage, _PODS, pod, DeleteOptions(preconditions=options.preconditions, dry_run=True))
    why = {"reason": "EvictionByEvictionAPI", "message": "Eviction API: evicting", "lastProbeTime": None}
    conditions = with_condition(pod["status"].get("conditions"), "DisruptionTarget", True, **why)
    marked = _set_status(state, pod, {"conditions": conditions}, options)
    delete(
        state.storage,
        _PODS,
        marked,
        DeleteOptions(options.policy, options.grace_period, dry_run=options.dry_run),
    )


def _lets_unready_pods_go(budget: Object) -> bool:
    status = budget["status"]
    return budget["spec"].get("unhealthyPodEvictionPolicy") == "AlwaysAllow" or bool(
        status["currentHealthy"] >= status["desiredHealthy"] > 0
    )


def _after_disruption(budget: Object, pod_name: str) -> Object:
    """The change to its status. It raises if the budget has no room."""
    status, name = budget["status"], budget["metadata"]["name"]
    if status.get("observedGeneration", 0) < budget["metadata"]["generation"]:
        raise _refusal(f"{name} is still being processed by the server.", retryAfterSeconds=10)
    if status["disruptionsAllowed"] <= 0:
        raise _refusal(
            f"{name} needs {status['desiredHealthy']} healthy pods "
            f"and has {status['currentHealthy']} currently"
        )
    change = {"disruptionsAllowed": status["disruptionsAllowed"] - 1, "disruptedPods": {pod_name: stamp()}}
    if not change["disruptionsAllowed"]:
        why = {
            "reason": "InsufficientPods",
            "message": "",
            "observedGeneration": status["observedGeneration"],
        }
        change["conditions"] = with_condition(status.get("conditions"), "DisruptionAllowed", False, **why)
    return change


def _refusal(why: str, **details: int) -> StatusError:
    causes = [{"reason": "DisruptionBudget", "message": f"The disruption budget {why}"}]
    message = "Cannot evict pod as it would violate the pod's disruption budget."
    return StatusError(429, "TooManyRequests", message, {"causes": causes, **details})


def _set_status(state: State, stored: Object, change: Object, options: DeleteOptions) -> Object:
    metadata, how = stored["metadata"], WriteOptions("kube-apiserver", options.dry_run)
    writer = Writer(state, BUILT_IN[stored["kind"]], metadata["namespace"], how, "status")
    return writer.replace(metadata["name"], merge_patch(stored, {"status": change}))[0]
