"""What freshness asks of the server and of the process, by counts. The times are in `benchmarks/load.py`."""

import contextlib

import pytest

from informers import InformerConfig
from informers._cache.comparison import Comparison
from informers._selectors.selection import Selection
from tests.support.cluster import write_kubeconfig
from tests.support.observe import Gate, anything, eventually, in_background, names, subscriptions
from tests.support.proxy import PATIENCE, Proxy
from tests.support.synthetic import Synthetic

CALLS = {
    "catch_up": lambda maps: maps.catch_up(),
    "a wait by label": lambda maps: maps.wait_until(anything, label_selector="n=1"),
}


@pytest.fixture
def proxy():
    with contextlib.closing(Proxy("http://127.0.0.1:1")) as proxy:
        yield proxy


@pytest.fixture
def kubeconfig(proxy, tmp_path):
    return write_kubeconfig(tmp_path / "kubeconfig", {"server": proxy.url})


@pytest.fixture
def synthetic(proxy):
    return Synthetic(proxy, 2000)


@pytest.fixture
def maps(factory, synthetic):
    maps = factory.informer("configmaps", namespace="big")
    maps.wait_for_sync()
    return maps


@pytest.fixture
def busy(maps, synthetic, timings):
    """The kind has just been written to, and after that another."""
    timings.busy_kind = timings.passing_watch = PATIENCE
    synthetic.change(0)
    eventually(lambda: maps.status.events)
    synthetic.version += 1


def lists(proxy):
    return [read for read in proxy.seen("fresh") if "continue" not in read.query]


@pytest.mark.parametrize("call", CALLS)
def test_a_large_busy_cache_costs_one_small_request(maps, synthetic, proxy, busy, call):
    running = in_background(CALLS[call], maps)
    probe = proxy.wait_for("probe", done=True)
    assert not running.done()
    synthetic.change(0)
    running.result()
    assert (probe.query, len(proxy.seen("probe")), lists(proxy)) == ({"limit": "1"}, 1, [])


def test_the_state_that_the_passing_event_ends_still_counts(maps, synthetic, proxy, busy):
    future = maps.inform_on_condition(anything, label_selector="n=1")
    proxy.wait_for("probe", done=True)
    synthetic.change(1)
    assert future.result(PATIENCE)[0].metadata.resource_version == "1"


@pytest.mark.parametrize("call", CALLS)
def test_the_list_follows_if_the_watch_does_not_pass_the_position(maps, proxy, busy, timings, call):
    timings.passing_watch = 0.01
    CALLS[call](maps)
    assert (len(proxy.seen("probe")), len(lists(proxy))) == (1, 1)


def test_a_name_is_still_read_by_itself(maps, proxy, busy):
    maps.wait_until(anything, name="m00001")
    assert (proxy.seen("probe"), len(lists(proxy))) == ([], 1)


def test_a_burst_of_catching_up_compares_each_object_twice_at_most(maps, synthetic, proxy, gate, monkeypatch):
    looks, agrees = [], Comparison._agrees
    monkeypatch.setattr(Comparison, "_agrees", lambda *arguments: looks.append(1) or agrees(*arguments))
    proxy.on("fresh", lambda exchange: (gate(), synthetic.answer(exchange)))
    calls = [in_background(maps.catch_up) for _ in range(200)]
    eventually(lambda: subscriptions(maps) == 200)
    gate.open()
    assert [call.result() for call in calls] == [None] * 200
    assert (len(lists(proxy)) <= 2, len(looks) <= 2 * 2000) == (True, True)


def test_a_thousand_selectors_cost_a_few_lists_of_everything(maps, synthetic, proxy, gate):
    proxy.default = lambda exchange: (gate(), synthetic.answer(exchange))
    calls = [in_background(maps.wait_until, anything, label_selector=f"n={number}") for number in range(1000)]
    eventually(lambda: subscriptions(maps) == 1000)
    gate.open()
    assert [names(call.result()) for call in calls] == [[f"m{number:05}"] for number in range(1000)]
    assert len([read for read in lists(proxy) if "labelSelector" not in read.query]) <= 4


def test_waits_that_share_a_read_do_not_each_go_through_the_events_behind_it(
    factory, synthetic, proxy, gate, monkeypatch, timings
):
    timings.slow_read = PATIENCE
    maps = factory.informer("configmaps", namespace="big", config=InformerConfig(page_size=5000))
    maps.wait_for_sync()

    def late(exchange):
        respond = exchange.respond
        exchange.respond = lambda *reply: (gate(), respond(*reply))
        synthetic.answer(exchange)

    proxy.on("fresh", lambda exchange: (first(), synthetic.answer(exchange)))
    proxy.on("fresh", late)
    first, looks, covers = Gate(), [], Selection.covers
    in_background(maps.catch_up)
    first.wait_until_reached()
    futures = [maps.inform_on_condition(anything, label_selector=f"n={number}") for number in range(200)]
    first.open()
    gate.wait_until_reached()
    for number in range(200):
        synthetic.change(1000 + number)
    eventually(lambda: maps.status.events == 200)
    monkeypatch.setattr(Selection, "covers", lambda *both: looks.append(1) or covers(*both))
    gate.open()
    assert all(future.result(PATIENCE) for future in futures)
    assert len(looks) < 10_000  # of over 80,000
