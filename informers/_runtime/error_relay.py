"""Passing errors to the user's `on_error`, which must not hold up whoever met them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable

from informers._base.log import Throttle, log
from informers._runtime.threads import GrowingPool, Serial

# For a callback that blocks. The oldest go first, and all were counted in the status.
_MOST_PENDING = 100


class ErrorRelay:
    """Calls `on_error` on the pool, one call at a time and in order."""

    def __init__(self, on_error: Callable[[BaseException], object] | None, pool: GrowingPool) -> None:
        self._on_error = on_error
        self._pending = deque[BaseException](maxlen=_MOST_PENDING)
        self._draining = Serial(pool, self._drain)
        self._throttle = Throttle()

    def __call__(self, error: BaseException) -> None:
        if self._on_error is not None:
            self._pending.append(error)
            self._draining.soon()

    def stop(self) -> None:
        self._on_error = None
        self._draining.stop()

    def _drain(self) -> None:
        while self._pending and (on_error := self._on_error) is not None:
            try:
                on_error(self._pending.popleft())
            except BaseException:
                if self._throttle.allows():
                    log.exception("on_error raised")
