"""Handlers and iterators, and guarantee 6: user code cannot stall the cache."""

import gc
import queue
import sys
import weakref

import pytest

from informers import EventType, StoppedError, WaitTimeoutError
from tests.support.observe import Recorder, anything, eventually, in_background, names, record


def test_each_callback_gets_its_arguments_in_order(cluster, maps):
    calls = queue.SimpleQueue()
    maps.add_handler(
        on_add=lambda item: calls.put(("add", item.data["n"])),
        on_update=lambda old, new: calls.put(("update", old.data["n"], new.data["n"])),
        on_delete=lambda item: calls.put(("delete", item.data["n"])),
    )
    recorder = record(maps)
    cluster.create("a", n="1")
    cluster.patch("a", n="2")
    cluster.delete("a")
    assert [calls.get(timeout=60) for _ in range(3)] == [("add", "1"), ("update", "1", "2"), ("delete", "2")]
    assert [(e.type, e.initial, e.inferred, e.old is None) for e in recorder.take(3)] == [
        (EventType.ADDED, False, False, True),
        (EventType.MODIFIED, False, False, False),
        (EventType.DELETED, False, False, True),
    ]


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_handlers_that_each_read_an_object_once_do_not_make_the_cache_keep_its_fields(cluster, start):
    for number in range(250):
        cluster.create(f"map-{number}", n="1")
    maps, read = start(), []
    for _ in range(3):
        maps.add_handler(on_add=lambda item: read.append((item.metadata.name, item.data))).wait_for_sync()
    assert (len(read), [item for item in maps.list() if item._kept is not None]) == (750, [])


def test_a_late_handler_first_gets_what_exists(cluster, maps):
    for name in "ba":
        cluster.create(name)
    maps.wait_until(anything, count=2)
    added = []
    maps.add_handler(on_add=added.append).wait_for_sync()
    assert names(added) == ["a", "b"]
    recorder = record(maps)
    cluster.create("c")
    assert [(e.object.metadata.name, e.initial) for e in recorder.take(3)] == [
        ("a", True),
        ("b", True),
        ("c", False),
    ]


def test_handlers_added_during_writes_miss_and_repeat_nothing(cluster, maps):
    cluster.create("a", n="0")
    writer = in_background(lambda: [cluster.patch("a", n=str(n)) for n in range(1, 41)])
    streams = []
    with maps.events(timeout=60) as pace:
        for event in pace:
            streams.append(maps.events(timeout=60))
            if event.object.data["n"] == "40":
                break
    writer.result()
    for stream in streams:
        seen = [int(next(stream).object.data["n"])]
        while seen[-1] < 40:
            seen.append(int(next(stream).object.data["n"]))
        assert seen == list(range(seen[0], 41))


def test_entering_a_selector_is_an_add_and_leaving_it_a_delete(cluster, maps):
    recorder = record(maps, label_selector={"app": "web"})
    cluster.create("a", {"app": "db"})
    cluster.patch("a", {"app": "web"})
    cluster.patch("a", n="1")
    cluster.patch("a", {"app": "db"})
    cluster.delete("a")
    events = recorder.take(3)
    assert [(e.type, e.object.metadata.labels["app"], e.inferred) for e in events] == [
        ("ADDED", "web", False),
        ("MODIFIED", "web", False),
        ("DELETED", "web", False),
    ]
    cluster.create("marker", {"app": "web"})
    assert recorder.until("marker") == []


def test_the_informers_own_selector_works_the_same_way(cluster, factory):
    maps = factory.informer("configmaps", namespace=cluster.namespace, label_selector="app=web")
    maps.wait_for_sync()
    recorder = record(maps)
    cluster.create("a", {"app": "db"})
    cluster.patch("a", {"app": "web"})
    cluster.patch("a", {"app": "db"})
    assert recorder.next(2) == ["ADDED a", "DELETED a"]
    assert maps.list() == []


def test_resync_repeats_the_cache_without_asking_the_server(cluster, maps, proxy):
    cluster.create("a")
    maps.wait_until(anything)
    added, *again = record(maps, resync=0.02).take(3)
    assert not added.resync
    assert [(e.type, e.resync, e.old is e.object) for e in again] == [("MODIFIED", True, True)] * 2
    assert len(proxy.seen("list")) == 1


def test_a_removed_handler_gets_nothing_more(cluster, maps):
    added = []
    registration = maps.add_handler(on_add=added.append)
    registration.remove()
    registration.remove()
    recorder = record(maps)
    cluster.create("a")
    assert (recorder.next(1), added) == (["ADDED a"], [])
    with pytest.raises(StoppedError, match="removed"):
        registration.wait_for_sync()


def test_a_handler_may_remove_itself(cluster, maps, gate):
    added = []
    registration = maps.add_handler(on_add=lambda item: (gate(), added.append(item), registration.remove()))
    cluster.create("a")
    cluster.create("b")
    eventually(lambda: registration.backlog == 1 and len(maps.list()) == 2)
    gate.open()
    eventually(lambda: registration.backlog == 0)
    assert names(added) == ["a"]


def test_a_blocked_handler_delays_nobody_else(cluster, maps, gate):
    blocked = maps.add_handler(on_add=gate)
    recorder = record(maps)
    for name in "abc":
        cluster.create(name)
    assert recorder.next(3) == ["ADDED a", "ADDED b", "ADDED c"]
    assert len(maps.wait_until(anything)) == 3
    gate.wait_until_reached()
    assert blocked.backlog == 2


@pytest.mark.parametrize("misbehave", [lambda _: 1 / 0, lambda _: sys.exit(1)])
def test_a_handler_that_raises_is_reported_and_goes_on(cluster, maps, caplog, misbehave):
    recorder = Recorder()
    maps.add_handler(on_add=misbehave, on_event=recorder)
    for index in range(8):
        cluster.create(f"m{index}")
    recorder.take(8)
    assert maps.status.callback_errors == 8
    assert isinstance(maps.status.last_callback_error, ZeroDivisionError | SystemExit)
    reports = [entry for entry in caplog.records if entry.name == "informers" and entry.exc_info]
    assert len(reports) == 3
    assert "/m0" in reports[0].getMessage()


def test_past_max_backlog_events_merge_and_still_end_on_the_right_state(cluster, maps, gate, caplog):
    for name in ("busy", "recreated"):
        cluster.create(name, n="0")
    maps.wait_until(anything, count=2)
    recorder = Recorder()
    registration = maps.add_handler(on_update=gate, on_event=recorder, max_backlog=2)
    cluster.patch("busy", n="1")
    gate.wait_until_reached()
    for n in range(2, 9):
        cluster.patch("busy", n=str(n))
    cluster.create("brief")
    cluster.delete("brief")
    cluster.delete("recreated")
    cluster.create("recreated", n="1")
    cluster.patch("recreated", n="2")
    maps.wait_until(anything)
    assert registration.backlog == 3
    gate.open()
    merged = recorder.take(6)[3:]
    assert [
        (e.type, e.object.metadata.name, e.old and e.old.data["n"], e.object.data["n"]) for e in merged
    ] == [
        ("MODIFIED", "busy", "1", "8"),
        ("DELETED", "recreated", None, "0"),
        ("ADDED", "recreated", None, "2"),
    ]
    assert "being merged" in caplog.text


def test_a_handler_may_read_and_wait_on_its_own_informer(cluster, maps):
    results = queue.SimpleQueue()
    maps.add_handler(on_add=lambda _: results.put(maps.wait_until(anything, name="second")))
    cluster.create("first")
    cluster.create("second")
    assert results.get(timeout=60) == maps.get("second")


def test_events_start_at_the_call_not_at_the_first_next(cluster, maps):
    with maps.events() as events:
        cluster.create("brief")
        cluster.delete("brief")
        maps.wait_until_gone()
        assert [next(events).type, next(events).type] == ["ADDED", "DELETED"]
    assert list(events) == []


def test_events_can_time_out_and_go_on(cluster, maps):
    events = maps.events(timeout=0.01)
    with pytest.raises(WaitTimeoutError, match="No event"):
        next(events)
    cluster.create("a")
    maps.wait_until(anything)
    assert next(events).type == "ADDED"


def test_an_abandoned_iterator_stops_collecting(cluster, maps):
    listener = weakref.ref(maps.events()._listener)
    cluster.create("a")
    eventually(lambda: gc.collect() >= 0 and listener() is None)
