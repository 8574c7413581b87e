"""The library's one logger, and a limit on how often it is told the same."""

from __future__ import annotations

import logging
import time

log = logging.getLogger("informers")


_WARNINGS_AT_ONCE = 3


_WARNING_EVERY = 120.0


class Throttle:
    """Lets a few warnings through at once, and then one now and again."""

    def __init__(self) -> None:
        self._credit = float(_WARNINGS_AT_ONCE)
        self._checked = time.monotonic()

    def allows(self) -> bool:
        now = time.monotonic()
        self._credit = min(self._credit + (now - self._checked) / _WARNING_EVERY, _WARNINGS_AT_ONCE)
        self._checked = now
        allowed = self._credit >= 1
        self._credit -= allowed
        return allowed
