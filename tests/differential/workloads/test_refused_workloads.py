"""Quotas, and what controllers say of their work, beside kube-controller-manager."""

import pytest

from informers.conditions import completed, has_condition, rolled_out
from informers.testing._plain import merge_patch
from tests.differential.samples import sample
from tests.differential.test_admission import LEVEL, pod, sized
from tests.support.observe import anything

KINDS = ("deployment", "statefulset", "daemonset", "job")


def quota(hard, name="quota", **spec):
    return sample("quota", name=name) | {"spec": {"hard": hard, **spec}}


def event(scene, kind, reason):
    chosen = f"involvedObject.kind={kind},reason={reason}"
    events = scene.factory.informer("events", namespace=scene.namespace, field_selector=chosen)
    return events.wait_until(anything, at_least=1)[0]


def test_quotas(twins):
    small = {"cpu": "400m", "memory": "512Mi"}
    twins.apply(
        [
            quota({"requests.cpu": "1", "limits.memory": "1Gi"}, "compute", scopes=["NotTerminating"]),
            quota({"pods": "0"}, "brief", scopes=["Terminating", "BestEffort"]),
            quota(
                {
                    "count/jobs.batch": "0",
                    "secrets": "0",
                    "services.loadbalancers": "0",
                    "requests.storage": "1Gi",
                }
            ),
        ]
    )
    twins.apply(pod(sized(limits=small), name="first"))
    for body, status in [
        (pod(), 403),
        (pod(sized(limits=small)), 201),
        (pod(sized(limits=small), sized("b", limits=small)), 403),
        (pod(sized(limits=small), initContainers=[sized("init", limits=small)]), 201),
        (pod(sized(limits=small), initContainers=[sized("init", requests=small)]), 403),
        (pod(activeDeadlineSeconds=5), 403),
        (pod(sized(limits={"cpu": "9"}), activeDeadlineSeconds=5), 201),
    ]:
        assert twins.verdict("POST", twins.path("pods"), body)[0] == status
    large = merge_patch(sample("claim"), {"spec": {"resources": {"requests": {"storage": "1025Mi"}}}})
    for path, body, status in [
        (twins.path("jobs", api="/apis/batch/v1"), sample("job"), 403),
        (twins.path("secrets"), sample("secret"), 403),
        (twins.path("services"), sample("service"), 201),
        (twins.path("services"), sample("balancer"), 403),
        (twins.path("persistentvolumeclaims"), sample("claim"), 201),
        (twins.path("persistentvolumeclaims"), large, 403),
    ]:
        assert twins.verdict("POST", path, body)[0] == status


def test_a_quota_holds_a_deployment_back_until_it_is_raised(scene):
    scene.apply(quota({"pods": "1"}))
    failing = scene.until(has_condition("ReplicaFailure"), scene.workload("deployment", replicas=2))
    (failure,) = (each for each in failing.status.conditions if each.type == "ReplicaFailure")
    assert failure.reason == "FailedCreate"
    assert failure.message.endswith("exceeded quota: quota, requested: pods=1, used: pods=1, limited: pods=1")
    raised = scene.apply(quota({"pods": "2"}))
    assert "ReplicaFailure" not in [each.type for each in scene.until(rolled_out, failing).status.conditions]
    scene.until(lambda item: item.status.used["pods"] == "2", raised)


@pytest.mark.parametrize("fault", ["account", "level", "limit"])
def test_each_workload_says_why_it_has_no_pods(scene, fault):
    spec, words = {
        "account": ({"serviceAccountName": "robot"}, 'serviceaccount "robot" not found'),
        "level": (
            {"hostPID": True},
            'violates PodSecurity "baseline:latest": host namespaces (hostPID=true)',
        ),
        "limit": ({"containers": [sized(limits={"cpu": "3"})]}, "per Container is 2, but limit is 3"),
    }[fault]
    scene.namespace = scene.cluster.new_namespace(**{f"{LEVEL}enforce": "baseline"})
    change = {"spec": {"template": {"spec": spec}}, "status": None}
    scene.apply([sample("limitrange"), *(merge_patch(sample(name), change) for name in KINDS)])
    for kind, start in {
        "ReplicaSet": "Error creating: pods ",
        "DaemonSet": "Error creating: pods ",
        "Job": "Error creating: pods ",
        "StatefulSet": "create Pod statefulset-0 in StatefulSet statefulset failed error: pods ",
    }.items():
        found = event(scene, kind, "FailedCreate")
        assert (found.type, found.source.component) == ("Warning", f"{kind.lower()}-controller")
        assert (found.message[: len(start)], found.message[-len(words) :]) == (start, words)


def test_controllers_record_their_work(scene):
    made = scene.apply([sample(name) | {"status": None} for name in KINDS])
    scene.until(rolled_out, made[:3])
    scene.until(completed, made[3])
    scene.server.patch(made[0], {"spec": {"replicas": 0}})
    for kind, reason, words in [
        ("Deployment", "ScalingReplicaSet", " replica set deployment-"),
        ("ReplicaSet", "SuccessfulCreate", "Created pod: deployment-"),
        ("ReplicaSet", "SuccessfulDelete", "Deleted pod: deployment-"),
        ("StatefulSet", "SuccessfulCreate", " statefulset-0 in StatefulSet statefulset success"),
        ("DaemonSet", "SuccessfulCreate", "Created pod: daemonset-"),
        ("Job", "SuccessfulCreate", "Created pod: job-"),
        ("Job", "Completed", "Job completed"),
    ]:
        found = event(scene, kind, reason)
        assert (found.type, found.source.component) == ("Normal", f"{kind.lower()}-controller")
        assert words in found.message


def test_webhooks_can_be_skipped(scene):
    hook = sample("mutator")
    hook["webhooks"][0]["rules"][0] |= {"apiGroups": ["apps"], "resources": ["*"]}
    hook["webhooks"][0]["clientConfig"] = {"service": {"name": "absent", "namespace": scene.namespace}}
    scene.apply(hook)
    scene.until(rolled_out, scene.workload("deployment"))
