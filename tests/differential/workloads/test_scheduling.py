"""What the simulated scheduler and kubelet make of a pod's requests."""

import pytest

from informers import ConditionFailedError
from informers.conditions import has_condition, ready, unschedulable
from tests.differential.samples import sample
from tests.support.cluster import unique


@pytest.fixture
def small_node(scene):
    """The pod spec that selects a node with 2 CPUs and a GPU, which others keep away from."""
    name = unique("small")
    node = {"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": {"small": name}}}
    node["spec"] = {"taints": [{"key": "small", "effect": "NoSchedule"}]}
    node["status"] = {"capacity": {"cpu": "2", "memory": "1Gi", "pods": "3", "example.com/gpu": "1"}}
    made = scene.cluster.call("POST", "/api/v1/nodes", node)
    scene.until(lambda each: len(each.spec.taints) == 1 and ready(each), made)
    yield {"nodeSelector": {"small": name}, "tolerations": [{"key": "small", "operator": "Exists"}]}
    scene.server.delete(made)


def pod(name, limits=(), **spec):
    containers = [{"name": "main", "image": "main:1", "resources": {"limits": dict(limits)}}]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": containers, **spec},
    }


def why_unscheduled(scene, made):
    conditions = scene.until(unschedulable, made).status.conditions
    return next(each.message for each in conditions if each.type == "PodScheduled")


def test_what_no_node_has_is_not_scheduled(scene):
    for number, (name, amount) in enumerate(
        {"cpu": "500", "memory": "512Ti", "example.com/gpu": "1"}.items()
    ):
        assert f"2 Insufficient {name}" in why_unscheduled(
            scene, scene.apply(pod(f"p{number}", {name: amount}))
        )
    scene.until(ready, scene.apply(pod("usual", {"cpu": "500m", "memory": "512Mi"})))


def test_a_node_takes_pods_while_it_has_room_and_more_when_one_goes_or_ends(scene, small_node):
    first = scene.until(ready, scene.apply(pod("first", {"cpu": "1500m"}, **small_node)))
    gpu = {"cpu": "1", "example.com/gpu": "1"}
    second = scene.apply(pod("second", gpu, restartPolicy="Never", **small_node))
    assert "1 Insufficient cpu" in why_unscheduled(scene, second)
    scene.server.delete(first)
    scene.until(ready, second)
    third = scene.apply(pod("third", gpu, **small_node))
    assert "1 Insufficient example.com/gpu" in why_unscheduled(scene, third)
    scene.kubelet.succeed(name="second")
    scene.until(ready, third)


def test_a_burst_does_not_overfill_a_node(scene, small_node):
    scene.apply([pod(f"p{number}", **small_node) for number in range(6)])
    settled = scene.pods.wait_until(ready | unschedulable, count=6)
    assert sum(map(ready, settled)) == 3
    assert "1 Too many pods" in why_unscheduled(scene, next(filter(unschedulable, settled)))


@pytest.mark.parametrize(
    ("limits", "spec", "reason"),
    [({}, {"nodeSelector": {"disk": "ssd"}}, "NodeAffinity"), ({"cpu": "500"}, {}, "OutOfcpu")],
)
def test_a_kubelet_rejects_a_pod_that_names_its_node_and_does_not_fit(scene, limits, spec, reason):
    with pytest.raises(ConditionFailedError, match=rf"{reason} \(Pod was rejected: "):
        scene.until(ready, scene.apply(pod("a", limits, nodeName="worker-1", **spec)))


def test_a_node_that_was_made_ready_by_hand_has_the_usual_room_and_ignores_unknown_devices(scene):
    status = {"conditions": [{"type": "Ready", "status": "True"}]}
    body = {"metadata": {"generateName": "own-"}, "spec": {"unschedulable": True}, "status": status}
    node = scene.cluster.call("POST", "/api/v1/nodes", body)
    limits = {"cpu": "4", "example.com/gpu": "1"}
    scene.until(ready, scene.apply(pod("a", limits, nodeName=node["metadata"]["name"])))
    scene.server.delete(node)


def test_a_workload_whose_pods_are_rejected_does_not_make_them_without_end(scene):
    deployment = sample("deployment") | {"status": None}
    deployment["spec"]["replicas"] = 1
    deployment["spec"]["template"]["spec"] |= {"nodeName": "worker-1", "nodeSelector": {"disk": "ssd"}}
    scene.apply(deployment)
    scene.pods.wait_until(has_condition("Ready", False, "NodeAffinity"), count=1, stable_for=0.1)
