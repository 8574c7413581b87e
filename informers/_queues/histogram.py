"""The times that a work queue measures. The caller holds the lock."""

from __future__ import annotations

import bisect
import itertools
from dataclasses import dataclass, field

BOUNDS = (0.001, 0.005, 0.01, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0, 60.0, 300.0)


@dataclass
class Histogram:
    """Of seconds. `counts` has one entry for each bound, and one for all above them."""

    counts: list[int] = field(default_factory=lambda: [0] * (len(BOUNDS) + 1))
    total: float = 0.0

    def add(self, seconds: float) -> None:
        self.counts[bisect.bisect_left(BOUNDS, seconds)] += 1
        self.total += seconds

    def buckets(self) -> list[tuple[str, int]]:
        """As Prometheus has them: each bound, with the count of all that are up to it."""
        return list(zip([*map(str, BOUNDS), "+Inf"], itertools.accumulate(self.counts), strict=True))
