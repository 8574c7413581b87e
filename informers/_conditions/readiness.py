"""`ready`, `rolled_out` and `completed`, kind by kind."""

from __future__ import annotations

import msgspec

from informers._base.errors import ConfigError
from informers._conditions import custom, pods, status, workloads
from informers._conditions.checks import Check, fails_on, has, true, unless, value, worst
from informers._conditions.verdict import MET, Verdict, first_unmet, unmet
from informers._objects.resource import Resource
from informers._objects.schema import is_built_in
from informers._schema.quantity import amount_of


def _has_address(resource: Resource) -> Verdict:
    balancer = resource.status.load_balancer
    entries = balancer.ingress if balancer else ()
    return first_unmet(
        (any(entry.ip or entry.hostname for entry in entries), "its load balancer has no address yet"),
        *((not each.error, f"port {each.port}: {each.error}") for entry in entries for each in entry.ports),
    )


def _service_ready(service: Resource) -> Verdict:
    service_type = service.spec.type
    if service_type == "LoadBalancer":
        return _has_address(service)
    is_known = service_type in (None, "ClusterIP", "NodePort", "ExternalName")
    reason = f"there is no rule for its type {service_type}. Give a condition of your own"
    return MET if is_known else unmet(reason)


def _claim_ready(claim: Resource) -> Verdict:
    if claim.status.phase != "Bound":
        return unmet("its volume is lost" if claim.status.phase == "Lost" else "no volume is bound yet")
    asked = claim.spec.resources.requests.get("storage") if claim.spec.resources else None
    given = claim.status.capacity.get("storage")
    is_smaller = asked and given and amount_of(str(given)) < amount_of(str(asked))
    attributes = claim.spec["volumeAttributesClassName"]
    is_modified = not attributes or attributes == claim.status["currentVolumeAttributesClassName"]
    return first_unmet(
        (not is_smaller, f"it has {given} of the {asked} asked for"),
        (is_modified, f"its volume does not have the attributes class {attributes} yet"),
    )


def _all(*checks: Check) -> Check:
    return lambda resource: worst(check(resource) for check in checks)


def _autoscaler_ready(autoscaler: Resource) -> Verdict:
    if autoscaler.api_version != "autoscaling/v1":
        # Metrics come and go, but it will never scale by a selector that it cannot use.
        selector = unless("ScalingActive", "False", "InvalidSelector", "AmbiguousSelector")
        return _all(true("AbleToScale"), selector)(autoscaler)
    # That version has no field for them.
    listed = autoscaler.metadata.annotations.get("autoscaling.alpha.kubernetes.io/conditions") or "[]"
    newer = {"apiVersion": "autoscaling/v2", "status": {"conditions": msgspec.json.decode(listed)}}
    return _autoscaler_ready(Resource.from_dict(autoscaler.to_dict(partial=True) | newer))


def in_phase(resource: Resource, *names: str) -> Verdict:
    phase = status.status_of(resource)["phase"]
    return first_unmet((phase in names, f"its phase is {phase}" if phase else "no phase yet"))


_READY: dict[tuple[str, str], Check] = {
    ("apps", "Deployment"): workloads.deployment_ready,
    ("apps", "StatefulSet"): workloads.stateful_set_ready,
    ("apps", "DaemonSet"): workloads.daemon_set_ready,
    ("apps", "ReplicaSet"): workloads.replica_set_ready,
    ("", "ReplicationController"): workloads.replica_set_ready,
    workloads.JOB: workloads.job_completed,
    ("", "Node"): true("Ready"),
    ("", "Namespace"): lambda namespace: in_phase(namespace, "Active"),
    ("", "PersistentVolume"): lambda volume: in_phase(volume, "Available", "Bound"),
    ("", "PersistentVolumeClaim"): _claim_ready,
    ("", "Service"): _service_ready,
    ("autoscaling", "HorizontalPodAutoscaler"): _autoscaler_ready,
    ("networking.k8s.io", "Ingress"): _has_address,
    ("apiextensions.k8s.io", "CustomResourceDefinition"): _all(
        unless("NamesAccepted", "False"), true("Established")
    ),
    ("apiregistration.k8s.io", "APIService"): true("Available"),
    ("policy", "PodDisruptionBudget"): unless("DisruptionAllowed", "False", "SyncFailed"),
    ("certificates.k8s.io", "CertificateSigningRequest"): _all(
        fails_on("Denied"), fails_on("Failed"), has("certificate")
    ),
    ("flowcontrol.apiserver.k8s.io", "FlowSchema"): unless("Dangling"),
    ("storage.k8s.io", "VolumeAttachment"): value("attached", True, why="attachError.message"),
}
_ROLLED_OUT: dict[tuple[str, str], Check] = {
    ("apps", "Deployment"): workloads.deployment_rolled_out,
    ("apps", "StatefulSet"): workloads.stateful_set_rolled_out,
    ("apps", "DaemonSet"): workloads.daemon_set_rolled_out,
}


def ready(resource: Resource) -> Verdict:
    kind = status.kind_of(resource)
    if kind == pods.POD:
        return pods.ready(resource)
    deleting = status.being_deleted(resource)
    if deleting and not (kind == workloads.JOB and workloads.is_expiring(resource)):
        return deleting
    if not is_built_in(kind[0]):
        return custom.ready(resource)
    return status.staleness(resource) or (_READY[kind](resource) if kind in _READY else MET)


def rolled_out(resource: Resource) -> Verdict:
    judge = _ROLLED_OUT.get(status.kind_of(resource))
    if judge is None:
        raise ConfigError(
            f"rolled_out is for Deployments, StatefulSets and DaemonSets. For {resource!r}, use ready."
        )
    return status.staleness(resource) or judge(resource)


def completed(resource: Resource) -> Verdict:
    kind = status.kind_of(resource)
    if kind == pods.POD:
        return pods.completed(resource)
    if kind == workloads.JOB:
        return workloads.job_completed(resource)
    if is_built_in(kind[0]):
        raise ConfigError(f"completed is for Jobs, Pods and custom resources. For {resource!r}, use ready.")
    return custom.completed(resource)


def has_finished(resource: Resource) -> bool:
    """Whether it has run to its end, so that being deleted does not change its outcome."""
    kind = status.kind_of(resource)
    if kind == pods.POD:
        return status.phase_of(resource) in ("Succeeded", "Failed")
    if kind == workloads.JOB:
        return bool(status.if_kept(workloads.job_outcome, resource))
    return not is_built_in(kind[0]) and status.if_kept(completed, resource) is MET


def hint(resource: Resource) -> str:
    """Why an object is not ready, for conditions that give no reason of their own."""
    try:
        return ready(resource).reason
    except (AttributeError, TypeError, ValueError):
        return ""  # an object that no server would have must not spoil the report on it
