"""A handler loses no event, however far behind it is. Past the limits it stops, and says so."""

import asyncio
import queue

import pytest

from informers import BacklogError, CursorExpiredError, InformerFactory
from tests.support.observe import Recorder, eventually, lines, on_a_loop
from tests.support.proxy import PATIENCE, status_body


@pytest.fixture
def errors():
    return queue.SimpleQueue()


@pytest.fixture
def factory(kubeconfig, errors):
    with InformerFactory(kubeconfig=kubeconfig, on_error=errors.put) as factory:
        yield factory


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_by_default_nothing_is_merged(cluster, maps, proxy, gate):
    recorder, first = Recorder(), cluster.create("a")
    registration = maps.add_handler(on_event=lambda event: (gate(), recorder(event)))
    gate.wait_until_reached()
    watch, version = proxy.open_watch(), int(first["metadata"]["resourceVersion"])
    for number, kind in enumerate(["MODIFIED"] * 10_100 + ["DELETED"], version + 1):
        first["metadata"]["resourceVersion"] = str(number)
        watch.send({"type": kind, "object": first})
    eventually(lambda: registration.backlog == 10_101)
    gate.open()
    assert recorder.next(10_102) == ["ADDED a", *["MODIFIED a"] * 10_100, "DELETED a"]
    assert registration.merges == 0


@pytest.mark.parametrize(("limit", "size"), [("handler_events", 5), ("handler_bytes", 20_000)])
def test_past_a_limit_it_gets_what_was_queued_and_stops_at_its_cursor(
    cluster, factory, maps, gate, size_limits, errors, limit, size
):
    setattr(size_limits, limit, size)
    seen, written = [], [f"ADDED m{number:02}" for number in range(12)]
    registration = maps.add_handler(on_event=lambda event: (gate(), seen.append(event)))
    registration.wait_for_sync()
    for line in written:
        maps.catch_up(cluster.create(line.split()[1], text="x" * 4000))
    eventually(lambda: registration.backlog and not factory.healthy())
    gate.open()
    assert isinstance(error := errors.get(timeout=PATIENCE), BacklogError)
    assert f"{size:,}" in str(error)
    assert 5 <= len(seen) < 12
    with pytest.raises(BacklogError, match="cursor"):
        registration.wait_for_sync()
    assert not factory.healthy()
    maps.add_handler(on_event=seen.append, since=registration.cursor).wait_for_sync()
    assert lines(seen) == written
    registration.remove()
    assert factory.healthy()


@on_a_loop
async def test_so_do_an_iterator_and_an_async_handler(cluster, factory, maps, size_limits, errors):
    size_limits.handler_events, seen = 2, []

    async def on_event(event):
        seen.append(event)

    registration, events = maps.add_handler(on_event=on_event), maps.events()
    for name in "abcdef":
        maps.catch_up(cluster.create(name))  # which blocks the loop
    assert lines([next(events) for _ in "abc"]) == ["ADDED a", "ADDED b", "ADDED c"]
    with pytest.raises(BacklogError):
        next(events)
    events.close()
    assert len([await asyncio.to_thread(errors.get, timeout=PATIENCE) for _ in range(2)]) == 2
    with pytest.raises(BacklogError):
        await registration.aio.wait_for_sync()
    assert (len(seen), factory.healthy()) == (3, False)
    await maps.aio.close()
    assert factory.healthy()


def test_the_first_adds_and_a_relist_are_not_too_many(cluster, start, proxy, size_limits):
    size_limits.handler_events = size_limits.handler_bytes = 1
    for name in "abcd":
        cluster.create(name)
    with start().events() as events:
        assert len([next(events) for _ in "abcd"]) == 4
        with proxy.events_lost():
            for name in "abcd":
                cluster.delete(name)
        assert len([next(events) for _ in "abcd"]) == 4


def test_a_handler_whose_cursor_expired_unnoticed_is_not_healthy(cluster, factory, maps, proxy, errors):
    with maps.events() as events:
        cluster.create("a")
        cursor = next(events).cursor
    maps.catch_up(cluster.create("b"))
    proxy.on("watch", lambda it: it.stream({"type": "ERROR", "object": status_body(410, "Expired")}))
    registration = maps.add_handler(on_event=print, since=cursor)
    assert isinstance(errors.get(timeout=PATIENCE), CursorExpiredError)
    assert not factory.healthy()
    with pytest.raises(CursorExpiredError):
        registration.wait_for_sync()
    assert factory.healthy()  # as the program now knows
