"""With no wait to notice it, a cache that has gone wrong still heals, or shows an error."""

import json

import pytest

from tests.support.cluster import CRDS, unique
from tests.support.observe import eventually, record
from tests.support.proxy import status_body


def swallow(exchange):
    """It passes nothing on, but ends when the server does."""
    exchange.muted = True
    exchange.forward()


@pytest.mark.parametrize("stall", [lambda exchange: (exchange.start(), exchange.hang()), swallow])
def test_a_stalled_watch_is_found_out_after_one_idle_timeout(cluster, start, proxy, timings, stall):
    timings.trial_watch = 1
    proxy.always("watch", stall)
    recorder = record(maps := start(idle_timeout=1))
    proxy.wait_for("watch")
    cluster.create("a")
    assert recorder.next(1) == ["ADDED a"]
    assert "delivered nothing" in str(maps.status.last_error)
    # The second watch is a short one, to see whether a new connection helps.
    kinds = [each.kind for each in proxy.exchanges if each.kind in ("list", "watch")]
    assert kinds[:4] == ["list", "watch", "watch", "list"]


def test_a_quiet_watch_without_bookmarks_is_renewed_before_it_looks_stalled(
    cluster, start, proxy, size_limits
):
    size_limits.small_cache = 0
    cluster.create("a")
    proxy.always("watch", swallow)
    maps = start(idle_timeout=1.5)
    proxy.wait_for("watch", 4)
    assert [each.kind for each in proxy.exchanges][:7] == ["list", "watch", "probe", "fresh", *["watch"] * 3]
    assert (maps.status.lists, maps.status.errors) == (1, 0)


def test_a_gateway_that_ends_stalled_watches_does_not_hide_them(
    cluster, start, proxy, clock, timings, size_limits, gate
):
    size_limits.small_cache, timings.silent_watch, timings.trial_watch = -1, 0.2, 0.3
    proxy.on("watch", lambda exchange: (exchange.start(), gate(), exchange.end()))
    proxy.always("watch", lambda exchange: (exchange.start(), exchange.hang()))
    recorder = record(maps := start())
    eventually(lambda: maps.status.connected)
    cluster.create("a")
    clock.ahead += 60
    gate.open()
    assert recorder.next(1) == ["ADDED a"]


def schema(*fields):
    spec = {"type": "object", "properties": {name: {"type": "string"} for name in fields}}
    return {"type": "object", "properties": {"spec": spec}}


@pytest.fixture
def group(cluster):
    cluster.create_crd(group := f"{unique('g')}.example.com", schema=schema("size"))
    cluster.create_custom(group, "a", spec={"size": "1"})
    return group


def set_colour(cluster, group):
    path = cluster.path("widgets", "a", api=f"/apis/{group}/v1")
    return "colour" in cluster.call("PATCH", path, {"spec": {"colour": "red"}})["spec"]


def add_colour(cluster, group, **more):
    version = {"name": "v1", "served": True, "storage": True}
    version["schema"] = {"openAPIV3Schema": schema("size", "colour")}
    version["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["colour"] |= more
    cluster.call("PATCH", f"{CRDS}/widgets.{group}", {"spec": {"versions": [version]}})


def test_a_property_that_is_added_to_a_schema_and_set_at_once_reaches_the_cache(cluster, start, proxy, group):
    recorder = record(widgets := start(f"widgets.{group}"))
    proxy.open_watch()
    add_colour(cluster, group)
    eventually(lambda: set_colour(cluster, group))
    while recorder.take(1)[0].object.spec.colour != "red":
        pass
    assert widgets.get("a").spec.colour == "red"


def test_the_other_objects_get_its_default(cluster, start, proxy, group):
    cluster.create_custom(group, "b", spec={"size": "1"})
    widgets = start(f"widgets.{group}")
    proxy.open_watch()
    add_colour(cluster, group, default="blue")
    eventually(lambda: set_colour(cluster, group))
    eventually(lambda: [each.spec.colour for each in widgets.list()] == ["red", "blue"])


@pytest.mark.parametrize("history", ["kept", "lost"])
def test_an_event_that_was_pruned_by_an_old_schema_is_corrected(cluster, start, proxy, group, history):
    def prune(exchange):
        def send(line):
            (event := json.loads(line))["object"].get("spec", {}).pop("colour", None)
            exchange.send(event)

        exchange.forward(each_line=send)

    add_colour(cluster, group)
    cluster.create_custom(group, "b")
    eventually(lambda: cluster.request("GET", cluster.path("widgets", api=f"/apis/{group}/v1")).status == 200)
    proxy.always("watch", prune)
    recorder = record(start(f"widgets.{group}"))
    watch = proxy.open_watch()
    eventually(lambda: set_colour(cluster, group))
    cluster.call("DELETE", cluster.path("widgets", "b", api=f"/apis/{group}/v1"))
    assert recorder.next(4)[2:] == ["MODIFIED a", "DELETED b"]
    proxy._rules.clear()
    if history == "lost":
        proxy.on("watch", lambda it: it.stream({"type": "ERROR", "object": status_body(410, "Expired")}))
    proxy.open_watch().reset() if watch.done else watch.reset()
    (event,) = recorder.take(1)
    assert (event.old.spec.colour, event.object.spec.colour) == (None, "red")
    cluster.create_custom(group, "c")
    assert recorder.until("c") == []
