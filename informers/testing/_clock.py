"""Timestamps as objects hold them."""

from __future__ import annotations

import time
from datetime import datetime


def stamp(seconds_from_now: float = 0.0) -> str:
    return stamp_of(time.time() + seconds_from_now)


def stamp_of(moment: float) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(moment))


def moment_of(timestamp: str) -> float:
    return datetime.fromisoformat(timestamp).timestamp()


def age_of(timestamp: str) -> float:
    return time.time() - moment_of(timestamp)
