"""The work queue's rules, on a clock that the test moves."""

import asyncio
import collections
import sys
import threading
from datetime import timedelta
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from prometheus_client import CollectorRegistry

from informers import ConfigError, StoppedError, TerminalError, WaitTimeoutError, WorkQueue
from informers._queues.schedule import Schedule
from informers.metrics import WorkQueueCollector
from tests.support.objects import resource
from tests.support.observe import in_background
from tests.support.proxy import PATIENCE


@pytest.fixture
def frozen(monkeypatch):
    clock = SimpleNamespace(time=0.0, now=lambda: clock.time)
    monkeypatch.setattr(WorkQueue, "_clock", clock)
    return clock


@pytest.fixture
def queue():
    with WorkQueue(first_retry=0.001) as queue:
        yield queue


def due(queue):
    keys = []
    with pytest.raises(WaitTimeoutError):  # noqa: PT012
        while True:
            keys.append(queue.get(timeout=0))
    return keys


def test_a_key_waits_once_and_keeps_its_place(frozen, queue):
    for key in ("a", ("any", "hashable"), "a", None):
        queue.add(key)
    assert (queue.backlog, due(queue)) == (3, ["a", ("any", "hashable"), None])


def test_a_key_that_is_being_worked_on_comes_again_afterwards_at_the_back(frozen, queue):
    queue.add("a")
    assert due(queue) == ["a"]
    queue.add("a"), queue.add("a")
    assert due(queue) == []
    queue.add("b")
    queue.done("a")
    assert due(queue) == ["b", "a"]


def test_the_earliest_of_several_delays_counts(frozen, queue):
    queue.add("a", after=10), queue.add("a", after=5), queue.add("a", after=20), queue.add("b", after=7)
    for frozen.time, expected in ((4, []), (5, ["a"]), (30, ["b"])):
        assert (queue.backlog, due(queue)) == (len(expected), expected)
    queue.done("a")
    assert due(queue) == []


def test_retries_double_for_each_key_until_it_succeeds(frozen):
    queue, delays = WorkQueue(first_retry=1, longest_retry=5), []
    queue.add("a")
    for _ in range(5):
        delays.append(queue.retry(queue.get(timeout=0)))
        assert due(queue) == []
        frozen.time += delays[-1]
    assert (delays, queue.failures("a"), queue.failures("b")) == ([1, 2, 4, 5, 5], 5, 0)
    queue.done(queue.get(timeout=0))
    queue.add("a")
    assert queue.retry(queue.get(timeout=0)) == 1
    queue.add("a")
    assert due(queue) == ["a"]


@given(
    st.lists(st.tuples(st.sampled_from(["add", "take", "finish"]), st.sampled_from("abc"), st.integers(0, 3)))
)
def test_no_add_is_lost_and_no_key_is_with_two_workers(steps):
    schedule, waiting, working = Schedule(), {}, set()
    for now, (action, key, delay) in enumerate(steps):
        if action == "add":
            schedule.add(key, now + delay)
            waiting[key] = min(waiting.get(key, now + delay), now + delay)
        elif action == "finish" and key in working:
            schedule.finish(key, now)
            working.remove(key)
            waiting |= {key: max(waiting[key], now)} if key in waiting else {}
        elif action == "take" and schedule.next_due() <= now:
            taken = schedule.take(now)
            assert taken not in working
            assert waiting.pop(taken) <= min([now, *(waiting[other] for other in waiting.keys() - working)])
            working.add(taken)
        assert schedule.next_due() == min(
            (waiting[key] for key in waiting.keys() - working), default=float("inf")
        )


def test_overtaken_delays_do_not_pile_up():
    schedule = Schedule()
    for now in range(5000):
        schedule.add("a", now + 10**6)
        schedule.add("a", now)
        schedule.next_due()
        schedule.add("ahead", now + 10**5)
        schedule.finish(schedule.take(now), now)
    assert len(schedule._heap) < 1100


def test_workers_run_side_by_side_but_never_on_one_key(queue):
    inside, together, calls = collections.Counter(), threading.Barrier(3), collections.Counter()

    def reconcile(key):
        inside[key] += 1
        calls[key] += 1
        if calls[key] < 20:
            queue.add(key)
        together.wait(PATIENCE)
        overlapped = inside[key] > 1
        inside[key] -= 1
        if overlapped or together.wait(PATIENCE) == 0 == sum(20 - count for count in calls.values()):
            queue.close()

    for key in "abc":
        queue.add(key)
    in_background(queue.run, reconcile, workers=5).result()
    assert calls == dict.fromkeys("abc", 20)


def test_run_retries_what_raises_and_repeats_what_asks_for_it(queue, caplog):
    outcomes = [KeyError("one"), KeyError("two"), KeyError("three"), 0.001, "junk", None]

    def reconcile(key):
        if len(outcomes) == 1:
            queue.close()
        if isinstance(outcome := outcomes.pop(0), Exception):
            raise outcome
        return outcome

    queue.add("a")
    in_background(queue.run, reconcile).result()
    assert [str(record.exc_info[1])[:14] for record in caplog.records] == ["'one'", "'two'", "It must return"]


def test_closing_lets_the_work_in_progress_finish_and_starts_no_more(queue, gate):
    finished = []
    queue.add("a"), queue.add("b")
    running = in_background(queue.run, lambda key: (gate(), finished.append(key))[0])
    gate.wait_until_reached()
    queue.close()
    queue.add("c")
    assert not running.done()
    gate.open()
    running.result()
    assert (finished, queue.backlog) == (["a"], 0)
    with pytest.raises(StoppedError):
        queue.get()


def test_an_exit_reaches_the_caller(queue):
    queue.add("a")
    with pytest.raises(SystemExit):
        in_background(queue.run, lambda key: sys.exit(3), workers=2).result()


def test_mistakes(queue):
    async def reconcile(key):
        pass

    for mistake, words in [
        (lambda: queue.add(resource()), "cannot be a Resource"),
        (lambda: queue.add(["a"]), "cannot be a list"),
        (lambda: queue.add("a", after=-1), "negative"),
        (lambda: queue.follow("pods"), "takes an Informer"),
        (lambda: WorkQueue(retries_per_second=0), "retries_per_second"),
        (lambda: queue.done("a"), "not being worked on"),
        (lambda: queue.run(reconcile), "queue.aio.run"),
        (lambda: queue.run(print, workers=0), "workers"),
        (lambda: asyncio.run(queue.aio.run(None)), "must be a function"),
    ]:
        with pytest.raises(ConfigError, match=words):
            mistake()


def test_tasks_are_woken_from_other_threads_and_need_none_of_their_own(queue):
    async def main():
        threads, seen = threading.active_count(), asyncio.Queue()

        async def reconcile(key):
            await seen.put(key)
            if not queue.failures(key):
                raise KeyError(key)

        running = asyncio.create_task(queue.aio.run(reconcile, workers=3))
        await asyncio.sleep(0)
        assert threading.active_count() == threads
        in_background(queue.add, "a")
        assert [await seen.get(), await seen.get()] == ["a", "a"]
        queue.close()
        await running

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


def test_cancelling_loses_no_key_and_a_busy_queue_shares_the_loop(queue):
    async def main():
        waiting = asyncio.create_task(queue.aio.get())
        await asyncio.sleep(0)
        queue.add("a")
        waiting.cancel()
        started = asyncio.Event()

        async def reconcile(key):
            started.set()
            return 0 if key == "a" else await asyncio.Event().wait()

        queue.add("b")
        running = asyncio.create_task(queue.aio.run(reconcile, workers=2))
        await started.wait()
        await asyncio.sleep(0)
        running.cancel()
        await asyncio.gather(waiting, running, return_exceptions=True)
        assert not queue._keys._sleepers._wakes
        return {await queue.aio.get(), await queue.aio.get()}

    assert asyncio.run(asyncio.wait_for(main(), PATIENCE)) == {"a", "b"}


def test_retries_of_many_keys_are_spread_out(frozen):
    queue = WorkQueue(first_retry=0.01, longest_retry=5, retries_per_second=10)
    for key in range(200):
        queue.add(key)
    delays = [queue.retry(key) for key in due(queue)]
    assert delays[:100] == [0.01] * 100
    assert delays[100:] == pytest.approx([min(number / 10, 5) for number in range(1, 101)])
    assert queue.retries == 200


@pytest.mark.parametrize("event_comes", ["before", "after"])
@pytest.mark.parametrize("keys", [1, 1000])
def test_a_retry_that_an_event_cuts_short_uses_none_of_the_rate(frozen, keys, event_comes):
    queue = WorkQueue()
    for _ in range(1000 // keys):
        for key in range(keys):
            queue.add(key)
        for key in due(queue):
            if event_comes == "before":
                queue.add(key)
            queue.retry(key)
    for key in [*range(keys), "other"]:
        queue.add(key)
    assert queue.retry(due(queue)[-1]) == 0.01


def test_an_outage_that_fails_every_key_is_logged_a_few_times(queue, caplog):
    def reconcile(key):
        if key == 49:
            queue.close()
        raise KeyError(key)

    for key in range(50):
        queue.add(key)
    in_background(queue.run, reconcile).result()
    assert 0 < len(caplog.records) <= 3


def test_a_delay_that_is_already_over_is_no_error(queue):
    delays = [-1.5, timedelta(seconds=-1)]
    queue.add("a")
    in_background(queue.run, lambda key: delays.pop() if delays else queue.close()).result()
    assert queue.retries == 0


def test_a_delay_of_zero_does_not_spin(frozen):
    queue = WorkQueue(first_retry=5)
    queue.add("a")
    with queue._keys.attempt(queue.get(), print) as succeeded:
        succeeded(0)
    assert due(queue) == []
    frozen.time += 5
    assert due(queue) == ["a"]


def test_a_cancellation_from_inside_reconcile_is_a_failure_and_one_from_outside_is_not():
    async def main():
        again = asyncio.Event()

        async def reconcile(key):
            if not queue.failures(key):
                raise asyncio.CancelledError
            again.set()
            await asyncio.Event().wait()

        async with WorkQueue() as queue:
            queue.add("a")
            running = asyncio.create_task(queue.aio.run(reconcile))
            await again.wait()
            running.cancel()
            await asyncio.gather(running, return_exceptions=True)
            assert (queue.failures("a"), queue.backlog) == (1, 1)
        with pytest.raises(StoppedError):
            await queue.aio.get()

    asyncio.run(asyncio.wait_for(main(), 10))


def test_a_worker_that_was_woken_for_a_key_and_is_cancelled_passes_it_on(queue):
    async def main():
        for cancelled in (0, 1):
            workers = [asyncio.create_task(queue.aio.get()) for _ in range(2)]
            await asyncio.sleep(0)
            queue.add(cancelled)
            workers.pop(cancelled).cancel()
            assert await workers[0] == cancelled

    asyncio.run(asyncio.wait_for(main(), PATIENCE))


def test_on_error_hears_of_each_failure_and_a_terminal_one_is_not_retried(caplog):
    failures, heard = [TerminalError("bad spec"), OSError("busy")], []

    def reconcile(key):
        if key == "last":
            return queue.close()
        raise failures.pop()

    def on_error(key, error):
        heard.append((key, str(error), queue.failures(key)))
        if not failures:
            queue.add("last")
        raise RuntimeError("which ends nothing")

    queue = WorkQueue(first_retry=0.001, name="orders", on_error=on_error)
    queue.add("a")
    in_background(queue.run, reconcile).result()
    assert (heard, queue.retries) == ([("a", "busy", 1), ("a", "bad spec", 0)], 1)
    assert "of the queue orders failed for 'a', and is not retried" in caplog.text


def test_its_metrics(frozen):
    queue, registry = WorkQueue(name="orders", first_retry=100), CollectorRegistry()
    registry.register(WorkQueueCollector(queue))
    registry.register(WorkQueueCollector(WorkQueue(name="other")))
    (family,) = registry.restricted_registry(["informers_queue_wait_seconds_count"]).collect()
    assert [sample.labels["queue"] for sample in family.samples] == ["orders", "other"]
    for key in "abc":
        queue.add(key)
    frozen.time = 2
    first, _ = queue.get(), queue.get()
    frozen.time = 5
    queue.retry(first)
    expected = {
        "depth": 1,
        "in_progress": 1,
        "longest_running_seconds": 3,
        "adds_total": 4,
        "retries_total": 1,
        "wait_seconds_count": 2,
        "wait_seconds_sum": 4,
        "duration_seconds_count": 1,
        "duration_seconds_sum": 3,
    }
    assert {
        name: registry.get_sample_value(f"informers_queue_{name}", {"queue": "orders"}) for name in expected
    } == expected
