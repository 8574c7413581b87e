"""Stopping work from another thread."""

from __future__ import annotations

import contextlib
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import TypeAlias

Join: TypeAlias = Callable[[float], object]
"""Waits up to that many seconds for cancelled work to end."""

# How often a step that nothing can wake looks whether it was cancelled.
POLL_INTERVAL = 0.05


class Cancelled(BaseException):
    """Raised in work whose token was cancelled. Not an Exception, so that it is never retried as an error."""


class CancelToken:
    """Says whether some work should stop, like a Go context. Cancelling a token cancels its children."""

    def __init__(self, parent: CancelToken | None = None) -> None:
        self._parent = parent
        self._is_marked = False
        self._lock = threading.Lock()
        self._callbacks: dict[Callable[[], object], Join | None] = {}
        self._children = weakref.WeakSet[CancelToken]()
        if parent is not None:
            with parent._lock:
                parent._children.add(self)

    @property
    def is_cancelled(self) -> bool:
        token: CancelToken | None = self
        while token is not None:
            if token._is_marked:
                return True
            token = token._parent
        return False

    def mark(self) -> None:
        """Make `is_cancelled` true here and in all children. It takes no lock, and wakes nobody."""
        self._is_marked = True

    def cancel(self) -> list[Join]:
        """Mark the token and run its callbacks and its children's. Returns their join functions."""
        self.mark()
        with self._lock:
            callbacks, self._callbacks = self._callbacks, {}
            children = list(self._children)
        for callback in callbacks:
            callback()
        return [*filter(None, callbacks.values()), *(join for child in children for join in child.cancel())]

    def on_cancel(self, callback: Callable[[], object], join: Join | None = None) -> None:
        """The callback must be quick. It runs once, and at once if the token is cancelled already."""
        with self._lock:
            if not self.is_cancelled:
                self._callbacks[callback] = join
                return
        callback()

    def join_on_cancel(self, join: Join) -> None:
        """For work that notices the cancellation by itself."""
        self.on_cancel(lambda: None, join)

    def remove(self, callback: Callable[[], object]) -> None:
        with self._lock:
            self._callbacks.pop(callback, None)

    @contextlib.contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        """`on_cancel`, for the length of a block."""
        self.on_cancel(callback)
        try:
            yield
        finally:
            self.remove(callback)

    def check(self) -> None:
        if self.is_cancelled:
            raise Cancelled

    def sleep(self, duration: float) -> None:
        cancelled = threading.Event()
        with self.calling(cancelled.set):
            cancelled.wait(duration)
        self.check()

    @contextlib.contextmanager
    def holding(self, lock: threading.Lock) -> Iterator[None]:
        while not lock.acquire(timeout=POLL_INTERVAL):
            self.check()
        try:
            yield
        finally:
            lock.release()
