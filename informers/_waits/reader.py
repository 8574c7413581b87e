"""The consistent reads that make waits fresh."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Iterable
from dataclasses import dataclass, field

from informers._base.config import InformerConfig
from informers._base.errors import ApiError, InformerError
from informers._base.threads import Timers, daemon, join, try_to_start
from informers._base.time import Backoff, Deadline
from informers._connection.interrupt import Interrupted, Interrupter
from informers._reflector.driver import Driver, patience
from informers._reflector.rules import WENT_BACK
from informers._selectors.selection import EVERYTHING, Selection
from informers._store.changes import Position
from informers._store.store import Store
from informers._waits.reading import Reading
from informers._waits.track import Track
from informers._wire.collection import Collection
from informers._wire.listing import Lister
from informers._wire.replies import requested_delay

# Reads go one at a time, so that waits which gather meanwhile share one. But not behind one this slow.
SLOW_AFTER = 0.25
# Beyond this many different selections, one read of the informer's whole scope serves them all.
_SEPARATE_READS = 8
# Somebody is waiting, so retries stay close together.
_BACKOFF = Backoff(longest=2.0)


@dataclass(eq=False)
class _Read:
    selection: Selection
    tracks: set[Track]
    """All their waits were called before the read began, which is what entitles them to it."""
    began: float = field(default_factory=time.monotonic)
    interrupter: Interrupter = field(default_factory=Interrupter)


class Reader:
    def __init__(
        self, collection: Collection, config: InformerConfig, store: Store, driver: Driver, timers: Timers
    ) -> None:
        self._collection = collection
        self._config = config
        self._store = store
        self._driver = driver
        self._timers = timers
        self._lock = threading.RLock()
        self._failures: dict[Track, int] = {}
        """Has every track that still wants a reading."""
        self._queued: dict[Track, None] = {}
        self._running: dict[_Read, threading.Thread] = {}
        self._timer_is_set = False
        self._stopped = False

    def request(self, track: Track) -> None:
        with self._lock:
            if track not in self._failures:
                self._failures[track] = 0
                self._enqueue([track])

    def withdraw(self, track: Track) -> None:
        with self._lock:
            self._failures.pop(track, None)
            self._queued.pop(track, None)
            for read in self._running:
                read.tracks.discard(track)
                if not read.tracks:
                    read.interrupter.interrupt()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for read in self._running:
                read.interrupter.interrupt()

    def join(self, deadline: Deadline) -> None:
        with self._lock:
            threads = list(self._running.values())
        for thread in threads:
            join(thread, deadline)

    def _enqueue(self, tracks: Iterable[Track]) -> None:
        with self._lock:
            self._queued |= dict.fromkeys(track for track in tracks if track in self._failures)
            self._start_next()

    def _start_next(self) -> None:
        if not self._queued or self._stopped:
            return
        if all(time.monotonic() - read.began >= SLOW_AFTER for read in self._running):
            read = self._next_read()
            thread = daemon(lambda: self._run(read), f"fresh-{self._collection.kind.type}")
            if try_to_start(thread):
                self._running[read] = thread
                self._queued = {track: None for track in self._queued if track not in read.tracks}
        if self._queued and not self._timer_is_set:
            self._timer_is_set = True
            self._timers.after(SLOW_AFTER, self._on_timer)

    def _on_timer(self) -> None:
        with self._lock:
            self._timer_is_set = False
            self._start_next()

    def _next_read(self) -> _Read:
        groups: dict[Selection, set[Track]] = {}
        for track in self._queued:
            groups.setdefault(track.to_read, set()).add(track)
        if len(groups) > _SEPARATE_READS:
            return _Read(EVERYTHING, set(self._queued))
        return _Read(*next(iter(groups.items())))

    def _run(self, read: _Read) -> None:
        with self._lock:
            failures = max((self._failures[track] for track in read.tracks), default=0)
        try:
            with contextlib.suppress(Interrupted):
                self._hand_out(read, self._read(read.selection, read.interrupter, failures))
        except Exception as error:
            self._retry_later(read, error, failures + 1)
        finally:
            with self._lock:
                del self._running[read]
                self._start_next()

    def _hand_out(self, read: _Read, reading: Reading) -> None:
        with self._lock:
            tracks, read.tracks = read.tracks, set()
            for track in tracks:
                del self._failures[track]
        for track in tracks:
            track.take_reading(reading)

    def _retry_later(self, read: _Read, error: Exception, failures: int) -> None:
        with self._lock:
            for track in read.tracks:
                self._failures[track] = failures
                track.read_error = (
                    error if isinstance(error, InformerError) else InformerError(type(error).__name__)
                )
        self._timers.after(
            max(_BACKOFF.after(failures), requested_delay(error)), lambda: self._enqueue(read.tracks)
        )

    def _read(self, selection: Selection, interrupter: Interrupter, failures: int) -> Reading:
        before = self._store.position
        collection, timeout = self._collection.narrowed(selection), patience(failures, self._config)
        try:
            listing = Lister(collection, interrupter, self._config.page_size, timeout).identities()
        except ApiError as error:
            if error.status == 400 and (selection.fields or selection.name):
                # The server selects by few fields, and some APIs not even by name.
                broader = Selection(namespace=selection.namespace, labels=selection.labels)
                return self._read(broader, interrupter, failures)
            if error.status == 404 and before and collection.kind_is_gone(interrupter):
                # With no version, it opens a wait once the cache has none of the selection left.
                return Reading(Position(before.epoch, ""), (), by_fields=False)
            raise
        position = Position(before.epoch if before else 0, listing.version)
        if before and position.is_before(before):
            # Some aggregated APIs give a list the version of its newest item, so ask about all of them.
            position = Position(
                position.epoch, Lister(self._collection, interrupter, None, timeout).current_version()
            )
        if before and position.is_before(before):
            self._driver.start_over(before.epoch, WENT_BACK)
            raise InformerError(f"The server went back from version {before.version} to {position.version}.")
        self._driver.retry_soon()  # a list works, so the informer need not sit out its delay
        return Reading(position, listing.items, by_fields=bool(selection.fields))
