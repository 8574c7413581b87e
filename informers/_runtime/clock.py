"""The clock, and deadlines on it."""

from __future__ import annotations

import math
import time
from typing import Final

from informers._base.time import LONGEST, Duration, seconds
from informers._runtime.cancel import CancelToken


class Clock:
    """Monotonic time, and the sleeps between retries. Tests give a factory one of their own."""

    now = staticmethod(time.monotonic)

    def sleep(self, duration: float, token: CancelToken) -> None:
        token.sleep(duration)


SYSTEM_CLOCK: Final = Clock()


def time_suspended() -> float:
    """For how long the machine has been suspended, which Linux's monotonic clock leaves out."""
    if not hasattr(time, "CLOCK_BOOTTIME"):
        return 0.0
    return time.clock_gettime(time.CLOCK_BOOTTIME) - time.monotonic()


class Deadline:
    """The moment at which a call gives up. A timeout of None never does."""

    def __init__(self, timeout: Duration | None, clock: Clock = SYSTEM_CLOCK) -> None:
        self.timeout = LONGEST if timeout is None else seconds(timeout, "timeout", zero_ok=True)
        self.is_finite = timeout is not None
        self._now = clock.now
        self._end = math.inf if timeout is None else self._now() + self.timeout

    @property
    def remaining(self) -> float:
        return min(max(self._end - self._now(), 0.0), LONGEST)

    @property
    def passed(self) -> bool:
        return self._now() >= self._end
