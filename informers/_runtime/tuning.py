"""The timings and limits that are not options. Tests give a factory other values."""

from __future__ import annotations

import random
from dataclasses import dataclass


@dataclass(slots=True)
class Timings:
    """In seconds."""

    first_backoff: float = 0.25
    longest_backoff: float = 30.0
    longest_read_backoff: float = 2.0
    """For a wait's consistent read. Somebody is waiting, so its retries stay close together."""
    shortest_backoff: float = 0.2
    """However many callers ask, a failing request is not repeated faster than this."""
    first_read_timeout: float = 10.0
    """For a small request's first attempt: short, to get off a dead connection."""
    stable_watch: float = 0.5
    """A watch that stays open this long works. One that is accepted and then dropped ends well before."""
    slow_read: float = 0.25
    """A consistent read that has taken this long no longer holds others back."""
    slow_set_read: float = 3.0
    """After this, a wait for several objects goes on with those whose consistent reads have come."""
    slow_request: float = 1.0
    """A list that has taken this long no longer counts towards the limit on lists at once."""
    own_event: float = 0.05
    """A write's event normally arrives well within this, and then `catch_up` needs no request."""
    busy_kind: float = 2.0
    """A kind that has had an event within this time counts as being written to."""
    passing_watch: float = 0.1
    """The least time that its watch gets to pass a position, before a list is made after all."""
    optional_kind: float = 5.0
    """Between looks for an optional kind that is not installed."""
    crd_change: float = 5.0
    """While a CRD is installed or removed, lists and discovery may disagree about its kind for this long."""
    schema: float = 5.0
    """A path is believed if the schema that it would be checked against takes longer than this to come."""
    schema_lag: float = 1.0
    """The server publishes a CRD's schema up to this long after it has begun to use it."""
    old_schema: float = 3.0
    """After a CRD has changed, the watches that were open go on for a second or so with its old schema."""
    trial_watch: float = 2.0
    """A new watch has this long to deliver changes that the server is known to have."""
    error_body: float = 2.0
    whole_list: float = 600.0
    """The server gives a request one minute. What trickles on for ten is not coming from it."""

    watchdog_interval: float = 0.5
    silent_watch: float = 10.0
    """A dead connection must not take up a wait's time. Without waits, `idle_timeout` is the limit."""
    lagging_watch: float = 3.0
    """A healthy watch is milliseconds behind a consistent read."""
    awaited_watch: float = 8.0
    """While anyone waits, a quiet watch times out before it would be restarted for silence. The server then
    sends a bookmark first. Without those the resourceVersion would expire, and a relist would hide states."""
    reconnect: float = 2.0
    """The longest backoff while anyone waits and the server cannot be reached."""

    stuck: float = 15.0
    """For `--fail-fast`. A Secret or account often comes a moment after the workload that needs it."""
    condition_grace: float = 0.1
    """Conditions that get through a batch this quickly finish it even past the deadline."""
    diagnostics: float = 0.7
    """For all of a report's requests together. It comes on top of the wait's own timeout."""
    shortest_progress_interval: float = 0.2
    longest_progress_interval: float = 5.0

    def backoff(self, failures: int) -> float:
        """It doubles with each failure in a row. Half of it is random, so that clients spread out."""
        half = min(self.first_backoff * 2.0 ** min(failures - 1, 100), self.longest_backoff) / 2
        return half + random.uniform(0, half)

    def read_timeout(self, failures: int, longest: float) -> float:
        """It doubles too, in case the server is just slow."""
        return min(self.first_read_timeout * 2.0 ** min(failures, 10), longest)


@dataclass(slots=True)
class Limits:
    """Sizes past which there is an error."""

    response_bytes: int = 2 * 1024**3
    """An unpaged list of 100,000 large pods is about half of this."""
    list_bytes: int = 8 * 1024**3
    """All pages together. It is the largest database that etcd recommends."""
    list_memory: int = 2 * 1024**3
    """What the objects of one list take once they are stored."""
    wait_backlog: int = 100_000
    """A wait's batches never merge, as that would hide states. This bounds what a blocked condition holds."""
    handler_events: int = 1_000_000
    """A relist of the largest supported cluster, with 150,000 pods, brings up to 300,000."""
    handler_bytes: int = 1024**3
    """What the objects of a handler's pending events take once they are stored."""
    small_cache: int = 500
    """Not an error: up to this many objects, a list of their metadata is one small request."""
