"""Running calls for an event loop. asyncio is imported on first use, as most programs never need it."""

from __future__ import annotations

import contextlib
import contextvars
import functools
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import TYPE_CHECKING, Any, NamedTuple

from informers._base.errors import is_for_the_caller
from informers._runtime.pausing import Pause, Pausing, Result, Sleepers, Wake
from informers._runtime.threads import GrowingPool

if TYPE_CHECKING:
    import asyncio

__tracebackhide__ = is_for_the_caller

# How often to try again while the process can start no thread at all.
_THREAD_RETRY = 0.05


class _Caller:
    """The task for which a thread is working."""

    def __init__(self, task: asyncio.Task[Any] | None) -> None:
        self.task = task
        self.is_cancelled = False
        self.sleepers = Sleepers()


class _Done(NamedTuple):
    value: Any


_caller: contextvars.ContextVar[_Caller | None] = contextvars.ContextVar("caller", default=None)


def awaiting_task() -> asyncio.Task[Any] | None:
    """Inside `off_loop`, the task that awaits it."""
    caller = _caller.get()
    return caller.task if caller else None


@contextlib.contextmanager
def if_cancelled(give_up: Callable[[], object]) -> Iterator[None]:
    """Inside `off_loop`, this is called when the task is cancelled."""
    caller = _caller.get() or _Caller(None)
    with caller.sleepers.joined_by(give_up):
        if caller.is_cancelled:
            give_up()
        yield


async def off_loop(
    pool: GrowingPool, function: Callable[[], Result], discard: Callable[[Result], object] | None = None
) -> Result:
    """It runs to its end even if the task is cancelled. `discard` then gets the result."""
    import asyncio

    caller, context, future = _Caller(asyncio.current_task()), contextvars.copy_context(), Future[Result]()
    context.run(_caller.set, caller)
    future.set_running_or_notify_cancel()

    def work() -> None:
        try:
            result = context.run(function)
        except BaseException as error:
            future.set_exception(error)
        else:
            future.set_result(result)

    pool.submit(work)
    try:
        while not pool.has_threads() and not future.done():
            await asyncio.sleep(_THREAD_RETRY)
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        caller.is_cancelled = True
        caller.sleepers.wake()
        if discard is not None:
            future.add_done_callback(lambda _: future.exception() or discard(future.result()))
        raise


async def run(call: Callable[[Wake], Pausing[Result]], pool: GrowingPool | None = None) -> Result:
    """With a pool, the work between pauses is done there. A pause never holds a thread."""
    import asyncio

    loop, woken, is_woken = asyncio.get_running_loop(), asyncio.Event(), False

    def wake() -> None:
        nonlocal is_woken
        if not is_woken:
            is_woken = True
            with contextlib.suppress(RuntimeError):  # the loop was closed under the call
                loop.call_soon_threadsafe(woken.set)

    steps, is_on_the_pool = call(wake), False
    try:
        while True:
            woken.clear()
            is_woken = False
            if pool is None:
                pause = _step(steps)
            else:
                is_on_the_pool = True
                pause = await off_loop(pool, functools.partial(_step, steps), lambda _: steps.close())
                is_on_the_pool = False
            if isinstance(pause, _Done):
                result: Result = pause.value
                return result
            if callable(pause):
                pause()
            else:
                with contextlib.suppress(TimeoutError):
                    async with asyncio.timeout(pause):
                        await woken.wait()
    except asyncio.CancelledError:
        if pool is not None and not is_on_the_pool:
            is_on_the_pool = True
            await off_loop(pool, steps.close)  # letting go may mean waiting for threads
        raise
    finally:
        if not is_on_the_pool:
            steps.close()


def _step(steps: Pausing[Result]) -> Pause | _Done:
    try:
        return next(steps)
    except StopIteration as done:
        return _Done(done.value)
