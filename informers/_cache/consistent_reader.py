"""The metadata-only consistent reads that make waits fresh, and which of them to make next."""

from __future__ import annotations

import contextlib
import functools
import threading
from dataclasses import dataclass, field

from informers._base.config import InformerConfig
from informers._base.errors import ApiError, InformerError, without_frames
from informers._cache.changes import Position, ReadResult
from informers._cache.list_watch import WENT_BACK
from informers._cache.reflector import Reflector
from informers._cache.store import Store
from informers._cache.subscription import Subscription
from informers._client.collection import Collection
from informers._client.pager import Pager
from informers._client.retries import requested_delay
from informers._runtime.cancel import Cancelled, CancelToken
from informers._runtime.threads import daemon, join, try_to_start
from informers._selectors.selection import EVERYTHING, Selection

# Costs are counted in objects transferred. A request's own cost is about that of this many.
_REQUEST_COST = 50
# Unless it can look one name up, the server scans the collection. That is this much cheaper than sending it.
_SCAN_DISCOUNT = 20
# So many reads are never merged, which keeps an error in one from failing the others.
_ALWAYS_SEPARATE = 8
# A read that is expected to find more objects than this is wide.
_WIDE = 500
_ASSUMED_SIZE = 10_000  # until the first list
_QUICK_READS_AT_ONCE = 4
_READS_AT_ONCE = 16


@dataclass(eq=False)
class _Read:
    """One request for a selection, first queued and then running, with the waits that share it."""

    selection: Selection
    cost: int
    is_wide: bool
    subscriptions: set[Subscription] = field(default_factory=set)
    """All of them asked before the read began, which is what entitles them to its result."""
    began: float = 0.0


class ConsistentReader:
    """Serves the reads of one informer's waits, so that a burst of waits costs a few lists at most.

    Waits with equal selections share a read. Narrow reads run a few at a time. When the queued ones would
    together cost more than reading the whole collection, that one read replaces them. Only one wide read
    runs at a time, and those that queue up behind it share the next.
    """

    def __init__(
        self,
        collection: Collection,
        config: InformerConfig,
        store: Store,
        reflector: Reflector,
        token: CancelToken,
    ) -> None:
        self._runtime = collection.runtime
        self._collection = collection
        self._config = config
        self._store = store
        self._reflector = reflector
        self._token = token
        self._lock = threading.RLock()
        self._failures: dict[Subscription, int] = {}
        """Has every subscription that still wants a result."""
        self._queued: dict[Selection, _Read] = {}
        self._queued_cost = 0
        self._running: dict[_Read, CancelToken] = {}
        self._timer_is_set = False

    def request(self, subscription: Subscription) -> None:
        with self._lock:
            if subscription not in self._failures:
                self._failures[subscription] = 0
                self._enqueue({subscription})

    def withdraw(self, subscription: Subscription) -> None:
        with self._lock:
            if self._failures.pop(subscription, None) is None:
                return
            if queued := self._queued.get(subscription.to_read):
                queued.subscriptions.discard(subscription)
                if not queued.subscriptions:
                    self._dequeue(queued)
            for read, token in self._running.items():
                read.subscriptions.discard(subscription)
                if not read.subscriptions:
                    token.cancel()

    def _enqueue(self, subscriptions: set[Subscription]) -> None:
        with self._lock:
            for subscription in subscriptions:
                if subscription in self._failures:
                    selection = subscription.to_read
                    if (read := self._queued.get(selection)) is None:
                        read = self._queued[selection] = self._estimate(selection)
                        self._queued_cost += read.cost
                    read.subscriptions.add(subscription)
            self._start_reads()

    def _dequeue(self, read: _Read) -> None:
        del self._queued[read.selection]
        self._queued_cost -= read.cost

    def _estimate(self, selection: Selection) -> _Read:
        if self._store.position is not None:
            total, found = len(self._store), self._store.count_candidates(selection)
        else:
            total, found = _ASSUMED_SIZE, _ASSUMED_SIZE if selection == EVERYTHING else 0
        whole = self._collection.selection
        in_one_place = selection.namespace or whole.namespace or not self._collection.kind.type.namespaced
        scanned = 0 if selection == EVERYTHING or (selection.name and in_one_place) else total
        cost = _REQUEST_COST + found + scanned // _SCAN_DISCOUNT
        return _Read(selection, cost, is_wide=found > _WIDE or selection == EVERYTHING)

    def _start_reads(self) -> None:
        while self._queued and not self._token.is_cancelled and (read := self._next_read()):
            token = CancelToken(self._token)
            thread = daemon(functools.partial(self._run, read, token), f"fresh-{self._collection.kind.type}")
            if not try_to_start(thread):
                break
            token.join_on_cancel(functools.partial(join, thread))
            self._running[read], read.began = token, self._runtime.clock.now()
            is_merged = self._queued.get(read.selection) is not read
            for queued in list(self._queued.values()) if is_merged else [read]:
                read.subscriptions |= queued.subscriptions
                self._dequeue(queued)
        if self._queued and not self._timer_is_set:
            self._timer_is_set = True
            self._runtime.timers.after(self._runtime.timings.slow_read, self._on_timer)

    def _on_timer(self) -> None:
        with self._lock:
            self._timer_is_set = False
            self._start_reads()

    def _next_read(self) -> _Read | None:
        """The read to start now, if any may."""
        now, slow = self._runtime.clock.now(), self._runtime.timings.slow_read
        quick = [read for read in self._running if now - read.began < slow]
        if any(read.is_wide for read in quick):
            return None
        total = len(self._store) if self._store.position is not None else _ASSUMED_SIZE
        # All of a small collection is soon read, so a read that is slow there has probably hung.
        wide_is_running = total > _WIDE and any(read.is_wide for read in self._running)
        if self._queued_cost > total + _ALWAYS_SEPARATE * _REQUEST_COST:
            must_wait = wide_is_running or len(self._running) > _READS_AT_ONCE
            return None if must_wait else self._estimate(EVERYTHING)
        if len(quick) >= _QUICK_READS_AT_ONCE or len(self._running) >= _READS_AT_ONCE:
            return None
        busy = {read.selection for read in quick}
        startable = (
            read
            for read in self._queued.values()
            if read.selection not in busy and not (read.is_wide and wide_is_running)
        )
        return next(startable, None)

    def _run(self, read: _Read, token: CancelToken) -> None:
        with self._lock:
            failures = max((self._failures[each] for each in read.subscriptions), default=0)
        try:
            with contextlib.suppress(Cancelled):
                self._deliver(read, self._fetch(read, read.selection, token, failures))
        except Exception as error:
            self._retry_later(read, error, failures + 1)
        finally:
            with self._lock:
                del self._running[read]
                self._start_reads()

    def _deliver(self, read: _Read, result: ReadResult) -> None:
        with self._lock:
            subscriptions, read.subscriptions = read.subscriptions, set()
            for subscription in subscriptions:
                del self._failures[subscription]
        for subscription in subscriptions:
            subscription.read_error = None
            subscription.inbox.reads.append((subscription, result))
            subscription.inbox.wake()

    def _record_error(self, read: _Read, error: Exception) -> None:
        shown = (
            without_frames(error) if isinstance(error, InformerError) else InformerError(type(error).__name__)
        )
        with self._lock:
            for subscription in read.subscriptions:
                subscription.read_error = shown

    def _retry_later(self, read: _Read, error: Exception, failures: int) -> None:
        self._record_error(read, error)
        with self._lock:
            subscriptions, read.subscriptions = read.subscriptions, set()
            self._failures |= dict.fromkeys(subscriptions, failures)
        timings = self._runtime.timings
        delay = max(min(timings.backoff(failures), timings.longest_read_backoff), requested_delay(error))
        self._runtime.timers.after(delay, functools.partial(self._enqueue, subscriptions))

    def _fetch(self, read: _Read, selection: Selection, token: CancelToken, failures: int) -> ReadResult:
        before, collection = self._store.position, self._collection.narrowed(selection)
        timeout = self._runtime.timings.read_timeout(failures, self._config.idle_timeout)
        on_retry = functools.partial(self._record_error, read)
        try:
            listed = Pager(collection, token, self._config.page_size, timeout, on_retry).identities()
        except ApiError as error:
            if error.status == 400 and (selection.fields or selection.name):
                # The server selects by few fields, and some APIs not even by name.
                broader = Selection(namespace=selection.namespace, labels=selection.labels)
                return self._fetch(read, broader, token, failures)
            if collection.suggests_absence(error) and before:
                if collection.served_versions(token) == []:
                    return ReadResult(Position(before.epoch, ""), kind_is_gone=True)
                self._reflector.retry_soon()  # the kind may have come, or moved to another version
            raise
        position = Position(before.epoch if before else 0, listed.resource_version)
        if before and position.is_before(before):
            # Some aggregated APIs give a list the resourceVersion of its newest item, so ask about them all.
            position = Position(
                position.epoch, Pager(self._collection, token, None, timeout).current_version()
            )
        if before and position.is_before(before):
            self._reflector.relist(before.epoch, WENT_BACK)
            raise InformerError(
                f"The resourceVersion fell from {before.resource_version} to {position.resource_version}."
            )
        self._reflector.retry_soon()  # a list works, so the reflector need not sit out its backoff
        return ReadResult(position, listed.items, by_fields=bool(selection.fields))
