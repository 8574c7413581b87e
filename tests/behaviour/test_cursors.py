"""`since=`: the changes that a process missed while it was down."""

import contextlib
import pickle

import pytest

from informers import ConfigError, CursorExpiredError, InformerFactory, NotSyncedError, Shard
from informers.kinds import ConfigMap
from tests.support.observe import (
    Recorder,
    eventually,
    in_background,
    lines,
    on_a_loop,
    record,
    subscriptions,
    synced_cursor,
)
from tests.support.proxy import PATIENCE, status_body

fake_only = pytest.mark.parametrize("server", ["fake"], indirect=True)


def take(events, count):
    return [next(events) for _ in range(count)]


@pytest.fixture
def restart(server, cluster):
    """A new process's informer."""
    with contextlib.ExitStack() as stack:

        def restart(resource="configmaps", **options):
            factory = stack.enter_context(InformerFactory(kubeconfig=server.kubeconfig))
            return factory.informer(resource, **{"namespace": cluster.namespace} | options)

        yield restart


@pytest.fixture
def resume(cluster, restart):
    """The events from a cursor up to now."""

    def resume(cursor, scope=None, **options):
        informer = restart(**scope or {})
        informer.wait_for_sync()
        with informer.events(since=cursor, timeout=PATIENCE, **options) as events:
            cluster.create("zz-end", {"app": "web"})
            found = list(iter(lambda: (it := next(events)).object.metadata.name != "zz-end" and it, False))
        cluster.delete("zz-end")
        return found

    return resume


def test_a_pod_that_failed_and_went_meanwhile_is_seen_and_then_the_shared_cache_follows(cluster, restart):
    cluster.create_pod("steady", phase="Running")
    cluster.create_pod("job", phase="Running")
    cursor = synced_cursor(restart("pods"))
    cluster.set_status("job", phase="Failed")
    cluster.delete("job", "pods")
    cluster.create_pod("next")
    pods, seen = restart("pods"), []
    pods.add_handler(on_event=seen.append, since=cursor).wait_for_sync()
    failed, *_, deleted, added = seen
    assert (failed.old.status.phase, failed.object.status.phase) == ("Running", "Failed")
    assert (lines([deleted, added]), deleted.inferred, added.initial) == (
        ["DELETED job", "ADDED next"],
        False,
        False,
    )
    cluster.set_status("next", phase="Running")
    eventually(lambda: seen[-1] is not added)
    assert (seen[-1].old, seen[-1].object) == (added.object, pods.get("next"))


def test_each_events_cursor_gives_exactly_the_events_after_it(cluster, maps, restart):
    events = record(maps)
    cluster.create("a"), cluster.patch("a", n="1"), cluster.create("b"), cluster.delete("a")
    cluster.create("a", n="2"), cluster.patch("b", n="3")
    expected, again = events.take(6), restart()
    for index, event in enumerate(expected[:-1], 1):
        with again.events(since=event.cursor, timeout=PATIENCE) as rest:
            resumed = take(rest, 6 - index)
        assert resumed == expected[index:]
        assert [each.cursor for each in resumed] == [each.cursor for each in expected[index:]]


def test_a_cursor_from_among_the_first_adds_repeats_them_all(cluster, start, resume):
    for name in "abc":
        cluster.create(name)
    first, _, last = record(start()).take(3)
    cluster.delete("b")
    assert lines(resume(last.cursor)) == ["DELETED b"]
    assert lines(resume(first.cursor))[:4] == ["ADDED a", "ADDED b", "ADDED c", "DELETED b"]


def test_merged_events_do_not_move_it_past_what_is_still_waiting(cluster, maps, resume):
    with maps.events(max_backlog=1) as events:
        cluster.create("a"), cluster.create("b"), cluster.create("c")
        maps.catch_up(cluster.patch("a", n="1"))
        merged = take(events, 3)
    assert (lines(merged[:1]), merged[0].object.data) == (["ADDED a"], {"n": "1"})
    assert {"ADDED b", "ADDED c"} <= set(lines(resume(merged[0].cursor)))


def test_history_is_never_merged(cluster, maps, resume):
    cursor = synced_cursor(maps)
    cluster.create("a", n="0")
    for number in range(1, 30):
        cluster.patch("a", n=str(number))
    assert [int(event.object.data["n"]) for event in resume(cursor, max_backlog=1)] == list(range(30))


def test_the_events_of_a_relist_keep_the_cursor_from_before_it(cluster, maps, proxy, resume):
    events = record(maps)
    cluster.create("a")
    events.take(1)
    with proxy.events_lost():
        cluster.create("c"), cluster.delete("a"), cluster.create("b")
    first, _, last = events.take(3)
    assert lines(resume(last.cursor)) == []
    assert lines(resume(first.cursor))[:3] == ["ADDED c", "DELETED a", "ADDED b"]


def test_each_of_several_namespaces_resumes_from_its_own_position(cluster, factory, proxy, restart):
    spaces = [cluster.namespace, cluster.new_namespace()]
    events = record(factory.informer("configmaps", namespace=spaces))
    late = proxy.wait(lambda: [e for e in proxy.seen("watch") if spaces[1] in e.target])[0]
    late.muted = True
    cluster.create("missed", namespace=spaces[1]), cluster.create("seen")
    (seen,) = events.take(1)
    with restart(namespace=spaces[::-1]).events(since=seen.cursor, timeout=PATIENCE) as rest:
        assert lines(take(rest, 1)) == ["ADDED missed"]
        cluster.create("later")
        assert lines(take(rest, 1)) == ["ADDED later"]


def test_an_object_that_entered_and_left_a_handlers_selector_is_an_add_and_a_delete(cluster, maps, resume):
    maps.catch_up(cluster.create("a"))
    cursor = synced_cursor(maps, label_selector="app=web")
    cluster.patch("a", {"app": "web"}), cluster.patch("a", {"app": "db"}), cluster.patch("a", n="1")
    assert lines(resume(cursor, label_selector={"app": "web"})) == ["ADDED a", "DELETED a"]


def test_a_handlers_cursor_counts_an_event_only_once_the_callback_has_returned(cluster, maps, gate, resume):
    registration = maps.add_handler(on_add=gate)
    cluster.create("a")
    gate.wait_until_reached()
    during = registration.cursor
    gate.open()
    eventually(lambda: registration.cursor != during)
    registration.remove()
    assert lines(resume(registration.cursor)) == []
    assert lines(resume(during))[0] == "ADDED a"


def test_an_event_whose_callback_was_cut_short_by_closing_does_not_count(cluster, maps, gate, resume):
    registration = maps.add_handler(on_add=lambda _: (gate(), maps.list()))
    cluster.create("a")
    gate.wait_until_reached()
    closing = in_background(maps.close)
    eventually(lambda: not registration._is_active)
    gate.open(), closing.result()
    assert lines(resume(registration.cursor)) == ["ADDED a"]


def test_a_shared_cache_that_is_behind_the_cursor_and_relists_hides_no_delete(cluster, maps, proxy, restart):
    with proxy.events_lost():
        cluster.create("known")
        cursor = synced_cursor(restart())
        events = record(maps, since=cursor)
        proxy.wait(lambda: any(e.done and "resourceVersionMatch" in e.query for e in proxy.seen("list")))
        cluster.delete("known"), cluster.create("z")
    assert events.until("z") == ["DELETED known"]


def test_a_history_watch_that_never_answers_is_not_taken_for_an_empty_one(cluster, maps, proxy, timings):
    cursor, seen = synced_cursor(maps), []
    cluster.create("job"), cluster.delete("job")
    eventually(lambda: maps.status.events == 2)
    timings.silent_watch = 0.5

    def hang(exchange):
        timings.silent_watch = PATIENCE  # for the next watch, which a slow server must have time to answer
        exchange.start()
        exchange.hang()

    proxy.on("watch", hang)
    proxy.on("watch", lambda exchange: (seen.append("asked again"), exchange.forward(hold_headers=True)))
    with proxy.events_held():
        registration = maps.add_handler(on_event=seen.append, since=cursor)
        eventually(lambda: seen)
        with pytest.raises(NotSyncedError):
            registration.wait_for_sync(timeout=0.05)
    registration.wait_for_sync()
    assert lines(seen[1:]) == ["ADDED job", "DELETED job"]


def test_a_private_watch_that_breaks_goes_on_where_it_was(cluster, maps, proxy, quick_retries):
    cursor = synced_cursor(maps)
    cluster.create("a"), cluster.create("b")
    maps.catch_up(cluster.create("c"))
    proxy.on("watch", lambda e: e.forward(each_line=lambda line: (e.send(line), e.reset())))
    proxy.on("watch", lambda exchange: exchange.refuse(503))
    events = record(maps, since=cursor)
    cluster.create("d")
    assert events.next(4) == ["ADDED a", "ADDED b", "ADDED c", "ADDED d"]


def test_expired_history_stops_a_handler_and_an_iterator_with_an_error(cluster, maps, proxy, caplog):
    cursor, seen = synced_cursor(maps), []
    maps.catch_up(cluster.create("a"))
    proxy.always("watch", lambda e: e.stream({"type": "ERROR", "object": status_body(410, "Expired")}))
    with pytest.raises(CursorExpiredError, match=r"no longer has the changes.* Start again without since="):
        next(maps.events(since=cursor))
    with pytest.raises(CursorExpiredError):
        maps.add_handler(on_event=seen.append, since=cursor).wait_for_sync()
    assert (seen, type(maps.status.last_callback_error)) == ([], CursorExpiredError)
    assert "Cannot resume" in caplog.text
    eventually(lambda: subscriptions(maps) == 0)


@fake_only
@pytest.mark.parametrize(
    "other",
    [
        {"resource": "secrets"},
        {"namespace": "default"},
        {"namespace": None},
        {"label_selector": "app=web"},
        {"field_selector": "metadata.name=a"},
        {"shard": Shard(0, 2)},
        {"namespace": None, "namespace_selector": "team=a"},
    ],
    ids=str,
)
def test_one_from_another_scope_is_refused(restart, other):
    cursor = synced_cursor(restart())
    with pytest.raises(ConfigError, match="was not made for"):
        restart(**other).add_handler(on_event=id, since=cursor)


@fake_only
@pytest.mark.parametrize(
    "other", [{"resource": ConfigMap}, {"resource": "cm", "metadata_only": True}], ids=str
)
@pytest.mark.parametrize("saved", ["{}\n", "\ufeff{}\r\n", " {} "])
def test_it_survives_a_file_and_a_change_in_what_is_kept(cluster, restart, resume, other, saved):
    cluster.create("a")
    cursor = synced_cursor(restart())
    cluster.patch("a", n="1")
    (event,) = resume(saved.format(cursor), other)
    copy = pickle.loads(pickle.dumps(event))
    assert (lines([event]), copy, copy.cursor) == (["MODIFIED a"], event, event.cursor)


@on_a_loop
async def test_on_an_event_loop(cluster, maps):
    cursor = synced_cursor(maps)
    await maps.aio.catch_up(cluster.create("a"))
    async with maps.aio.events(since=cursor) as events:
        assert lines([await anext(events)]) == ["ADDED a"]
    seen = []

    async def on_event(event):
        seen.append(event)

    async with maps.aio.add_handler(on_event=on_event, since=cursor) as registration:
        await registration.aio.wait_for_sync()
    assert lines(seen) == ["ADDED a"]


def test_a_handler_that_has_caught_up_without_bookmarks_outlives_its_history(
    cluster, maps, proxy, quick_retries
):
    cursor = synced_cursor(maps)
    cluster.create_pod("moves-the-version-on")
    with proxy.events_lost():
        pass
    eventually(lambda: maps.status.lists == 2)
    plain = proxy.always(
        "watch", lambda it: it.forward(it.target.replace("allowWatchBookmarks", "noBookmarks"))
    )
    registration = maps.add_handler(on_event=(events := Recorder()), since=cursor)
    registration.wait_for_sync()
    plain.remove()
    expired = {"type": "ERROR", "object": status_body(410, "Expired")}
    rule = proxy.always("watch", lambda exchange: exchange.stream(expired))
    for watch in proxy.seen("watch"):
        watch.reset()
    cluster.create("missed")
    maps.catch_up()
    rule.remove()
    assert (maps.status.last_callback_error, events.next(1)) == (None, ["ADDED missed"])
