"""Versions that expire, repeat or go backwards, and kinds that change under the informer."""

import json

import pytest

from informers import ListSemantic
from tests.support.cluster import CRDS, unique
from tests.support.observe import anything, eventually, names, record, versions
from tests.support.proxy import status_body


@pytest.mark.parametrize(
    "expire",
    [
        lambda exchange: exchange.stream({"type": "ERROR", "object": status_body(410, "Expired")}),
        lambda exchange: exchange.refuse(410, "Gone"),
    ],
    ids=["as an event", "as a status"],
)
def test_410_means_one_relist_and_exactly_the_difference(cluster, start, proxy, expire, caplog):
    cluster.create("stays"), cluster.create("goes")
    maps = start()
    recorder = record(maps)
    recorder.take(2)
    watch = proxy.open_watch()
    watch.muted = True
    cluster.delete("goes"), cluster.create("comes")
    proxy.on("watch", expire)
    watch.reset()
    assert recorder.next(2) == ["DELETED goes", "ADDED comes"]
    cluster.create("marker")
    assert recorder.until("marker") == []
    assert (versions(maps.list()), len(proxy.seen("list"))) == (cluster.versions(), 2)


@pytest.mark.parametrize(("expiries", "limits"), [(1, ["2", "2"]), (2, ["2", "2", None])])
def test_an_expired_page_token_starts_the_list_again(cluster, start, proxy, expiries, limits):
    for name in "abcde":
        cluster.create(name)

    def expire(exchange):
        cluster.request("DELETE", cluster.path(name="a"))
        exchange.respond(410, status_body(410, "Expired") | {"metadata": {"continue": "replacement"}})

    proxy.on("page", expire, times=expiries)
    assert names(start(page_size=2).list()) == ["b", "c", "d", "e"]
    assert [exchange.query.get("limit") for exchange in proxy.seen("list")] == limits
    assert not any("replacement" in exchange.target for exchange in proxy.exchanges)


def test_bookmarks_move_the_version_and_fire_nothing(cluster, start, proxy):
    maps = start(watch_timeout=4)  # the server sends one shortly before the end
    recorder = record(maps)
    maps.wait_for_sync()
    elsewhere = int(cluster.create_pod("another-kind")["metadata"]["resourceVersion"])
    proxy.wait(lambda: any(int(watch.query["resourceVersion"]) >= elsewhere for watch in proxy.seen("watch")))
    assert (maps.status.events, maps.status.lists) == (0, 1)
    cluster.create("marker")
    assert recorder.until("marker") == []


def test_a_server_that_says_too_large_is_read_consistently(cluster, start, proxy):
    maps = start(list_semantic=ListSemantic.ANY)
    too_large = status_body(504, "Timeout", "Timeout: Too large resource version: 9, current: 1")
    proxy.open_watch()
    proxy.on("watch", lambda exchange: exchange.stream({"type": "ERROR", "object": too_large}))
    proxy.open_watch().reset()
    assert proxy.wait_for("list", 2).query == {"limit": "500"}
    cluster.create("a")
    assert maps.wait_until(anything, name="a")


def test_events_that_a_gateway_repeats_are_delivered_once(cluster, start, proxy):
    proxy.on("watch", lambda exchange: exchange.forward(each_line=lambda line: exchange.send(line * 2)))
    recorder = record(start())
    proxy.open_watch()
    cluster.create("a"), cluster.patch("a", n="1"), cluster.delete("a"), cluster.create("marker")
    assert recorder.until("marker") == ["ADDED a", "MODIFIED a", "DELETED a"]
    assert len(proxy.seen("list")) == 1


def test_an_old_event_never_takes_the_cache_back(cluster, start, proxy):
    lines = []

    def replay_the_first(exchange):
        def send(line):
            lines.extend([line] if b"BOOKMARK" not in line else [])
            exchange.send(line + lines[0] if b"DELETED" in line else line)

        exchange.forward(each_line=send)

    proxy.on("watch", replay_the_first)
    maps = start()
    recorder = record(maps)
    proxy.open_watch()
    cluster.create("a"), cluster.delete("a")
    proxy.wait_for("list", 2)
    cluster.create("marker")
    assert recorder.until("marker") == ["ADDED a", "DELETED a"]


def test_versions_that_are_not_numbers_work(cluster, start, proxy):
    """Aggregated APIs may have such."""

    def opaque(exchange):
        target = exchange.target.replace("resourceVersion=v", "resourceVersion=")

        def rename(text):
            return text.replace(b'"resourceVersion":"', b'"resourceVersion":"v')

        if exchange.kind == "watch":
            exchange.forward(target, each_line=lambda line: exchange.send(rename(line)))
        else:
            exchange.respond(200, rename(json.dumps(exchange.fetch(target), separators=(",", ":")).encode()))

    proxy.always("list watch probe fresh", opaque)
    maps = start()
    cluster.create("a", n="1")
    assert maps.wait_until(anything, name="a").metadata.resource_version.startswith("v")
    proxy.open_watch().reset()
    cluster.patch("a", n="2")
    assert maps.wait_until(anything, name="a").data["n"] == "2"
    cluster.delete("a")
    maps.wait_until_gone()


def test_a_delete_that_carries_the_objects_last_version_is_applied(cluster, start, proxy):
    old = cluster.create("a")
    cluster.create("b")
    proxy.on("watch", lambda e: (e.start(), e.send({"type": "DELETED", "object": old}), e.hang()))
    maps = start()
    maps.wait_until_gone(name="a", fresh=False)
    assert (names(maps.list()), maps.status.lists) == (["b"], 1)


def test_objects_that_the_models_would_refuse_are_cached(cluster, start, proxy):
    for name in "abc":
        cluster.create_pod(name)

    def spoil(exchange):
        reply = exchange.fetch()
        a, b, c = reply["items"]
        a["status"]["phase"], b["spec"]["containers"], c["spec"]["new"] = "Dreaming", None, {"x": 1}
        b["metadata"]["labels"], c["metadata"]["labels"] = None, {"odd": None}
        exchange.respond(200, reply)

    proxy.on("list", spoil)
    a, b, c = start("pods").list()
    assert (a.status.phase, b.spec.containers, c.spec.new.x) == ("Dreaming", [], 1)


def test_the_informer_follows_a_crd_that_is_edited_deleted_and_created_again(cluster, factory, quick_retries):
    group = f"{unique('g')}.example.com"
    schema = {
        "type": "object",
        "properties": {"spec": {"type": "object", "properties": {"size": {"type": "integer"}}}},
    }
    cluster.create_crd(group, schema=schema)
    cluster.create_custom(group, "a", spec={})
    widgets = factory.informer(f"widgets.{group}", namespace=cluster.namespace)
    recorder = record(widgets)
    assert recorder.next(1) == ["ADDED a"]

    crd = cluster.call("GET", f"{CRDS}/widgets.{group}")
    crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["spec"]["properties"]["size"][
        "default"
    ] = 3
    cluster.call("PATCH", f"{CRDS}/widgets.{group}", {"spec": crd["spec"]})
    eventually(lambda: widgets.status.watches > 1)
    cluster.create_custom(group, "b", spec={})
    # The default shows on reads with no new version. It is the relist that makes an update of it.
    assert sorted(recorder.next(2)) == ["ADDED b", "MODIFIED a"]
    assert widgets.wait_until(lambda widget: widget.spec.size == 3, count=2)

    cluster.call("DELETE", f"{CRDS}/widgets.{group}")
    assert sorted(recorder.next(2)) == ["DELETED a", "DELETED b"]
    eventually(lambda: getattr(widgets.status.last_error, "status", None) == 404)

    cluster.create_crd(group)
    cluster.create_custom(group, "c")
    assert recorder.next(1) == ["ADDED c"]
    eventually(lambda: widgets.status.last_error is None)


@pytest.mark.parametrize("dropped", ["DELETED", "MODIFIED", "ADDED"])
@pytest.mark.parametrize("busy", [False, True], ids=["read at the last event", "read past it"])
def test_a_wait_notices_an_event_that_the_watch_left_out(
    cluster, start, proxy, dropped, busy, caplog, timings
):
    """etcd 3.4.16 really does this, to a delete at just the revision that it compacts to."""

    def pass_on(exchange, line):
        is_lost = dropped.encode() in line and b'"lost"' in line
        if not is_lost and b"BOOKMARK" not in line:
            exchange.send(line)

    proxy.always("watch", lambda e: e.forward(each_line=lambda line: pass_on(e, line)))
    if dropped != "ADDED":
        cluster.create("lost")
    maps = start()
    proxy.open_watch()
    {"DELETED": cluster.delete, "MODIFIED": lambda name: cluster.patch(name, n="1"), "ADDED": cluster.create}[
        dropped
    ]("lost")
    last_event = {"resourceVersion": cluster.create("later")["metadata"]["resourceVersion"]}
    eventually(lambda: maps.get("later"))
    if busy:
        # The watch never gets to the read's version, so only its lag gives it away.
        cluster.create_pod("of-another-kind")
        timings.lagging_watch = 0.1
        timings.watchdog_interval = 0.05
    else:
        # The server writes leases of its own at any time.
        proxy.on("fresh", lambda e: e.respond(200, e.fetch() | {"metadata": last_event}))
    assert versions(maps.wait_until(anything)) == versions(maps.list()) == cluster.versions()
    assert maps.status.lists == 2
    assert caplog.text.count("missed a change") == 1


def test_a_crd_deleted_unseen_takes_its_objects_out_of_the_cache(cluster, start, proxy, quick_retries):
    group = f"{unique('g')}.example.com"
    cluster.create_crd(group)
    cluster.create_custom(group, "a")
    widgets = start(f"widgets.{group}")
    recorder = record(widgets)
    with proxy.events_lost():
        cluster.call("DELETE", f"{CRDS}/widgets.{group}")
        eventually(lambda: cluster.request("GET", f"/apis/{group}/v1/widgets").status == 404)
    assert recorder.next(2) == ["ADDED a", "DELETED a"]
    widgets.wait_until_gone()


def test_a_selected_list_with_a_low_version_is_no_restore(cluster, maps, proxy):
    """Some aggregated APIs give a list the version of its newest item."""
    old = cluster.create("old")["metadata"]["resourceVersion"]
    cluster.create("new")
    maps.wait_until(anything, count=2)
    proxy.always("fresh", lambda e: e.respond(200, e.fetch() | {"metadata": {"resourceVersion": old}}))
    assert maps.wait_until(anything, name="old", timeout=20)
    assert maps.status.lists == 1


def test_a_read_from_a_future_that_was_lost_does_not_hide_later_events(cluster, maps, proxy, timings):
    timings.lagging_watch = 0.1
    proxy.on("fresh", lambda e: e.respond(200, e.fetch() | {"metadata": {"resourceVersion": "99999999"}}))
    future = maps.inform_on_condition(len)
    future.wait_armed()
    cluster.create("a")
    assert names(future.result(20)) == ["a"]


@pytest.mark.parametrize("lie", ["replays", "disorders"])
def test_a_watch_that_delivers_and_fails_at_once_is_not_repeated_in_a_tight_loop(
    cluster, start, proxy, delays, lie
):
    def event(name, version):
        metadata = {"name": name, "namespace": cluster.namespace, "uid": name, "resourceVersion": version}
        return {"type": "ADDED", "object": {"metadata": metadata}}

    def answer(exchange):
        if lie == "replays":
            exchange.stream(event("a", "x1"), event("b", "x2"))
        else:
            exchange.stream(event("a", str(int(exchange.query["resourceVersion"]) + 1)), event("b", "1"))

    proxy.always("watch", answer)
    start()
    proxy.wait_for("watch", 5)
    assert max(delays, default=0) > 0.4
