"""Calls that wait, written once for threads and for asyncio.

Such a call is a generator. It is given a function that wakes it, hands that to whoever will have news, and
yields the longest time for which it may sleep. It may also yield a function, for its caller's own thread.
`run` drives it on a thread, and `loops.run` on an event loop.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Generator
from typing import TypeAlias, TypeVar

from informers._base.errors import is_for_the_caller

__tracebackhide__ = is_for_the_caller

Result = TypeVar("Result")

Wake: TypeAlias = Callable[[], None]
"""Any thread may call it, at any time."""
Pause: TypeAlias = float | Callable[[], object]
Pausing: TypeAlias = Generator[Pause, None, Result]

# Python notices a signal that came just before a sleep only after it.
LONGEST_SLEEP = 1.0


def run(call: Callable[[Wake], Pausing[Result]]) -> Result:
    bell = threading.Lock()  # free while it rings. An Event costs several times as much
    bell.acquire()

    def wake() -> None:
        if bell.locked():
            with contextlib.suppress(RuntimeError):  # another thread rang just now
                bell.release()

    steps = call(wake)
    try:
        while True:
            try:
                pause = next(steps)
            except StopIteration as done:
                result: Result = done.value
                return result
            if callable(pause):
                pause()
            else:
                bell.acquire(timeout=min(pause, LONGEST_SLEEP))
    finally:
        steps.close()


class Sleepers:
    """The calls that wait for one thing. Each joins before its first look at it."""

    def __init__(self) -> None:
        self._wakes: set[Wake] = set()

    def joined_by(self, wake: Wake) -> contextlib.AbstractContextManager[None]:
        return _Membership(self._wakes, wake)

    def wake(self) -> None:
        for wake in tuple(self._wakes):
            wake()

    def wake_one(self) -> None:
        for wake in tuple(self._wakes)[:1]:
            wake()


class _Membership:
    def __init__(self, wakes: set[Wake], wake: Wake) -> None:
        self._wakes, self._wake = wakes, wake

    def __enter__(self) -> None:
        self._wakes.add(self._wake)

    def __exit__(self, *_: object) -> None:
        self._wakes.discard(self._wake)
