"""Durations, as arguments give them."""

from __future__ import annotations

import enum
import math
import re
import threading
from datetime import timedelta
from typing import Final, TypeAlias

from informers._base.errors import ConfigError
from informers._base.text import quoted

Duration: TypeAlias = float | timedelta
_UNITS = {"h": 3600.0, "m": 60.0, "s": 1.0, "ms": 1e-3, "us": 1e-6, "µs": 1e-6, "ns": 1e-9}
_PART = r"(\d++\.?\d*+|\.\d++)([muµn]?s|m|h)"


class _Default(enum.Enum):
    SYNC_TIMEOUT = enum.auto()

    def __repr__(self) -> str:
        return "config.sync_timeout"


SYNC_TIMEOUT: Final = _Default.SYNC_TIMEOUT
"""A default of its own, as None means no limit wherever a timeout is given."""
SyncTimeout: TypeAlias = Duration | _Default | None

# Locks and sockets overflow on far longer timeouts, and nobody can tell the difference.
LONGEST = min(threading.TIMEOUT_MAX, 365 * 86400.0)


def seconds(value: Duration, name: str, *, zero_ok: bool = False) -> float:
    """Check a duration given as the argument `name`."""
    number = value.total_seconds() if isinstance(value, timedelta) else value
    if isinstance(number, bool) or not isinstance(number, int | float) or math.isnan(number):
        raise ConfigError(f"{name} must be a number of seconds or a timedelta, not {quoted(value)}.")
    if number < 0 or (number == 0 and not zero_ok):
        rule = "cannot be negative" if zero_ok else "must be more than zero"
        raise ConfigError(f"{name} {rule}, but is {number:g} s.")
    return float(min(number, LONGEST))


def or_default(timeout: SyncTimeout, sync_timeout: float) -> Duration | None:
    return sync_timeout if timeout is SYNC_TIMEOUT else timeout


def go_duration(text: str) -> float:
    """The seconds in a text like 1m30s. Raises ValueError."""
    if not re.fullmatch(f"({_PART})+", text):
        raise ValueError("It is not a duration.")
    return sum(float(number) * _UNITS[unit] for number, unit in re.findall(_PART, text))
