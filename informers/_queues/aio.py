"""The work queue, for asyncio. It takes no thread."""

from __future__ import annotations

import asyncio
import contextlib
import inspect
from collections.abc import Awaitable, Callable
from typing import Generic

from informers._base import loops
from informers._base.errors import ConfigError, StoppedError
from informers._base.time import Deadline, Duration
from informers._queues.queue import WorkQueue, checked_workers
from informers._queues.schedule import Key


class AsyncWorkQueue(Generic[Key]):
    """What `WorkQueue.aio` gives."""

    def __init__(self, queue: WorkQueue[Key]) -> None:
        self._queue = queue

    async def get(self, *, timeout: Duration | None = None) -> Key:
        """As `WorkQueue.get`. A call that is cancelled takes no key."""
        return await loops.run(lambda wake: self._queue._next_key(wake, Deadline(timeout)))

    async def run(self, reconcile: Callable[[Key], Awaitable[Duration | None]], *, workers: int = 1) -> None:
        """As `WorkQueue.run`, on tasks. Cancelling it ends the calls in progress, and keeps their keys."""
        if not callable(reconcile):
            raise ConfigError(f"reconcile must be an async function, not {type(reconcile).__name__}.")

        async def work() -> None:
            with contextlib.suppress(StoppedError):
                while True:
                    key = await self.get()
                    with self._queue._attempt(key, reconcile) as succeeded:
                        call = reconcile(key)
                        if not inspect.isawaitable(call):
                            raise ConfigError("It is not an async function. Use queue.run.")
                        succeeded(await call)
                    await asyncio.sleep(0)  # neither step need have paused, and others want the loop too

        count = checked_workers(workers)
        async with asyncio.TaskGroup() as tasks:
            for _ in range(count):
                tasks.create_task(work())
