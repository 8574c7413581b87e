"""The checks that are particular to one project, for its rows in `ecosystem.py`."""

from __future__ import annotations

import itertools
from typing import Any

from informers._conditions import context, status
from informers._conditions.checks import (
    at,
    count,
    either,
    entry_staleness,
    fails_on,
    items_at,
    number_at,
    sound,
    true,
    unless,
    value,
    worst,
)
from informers._conditions.verdict import MET, State, Verdict, first_unmet, unmet, unreported
from informers._objects.resource import Resource
from informers._objects.views import Record

ARGO_FAILURES = ("Failed", "Error")


def all_parents_reported(route: Resource) -> Verdict:
    def identity(parent: Any) -> tuple[object, ...]:
        namespace = at(parent, "namespace") or route.metadata.namespace or "default"
        rest = (at(parent, key) for key in ("sectionName", "port"))
        return at(parent, "name"), namespace, at(parent, "kind") or "Gateway", *rest

    wanted = [identity(each) for each in items_at(route, "spec.parentRefs")]
    # The section and the port count only where they are needed to tell the parents apart.
    size = 5 if any(a[:3] == b[:3] for a, b in itertools.combinations(wanted, 2)) else 3
    entries = (each for each in items_at(route, "status.parents") if not entry_staleness(route, each))
    reported = [identity(entry["parentRef"])[:size] for entry in entries]
    missing = [each for each in wanted if each[:size] not in reported]
    return unreported(f"its parent {missing[0][0]} has not reported on it") if missing else MET


def _as_go_writes(part: Any, is_free: bool = False) -> Any:
    """Without zero values, but for those among Helm's, where they mean something."""
    if not isinstance(part, Record):
        return [_as_go_writes(each, is_free) for each in part] if isinstance(part, list) else part
    fields = {key: _as_go_writes(part[key], is_free or key == "valuesObject") for key in part}
    return {key: each for key, each in fields.items() if each or (is_free and each is not None)}


def _sources(holder: Any) -> Any:
    return _as_go_writes(at(holder, "sources")) or list(filter(None, [_as_go_writes(at(holder, "source"))]))


def application_is_current(application: Resource) -> Verdict:
    """It has no observedGeneration, but says which sources it was compared with, and which it synced."""
    sync, last = at(application, "status.sync"), at(application, "status.operationState")
    compared, wanted = _sources(at(sync, "comparedTo")), _sources(application["spec"])
    if compared and wanted and compared != wanted:
        return Verdict(State.STALE, "the status is for another source, revision or parameters")
    phase, tried = at(last, "phase"), at(last, "syncResult") or at(last, "operation.sync")
    is_same = all(at(tried, key) in (None, "", at(sync, key)) for key in ("revision", "revisions"))
    has_failed = phase in ARGO_FAILURES and is_same and _sources(tried) in ([], compared)
    errors = [each for each in items_at(application, "status.conditions") if "Error" in str(each["type"])]
    return first_unmet(
        (phase not in ("Running", "Terminating") and not application["operation"], "a sync is in progress"),
        ("argocd.argoproj.io/refresh" not in application.metadata.annotations, "a refresh is pending"),
        (not has_failed, f"the sync of this revision failed ({at(last, 'message')})"),
        *((False, status.with_details(each["type"], each)) for each in errors),
    )


def rollout_is_healthy(rollout: Resource) -> Verdict:
    workload = rollout.metadata.annotations.get("rollout.argoproj.io/workload-generation")
    observed = at(rollout, "status.workloadObservedGeneration")
    if at(rollout, "spec.workloadRef") and workload not in (None, observed):
        return Verdict(State.STALE, "the status is for an older generation of its workloadRef")
    # A Service or template that it refers to may still be coming.
    is_final = "not found" not in str(at(rollout, "status.message"))
    return either(value("phase", "Healthy", fails=("Degraded",) * is_final), _rollout_without_phase)(rollout)


def _rollout_without_phase(rollout: Resource) -> Verdict:
    """Before Argo Rollouts 1.0."""
    if not at(rollout, "status.currentPodHash"):
        return unreported("no status.phase yet")
    checks = (
        fails_on("Progressing", "False", "RolloutAborted", "ProgressDeadlineExceeded"),
        unless("InvalidSpec"),
        count("updatedReplicas", "spec.replicas", "replicas are updated"),
        count("availableReplicas", "spec.replicas", "replicas are available"),
    )
    places = ("blueGreen.activeSelector", "stableRS", "canary.stableRS")
    serving = next(filter(None, (at(rollout, f"status.{place}") for place in places)), None)
    promoted = first_unmet((serving == at(rollout, "status.currentPodHash"), "it has not been promoted"))
    return next((verdict for check in checks if (verdict := check(rollout)) is not MET), promoted)


def secret_is_synced(secret: Resource) -> Verdict:
    """Its syncedResourceVersion starts with the generation, unless it is synced only once."""
    synced = str(at(secret, "status.syncedResourceVersion")).partition("-")[0]
    policy, interval = at(secret, "spec.refreshPolicy"), str(at(secret, "spec.refreshInterval"))
    is_once = policy == "CreatedOnce" or (policy != "OnChange" and not interval.strip("0hms"))
    if (verdict := true("Ready")(secret)) is not MET or is_once or at(secret, "spec.target.immutable"):
        return verdict
    return status.staleness(secret, {"observedGeneration": synced}) or MET


def no_failed_namespaces(secret: Resource) -> Verdict:
    failed = items_at(secret, "status.failedNamespaces")
    return unmet(f"it failed in {failed[0]['namespace']}: {failed[0]['reason']}") if failed else MET


def elasticsearch_nodes(cluster: Resource) -> Verdict:
    wanted = sum(number_at(node_set, "count") for node_set in items_at(cluster, "spec.nodeSets"))
    available = number_at(cluster, "status.availableNodes")
    return first_unmet((available >= wanted, f"{available} of {wanted} nodes are available"))


def rebalance_rests(rebalance: Resource) -> Verdict:
    """It rests at its proposal until somebody approves that, and a template is never run."""
    is_template = rebalance.metadata.annotations.get("strimzi.io/rebalance-template") == "true"
    return MET if is_template else either(true("ProposalReady"), true("Ready"))(rebalance)


def ray_job(job: Resource) -> Verdict:
    """Until its deployment is complete, a job that failed may be retried."""
    is_final = at(job, "status.jobDeploymentStatus") == "Complete"
    return value("jobStatus", "SUCCEEDED", fails=("FAILED", "STOPPED") * is_final)(job)


def ray_cluster(cluster: Resource) -> Verdict:
    """KubeRay writes the status, and so observedGeneration, only when a count or a state changes."""

    def pods(group: Record) -> int:
        replicas = max(number_at(group, "replicas"), number_at(group, "minReplicas"))
        return min(replicas, number_at(group, "maxReplicas", replicas)) * number_at(group, "numOfHosts", 1)

    wanted = sum(pods(group) for group in items_at(cluster, "spec.workerGroupSpecs") if not group["suspend"])
    loses_pods = at(cluster, "spec.suspend") or at(cluster, "spec.upgradeStrategy.type") == "Recreate"
    is_unchanged = wanted == number_at(cluster, "status.desiredWorkerReplicas") and not loses_pods
    started = either(value("state", "ready", why="reason"), true("RayClusterProvisioned"))
    now = context.current()
    with context.using(now._replace(ignores_generation=now.ignores_generation or is_unchanged)):
        return worst(check(cluster) for check in (started, sound("HeadPodReady", "ReplicaFailure")))


def ray_workers(cluster: Resource) -> Verdict:
    """Its state stays ready when it is scaled up or loses workers."""
    ready, wanted = (number_at(cluster, f"status.{word}WorkerReplicas") for word in ("ready", "desired"))
    # Older operators count only the available ones.
    if not status.find_condition(cluster, "HeadPodReady"):
        available = number_at(cluster, "status.availableWorkerReplicas")
        ready = number_at(cluster, "status.readyWorkerReplicas", available)
    return first_unmet((ready >= wanted, f"{ready} of {wanted} workers are ready"))


def ray_applications(service: Resource) -> Verdict:
    """It is Ready as long as anything serves, which may be the version before."""
    listed = at(service, "status.activeServiceStatus.applicationStatuses")
    states = [(name, at(listed[name], "status")) for name in listed] if isinstance(listed, Record) else []
    return first_unmet(*((each == "RUNNING", f"its application {name} is {each}") for name, each in states))


def spark_executors(application: Resource) -> Verdict:
    if at(application, "status.applicationState.state") != "RUNNING":
        return MET
    wanted = number_at(application, "spec.executor.instances")
    states = at(application, "status.executorState")
    settings = at(application, "spec.sparkConf")
    is_dynamic = isinstance(settings, Record) and settings["spark.dynamicAllocation.enabled"] == "true"
    if is_dynamic or at(application, "spec.dynamicAllocation.enabled"):
        return MET  # it may have any number, none included
    running = list(states.to_dict().values()).count("RUNNING") if isinstance(states, Record) else 0
    return first_unmet((running >= wanted, f"{running} of {wanted} executors are running"))
