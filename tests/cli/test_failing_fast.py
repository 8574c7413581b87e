"""`--fail-fast`, for the states that fail a wait only once they have lasted. The tests write those states."""

import pytest

from tests.behaviour.test_applied import workload
from tests.support.observe import in_background

QUOTA = "exceeded quota: pods"


def waiting(reason):
    state = {"waiting": {"reason": reason, "message": 'secret "db" not found'}}
    return [
        {"name": "main", "image": "web:1", "imageID": "", "ready": False, "restartCount": 0, "state": state}
    ]


@pytest.mark.parametrize("reason", ["CreateContainerConfigError", "InvalidImageName"])
def test_a_pod_that_cannot_start(cluster, wait, timings, reason):
    timings.stuck = 0.05
    cluster.create_pod("web"), cluster.set_status("web", containerStatuses=waiting(reason))
    code, _, errors = wait("pod/web", "--fail-fast")
    assert (code, "Failed after" in errors, reason in errors) == (1, True, True)


def test_one_that_starts_in_time_passes(cluster, wait, proxy):
    (
        cluster.create_pod("web"),
        cluster.set_status("web", containerStatuses=waiting("CreateContainerConfigError")),
    )
    call = in_background(wait, "pod/web", "--fail-fast")
    proxy.wait_for("fresh", done=True), proxy.open_watch()
    cluster.set_status("web", containerStatuses=None, conditions=[{"type": "Ready", "status": "True"}])
    assert call.result()[0] == 0


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet"])
def test_a_workload_whose_pods_are_refused(cluster, server, wait, timings, kind):
    timings.stuck, seen = 0.05, {"observedGeneration": 1, "replicas": 0}
    made = server.apply(workload(kind=kind) | {"status": seen}, namespace=cluster.namespace)
    if kind == "StatefulSet":
        cluster.warn(made.to_dict(), "FailedCreate", QUOTA)
    for image in ("old", "web:1") if kind == "Deployment" else ():
        assert wait("deploy/web", "--fail-fast", "--timeout", "0.3")[2].count("Timed out") == 1
        owner = {
            "apiVersion": "apps/v1",
            "kind": kind,
            "name": "web",
            "uid": made.metadata.uid,
            "controller": True,
        }
        failure = {"type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": QUOTA}
        replica_set = workload(kind="ReplicaSet", container={"image": image})
        replica_set["metadata"] = {"name": image[:3], "labels": {"app": "web"}, "ownerReferences": [owner]}
        server.apply(replica_set | {"status": seen | {"conditions": [failure]}}, namespace=cluster.namespace)
    code, _, errors = wait(f"{kind}/web", "--fail-fast")
    assert (code, f"its pods are refused: {QUOTA}" in errors) == (1, True)
