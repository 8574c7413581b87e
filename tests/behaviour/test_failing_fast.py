"""`fail_if_pod`, with each server's own controllers."""

import contextlib
import re

import pytest

from informers import ApiError, ConditionFailedError, ConfigError, WaitTimeoutError
from informers.conditions import crash_looping, exists, image_pull_failed, ready
from informers.testing import FakeCluster
from tests.support.cluster import Cluster, unique
from tests.support.observe import Reports, in_background, names
from tests.support.owners import reference_to

CRASHES = crash_looping(restarts=2)


@pytest.fixture(scope="module", params=["fake", "real"])
def server(request, start_control_plane):
    with (FakeCluster if request.param == "fake" else start_control_plane)(workloads=True) as server:
        server.kubelet.fail(image="crashes", logs="starting\nreading \x1b[31mconfig\npanic: no database")
        server.kubelet.hang(image="hangs")
        yield server


@pytest.fixture(autouse=True)
def _no_leaks(request, server):
    # A control plane's kubelet runs in this process, and keeps connections from one test to the next.
    if isinstance(server, FakeCluster):
        request.getfixturevalue("_no_leaks")


@pytest.fixture(autouse=True)
def _time_for_reports(timings):
    timings.diagnostics = 30


@pytest.fixture
def apply(server, cluster):
    def apply(kind, image, name="web", app=None, owner=None, **spec):
        labels, is_job = {"app": app or name}, kind == "Job"
        pod = {
            "containers": [{"name": "main", "image": image}],
            "restartPolicy": "OnFailure" if is_job else "Always",
        }
        spec |= {"template": {"metadata": {"labels": labels}, "spec": pod}}
        spec |= {"backoffLimit": 100} if is_job else {"selector": {"matchLabels": labels}}
        body = {"apiVersion": "batch/v1" if is_job else "apps/v1", "kind": kind, "metadata": {"name": name}}
        body["metadata"]["ownerReferences"] = [reference_to(owner)] if owner else []
        return server.apply(body | {"spec": spec}, namespace=cluster.namespace)

    return apply


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet", "ReplicaSet", "Job"])
def test_a_crashing_pod_fails_its_workloads_wait(apply, start, kind):
    apply(kind, "crashes")
    with pytest.raises(
        ConditionFailedError, match=r"pod web-\S+ is crash-looping: container main: CrashLoop"
    ):
        start(kind).wait_until(ready, name="web", fail_if_pod=CRASHES)


@pytest.mark.parametrize(
    ("kind", "spec"),
    [
        ("Deployment", {}),
        ("Deployment", {"strategy": {"type": "Recreate"}}),
        ("StatefulSet", {}),
        ("DaemonSet", {}),
    ],
)
def test_the_crashing_pods_that_a_fix_replaces_do_not_count(apply, start, factory, kind, spec):
    apply(kind, "crashes", **spec)
    start("pods").wait_until(CRASHES, at_least=1)
    fixed, reports = apply(kind, "hangs", **spec), Reports()
    call = in_background(factory.wait_until, ready, fixed, fail_if_pod=CRASHES, on_progress=reports)
    for _ in range(3):  # by then it has looked at the pods
        reports.until("0 of 1")
    apply(kind, "crashes", **spec)
    with pytest.raises(ConditionFailedError):
        call.result()


def test_another_workloads_pods_do_not_count_although_their_labels_match(
    apply, start, factory, server, cluster
):
    apply("ReplicaSet", "crashes", name="other", app="web")
    start("pods").wait_until(CRASHES, at_least=1)
    reports, seen = Reports(), Reports()
    web = apply("StatefulSet", "hangs", podManagementPolicy="Parallel")
    call = in_background(
        factory.wait_until, ready, web, fail_if_pod=CRASHES & (lambda pod: [seen(pod)]), on_progress=reports
    )
    seen.until("other")
    apply("StatefulSet", "hangs", podManagementPolicy="Parallel", replicas=0)
    assert names(call.result()) == ["web"]


def test_many_workloads_share_a_watch_and_leave_none_behind(apply, factory, proxy):
    objects = [apply("Deployment", "hangs", name=f"web-{number}") for number in range(12)]
    call = in_background(factory.wait_until, ready, objects, fail_if_pod=CRASHES)
    apply("Deployment", "crashes", name="web-9")
    with pytest.raises(ConditionFailedError, match=r"deployment/web-9 +pod web-9-"):
        call.result()
    assert (
        len(
            {
                each.target
                for each in proxy.seen("list")
                if "/pods?" in each.target and "limit=100" not in each.target
            }
        )
        <= 6
    )
    assert not factory._registry._informers


def test_a_pod_in_the_set_is_checked_itself(cluster, factory):
    cluster.create_pod("web", nodeName="elsewhere"), cluster.create("settings")
    waiting = {"waiting": {"reason": "ErrImagePull", "message": "manifest unknown"}}
    state = {
        "name": "main",
        "image": "web:1",
        "imageID": "",
        "ready": False,
        "restartCount": 0,
        "state": waiting,
    }
    cluster.set_status("web", containerStatuses=[state])
    with pytest.raises(ConditionFailedError, match=r"unable to pull an image: .*manifest unknown"):
        factory.wait_until(
            ready, ["cm/settings", "pod/web"], namespace=cluster.namespace, fail_if_pod=image_pull_failed
        )


def test_pods_are_read_only_for_a_workload_that_lags_and_a_refusal_is_raised(apply, factory, proxy):
    proxy.always(
        "list", lambda exchange: exchange.refuse(403) if "/pods?" in exchange.target else exchange.forward()
    )
    web = apply("Deployment", "hangs")
    assert factory.wait_until(exists, web, fail_if_pod=CRASHES)
    with pytest.raises(ApiError, match="Cannot list pods"):
        factory.wait_until(ready, web, fail_if_pod=CRASHES)


@pytest.fixture
def timings(timings):
    timings.longest_progress_interval, timings.diagnostics = 0, 30
    return timings


@pytest.fixture(scope="module")
def group(server):
    """Of the custom kinds Shop, which has no namespaces, and Widget."""
    with contextlib.closing(Cluster(server)) as cluster:
        cluster.create_crd(group := f"{unique('g')}.example.com")
        cluster.create_crd(group, "Shop", "Cluster")
        yield group


def test_a_custom_resource_fails_on_its_crashing_pod_and_shows_the_way(apply, cluster, group, factory):
    shop = cluster.create_custom(group, cluster.namespace, "Shop", namespaced=False)
    metadata = {"name": "front", "ownerReferences": [reference_to(shop, controller=False)]}
    widget = cluster.create_custom(group, "front", metadata=metadata)
    apply("Deployment", "crashes", name="stranger")
    apply("Deployment", "crashes", owner=widget)
    way = r"deployment/web > replicaset/web-\w+ > pod web-\S+"
    for top, above in ((widget, ""), (shop, "widget/front > ")):
        with pytest.raises(ConditionFailedError, match=f"   {above}{way} is crash-looping"):
            factory.wait_until(lambda _: False, top, fail_if_pod=CRASHES)
        with pytest.raises(WaitTimeoutError, match=f"\n    {above}{way}: container main: ") as caught:
            until_seen(factory, top)
        assert "stranger" not in str(caught.value)
        assert "no database" not in str(caught.value)


def test_so_does_a_built_in_kind_that_is_no_workload(apply, cluster, factory, start):
    apply("StatefulSet", "crashes", owner=(anchor := cluster.create("anchor")))
    with pytest.raises(ConditionFailedError, match="statefulset/web > pod web-0 is crash-looping"):
        start("configmaps").wait_until(lambda _: False, fail_if_pod=CRASHES)
    with pytest.raises(WaitTimeoutError, match="statefulset/web > pod web-0: container main: "):
        until_seen(factory, anchor)


def until_seen(factory, top, **options):
    """Times out once the wait has seen its object, however slow the machine."""
    clock = factory._registry.runtime.clock

    def skip_ahead(progress):
        clock.ahead += 100 * ("0 of 1" in progress.summary)

    factory.wait_until(lambda _: False, top, on_progress=skip_ahead, **options)


def test_below_a_custom_resource_only_the_current_revision_counts(apply, cluster, group, factory, start):
    widget, seen = cluster.create_custom(group, "front"), Reports()
    apply("Deployment", "crashes", owner=widget)
    start("pods").wait_until(CRASHES, at_least=1)
    apply("Deployment", "hangs", owner=widget)
    start("pods").wait_until(exists, count=2)
    with pytest.raises(WaitTimeoutError, match="> pod web-") as caught:
        until_seen(factory, widget, fail_if_pod=CRASHES)
    assert "CrashLoop" not in str(caught.value)
    watched = CRASHES & (lambda pod: [seen(pod)])
    call = in_background(factory.wait_until, lambda _: False, widget, fail_if_pod=watched)
    seen.until("web-")
    apply("Deployment", "crashes", owner=widget)
    with pytest.raises(ConditionFailedError):
        call.result()


def test_the_requests_for_a_report_do_not_grow_with_the_neighbours_that_are_broken(
    apply, cluster, group, factory, start, proxy
):
    for number in range(4):
        apply("Deployment", "hangs", f"other-{number}", owner=cluster.create_custom(group, f"w{number}"))
    apply("Deployment", "hangs", owner=(widget := cluster.create_custom(group, "front")))
    start("pods").wait_until(exists, count=5)
    for top, has_pod in ((cluster.create_custom(group, "childless"), False), (widget, True)):
        before = len(proxy.seen("list"))
        with pytest.raises(WaitTimeoutError) as caught:
            until_seen(factory, top)
        assert ("> pod web-" in str(caught.value)) == has_pod
        assert len([each for each in proxy.seen("list")[before:] if "/apis/apps/" in each.target]) <= 4


def test_the_failed_try_of_a_job_that_has_completed_is_no_cause(server, cluster, group, factory):
    widget = cluster.create_custom(group, "front")
    pod = {"containers": [{"name": "main", "image": "second-try"}], "restartPolicy": "Never"}
    job = {"apiVersion": "batch/v1", "kind": "Job", "spec": {"template": {"spec": pod}, "parallelism": 2}}
    job["metadata"] = {"name": "migrate", "ownerReferences": [reference_to(widget)]}
    with server.kubelet.fail(image="second-try", times=1):
        factory.wait_until(ready, server.apply(job, namespace=cluster.namespace))
    assert any(
        each.status.phase == "Failed" for each in factory.list_once("pods", namespace=cluster.namespace)
    )
    with pytest.raises(WaitTimeoutError) as caught:
        until_seen(factory, widget, fail_if_pod=lambda pod: pod.status.phase == "Failed")
    assert "pod migrate-" not in str(caught.value)


def test_the_pod_that_failed_the_wait_is_the_one_explained(apply, start, factory):
    web = apply("Deployment", "crashes", replicas=2)
    for name in names(start("pods").wait_until(CRASHES, count=2)):
        with pytest.raises(ConditionFailedError, match="Log of main") as caught:
            factory.wait_until(
                ready, web, fail_if_pod=lambda pod, name=name: pod.metadata.name == name, logs=1
            )
        assert set(re.findall(r"pod (web-\w+-\w{5})", str(caught.value))) == {name}
        assert str(caught.value).count("CrashLoopBackOff") <= 1


def test_logs_are_shown_when_asked_for(apply, start, factory, proxy):
    web = apply("Deployment", "crashes")
    end = r"\n    Log of main:\n    \| reading \\x1b\[31mconfig\n    \| panic: no database"
    with pytest.raises(ConditionFailedError, match=end) as caught:
        factory.wait_until(ready, web, fail_if_pod=CRASHES, logs=2)
    assert "| starting" not in str(caught.value)
    with pytest.raises(ConditionFailedError, match=end):
        start("pods").wait_until(ready, fail_if_pod=CRASHES, logs=2)

    def slow_logs(exchange):
        factory._registry.runtime.clock.ahead += 100 * (is_log := "/log?" in exchange.target)
        exchange.reset() if is_log else exchange.forward()

    proxy.always("list", slow_logs)
    with pytest.raises(ConditionFailedError, match=r"could not be read\. The report's time ran out"):
        factory.wait_until(ready, web, fail_if_pod=CRASHES, logs=2)
    with pytest.raises(ConfigError, match="logs must be a whole number from 0 to 1,000"):
        factory.wait_until(ready, web, logs=True)
