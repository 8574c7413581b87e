"""wait_until and wait_until_gone, and guarantee 5: waits miss nothing and invent nothing."""

import threading
from datetime import timedelta

import pytest
from kubernetes import client
from kubernetes.dynamic.resource import ResourceField

from informers import AmbiguousNameError, BacklogError, ConditionFailedError, SelectorError, WaitTimeoutError
from tests.support.cluster import unique
from tests.support.observe import anything, in_background, names


def ready(item):
    return item.data.get("ready") == "yes"


class Watching:
    """A condition that notes what it was shown."""

    def __init__(self, condition=ready):
        self.condition, self.seen, self.called = condition, [], threading.Event()

    def __call__(self, item):
        self.seen.append(item)
        self.called.set()
        return self.condition(item)


def started(maps, condition, **options):
    """A wait that has judged its first state."""
    call = in_background(maps.wait_until, condition, **options)
    assert condition.called.wait(60)
    return call


def test_a_name_gives_the_object_and_a_selector_the_list(cluster, maps):
    for name in ("b", "a"):
        cluster.create(name, {"app": "web"}, ready="yes")
    cluster.create("other")
    assert maps.wait_until(ready, name="a").metadata.name == "a"
    assert maps.wait_until(ready, name=f"{cluster.namespace}/b").metadata.name == "b"
    assert names(maps.wait_until(ready, label_selector="app=web", timeout=timedelta(minutes=1))) == ["a", "b"]


def test_a_target_that_does_not_exist_yet_is_waited_for(cluster, maps, proxy):
    condition = Watching()
    call = in_background(maps.wait_until, condition, name="late", timeout=None)
    proxy.wait_for("fresh", done=True)
    cluster.create("late", ready="yes")
    assert [call.result()] == condition.seen


def test_an_empty_selection_does_not_satisfy_wait_until(maps):
    condition = Watching(anything)
    maps.wait_for_sync()
    with pytest.raises(WaitTimeoutError, match=r"there are no configmaps in test-\w+ matching app=none"):
        maps.wait_until(condition, label_selector="app=none", timeout=0.05, fresh=False)
    assert condition.seen == []


def test_all_must_pass_at_the_same_moment(cluster, maps):
    cluster.create("a", ready="yes")
    cluster.create("b")
    call = started(maps, Watching())
    cluster.patch("a", ready="no")
    cluster.patch("b", ready="yes")
    cluster.patch("a", ready="yes", round="last")
    assert call.result()[0].data["round"] == "last"


def test_count_is_exact(cluster, maps):
    for name in "abc":
        cluster.create(name, ready="yes")
    call = started(maps, Watching(), count=2)
    cluster.delete("b")
    assert names(call.result()) == ["a", "c"]


def test_only_items_that_changed_are_checked_again(cluster, maps):
    for name in "abcd":
        cluster.create(name, ready="yes" if name != "c" else "no")
    condition = Watching()
    call = started(maps, condition)
    cluster.patch("a", touched="1")
    cluster.patch("c", ready="yes")
    call.result()
    assert names(condition.seen) == [*"abcd", "a", "c"]


def test_every_state_is_seen_in_order_however_brief(cluster, maps, proxy):
    cluster.create("a", step="0")
    condition = Watching(lambda item: item.data["step"] == "7")
    call = started(maps, condition, name="a")
    with proxy.events_held():
        for step in range(1, 10):
            cluster.patch("a", step=str(step))
    assert call.result().data["step"] == "7"
    assert [item.data["step"] for item in condition.seen] == [str(step) for step in range(8)]


def test_objects_join_and_leave_the_selection(cluster, maps):
    cluster.create("laggard", {"app": "web"})
    cluster.create("outsider", ready="yes")
    call = started(maps, Watching(), label_selector="app=web")
    cluster.patch("outsider", {"app": "web"})
    cluster.patch("laggard", {"app": "old"})
    assert names(call.result()) == ["outsider"]


def test_a_relist_that_swaps_one_unready_pod_for_another_never_satisfies_all_ready(cluster, start, proxy):
    cluster.create_pod("a-ready", phase="Running")
    cluster.create_pod("b-unready")
    pods = start("pods")
    call = started(pods, Watching(lambda pod: pod.status.phase == "Running"))
    lists = []
    future = pods.inform_on_condition(lambda items: lists.append(names(items)) or "c-unready" in names(items))
    future.wait_armed()
    with proxy.events_lost():
        cluster.delete("b-unready", "pods")
        cluster.create_pod("c-unready")
    future.result(60)
    cluster.set_status("c-unready", phase="Running")
    assert names(call.result()) == ["a-ready", "c-unready"]
    assert lists == [["a-ready", "b-unready"], ["a-ready", "c-unready"]]


def test_a_relist_that_recreates_a_name_never_shows_it_gone(cluster, maps, proxy):
    cluster.create("a")
    sizes = []
    future = maps.inform_on_condition(
        lambda items: sizes.append(len(items)) or all(map(ready, items)), name="a"
    )
    future.wait_armed()
    with proxy.events_lost():
        cluster.delete("a")
        cluster.create("a", ready="yes")
    future.result(60)
    assert sizes == [1, 1]


def test_a_name_is_followed_through_recreation(cluster, maps):
    cluster.create("a")
    call = started(maps, Watching(), name="a")
    cluster.delete("a")
    second = cluster.create("a", ready="yes")
    assert call.result().metadata.uid == second["metadata"]["uid"]


def test_a_uid_pins_one_object(cluster, maps):
    uid = cluster.create("a")["metadata"]["uid"]
    call = started(maps, Watching(), name="a", uid=uid)
    cluster.delete("a")
    cluster.create("a", ready="yes")
    with pytest.raises(ConditionFailedError, match=uid):
        call.result()
    with pytest.raises(ConditionFailedError, match=uid):
        maps.wait_until(ready, uid=uid)
    maps.wait_until_gone(name="a", uid=uid)


def test_a_pinned_object_that_leaves_the_labels_may_come_back(cluster, maps):
    uid = cluster.create("a", {"app": "web"})["metadata"]["uid"]
    call = started(maps, Watching(), uid=uid, label_selector="app=web")
    cluster.patch("a", {"app": "away"}, ready="yes")
    cluster.patch("a", {"app": "web"})
    assert call.result()[0].metadata.labels == {"app": "web"}


def test_wait_until_gone_waits_for_finalizers(cluster, maps):
    cluster.create("a", finalizers=["example.com/hold"])
    cluster.delete("a")
    assert maps.wait_until(anything, name="a").metadata.deletion_timestamp
    with pytest.raises(WaitTimeoutError, match=r"still 1 configmaps named a"):
        maps.wait_until_gone(name="a", timeout=0, fresh=False)
    cluster.call("PATCH", cluster.path(name="a"), {"metadata": {"finalizers": None}})
    maps.wait_until_gone(name="a")
    assert maps.get("a") is None


@pytest.mark.parametrize(
    "selector", ["status.phase=Running", "status.pod_ip=10.1.2.3", "status.podIPs.ip=10.1.2.3"]
)
def test_field_selectors_work_whether_or_not_the_server_knows_the_field(cluster, start, selector):
    pods = start("pods")
    cluster.create_pod("pending")
    cluster.create_pod("running")
    cluster.set_status("running", phase="Running", podIP="10.1.2.3", podIPs=[{"ip": "10.1.2.3"}])
    assert names(pods.wait_until(anything, field_selector=selector)) == ["running"]
    cluster.delete("running", "pods")
    pods.wait_until_gone(field_selector=selector)
    assert names(pods.list()) == ["pending"]


def test_fail_if_ends_the_wait_at_once(cluster, maps):
    cluster.create("a")
    call = started(maps, Watching(), fail_if=lambda item: item.data.get("ready") == "never")
    cluster.patch("a", ready="never")
    with pytest.raises(
        ConditionFailedError, match=r"a +fail_if: it is accepted by `lambda item: item"
    ) as caught:
        call.result()
    assert names(caught.value.objects) == ["a"]


def test_a_condition_that_raises_fails_its_own_wait_only(cluster, maps):
    cluster.create("a", ready="yes")
    with pytest.raises(ZeroDivisionError):
        maps.wait_until(lambda _: 1 / 0)
    assert maps.wait_until(ready)


def test_a_name_in_two_namespaces_is_refused(cluster, factory):
    label, other = {"test": unique("t")}, cluster.new_namespace()
    cluster.create("twin", label)
    cluster.create("twin", label, other)
    maps = factory.informer("configmaps", label_selector=label)
    for call in (
        lambda: maps.wait_until(anything, name="twin"),
        lambda: maps.wait_until_gone(name="twin"),
        lambda: maps.get("twin"),
    ):
        with pytest.raises(AmbiguousNameError, match="exists in 2 namespaces"):
            call()
    assert maps.wait_until(anything, name="twin", namespace=other).metadata.namespace == other


def test_a_wait_that_falls_too_far_behind_fails_rather_than_skip_states(cluster, maps, gate, size_limits):
    size_limits.wait_backlog = 3
    cluster.create("a")
    call = in_background(maps.wait_until, gate)
    gate.wait_until_reached()
    with maps.events() as events:
        for step in range(5):
            cluster.patch("a", step=str(step))
        next(event for event in events if event.object.data.get("step") == "4")
    gate.open()
    with pytest.raises(BacklogError, match="3 changes behind"):
        call.result()


def test_a_slow_condition_is_not_run_on_past_the_deadline(cluster, maps, clock):
    for name in "abc":
        cluster.create(name)
    maps.wait_until(anything, count=3)
    condition = Watching(lambda _: setattr(clock, "ahead", 100) or True)
    with pytest.raises(WaitTimeoutError, match="still being checked"):
        maps.wait_until(condition, fresh=False)
    assert len(condition.seen) == 1


def test_a_conditions_exception_says_which_object_it_was_about(cluster, maps):
    cluster.create("a")
    with pytest.raises(TypeError) as raised:
        maps.wait_until(lambda each: each.metadata.generation > 1)
    assert raised.value.__notes__ == [f"The wait was checking ConfigMap {cluster.namespace}/a."]


def test_a_wait_with_no_time_makes_one_check_of_fresh_state(cluster, factory, maps, proxy):
    cluster.create("a", state="old")
    with proxy.events_held():
        cluster.patch("a", state="new")
        is_new = lambda item: item.data["state"] == "new"  # noqa: E731
        call = in_background(maps.wait_until, is_new, name="a", timeout=0)
        proxy.wait(lambda: call.done() or any(read.done for read in proxy.seen("fresh")))
    assert is_new(call.result())
    assert factory.wait_until(is_new, "cm/a", namespace=cluster.namespace, timeout=0)
    maps.wait_until_gone(name="b", timeout=0)
    with pytest.raises(WaitTimeoutError, match="after 0 s: 0 of 1 configmaps"):
        maps.wait_until(lambda item: False, timeout=0)


def test_that_check_ends_with_a_read_that_fails(maps, proxy):
    proxy.always("fresh", lambda exchange: exchange.refuse(500, message="no quorum"))
    with pytest.raises(WaitTimeoutError, match=r"(?s)after 0 s: the server has not confirmed.*no quorum"):
        maps.wait_until(anything, timeout=0)


def test_that_check_waits_for_the_server_no_longer_than_a_lookup_does(start, proxy):
    proxy.always("fresh", lambda exchange: exchange.hang())
    with pytest.raises(WaitTimeoutError, match=r"after 0\.2 s: the (server has not confirmed|first list)"):
        start(sync_timeout=0.2).wait_until(anything, timeout=0)


def test_an_official_model_of_a_selector_selects(cluster, maps):
    cluster.create("a", labels={"app": "web", "tier": "1"}), cluster.create("b", labels={"app": "web"})
    tier = client.V1LabelSelectorRequirement(key="tier", operator="In", values=["1"])
    selector = client.V1LabelSelector(match_labels={"app": "web"}, match_expressions=[tier])
    assert names(maps.wait_until(bool, label_selector=selector, count=1)) == ["a"]
    with pytest.raises(SelectorError):
        maps.list(label_selector=ResourceField({"matchLabels": {"app": "db"}}))
