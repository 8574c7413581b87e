"""Which consistent read to make next, so that a burst of waits costs a few lists at most.

Requests for equal selections share a read. Narrow reads run a few at a time. When the queued ones would
together cost more than reading the whole cache, that one read replaces them. Only one wide read runs at a
time, and the requests that queue up behind it share the next. The factory lock guards all of this.
"""

from __future__ import annotations

import math

from informers._cache.read import Read, Request
from informers._cache.reflector import Reflector
from informers._selectors.selection import EVERYTHING, Selection

# Costs are counted in objects transferred. A request's own cost is about that of this many.
_REQUEST_COST = 50
# Unless it can look one name up, the server scans the collection. That is this much cheaper than sending it.
_SCAN_DISCOUNT = 20
# So many reads are never merged, which keeps an error in one from failing the others.
_ALWAYS_SEPARATE = 8
_ASSUMED_SIZE = 10_000  # until the first list
_QUICK_READS_AT_ONCE = 4
_READS_AT_ONCE = 16
# In seconds: requests that come closer together than the first are one burst, for as long as the second.
_PAUSE, _LONGEST_BURST = 0.2, 1.5


class ReadQueue:
    """The reads of one informer that are queued, and those whose requests to the server are running."""

    def __init__(self, reflector: Reflector) -> None:
        self.queued: dict[Selection, Read] = {}
        self.running: dict[Read, bool] = {}
        """With each, whether it is wide."""
        self._reflector, self._store, self._runtime = reflector, reflector.store, reflector.collection.runtime
        self._cost = 0
        """Of all reads since the queue was last empty, so that one which never empties is merged too."""
        self._grew_at = self._merged_at = -math.inf

    def add(self, request: Request) -> None:
        if (selection := request.selection) not in self.queued:
            is_indexed = selection == EVERYTHING or self._is_lookup(selection)
            scan = 0 if is_indexed else self._size // _SCAN_DISCOUNT
            cost = _REQUEST_COST + self._found(selection) + scan
            self._cost, self._grew_at = cost + (self._cost if self.queued else 0), self._runtime.clock.now()
            self.queued[selection] = Read(self._reflector, selection)
        self.queued[selection].requests.add(request)

    def discard(self, request: Request) -> None:
        if read := self.queued.get(request.selection):
            read.requests.discard(request)
            if not read.requests:
                del self.queued[request.selection]

    def take(self) -> Read | None:
        """The read to start now, if any may. It counts as running from here on."""
        # A read that has become slow no longer holds the others back.
        now, running, read = self._runtime.clock.now(), self.running, None
        quick = [each for each in running if now - each.began < self._runtime.timings.slow_read]
        if not self.queued or any(running[each] for each in quick):
            return None
        # All of a small collection is soon read, so a read that is slow there has probably hung.
        wide_is_running = self._size > self._runtime.limits.small_cache and any(running.values())
        if self._cost > self._size + _ALWAYS_SEPARATE * _REQUEST_COST:
            # A burst that outlasts one list of everything is left to finish, so that the next serves the
            # rest.
            is_bursting = now - self._grew_at < _PAUSE and now - self._merged_at < _LONGEST_BURST
            if not (wide_is_running or is_bursting or len(running) > _READS_AT_ONCE):
                read, self._merged_at = Read(self._reflector, EVERYTHING), now
                while self.queued:
                    read.requests |= self.queued.popitem()[1].requests
        elif len(quick) < _QUICK_READS_AT_ONCE and len(running) < _READS_AT_ONCE:
            busy = {each.selection for each in quick}
            free = (each for each in self.queued if each not in busy)
            allowed = (each for each in free if not (wide_is_running and self._is_wide(each)))
            if selection := next(allowed, None):
                read = self.queued.pop(selection)
        if read:
            read.began, running[read] = now, self._is_wide(read.selection)
        return read

    def scans_many(self, selection: Selection) -> bool:
        """Whether the server would have to go through a large collection to list it."""
        return len(self._store) > self._runtime.limits.small_cache and not self._is_lookup(selection)

    @property
    def _size(self) -> int:
        return len(self._store) if self._store.position else _ASSUMED_SIZE

    def _found(self, selection: Selection) -> int:
        return self._size if selection == EVERYTHING else self._store.count_candidates(selection)

    def _is_wide(self, selection: Selection) -> bool:
        return selection == EVERYTHING or self._found(selection) > self._runtime.limits.small_cache

    def _is_lookup(self, selection: Selection) -> bool:
        whole = self._reflector.collection
        in_one_place = selection.namespace or whole.selection.namespace or not whole.kind.type.namespaced
        return bool(selection.name and in_one_place)
