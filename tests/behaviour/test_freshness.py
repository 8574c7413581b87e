"""Guarantee 4: a wait never settles on a state older than the call."""

import queue

import pytest

from informers import ConditionFailedError, ListSemantic, WaitTimeoutError
from tests.support.cluster import CRDS, unique
from tests.support.observe import anything, eventually, in_background, names, running
from tests.support.proxy import PATIENCE, status_body


def state_is(state):
    return lambda item: item.data["state"] == state


def answering_after(gate):
    """The server is asked at once, and its reply is passed on late."""

    def answer(exchange):
        reply = exchange.fetch()
        gate()
        exchange.respond(200, reply)

    return answer


@pytest.fixture
def call_while_held(proxy):
    """Starts a wait, and returns once its read is answered. Events stay held until the `with` ends."""

    def call(method, *args, **kwargs):
        reads = len(proxy.seen("fresh"))
        started = in_background(method, *args, **kwargs)
        proxy.wait_for("fresh", reads + 1, done=True)
        return started

    return call


def test_a_wait_for_the_state_before_a_patch_does_not_pass(cluster, maps, proxy, call_while_held):
    cluster.create("a", state="old")
    maps.wait_until(anything)
    with proxy.events_held():
        cluster.patch("a", state="new")
        assert maps.wait_until(state_is("old"), name="a", fresh=False)  # the cache is stale indeed
        call = call_while_held(maps.wait_until, state_is("old"), name="a")
    again = cluster.patch("a", state="old")
    assert call.result().metadata.resource_version == again["metadata"]["resourceVersion"]


def test_wait_until_gone_does_not_pass_for_an_object_just_created(cluster, maps, proxy):
    with proxy.events_held():
        cluster.create("a")
        maps.wait_until_gone(name="a", fresh=False)
        call = in_background(lambda: (maps.wait_until_gone(name="a"), maps.status.resource_version)[1])
        proxy.wait_for("fresh", done=True)
        with pytest.raises(WaitTimeoutError):
            maps.wait_until_gone(name="a", timeout=0.3)
    last = cluster.patch("a", state="still here")
    cluster.delete("a")
    assert int(call.result()) > int(last["metadata"]["resourceVersion"])


def test_an_object_created_and_deleted_before_the_call_is_history(cluster, maps, proxy, call_while_held):
    with proxy.events_held():
        cluster.create("a", state="ghost")
        cluster.delete("a")
        call = call_while_held(maps.wait_until, anything, name="a")
    cluster.create("a", state="real")
    assert call.result().data["state"] == "real"


def test_a_stale_state_cannot_fail_a_wait_either(cluster, maps, proxy, call_while_held):
    cluster.create("a", state="broken")
    maps.wait_until(anything)
    with proxy.events_held():
        cluster.patch("a", state="fine")
        uid = cluster.create("b", state="fine")["metadata"]["uid"]
        repaired = call_while_held(maps.wait_until, anything, name="a", fail_if=state_is("broken"))
        pinned = call_while_held(maps.wait_until, anything, uid=uid)
        with pytest.raises(ConditionFailedError):
            maps.wait_until(anything, name="a", fail_if=state_is("broken"), fresh=False)
    assert repaired.result().data["state"] == "fine"
    assert names(pinned.result()) == ["b"]


def test_a_wait_needs_no_event_when_the_cache_equals_the_read(cluster, maps, proxy):
    cluster.create("a")
    maps.wait_until(anything)
    with proxy.events_held():
        cluster.create_pod("moves-the-version-on")
        cluster.create("outside-the-selection")
        assert maps.wait_until(anything, name="a")


def test_states_after_the_read_are_not_lost_while_its_reply_is_on_the_way(cluster, maps, proxy, gate):
    cluster.create("a", state="start")
    proxy.on("fresh", answering_after(gate))
    call = in_background(maps.wait_until, state_is("brief"), name="a")
    gate.wait_until_reached()
    cluster.patch("a", state="brief")
    cluster.patch("a", state="end")
    maps.wait_until(state_is("end"), fresh=False)
    gate.open()
    assert call.result().data["state"] == "brief"


def test_a_read_that_began_before_the_call_does_not_count(cluster, maps, proxy, gate):
    cluster.create("a", state="old")
    maps.wait_until(anything)
    proxy.on("fresh", answering_after(gate))
    with proxy.events_held():
        early = maps.inform_on_condition(anything)
        gate.wait_until_reached()
        cluster.patch("a", state="new")
        late = maps.inform_on_condition(anything)
        gate.open()
        assert early.result(60)[0].data["state"] == "old"
    assert late.result(60)[0].data["state"] == "new"


def test_waits_called_before_a_read_share_it(cluster, maps, proxy, gate, timings):
    timings.slow_read = 1000
    proxy.on("fresh", lambda exchange: (gate(), exchange.forward()))
    first = maps.inform_on_condition(anything)
    gate.wait_until_reached()
    futures = [maps.inform_on_condition(anything, name=f"name-{index}") for index in range(50)]
    gate.open()
    assert [future.result(60) for future in [first, *futures]] == [[]] * 51
    assert len(proxy.seen("fresh")) == 2


def test_the_read_covers_just_the_selection_within_the_scope(cluster, factory, proxy):
    maps = factory.informer("configmaps", label_selector="team=a")
    maps.wait_until_gone(name="x", namespace=cluster.namespace, label_selector="app=web")
    read = proxy.wait_for("fresh")
    assert f"/namespaces/{cluster.namespace}/configmaps?" in read.target
    assert read.query == {
        "labelSelector": "app=web,team=a",
        "fieldSelector": "metadata.name=x",
        "limit": "500",
    }


def test_a_stale_first_list_does_not_count(cluster, start, proxy, call_while_held):
    cluster.create("a", state="old")
    stale = cluster.call("GET", cluster.path())
    cluster.patch("a", state="new")
    proxy.on("list", lambda exchange: exchange.respond(200, stale))
    with proxy.events_held():
        maps = start(list_semantic=ListSemantic.ANY)
        call = call_while_held(maps.wait_until, anything, name="a")
        assert maps.get("a").data["state"] == "old"
    assert call.result().data["state"] == "new"


@pytest.mark.parametrize("server_does", ["ignore", "refuse"])
def test_a_name_works_where_the_server_cannot_select_by_it(cluster, maps, proxy, server_does):
    def without_names(exchange):
        if server_does == "refuse" and "fieldSelector" in exchange.query:
            exchange.refuse(400, "BadRequest", "field label not supported: metadata.name")
        else:
            exchange.forward(exchange.target.replace("fieldSelector", "ignored"))

    proxy.always("fresh", without_names)
    cluster.create("a", state="wanted")
    maps.wait_until(anything, fresh=False)
    with proxy.events_held():
        cluster.create("b", state="other")
        assert maps.wait_until(anything, name="a").data["state"] == "wanted"


def test_a_read_that_fails_is_retried_and_named_in_a_timeout(cluster, maps, proxy):
    cluster.create("a")
    rule = proxy.always("fresh", lambda exchange: exchange.refuse(500, message="no quorum"))
    future = maps.inform_on_condition(anything)
    proxy.wait_for("fresh", 2)
    with pytest.raises(WaitTimeoutError, match=r"(?s)has not confirmed.*no quorum"):
        future.wait_armed(timeout=0)
    rule.remove()
    assert names(future.result(60)) == ["a"]


@pytest.fixture
def quick_checks(timings):
    timings.watchdog_interval = 0.02


def test_a_watch_that_lags_behind_the_read_is_replaced(cluster, maps, proxy, quick_checks, timings):
    timings.lagging_watch = 0.2
    timings.silent_watch = 1000
    proxy.open_watch().muted = True
    cluster.create("a")
    assert maps.wait_until(anything, name="a")


def test_a_silent_watch_is_replaced_while_anyone_waits(cluster, maps, proxy, quick_checks, timings):
    future = maps.inform_on_condition(len)
    future.wait_armed()
    proxy.open_watch().muted = True
    cluster.create("a")
    timings.silent_watch = 0.2
    assert names(future.result(30)) == ["a"]
    assert eventually(lambda: maps.status.watches >= 2)
    assert (maps.status.lists, maps.status.errors) == (1, 0)


def test_a_list_gets_past_watches_that_never_deliver(cluster, start, proxy, quick_checks, timings):
    timings.lagging_watch = 0.1
    proxy.always("watch", lambda exchange: (exchange.start(), exchange.hang()))
    maps = start()
    maps.wait_for_sync()
    cluster.create("a")
    assert maps.wait_until(anything, name="a")
    assert maps.status.events == 0


def test_a_list_that_starts_a_new_epoch_may_still_be_older_than_the_call(
    cluster, maps, proxy, gate, call_while_held
):
    cluster.create("a", state="old")
    maps.wait_until(anything)
    too_large = status_body(504, "Timeout", "Too large resource version")
    proxy.on("watch", lambda exchange: exchange.stream({"type": "ERROR", "object": too_large}))
    proxy.on("list", answering_after(gate))
    proxy.open_watch().reset()
    gate.wait_until_reached()
    cluster.patch("a", state="new")
    call = call_while_held(maps.wait_until, anything, name="a")
    gate.open()
    assert call.result().data["state"] == "new"


@pytest.mark.parametrize("fault", [lambda e: e.refuse(500), lambda e: e.hang()], ids=["fails", "hangs"])
def test_a_failing_read_holds_up_no_other_wait(start, proxy, fault, timings):
    timings.first_read_timeout = 1000
    proxy.always(
        "fresh", lambda exchange: fault(exchange) if "%3Dbad-" in exchange.target else exchange.forward()
    )
    maps = start(idle_timeout=1000)
    bad = [maps.inform_on_condition(anything, name=f"bad-{index}") for index in range(3)]
    proxy.wait_for("fresh")
    for future in [maps.inform_on_condition(anything, name=f"good-{index}") for index in range(4)]:
        assert future.result(30) == []
    assert all(future.cancel() for future in bad)
    proxy.wait(lambda: all(exchange.done for exchange in proxy.seen("fresh")), timeout=30)


def test_while_anyone_waits_watches_are_short_enough_to_end_with_a_bookmark(maps, proxy, timings):
    """Cutting each for silence would let the version expire, and the wait lose states to a relist."""
    future = maps.inform_on_condition(len)
    proxy.open_watch().reset()
    assert int(proxy.wait_for("watch", 2).query["timeoutSeconds"]) < timings.silent_watch
    future.cancel()
    proxy.open_watch().reset()
    assert int(proxy.wait_for("watch", 3).query["timeoutSeconds"]) > 200


def test_objects_are_gone_with_their_crd(cluster, start, proxy):
    group = f"{unique('g')}.example.com"
    cluster.create_crd(group)
    widgets = start(f"widgets.{group}")
    widgets.wait_for_sync()
    rule = proxy.always("fresh", lambda exchange: exchange.respond(404, b"404 page not found"))
    with proxy.events_held():
        cluster.create_custom(group, "a")
        gone = in_background(widgets.wait_until_gone)
        proxy.wait_for("fresh", 2)
        assert not gone.done()  # a gateway's 404 proves nothing
    rule.remove()
    cluster.call("DELETE", f"{CRDS}/widgets.{group}")
    gone.result()
    eventually(lambda: cluster.request("GET", f"/apis/{group}/v1/widgets").status == 404)
    widgets.wait_until_gone(timeout=30)


def test_what_went_with_its_crd_before_the_call_is_history(cluster, start, proxy):
    group = f"{unique('g')}.example.com"
    cluster.create_crd(group)
    widgets = start(f"widgets.{group}")
    proxy.open_watch()
    with proxy.events_held():
        cluster.create_custom(group, "ghost")
        cluster.call("DELETE", f"{CRDS}/widgets.{group}")
        eventually(lambda: cluster.request("GET", f"/apis/{group}/v1/widgets").status == 404)
        future = widgets.inform_on_condition(len)
        future.wait_armed()
    cluster.create_crd(group)
    cluster.create_custom(group, "real")
    assert names(future.result(60)) == ["real"]


def test_a_second_read_hides_nothing_that_came_after_the_first(cluster, factory, start, proxy):
    lines = queue.SimpleQueue()
    proxy.on("watch", lambda exchange: exchange.forward(each_line=lines.put))
    maps, watch = start(), proxy.open_watch()
    cluster.create("before"), cluster.delete("before"), cluster.create_pod("moves-the-version-on")
    future = maps.inform_on_condition(len)
    future.wait_armed()
    cluster.create("after"), cluster.delete("after"), cluster.create_pod("moves-it-again")
    watch.send(lines.get(timeout=PATIENCE))  # an event from before the first read leads to a second
    proxy.wait_for("fresh", 2, done=True)
    watch.send(lines.get(timeout=PATIENCE))
    (link,) = running(factory)[0].router.all()
    eventually(lambda: maps.status.events == 2 and link.is_ready)
    for _ in range(2):
        watch.send(lines.get(timeout=PATIENCE))
    assert names(future.result(10)) == ["after"]


def test_a_name_that_the_server_refuses_is_not_taken_for_a_wrong_cache(cluster, maps, proxy):
    cluster.create("a"), maps.catch_up(cluster.create("b"))
    proxy.always("fresh", lambda it: it.refuse(400) if "fieldSelector" in it.query else it.forward())
    assert maps.wait_until(anything, name="a")
    assert maps.status.lists == 1
