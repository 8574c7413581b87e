"""The rules for widely used custom kinds, and the conventions for the rest."""

import gzip
import json
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from informers._conditions.ecosystem import _RULES
from informers._conditions.verdict import State
from informers.conditions import completed, ready
from tests.support.objects import resource

MET, WAITS, STALE, FAILS = State.MET, State.UNMET, State.STALE, State.FAILED


def has(*texts, **more):
    """From "Type", "Type=False", "Type=False:Reason" or "Type@1", where 1 is its observedGeneration."""
    conditions = []
    for text in texts:
        text, _, generation = text.partition("@")
        text, _, reason = text.partition(":")
        type_name, _, status = text.partition("=")
        seen = {"observedGeneration": int(generation)} if generation else {}
        conditions.append({"type": type_name, "status": status or "True", "reason": reason, **seen})
    return {"conditions": conditions, **more}


def parent(name, *texts):
    return has(*texts, parentRef={"name": name})


def make(kind, status, **more):
    name, _, group = kind.partition(".")
    more = {"metadata": {"generation": 2} | more.pop("metadata", {})} | more
    return resource(f"{group}/v1".lstrip("/"), name, **more, **({} if status is None else {"status": status}))


GATEWAY, ROUTE = "Gateway.gateway.networking.k8s.io", "HTTPRoute.gateway.networking.k8s.io"
APPLICATION, ROLLOUT = "Application.argoproj.io", "Rollout.argoproj.io"
SYNCED = {"sync": {"status": "Synced"}, "health": {"status": "Healthy"}}
OLD_ROLLOUT = {"currentPodHash": "b", "updatedReplicas": 1, "availableReplicas": 1}
BUCKET, SPARK = "Bucket.s3.aws.upbound.io", "SparkApplication.sparkoperator.k8s.io"
POSTGRES, SEARCH = "Cluster.postgresql.cnpg.io", "Elasticsearch.elasticsearch.k8s.elastic.co"
MACHINES = {"phase": "Running", "replicas": 1, "readyReplicas": 1}
WIDGET = "Widget.example.com"
RAY, SERVE, CLUSTER = "RayCluster.ray.io", "RayService.ray.io", "Cluster.cluster.x-k8s.io"
SECRET, PACKAGE = "ExternalSecret.external-secrets.io", "Provider.pkg.crossplane.io"
DEFINITION = "CompositeResourceDefinition.apiextensions.crossplane.io"
HEALTHY = {"phase": "Cluster in healthy state", "readyInstances": 1}
OLD_RAY = {"state": "ready", "observedGeneration": 1, "desiredWorkerReplicas": 2, "readyWorkerReplicas": 2}


def spec(**fields):
    return {"spec": fields}


def parents(wanted, accepted):
    """A status and a spec, from how each reference differs from that to the Gateway called a."""
    entries = [has("Accepted@2", parentRef={"name": "a"} | each) for each in accepted]
    return {"parents": entries}, spec(parentRefs=[{"name": "a"} | each for each in wanted])


def compared(then, now):
    sync = {"status": "Synced", "comparedTo": {"source": {"repoURL": "r"} | then}}
    return SYNCED | {"sync": sync}, spec(source={"repoURL": "r"} | now)


def failed_sync(**result):
    sync = {"status": "Synced", "revision": "b", "comparedTo": {"source": {"path": "p"}}}
    return SYNCED | {"sync": sync, "operationState": {"phase": "Failed", "syncResult": result}}


def serving(state, **more):
    return has("Ready@2", activeServiceStatus={"applicationStatuses": {"a": {"status": state}}}, **more)


# The kind, the outcome, the status, and perhaps other parts of the object.
CASES = [
    (GATEWAY, MET, has("Accepted@2", "Programmed@2")),
    (GATEWAY, STALE, has("Accepted@1", "Programmed@1")),
    (GATEWAY, WAITS, has("Accepted", "Programmed=False")),
    (GATEWAY, WAITS, has("Programmed", listeners=[has("ResolvedRefs=False", name="https")])),
    ("GatewayClass.gateway.networking.k8s.io", MET, has("Accepted")),
    ("ReferenceGrant.gateway.networking.k8s.io", MET, None),
    (ROUTE, MET, {"parents": [parent("old", "Accepted=False@1"), parent("a", "Accepted@2")]}),
    (ROUTE, STALE, {"parents": [parent("a", "Accepted@1")]}),
    (ROUTE, WAITS, {"parents": [parent("a", "Accepted", "ResolvedRefs=False")]}),
    (ROUTE, WAITS, {"parents": [parent("a", "Accepted")]}, {"spec": {"parentRefs": [{"name": "b"}]}}),
    (ROUTE, WAITS, {"parents": []}),
    (APPLICATION, MET, SYNCED),
    (APPLICATION, WAITS, SYNCED | {"sync": {"status": "OutOfSync"}}),
    (APPLICATION, WAITS, SYNCED | {"health": {"status": "Degraded"}}),
    (APPLICATION, WAITS, SYNCED, {"operation": {"sync": {}}}),
    (
        APPLICATION,
        STALE,
        SYNCED | {"sync": {"status": "Synced", "comparedTo": {"source": {"targetRevision": "v1"}}}},
        {"spec": {"source": {"targetRevision": "v2"}}},
    ),
    ("ApplicationSet.argoproj.io", MET, has("ErrorOccurred=False", "ResourcesUpToDate")),
    ("ApplicationSet.argoproj.io", WAITS, has("ResourcesUpToDate", "RolloutProgressing")),
    (ROLLOUT, MET, {"phase": "Healthy", "observedGeneration": "2"}),
    (ROLLOUT, WAITS, {"phase": "Paused"}),
    (ROLLOUT, FAILS, {"phase": "Degraded", "message": "RolloutAborted", "observedGeneration": "2"}),
    (ROLLOUT, STALE, {"phase": "Degraded", "message": "RolloutAborted", "observedGeneration": "1"}),
    (ROLLOUT, WAITS, {"phase": "Degraded", "message": 'InvalidSpec: service "web" not found'}),
    (
        ROLLOUT,
        STALE,
        {"phase": "Healthy", "workloadObservedGeneration": "1"},
        {
            "spec": {"workloadRef": {"name": "web"}},
            "metadata": {"annotations": {"rollout.argoproj.io/workload-generation": "2"}},
        },
    ),
    (ROLLOUT, MET, OLD_ROLLOUT | {"stableRS": "b"}),
    (ROLLOUT, WAITS, OLD_ROLLOUT | {"blueGreen": {"activeSelector": "a"}}),
    ("AnalysisRun.argoproj.io", FAILS, {"phase": "Inconclusive"}),
    ("Workflow.argoproj.io", WAITS, {"phase": "Running"}),
    ("Workflow.argoproj.io", FAILS, {"phase": "Error"}),
    ("HelmRelease.helm.toolkit.fluxcd.io", FAILS, has("Ready=False@2", "Stalled@2")),
    ("HelmRepository.source.toolkit.fluxcd.io", MET, {}, {"spec": {"type": "oci"}}),
    ("HelmRepository.source.toolkit.fluxcd.io", WAITS, {}),
    ("Certificate.cert-manager.io", MET, has("Ready", "Issuing")),
    ("CertificateRequest.cert-manager.io", FAILS, has("Denied")),
    ("CertificateRequest.cert-manager.io", WAITS, has("Ready=False:Pending")),
    ("Prometheus.monitoring.coreos.com", MET, has("Available", "Reconciled", replicas=2, updatedReplicas=2)),
    ("Prometheus.monitoring.coreos.com", WAITS, has("Available", replicas=2, updatedReplicas=1)),
    ("Alertmanager.monitoring.coreos.com", WAITS, has("Available=Degraded")),
    ("ServiceMonitor.monitoring.coreos.com", MET, None),
    ("Provider.pkg.crossplane.io", MET, has("Installed", "Healthy")),
    ("Provider.pkg.crossplane.io", WAITS, has("Installed=False", "Healthy")),
    ("ProviderConfig.aws.upbound.io", MET, {"users": 2}),
    (BUCKET, MET, has("Ready", "Synced")),
    (BUCKET, WAITS, has("Ready", "Synced", "LastAsyncOperation=False")),
    ("ScaledObject.keda.sh", MET, has("Ready", "Active=False", "Fallback=Unknown")),
    ("ScaledObject.keda.sh", WAITS, has("Ready", "Fallback")),
    ("Service.serving.knative.dev", WAITS, has("Ready=False:RevisionFailed")),
    (
        "InferenceService.serving.kserve.io",
        WAITS,
        has("Ready", modelStatus={"transitionStatus": "InProgress"}),
    ),
    ("Kafka.kafka.strimzi.io", MET, has("Warning", "Ready")),
    ("KafkaTopic.kafka.strimzi.io", WAITS, has("NotReady")),
    ("KafkaRebalance.kafka.strimzi.io", MET, has("ProposalReady")),
    (POSTGRES, MET, has("Ready", phase="Cluster in healthy state", readyInstances=1)),
    (POSTGRES, WAITS, has("Ready", phase="Switchover in progress")),
    ("Backup.postgresql.cnpg.io", FAILS, {"phase": "failed"}),
    ("Database.postgresql.cnpg.io", WAITS, {"applied": False}),
    ("ClusterExternalSecret.external-secrets.io", WAITS, has("Ready", failedNamespaces=[{"namespace": "a"}])),
    ("SealedSecret.bitnami.com", MET, has("Synced")),
    (SEARCH, MET, {"phase": "Ready", "health": "green"}),
    (SEARCH, WAITS, {"phase": "Ready", "health": "green"}, {"spec": {"nodeSets": [{"count": 1}]}}),
    (SEARCH, FAILS, {"phase": "Invalid"}),
    ("RabbitmqCluster.rabbitmq.com", MET, has("AllReplicasReady", "ClusterAvailable", "NoWarnings=False")),
    ("RabbitmqCluster.rabbitmq.com", WAITS, has("AllReplicasReady=False", "ClusterAvailable")),
    ("VolumeSnapshot.snapshot.storage.k8s.io", MET, {"readyToUse": True}),
    ("VolumeSnapshot.snapshot.storage.k8s.io", WAITS, {"readyToUse": False, "error": {"message": "full"}}),
    ("Route.route.openshift.io", MET, {"ingress": [has("Admitted")]}),
    ("Route.route.openshift.io", WAITS, {"ingress": [has("Admitted"), has("Admitted=False")]}),
    ("Cluster.cluster.x-k8s.io", MET, has("Available", phase="Provisioned")),
    ("Cluster.cluster.x-k8s.io", WAITS, has("Ready", phase="Provisioning")),
    ("Machine.cluster.x-k8s.io", FAILS, {"phase": "Failed"}),
    ("MachineDeployment.cluster.x-k8s.io", MET, MACHINES),
    ("MachineDeployment.cluster.x-k8s.io", WAITS, MACHINES | {"upToDateReplicas": 0}),
    ("AWSCluster.infrastructure.cluster.x-k8s.io", MET, {"ready": True}),
    ("AWSMachineTemplate.infrastructure.cluster.x-k8s.io", MET, {"capacity": {}}),
    ("NodeClaim.karpenter.sh", WAITS, has("Launched")),
    ("Canary.flagger.app", MET, {"phase": "Initialized"}),
    ("Canary.flagger.app", FAILS, {"phase": "Failed"}),
    (SPARK, MET, {"applicationState": {"state": "RUNNING"}}),
    (SPARK, WAITS, {"applicationState": {"state": "RUNNING"}}, {"spec": {"executor": {"instances": 1}}}),
    (SPARK, WAITS, {"applicationState": {"state": "SUBMISSION_FAILED"}}),
    ("PipelineRun.tekton.dev", WAITS, has("Succeeded=Unknown")),
    ("PipelineRun.tekton.dev", FAILS, has("Succeeded=False")),
    ("RayCluster.ray.io", MET, {"state": "ready", "desiredWorkerReplicas": 1, "readyWorkerReplicas": 1}),
    ("RayCluster.ray.io", WAITS, {"state": "ready", "desiredWorkerReplicas": 2, "readyWorkerReplicas": 1}),
    ("RayJob.ray.io", WAITS, {"jobDeploymentStatus": "Retrying", "jobStatus": "FAILED"}),
    ("RayJob.ray.io", FAILS, {"jobDeploymentStatus": "Complete", "jobStatus": "STOPPED"}),
    ("RayService.ray.io", MET, {"serviceStatus": "Running"}),
    (ROUTE, WAITS, {"parents": [parent("a", "Accepted", "PartiallyInvalid")]}),
    (ROUTE, STALE, {"parents": [parent("a", "Accepted@1", "ResolvedRefs@2")]}),
    (ROUTE, WAITS, *parents([{"sectionName": "http"}, {"sectionName": "tls"}], [{"sectionName": "http"}])),
    (ROUTE, WAITS, *parents([{"port": 80}, {"port": 443}], [{"port": 80}, {"port": 80}])),
    (ROUTE, WAITS, *parents([{"namespace": "x"}, {"namespace": "y"}], [{"namespace": "x"}])),
    (ROUTE, WAITS, *parents([{}, {"kind": "Service"}], [{}])),
    (ROUTE, MET, *parents([{"port": 80}, {"port": 443}], [{"port": 443}, {"port": 80, "kind": "Gateway"}])),
    (GATEWAY, WAITS, has("Programmed", listeners=[has("Programmed", "Conflicted", name="a")])),
    (GATEWAY, WAITS, has("Programmed", listeners=[has("Programmed=Unknown", name="a")])),
    (GATEWAY, MET, has("Programmed", listeners=[has("Programmed", "Conflicted=False", name="a")])),
    (GATEWAY, STALE, has("Accepted@1", "Programmed@2")),
    ("XListenerSet.gateway.networking.x-k8s.io", MET, has("Accepted", "Programmed")),
    ("XMesh.gateway.networking.x-k8s.io", MET, has("Accepted")),
    ("XBackendTrafficPolicy.gateway.networking.x-k8s.io", MET, {"ancestors": [has("Accepted")]}),
    ("XBackend.gateway.networking.x-k8s.io", MET, {"parents": [has("Accepted")]}),
    ("InferencePool.inference.networking.k8s.io", MET, {"parents": [parent("a", "Accepted")]}),
    (APPLICATION, STALE, *compared({"helm": {"values": "a: 1"}}, {"helm": {"values": "a: 2"}})),
    (APPLICATION, STALE, *compared({"kustomize": {"images": ["a:1"]}}, {})),
    (APPLICATION, STALE, *compared({}, {"helm": {"valuesObject": {"debug": False}}})),
    (APPLICATION, MET, *compared({}, {"path": "", "directory": {"recurse": False, "jsonnet": {}}})),
    (
        APPLICATION,
        STALE,
        SYNCED | {"sync": {"status": "Synced", "comparedTo": {"destination": {"namespace": "a"}}}},
        spec(destination={"namespace": "b"}),
    ),
    (APPLICATION, WAITS, failed_sync(revision="b", source={"path": "p"})),
    (APPLICATION, WAITS, failed_sync()),
    (APPLICATION, MET, failed_sync(revision="a")),
    (APPLICATION, MET, failed_sync(revision="b", source={"path": "reverted"})),
    (APPLICATION, WAITS, SYNCED | {"conditions": [{"type": "ComparisonError"}]}),
    (APPLICATION, MET, SYNCED | {"conditions": [{"type": "OrphanedResourceWarning"}]}),
    (APPLICATION, WAITS, SYNCED, {"metadata": {"annotations": {"argocd.argoproj.io/refresh": "normal"}}}),
    ("Sensor.argoproj.io", MET, has("DependenciesProvided", "TriggersProvided", "Deployed")),
    ("EventSource.argoproj.io", WAITS, has("SourcesProvided=False", "Deployed")),
    ("CronWorkflow.argoproj.io", WAITS, has("SubmissionError")),
    ("HelmChart.source.toolkit.fluxcd.io", WAITS, has("Ready=False@2", "Stalled@2")),
    ("HelmRepository.source.toolkit.fluxcd.io", MET, {"observedGeneration": -1}, spec(type="oci")),
    ("HelmRelease.helm.toolkit.fluxcd.io", MET, has("Ready@2", "Released@1")),
    ("CloudEventSource.eventing.keda.sh", MET, has("Active")),
    (
        "InferenceService.serving.kserve.io",
        MET,
        has("Ready", modelStatus={"transitionStatus": "InProgress"}),
        spec(predictor={"minReplicas": 0}),
    ),
    ("Bundle.trust.cert-manager.io", MET, has("Synced@2")),
    (BUCKET, STALE, has("Ready", "Synced@1")),
    (WIDGET, STALE, has("Ready", "Synced@1")),
    (BUCKET, WAITS, has("Ready", "Synced", "AsyncOperation=False:Ongoing")),
    (BUCKET, WAITS, has("Ready", "Synced", "UpToDate=False:UpdateRequested")),
    (BUCKET, MET, has("Ready", "Synced", "UpToDate=False:UpdateRestricted")),
    (PACKAGE, STALE, has("Installed", "Healthy", currentIdentifier="p:1"), spec(package="p:2")),
    (DEFINITION, WAITS, has("Established"), spec(claimNames={"kind": "Claim"})),
    (DEFINITION, MET, has("Established")),
    ("ManagedResourceDefinition.apiextensions.crossplane.io", MET, {}, spec(state="Inactive")),
    ("ManagedResourceDefinition.apiextensions.crossplane.io", WAITS, {}, spec(state="Active")),
    (POSTGRES, STALE, has("Ready", **HEALTHY, image="pg:17"), spec(imageName="pg:18")),
    (POSTGRES, WAITS, has("Ready", phase=HEALTHY["phase"])),
    ("Pooler.postgresql.cnpg.io", WAITS, {"instances": 1, "phase": "inactive"}),
    ("ScheduledBackup.postgresql.cnpg.io", WAITS, {"error": "bad schedule"}),
    ("DatabaseRole.postgresql.cnpg.io", MET, {"applied": True}),
    (SECRET, STALE, has("Ready", syncedResourceVersion="1-abc")),
    (SECRET, MET, has("Ready", syncedResourceVersion="2-abc")),
    (SECRET, MET, has("Ready", syncedResourceVersion="1-abc"), spec(refreshPolicy="CreatedOnce")),
    (SECRET, MET, has("Ready", syncedResourceVersion="1-abc"), spec(refreshInterval="0s")),
    (SECRET, STALE, has("Ready", syncedResourceVersion="1-a"), spec(refreshInterval="1h0m0s")),
    (SEARCH, WAITS, has("ReconciliationComplete=False", phase="Ready", health="green")),
    ("Kibana.kibana.k8s.elastic.co", STALE, {"health": "green", "version": "8.0.0"}, spec(version="9.0.0")),
    ("EnterpriseSearch.enterprisesearch.k8s.elastic.co", MET, {"health": "green"}),
    ("StackConfigPolicy.stackconfigpolicy.k8s.elastic.co", MET, {"phase": "Ready"}),
    (
        "RabbitmqCluster.rabbitmq.com",
        WAITS,
        has("AllReplicasReady", "ClusterAvailable", "ReconcileSuccess=Unknown"),
    ),
    ("VolumeGroupSnapshot.groupsnapshot.storage.k8s.io", MET, {"readyToUse": True}),
    ("VolumeGroupSnapshotClass.groupsnapshot.storage.k8s.io", MET, None),
    ("Route.route.openshift.io", STALE, {"ingress": [has("Admitted", host="a.test")]}, spec(host="b.test")),
    ("Route.route.openshift.io", STALE, {"ingress": [has("Admitted", host="a.test")]}, spec(subdomain="b")),
    ("Route.route.openshift.io", MET, {"ingress": [has("Admitted", host="a.test")]}, spec(subdomain="a")),
    (CLUSTER, WAITS, has("Available", "RollingOut", phase="Provisioned")),
    (CLUSTER, WAITS, has("Available", "TopologyReconciled=False", phase="Provisioned")),
    (CLUSTER, STALE, has("Available@2", "TopologyReconciled@1", phase="Provisioned")),
    (CLUSTER, WAITS, has("Ready", phase="Provisioned", v1beta2=has("RollingOut"))),
    (CLUSTER, MET, has("Available", "RollingOut=False", "TopologyReconciled", phase="Provisioned")),
    ("MachineDeployment.cluster.x-k8s.io", WAITS, has("RollingOut", **MACHINES)),
    ("MachinePool.cluster.x-k8s.io", WAITS, has("Ready", phase="Running")),
    ("KubeadmControlPlane.controlplane.cluster.x-k8s.io", WAITS, has("Available", "ScalingUp")),
    ("ClusterInterceptor.triggers.tekton.dev", MET, {"address": {"url": "https://a.test"}}),
    (RAY, MET, OLD_RAY, spec(workerGroupSpecs=[{"replicas": 2}, {"replicas": 5, "suspend": True}])),
    (RAY, MET, OLD_RAY, spec(workerGroupSpecs=[{"replicas": 5, "maxReplicas": 1, "numOfHosts": 2}])),
    (RAY, STALE, OLD_RAY, spec(workerGroupSpecs=[{"replicas": 3}])),
    (RAY, STALE, OLD_RAY, spec(workerGroupSpecs=[{"replicas": 2, "minReplicas": 3}])),
    (RAY, STALE, OLD_RAY, spec(workerGroupSpecs=[{"replicas": 2}], suspend=True)),
    (RAY, STALE, OLD_RAY, spec(workerGroupSpecs=[{"replicas": 2}], upgradeStrategy={"type": "Recreate"})),
    (SERVE, MET, serving("RUNNING")),
    (SERVE, WAITS, serving("DEPLOY_FAILED")),
    (SERVE, WAITS, serving("DEPLOYING")),
    (SERVE, WAITS, serving("RUNNING", pendingServiceStatus={"rayClusterName": "next"})),
    (SERVE, FAILS, has("Ready=False:InitializingTimeout")),
    # The usual condition alone is enough, unless the rule finds something against it.
    (GATEWAY, MET, has("Ready")),
    (ROLLOUT, MET, has("Ready")),
    (GATEWAY, WAITS, has("Ready", "Programmed=False")),
    # The same name in another group has no rule.
    ("Gateway.example.com", WAITS, has("Programmed")),
    (WIDGET, MET, has("Ready", "Synced", "Reconciling=False", "Stalled=False")),
    (WIDGET, WAITS, has("Ready", "Synced=False")),
    (WIDGET, WAITS, has("Ready", "Reconciling")),
    (WIDGET, FAILS, has("Ready", "Stalled")),
    (WIDGET, STALE, has("Ready@2", "Stalled@1")),
    (WIDGET, STALE, has("Stalled", observedGeneration=1)),
    (WIDGET, WAITS, has("Available", phase="Ready", state="ready", ready=True)),
]


@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case[0].partition('.')[0]}-{case[1].name}")
def test_ready(case):
    kind, outcome, status, *more = case
    item = make(kind, status, **(more[0] if more else {}))
    assert ready._judge(item).state is outcome, ready.why_not(item)
    assert (~ready)(item) is (outcome in (WAITS, FAILS))


@pytest.mark.parametrize(
    ("kind", "outcome", "status"),
    [
        ("Workflow.argoproj.io", MET, {"phase": "Succeeded"}),
        ("TaskRun.tekton.dev", MET, has("Succeeded")),
        ("TaskRun.tekton.dev", FAILS, has("Succeeded=False")),
        (SPARK, WAITS, {"applicationState": {"state": "RUNNING"}}),
        (SPARK, MET, {"applicationState": {"state": "COMPLETED"}}),
        (SPARK, FAILS, {"applicationState": {"state": "FAILED"}}),
        ("RayJob.ray.io", MET, {"jobDeploymentStatus": "Complete", "jobStatus": "SUCCEEDED"}),
        ("Canary.flagger.app", WAITS, {"phase": "Initialized"}),
        ("Workflow.argoproj.io", MET, has("Complete")),
        (WIDGET, MET, has("Complete")),
        (WIDGET, FAILS, has("Stalled")),
    ],
)
def test_completed(kind, outcome, status):
    assert completed._judge(make(kind, status)).state is outcome


@pytest.mark.parametrize(
    ("kind", "status", "reason"),
    [
        (
            ROUTE,
            {"parents": [parent("edge", "Accepted=False:NoMatchingParent")]},
            "edge: Accepted=False: NoMatchingParent",
        ),
        ("Kafka.kafka.strimzi.io", has("NotReady:TimeoutException"), "NotReady=True: TimeoutException"),
        (WIDGET, has("Synced=False:Denied"), "Synced=False: Denied"),
        (
            WIDGET,
            has("Up", "Full=False", phase="On"),
            "no Ready condition yet; it has Up=True, Full=False, the phase On",
        ),
        (WIDGET, {"state": "on"}, "no Ready condition yet; it has the status fields state"),
    ],
)
def test_reasons(kind, status, reason):
    assert ready.why_not(make(kind, status)) == reason


KINDS = [
    f"{kind.replace('*', 'X')}.{groups.split()[0].replace('*', 'x')}"
    for groups, rows in _RULES.items()
    for kinds in rows
    for kind in kinds.split()[:1]
]
FIELDS = (
    "conditions type status phase parents parentRefs name sync state applicationState executorState sparkConf"
    " source comparedTo operationState syncResult ingress host subdomain workerGroupSpecs"
    " syncedResourceVersion activeServiceStatus applicationStatuses"
)
ODD = st.recursive(
    st.sampled_from([None, True, 0, 1.5, "", "True", "RUNNING", "Ready"]),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(FIELDS.split()), inner, max_size=4)
    ),
    max_leaves=8,
)


@given(ODD, ODD)
@settings(max_examples=60)
def test_no_status_is_so_odd_that_a_rule_raises(status, spec):
    for kind in [*KINDS, WIDGET]:
        assert {ready(item := make(kind, status, spec=spec)), completed(item)} <= {True, False}


def test_a_spark_application_with_odd_fields_is_not_an_error():
    status = {"applicationState": {"state": "RUNNING"}, "executorState": 3}
    assert not ready(make(SPARK, status, spec={"sparkConf": "x", "executor": {"instances": 1}}))


@pytest.mark.parametrize("api_version", ["autoscaling/v1", "autoscaling/v2"])
@pytest.mark.parametrize(
    ("texts", "is_ready"),
    [
        ((), False),
        (("AbleToScale=False",), False),
        (("AbleToScale", "ScalingActive=False:FailedGetResourceMetric"), True),
        (("AbleToScale", "ScalingActive=False:AmbiguousSelector"), False),
    ],
)
def test_an_autoscaler_must_be_able_to_scale(api_version, texts, is_ready):
    annotations = {"autoscaling.alpha.kubernetes.io/conditions": json.dumps(has(*texts)["conditions"])}
    parts = (
        {"metadata": {"annotations": annotations}} if api_version.endswith("1") else {"status": has(*texts)}
    )
    assert ready(resource(api_version, "HorizontalPodAutoscaler", **parts)) is is_ready


BUDGET, CLAIM = "PodDisruptionBudget.policy", "PersistentVolumeClaim"
REQUEST = "CertificateSigningRequest.certificates.k8s.io"
FAST = spec(volumeAttributesClassName="fast")


@pytest.mark.parametrize(
    ("kind", "outcome", "status", "more"),
    [
        (BUDGET, WAITS, has("DisruptionAllowed=False:SyncFailed", observedGeneration=2), {}),
        (BUDGET, MET, has("DisruptionAllowed=False:InsufficientPods", observedGeneration=2), {}),
        (
            "CustomResourceDefinition.apiextensions.k8s.io",
            WAITS,
            has("Established", "NamesAccepted=False"),
            {},
        ),
        (CLAIM, WAITS, {"phase": "Bound"}, FAST),
        (CLAIM, MET, {"phase": "Bound", "currentVolumeAttributesClassName": "fast"}, FAST),
        (REQUEST, WAITS, has("Approved"), {}),
        (REQUEST, MET, has("Approved", certificate="YQ=="), {}),
        (REQUEST, FAILS, has("Denied"), {}),
        ("FlowSchema.flowcontrol.apiserver.k8s.io", WAITS, has("Dangling"), {}),
        ("VolumeAttachment.storage.k8s.io", WAITS, {"attached": False}, {}),
        (
            "Service",
            WAITS,
            {"loadBalancer": {"ingress": [{"ip": "192.0.2.1", "ports": [{"port": 53, "error": "NoUDP"}]}]}},
            spec(type="LoadBalancer"),
        ),
    ],
)
def test_built_in_kinds_with_unfinished_work_or_an_error(kind, outcome, status, more):
    assert ready._judge(make(kind, status, **more)).state is outcome


def test_the_tool_prints_the_confusion_table(tmp_path):
    cases = [("Healthy", has("Ready")), ("Degraded", has("Stalled")), ("Progressing", has("Ready"))]
    lines = [json.dumps({"object": make(WIDGET, s).to_dict(), "health": h, "named": False}) for h, s in cases]
    (file := tmp_path / "cases.jsonl.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    command = [sys.executable, "-m", "tools.readiness_table", file, "--disagreements"]
    assert subprocess.run(command, capture_output=True, text=True).stdout.splitlines()[-4:] == [
        "| Others | Healthy | 1 | 0 | 0 |",
        "| Others | Progressing | 1 | 0 | 0 |",
        "| Others | Degraded | 0 | 0 | 1 |",
        "line 3, example.com/v1 Widget, Progressing: ready.",
    ]
