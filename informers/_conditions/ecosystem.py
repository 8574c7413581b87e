"""What ready means for widely used custom kinds, by each project's source.

A kind that is not here goes by `Ready=True`. So do most of Flux, cert-manager, Crossplane, Knative, External
Secrets and Karpenter, which therefore have rows only for their exceptions.

A state fails a wait only if the project calls it final. One that a controller retries does not, however
bad it looks: a route is refused until its Gateway, further down the manifest, has been created.
"""

from __future__ import annotations

import fnmatch
import functools
import itertools
from typing import Any, NamedTuple

from informers._conditions import context, status
from informers._conditions.checks import (
    Check,
    at,
    count,
    each_entry,
    echoes,
    either,
    entry_staleness,
    except_at,
    fails_on,
    has,
    if_reported,
    items_at,
    lacks,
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


class Rule(NamedTuple):
    """The checks that must all be met. With none, the object is ready when it exists."""

    ready: tuple[Check, ...]
    completed: tuple[Check, ...] | None = None
    """For a kind that runs to an end."""
    stalled: Check = fails_on("Stalled")


def _when(*checks: Check) -> Rule:
    return Rule(checks)


def _runs(*checks: Check) -> Rule:
    """As with a Job, it is ready when it has succeeded."""
    return Rule(checks, checks)


def _all_parents_reported(route: Resource) -> Verdict:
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


def _application_is_current(application: Resource) -> Verdict:
    """It has no observedGeneration, but says which sources it was compared with, and which it synced."""
    sync, last = at(application, "status.sync"), at(application, "status.operationState")
    compared, wanted = _sources(at(sync, "comparedTo")), _sources(application["spec"])
    if compared and wanted and compared != wanted:
        return Verdict(State.STALE, "the status is for another source, revision or parameters")
    phase, tried = at(last, "phase"), at(last, "syncResult") or at(last, "operation.sync")
    is_same = all(at(tried, key) in (None, "", at(sync, key)) for key in ("revision", "revisions"))
    has_failed = phase in _ARGO_RUN and is_same and _sources(tried) in ([], compared)
    errors = [each for each in items_at(application, "status.conditions") if "Error" in str(each["type"])]
    return first_unmet(
        (phase not in ("Running", "Terminating") and not application["operation"], "a sync is in progress"),
        ("argocd.argoproj.io/refresh" not in application.metadata.annotations, "a refresh is pending"),
        (not has_failed, f"the sync of this revision failed ({at(last, 'message')})"),
        *((False, status.with_details(each["type"], each)) for each in errors),
    )


def _rollout(rollout: Resource) -> Verdict:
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


def _external_secret(secret: Resource) -> Verdict:
    """Its syncedResourceVersion starts with the generation, unless it is synced only once."""
    synced = str(at(secret, "status.syncedResourceVersion")).partition("-")[0]
    policy, interval = at(secret, "spec.refreshPolicy"), str(at(secret, "spec.refreshInterval"))
    is_once = policy == "CreatedOnce" or (policy != "OnChange" and not interval.strip("0hms"))
    if (verdict := _READY(secret)) is not MET or is_once or at(secret, "spec.target.immutable"):
        return verdict
    return status.staleness(secret, {"observedGeneration": synced}) or MET


def _no_failed_namespaces(secret: Resource) -> Verdict:
    failed = items_at(secret, "status.failedNamespaces")
    return unmet(f"it failed in {failed[0]['namespace']}: {failed[0]['reason']}") if failed else MET


def _elasticsearch_nodes(cluster: Resource) -> Verdict:
    wanted = sum(number_at(node_set, "count") for node_set in items_at(cluster, "spec.nodeSets"))
    available = number_at(cluster, "status.availableNodes")
    return first_unmet((available >= wanted, f"{available} of {wanted} nodes are available"))


def _rebalance(rebalance: Resource) -> Verdict:
    """It rests at its proposal until somebody approves that, and a template is never run."""
    is_template = rebalance.metadata.annotations.get("strimzi.io/rebalance-template") == "true"
    return MET if is_template else either(true("ProposalReady"), _READY)(rebalance)


def _ray_job(job: Resource) -> Verdict:
    """Until its deployment is complete, a job that failed may be retried."""
    is_final = at(job, "status.jobDeploymentStatus") == "Complete"
    return value("jobStatus", "SUCCEEDED", fails=("FAILED", "STOPPED") * is_final)(job)


def _ray_cluster(cluster: Resource) -> Verdict:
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


def _ray_workers(cluster: Resource) -> Verdict:
    """Its state stays ready when it is scaled up or loses workers."""
    ready, wanted = (number_at(cluster, f"status.{word}WorkerReplicas") for word in ("ready", "desired"))
    # Older operators count only the available ones.
    if not status.find_condition(cluster, "HeadPodReady"):
        available = number_at(cluster, "status.availableWorkerReplicas")
        ready = number_at(cluster, "status.readyWorkerReplicas", available)
    return first_unmet((ready >= wanted, f"{ready} of {wanted} workers are ready"))


def _ray_applications(service: Resource) -> Verdict:
    """It is Ready as long as anything serves, which may be the version before."""
    listed = at(service, "status.activeServiceStatus.applicationStatuses")
    states = [(name, at(listed[name], "status")) for name in listed] if isinstance(listed, Record) else []
    return first_unmet(*((each == "RUNNING", f"its application {name} is {each}") for name, each in states))


def _spark_executors(application: Resource) -> Verdict:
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


def _spark(*good: str) -> Check:
    return value("applicationState.state", *good, fails=("FAILED",), why="applicationState.errorMessage")


_cluster_api = functools.partial(value, "phase", fails=("Failed",), why="failureMessage")
_EXISTS = _when()
_READY = true("Ready")
_READY_FIELD = value("ready", True, why="failureMessage")
_SUCCEEDS = _runs(fails_on("Succeeded", "False"), true("Succeeded"))
_ARGO_RUN = ("Failed", "Error")
# The version v1beta1 has the newer conditions in a place of their own.
_SETTLED = tuple(
    sound("TopologyReconciled", "RollingOut ScalingUp ScalingDown Remediating", under)
    for under in ("status", "status.v1beta2")
)
_GREEN = value("health", "green"), echoes("version", "version")
_ATTACHED = "Accepted Programmed ResolvedRefs"
_UNRECOVERABLE = "Cluster is unrecoverable and needs manual intervention"
_MODEL = value("modelStatus.transitionStatus", "UpToDate", why="modelStatus.lastFailureInfo.message")
_DESTINATION = ("server", "name", "namespace")
_MACHINES = (
    *_SETTLED,
    if_reported(_cluster_api("Running")),
    count("readyReplicas", "spec.replicas", "machines are ready"),
    if_reported(count("replicas", "spec.replicas", "machines exist")),
    if_reported(count("upToDateReplicas", "spec.replicas", "machines are updated")),
    if_reported(count("updatedReplicas", "spec.replicas", "machines are updated")),
    if_reported(either(true("Available"), _READY)),
)

# By group, and then by kinds. The first row that fits counts, and * stands for any text.
_RULES: dict[str, dict[str, Rule]] = {
    "gateway.networking.k8s.io gateway.networking.x-k8s.io inference.networking.k8s.io": {
        "GatewayClass XMesh": _when(true("Accepted")),
        "Gateway *ListenerSet": _when(
            sound("Accepted ResolvedRefs"),
            either(true("Programmed"), _READY),
            if_reported(each_entry("listeners", "name", good=_ATTACHED, bad="Conflicted")),
        ),
        "*Route XBackend InferencePool": _when(
            each_entry("parents", "parentRef.name", "Accepted", _ATTACHED, "PartiallyInvalid"),
            _all_parents_reported,
        ),
        "*Policy": _when(each_entry("ancestors", "ancestorRef.name", "Accepted", _ATTACHED)),
        "ReferenceGrant": _EXISTS,
    },
    "argoproj.io": {
        "Application": _when(
            _application_is_current,
            *(echoes(f"sync.comparedTo.destination.{key}", f"destination.{key}") for key in _DESTINATION),
            value("sync.status", "Synced", why="operationState.message"),
            value("health.status", "Healthy", why="health.message"),
        ),
        "ApplicationSet": _when(sound("", "ErrorOccurred RolloutProgressing"), true("ResourcesUpToDate")),
        "Rollout": _when(_rollout),
        "AnalysisRun Experiment": _runs(value("phase", "Successful", fails=(*_ARGO_RUN, "Inconclusive"))),
        "Workflow": _runs(value("phase", "Succeeded", fails=_ARGO_RUN)),
        "EventBus EventSource Sensor": _when(
            sound("Configured SourcesProvided DependenciesProvided TriggersProvided"), true("Deployed")
        ),
        "CronWorkflow": _when(sound("", "SpecError SubmissionError")),
        "AppProject *Template": _EXISTS,
    },
    "source.toolkit.fluxcd.io": {
        # Flux does not reconcile one of the type oci.
        "HelmRepository": _when(except_at("spec.type", "oci", _READY), sound("Ready")),
        # It stalls on a chart that its source does not have yet, and is built again when the source changes.
        "HelmChart": Rule((_READY,), stalled=unless("Stalled")),
    },
    "notification.toolkit.fluxcd.io": {"Alert Provider": _when(sound("Ready"))},
    "cert-manager.io": {
        "CertificateRequest": _runs(
            *map(fails_on, ("Denied", "InvalidRequest")),
            fails_on("Ready", "False", "Failed", "Denied"),
            _READY,
        ),
    },
    "trust.cert-manager.io": {"Bundle": _when(true("Synced"))},
    "acme.cert-manager.io": {
        "Order Challenge": _runs(
            value("state", "valid", fails=("invalid", "expired", "errored"), why="reason")
        ),
    },
    "monitoring.coreos.com": {
        "Prometheus PrometheusAgent Alertmanager ThanosRuler": _when(
            true("Available"),
            sound("Reconciled"),
            if_reported(count("updatedReplicas", "status.replicas", "replicas are updated")),
        ),
        "ServiceMonitor PodMonitor Probe ScrapeConfig PrometheusRule AlertmanagerConfig": _when(
            if_reported(each_entry("bindings", "name", good="Accepted"))
        ),
    },
    "pkg.crossplane.io": {
        "Provider Configuration Function": _when(
            true("Installed"), true("Healthy"), echoes("currentIdentifier", "package")
        ),
        "*Revision": _when(either(true("RevisionHealthy"), true("Healthy")), sound("RuntimeHealthy")),
        "*Config Lock": _EXISTS,
    },
    "apiextensions.crossplane.io": {
        "CompositeResourceDefinition": _when(
            true("Established"), except_at("spec.claimNames", None, true("Offered"))
        ),
        "Composition CompositionRevision EnvironmentConfig": _when(unless("ValidPipeline", "False")),
        "ManagedResourceDefinition": _when(except_at("spec.state", "Inactive", true("Established"))),
        "ManagedResourceActivationPolicy": _when(true("Healthy")),
    },
    "ops.crossplane.io": {
        "Operation": _SUCCEEDS,
        "CronOperation": _when(true("Scheduling")),
        "WatchOperation": _when(true("Watching")),
    },
    "*.crossplane.io *.upbound.io": {
        "*ProviderConfig *ProviderConfigUsage StoreConfig": _when(unless("Ready", "False")),
        "*": _when(
            _READY,
            *(unless(type_name, "False") for type_name in ("AsyncOperation", "LastAsyncOperation")),
            unless("UpToDate", "False", "UpdateRequested", "UpdateFailed"),
        ),
    },
    "keda.sh": {
        "ScaledObject ScaledJob": _when(_READY, unless("Fallback")),
        "*TriggerAuthentication": _EXISTS,
    },
    "eventing.keda.sh": {"*CloudEventSource": _when(true("Active"))},
    "serving.kserve.io": {
        # A model that has been scaled to zero counts as InProgress.
        "InferenceService": _when(except_at("spec.predictor.minReplicas", 0, if_reported(_MODEL)), _READY),
        "*ServingRuntime ClusterStorageContainer": _EXISTS,
    },
    "kafka.strimzi.io": {
        "KafkaNodePool": _when(count("replicas", "spec.replicas", "nodes exist")),
        "KafkaRebalance": Rule((unless("NotReady"), _rebalance), (_READY,)),
        "*": _when(unless("NotReady"), _READY),
    },
    "core.strimzi.io": {
        "StrimziPodSet": _when(
            has("pods"),
            count("currentPods", "status.pods", "pods are updated"),
            count("readyPods", "status.pods", "pods are ready"),
        ),
    },
    "postgresql.cnpg.io": {
        "Cluster": _when(
            value("phase", "Cluster in healthy state", fails=(_UNRECOVERABLE,), why="phaseReason"),
            sound("Ready"),
            echoes("image", "imageName"),
            count("readyInstances", "spec.instances", "instances are ready"),
        ),
        "Backup": _runs(value("phase", "completed", fails=("failed",), why="error")),
        "Pooler": _when(
            lacks("error"),
            if_reported(value("phase", "active", "paused", why="phaseReason")),
            count("instances", "spec.instances", "instances exist"),
        ),
        "Database DatabaseRole Publication Subscription": _when(value("applied", True)),
        "ScheduledBackup *ImageCatalog FailoverQuorum": _when(lacks("error")),
    },
    "barmancloud.cnpg.io": {"ObjectStore": _EXISTS},
    "external-secrets.io": {
        "ClusterExternalSecret ClusterPushSecret": _when(_no_failed_namespaces, _READY),
        "ExternalSecret PushSecret": _when(_external_secret),
    },
    "bitnami.com": {"SealedSecret": _when(true("Synced"))},
    "*.k8s.elastic.co": {
        "Elasticsearch": _when(
            value("phase", "Ready", fails=("Invalid",)),
            *_GREEN,
            sound("ReconciliationComplete RunningDesiredVersion"),
            _elasticsearch_nodes,
        ),
        "Kibana ApmServer EnterpriseSearch ElasticMapsServer": _when(
            *_GREEN, if_reported(count("availableNodes", "spec.count", "nodes are available"))
        ),
        "Beat Agent Logstash": _when(value("health", "green")),
        "*Policy": _when(value("phase", "Ready")),
    },
    "rabbitmq.com": {
        "RabbitmqCluster": _when(
            sound("ReconcileSuccess"), true("AllReplicasReady"), true("ClusterAvailable")
        ),
    },
    "snapshot.storage.k8s.io groupsnapshot.storage.k8s.io": {
        "*Snapshot *SnapshotContent": _runs(value("readyToUse", True, why="error.message")),
        "*SnapshotClass": _EXISTS,
    },
    "route.openshift.io": {"Route": _when(each_entry("ingress", "routerName", "Admitted"))},
    "cluster.x-k8s.io": {
        "Cluster": _when(_cluster_api("Provisioned"), either(true("Available"), _READY), *_SETTLED),
        "Machine": _when(_cluster_api("Running"), sound("Ready")),
        "MachineDeployment MachineSet MachinePool": _when(*_MACHINES),
        "MachineHealthCheck": _when(
            either(true("RemediationAllowed"), has("expectedMachines")),
            count("currentHealthy", "status.expectedMachines", "machines are healthy"),
        ),
        "ClusterClass": _when(either(true("VariablesReady"), true("VariablesReconciled"))),
    },
    "addons.cluster.x-k8s.io": {"ClusterResourceSet": _when(true("ResourcesApplied"))},
    "runtime.cluster.x-k8s.io": {"ExtensionConfig": _when(true("Discovered"))},
    "ipam.cluster.x-k8s.io": {"IPAddressClaim": _when(either(_READY, has("addressRef.name")))},
    "*.cluster.x-k8s.io": {
        "*Template *Identity *Binding IPAddress *IPPool": _EXISTS,
        "*ControlPlane": _when(either(_READY, true("Available"), _READY_FIELD), *_SETTLED),
        "*": _when(either(_READY, value("initialization.provisioned", True), _READY_FIELD)),
    },
    "flagger.app": {
        "Canary": Rule(
            ready=(value("phase", "Initialized", "Succeeded", fails=("Failed",)),),
            completed=(value("phase", "Succeeded", fails=("Failed",)),),
        ),
        "MetricTemplate AlertProvider": _EXISTS,
    },
    "sparkoperator.k8s.io": {
        # A streaming application never ends.
        "SparkApplication": Rule((_spark("RUNNING", "COMPLETED"), _spark_executors), (_spark("COMPLETED"),)),
        "ScheduledSparkApplication": _when(
            value("scheduleState", "Scheduled", fails=("FailedValidation",), why="reason")
        ),
    },
    "tekton.dev": {
        "*Run": _SUCCEEDS,
        "Task ClusterTask Pipeline StepAction VerificationPolicy": _EXISTS,
    },
    "triggers.tekton.dev": {"*Binding *Template Trigger": _EXISTS, "*Interceptor": _when(has("address.url"))},
    "ray.io": {
        "RayCluster": _when(_ray_cluster, _ray_workers),
        "RayJob": _runs(
            if_reported(value("jobDeploymentStatus", "Complete", fails=("Failed", "ValidationFailed"))),
            _ray_job,
        ),
        "RayService": _when(
            fails_on("Ready", "False", "InitializingTimeout"),
            either(_READY, value("serviceStatus", "Running")),
            unless("UpgradeInProgress"),
            lacks("pendingServiceStatus.rayClusterName"),
            _ray_applications,
        ),
    },
}


@functools.lru_cache(maxsize=1024)
def rule_for(group: str, kind: str) -> Rule | None:
    def fits(name: str, patterns: str) -> bool:
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns.split())

    rows = (row for groups, rows in _RULES.items() if fits(group, groups) for row in rows.items())
    return next((rule for kinds, rule in rows if fits(kind, kinds)), None)
