"""What the statuses of Deployments, StatefulSets, DaemonSets, ReplicaSets and Jobs mean.

Each `*_rolled_out` follows `kubectl rollout status`. Each `*_ready` asks more: that pods which are no longer
wanted have gone too, as far as the status tells. Both count on the status being current.
"""

from __future__ import annotations

from datetime import datetime
from typing import Any

from informers._conditions import status
from informers._conditions.checks import at, number_at
from informers._conditions.verdict import MET, State, Verdict, first_unmet, unmet
from informers._objects.resource import Resource

JOB = "batch", "Job"


def _count(part: Any, *names: str) -> list[int]:
    """The server leaves zeroes out."""
    return [part[name] or 0 for name in names]


def _wanted(workload: Resource) -> int:
    return number_at(workload, "spec.replicas", 1)


def _strategy(workload: Resource) -> str:
    return str(at(workload, "spec.updateStrategy.type") or "RollingUpdate")


def _explained(workload: Resource, verdict: Verdict) -> Verdict:
    if verdict.state is State.UNMET and (failure := status.is_set(workload, "ReplicaFailure")):
        return unmet(status.with_details(f"{verdict.reason}; cannot make pods", failure))
    return verdict


def _no_surplus(workload: Resource) -> Verdict:
    surplus = (workload.status.replicas or 0) - _wanted(workload)
    # Deployments and ReplicaSets leave terminating pods out of `replicas`. Newer servers count them here.
    terminating = status.if_kept(lambda each: each.status["terminatingReplicas"], workload)
    return first_unmet(
        (surplus <= 0, f"{surplus} more replicas than wanted"),
        (not terminating, f"{terminating} replicas are still terminating"),
    )


def _then(first: Verdict, second: Verdict) -> Verdict:
    return second if first.state is State.MET else first


def _changed_since(deployment: Resource, progressing: Any) -> bool:
    """The controller carries a missed deadline over to a new generation until it sees progress."""
    wanted = _wanted(deployment)
    # Writes through /scale leave no time, so scaling down is told by the counts.
    if not wanted or (deployment.status.updated_replicas or 0) > wanted:
        return True
    given = progressing.last_update_time
    writes = deployment.metadata.managed_fields
    return bool(given) and any(w.time and w.time >= given and "f:spec" in (w.fields_v1 or ()) for w in writes)


def deployment_rolled_out(deployment: Resource) -> Verdict:
    verdict = _replicas_rolled_out(deployment)
    progressing = status.find_condition(deployment, "Progressing")
    if verdict is MET or progressing is None or progressing.reason != "ProgressDeadlineExceeded":
        return verdict
    if _changed_since(deployment, progressing):
        return unmet(f"{verdict.reason}; the rollout passed its deadline earlier")
    return status.hopeless(deployment, status.with_details("the rollout passed its deadline", progressing))


def _replicas_rolled_out(deployment: Resource) -> Verdict:
    wanted = _wanted(deployment)
    updated, total, available = _count(deployment.status, "updatedReplicas", "replicas", "availableReplicas")
    paused = " (it is paused)" if deployment.spec.paused else ""
    verdict = first_unmet(
        (updated >= wanted, f"{updated} of {wanted} replicas are updated{paused}"),
        (total <= updated, f"{total - updated} old replicas remain{paused}"),
        (available >= updated, f"{available} of {updated} updated replicas are available"),
    )
    return _explained(deployment, verdict)


def deployment_ready(deployment: Resource) -> Verdict:
    return _then(deployment_rolled_out(deployment), _no_surplus(deployment))


def replica_set_ready(replica_set: Resource) -> Verdict:
    wanted, available = _wanted(replica_set), replica_set.status.available_replicas or 0
    verdict = first_unmet((available >= wanted, f"{available} of {wanted} replicas are available"))
    return _then(_explained(replica_set, verdict), _no_surplus(replica_set))


def _no_rollout(workload: Resource) -> Verdict | None:
    if (strategy := _strategy(workload)) == "RollingUpdate":
        return None
    reason = f"its update strategy is {strategy}, which has no rollout. Wait for ready instead"
    return Verdict(State.FAILED, reason)


def _stateful_set_updated(stateful_set: Resource) -> Verdict:
    state, partition = stateful_set.status, at(stateful_set, "spec.updateStrategy.rollingUpdate.partition")
    updated, due = state.updated_replicas or 0, _wanted(stateful_set) - (partition or 0)
    is_done = state.update_revision == state.current_revision if partition is None else updated >= due
    return first_unmet((is_done, f"{updated} of {due} replicas are updated"))


def stateful_set_rolled_out(stateful_set: Resource) -> Verdict:
    wanted, ready = _wanted(stateful_set), stateful_set.status.ready_replicas or 0
    enough = first_unmet((ready >= wanted, f"{ready} of {wanted} replicas are ready"))
    return _no_rollout(stateful_set) or _then(enough, _stateful_set_updated(stateful_set))


def stateful_set_ready(stateful_set: Resource) -> Verdict:
    strategy, state, wanted = _strategy(stateful_set), stateful_set.status, _wanted(stateful_set)
    if strategy == "OnDelete":
        updated = MET
    elif strategy == "RollingUpdate":
        updated = _stateful_set_updated(stateful_set)
    else:  # Recreate, or one that is newer than this code
        count = state.updated_replicas or 0
        updated = first_unmet(
            (count >= wanted, f"{count} of {wanted} replicas are updated"),
            (state.update_revision == state.current_revision, "its new revision is not current yet"),
        )
    return _then(replica_set_ready(stateful_set), updated)


def daemon_set_rolled_out(daemon_set: Resource) -> Verdict:
    return _no_rollout(daemon_set) or daemon_set_ready(daemon_set)


def daemon_set_ready(daemon_set: Resource) -> Verdict:
    wanted, updated, available = _count(
        daemon_set.status, "desiredNumberScheduled", "updatedNumberScheduled", "numberAvailable"
    )
    return first_unmet(
        (updated >= wanted or _strategy(daemon_set) == "OnDelete", f"{updated} of {wanted} pods are updated"),
        (available >= wanted, f"{available} of {wanted} pods are available"),
    )


def job_outcome(job: Resource) -> Any:
    """The condition with which it finished, if it has."""
    return status.is_set(job, "Complete") or status.is_set(job, "Failed")


def is_expiring(job: Resource) -> bool:
    """Whether it is being deleted because its ttlSecondsAfterFinished is over."""
    deleted = job.metadata.deletion_timestamp
    ttl = status.if_kept(lambda each: each.spec.ttl_seconds_after_finished, job) if deleted else None
    outcome = None if ttl is None else job_outcome(job)
    finished = outcome.last_transition_time if outcome else None
    return isinstance(finished, datetime) and bool((deleted - finished).total_seconds() >= ttl)


def job_failed(job: Resource) -> Verdict | None:
    # FailureTarget is final too, and comes first: Failed waits until the pods have stopped.
    failure = status.is_set(job, "Failed") or status.is_set(job, "FailureTarget")
    if not failure:
        return None
    reason = status.with_details("the Job failed", failure)
    return Verdict(State.FAILED, reason) if is_expiring(job) else status.hopeless(job, reason)


def job_completed(job: Resource) -> Verdict:
    if status.is_set(job, "Complete"):
        return MET
    active, succeeded, failed = _count(job.status, "active", "succeeded", "failed")
    progress = f"{succeeded} of {job.spec.completions or 1} succeeded, {active} active, {failed} failed"
    return job_failed(job) or unmet("it is suspended" if job.spec.suspend else progress)
