"""How long a key that failed has to wait. No lock and no clock."""

from __future__ import annotations

import math
from collections.abc import Hashable

# So many retries are not held back by the overall rate, as in client-go.
_BURST = 100


class Retries:
    """Each key's delay doubles. All together keep to a rate, or an outage would retry every key at once."""

    def __init__(self, first: float, longest: float, per_second: float) -> None:
        self.total = 0
        self.failures: dict[Hashable, int] = {}
        self.first, self._longest, self._spacing = first, longest, 1 / per_second
        self._last_slot = -math.inf
        self._booked: dict[Hashable, float] = {}
        """When the retries that hold a share of the rate are due."""

    def delay_for(self, key: Hashable, now: float) -> float:
        earlier = self.failures.get(key, 0)
        self.failures[key], self.total = earlier + 1, self.total + 1
        slot = max(self._last_slot, now - _BURST * self._spacing) + self._spacing
        self._last_slot = min(slot, now + self._longest)
        delay = min(max(self.first * 2.0 ** min(earlier, 100), slot - now), self._longest)
        if slot == self._last_slot:
            self._booked[key] = now + delay
        return delay

    def cut_short(self, key: Hashable, due: float) -> None:
        """If the key is now due before its retry, that will never run, and gives its share back."""
        if due < self._booked.get(key, -math.inf):
            del self._booked[key]
            self._last_slot -= self._spacing

    def started(self, key: Hashable) -> None:
        self._booked.pop(key, None)
