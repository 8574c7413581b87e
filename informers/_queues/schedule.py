"""Which key is next. No lock and no clock: the caller holds the one and reads the other.

A key is idle, due at some time, or being worked on. One that is added while it is worked on is due again, but
is not handed out before `finish`.
"""

from __future__ import annotations

import heapq
import itertools
import math
from collections.abc import Hashable
from typing import TYPE_CHECKING, Generic, TypeVar

if TYPE_CHECKING:
    import typing_extensions  # type checkers bring their own

    Key = typing_extensions.TypeVar("Key", bound=Hashable, default=str)
else:
    Key = TypeVar("Key", bound=Hashable)

# Overtaken entries stay in the heap until they surface, or outnumber the rest by this much.
_SLACK = 1000


class Schedule(Generic[Key]):
    def __init__(self) -> None:
        self.working: dict[Key, float] = {}
        """With the time at which each was taken."""
        self._entries: dict[Key, tuple[float, int, Key]] = {}
        self._heap: list[tuple[float, int, Key]] = []
        self._order = itertools.count()

    def add(self, key: Key, due: float) -> float:
        """Of two times for one key, the earlier counts. That is returned."""
        if key in self._entries and self._entries[key][0] <= due:
            return self._entries[key][0]
        entry = self._entries[key] = due, next(self._order), key
        if key not in self.working:
            heapq.heappush(self._heap, entry)
        if len(self._heap) > 2 * len(self._entries) + _SLACK:
            self._heap = sorted(entry for key, entry in self._entries.items() if key not in self.working)
        return due

    def next_due(self) -> float:
        while self._heap and self._entries.get(self._heap[0][2]) is not self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0][0] if self._heap else math.inf

    def take(self, now: float) -> Key:
        """The one that `next_due` was about."""
        key = heapq.heappop(self._heap)[2]
        del self._entries[key]
        self.working[key] = now
        return key

    def finish(self, key: Key, now: float) -> None:
        del self.working[key]
        if entry := self._entries.pop(key, None):
            self.add(key, max(entry[0], now))  # at the back, so that a busy key cannot keep others waiting

    def due_by(self, now: float) -> int:
        return sum(entry[0] <= now for entry in self._entries.values())

    def clear(self) -> None:
        self._entries.clear()
        self._heap.clear()
