"""The fake's controllers beside kube-controller-manager. Each test passes on both."""

import socket

import pytest

from informers import ConditionFailedError
from informers.conditions import completed, exists, has_condition, ready, rolled_out
from informers.testing import FakeCluster
from tests.differential.samples import DEFINITIONS, sample, widget
from tests.support.observe import names

HELD = ["example.com/hold"]


def is_terminating(item):
    return item.metadata.deletion_timestamp


def conditions(item):
    return {each.type: (each.status, each.reason) for each in item.status.conditions}


def counts(item):
    return {field: value for field, value in item.to_dict()["status"].items() if isinstance(value, int)}


def states(events, until):
    """Of all objects by name, after each event up to the one at which `until` holds."""
    present, seen = {}, []
    for event in events:
        present.pop(event.object.metadata.name, None)
        present |= {} if event.type == "DELETED" else {event.object.metadata.name: event.object}
        seen.append(list(present.values()))
        if until(seen[-1]):
            break
    return seen


def all_run(image, count):
    return lambda pods: (
        len(pods) == count and all(ready(pod) and pod.spec.containers[0].image == image for pod in pods)
    )


def test_dependents_go_in_the_background_unless_another_owner_keeps_them(scene):
    first, second = scene.map("first"), scene.map("second")
    scene.map("grandchild", scene.map("child", first))
    shared = scene.map("shared", first, second)
    scene.delete("first", "Background")
    scene.gone(["cm/child", "cm/grandchild"])
    scene.until(lambda item: [owner.name for owner in item.metadata.owner_references] == ["second"], shared)
    scene.gone(scene.map("born-an-orphan", first))


def test_in_the_foreground_an_owner_waits_for_dependents_that_block(scene):
    owner = scene.map("owner")
    child = scene.map("child", owner)
    held, loose = (
        scene.map("held", child, finalizers=HELD),
        scene.map("loose", owner, finalizers=HELD, blocking=False),
    )
    scene.delete("owner", "Foreground")
    scene.until(is_terminating, [held, loose])
    scene.until(lambda item: list(item.metadata.finalizers) == ["foregroundDeletion"], [owner, child])
    scene.release("held")
    scene.gone([owner, child])
    scene.until(exists, loose)


def test_orphans_lose_their_reference_and_stay(scene):
    child = scene.map("child", scene.map("owner"))
    scene.until(exists, child)
    scene.gone(scene.map("collected", _deleted(scene)))  # so the real collector has seen what came before
    scene.delete("owner", "Orphan")
    scene.gone("cm/owner")
    assert not scene.until(exists, child).metadata.owner_references


def _deleted(scene):
    gone = scene.map("gone")
    scene.delete("gone", "Background")
    return gone


def test_a_namespace_goes_with_its_contents(scene):
    unscheduled = sample("pod", finalizers=HELD) | {"status": None}
    scene.map("held", finalizers=HELD)
    unscheduled["spec"]["schedulerName"] = "nobody"
    pod, secret = scene.apply(unscheduled), scene.apply(sample("secret"))
    scene.server.delete(f"namespace/{scene.namespace}")
    scene.until(is_terminating, pod)
    scene.until(exists, secret)  # pods go first
    scene.cluster.call("PATCH", scene.cluster.path("pods", "pod"), {"metadata": {"finalizers": None}})
    scene.gone(secret)
    scene.until(has_condition("NamespaceFinalizersRemaining"), f"namespace/{scene.namespace}")
    scene.release("held")
    scene.gone(f"namespace/{scene.namespace}")


def test_a_deployment_rolls_within_its_bounds_and_back(scene):
    pace = {"strategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}, "replicas": 3}
    scene.until(rolled_out, scene.workload("deployment", **pace))
    scene.pods.wait_until(ready, count=3)
    scene.informer("replicasets").wait_until(ready, count=1)
    events, scalings = scene.pods.events(), scene.informer("replicasets").events()
    done = scene.until(rolled_out, scene.workload("deployment", "web:2", **pace))
    # maxSurge bounds what the sets ask for. A real cluster may make a pod before it deletes an old one.
    asked = states(scalings, lambda sets: sorted(each.spec.replicas for each in sets) == [0, 3])
    assert max(sum(each.spec.replicas for each in sets) for sets in asked) == 4
    seen = states(events, all_run("web:2", 3))[2:]
    living = [[pod for pod in pods if not is_terminating(pod)] for pods in seen]
    assert min(sum(map(bool, map(ready, pods))) for pods in living) == 3
    most = max(map(len, living))
    assert most == 4 if isinstance(scene.server, FakeCluster) else most >= 4
    assert any(pod.status.phase == "Succeeded" for pods in seen for pod in pods)
    assert counts(done) == {
        "observedGeneration": 2,
        "replicas": 3,
        "updatedReplicas": 3,
        "readyReplicas": 3,
        "availableReplicas": 3,
    }
    assert conditions(done) == {
        "Available": ("True", "MinimumReplicasAvailable"),
        "Progressing": ("True", "NewReplicaSetAvailable"),
    }

    back = scene.until(rolled_out, scene.workload("deployment", "web:1", **pace))
    revision = "deployment.kubernetes.io/revision"
    sets = scene.informer("replicasets").wait_until(exists, count=2)
    assert sorted((each.metadata.annotations[revision], each.spec.replicas) for each in sets) == [
        ("2", 0),
        ("3", 3),
    ]
    assert back.metadata.annotations[revision] == "3"
    scene.server.delete(back)
    scene.pods.wait_until_gone()


def test_a_recreated_deployment_waits_for_its_old_pods(scene):
    scene.until(rolled_out, scene.workload("recreated", replicas=2))
    events = scene.pods.events()
    with scene.kubelet.hang(at="terminating"):
        scene.workload("recreated", "web:2", replicas=2)
        scene.pods.wait_until(is_terminating, count=2)
    for pods in states(events, all_run("web:2", 2)):
        assert len({pod.spec.containers[0].image for pod in pods if pod.status.phase != "Succeeded"}) <= 1


def test_a_stuck_rollout_keeps_its_old_pods_passes_its_deadline_and_heals(scene):
    scene.until(rolled_out, scene.workload("deployment", replicas=2))
    with scene.kubelet.fail(image="web:bad"):
        stuck = scene.workload("deployment", "web:bad", replicas=2, progressDeadlineSeconds=1)
        # First, as a slow controller may miss the deadline before it has even made the new pod.
        halfway = {"replicas": 3, "updatedReplicas": 1, "availableReplicas": 2, "unavailableReplicas": 1}
        scene.until(lambda deployment: counts(deployment).items() >= halfway.items(), stuck)
        with pytest.raises(ConditionFailedError, match="ProgressDeadlineExceeded"):
            scene.until(rolled_out, stuck)
    scene.pods.inform_on_condition(all_run("web:bad", 2)).result(60)


def test_a_paused_deployment_scales_and_does_not_roll(scene):
    scene.until(rolled_out, scene.workload("deployment"))
    paused = scene.workload("deployment", "web:2", replicas=2, paused=True)
    scene.pods.inform_on_condition(all_run("web:1", 2)).result(60)
    scene.until(has_condition("Progressing", "Unknown"), paused)
    scene.until(rolled_out, scene.workload("deployment", "web:2", replicas=2))


def test_a_replica_set_adopts_releases_and_replaces(scene):
    stray = scene.apply(sample("pod", labels={"app": "web"}) | {"status": None})
    scene.until(ready, stray)
    scene.informer("replicasets").wait_until_gone()
    replica_set = scene.until(ready, scene.workload("replicaset", replicas=2))
    scene.until(lambda pod: pod.metadata.owner_references, stray)
    scene.pods.wait_until(ready, count=2)
    scene.cluster.call("PATCH", scene.cluster.path("pods", "pod"), {"metadata": {"labels": None}})
    scene.until(lambda pod: not pod.metadata.owner_references, stray)
    scene.pods.wait_until(ready, count=3)
    scene.server.delete(replica_set)
    scene.pods.inform_on_condition(lambda pods: names(pods) == ["pod"]).result(60)


def test_a_stateful_set_goes_in_order_and_keeps_its_claims(scene):
    events = scene.pods.events()
    scene.until(rolled_out, scene.workload("statefulset", replicas=3))
    for pods in states(events, all_run("web:1", 3)):
        assert all(ready(pod) for pod in pods if pod.metadata.name != f"web-{len(pods) - 1}")
    held_back = {"updateStrategy": {"type": "RollingUpdate", "rollingUpdate": {"partition": 1}}}
    partly = scene.until(rolled_out, scene.workload("statefulset", "web:2", replicas=3, **held_back))
    assert [pod.spec.containers[0].image for pod in scene.pods.wait_until(ready, count=3)] == [
        "web:1",
        "web:2",
        "web:2",
    ]
    assert (partly.status.current_replicas, partly.status.updated_replicas) == (1, 2)
    done = scene.until(rolled_out, scene.workload("statefulset", "web:2", replicas=1))
    scene.until(lambda item: item.status.current_revision == item.status.update_revision, done)
    assert names(scene.pods.wait_until(ready, count=1)) == ["web-0"]
    claims = scene.informer("pvc").wait_until(exists, count=3)
    assert names(claims) == ["data-web-0", "data-web-1", "data-web-2"]

    scene.server.delete(claims)
    scene.gone(claims[1:])
    scene.until(is_terminating, claims[0])  # as long as its pod uses it
    scene.server.delete(done)
    scene.gone(claims[0])


def test_a_daemon_set_follows_the_nodes(scene):
    done = scene.until(rolled_out, scene.workload("daemonset"))
    assert counts(done) == {"observedGeneration": 1, "numberMisscheduled": 0} | dict.fromkeys(
        (
            "desiredNumberScheduled",
            "currentNumberScheduled",
            "updatedNumberScheduled",
            "numberReady",
            "numberAvailable",
        ),
        2,
    )
    scene.pods.wait_until(ready, count=2)
    events = scene.pods.events()
    scene.workload("daemonset", "web:2")
    assert min(sum(map(bool, map(ready, pods))) for pods in states(events, all_run("web:2", 2))[1:]) == 1
    node = scene.server.apply({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "worker-3"}})
    assert sorted(pod.spec.node_name for pod in scene.pods.wait_until(ready, count=3)) == [
        "worker-1",
        "worker-2",
        "worker-3",
    ]
    scene.server.delete(node)
    scene.pods.wait_until(ready, count=2)


def test_an_indexed_job_completes(scene):
    job = scene.until(
        completed, scene.workload("job", completions=3, parallelism=2, completionMode="Indexed")
    )
    assert (counts(job), job.status.completed_indexes) == (
        {"succeeded": 3, "ready": 0, "terminating": 0},
        "0-2",
    )
    assert conditions(job) == dict.fromkeys(
        ("SuccessCriteriaMet", "Complete"), ("True", "CompletionsReached")
    )
    pods = scene.pods.wait_until(
        lambda pod: pod.status.phase == "Succeeded" and not pod.metadata.finalizers, count=3
    )
    assert [pod.spec.hostname for pod in pods] == ["web-0", "web-1", "web-2"]


@pytest.mark.parametrize("restart", ["Never", "OnFailure"])
def test_a_job_whose_pods_fail(scene, restart):
    scene.kubelet.fail(namespace=scene.namespace, exit_code=3)
    job = scene.until(has_condition("Failed"), scene.workload("job", restart=restart, backoffLimit=0))
    assert counts(job) == {"failed": 1, "ready": 0, "terminating": 0}
    assert conditions(job) == dict.fromkeys(("FailureTarget", "Failed"), ("True", "BackoffLimitExceeded"))


def test_a_job_that_hangs_passes_its_deadline_and_then_expires(scene):
    scene.kubelet.hang(at="running")
    failed = scene.informer("jobs").inform_on_condition(
        lambda jobs: jobs and has_condition("Failed")(jobs[0])
    )
    failed.wait_armed()
    job = scene.workload("job", activeDeadlineSeconds=1, ttlSecondsAfterFinished=0)
    assert conditions(failed.result(60)[0])["Failed"] == ("True", "DeadlineExceeded")
    scene.gone(job)
    scene.pods.wait_until_gone()


def test_a_suspended_job_starts_when_it_is_resumed(scene):
    scene.until(has_condition("Suspended"), scene.workload("job", suspend=True))
    scene.pods.wait_until_gone()
    assert conditions(scene.until(completed, scene.workload("job", suspend=False)))["Suspended"] == (
        "False",
        "JobResumed",
    )


def test_pods_that_no_node_fits_and_pods_that_hang(scene):
    body = sample("pod") | {"status": None}
    picky = scene.apply(
        body | {"metadata": {"name": "picky"}, "spec": body["spec"] | {"nodeSelector": {"gpu": "yes"}}}
    )
    assert conditions(scene.until(has_condition("PodScheduled", "False"), picky)) == {
        "PodScheduled": ("False", "Unschedulable")
    }
    with scene.kubelet.hang(name="pod", at="unready"):
        with scene.kubelet.hang(name="pod"):
            pod = scene.until(lambda pod: pod.status.container_statuses, scene.apply(body))
            assert (pod.status.phase, pod.status.container_statuses[0].state.waiting.reason) == (
                "Pending",
                "ContainerCreating",
            )
        assert not ready(scene.until(lambda pod: pod.status.phase == "Running", pod))
    assert scene.until(ready, pod).status.pod_ip.startswith("10.244.")


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_a_custom_resource_can_own(scene):
    """The real collector does the same, but takes 40 s to find the new kind."""
    scene.server.apply(DEFINITIONS[1])
    owner = scene.apply(widget(kind="Blob"))
    scene.server.delete(owner)
    scene.gone(scene.map("child", owner))


def test_a_claim_outlasts_a_finished_pod_that_used_it(scene):
    claim, body = scene.apply(sample("claim")), sample("job")
    body["spec"]["template"]["spec"]["volumes"] = [
        {"name": "data", "persistentVolumeClaim": {"claimName": "claim"}}
    ]
    job = scene.until(completed, scene.apply(body))
    unused = scene.apply(sample("claim") | {"metadata": {"name": "unused"}})
    scene.server.delete([claim, unused])
    scene.gone(unused)
    scene.until(is_terminating, claim)
    scene.server.delete(job)
    scene.gone(claim)


def test_a_deployment_gets_past_a_replica_set_that_has_its_name(scene):
    scene.until(rolled_out, scene.workload("deployment"))
    (taken,) = scene.informer("replicasets").wait_until(exists)
    path = scene.cluster.path("replicasets", taken.metadata.name, api="/apis/apps/v1")
    scene.cluster.call("PATCH", path, {"metadata": {"labels": {"app": "other"}}})
    scene.until(lambda item: item.status.collision_count == 1, "deploy/web")
    scene.until(rolled_out, scene.workload("deployment", replicas=2))


def test_an_owner_of_a_kind_that_does_not_exist_is_never_looked_up(scene):
    owner = scene.map("owner")
    wrong = {"apiVersion": "apps/v1", "kind": "ConfigMap", "name": "owner", "uid": owner.metadata.uid}
    kept, collected = scene.apply(sample("secret", ownerReferences=[wrong])), scene.map("child", owner)
    scene.server.delete(owner)
    scene.gone(collected)
    scene.until(exists, kept)


def test_a_shrunk_indexed_job_still_needs_its_first_index(scene):
    scene.kubelet.hang(at="running", label_selector="batch.kubernetes.io/job-completion-index in (0,1)")
    shape = {"completionMode": "Indexed"}
    scene.until(
        lambda job: job.status.succeeded, scene.workload("job", completions=3, parallelism=3, **shape)
    )
    job = scene.until(
        lambda job: job.status.active == 1, scene.workload("job", completions=1, parallelism=1, **shape)
    )
    assert (job.status.succeeded, conditions(job)) == (None, {})
    scene.kubelet.clear()
    assert scene.until(completed, job).status.completed_indexes == "0"


def test_a_job_goes_by_conditions_that_hold(scene):
    scene.kubelet.hang(at="running")
    job = scene.until(has_condition("Suspended"), scene.workload("job", suspend=True))
    scene.server.set_status(job, conditions={"Failed": False})
    scene.until(lambda job: job.status.active, scene.workload("job", suspend=False))
    scene.server.set_status(job, {"conditions": [{"type": "FailureTarget", "status": "True"}]})
    scene.until(has_condition("Failed"), job)


def test_the_cheapest_pod_goes_first_and_a_paused_rollout_can_be_scaled_to_nothing(scene):
    scene.until(rolled_out, scene.workload("deployment", replicas=3))
    cheap = min(scene.pods.wait_until(ready, count=3), key=lambda pod: int(pod.metadata.resource_version))
    cost = {"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-5"}}}
    scene.cluster.call("PATCH", scene.cluster.path("pods", cheap.metadata.name), cost)
    scene.kubelet.hang(image="web:2")
    scene.until(rolled_out, scene.workload("deployment", replicas=3))
    scene.workload("deployment", replicas=2)
    scene.gone(cheap)
    scene.workload("deployment", "web:2", replicas=2)
    scene.pods.wait_until(exists, count=3)
    scene.workload("deployment", "web:2", replicas=0, paused=True)
    scene.pods.wait_until_gone()


def test_a_node_of_the_tests_own_keeps_what_it_was_given(scene):
    given = {
        "addresses": [{"type": "ExternalIP", "address": "192.0.2.9"}],
        "conditions": [{"type": "DiskPressure", "status": "False"}],
    }
    node = scene.cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": "own"}, "status": given})
    node = scene.until(ready, node)
    assert (node.to_dict()["status"]["addresses"], list(conditions(node))) == (
        given["addresses"],
        ["DiskPressure", "Ready"],
    )
    scene.server.delete(node)


@pytest.mark.parametrize("server", ["real"], indirect=True)
def test_the_control_plane_never_dials_a_simulated_node(scene):
    with socket.create_server(("127.0.0.1", 0)) as ours:
        place = {
            "addresses": [{"type": "InternalIP", "address": "127.0.0.1"}],
            "daemonEndpoints": {"kubeletEndpoint": {"Port": ours.getsockname()[1]}},
        }
        node = scene.cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": "local"}, "status": place})
        body = sample("pod") | {"status": None}
        scene.until(ready, scene.apply(body | {"spec": body["spec"] | {"nodeName": "local"}}))
        scene.kubelet.log("simulated")
        assert scene.cluster.request("GET", scene.cluster.path("pods", "pod/log")).data == b"simulated\n"
        ours.setblocking(False)
        with pytest.raises(BlockingIOError):
            ours.accept()
    scene.server.delete(node)


def test_a_daemon_set_with_a_surge_starts_the_new_pod_before_the_old_one_goes(scene):
    surge = {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}}
    scene.until(rolled_out, scene.workload("daemonset", **surge))
    with scene.kubelet.hang(at="unready", image="web:2"):
        changed = scene.workload("daemonset", "web:2", **surge)
        pods = scene.pods.wait_until(exists, count=3)
        assert sorted((pod.spec.containers[0].image, bool(is_terminating(pod))) for pod in pods) == [
            ("web:1", False),
            ("web:1", False),
            ("web:2", False),
        ]
    scene.until(rolled_out, changed)
    scene.pods.wait_until(lambda pod: pod.spec.containers[0].image == "web:2", count=2)


def test_a_stateful_set_deletes_claims_by_its_retention_policy(scene):
    claim = {"metadata": {"name": "data"}, "spec": sample("claim")["spec"]}
    policy = {"whenScaled": "Delete", "whenDeleted": "Delete"}
    shape = {"volumeClaimTemplates": [claim], "persistentVolumeClaimRetentionPolicy": policy}
    scene.until(rolled_out, scene.workload("statefulset", replicas=2, **shape))
    smaller = scene.workload("statefulset", replicas=1, **shape)
    scene.gone("pvc/data-web-1")
    assert not is_terminating(scene.until(exists, "pvc/data-web-0"))
    scene.server.delete(smaller)
    scene.gone("pvc/data-web-0")


def on_exit_code(action, code):
    return {"rules": [{"action": action, "onExitCodes": {"operator": "In", "values": [code]}}]}


def test_a_pod_failure_policy_fails_a_job_at_once(scene):
    scene.kubelet.fail(exit_code=42)
    job = scene.workload("job", backoffLimit=6, podFailurePolicy=on_exit_code("FailJob", 42))
    job = scene.until(has_condition("Failed"), job)
    assert (conditions(job)["Failed"], job.status.failed) == (("True", "PodFailurePolicy"), 1)


def test_a_pod_failure_policy_keeps_a_failure_from_counting(scene):
    scene.kubelet.fail(exit_code=42, times=1)
    job = scene.workload("job", backoffLimit=0, podFailurePolicy=on_exit_code("Ignore", 42))
    assert scene.until(completed, job).status.failed is None
