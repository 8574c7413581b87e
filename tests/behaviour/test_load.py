"""Bursts and large caches, by counts. Their times are in `benchmarks/load.py`."""

import asyncio
import contextlib
import sys
import threading
import time

import psutil
import pytest

from informers import InformerConfig, InformerFactory, StoppedError, WaitTimeoutError
from informers._causes import near_misses
from informers.conditions import exists
from tests.support.cluster import write_kubeconfig
from tests.support.observe import anything, eventually, in_background, open_sockets
from tests.support.proxy import PATIENCE, Proxy
from tests.support.synthetic import Synthetic


@pytest.fixture
def proxy():
    with contextlib.closing(Proxy("http://127.0.0.1:1")) as proxy:
        yield proxy


@pytest.fixture
def kubeconfig(proxy, tmp_path):
    return write_kubeconfig(tmp_path / "kubeconfig", {"server": proxy.url})


@pytest.fixture
def big(factory, proxy):
    def start(count, **options):
        synthetic, maps = Synthetic(proxy, count), factory.informer("configmaps", namespace="big", **options)
        maps.wait_for_sync()
        return synthetic, maps

    return start


def wide_reads(proxy):
    return [
        read
        for read in proxy.seen("fresh")
        if not {"fieldSelector", "labelSelector", "continue"} & {*read.query}
    ]


@contextlib.contextmanager
def calls_counted():
    """Of Python functions and built-ins, on this thread."""
    calls = [0]

    def count(*_):
        calls[0] += 1

    sys.setprofile(count)
    try:
        yield calls
    finally:
        sys.setprofile(None)


def test_a_few_dozen_named_waits_on_a_large_cache_read_only_their_names(big, proxy, gate):
    synthetic, maps = big(5000)
    proxy.on("fresh", lambda exchange: (gate(), synthetic.answer(exchange)), times=60)
    futures = [maps.inform_on_condition(len, name=f"m{number:05}") for number in range(60)]
    gate.open()
    assert all(future.result(PATIENCE) for future in futures)
    assert (len(proxy.seen("fresh")), wide_reads(proxy)) == (60, [])


@pytest.mark.parametrize("by", ["name", "label_selector"])
def test_thousands_of_waits_cost_a_few_lists_one_at_a_time(big, proxy, gate, timings, by):
    synthetic, maps = big(2000)
    timings.slow_read, timings.first_read_timeout = 0.01, PATIENCE  # as if each read took long
    proxy.always("fresh", lambda exchange: (gate(), synthetic.answer(exchange)))
    selections = (f"m{number:05}" if by == "name" else f"n={number}" for number in range(2000))
    futures = [maps.inform_on_condition(len, **{by: selection}) for selection in selections]
    proxy.wait(lambda: wide_reads(proxy))
    assert len(wide_reads(proxy)) == 1
    gate.open()
    assert all(future.result(PATIENCE) for future in futures)
    assert (len(wide_reads(proxy)), len(proxy.seen("fresh")) <= 16 + 2 * 4) == (2, True)


def test_no_callback_starts_after_a_close_during_a_relist(factory, big, gate):
    (synthetic, maps), late, closed = big(2000), [], threading.Event()
    other = factory.informer("secrets", namespace="big")
    other.wait_for_sync()

    def on_update(old, new):
        if closed.is_set():
            late.append(threading.current_thread())
        if new.metadata.name == "m00100":
            gate()

    for _ in range(20):
        maps.add_handler(on_update=on_update).wait_for_sync()
    synthetic.change_all()
    gate.wait_until_reached(20)
    with factory._registry.lock.held():  # as a commit would hold it
        closing = in_background(factory.close)
        eventually(lambda: not factory.healthy())
        closed.set()
        gate.open()
        for informer in (maps, other):
            with pytest.raises(StoppedError):
                informer.get("m00000")
        eventually(lambda: not [each for each in threading.enumerate() if "on_update" in each.name])
    closing.result()
    assert late == []


def test_a_relist_under_way_keeps_no_reader_or_new_handler_waiting(big, gate):
    synthetic, maps = big(100)
    maps.add_index("slow", lambda item: item.metadata.resource_version == "2" and gate())
    synthetic.change_all()
    gate.wait_until_reached()
    maps.add_handler(on_add=id).wait_for_sync()
    assert {each.metadata.resource_version for each in [*maps.list(), maps.get("m00099")]} == {"1"}


def test_a_blocked_handler_does_not_collect_relist_after_relist(big, gate, quick_retries):
    synthetic, maps = big(1500)
    registration = maps.add_handler(on_update=gate, max_backlog=100)
    registration.wait_for_sync()
    for lists in range(2, 7):
        synthetic.change_all()
        eventually(lambda: maps.get("m00000").metadata.resource_version == str(lists))  # noqa: B023
    eventually(lambda: registration.backlog <= 3 * 1500 and registration.merges >= 2 * 1500)


def test_the_work_of_a_set_wait_is_linear_in_its_names(factory, proxy):
    def work_for(count):
        Synthetic(proxy, count)
        with calls_counted() as calls:
            factory.wait_until(exists, [f"cm/m{number:05}" for number in range(count)], namespace="big")
        return calls[0]

    assert work_for(2000) < 11 * work_for(200)
    assert len(proxy.seen("watch")) <= 2


def test_a_predicate_over_a_shrinking_list_needs_no_sort_for_each_event(big, monkeypatch):
    synthetic, maps = big(1000)
    sizes, sorted_items = [], []
    counting = lambda items: sorted_items.append(len(items)) or sorted(items)  # noqa: E731
    for module in ("matchers", "wait"):
        monkeypatch.setattr(f"informers._waits.{module}.sorted", counting, raising=False)
    future = maps.inform_on_condition(lambda items: sizes.append(len(items)) or not items)
    future.wait_armed()
    synthetic.delete_all()
    future.result(PATIENCE)
    assert (sizes, sum(sorted_items)) == (list(range(1000, -1, -1)), 2000)


def test_waits_that_time_out_together_take_turns_at_diagnostics(big, proxy, timings, monkeypatch):
    _, maps = big(3000)
    compared, timings.diagnostics = [], PATIENCE
    monkeypatch.setattr(
        near_misses.difflib, "get_close_matches", lambda _, known, **__: compared.append(len(known))
    )
    with pytest.raises(WaitTimeoutError):
        maps.wait_until(anything, name="absent", timeout=0.01, fresh=False)
    assert compared == [500]

    rule, before = proxy.always("fresh", lambda exchange: exchange.hang()), len(proxy.seen("fresh"))
    calls = [
        in_background(maps.wait_until, anything, name=f"x{n}", timeout=0.01, fresh=False) for n in range(30)
    ]
    proxy.wait_for("fresh", before + 2)
    assert len(proxy.seen("fresh")) == before + 2
    rule.remove()
    for exchange in proxy.seen("fresh")[before:]:
        exchange.reset()
    assert all(isinstance(call.exception(PATIENCE), WaitTimeoutError) for call in calls)


@pytest.fixture
def no_threads(monkeypatch):
    """Until `allow` is set, the library can start none."""
    start, allow, refused = threading.Thread.start, threading.Event(), []

    def refusing(thread):
        if thread.name.startswith("informers-") and not allow.is_set():
            refused.append(thread.name)
            raise RuntimeError("can't start new thread")
        start(thread)

    def begin():
        monkeypatch.setattr(threading.Thread, "start", refusing)
        return allow, refused

    return begin


def test_a_future_completes_once_threads_can_be_started_again(big, no_threads):
    _, maps = big(1)
    allow, refused = no_threads()
    future = maps.inform_on_condition(len)
    eventually(lambda: sum("fresh" in name for name in refused) > 1 and refused.count("informers-pool") > 1)
    allow.set()
    assert future.result(PATIENCE)


def test_so_does_an_awaited_call_on_a_factory_that_has_none_yet(factory, proxy, no_threads):
    Synthetic(proxy, 1)
    allow, refused = no_threads()
    call = in_background(asyncio.run, factory.aio.list_once("configmaps"))
    eventually(lambda: len(refused) > 4)
    allow.set()
    assert len(call.result()) == 1


def test_an_idle_handler_never_wakes(big):
    _, maps = big(1)
    threads = set(threading.enumerate())
    maps.add_handler(on_add=id).wait_for_sync()
    (thread,) = (each for each in set(threading.enumerate()) - threads if "handler" in each.name)
    frame = eventually(lambda: (top := sys._current_frames()[thread.ident]).f_code.co_name == "run" and top)
    assert min(frame.f_locals["pause"], frame.f_locals["longest"]) > 86400


@pytest.mark.skipif(sys.platform != "linux", reason="counts descriptors")
def test_each_watch_takes_one_descriptor_and_ends_without_a_warning(control_plane, caplog):
    places, process = [f"place-{number}" for number in range(100)], psutil.Process()
    before = process.num_fds()
    with InformerFactory(kubeconfig=control_plane.kubeconfig) as factory:
        maps = factory.informer("configmaps", namespace=places)
        maps.wait_until_gone()
        eventually(lambda: maps.status.connected)
        assert 100 <= process.num_fds() - before <= 100 + 8
        maps.close()
        assert open_sockets() <= before + 8
    assert caplog.text == ""


def test_the_watchdog_slows_down_as_more_informers_are_awaited(factory, proxy, timings, clock):
    Synthetic(proxy, 0)
    timings.watchdog_interval = 0.05
    began = clock.now()  # a watch is silent from its start, which may be long before the last one connects
    patient = InformerConfig(idle_timeout=3600)  # or a slow start would make the next watch a brief one
    maps = factory.informer(
        "configmaps", namespace=[f"place-{number}" for number in range(200)], config=patient
    )
    eventually(lambda: maps.status.connected)
    future = maps.inform_on_condition(len, fresh=False)
    eventually(lambda: setattr(clock, "ahead", clock.ahead + 0.05) or len(proxy.seen("watch")) > 200)
    assert clock.now() - began >= 1.5 * timings.silent_watch
    assert int(proxy.wait_for("watch", 201).query["timeoutSeconds"]) in (15, 16)
    future.cancel()


def test_it_restarts_nothing_while_the_process_is_starved(big, proxy, timings, clock):
    _, maps = big(0)
    timings.watchdog_interval, checks = 0.01, []
    future = maps.inform_on_condition(len)
    future.wait_armed()
    proxy.open_watch()

    def now():
        """Each look at the clock from the timers' thread finds that two more seconds have passed."""
        if threading.current_thread().name == "informers-timers":
            clock.ahead += 2
            checks.append(1)
        return time.monotonic() + clock.ahead

    clock.now = now
    eventually(lambda: len(checks) > 200)
    assert len(proxy.seen("watch")) == 1
    del clock.now
    proxy.wait_for("watch", 2)
    future.cancel()


def test_a_read_that_hangs_on_a_small_cache_holds_up_no_later_wait(big, proxy, timings):
    timings.first_read_timeout, timings.slow_read = 2 * PATIENCE, 0.01
    _, maps = big(10)
    proxy.on("fresh", lambda exchange: exchange.hang())
    maps.inform_on_condition(len)
    proxy.wait_for("fresh")
    assert len(maps.wait_until(anything, timeout=20)) == 10


def test_lists_that_hang_in_other_namespaces_hold_up_no_wait(factory, big, proxy, timings):
    timings.slow_request = 0.01
    _, maps = big(10)
    proxy.on("list", lambda exchange: exchange.hang(), times=40)
    factory.informer("configmaps", namespace=[f"t{number}" for number in range(40)])
    proxy.wait_for("list", 33)
    assert len(maps.wait_until(anything, timeout=20)) == 10
