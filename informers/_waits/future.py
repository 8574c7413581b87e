"""Waits that nobody blocks on."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from datetime import timedelta
from typing import Any

from informers._base import loops, pausing
from informers._base.errors import is_for_the_caller
from informers._base.forks import this_process
from informers._base.threads import GrowingPool
from informers._base.time import Deadline, Duration
from informers._objects.resource import Resource
from informers._waits.standing import standing_of, timeout_error
from informers._waits.wait import Wait

__tracebackhide__ = is_for_the_caller

# Then the wait goes to the back of the queue, so that a busy selection cannot keep a worker to itself.
_TURN = 0.005


class ConditionFuture(Future[list[Resource]]):
    """What `inform_on_condition` returns: the list that passed. Awaitable; cancelling releases it."""

    def __init__(self, wait: Wait) -> None:
        super().__init__()
        self._wait = wait
        self._process = this_process()
        self._awaiting_arming = pausing.Sleepers()

    @property
    def aio(self) -> AsyncConditionFuture:
        return AsyncConditionFuture(self)

    def wait_armed(self, *, timeout: Duration | None = 60) -> None:
        """Return once the wait is fresh, and will see every later state. Raises what ended it before that."""
        pausing.run(lambda wake: self._until_armed(wake, timeout))

    def result(self, timeout: Duration | None = None) -> list[Resource]:
        """As for any future, but running out of time is a WaitTimeoutError that says why."""
        try:
            self.exception(timeout)
        except TimeoutError:
            pass
        else:
            return super().result()
        raise timeout_error(standing_of(self._wait), Deadline(_in_seconds(timeout)))

    def exception(self, timeout: Duration | None = None) -> BaseException | None:
        """As for any future."""
        self._require_own()
        return super().exception(_in_seconds(timeout))

    def cancel(self) -> bool:
        """End the wait, unless it has ended."""
        return not self._process.is_parent and super().cancel()

    def __await__(self) -> Generator[Any, None, list[Resource]]:
        import asyncio

        self._require_own()
        return asyncio.wrap_future(self).__await__()

    def _require_own(self) -> None:
        if self._process.is_parent and not self.done():
            self._process.require_own("future")

    def _until_armed(self, wake: pausing.Wake, timeout: Duration | None) -> pausing.Pausing[None]:
        deadline = Deadline(timeout)
        self._require_own()
        with self._awaiting_arming.joined_by(wake):
            while not self._wait.armed:
                if self.done():
                    self.result()
                elif deadline.passed:
                    raise timeout_error(standing_of(self._wait), deadline)
                else:
                    yield deadline.remaining


class AsyncConditionFuture:
    """What `ConditionFuture.aio` gives. The future itself is awaited directly."""

    def __init__(self, future: ConditionFuture) -> None:
        self._future = future

    async def wait_armed(self, *, timeout: Duration | None = 60) -> None:
        await loops.run(lambda wake: self._future._until_armed(wake, timeout))


def _in_seconds(timeout: Duration | None) -> float | None:
    """Any future takes a time that is over already."""
    number = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    return None if number is None else max(number, 0)


def in_background(wait: Wait, pool: GrowingPool) -> ConditionFuture:
    future = _Turns(wait, pool).future
    wait.subscribe()
    wait.keep_fresh()
    if future.done():
        wait.release()  # it may have been settled before it was fully registered
    return future


class _Turns:
    """Advances a wait on the pool whenever it is woken."""

    def __init__(self, wait: Wait, pool: GrowingPool) -> None:
        self.future = ConditionFuture(wait)
        self._wait = wait
        self._pool = pool
        self._lock = threading.Lock()
        self._scheduled = False
        self._woken_again = False
        self._settled = wait.inbox.settled = threading.Event()
        wait.inbox.wake, wait.on_armed = self._wake, self.future._awaiting_arming.wake
        self.future.add_done_callback(self._finish)

    def _wake(self) -> None:
        if failure := self._wait.inbox.failure:
            # Not on this thread, which must not run the future's callbacks, nor behind a blocked predicate.
            self._pool.submit(lambda: self._settle(self.future.set_exception, failure))
            return
        with self._lock:
            submit, self._scheduled, self._woken_again = not self._scheduled, True, True
        if submit:
            self._pool.submit(self._take_turn)

    def _take_turn(self) -> None:
        with self._lock:
            self._woken_again = False
        wait, turn = self._wait, Deadline(_TURN)
        try:
            if not self.future.done():
                wait.advance(lambda: wait.is_met or turn.passed or self.future.done())
        except StopIteration as error:
            failure = RuntimeError("The predicate raised StopIteration.")  # which asyncio cannot carry
            failure.__cause__ = error
            self._settle(self.future.set_exception, failure)
        except BaseException as error:
            self._settle(self.future.set_exception, error)
        else:
            if wait.is_met:
                self._settle(self.future.set_result, wait.judge.result())
        if self.future.done():
            return  # and stays marked as scheduled, so that nothing wakes it again
        with self._lock:
            self._scheduled = again = self._woken_again or turn.passed
        if again:
            self._pool.submit(self._take_turn)

    def _settle(self, setter: Callable[[Any], None], outcome: object) -> None:
        with contextlib.suppress(InvalidStateError):  # cancelled or stopped meanwhile
            setter(outcome)

    def _finish(self, future: Future[list[Resource]]) -> None:
        self._wait.release()
        if future.cancelled():
            future.set_running_or_notify_cancel()  # or concurrent.futures.wait() would never notice
        self.future._awaiting_arming.wake()
        self._settled.set()
