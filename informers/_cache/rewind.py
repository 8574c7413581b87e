"""Resuming the watch of a custom kind from a few seconds before where it ended.

When a CRD changes, the server ends its watches about a second later. Until then they decode objects by the
old schema, so an event has the right resourceVersion but lacks a property that was just added. No later event
would correct that. So the events from just before the end of a watch are asked for again. The server either
sends them by its new schema, and one that differs leads to a list, or it no longer has them, and that does.
"""

from __future__ import annotations

import math
from collections import deque

from informers._objects.identity import version_number
from informers._runtime.tuning import Timings

_NOTE_EVERY = 1.0


class Rewind:
    """Keeps the resourceVersion of one event for each of the last few seconds."""

    def __init__(self, timings: Timings, *, is_custom: bool) -> None:
        self.next_note = 0.0 if is_custom else math.inf
        self.start = ""
        """Where the next watch begins, if that is before the cache's position."""
        self.is_replaying = False
        """Whether the watch has yet to get past what the cache has, so that an old event is no mistake."""
        self._timings, self._notes = timings, deque[tuple[float, int]](maxlen=10)

    def note(self, now: float, resource_version: str) -> None:
        """For an event that is news."""
        self.next_note, self.is_replaying = now + _NOTE_EVERY, False
        if number := version_number(resource_version):
            self._notes.append((now, number))

    def watch_ended(self, now: float, *, was_stable: bool) -> None:
        if was_stable or not self.is_replaying:  # otherwise the replay may not have begun
            since = now - self._timings.old_schema - _NOTE_EVERY
            self.start = next((str(number - 1) for at, number in self._notes if at >= since), "")
            self.is_replaying = bool(self.start)
            self._notes.clear()
        self.next_note = 0.0 if self.start else self.next_note

    def forget(self) -> None:
        """After a list."""
        self.start, self.is_replaying = "", False
        self._notes.clear()
