"""Waits that nobody blocks on."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from typing import Any

from informers._base.errors import InformerError
from informers._base.threads import GrowingPool
from informers._base.time import Deadline, Duration
from informers._objects.resource import Resource
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection
from informers._waits.judges import Judge
from informers._waits.wait import Keeper, Wait

# Then the wait goes to the back of the queue, so that a busy selection cannot keep a worker to itself.
_TURN = 0.005


class ConditionFuture(Future[list[Resource]]):
    """What `inform_on_condition` returns: the list that passed. Awaitable; cancelling releases it."""

    def __init__(self, explain_timeout: Callable[[Deadline], Exception]) -> None:
        super().__init__()
        self._explain_timeout = explain_timeout
        self._armed_or_done = threading.Event()
        self._armed = False

    def wait_armed(self, *, timeout: Duration | None = 60) -> None:
        """Return once the wait is fresh, and will see every later state. Raises what ended it before that."""
        deadline = Deadline(timeout)
        if not self._armed_or_done.wait(deadline.remaining):
            raise self._explain_timeout(deadline)
        if not self._armed:
            self.result()

    def result(self, timeout: float | None = None) -> list[Resource]:
        """As for any future, but running out of time is a WaitTimeoutError that says why."""
        try:
            self.exception(timeout)
        except TimeoutError:
            pass
        else:
            return super().result()
        raise self._explain_timeout(Deadline(max(timeout or 0, 0)))

    def __await__(self) -> Generator[Any, None, list[Resource]]:
        import asyncio

        return asyncio.wrap_future(self).__await__()


class PooledWait(Wait):
    def __init__(
        self,
        scope: Scope,
        wanted: Selection,
        judge: Judge,
        keeper: Keeper,
        *,
        fresh: bool,
        pool: GrowingPool,
        release: Callable[[Wait], None],
        explain_timeout: Callable[[Wait, Deadline], Exception],
    ) -> None:
        super().__init__(scope, wanted, judge, keeper, fresh=fresh)
        self.future = ConditionFuture(lambda deadline: explain_timeout(self, deadline))
        self._pool = pool
        self._release = release
        self._lock = threading.Lock()
        self._scheduled = False
        self._woken_again = False
        self._done = threading.Event()
        self.future.add_done_callback(self._finish)

    def wake(self) -> None:
        with self._lock:
            submit, self._scheduled, self._woken_again = not self._scheduled, True, True
        if submit:
            self._pool.submit(self._take_turn)

    def fail(self, error: InformerError) -> None:
        if self.failure is None:
            super().fail(error)
            # Not on this thread, which must not run the future's callbacks, nor behind a blocked predicate.
            self._pool.submit(lambda: self._settle(self.future.set_exception, error))

    def on_armed(self) -> None:
        super().on_armed()
        self.future._armed = True
        self.future._armed_or_done.set()

    def join(self, deadline: Deadline) -> None:
        self._done.wait(deadline.remaining)

    def _take_turn(self) -> None:
        with self._lock:
            self._woken_again = False
        turn = Deadline(_TURN)
        try:
            if not self.future.done():
                self.advance(lambda: self.is_met or turn.passed or self.future.done())
        except StopIteration as error:
            failure = RuntimeError("The predicate raised StopIteration.")  # which asyncio cannot carry
            failure.__cause__ = error
            self._settle(self.future.set_exception, failure)
        except BaseException as error:
            self._settle(self.future.set_exception, error)
        else:
            if self.is_met:
                self._settle(self.future.set_result, self.judge.result())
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
        self._release(self)
        if future.cancelled():
            future.set_running_or_notify_cancel()  # or concurrent.futures.wait() would never notice
        self.future._armed_or_done.set()
        self._done.set()
