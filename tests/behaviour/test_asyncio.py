"""The same informers from an event loop."""

import asyncio
import concurrent.futures
import contextvars
import functools
import inspect
import threading

import pytest

from informers import (
    ApiError,
    AsyncConditionFuture,
    AsyncInformer,
    AsyncInformerFactory,
    AsyncLeaderElection,
    AsyncRegistration,
    AsyncWorkQueue,
    ConditionFuture,
    ConfigError,
    Informer,
    InformerFactory,
    LeaderElection,
    Registration,
    StoppedError,
    WaitTimeoutError,
    WorkQueue,
)
from tests.support.cluster import unique
from tests.support.observe import anything, eventually, names, on_a_loop, running, subscriptions
from tests.support.proxy import PATIENCE

elsewhere = asyncio.to_thread


@pytest.mark.parametrize(
    ("plain", "face", "never_block"),
    [
        (Informer, AsyncInformer, {"inform_on_condition"}),
        (InformerFactory, AsyncInformerFactory, {"healthy"}),
        (Registration, AsyncRegistration, set()),
        (LeaderElection, AsyncLeaderElection, set()),
        (WorkQueue, AsyncWorkQueue, {"add", "done", "failures", "follow", "retry", "run"}),
        (ConditionFuture, AsyncConditionFuture, {*vars(concurrent.futures.Future)}),
    ],
)
def test_every_blocking_method_has_a_twin_with_the_same_signature(plain, face, never_block):
    def methods(cls):
        members = inspect.getmembers(cls, inspect.isfunction)
        return {
            name: inspect.signature(each)
            for name, each in members
            if name[0] != "_" and name not in never_block
        }

    assert methods(plain) == methods(face)


@on_a_loop
async def test_the_three_jobs(cluster, kubeconfig):
    cluster.create("a", colour="red")
    async with InformerFactory(kubeconfig=kubeconfig) as factory:
        maps = await factory.aio.informer("configmaps", namespace=cluster.namespace)
        assert (await maps.aio.get("a")).data["colour"] == "red"
        await maps.aio.add_index("colour", "data.colour")
        await maps.aio.catch_up(cluster.create("b", colour="red"))
        listed = await maps.aio.list(field_selector="data.colour=red")
        assert (
            listed == await maps.aio.by_index("colour", "red") == await maps.aio.wait_until(anything, count=2)
        )
        assert listed == await factory.aio.list_once("configmaps", namespace=cluster.namespace)
        assert listed == await factory.aio.wait_until(anything, listed)
        await factory.aio.wait_for_sync()
        future = maps.inform_on_condition(lambda items: len(items) == 1)
        await future.aio.wait_armed()
        async with maps.aio.events() as events:
            cluster.delete("a")
            seen = []
            async for event in events:
                seen.append(event.type)
                if event.type == "DELETED":
                    events.close()
        assert seen == ["ADDED", "ADDED", "DELETED"]
        await maps.aio.wait_until_gone(name="a")
        await factory.aio.wait_until_gone(listed[0])
        assert names(await future) == ["b"]
    with pytest.raises(StoppedError):
        await maps.aio.get("b")


@on_a_loop
async def test_errors_are_the_same(factory, cluster, proxy, maps):
    cluster.create("a")
    with pytest.raises(ZeroDivisionError):
        await maps.aio.wait_until(lambda item: 1 / 0)
    with pytest.raises(WaitTimeoutError, match="there are still 1 configmaps"):
        await maps.aio.wait_until_gone(timeout=0, fresh=False)
    with pytest.raises(WaitTimeoutError, match="No event"):
        await anext(maps.aio.events(label_selector="none", timeout=0.01))
    proxy.always("list", lambda exchange: exchange.refuse(403))
    with pytest.raises(ApiError, match="403"):
        await factory.informer("secrets").aio.list()


@on_a_loop
async def test_nothing_that_is_slow_holds_up_the_loop(factory, cluster, proxy, maps, gate, timings):
    """Each call is stuck at the gate, and only a loop that still runs can open it."""
    timings.diagnostics = PATIENCE
    await maps.aio.catch_up(cluster.create("a"))
    cluster.create_crd(group := f"{unique('aio')}.example.com")
    proxy.always("list discovery", lambda exchange: gate() or exchange.forward())
    calls = asyncio.gather(
        maps.aio.wait_until(lambda item: gate() or True),
        maps.aio.add_index("slow", gate),
        maps.aio.wait_until_gone(timeout=0.01, fresh=False),  # its report asks for events
        factory.informer("secrets").aio.list(),
        factory.aio.list_once("pods"),
        factory.aio.informer(f"widgets.{group}"),
        return_exceptions=True,
    )
    await elsewhere(gate.wait_until_reached, 6)
    gate.open()
    assert [type(each) for each in await calls if isinstance(each, Exception)] == [WaitTimeoutError]


@on_a_loop
async def test_pending_waits_hold_no_thread(cluster, factory, maps):
    waits = [asyncio.create_task(maps.aio.wait_until(anything, name=f"a-{n % 2}")) for n in range(200)]
    await elsewhere(
        eventually, lambda: subscriptions(maps) == 200 and not factory._registry.runtime.pool._busy
    )
    cluster.create("a-0")
    assert set(names(await asyncio.gather(*waits[::2]))) == {"a-0"}
    closing = asyncio.create_task(maps.aio.close())
    assert {type(each) for each in await asyncio.gather(*waits[1::2], return_exceptions=True)} == {
        StoppedError
    }
    await closing


@on_a_loop
async def test_cancelling_releases_waits_requests_and_informers(factory, cluster, proxy, maps):
    proxy.always("list discovery fresh", lambda exchange: exchange.hang())
    unsynced = factory.informer("secrets")
    tasks = [
        asyncio.create_task(call)
        for call in (
            maps.aio.wait_until(anything),
            maps.aio.catch_up(),
            unsynced.aio.get("a"),
            factory.aio.list_once("pods"),
            factory.aio.informer("csinodes"),
            factory.aio.wait_until(anything, "pod/a"),
        )
    ]
    await elsewhere(proxy.wait_for, "list", 4)
    await elsewhere(proxy.wait_for, "discovery")
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert all(task.cancelled() for task in tasks)
    await elsewhere(
        eventually,
        lambda: (subscriptions(maps), subscriptions(unsynced), len(running(factory))) == (0, 0, 2),
    )
    # What is left is the watch and the list of the two informers.
    await elsewhere(proxy.wait, lambda: sum(not exchange.done for exchange in proxy.exchanges) == 2)


@on_a_loop
async def test_cancelling_in_the_middle_of_a_condition_releases_it_afterwards(cluster, maps, gate):
    cluster.create("a")
    task = asyncio.create_task(maps.aio.wait_until(gate))
    await elsewhere(gate.wait_until_reached)
    task.cancel()
    await asyncio.wait([task])
    gate.open()
    await elsewhere(eventually, lambda: subscriptions(maps) == 0)


@on_a_loop
async def test_a_cancelled_read_of_a_stream_loses_no_event(cluster, maps):
    with maps.aio.events() as events:
        for number in range(10):
            reading = asyncio.create_task(anext(events))
            for _ in range(number):
                await asyncio.sleep(0)
            maps.catch_up(cluster.create(f"a-{number}"))
            reading.cancel()
            await asyncio.wait([reading])
            assert (await anext(events)).object.metadata.name == f"a-{number}"


@on_a_loop
async def test_conditions_get_the_callers_context_and_progress_its_loop(cluster, maps):
    variable, threads = contextvars.ContextVar("variable"), []
    variable.set("mine")

    def on_progress(progress):
        threads.append(threading.current_thread())
        if len(threads) == 1:
            cluster.create("a")

    await maps.aio.wait_until(lambda item: variable.get() == "mine", on_progress=on_progress)
    assert set(threads) == {threading.current_thread()}


@on_a_loop
async def test_async_handlers_run_in_order_on_the_loop_that_added_them(cluster, maps):
    seen, loop = asyncio.Queue(), asyncio.get_running_loop()

    async def on_add(item):
        await asyncio.sleep(0)
        seen.put_nowait((item.metadata.name, asyncio.get_running_loop()))
        raise asyncio.CancelledError if item.metadata.name == "a" else SystemExit

    await maps.aio.catch_up(cluster.create("a"))
    registration = maps.add_handler(on_add=on_add, on_delete=lambda item: seen.put_nowait("plain"))
    await registration.aio.wait_for_sync()
    assert seen.get_nowait() == ("a", loop)
    cluster.create("b")
    cluster.delete("a")
    assert [await seen.get(), await seen.get()] == [("b", loop), "plain"]
    assert maps.status.callback_errors == 2
    await registration.aio.remove()
    assert subscriptions(maps) == 0


@on_a_loop
async def test_a_lambda_that_returns_a_coroutine_is_awaited_or_reported(cluster, maps):
    await maps.aio.catch_up(cluster.create("a"))
    seen = asyncio.Queue()
    for informer in (maps, maps.aio):
        await informer.add_handler(on_add=lambda item: seen.put(item)).aio.wait_for_sync()
    assert (seen.qsize(), type(maps.status.last_callback_error)) == (1, ConfigError)
    await maps.aio.close()


@on_a_loop
async def test_closing_cancels_a_callback_that_does_not_finish(cluster, factory, maps):
    started = asyncio.Event()

    async def stuck(item):
        started.set()
        await asyncio.Event().wait()

    maps.add_handler(on_add=stuck)
    cluster.create("a")
    await started.wait()
    (task,) = asyncio.all_tasks() - {asyncio.current_task()}
    await factory.aio.close()
    await asyncio.wait([task])
    assert (task.cancelled(), maps.status.callback_errors) == (True, 0)


@on_a_loop
async def test_a_callback_may_close_its_own_factory(cluster, factory, maps):
    maps.add_handler(on_add=lambda item: None, on_event=functools.partial(close, factory))
    (task,) = asyncio.all_tasks() - {asyncio.current_task()}
    cluster.create("a")
    await task
    assert (factory.healthy(), maps.status.callback_errors) == (False, 0)


async def close(factory, event):
    await factory.aio.close()


def test_a_handler_ends_with_its_loop(maps):
    async def main():
        return maps.add_handler(on_event=functools.partial(close, None))

    registration = asyncio.run(main())
    assert subscriptions(maps) == 0
    with pytest.raises(StoppedError, match="cancelled"):
        registration.wait_for_sync()


def test_a_handler_whose_loop_was_closed_under_it_collects_no_events(cluster, maps):
    async def add():
        await maps.aio.add_handler(on_add=anything).aio.wait_for_sync()

    loop = asyncio.new_event_loop()
    loop.run_until_complete(add())
    loop.close()
    maps.catch_up(cluster.create("a"))
    assert maps.status.backlog == 0


def test_a_generator_is_no_handler_as_its_body_would_never_run(maps):
    def plain(obj):
        yield

    async def asynchronous(obj):
        yield

    for callback in (plain, asynchronous):
        with pytest.raises(ConfigError, match="generator"):
            maps.add_handler(on_add=callback)


@on_a_loop
async def test_waiting_for_a_handler_from_where_it_runs_is_refused(cluster, maps):
    async def on_add(added):
        pass

    await elsewhere(cluster.create, "a")
    registration = maps.add_handler(on_add=on_add)
    with pytest.raises(ConfigError, match=r"registration\.aio\.wait_for_sync"):
        registration.wait_for_sync(timeout=5)
    await registration.aio.wait_for_sync()
    registration.wait_for_sync()
    await registration.aio.remove()
