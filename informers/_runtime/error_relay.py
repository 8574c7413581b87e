"""Passing errors to the user's `on_error`, which must not hold up whoever met them."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable

from informers._base.log import Throttle, log
from informers._runtime.threads import GrowingPool

# For a callback that blocks. The oldest go first, and all were counted in the status.
_MOST_PENDING = 100


class ErrorRelay:
    """Calls `on_error` on the pool, one call at a time and in order."""

    def __init__(self, on_error: Callable[[BaseException], object] | None, pool: GrowingPool) -> None:
        self._on_error = on_error
        self._pool = pool
        self._lock = threading.Lock()
        self._pending = deque[BaseException](maxlen=_MOST_PENDING)
        self._is_draining = False
        self._throttle = Throttle()

    def __call__(self, error: BaseException) -> None:
        if self._on_error is not None:
            with self._lock:
                self._pending.append(error)
                was_draining, self._is_draining = self._is_draining, True
            if not was_draining:
                self._pool.submit(self._drain)

    def stop(self) -> None:
        self._on_error = None

    def _drain(self) -> None:
        while (error := self._next()) is not None and (on_error := self._on_error) is not None:
            try:
                on_error(error)
            except BaseException:
                if self._throttle.allows():
                    log.exception("on_error raised")

    def _next(self) -> BaseException | None:
        with self._lock:
            self._is_draining = bool(self._pending)
            return self._pending.popleft() if self._pending else None
