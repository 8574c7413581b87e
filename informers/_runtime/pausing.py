"""Calls that wait, written once for threads and for asyncio.

Such a call is a generator. It is given a function that wakes it, hands that to whoever will have news, and
yields the longest time for which it may sleep. It may also yield a function, for its caller's own thread.
`run` drives it on a thread, and `loops.run` on an event loop.
"""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Generator, Iterator
from typing import TypeAlias, TypeVar

from informers._base.errors import is_for_the_caller
from informers._runtime.cancel import Cancelled, CancelToken
from informers._runtime.clock import Deadline

__tracebackhide__ = is_for_the_caller

Result = TypeVar("Result")

Wake: TypeAlias = Callable[[], object]
"""Any thread may call it, at any time."""
Pause: TypeAlias = float | Callable[[], object]
Pausing: TypeAlias = Generator[Pause, None, Result]

# Python notices a signal that came just before a sleep only after it. Only the main thread handles signals.
LONGEST_SLEEP = 1.0


def run(call: Callable[[Wake], Pausing[Result]]) -> Result:
    signal = threading.Lock()  # free once it has been woken. An Event costs several times as much
    signal.acquire()

    def wake() -> None:
        if signal.locked():
            try:  # noqa: SIM105 (three calls fewer for each event)
                signal.release()
            except RuntimeError:  # another thread woke it just now
                pass

    steps = call(wake)
    is_main = threading.current_thread() is threading.main_thread()
    longest = LONGEST_SLEEP if is_main else threading.TIMEOUT_MAX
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
                signal.acquire(timeout=min(pause, longest))
    finally:
        steps.close()


class Sleepers:
    """The calls that wait for one thing. Each joins before its first look at it."""

    def __init__(self) -> None:
        self._wakes: dict[Wake, None] = {}

    def joined_by(self, wake: Wake) -> contextlib.AbstractContextManager[None]:
        return _Membership(self._wakes, wake)

    def wake(self) -> None:
        for wake in tuple(self._wakes):
            wake()

    def wake_one(self) -> None:
        for wake in tuple(self._wakes)[:1]:
            wake()


class _Membership:
    def __init__(self, wakes: dict[Wake, None], wake: Wake) -> None:
        self._wakes, self._wake = wakes, wake

    def __enter__(self) -> None:
        self._wakes[self._wake] = None

    def __exit__(self, *_: object) -> None:
        self._wakes.pop(self._wake, None)


class Slots:
    """A semaphore whose waiting can be cancelled, and need not hold a thread."""

    def __init__(self, count: int) -> None:
        self._free = threading.Semaphore(count)
        self._waiting = Sleepers()

    def acquire(self, wake: Wake, token: CancelToken, deadline: Deadline) -> Pausing[bool]:
        """False if the token was cancelled or the deadline passed first."""
        try:
            with self._waiting.joined_by(wake), token.calling(wake):
                while not self._free.acquire(blocking=False):
                    if token.is_cancelled or deadline.passed:
                        return False
                    yield deadline.remaining
                return True
        finally:
            self._waiting.wake_one()  # two releases may both have woken this one

    def release(self) -> None:
        self._free.release()
        self._waiting.wake_one()

    @contextlib.contextmanager
    def held(self, token: CancelToken) -> Iterator[Callable[[], None]]:
        """Gives a function that releases the slot early, from any thread."""
        if not run(lambda wake: self.acquire(wake, token, Deadline(None))):
            raise Cancelled
        once = threading.Lock()

        def release() -> None:
            if once.acquire(blocking=False):
                self.release()

        try:
            yield release
        finally:
            release()
