"""The defaults of built-in types. Each applies wherever its type occurs.

Those that only a status has are with the fake, as applying a manifest never sets one.
"""

from __future__ import annotations

import base64
from collections.abc import Callable
from typing import Any

from informers._schema.model import Object

DEFAULTS: dict[str, Callable[[Object], None]] = {}

TEMPLATE_GENERATION = "deprecated.daemonset.template.generation"

_RBAC = "rbac.authorization.k8s.io"


def fill(value: Object, /, **defaults: Any) -> None:
    for field, default in defaults.items():
        if value.get(field) is None:
            value[field] = default


def _constant(name: str, /, **defaults: Any) -> None:
    DEFAULTS[name] = lambda value: fill(value, **defaults)


def _of(*names: str) -> Callable[[Callable[[Object], None]], Callable[[Object], None]]:
    def register(function: Callable[[Object], None]) -> Callable[[Object], None]:
        DEFAULTS.update(dict.fromkeys(names, function))
        return function

    return register


for _source in ("ConfigMap", "DownwardAPI", "Projected", "Secret"):
    _constant(f"core.v1.{_source}VolumeSource", defaultMode=0o644)
_constant(
    "batch.v1.CronJobSpec",
    concurrencyPolicy="Allow",
    suspend=False,
    successfulJobsHistoryLimit=3,
    failedJobsHistoryLimit=1,
)
_constant("batch.v1.PodFailurePolicyOnPodConditionsPattern", status="True")
_constant("apiextensions.v1.ServiceReference", port=443)
_constant("apiregistration.v1.ServiceReference", port=443)
_constant("autoscaling.v1.HorizontalPodAutoscalerSpec", minReplicas=1)
_constant("core.v1.AzureDiskVolumeSource", readOnly=False)
_constant("core.v1.EndpointPort", protocol="TCP")
_constant("core.v1.GRPCAction", service="")
_constant("core.v1.HTTPGetAction", path="/", scheme="HTTP")
_constant("core.v1.HostPathVolumeSource", type="")
_constant("core.v1.ObjectFieldSelector", apiVersion="v1")
_constant("core.v1.PersistentVolumeClaimSpec", volumeMode="Filesystem")
_constant("core.v1.PersistentVolumeClaimStatus", phase="Pending")
_constant("core.v1.PersistentVolumeSpec", volumeMode="Filesystem", persistentVolumeReclaimPolicy="Retain")
_constant("core.v1.Probe", timeoutSeconds=1, periodSeconds=10, successThreshold=1, failureThreshold=3)
_constant("core.v1.ServiceAccountTokenProjection", expirationSeconds=3600)
_constant("discovery.v1.EndpointPort", name="", protocol="TCP")
_constant("networking.v1.IngressClassParametersReference", scope="Cluster")
_constant("networking.v1.NetworkPolicyPort", protocol="TCP")
_constant("scheduling.v1.PriorityClass", preemptionPolicy="PreemptLowerPriority")
_constant("storage.v1.StorageClass", reclaimPolicy="Delete", volumeBindingMode="Immediate")
_constant(
    "storage.v1.CSIDriverSpec",
    attachRequired=True,
    podInfoOnMount=False,
    volumeLifecycleModes=["Persistent"],
    storageCapacity=False,
    fsGroupPolicy="ReadWriteOnceWithFSType",
    requiresRepublish=False,
    seLinuxMount=False,
)
_MATCH_ALL = {"matchPolicy": "Equivalent", "namespaceSelector": {}, "objectSelector": {}}
_WEBHOOK = {**_MATCH_ALL, "failurePolicy": "Fail", "timeoutSeconds": 10}
_constant("admissionregistration.v1.MatchResources", **_MATCH_ALL)
_constant("admissionregistration.v1.MutatingWebhook", **_WEBHOOK, reinvocationPolicy="Never")
_constant("admissionregistration.v1.ValidatingWebhook", **_WEBHOOK)
_constant("admissionregistration.v1.NamedRuleWithOperations", scope="*")
_constant("admissionregistration.v1.RuleWithOperations", scope="*")
_constant("admissionregistration.v1.ServiceReference", port=443)
_constant("admissionregistration.v1.ValidatingAdmissionPolicySpec", failurePolicy="Fail")
_constant("flowcontrol.v1.ExemptPriorityLevelConfiguration", nominalConcurrencyShares=0, lendablePercent=0)
_constant("flowcontrol.v1.LimitedPriorityLevelConfiguration", nominalConcurrencyShares=30, lendablePercent=0)


@_of("flowcontrol.v1.FlowSchemaSpec")
def _flow_schema_spec(spec: Object) -> None:
    spec["matchingPrecedence"] = spec.get("matchingPrecedence") or 1000


@_of("flowcontrol.v1.QueuingConfiguration")
def _queuing(queuing: Object) -> None:
    for field, default in (("queues", 64), ("handSize", 8), ("queueLengthLimit", 50)):
        queuing[field] = queuing.get(field) or default


@_of("resource.v1.ExactDeviceRequest", "resource.v1.DeviceSubRequest")
def _device_request(request: Object) -> None:
    if request.setdefault("allocationMode", "ExactCount") == "ExactCount":
        fill(request, count=1)


@_of("core.v1.Container", "core.v1.EphemeralContainer")
def _container(container: Object) -> None:
    image, _, digest = container.get("image", "").partition("@")
    tag = image.rpartition("/")[2].partition(":")[2]
    is_latest = tag == "latest" or (image and not tag and not digest)
    fill(container, terminationMessagePath="/dev/termination-log", terminationMessagePolicy="File")
    fill(container, imagePullPolicy="Always" if is_latest else "IfNotPresent")


@_of("core.v1.Volume")
def _volume(volume: Object) -> None:
    if list(volume) == ["name"]:
        volume["emptyDir"] = {}


@_of("core.v1.PodSpec")
def _pod_spec(spec: Object) -> None:
    fill(spec, restartPolicy="Always", terminationGracePeriodSeconds=30, securityContext={})
    fill(spec, dnsPolicy="ClusterFirst", schedulerName="default-scheduler")
    if account := spec.get("serviceAccountName") or spec.get("serviceAccount"):
        spec["serviceAccountName"] = spec["serviceAccount"] = account


@_of("core.v1.Pod")
def _pod(pod: Object) -> None:
    spec = pod["spec"]
    fill(spec, enableServiceLinks=True)
    for container in (*(spec["containers"] or ()), *spec.get("initContainers", ())):
        if limits := container["resources"].get("limits"):
            container["resources"]["requests"] = limits | container["resources"].get("requests", {})
        for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
            fill(port, hostPort=port["containerPort"])
    if limits := spec.get("resources", {}).get("limits"):
        fill(spec["resources"], requests=dict(limits))


@_of("core.v1.Namespace")
def _namespace(namespace: Object) -> None:
    if name := namespace["metadata"].get("name"):
        namespace["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = name


@_of("core.v1.Secret")
def _secret(secret: Object) -> None:
    fill(secret, type="Opaque")
    for key, text in secret.pop("stringData", {}).items():
        secret.setdefault("data", {})[key] = base64.b64encode(text.encode()).decode()


@_of("core.v1.ServiceSpec")
def _service_spec(spec: Object) -> None:
    fill(spec, type="ClusterIP", sessionAffinity="None")
    for port in spec.get("ports", ()):
        port["targetPort"] = port["targetPort"] or port["port"]
    if spec["sessionAffinity"] == "ClientIP":
        fill(spec.setdefault("sessionAffinityConfig", {}).setdefault("clientIP", {}), timeoutSeconds=10800)
    else:
        spec.pop("sessionAffinityConfig", None)
    has_external_address = spec["type"] == "ClusterIP" and "externalIPs" in spec
    if has_external_address or spec["type"] in ("NodePort", "LoadBalancer"):
        fill(spec, externalTrafficPolicy="Cluster")
    if spec["type"] != "ExternalName":
        fill(spec, internalTrafficPolicy="Cluster")
    if spec["type"] == "LoadBalancer":
        fill(spec, allocateLoadBalancerNodePorts=True)


@_of("core.v1.LimitRangeItem")
def _limit_range_item(item: Object) -> None:
    if item["type"] == "Container":
        limits = item.get("max", {}) | item.get("default", {})
        requests = item.get("min", {}) | limits | item.get("defaultRequest", {})
        filled = {"default": limits, "defaultRequest": requests}
        item.update({field: value for field, value in filled.items() if value})


def _template_labels(owner: Object) -> Object:
    return dict(owner["spec"].get("template", {}).get("metadata", {}).get("labels", {}))


@_of("core.v1.ReplicationController")
def _replication_controller(controller: Object) -> None:
    if labels := _template_labels(controller):
        fill(controller["metadata"], labels=labels)
        fill(controller["spec"], selector=dict(labels))


_constant("apps.v1.ReplicaSetSpec", replicas=1)


@_of("apps.v1.DeploymentSpec")
def _deployment_spec(spec: Object) -> None:
    fill(spec, replicas=1, revisionHistoryLimit=10, progressDeadlineSeconds=600)
    if spec["strategy"].setdefault("type", "RollingUpdate") == "RollingUpdate":
        fill(spec["strategy"].setdefault("rollingUpdate", {}), maxUnavailable="25%", maxSurge="25%")


@_of("apps.v1.DaemonSet")
def _daemon_set(daemon_set: Object) -> None:
    daemon_set["metadata"].setdefault("annotations", {}).setdefault(TEMPLATE_GENERATION, "0")
    spec = daemon_set["spec"]
    fill(spec, revisionHistoryLimit=10)
    if spec["updateStrategy"].setdefault("type", "RollingUpdate") == "RollingUpdate":
        fill(spec["updateStrategy"].setdefault("rollingUpdate", {}), maxUnavailable=1, maxSurge=0)
    elif "rollingUpdate" in spec["updateStrategy"]:
        fill(spec["updateStrategy"]["rollingUpdate"], maxUnavailable=0, maxSurge=0)


@_of("apps.v1.StatefulSetSpec")
def _stateful_set_spec(spec: Object) -> None:
    fill(spec, replicas=1, revisionHistoryLimit=10, podManagementPolicy="OrderedReady")
    retention = spec.setdefault("persistentVolumeClaimRetentionPolicy", {})
    fill(retention, whenDeleted="Retain", whenScaled="Retain")
    strategy = spec["updateStrategy"]
    if "type" not in strategy:
        fill(strategy, type="RollingUpdate", rollingUpdate={})
    if "rollingUpdate" in strategy:
        fill(strategy["rollingUpdate"], partition=0)
    for claim in spec.get("volumeClaimTemplates", ()):
        claim |= {"apiVersion": "v1", "kind": "PersistentVolumeClaim"}


@_of("batch.v1.Job")
def _job(job: Object) -> None:
    spec = job["spec"]
    if "parallelism" not in spec:
        fill(spec, completions=1)
    fill(spec, parallelism=1, completionMode="NonIndexed", suspend=False, manualSelector=False)
    fill(spec, backoffLimit=2**31 - 1 if "backoffLimitPerIndex" in spec else 6)
    fill(spec, podReplacementPolicy="Failed" if "podFailurePolicy" in spec else "TerminatingOrFailed")
    if labels := _template_labels(job):
        fill(job["metadata"], labels=labels)


@_of("autoscaling.v2.HorizontalPodAutoscalerSpec")
def _autoscaler_spec(spec: Object) -> None:
    def policy(kind: str, value: int) -> Object:
        return {"type": kind, "value": value, "periodSeconds": 15}

    fill(spec, minReplicas=1, metrics=[cpu_metric(80)])
    if "behavior" in spec:
        up, down = (spec["behavior"].setdefault(direction, {}) for direction in ("scaleUp", "scaleDown"))
        growth = [policy("Pods", 4), policy("Percent", 100)]
        fill(up, stabilizationWindowSeconds=0, selectPolicy="Max", policies=growth)
        fill(down, selectPolicy="Max", policies=[policy("Percent", 100)])


def cpu_metric(percent: int) -> Object:
    target = {"type": "Utilization", "averageUtilization": percent}
    return {"type": "Resource", "resource": {"name": "cpu", "target": target}}


@_of("networking.v1.NetworkPolicySpec")
def _network_policy_spec(spec: Object) -> None:
    fill(spec, policyTypes=["Ingress", "Egress"] if "egress" in spec else ["Ingress"])


@_of("rbac.v1.RoleRef")
def _role_ref(reference: Object) -> None:
    reference["apiGroup"] = reference["apiGroup"] or _RBAC


@_of("rbac.v1.Subject")
def _subject(subject: Object) -> None:
    if subject["kind"] in ("User", "Group"):
        fill(subject, apiGroup=_RBAC)


@_of("apiextensions.v1.CustomResourceDefinition")
def _definition(definition: Object) -> None:
    spec = definition["spec"]
    fill(spec, conversion={"strategy": "None"})
    if kind := spec["names"]["kind"]:
        fill(spec["names"], singular=kind.lower(), listKind=f"{kind}List")
    stored = [version["name"] for version in spec["versions"] or () if version["storage"]]
    fill(definition["status"], storedVersions=stored[:1] or None)
