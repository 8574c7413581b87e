"""The eye that is kept on the watch while anyone waits."""

from __future__ import annotations

import threading
import time

from informers._base.threads import Timers
from informers._reflector.driver import Driver
from informers._reflector.rules import LEFT_OUT, Ending
from informers._store.changes import Position
from informers._subscriptions.feed import Feed
from informers._waits.reader import Reader
from informers._waits.track import Track

# A dead connection must not take up the wait's time: the usual limit is 75 s.
SILENT_AFTER = 10.0
# A healthy watch is milliseconds behind a read.
LAGGING_AFTER = 3.0
# Nor must the delay before the next attempt to connect, which is otherwise up to 30 s.
RECONNECT_AFTER = 2.0
CHECK_EVERY = 0.5


class Freshness:
    def __init__(self, reader: Reader, feed: Feed, driver: Driver, timers: Timers) -> None:
        self._reader = reader
        self.feed = feed
        self._driver = driver
        self._timers = timers
        self._lock = threading.RLock()
        self._tracks: set[Track] = set()
        self._checking = False

    def add(self, track: Track) -> None:
        with self._lock:
            self._tracks.add(track)
            self._driver.is_awaited = True
            if track.fresh:
                self.read_for(track)
            self._check_soon()

    def read_for(self, track: Track) -> None:
        with self._lock:
            if track in self._tracks:
                self._reader.request(track)

    def cache_is_wrong(self, at: Position) -> None:
        self._driver.start_over(at.epoch, LEFT_OUT)

    def remove(self, track: Track) -> None:
        with self._lock:
            self._tracks.discard(track)
            self._driver.is_awaited = bool(self._tracks)
            self._reader.withdraw(track)

    def _check_soon(self) -> None:
        if self._tracks and not self._checking:
            self._checking = True
            self._timers.after(CHECK_EVERY, self._check)

    def _check(self) -> None:
        with self._lock:
            self._checking = False
            self._check_soon()
            if not self._tracks:
                return
            behind = [track for track in self._tracks if track.fresh and not track.has_caught_up]
        for track in behind:
            self._help(track)
        self._driver.replace_watch(if_silent_for=SILENT_AFTER, reason=Ending.SILENT)
        self._driver.reconnect(if_paused_for=RECONNECT_AFTER)

    def _help(self, track: Track) -> None:
        position, reading = self.feed.store.position, track.reading
        if position is None or reading is None:
            return
        if position.has_reached(reading.position):
            self.feed.send_position(track)
        elif time.monotonic() - track.read_at >= LAGGING_AFTER:
            self._driver.replace_watch(if_silent_for=LAGGING_AFTER, reason=Ending.LAGGING)
            self.read_for(track)  # in case the read's position will never come, as after a restore
