"""Waits that nobody blocks on. Whenever one has news it is advanced on the pool, so it holds no thread."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from datetime import timedelta
from typing import Any

from informers._aio.future import AsyncConditionFuture
from informers._base.errors import is_for_the_caller, without_frames
from informers._base.time import Duration
from informers._objects.resource import R_co
from informers._runtime import pausing
from informers._runtime.clock import Deadline
from informers._runtime.forks import this_process
from informers._runtime.runtime import Runtime
from informers._runtime.threads import Serial
from informers._waits.report import timeout_error
from informers._waits.wait import Wait

__tracebackhide__ = is_for_the_caller

# Then the wait goes to the back of the pool's queue, so that a busy selection cannot keep a worker to itself.
_TIME_SLICE = 0.005


class ConditionFuture(Future[list[R_co]]):
    """The future from `inform_on_condition`. Cancel it when it is no longer needed."""

    def __init__(self, runtime: Runtime, start: Callable[[pausing.Wake], Wait]) -> None:
        super().__init__()
        self._runtime, self._process = runtime, this_process()
        self._is_armed, self._awaiting_arming = False, pausing.Sleepers()
        self._released, self._advancing = threading.Event(), Serial(runtime.pool, self._advance)
        self._wait: Wait | None = None
        wait = start(self._wake)
        wait.observers.append(lambda _: self._awaiting_arming.wake())
        wait.call.token.on_cancel(self._wake, self._released.wait)
        self._wait = wait
        self.add_done_callback(_release)
        self._wake()

    @property
    def aio(self) -> AsyncConditionFuture:
        return AsyncConditionFuture(self)

    def wait_armed(self, *, timeout: Duration | None = 60) -> None:
        """Block until the cache is up to date, so that the future sees every later state.

        It raises the future's error if that comes first.
        """
        pausing.run(lambda wake: self._until_armed(wake, timeout))

    def result(self, timeout: Duration | None = None) -> list[R_co]:
        """Block for the list. A timeout raises WaitTimeoutError with a report, and leaves it pending."""
        with contextlib.suppress(TimeoutError):
            self.exception(timeout)
        # A wait that is met is being settled just now.
        if (wait := self._wait) and not (self.done() or wait.matcher.is_over):
            raise timeout_error(wait, Deadline(_in_seconds(timeout)))
        return super().result()

    def exception(self, timeout: Duration | None = None) -> BaseException | None:
        """Block until it is done, and return its exception or None."""
        self._require_own()
        return super().exception(_in_seconds(timeout))

    def cancel(self) -> bool:
        """Cancel the wait. Returns False if it has already finished."""
        return not self._process.is_parent and super().cancel()

    def __await__(self) -> Generator[Any, None, list[R_co]]:
        import asyncio

        self._require_own()
        return asyncio.wrap_future(self).__await__()

    def _require_own(self) -> None:
        if self._process.is_parent and not self.done():
            self._process.require_own("future")

    def _until_armed(self, wake: pausing.Wake, timeout: Duration | None) -> pausing.Pausing[None]:
        deadline = self._runtime.deadline(timeout)
        self._require_own()
        with self._awaiting_arming.joined_by(wake):
            while not ((wait := self._wait) and wait.is_armed) and not self._is_armed:
                if wait is None or self.done():
                    self.result()
                    return
                if deadline.passed:
                    raise timeout_error(wait, deadline)
                yield deadline.remaining

    def _wake(self) -> None:
        """Often runs under the factory lock, so the future's callbacks must not run here."""
        if (wait := self._wait) and (error := wait.error()):
            # Not by way of `_advance`, which may be behind a blocked predicate.
            self._runtime.pool.submit(lambda: self._settle(self.set_exception, error))
        elif wait:
            self._advancing.soon()

    def _advance(self) -> None:
        if (wait := self._wait) is None:
            return
        try:
            wait.advance(self._runtime.deadline(_TIME_SLICE))
        except StopIteration as error:
            failure = RuntimeError("The predicate raised StopIteration.")  # which asyncio cannot carry
            failure.__cause__ = error
            self._settle(self.set_exception, failure)
        except BaseException as error:
            self._settle(self.set_exception, without_frames(error) if wait.error() else error)
        else:
            if wait.matcher.is_over:
                self._settle(self.set_result, wait.matcher.result())

    def _settle(self, setter: Callable[[Any], None], outcome: object) -> None:
        with contextlib.suppress(InvalidStateError):  # cancelled or stopped meanwhile
            setter(outcome)


def _release(future: Future[Any]) -> None:
    """Not a method, as a future keeps its callbacks and would then refer to itself."""
    assert isinstance(future, ConditionFuture)
    if wait := future._wait:
        future._is_armed, future._wait = wait.is_armed, None
        future._advancing.stop()
        wait.call.token.remove(future._wake)
        wait.close()
    if future.cancelled():
        future.set_running_or_notify_cancel()  # or concurrent.futures.wait() would never notice
    future._awaiting_arming.wake()
    future._released.set()


def _in_seconds(timeout: Duration | None) -> float | None:
    """Any future takes a time that is over already."""
    number = timeout.total_seconds() if isinstance(timeout, timedelta) else timeout
    return None if number is None else max(number, 0)
