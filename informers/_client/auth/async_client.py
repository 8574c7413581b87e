"""Running a coroutine of an asyncio ApiClient from one of our threads."""

from __future__ import annotations

import asyncio
import contextlib
import threading
from collections.abc import Awaitable, Callable
from concurrent.futures import Future
from typing import TypeVar

from informers._runtime.cancel import CancelToken
from informers._runtime.threads import daemon

Result = TypeVar("Result")

# A loop that has not started the coroutine by then may be blocked on the very request that needs it.
_TIME_TO_START = 1.0


def result_of(
    function: Callable[[], Awaitable[Result]], loop: asyncio.AbstractEventLoop | None, token: CancelToken
) -> Result:
    """Runs it on `loop`, where the sessions and locks of a refresh hook live, or else on a new loop."""
    outcome, ended, claimed = Future[Result](), threading.Event(), threading.Lock()
    tasks: list[asyncio.Task[None]] = []  # a loop holds its tasks only weakly

    async def run() -> None:
        if not claimed.acquire(blocking=False):  # the other loop came first
            return
        try:
            outcome.set_result(await function())
        except Exception as error:
            outcome.set_exception(error)
        finally:
            if not outcome.done():
                outcome.set_exception(RuntimeError("The task was cancelled."))
            ended.set()

    def start() -> None:
        if not claimed.locked():
            tasks.append(asyncio.create_task(run()))

    with token.calling(ended.set):
        if loop is not None and loop.is_running() and asyncio._get_running_loop() is not loop:
            with contextlib.suppress(RuntimeError):  # it was closed just now
                loop.call_soon_threadsafe(start)
                ended.wait(_TIME_TO_START)
        if not token.is_cancelled and not claimed.locked():
            daemon(lambda: asyncio.run(run()), "credentials").start()
        ended.wait()
    token.check()
    return outcome.result()
