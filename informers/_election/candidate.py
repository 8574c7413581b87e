"""What one replica should write to the Lease, and whether it leads. No I/O, no lock and no clock.

The protocol is client-go's. The holder keeps renewing the Lease. The others take it once it has no holder, or
once they have seen no change in it for its `leaseDurationSeconds`. Every write names the resourceVersion that
it is based on, so of two that race one gets a conflict.

Timestamps in the Lease are only compared for equality, as the replicas' clocks differ. Nobody can have seen a
renewal before it was sent, so nobody takes over sooner than a whole duration after that moment. The leader
counts from the same moment, and stops leading after two thirds of the duration.

    sent     next renewal            stops leading        others may take over
    ──┬──────────┬────────────────────────┬───────────────────────┬──▶
      0         2/15                     2/3                      1   of the duration
"""

from __future__ import annotations

import math
from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

import msgspec

# client-go's defaults are 15, 10 and 2 seconds.
LEADING_SHARE = 2 / 3
RENEWAL_SHARE = 2 / 15
# A write that timed out may have landed, and show up a few attempts later.
_ATTEMPTS_REMEMBERED = 16


class Record(msgspec.Struct, frozen=True, rename="camel"):
    """The part of a Lease's spec that the election uses."""

    holder_identity: str | None = None
    lease_duration_seconds: int | None = None
    acquire_time: str | None = None
    renew_time: str | None = None
    lease_transitions: int | None = None


class Term(NamedTuple):
    """An unbroken time of leading."""

    number: int
    ends: float


@dataclass
class Candidate:
    """One replica's view of the election. Times are those of its own monotonic clock."""

    identity: str
    duration: float

    def __post_init__(self) -> None:
        self.record: Record | None = None
        """The last that was seen, even if the Lease has since been deleted."""
        self.term = Term(0, -math.inf)
        self._changed_at = self._renewed_at = -math.inf
        self._exists = False
        self._acquire_times = deque[str](maxlen=_ATTEMPTS_REMEMBERED)

    @property
    def holds_lease(self) -> bool:
        """The identity alone does not show that, as a replica that is still stopping may have the same."""
        record = self.record or Record()
        return record.holder_identity == self.identity and record.acquire_time in self._acquire_times

    def observe(self, record: Record | None, now: float) -> None:
        """None is for a Lease that does not exist. Its last holder may not know that yet."""
        self._exists = record is not None
        if record is not None and record != self.record:
            self.record, self._changed_at = record, now
        if not self.holds_lease:
            self.term = self.term._replace(ends=-math.inf)

    def next_write_at(self) -> float:
        record = self.record
        if record is None or not record.holder_identity:
            return -math.inf
        if self.holds_lease:
            return self._renewed_at + self.duration * RENEWAL_SHARE if self._exists else -math.inf
        return self._changed_at + (record.lease_duration_seconds or self.duration)

    def claim(self, now: float, timestamp: str) -> Record:
        """The record that acquires or renews the Lease."""
        record = self.record or Record(lease_transitions=-1)
        is_renewal = self.holds_lease and now < self.term.ends
        if not is_renewal:
            still_in_use = [record.acquire_time] if self.holds_lease and record.acquire_time else []
            self._acquire_times.extend([*still_in_use, timestamp])
        transitions = (record.lease_transitions or 0) + (record.holder_identity != self.identity)
        acquired = record.acquire_time if is_renewal else timestamp
        return Record(self.identity, math.ceil(self.duration), acquired, timestamp, transitions)

    def confirm(self, record: Record, sent_at: float, now: float) -> None:
        """The server has stored a claim."""
        self.observe(record, now)
        if self.holds_lease:  # or else a webhook has changed it
            self._renewed_at = sent_at
            number = self.term.number + (now >= self.term.ends)
            self.term = Term(number, sent_at + self.duration * LEADING_SHARE)

    def release(self, timestamp: str) -> Record:
        return Record("", 1, timestamp, timestamp, self.record.lease_transitions if self.record else 0)
