"""Restarting silent or lagging watches while waits are pending."""

from __future__ import annotations

import functools
import threading
from dataclasses import dataclass

from informers._cache.changes import Batch, Cause
from informers._cache.consistent_reader import ConsistentReader
from informers._cache.list_watch import Ending
from informers._cache.reflector import Reflector, slowdown
from informers._cache.store import Store
from informers._cache.subscription import Subscription
from informers._runtime.runtime import Runtime

# A check that comes this many seconds late shows a starved or suspended process. What looks like silence may
# then be events that nobody has read yet, and more requests would only starve it further.
_STARVED = 1.0


@dataclass
class _Lag:
    """Since when a wait has been behind its consistent read, and how often it has read again."""

    since: float
    last_read: float
    reads: int = 0


class Watchdog:
    """Looks at one informer's watch twice a second, for as long as any wait is pending on it."""

    def __init__(
        self,
        runtime: Runtime,
        store_lock: threading.RLock,
        store: Store,
        reflector: Reflector,
        reader: ConsistentReader,
    ) -> None:
        self._runtime = runtime
        self._store_lock = store_lock
        self._store = store
        self._reflector = reflector
        self._reader = reader
        self._lock = threading.Lock()
        self._waits: dict[Subscription, _Lag | None] = {}
        self._awaited_since = 0.0
        self._is_scheduled = False

    def add(self, subscription: Subscription) -> None:
        with self._lock:
            if not self._waits:
                self._awaited_since = self._runtime.clock.now()
                self._runtime.awaited.add(self._reflector)
            self._waits[subscription] = None
            self._schedule()

    def remove(self, subscription: Subscription) -> None:
        with self._lock:
            self._waits.pop(subscription, None)
            if not self._waits:
                self._runtime.awaited.discard(self._reflector)

    def _schedule(self) -> None:
        if self._waits and not self._is_scheduled:
            self._is_scheduled, interval = True, self._runtime.timings.watchdog_interval
            due = self._runtime.clock.now() + interval
            self._runtime.timers.after(interval, functools.partial(self._check, due))

    def _check(self, due: float) -> None:
        timings, now, factor = self._runtime.timings, self._runtime.clock.now(), slowdown(self._runtime)
        with self._lock:
            self._is_scheduled = False
            self._schedule()
            if not self._waits:
                return
            lags = [self._lag_of(each, now) for each in self._waits]
        if now - due > _STARVED:
            return
        if max(lags, default=0.0) >= timings.lagging_watch * factor:
            self._reflector.restart_watch(if_silent_for=timings.lagging_watch * factor, reason=Ending.LAGGING)
        # Or the first wait over many quiet namespaces would restart all their watches at once.
        if now - self._awaited_since >= timings.silent_watch * (factor - 1):
            self._reflector.restart_watch(if_silent_for=timings.silent_watch * factor, reason=Ending.SILENT)
        self._reflector.reconnect(if_paused_for=timings.reconnect * factor)

    def _lag_of(self, subscription: Subscription, now: float) -> float:
        """For how long the watch has kept this wait behind its read. It helps the wait along, too."""
        if subscription.awaited_position is None:
            self._waits[subscription] = None
            return 0.0
        with self._store_lock:
            position, awaited = self._store.position, subscription.awaited_position
            if position is None or awaited is None or subscription.inbox.batches:
                return 0.0  # the first list, or the wait itself, is what takes the time
            if position.has_reached(awaited):
                # Subscribers hear nothing of bookmarks, or of objects outside their selection.
                subscription.inbox.put(subscription, Batch(position, Cause.WATCH))
                return 0.0
        lag = self._waits[subscription] = self._waits[subscription] or _Lag(now, now)
        timings = self._runtime.timings
        interval = min(timings.lagging_watch * 2.0 ** min(lag.reads, 10), timings.longest_backoff)
        if now - lag.last_read >= interval * slowdown(self._runtime):
            lag.last_read, lag.reads = now, lag.reads + 1
            self._reader.request(subscription)  # its position may never come, as after a restore
        return now - lag.since
