"""What the simulated scheduler and kubelet make of a pod's requests."""

import pytest

from informers import ConditionFailedError
from informers.conditions import has_condition, ready, unschedulable
from informers.testing._nodes.simulator import NodeSimulator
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


def test_a_workload_whose_pod_was_rejected_starts_once_there_is_room(scene, small_node):
    filler = scene.until(ready, scene.apply(pod("filler", {"cpu": "2"}, **small_node)))
    deployment = sample("deployment") | {"status": None}
    deployment["spec"]["replicas"] = 1
    deployment["spec"]["template"]["spec"] = pod("", {"cpu": "1"}, nodeName=filler.spec.node_name)["spec"]
    scene.apply(deployment)
    scene.pods.wait_until(has_condition("Ready", False, "OutOfcpu"), at_least=1)
    scene.server.delete(filler)
    scene.until(ready, deployment)


def test_a_pod_that_goes_before_it_was_admitted_takes_no_room(scene, small_node):
    node = small_node["nodeSelector"]["small"]
    scene.kubelet.hang(at="terminating", name="huge")
    huge = pod("huge", {"cpu": "500"}, nodeName=node)
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "a", "controller": True}
    huge["metadata"]["ownerReferences"] = [owner | {"uid": scene.map("a").metadata.uid}]
    scene.until(has_condition("Ready", False, "OutOfcpu"), scene.apply(huge))
    scene.cluster.call("DELETE", scene.cluster.path("pods", "huge"))
    scene.until(ready, scene.apply(pod("modest", {"cpu": "1"}, **small_node)))


def test_a_device_is_added_to_a_node_by_its_capacity(scene, small_node):
    waiting = scene.until(unschedulable, scene.apply(pod("a", {"example.com/dongle": "1"}, **small_node)))
    scene.server.set_status(
        f"node/{small_node['nodeSelector']['small']}", capacity={"example.com/dongle": "1"}
    )
    scene.until(ready, waiting)


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_pods_that_take_turns_are_each_looked_at_only_a_few_times(scene, small_node, monkeypatch):
    looks, schedule = [], NodeSimulator._schedule
    monkeypatch.setattr(NodeSimulator, "_schedule", lambda *given: looks.append(1) or schedule(*given))
    job = sample("job") | {"status": None}
    template = {"spec": pod("", {"cpu": "2"}, restartPolicy="Never", **small_node)["spec"]}
    job["spec"] = {"completions": 30, "parallelism": 30, "template": template}
    scene.until(ready, scene.apply(job))
    assert 30 <= len(looks) < 5 * 30


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_a_pod_that_is_seen_unbound_once_more_keeps_its_node(scene):
    nodes = {each.metadata.name: each.to_dict() for each in scene.factory.list_once("nodes")}
    stale = scene.apply(pod("a", {"cpu": "200"}, schedulerName="none")).to_dict()
    stale["spec"]["schedulerName"] = "default-scheduler"
    simulator = NodeSimulator(scene.kubelet, lambda *_: None, "v1")
    assert next(simulator.moves_for(stale, nodes)) == next(simulator.moves_for(stale, nodes))
