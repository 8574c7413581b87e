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

    def delay_for(self, key: Hashable, now: float) -> float:
        earlier = self.failures.get(key, 0)
        self.failures[key], self.total = earlier + 1, self.total + 1
        slot = max(self._last_slot, now - _BURST * self._spacing) + self._spacing
        self._last_slot = min(slot, now + self._longest)
        return min(max(self.first * 2.0 ** min(earlier, 100), slot - now), self._longest)
