"""Mistakes that the real server refuses, with the fields that it blames."""

import pytest

from informers.testing._plain import merge_patch
from tests.differential.samples import CUSTOM, widget
from tests.differential.test_kinds import placed


def container(**fields):
    return {"spec": {"containers": [{"name": "main", "image": "web", **fields}]}}


def spec(**fields):
    return {"spec": fields}


def status(**fields):
    return {"status": fields}


def mounted(**fields):
    mounts = [{"name": "a", "mountPath": "/a", **fields}]
    return merge_patch(container(volumeMounts=mounts), spec(volumes=[{"name": "a"}]))


def scoped(scope, operator, **more):
    return spec(scopeSelector={"matchExpressions": [{"scopeName": scope, "operator": operator, **more}]})


def limited(kind="Container", **bounds):
    return spec(limits=[{"type": kind, **bounds}])


def ids(value):
    return value if isinstance(value, str) else str(value)[-50:]


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("pod", spec(containers=None)),
        ("pod", spec(containers=[{"name": "a", "image": "i"}] * 2)),
        ("pod", spec(restartPolicy="Sometimes")),
        ("pod", spec(nodeName="Node")),
        ("pod", spec(nodeSelector={"a": "-"})),
        ("pod", spec(volumes=[{"name": "a"}, {"name": "a"}])),
        ("pod", spec(volumes=[{"name": "A"}])),
        ("pod", spec(volumes=[{"name": "a", "configMap": {}}])),
        ("pod", spec(volumes=[{"name": "a", "secret": {}}])),
        ("pod", spec(volumes=[{"name": "a", "persistentVolumeClaim": {}}])),
        ("pod", spec(tolerations=[{"key": "a", "operator": "Exists", "value": "b"}])),
        ("pod", spec(priorityClassName="absent")),
        ("pod", spec(priority=5)),
        ("pod", container(image=None)),
        ("pod", container(name="Main")),
        ("pod", container(name=None)),
        ("pod", container(imagePullPolicy="always")),
        ("pod", container(ports=[{"containerPort": 70000}])),
        (
            "pod",
            container(ports=[{"name": "a-name-that-is-too-long", "containerPort": 80, "protocol": "tcp"}]),
        ),
        ("pod", container(ports=[{"name": "http"}])),
        ("pod", container(env=[{"value": "1"}])),
        (
            "pod",
            container(
                env=[{"name": "A", "value": "1", "valueFrom": {"fieldRef": {"fieldPath": "metadata.name"}}}]
            ),
        ),
        ("pod", container(env=[{"name": "A", "valueFrom": {"secretKeyRef": {"name": "s"}}}])),
        ("pod", container(volumeMounts=[{"name": "absent", "mountPath": "/a"}])),
        ("pod", container(securityContext={"privileged": True, "allowPrivilegeEscalation": False})),
        ("pod", mounted(subPath="/a")),
        ("pod", mounted(subPathExpr="a/../b")),
        ("pod", container(livenessProbe={})),
        ("pod", container(livenessProbe={"tcpSocket": {"port": 0}, "successThreshold": 2})),
        ("pod", container(resources={"limits": {"cpu": "1"}, "requests": {"cpu": "2"}})),
        ("pod", container(resources={"requests": {"gpu": "1"}})),
        ("pod", container(resources={"requests": {"memory": "1GB"}})),
        ("pod", container(ports=[{"containerPort": "80"}])),
        ("pod", container(env=[{"name": "A", "value": 1}])),
        ("pod", container(command="run")),
        ("quota", spec(hard={"deployments": "1"})),
        ("quota", spec(hard={"requests.gpu": "1", "a b/c": "1"})),
        ("quota", spec(hard={"cpu": "-1", "secrets": "1.5", "example.com/gpu": "500m"})),
        ("quota", spec(scopes=["Terminating", "NotTerminating"])),
        ("quota", spec(hard={"cpu": "1"}, scopes=["BestEffort"])),
        ("quota", spec(hard={"secrets": "1"}, scopes=["NotTerminating"])),
        ("quota", scoped("PriorityClass", "In")),
        ("quota", scoped("PriorityClass", "Exists", values=["a"])),
        ("quota", scoped("BestEffort", "DoesNotExist")),
        ("limitrange", spec(limits=[{"type": "container"}])),
        ("limitrange", spec(limits=[{"type": "Pod"}] * 2)),
        ("limitrange", limited("Pod", default={"cpu": "1"}, defaultRequest={"cpu": "1"})),
        ("limitrange", limited("PersistentVolumeClaim")),
        ("limitrange", limited(max={"storage": "1"})),
        ("limitrange", limited(min={"cpu": "2"}, max={"cpu": "1"})),
        ("limitrange", limited(default={"cpu": "2"}, max={"cpu": "1"})),
        ("limitrange", limited(default={"cpu": "1"}, defaultRequest={"cpu": "2"})),
        ("limitrange", limited(default={"example.com/gpu": "2"}, defaultRequest={"example.com/gpu": "1"})),
        ("limitrange", limited(maxLimitRequestRatio={"cpu": "500m"})),
        ("limitrange", limited(min={"cpu": "1"}, max={"cpu": "2"}, maxLimitRequestRatio={"cpu": "3"})),
        ("deployment", spec(selector=None)),
        ("deployment", spec(selector={"matchLabels": None})),
        ("deployment", spec(selector={"matchLabels": {"app": "db"}})),
        ("deployment", spec(replicas=-1)),
        ("deployment", spec(replicas=2**31)),
        ("deployment", spec(replicas=1.5)),
        ("deployment", spec(minReadySeconds=600)),
        ("deployment", spec(strategy={"type": "Recreate", "rollingUpdate": {}})),
        ("deployment", spec(strategy={"rollingUpdate": {"maxSurge": 0, "maxUnavailable": "0%"}})),
        ("deployment", spec(strategy={"rollingUpdate": {"maxSurge": "two"}})),
        ("deployment", spec(template=spec(restartPolicy="Never"))),
        ("deployment", spec(template=container(image=None))),
        ("deployment", spec(template={"metadata": {"annotations": {"a b": ""}}})),
        ("daemonset", spec(selector={"matchLabels": {"app": "db"}})),
        ("statefulset", spec(selector={"matchLabels": {"app": "db"}})),
        ("job", spec(template=spec(restartPolicy=None))),
        ("job", spec(backoffLimit=-1)),
        ("job", spec(completionMode="Indexed", parallelism=2)),
        ("cronjob", spec(schedule="often")),
        ("service", spec(ports=None)),
        ("service", spec(ports=[{"port": 80}, {"port": 81}])),
        ("service", spec(ports=[{"port": 0}])),
        ("service", spec(ports=[{"port": 80, "nodePort": 30001}])),
        ("service", spec(type="NodePort", ports=[{"port": 80, "nodePort": 80}])),
        ("service", spec(type="Internal")),
        ("service", spec(clusterIP="192.0.2.1")),
        ("external", spec(externalName=None)),
        ("configmap", {"data": {"a/b": ""}}),
        ("configmap", {"data": {"c": ""}}),
        ("configmap", {"data": {"a": "x" * 2**20}}),
        ("configmap", {"data": {"a": "x" * 2**22}}),
        ("configmap", {"data": {"a": True}}),
        ("secret", {"data": {"a": "not base64"}}),
        ("secret", {"type": "kubernetes.io/tls"}),
        ("claim", spec(accessModes=None, resources=None)),
        ("event", {"involvedObject": {"namespace": "other"}}),
        ("event", {"lastTimestamp": "yesterday"}),
        ("lease", spec(renewTime="2020-01-01T00:00:00Z")),
        ("lease", spec(leaseDurationSeconds=0)),
        ("role", {"rules": [{"verbs": ["get"]}]}),
        ("binding", {"roleRef": {"kind": "Group"}}),
        ("clusterbinding", {"subjects": [{"kind": "ServiceAccount", "name": "a"}]}),
        ("budget", spec(maxUnavailable=1)),
        ("ingress", spec(rules=None)),
        ("storageclass", {"provisioner": None}),
        ("job", spec(selector={"matchLabels": {"a": "b"}}, template={"metadata": {"labels": {"a": "c"}}})),
        ("job", spec(template={"metadata": {"labels": {"controller-uid": "stale"}}})),
        ("statefulset", spec(volumeClaimTemplates=[{"metadata": {"name": "data"}}])),
        ("daemonset", spec(updateStrategy={"rollingUpdate": {"maxSurge": 1}})),
        ("deployment", spec(template=spec(activeDeadlineSeconds=5))),
        ("deployment", spec(strategy={"rollingUpdate": {"maxUnavailable": "150%"}})),
        ("service", spec(type="NodePort", clusterIP="None")),
        ("service", spec(externalTrafficPolicy="Local")),
        (
            "service",
            spec(
                type="NodePort",
                ports=[
                    {"name": name, "port": port, "nodePort": 30002} for name, port in (("a", 1), ("b", 2))
                ],
            ),
        ),
        ("service", spec(ipFamilies=["IPv6"])),
        ("service", spec(ipFamilyPolicy="RequireDualStack")),
        ("service", spec(clusterIPs=["10.0.0.9"])),
        ("pod", container(env=[{"name": "A", "valueFrom": {"fieldRef": {"fieldPath": "metadata.nam"}}}])),
        ("pod", container(resources={"requests": {"example.com/gpu": "1"}})),
        (
            "pod",
            spec(
                initContainers=[
                    {"name": "init", "image": "i", "readinessProbe": {"exec": {"command": ["a"]}}}
                ]
            ),
        ),
        ("pod", spec(runtimeClassName="absent")),
        ("ingress", spec(rules=None, defaultBackend={"service": {"name": "web"}})),
        ("secret", {"type": "kubernetes.io/dockerconfigjson", "stringData": {".dockerconfigjson": "{"}}),
    ],
    ids=ids,
)
def test_on_create(twins, name, change):
    body, collection, _ = placed(twins, name)
    assert twins.post(collection, merge_patch(body, change), expect=None, compare="details").status >= 400


@pytest.mark.parametrize(
    ("name", "change", "expected"),
    [
        ("pod", container(image="web:2", imagePullPolicy="Always"), 200),
        ("pod", spec(activeDeadlineSeconds=5), 200),
        ("pod", container(args=["new"]), 422),
        ("pod", spec(nodeName="worker-1"), 422),
        ("pod", spec(containers=[{"name": name, "image": "web"} for name in "ab"]), 422),
        ("guaranteed-pod", spec(schedulingGates=None), 200),
        ("quota", spec(hard={"count/jobs.batch": "1", "pods": "2"}), 200),
        ("quota", spec(hard={"requests.hugepages-2Mi": "1Gi"}), 422),
        ("quota", spec(scopes=["NotTerminating"]), 422),
        (
            "deployment",
            spec(selector={"matchLabels": {"b": "1"}}, template={"metadata": {"labels": {"b": "1"}}}),
            422,
        ),
        ("deployment", status(replicas=1, readyReplicas=2), 422),
        ("deployment", status(replicas=2, readyReplicas=2, availableReplicas=2, observedGeneration=1), 200),
        ("daemonset", spec(template=container(image="web:2")), 200),
        ("statefulset", spec(serviceName="other"), 422),
        ("statefulset", spec(replicas=3, template=container(image="web:2")), 200),
        ("job", spec(template=container(image="web:2")), 422),
        ("job", spec(completions=2), 422),
        ("job", spec(parallelism=2, suspend=True), 200),
        ("job", status(conditions=[{"type": "Complete", "status": "True"}]), 422),
        ("job", status(conditions=[{"type": "Failed", "status": "True"}], active=1), 422),
        ("job", status(succeeded=1), 200),
        ("service", spec(clusterIP="None", clusterIPs=["None"]), 422),
        ("service", status(loadBalancer={"ingress": [{"ip": "192.0.2.1"}]}), 422),
        ("balancer", status(loadBalancer={"ingress": [{"ip": "192.0.2.1"}]}), 200),
        ("secret", {"type": "other"}, 422),
        ("claim", spec(resources={"requests": {"storage": "2Gi"}}), 422),
        ("binding", {"roleRef": {"name": "other"}}, 422),
        ("priority", {"value": 11}, 422),
        ("storageclass", {"provisioner": "example.com/other"}, 422),
        ("namespace", status(phase="Terminating"), 422),
        (
            "daemonset",
            spec(updateStrategy={"type": "OnDelete", "rollingUpdate": {"maxUnavailable": None}}),
            200,
        ),
        ("statefulset", spec(updateStrategy={"type": "OnDelete"}), 422),
        ("suspended-job", spec(template=container(image="web:2")), 422),
        ("suspended-job", spec(template=spec(nodeSelector={"a": "b"})), 200),
        ("suspended-job", status(completedIndexes="a"), 422),
        (
            "guaranteed-pod",
            {"metadata": {}}
            | container(
                image="web:latest",
                ports=[{"containerPort": 80}],
                resources={"limits": {"cpu": 1, "memory": "1e9"}},
            ),
            200,
        ),
    ],
    ids=ids,
)
def test_on_update(twins, name, change, expected):
    body, collection, path = placed(twins, name)
    if body["kind"] == "Pod":  # a merge patch of its containers would drop the token's mount
        body["spec"]["automountServiceAccountToken"] = False
    twins.post(collection, body)
    twins.patch(path + "/status" * ("status" in change), change, expect=expected)


def test_immutable_data(twins):
    twins.post(twins.path(), {"metadata": {"name": "a"}, "immutable": True, "data": {"a": "1"}})
    twins.patch(twins.path(name="a"), {"metadata": {"labels": {"a": "1"}}})
    twins.patch(twins.path(name="a"), {"data": {"a": "2"}, "immutable": False}, expect=422)


@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"size": None, "note": None, "colour": None, "limits": {}},
        {
            "limits": {"low": 5.0},
            "weight": 1.5,
            "port": "http",
            "code": "ab1",
            "since": "2020-01-01T00:00:00+01:00",
        },
        {"inner": {"apiVersion": "v1", "kind": "Thing", "metadata": {"name": "a", "junk": 1}, "more": None}},
        {"extra": {"a": None, "b": [{"c": 1}]}, "options": {"a": None, "b": "1"}, "limits": {"junk": 1}},
        {"source": {"url": "a"}, "address": "192.0.2.1"},
        {"size": "1"},
        {"size": 1.5},
        {"size": 101},
        {"size": -1},
        {"lit": 1},
        {"colour": "green"},
        {"weight": 0},
        {"weight": 0.7},
        {"code": "AB"},
        {"code": "ab\n"},
        {"code": "a"},
        {"code": "abcdef"},
        {"port": True},
        {"since": "yesterday"},
        {"address": "1.2.3"},
        {"tags": ["a", "a"]},
        {"tags": ["a", "b", "c", "d"]},
        {"steps": []},
        {"steps": [None]},
        {"options": dict.fromkeys("abcd", "")},
        {"options": {"a": 1}},
        {"parts": [{"count": 1}]},
        {"parts": [{"name": "a"}, {"name": "a"}]},
        {"inner": {"kind": "Thing"}},
        {"small": 2**31},
        {"size": 2**31},
        {"amount": 5},
    ],
    ids=str,
)
def test_a_custom_resource_against_its_schema(twins, fields):
    twins.post(twins.path("widgets", api=CUSTOM), widget(spec=fields), expect=None)


def test_a_schema_can_limit_names(twins):
    twins.post(twins.path("widgets", api=CUSTOM), widget("w" * 41), expect=422)


def test_a_bound_claim_only_grows_and_only_with_a_class(twins):
    body, collection, path = placed(twins, "claim")
    twins.post(collection, body)
    twins.patch(f"{path}/status", status(phase="Bound", capacity={"storage": "1Gi"}))
    twins.patch(path, spec(resources={"requests": {"storage": "1Mi"}}), expect=422)
    twins.patch(path, spec(resources={"requests": {"storage": "2Gi"}}), expect=403, compare="details")


@pytest.mark.parametrize("source", [{}, {"url": "a", "path": "b"}], ids=str)
def test_alternatives(twins, source):
    twins.post(
        twins.path("widgets", api=CUSTOM), widget(spec={"source": source}), expect=422, compare="status"
    )
