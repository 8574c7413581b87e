"""infrastructure=True on the fake, on a real server, and beside the real controllers that do the same."""

import pytest

from informers import ConfigError, InformerFactory
from informers.conditions import exists, has_condition, phase, ready, rolled_out
from informers.testing import FakeCluster
from informers.testing._plain import merge_patch
from tests.differential.samples import sample
from tests.support.cluster import unique

with_real_controllers = pytest.mark.parametrize("server", ["fake", "real", "real controllers"], indirect=True)
on_the_fake = pytest.mark.parametrize("server", ["fake"], indirect=True)


def service(name="web", **spec):
    selector = sample("deployment")["spec"]["selector"]["matchLabels"]
    spec = {"selector": selector, "ports": [{"name": "http", "port": 80, "targetPort": 8080}]} | spec
    return {"apiVersion": "v1", "kind": "Service", "metadata": {"name": name}, "spec": spec}


def claim(name="data", size="1Gi", **spec):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": size}}} | spec
    return {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}, "spec": spec}


def storage_class(scene, **fields):
    named = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": unique("class")}}
    made = scene.server.apply(named | {"provisioner": "example.com/disks"} | fields)
    # On a real server the simulation reads from a cache, and it provisions for a class that it does not know.
    scene.server._open_setup_client().factory.wait_until(exists, made)
    return made.metadata.name


def volume(class_name, size):
    spec = {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": size}, "storageClassName": class_name}
    spec["csi"] = {"driver": "example.com", "volumeHandle": "a"}
    return {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": unique("v")}, "spec": spec}


def settle(scene):
    """Returns once the simulation has come to all that was written before."""
    scene.until(
        ready, scene.apply(sample("ingress") | {"metadata": {"name": unique("marker")}, "status": None})
    )


def test_load_balancers_and_ingresses_get_addresses_of_their_own(scene):
    bodies = [service(name, type="LoadBalancer") for name in "ab"] + [sample("ingress") | {"status": None}]
    asked = scene.apply(service("c", type="LoadBalancer", loadBalancerIP="192.0.2.7"))
    plain = scene.apply(service("plain"))
    found = scene.factory.wait_until(ready, [*scene.apply(bodies), asked])
    addresses = [each.status.load_balancer.ingress[0].ip for each in found]
    assert (len(set(addresses)), addresses[-1]) == (4, "192.0.2.7")
    assert not scene.server.get(plain).status.load_balancer.ingress


@pytest.mark.parametrize(
    ("resource", "body"),
    [("svc", service(type="LoadBalancer")), ("pvc", claim())],
    ids=["svc", "pvc"],
)
def test_each_can_be_held_back(scene, resource, body):
    with scene.server.infrastructure.hang(resource, name=body["metadata"]["name"]) as hang:
        held = scene.apply(body)
        scene.until(ready, scene.apply(body | {"metadata": {"name": "other"}}))
        assert (bool(ready(scene.server.get(held))), hang.hits) == (False, 1)
    scene.until(ready, held)


def autoscaler(name, version="v2", /, **target):
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "deployment"} | target
    named = {
        "apiVersion": f"autoscaling/{version}",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"name": name},
    }
    return named | {"spec": {"scaleTargetRef": target, "maxReplicas": 3}}


def test_an_autoscaler_is_ready_only_once_its_target_can_be_scaled(scene):
    typos = [{"name": "deploymnet"}, {"kind": "Deploy"}, {"kind": "DaemonSet"}, {"apiVersion": "app/v1"}]
    wrong = scene.apply([autoscaler(f"wrong-{n}", **each) for n, each in enumerate(typos)])
    right = scene.apply([autoscaler("new"), autoscaler("old", "v1")])
    scene.factory.wait_until(has_condition("AbleToScale", "False"), right[0])
    scene.apply(sample("deployment"))
    scene.factory.wait_until(ready, right)
    assert ready(scene.server.patch(right[1], {"spec": {"maxReplicas": 4}}))
    assert not scene.server.get("hpa/old", namespace=right[1].metadata.namespace).metadata.annotations
    scene.factory.wait_until(~ready & has_condition("AbleToScale", "False", "FailedGetScale"), wrong)


def test_a_claim_gets_its_attributes_class(scene):
    bound = scene.until(ready, scene.apply(claim(volumeAttributesClassName="fast")))
    assert bound.status["currentVolumeAttributesClassName"] == "fast"


def test_what_cannot_be_held_back_is_named(server):
    with pytest.raises(ConfigError, match=r"cannot hold back 'pods', but only: .*persistentvolumeclaims"):
        server.infrastructure.hang("pods")


def test_a_claim_gets_a_volume_that_goes_with_it(scene):
    bound = scene.until(phase("Bound"), scene.apply(claim(storageClassName="of-some-cloud")))
    made = scene.until(phase("Bound"), f"pv/{bound.spec.volume_name}")
    assert (bound.status.capacity["storage"], made.spec.claim_ref.uid) == ("1Gi", bound.metadata.uid)
    scene.server.delete(bound)
    scene.gone(made)


def test_a_claim_takes_the_smallest_volume_that_fits_and_releases_it(scene):
    name = storage_class(scene, provisioner="kubernetes.io/no-provisioner")
    volumes = scene.server.apply([volume(name, size) for size in ("1Gi", "5Gi", "3Gi")])
    scene.factory.wait_until(phase("Available"), volumes)
    huge = scene.apply(claim("huge", "9Gi", storageClassName=name))
    bound = scene.until(phase("Bound"), scene.apply(claim(size="2Gi", storageClassName=name)))
    assert (bound.spec.volume_name, scene.server.get(huge).status.phase) == (
        volumes[2].metadata.name,
        "Pending",
    )
    scene.server.delete(bound)
    scene.until(phase("Released"), volumes[2])


def test_a_claim_can_wait_for_its_first_pod_and_the_pod_for_the_claim(scene):
    late = scene.apply(claim(storageClassName=storage_class(scene, volumeBindingMode="WaitForFirstConsumer")))
    mounts = {"spec": {"volumes": [{"name": "a", "persistentVolumeClaim": {"claimName": "data"}}]}}
    # A pod that names its node goes past the scheduler, and so does not count.
    scene.apply(
        merge_patch(sample("pod", name="placed"), {"spec": mounts["spec"] | {"nodeName": "worker-1"}})
    )
    settle(scene)
    assert scene.server.get(late).status.phase == "Pending"
    with scene.server.infrastructure.hang("pvc"):
        pod = scene.apply(merge_patch(sample("pod"), mounts | {"status": None}))
        scene.until(has_condition("PodScheduled", "False"), pod)
    scene.factory.wait_until(ready, [late, pod])


def test_a_claim_grows(scene):
    name = storage_class(scene, allowVolumeExpansion=True)
    scene.until(ready, scene.apply(claim(storageClassName=name)))
    larger = scene.apply(claim(size="2Gi", storageClassName=name))
    scene.until(lambda each: each.status.capacity["storage"] == "2Gi", larger)


def endpoints(scene, *readiness):
    def has_them(item):
        return sorted(each.conditions.ready for each in item.endpoints) == sorted(readiness)

    label = "kubernetes.io/service-name=web"
    return scene.informer("endpointslices").wait_until(has_them, label_selector=label, count=1)[0]


@with_real_controllers
def test_endpoint_slices_follow_the_pods(scene):
    made = scene.apply(service())
    endpoints(scene)
    with scene.kubelet.hang(at="unready", namespace=scene.namespace, times=1):
        scene.workload("deployment", replicas=2)
        endpoints(scene, True, False)
    found = endpoints(scene, True, True).to_dict()
    assert sorted(found["endpoints"], key=lambda each: each["targetRef"]["name"]) == [
        {
            "addresses": [pod.status.pod_ip],
            "conditions": {"ready": True, "serving": True, "terminating": False},
            "nodeName": pod.spec.node_name,
            "targetRef": {"kind": "Pod"} | {key: pod.metadata[key] for key in ("name", "namespace", "uid")},
        }
        for pod in sorted(scene.pods.wait_until(ready, count=2), key=lambda pod: pod.metadata.name)
    ]
    assert found["ports"] == [{"name": "http", "port": 8080, "protocol": "TCP"}]
    scene.server.delete(made)
    scene.informer("endpointslices").wait_until_gone()


@with_real_controllers
def test_endpoints_follow_the_pods(scene):
    scene.kubelet.hang(at="unready", namespace=scene.namespace, times=1)
    made, _ = scene.apply(service()), scene.workload("deployment", replicas=2)
    found = scene.until(
        lambda item: [len(each) for each in item.to_dict().get("subsets", ())] == [3], "endpoints/web"
    ).to_dict()
    pods = sorted(scene.factory.list_once("pods", namespace=scene.namespace), key=lambda pod: not ready(pod))
    addresses = [
        {
            "ip": pod.status.pod_ip,
            "nodeName": pod.spec.node_name,
            "targetRef": {"kind": "Pod"} | {key: pod.metadata[key] for key in ("name", "namespace", "uid")},
        }
        for pod in pods
    ]
    (subset,) = found["subsets"]
    assert subset["ports"] == [{"name": "http", "port": 8080, "protocol": "TCP"}]
    assert subset["addresses"] + subset["notReadyAddresses"] == addresses
    scene.server.delete(made)
    scene.gone("endpoints/web")


def test_a_pod_waits_for_a_claim_that_does_not_exist(scene):
    pod = sample("pod") | {"status": None}
    pod["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    waiting = scene.until(has_condition("PodScheduled", "False"), scene.apply(pod))
    assert 'persistentvolumeclaim "data" not found' in waiting.status.conditions[0].message
    scene.apply(claim())
    scene.until(ready, waiting)


@with_real_controllers
def test_evictions_stay_within_the_budget(scene):
    def evict(pod, **options):
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.metadata.name}}
        path = scene.cluster.path("pods", f"{pod.metadata.name}/eviction")
        return scene.cluster.request("POST", path, body | {"deleteOptions": options})

    def start(name):
        return scene.until(
            ready, scene.apply(sample("pod", name=name, labels={"app": "web"}) | {"status": None})
        )

    first, second = start("first"), start("second")
    budget = scene.apply(merge_patch(sample("budget"), {"spec": {"minAvailable": 1}}))
    scene.until(lambda item: item.status.disruptions_allowed == 1, budget)
    assert [evict(first, dryRun=["All"]).status, evict(first).status] == [201, 201]
    refused = evict(second)
    assert (refused.status, refused.json()["details"]["causes"][0]["reason"]) == (429, "DisruptionBudget")
    scene.gone(first)
    start("third")
    scene.until(lambda item: item.status.disruptions_allowed == 1, budget)
    assert evict(second).status == 201


@with_real_controllers
@pytest.mark.parametrize(
    ("spec", "desired", "allowed"),
    [({"minAvailable": 1}, 1, 1), ({"minAvailable": "50%"}, 2, 0), ({"maxUnavailable": "50%"}, 1, 1)],
    ids=str,
)
def test_a_budget_counts_its_pods(scene, spec, desired, allowed):
    scene.kubelet.hang(at="unready", namespace=scene.namespace, times=1)
    selector = scene.workload("deployment", replicas=3).to_dict()["spec"]["selector"]
    budget = scene.apply(sample("budget") | {"spec": spec | {"selector": selector}, "status": None})
    status = scene.until(
        lambda each: (each.status.expected_pods, each.status.current_healthy) == (3, 2), budget
    ).status
    assert (status.desired_healthy, status.disruptions_allowed) == (desired, allowed)
    assert status.conditions[0].reason == ("SufficientPods" if allowed else "InsufficientPods")


def test_a_replication_controller_runs_its_pods(scene):
    template = sample("deployment")["spec"]["template"]
    named = {"apiVersion": "v1", "kind": "ReplicationController", "metadata": {"name": "old"}}
    made = scene.until(ready, scene.apply(named | {"spec": {"replicas": 2, "template": template}}))
    assert made.status.ready_replicas == len(scene.pods.wait_until(ready)) == 2


@on_the_fake
def test_an_api_service_is_available_once_its_service_has_a_ready_pod(scene):
    spec = {"group": "example.com", "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"namespace": scene.namespace, "name": "web", "port": 80}
    named = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
    made = scene.apply(named | {"metadata": {"name": "v1.example.com"}, "spec": spec})
    scene.until(has_condition("Available", "False", reason="ServiceNotFound"), made)
    scene.apply(service())
    scene.until(has_condition("Available", "False", reason="MissingEndpoints"), made)
    scene.until(rolled_out, scene.workload("deployment"))
    scene.until(ready, made)


def test_without_the_option_nothing_happens_and_the_error_names_it():
    with (
        FakeCluster(workloads=True, infrastructure=False) as fake,
        InformerFactory(kubeconfig=fake.kubeconfig) as factory,
    ):
        made = fake.apply([claim(), service(type="LoadBalancer")])
        factory.wait_until(rolled_out, fake.apply(sample("deployment") | {"status": None}))
        assert not any(ready(fake.get(each)) for each in made)
        assert not factory.list_once("endpointslices")
        with pytest.raises(ConfigError, match="infrastructure=True"):
            fake.infrastructure.hang("pvc")
