"""inform_on_condition."""

import asyncio
import concurrent.futures
import gc
import threading
import weakref
from datetime import timedelta

import pytest

from informers import StoppedError, WaitTimeoutError
from tests.support.observe import anything, eventually, names


def test_an_empty_selection_reaches_the_predicate(maps):
    assert maps.inform_on_condition(lambda items: items == []).result(60) == []


def test_the_predicate_gets_the_whole_selection_after_each_change_to_it(cluster, maps):
    lists = []
    future = maps.inform_on_condition(
        lambda items: lists.append(names(items)) or len(items) == 2, label_selector="app"
    )
    future.wait_armed()
    cluster.create("b", {"app": "web"})
    cluster.create("unselected")
    cluster.create("a", {"app": "web"})
    assert names(future.result(60)) == ["a", "b"]
    assert lists == [[], ["b"], ["a", "b"]]


def test_it_returns_while_the_server_is_silent(start, proxy):
    proxy.always("list fresh", lambda exchange: exchange.hang())
    future = start().inform_on_condition(anything)
    with pytest.raises(TimeoutError, match="first list"):
        future.wait_armed(timeout=0.01)
    assert not future.done()


def test_an_armed_future_sees_an_object_that_lives_for_a_moment(cluster, maps):
    future = maps.inform_on_condition(len)
    future.wait_armed()
    cluster.create("brief")
    cluster.delete("brief")
    assert names(future.result(60)) == ["brief"]


def test_it_can_be_awaited(cluster, maps):
    async def main():
        future = maps.inform_on_condition(len)
        cluster.create("a")
        return await asyncio.wait_for(future, 60)

    assert names(asyncio.run(main())) == ["a"]


def test_a_predicate_that_raises_fails_its_future(maps):
    assert isinstance(maps.inform_on_condition(lambda items: items[0]).exception(60), IndexError)


def test_cancelling_releases_the_predicate(maps):
    def never(items):
        return False

    future, released = maps.inform_on_condition(never), weakref.ref(never)
    future.wait_armed()
    assert future.cancel()
    assert concurrent.futures.wait([future], timeout=60).done == {future}
    del never, future
    eventually(lambda: gc.collect() >= 0 and released() is None)


def test_pending_futures_hold_no_threads(cluster, maps):
    before = threading.active_count()
    futures = [maps.inform_on_condition(len, name=f"name-{index}") for index in range(300)]
    for future in futures:
        future.wait_armed()
    assert threading.active_count() - before < 30
    cluster.create("name-7")
    assert names(futures[7].result(60)) == ["name-7"]
    assert sum(future.done() for future in futures) == 1


def test_blocked_predicates_delay_no_other(cluster, maps, gate):
    blocked = [maps.inform_on_condition(gate) for _ in range(40)]
    gate.wait_until_reached(40)
    quick = maps.inform_on_condition(len)
    cluster.create("a")
    assert names(quick.result(30)) == ["a"]
    maps.close()
    assert all(isinstance(future.exception(30), StoppedError) for future in blocked)


def test_a_done_callback_may_wait_for_another_future(maps):
    results = concurrent.futures.Future()
    first = maps.inform_on_condition(anything)
    first.add_done_callback(lambda _: results.set_result(maps.inform_on_condition(anything).result(30)))
    assert results.result(60) == []


def test_stop_iteration_from_a_predicate_reaches_one_who_awaits(maps):
    async def main():
        await asyncio.wait_for(maps.inform_on_condition(lambda items: next(iter(items))), 20)

    with pytest.raises(RuntimeError, match="StopIteration"):
        asyncio.run(main())


def test_a_result_that_times_out_says_why_and_leaves_the_future_pending(cluster, maps):
    cluster.create("a")
    future = maps.inform_on_condition(lambda items: len(items) > 1)
    future.wait_armed()
    with pytest.raises(
        concurrent.futures.TimeoutError, match=r"the 1 configmaps in .* not accepted by `lambda items"
    ):
        future.result(timeout=0)
    cluster.create("b")
    assert len(future.result(60)) == 2


def test_futures_outlast_a_shortage_of_threads(cluster, maps, monkeypatch):
    start, refused = threading.Thread.start, set()

    def refuse_once(thread):
        if thread.name.startswith(("informers-pool", "informers-fresh")) and thread.name not in refused:
            refused.add(thread.name)
            raise RuntimeError("can't start new thread")
        start(thread)

    monkeypatch.setattr(threading.Thread, "start", refuse_once)
    assert maps.inform_on_condition(anything).result(30) == []
    assert len(refused) == 2


def test_a_future_takes_a_timedelta_like_every_other_call(maps):
    future = maps.inform_on_condition(bool)
    with pytest.raises(WaitTimeoutError, match=r"after 0\.01 s"):
        future.result(timedelta(milliseconds=10))
    future.cancel()
