"""The consistent reads that make waits fresh, and the eye kept on the watch while anyone waits."""

from __future__ import annotations

import contextlib
import threading
import time

from informers._base.config import InformerConfig
from informers._base.errors import ApiError, InformerError
from informers._base.threads import Timers, daemon, join
from informers._base.time import Backoff, Deadline
from informers._connection.interrupt import Interrupted, Interrupter
from informers._reflector.driver import Driver, patience
from informers._reflector.rules import Ending
from informers._selectors.selection import EVERYTHING, Selection
from informers._store.changes import Position
from informers._store.store import Store
from informers._subscriptions.feed import Feed
from informers._waits.reading import Reading
from informers._waits.wait import Wait
from informers._wire.collection import Collection
from informers._wire.listing import Lister
from informers._wire.replies import requested_delay

# While anyone waits, a dead connection must not take up the wait's time: the usual limit is 75 s.
SILENT_AFTER = 10.0
# A healthy watch is milliseconds behind a read.
LAGGING_AFTER = 3.0
CHECK_EVERY = 0.5
# Beyond this many different selections, one read of the informer's whole scope serves them all.
_SEPARATE_READS = 8
# Somebody is waiting, so retries stay close together.
_BACKOFF = Backoff(longest=2.0)


class Freshness:
    def __init__(
        self,
        collection: Collection,
        config: InformerConfig,
        store: Store,
        feed: Feed,
        driver: Driver,
        timers: Timers,
    ) -> None:
        self._collection = collection
        self._config = config
        self._store = store
        self._feed = feed
        self._driver = driver
        self._timers = timers
        self._interrupter = Interrupter()
        self._lock = threading.RLock()
        self._waits: set[Wait] = set()
        self._unread: set[Wait] = set()
        self._read_at: dict[Wait, float] = {}
        self._reader: threading.Thread | None = None
        self._checking = False

    def add(self, wait: Wait) -> None:
        with self._lock:
            self._waits.add(wait)
            if wait.fresh:
                self._request_read(wait)
            self._check_soon()

    def remove(self, wait: Wait) -> None:
        with self._lock:
            self._waits.discard(wait)
            self._unread.discard(wait)
            self._read_at.pop(wait, None)

    def stop(self) -> None:
        self._interrupter.interrupt()

    def join(self, deadline: Deadline) -> None:
        join(self._reader, deadline)

    def _request_read(self, wait: Wait) -> None:
        self._unread.add(wait)
        if self._reader is None:
            self._reader = daemon(self._read_until_done, f"fresh-{self._collection.kind.type}")
            self._reader.start()

    def _read_until_done(self) -> None:
        failures = 0
        with contextlib.suppress(Interrupted):
            while groups := self._next_reads():
                try:
                    for selection, waits in groups.items():
                        self._hand_out(self._read(selection, failures), waits)
                    failures = 0
                except Exception as error:
                    failures += 1
                    for wait in (wait for waits in groups.values() for wait in waits):
                        wait.read_error = (
                            error if isinstance(error, InformerError) else InformerError(repr(error))
                        )
                    self._interrupter.sleep(max(_BACKOFF.after(failures), requested_delay(error)))

    def _next_reads(self) -> dict[Selection, list[Wait]]:
        """Only waits that were called before a read begins may use it."""
        with self._lock:
            groups: dict[Selection, list[Wait]] = {}
            for wait in self._unread:
                groups.setdefault(wait.to_read, []).append(wait)
            if not groups:
                self._reader = None
            return {EVERYTHING: list(self._unread)} if len(groups) > _SEPARATE_READS else groups

    def _read(self, selection: Selection, failures: int) -> Reading:
        before = self._store.position
        try:
            collection, timeout = self._collection.narrowed(selection), patience(failures, self._config)
            listing = Lister(collection, self._interrupter, self._config.page_size, timeout).identities()
        except ApiError as error:
            if error.status != 400 or not (selection.fields or selection.name):
                raise
            # The server selects by few fields, and some APIs not even by name.
            return self._read(Selection(namespace=selection.namespace, labels=selection.labels), failures)
        position = Position(before.epoch if before else 0, listing.version)
        if before and position.is_before(before):
            if (now := self._store.position) and now.epoch == before.epoch:
                self._driver.server_went_back()
            raise InformerError(f"The server went back from version {before.version} to {position.version}.")
        self._driver.server_answers()
        return Reading(position, listing.items, by_fields=bool(selection.fields))

    def _hand_out(self, reading: Reading, waits: list[Wait]) -> None:
        with self._lock:
            waits = [wait for wait in waits if wait in self._unread]
            self._unread.difference_update(waits)
            self._read_at |= dict.fromkeys(waits, time.monotonic())
        for wait in waits:
            wait.take_reading(reading)

    def _check_soon(self) -> None:
        if self._waits and not self._checking:
            self._checking = True
            self._timers.after(CHECK_EVERY, self._check)

    def _check(self) -> None:
        with self._lock:
            self._checking = False
            self._check_soon()
            if not self._waits:
                return
            self._read_at = {wait: read_at for wait, read_at in self._read_at.items() if not wait.armed}
            unarmed = list(self._read_at.items())
        for wait, read_at in unarmed:
            self._help(wait, lagging=time.monotonic() - read_at >= LAGGING_AFTER)
        self._driver.replace_watch(if_silent_for=SILENT_AFTER, reason=Ending.SILENT)

    def _help(self, wait: Wait, *, lagging: bool) -> None:
        position, reading = self._store.position, wait.reading
        if position is None or reading is None:
            return
        if position.has_reached(reading.position):
            self._feed.send_position(wait)
        elif lagging:
            self._driver.replace_watch(if_silent_for=LAGGING_AFTER, reason=Ending.LAGGING)
            if not reading.position.is_ordered:
                # Only equal contents can open this wait, and a relist may have jumped over them.
                with self._lock:
                    if self._read_at.pop(wait, None):
                        self._request_read(wait)
