"""Sharing the result of one request among all who would make it."""

from __future__ import annotations

import threading
from collections.abc import Callable
from typing import Generic, TypeVar

from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Clock

Value = TypeVar("Value")


class SingleFlight(Generic[Value]):
    """Runs one fetch at a time, and keeps the last result."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._lock = threading.Lock()
        self.last: tuple[float, Value] | None = None

    def get(self, fetch: Callable[[], Value], token: CancelToken, began_after: float | None = None) -> Value:
        """The result of a fetch that began after that time, which by default is now."""
        limit = self._clock.now() if began_after is None else began_after
        if (last := self.last) is None or last[0] <= limit:  # a recent result waits for no fetch that hangs
            with token.holding(self._lock):
                if (last := self.last) is None or last[0] <= limit:
                    last = self.last = self._clock.now(), fetch()
        return last[1]
