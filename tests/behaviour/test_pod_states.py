"""`fail_if_pod` sees every state of a pod. No controller runs here, so the tests write those states."""

import sys

import pytest

from informers import ConditionFailedError
from informers.conditions import phase
from tests.support.observe import Gate, in_background

JOB = {
    "metadata": {"name": "job"},
    "spec": {
        "manualSelector": True,
        "selector": {"matchLabels": {"app": "job"}},
        "template": {
            "metadata": {"labels": {"app": "job"}},
            "spec": {"containers": [{"name": "main", "image": "job"}], "restartPolicy": "Never"},
        },
    },
}


@pytest.fixture
def job(cluster):
    return cluster.call("POST", cluster.path("jobs", api="/apis/batch/v1"), JOB)


def create_pod(cluster, name, owner, job="job"):
    reference = {"apiVersion": "batch/v1", "kind": "Job", "name": job, "uid": owner, "controller": True}
    metadata = {"name": name, "labels": {"app": "job"}, "ownerReferences": [reference]}
    cluster.call(
        "POST", cluster.path("pods"), {"metadata": metadata, "spec": JOB["spec"]["template"]["spec"]}
    )


def test_a_state_that_comes_and_goes_while_the_thread_is_busy_fails_the_wait(cluster, factory, job, gate):
    create_pod(cluster, "pod", job["metadata"]["uid"])
    is_unknown = phase("Unknown")
    pods = factory.informer("pods", namespace=cluster.namespace, label_selector="app=job")
    call = in_background(
        factory.wait_until,
        lambda _: False,
        job,
        fail_if_pod=lambda pod: gate() or is_unknown(pod),
        timeout=10,
    )
    gate.wait_until_reached()
    cluster.set_status("pod", phase="Unknown")
    pods.catch_up(cluster.set_status("pod", phase="Running"))
    gate.open()
    with pytest.raises(ConditionFailedError, match="pod pod is"):
        call.result()


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_an_event_costs_the_same_at_ten_times_the_pods(cluster, factory, job):
    def calls_between_two_events():
        calls, marks, seen = [0], [], Gate()
        seen.open()

        def is_bad(pod):
            if pod.metadata.name == "own":
                marks.append(calls[0])
                seen()
                return pod.status.message == "bad"
            return True  # but it is somebody else's

        def wait():
            sys.setprofile(lambda *_: calls.__setitem__(0, calls[0] + 1))
            factory.wait_until(lambda _: False, job, fail_if_pod=is_bad)

        cluster.set_status("own", message="")
        call = in_background(wait)
        for message in ("first", "second", "bad"):
            seen.wait_until_reached()
            cluster.set_status("own", message=message)
        assert isinstance(call.exception(), ConditionFailedError)
        return marks[2] - marks[1]

    create_pod(cluster, "own", job["metadata"]["uid"])
    other = JOB | {"metadata": {"name": "other"}}
    costs, other = [], cluster.call("POST", cluster.path("jobs", api="/apis/batch/v1"), other)
    for numbers in (range(20), range(20, 200)):
        for number in numbers:
            create_pod(cluster, f"another-{number}", other["metadata"]["uid"], "other")
        costs.append(calls_between_two_events())
    assert costs[1] < 1.5 * costs[0]
