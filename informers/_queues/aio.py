"""The work queue, for asyncio."""

from __future__ import annotations

import contextlib
import inspect
from collections.abc import Awaitable, Callable
from typing import Generic

from informers._api.election import LeaderElection
from informers._base.arguments import require_function, whole_number
from informers._base.errors import ConfigError, StoppedError
from informers._base.time import Duration
from informers._queues.keys import Keys
from informers._queues.leadership import Leadership
from informers._queues.schedule import Key
from informers._runtime import loops
from informers._runtime.clock import Deadline


class AsyncWorkQueue(Generic[Key]):
    """`WorkQueue.aio`: async versions of its blocking methods."""

    def __init__(self, keys: Keys[Key]) -> None:
        self._keys = keys

    async def get(self, *, timeout: Duration | None = None) -> Key:
        """As `WorkQueue.get`. A call that is cancelled takes no key."""
        return await loops.run(lambda wake: self._keys.next(wake, Deadline(timeout)))

    async def run(
        self,
        reconcile: Callable[[Key], Awaitable[Duration | None]],
        *,
        workers: int = 1,
        leader: LeaderElection | None = None,
    ) -> None:
        """As `WorkQueue.run`, on tasks. Cancelling it ends the calls in progress, and keeps their keys."""
        import asyncio

        require_function(reconcile, "reconcile", "key")
        keys = self._keys
        leadership = None if leader is None else Leadership(leader, keys)
        token = leadership.elector.token if leadership else None

        async def work() -> None:
            with contextlib.suppress(StoppedError):
                while True:
                    if leadership and not leadership.is_ready:
                        await loops.run(leadership.wait, leadership.elector.runtime.pool)
                    key = await loops.run(lambda wake: keys.next(wake, Deadline(None), token))
                    with leadership.working() if leadership else contextlib.nullcontext(True) as may_start:
                        if not may_start:
                            keys.put_back(key)
                            continue
                        with keys.attempt(key, reconcile) as succeeded:
                            succeeded(await _outcome(reconcile(key)))
                    await asyncio.sleep(0)  # neither step need have paused, and others want the loop too

        count = whole_number(workers, "workers")
        try:
            async with asyncio.TaskGroup() as tasks:
                for _ in range(count):
                    tasks.create_task(work())
        except ExceptionGroup as group:  # each worker raises the same
            raise group.exceptions[0] from None
        if leadership:
            await loops.off_loop(leadership.elector.runtime.pool, leadership.await_release)

    async def close(self) -> None:
        import asyncio

        self._keys.is_closed = True
        await asyncio.to_thread(self._keys.close)


async def _outcome(call: object) -> object:
    import asyncio

    if not inspect.isawaitable(call):
        raise ConfigError("It is not an async function. Use queue.run.")
    try:
        return await call
    except asyncio.CancelledError as error:
        if (task := asyncio.current_task()) and task.cancelling():
            raise
        raise RuntimeError("Something that it awaited was cancelled.") from error
