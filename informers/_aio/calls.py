"""How the `.aio` classes run a call without holding up their event loop."""

from __future__ import annotations

from collections.abc import Callable

from informers._base.errors import is_for_the_caller
from informers._runtime import loops
from informers._runtime.pausing import Pausing, Result, Wake
from informers._runtime.runtime import Runtime

__tracebackhide__ = is_for_the_caller


async def run(runtime: Runtime, call: Callable[[Wake], Pausing[Result]], *, is_quick: bool = False) -> Result:
    """Run a call that pauses. The work between its pauses is done on the pool, unless it is quick."""
    return await loops.run(call, None if is_quick else runtime.pool)


async def off_loop(
    runtime: Runtime, function: Callable[[], Result], discard: Callable[[Result], object] | None = None
) -> Result:
    """Run a call that blocks, on the pool. If the task is cancelled meanwhile, `discard` gets the result."""
    return await loops.off_loop(runtime.pool, function, discard)
