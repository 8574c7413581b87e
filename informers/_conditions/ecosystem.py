"""What ready means for widely used custom kinds, by each project's source.

A kind that is not here goes by `Ready=True`. So do most of Flux, cert-manager, Crossplane, Knative, External
Secrets and Karpenter, which therefore have rows only for their exceptions.

A state fails a wait only if the project calls it final. One that a controller retries does not, however
bad it looks: a route is refused until its Gateway, further down the manifest, has been created.
"""

from __future__ import annotations

import fnmatch
import functools
from typing import NamedTuple

from informers._conditions import projects
from informers._conditions.checks import (
    Check,
    count,
    each_entry,
    echoes,
    either,
    except_at,
    fails_on,
    has,
    if_reported,
    lacks,
    sound,
    true,
    unless,
    value,
)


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


def _spark(*good: str) -> Check:
    return value("applicationState.state", *good, fails=("FAILED",), why="applicationState.errorMessage")


_cluster_api = functools.partial(value, "phase", fails=("Failed",), why="failureMessage")
_EXISTS = _when()
_READY = true("Ready")
_READY_FIELD = value("ready", True, why="failureMessage")
_SUCCEEDS = _runs(fails_on("Succeeded", "False"), true("Succeeded"))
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
            projects.all_parents_reported,
        ),
        "*Policy": _when(each_entry("ancestors", "ancestorRef.name", "Accepted", _ATTACHED)),
        "ReferenceGrant": _EXISTS,
    },
    "argoproj.io": {
        "Application": _when(
            projects.application_is_current,
            *(echoes(f"sync.comparedTo.destination.{key}", f"destination.{key}") for key in _DESTINATION),
            value("sync.status", "Synced", why="operationState.message"),
            value("health.status", "Healthy", why="health.message"),
        ),
        "ApplicationSet": _when(sound("", "ErrorOccurred RolloutProgressing"), true("ResourcesUpToDate")),
        "Rollout": _when(projects.rollout_is_healthy),
        "AnalysisRun Experiment": _runs(
            value("phase", "Successful", fails=(*projects.ARGO_FAILURES, "Inconclusive"))
        ),
        "Workflow": _runs(value("phase", "Succeeded", fails=projects.ARGO_FAILURES)),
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
        "KafkaRebalance": Rule((unless("NotReady"), projects.rebalance_rests), (_READY,)),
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
        "ClusterExternalSecret ClusterPushSecret": _when(projects.no_failed_namespaces, _READY),
        "ExternalSecret PushSecret": _when(projects.secret_is_synced),
    },
    "bitnami.com": {"SealedSecret": _when(true("Synced"))},
    "*.k8s.elastic.co": {
        "Elasticsearch": _when(
            value("phase", "Ready", fails=("Invalid",)),
            *_GREEN,
            sound("ReconciliationComplete RunningDesiredVersion"),
            projects.elasticsearch_nodes,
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
        "SparkApplication": Rule(
            (_spark("RUNNING", "COMPLETED"), projects.spark_executors), (_spark("COMPLETED"),)
        ),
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
        "RayCluster": _when(projects.ray_cluster, projects.ray_workers),
        "RayJob": _runs(
            if_reported(value("jobDeploymentStatus", "Complete", fails=("Failed", "ValidationFailed"))),
            projects.ray_job,
        ),
        "RayService": _when(
            fails_on("Ready", "False", "InitializingTimeout"),
            either(_READY, value("serviceStatus", "Running")),
            unless("UpgradeInProgress"),
            lacks("pendingServiceStatus.rayClusterName"),
            projects.ray_applications,
        ),
    },
}


@functools.lru_cache(maxsize=1024)
def rule_for(group: str, kind: str) -> Rule | None:
    def fits(name: str, patterns: str) -> bool:
        return any(fnmatch.fnmatchcase(name, pattern) for pattern in patterns.split())

    rows = (row for groups, rows in _RULES.items() if fits(group, groups) for row in rows.items())
    return next((rule for kinds, rule in rows if fits(kind, kinds)), None)
