"""Guarantee 9. What blocks here does so until the test ends, so close() cannot have waited for it."""

import math
import threading

import pytest

from informers import InformerFactory, StoppedError
from informers._runtime import pausing
from tests.support.observe import anything, eventually, in_background


def library_threads():
    return [t.name for t in threading.enumerate() if t.name.startswith("informers-") and "fake" not in t.name]


STATES = {
    "waiting for a list": ("list", lambda exchange: exchange.hang()),
    "halfway through a list": (
        "list",
        lambda exchange: (exchange.start(), exchange.send(b'{"items":['), exchange.hang()),
    ),
    "backing off": ("list", lambda exchange: exchange.refuse(429, Retry_After=200)),
    "waiting for a watch's headers": ("watch", lambda exchange: exchange.hang()),
    "watching": ("watch", lambda exchange: exchange.forward()),
    "reading for a wait": ("fresh", lambda exchange: exchange.hang()),
}


@pytest.mark.parametrize("state", STATES)
@pytest.mark.parametrize("what", ["factory", "handle"])
def test_close_ends_everything_from_any_state(factory, start, proxy, state, what):
    kind, action = STATES[state]
    proxy.always(kind, action)
    maps = start(idle_timeout=1000, first_watch_timeout=1000, sync_timeout=1000)
    future, events = maps.inform_on_condition(len), maps.events()
    blocked = [in_background(maps.wait_until, anything, timeout=None), in_background(next, events)]
    if kind == "list":
        blocked.append(in_background(maps.list))
    proxy.wait_for(kind)

    (factory if what == "factory" else maps).close()

    for call in (future, *blocked):
        assert isinstance(call.exception(5), StoppedError)
    for later in (maps.list, maps.events, maps.wait_until_gone, lambda: maps.add_handler(on_add=print)):
        with pytest.raises(StoppedError):
            later()
    proxy.wait(lambda: all(exchange.done for exchange in proxy.exchanges), timeout=5)
    eventually(lambda: not [name for name in library_threads() if "configmaps" in name], patience=5)


def test_close_right_after_start(kubeconfig):
    for _ in range(20):
        with InformerFactory(kubeconfig=kubeconfig) as factory:
            future = factory.informer("configmaps", namespace="default").inform_on_condition(lambda _: False)
        assert isinstance(future.exception(5), StoppedError)
    eventually(lambda: not library_threads(), patience=4)


def test_close_from_a_handler_starts_no_further_callback(cluster, factory, start):
    for name in "abc":
        cluster.create(name)
    calls = []
    start().add_handler(on_add=lambda item: (factory.close(), calls.append(item)), on_event=calls.append)
    eventually(lambda: not library_threads())
    assert [item.metadata.name for item in calls] == ["a"]


def test_close_does_not_wait_for_stuck_user_code(cluster, factory, maps, gate):
    maps.add_handler(on_add=gate)
    maps.inform_on_condition(gate, fresh=False)
    maps.inform_on_condition(lambda _: False).add_done_callback(gate)
    cluster.create("a")
    gate.wait_until_reached(2)
    maps.add_index("stuck", lambda item: gate() if item.metadata.name == "b" else None)
    cluster.create("b")
    gate.wait_until_reached()
    in_background(factory.close).result(5)


@pytest.mark.parametrize(("kind", "resource"), [("list", "pods"), ("discovery", "widgets")])
def test_close_ends_requests_on_other_peoples_threads(factory, proxy, kind, resource):
    proxy.on(kind, lambda exchange: exchange.hang(), math.inf)
    call = in_background(factory.list_once, resource)
    proxy.wait_for(kind)
    factory.close()
    assert isinstance(call.exception(5), StoppedError)
    with pytest.raises(StoppedError):
        factory.informer("pods")


def test_no_condition_or_index_function_starts_after_close(cluster, factory, start, proxy, gate):
    for name in "abc":
        cluster.create(name)
    calls = []
    maps = start()
    with pytest.raises(StoppedError):
        maps.wait_until(lambda item: (calls.append(item), maps.close()))
    assert len(calls) == 1

    proxy.on("list", lambda exchange: (gate(), exchange.forward()))
    maps = start()
    maps.add_index("closes", lambda item: calls.append(item) or factory.close())
    gate.open()
    eventually(lambda: not library_threads())
    assert len(calls) == 2


def test_a_closed_handles_index_stops_although_its_error_is_remembered(cluster, maps, start):
    other = start()
    other.add_index("broken", lambda _: 1 / 0)
    cluster.create("a")
    maps.wait_until(anything)
    other.close()
    cluster.create("b")
    maps.wait_until(anything, count=2)
    assert maps.status.callback_errors == 1


@pytest.mark.timeout(20)
@pytest.mark.parametrize("what", ["factory", "handle"])
@pytest.mark.parametrize("call", [lambda maps: next(maps.events()), lambda maps: maps.wait_until(bool)])
def test_a_signal_handler_may_close_at_the_worst_moment(factory, maps, monkeypatch, call, what):
    """That is on the blocking thread itself, just before it goes to sleep."""
    signals = [(factory if what == "factory" else maps).close]

    def interrupted(*sleeps):
        if signals and threading.current_thread() is threading.main_thread():
            signals.pop()()
        return 1000

    monkeypatch.setattr(pausing, "min", interrupted, raising=False)
    with pytest.raises(StoppedError):
        call(maps)


def test_a_handle_that_is_closed_twice_gives_up_its_share_once(cluster, start):
    leaving, staying = start(), start()
    for _ in range(2):
        leaving.close()
    assert staying.list() == []
