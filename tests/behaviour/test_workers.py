"""`workers=`, and `registration.catch_up`."""

import asyncio
import queue
import threading

import pytest

from informers import BacklogError, ConfigError, StoppedError, WaitTimeoutError
from informers._cache.changes import Cause
from tests.support.observe import (
    Recorder,
    anything,
    eventually,
    in_background,
    lines,
    on_a_loop,
    record,
)
from tests.support.proxy import PATIENCE

on_the_fake = pytest.mark.parametrize("server", ["fake"], indirect=True)


def held_at(name, gate, recorder):
    return lambda event: (event.object.metadata.name == name and gate(), recorder(event))


def test_different_objects_are_handled_side_by_side(cluster, maps):
    for name in "abcd":
        cluster.create(name)
    together = threading.Barrier(4, timeout=PATIENCE)
    maps.add_handler(on_add=lambda _: together.wait(), workers=4).wait_for_sync()
    assert not together.broken


def test_a_busy_object_keeps_its_order_and_holds_up_no_other(cluster, maps, gate):
    recorder = Recorder()
    registration = maps.add_handler(on_event=held_at("slow", gate, recorder), workers=2)
    cluster.create("slow", n="0")
    gate.wait_until_reached()
    for number in range(1, 6):
        cluster.patch("slow", n=str(number))
    cluster.delete("slow")
    cluster.create("slow", n="again")
    cluster.create("quick")
    assert recorder.next(1) == ["ADDED quick"]
    assert registration.backlog == 7
    gate.open()
    assert [(event.type[0], event.object.data["n"]) for event in recorder.take(8)] == [
        ("A", "0"),
        *(("M", str(number)) for number in range(1, 6)),
        ("D", "5"),
        ("A", "again"),
    ]


def test_no_cursor_passes_an_unfinished_event(cluster, maps, gate):
    recorder = Recorder()
    registration = maps.add_handler(on_event=held_at("slow", gate, recorder), workers=3)
    registration.wait_for_sync()
    cluster.create("slow")
    cluster.create("quick")
    (quick,) = recorder.take(1)
    gate.wait_until_reached()
    for cursor in (quick.cursor, registration.cursor):
        assert record(maps, since=cursor).next(2) == ["ADDED slow", "ADDED quick"]
    gate.open()
    registration.catch_up()
    resumed = record(maps, since=registration.cursor)
    cluster.create("later")
    assert resumed.next(1) == ["ADDED later"]


@on_the_fake
def test_a_sync_awaits_the_slowest_worker(cluster, maps, gate):
    for name in ("slow", "z"):
        maps.catch_up(cluster.create(name))
    recorder = Recorder()
    registration = maps.add_handler(on_event=held_at("slow", gate, recorder), workers=2)
    recorder.take(1)
    with pytest.raises(TimeoutError, match="has not caught up"):
        registration.wait_for_sync(timeout=0.01)
    gate.open()
    registration.wait_for_sync()


@on_the_fake
@pytest.mark.parametrize("options", [{}, {"max_backlog": 2}, {"resync": 0.001}])
def test_a_burst_leaves_a_view_that_equals_the_cache(cluster, maps, options):
    view, busy, errors = {}, set(), []

    def handle(event):
        name = event.object.metadata.name
        errors.extend([event] * (name in busy or view.get(name) != event.old))
        busy.add(name)
        threading.Event().wait(0.0001)  # which lets other workers in
        view[name] = event.object
        busy.remove(name)

    registration = maps.add_handler(on_event=handle, workers=8, **options)
    for name in "abcde":
        cluster.create(name)
    for number in range(150):
        written = cluster.patch("aabcde"[number % 6], n=str(number))
    registration.catch_up(written)
    assert (errors, view) == ([], {each.metadata.name: each for each in maps.list()})


@on_the_fake
def test_workers_finish_what_was_queued_before_a_backlog_error(cluster, maps, gate, size_limits):
    size_limits.handler_events, handled = 3, []
    registration = maps.add_handler(on_add=lambda item: (gate(), handled.append(item)), workers=2)
    registration.wait_for_sync()
    for number in range(12):
        maps.catch_up(cluster.create(f"map-{number:02}"))
        if number == 1:
            gate.wait_until_reached(2)
    assert registration.backlog < 10
    call = in_background(registration.catch_up)
    gate.open()
    with pytest.raises(BacklogError):
        call.result()
    assert record(maps, since=registration.cursor).next(1) == [f"ADDED map-{len(handled):02}"]


@on_the_fake
@on_a_loop
async def test_async_workers_run_side_by_side(cluster, maps):
    together, seen = asyncio.Barrier(3), []

    async def handle(event):
        if event.type == "ADDED":
            await together.wait()
        seen.append(event)

    async with maps.add_handler(on_event=handle, workers=3) as registration:
        cluster.create("a")
        cluster.delete("a")
        cluster.create("b")
        await registration.aio.catch_up(cluster.create("c"))
        assert [line for line in lines(seen) if line.endswith(" a")] == ["ADDED a", "DELETED a"]
        assert len(seen) == 4
        with pytest.raises(ConfigError, match=r"await registration\.aio\.catch_up"):
            registration.catch_up()


@on_the_fake
@pytest.mark.parametrize("workers", [0, True, 2.0, "8", 1001])
def test_a_bad_number_of_workers_is_refused(maps, workers):
    with pytest.raises(ConfigError, match="workers must be a whole number from 1 to 1,000"):
        maps.add_handler(on_add=anything, workers=workers)


def test_a_view_has_each_write_that_was_caught_up_with(cluster, maps):
    view = {}
    registration = maps.add_handler(on_event=lambda event: view.update(event.object.data))
    cluster.create("a")
    for number in map(str, range(40)):
        registration.catch_up(cluster.patch("a", n=number))
        assert view == {"n": number}


@on_the_fake
def test_catching_up_awaits_the_running_callback_and_no_later_event(cluster, maps):
    started, may_end = queue.SimpleQueue(), threading.Semaphore(0)
    registration = maps.add_handler(on_add=lambda _: (started.put(0), may_end.acquire(timeout=PATIENCE)))
    registration.wait_for_sync()
    written = cluster.create("a")
    started.get(timeout=PATIENCE)
    with pytest.raises(WaitTimeoutError, match="has not caught up"):
        registration.catch_up(written, timeout=0.05)
    call = in_background(registration.catch_up, written)
    eventually(lambda: len(registration._listener.awaited) == 2)
    maps.catch_up(cluster.create("b"))
    may_end.release()
    call.result()
    started.get(timeout=PATIENCE)
    call = in_background(registration.catch_up)
    eventually(lambda: registration._listener.awaited)
    in_background(registration.remove)
    with pytest.raises(StoppedError, match="removed"):
        call.result()
    may_end.release()


@on_the_fake
def test_catching_up_returns_for_a_write_that_the_handler_filters_out(cluster, maps):
    seen = []
    registration = maps.add_handler(on_add=seen.append, label_selector="app=web")
    registration.catch_up(cluster.create("other"))
    registration.catch_up(cluster.create("web", {"app": "web"}))
    assert len(seen) == 1


@on_the_fake
def test_an_idle_worker_sleeps_while_the_lanes_are_full(cluster, maps, gate, monkeypatch):
    registration = maps.add_handler(on_event=lambda _: gate(), workers=2, max_backlog=1)
    cluster.create("busy")
    gate.wait_until_reached()
    listener = registration._listener
    cluster.patch("busy", n="1")
    eventually(lambda: listener._lanes.waiting)
    maps.catch_up(cluster.patch("busy", n="2"))
    assert registration.backlog == 2
    woken = []
    monkeypatch.setattr(listener.sleepers, "wake", lambda: woken.append(True))
    assert (listener.poll(worker=2), woken) == (None, [])
    monkeypatch.undo()
    gate.open()
    registration.catch_up()


@on_the_fake
def test_resyncs_do_not_pile_up_behind_a_busy_object(cluster, maps, gate):
    maps.catch_up(cluster.create("busy"))
    registration = maps.add_handler(on_event=lambda _: gate(), workers=2, resync=3600)
    gate.wait_until_reached()
    for _ in range(3):
        registration._listener.ask_for_state(Cause.RESYNC)
        eventually(lambda: registration.backlog == registration._listener._lanes.waiting)
    assert registration.backlog == 1
    gate.open()
