"""Running a coroutine of an asyncio ApiClient from one of our threads."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import Generic, TypeVar

from informers._runtime.cancel import CancelToken
from informers._runtime.threads import daemon

Result = TypeVar("Result")

# A loop that has not started the coroutine by then may be blocked on the very request that needs it.
_TIME_TO_START = 1.0


def result_of(
    function: Callable[[], Awaitable[Result]], loop: asyncio.AbstractEventLoop | None, token: CancelToken
) -> Result:
    """Runs it on `loop`, where the sessions and locks of a refresh hook live, or else on a new loop."""
    call = _Call(function)
    with token.calling(call.ended.set):
        if loop is not None and loop.is_running() and asyncio._get_running_loop() is not loop:
            with contextlib.suppress(RuntimeError):  # it was closed just now
                loop.call_soon_threadsafe(call.start_on, loop)
                call.ended.wait(_TIME_TO_START)
        if not token.is_cancelled and call.claim():
            daemon(lambda: asyncio.run(call.run()), "credentials").start()
        call.ended.wait()
    token.check()
    return call.outcome.result()


class _Call(Generic[Result]):
    """Whoever claims it first runs it."""

    def __init__(self, function: Callable[[], Awaitable[Result]]) -> None:
        self.outcome = Future[Result]()
        self.ended = threading.Event()
        self._function = function
        self._claimed = threading.Lock()

    def claim(self) -> bool:
        return self._claimed.acquire(blocking=False)

    def start_on(self, loop: asyncio.AbstractEventLoop) -> None:
        if self.claim():
            self._task = loop.create_task(self.run())
            self._task.add_done_callback(lambda _: self._end())

    async def run(self) -> None:
        try:
            self.outcome.set_result(await self._function())
        except Exception as error:
            self.outcome.set_exception(error)
        finally:
            self._end()

    def _end(self) -> None:
        if not self.outcome.done():
            self.outcome.set_exception(RuntimeError("The task was cancelled."))
        self.ended.set()
