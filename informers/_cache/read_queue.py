"""Which consistent read to make next, so that a burst of waits costs a few lists at most.

Requests for equal selections share a read. Narrow reads run a few at a time. When the queued ones would
together cost more than reading the whole cache, that one read replaces them. Only one wide read runs at a
time, and the requests that queue up behind it share the next. The factory lock guards all of this.
"""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from informers._base.errors import InformerError
from informers._cache.changes import Batch, Position
from informers._cache.comparison import Comparison
from informers._cache.store import Store
from informers._client.collection import Collection
from informers._runtime.cancel import CancelToken
from informers._selectors.selection import EVERYTHING, Selection

# Costs are counted in objects transferred. A request's own cost is about that of this many.
_REQUEST_COST = 50
# Unless it can look one name up, the server scans the collection. That is this much cheaper than sending it.
_SCAN_DISCOUNT = 20
# So many reads are never merged, which keeps an error in one from failing the others.
_ALWAYS_SEPARATE = 8
# A cache with more objects than this is large, and a read that is expected to find more is wide.
_MANY = 500
_ASSUMED_SIZE = 10_000  # until the first list
_QUICK_READS_AT_ONCE = 4
_READS_AT_ONCE = 16
# In seconds: requests that come closer together than the first are one burst, for as long as the second.
_PAUSE, _LONGEST_BURST = 0.2, 1.5


class Fresh(NamedTuple):
    """The answer to a request."""

    read_at: Position | None
    """Batches before this position are history. None where the cache has reached it."""
    state: Batch
    """The position and number of the first state that is as new as the read."""
    later: Sequence[Batch]
    """All that the store has committed since that state."""


@dataclass(eq=False)
class Request:
    """Asks to be told when the cache of a selection is as new as this moment."""

    selection: Selection
    on_fresh: Callable[[Fresh], object]
    on_error: Callable[[InformerError | None], None]
    """Is told why a read failed, and None once one has worked."""
    watched_since: str | None = None
    """Where it is set, the cache must also have had every event since this resourceVersion."""
    is_lagging: bool = False
    """Whether a read has found changes that the cache has yet to get."""
    failures: int = 0
    repeats: int = 0
    relisted_in: float = math.inf
    """The epoch in which it found the cache wrong, and had it listed again."""


@dataclass(eq=False)
class Read:
    """One consistent read, from being queued until the cache has caught up with it."""

    selection: Selection
    cost: int
    is_wide: bool
    scans_many: bool
    """Whether the server has to go through a large collection for it."""
    requests: set[Request] = field(default_factory=set)
    """All of them were made before the read began, which is what entitles them to its result."""
    token: CancelToken = field(init=False)
    began: float = 0.0
    journal: deque[Batch] = field(default_factory=deque)
    """The states since it began that its comparison has yet to see."""
    comparison: Comparison | None = None
    is_comparing: bool = False
    lagging_since: float = math.inf
    is_repeated: bool = False


class ReadQueue:
    """The reads of one informer that are queued, and those whose requests to the server are running."""

    def __init__(self, collection: Collection, store: Store) -> None:
        self.running: set[Read] = set()
        self._runtime, self._collection, self._store = collection.runtime, collection, store
        self._queued: dict[Selection, Read] = {}
        self._cost = 0
        """Of all reads since the queue was last empty, so that one which never empties is merged too."""
        self._grew_at = self._merged_at = -math.inf

    def __bool__(self) -> bool:
        return bool(self._queued)

    def add(self, request: Request) -> None:
        if (read := self._queued.get(request.selection)) is None:
            read, self._grew_at = self._estimate(request.selection), self._runtime.clock.now()
            self._cost = read.cost + (self._cost if self._queued else 0)
            self._queued[request.selection] = read
        read.requests.add(request)

    def discard(self, request: Request) -> None:
        if read := self._queued.get(request.selection):
            read.requests.discard(request)
            if not read.requests:
                self._cost -= self._queued.pop(read.selection).cost

    def take(self) -> Read | None:
        """The read to start now, if any may. It counts as running from here on."""
        if (read := self._choose()) is not None:
            is_merged = self._queued.get(read.selection) is not read
            for queued in list(self._queued.values()) if is_merged else [read]:
                read.requests |= self._queued.pop(queued.selection).requests
            read.began = self._runtime.clock.now()
            self._merged_at = read.began if is_merged else self._merged_at
            self.running.add(read)
        return read

    @property
    def _size(self) -> int:
        return len(self._store) if self._store.position else _ASSUMED_SIZE

    def _estimate(self, selection: Selection) -> Read:
        is_whole, whole = selection == EVERYTHING, self._collection.selection
        found = self._size if is_whole else self._store.count_candidates(selection)
        in_one_place = selection.namespace or whole.namespace or not self._collection.kind.type.namespaced
        is_lookup = selection.name and in_one_place
        cost = _REQUEST_COST + found + (0 if is_whole or is_lookup else self._size // _SCAN_DISCOUNT)
        return Read(selection, cost, is_whole or found > _MANY, not is_lookup and len(self._store) > _MANY)

    def _choose(self) -> Read | None:
        # A read that has become slow no longer holds the others back.
        now, running = self._runtime.clock.now(), self.running
        quick = [read for read in running if now - read.began < self._runtime.timings.slow_read]
        if not self._queued or any(read.is_wide for read in quick):
            return None
        # All of a small collection is soon read, so a read that is slow there has probably hung.
        wide_is_running = self._size > _MANY and any(read.is_wide for read in running)
        if self._cost > self._size + _ALWAYS_SEPARATE * _REQUEST_COST:
            # A burst that outlasts one list of everything is left to finish, so that the next serves the
            # rest.
            is_bursting = now - self._grew_at < _PAUSE and now - self._merged_at < _LONGEST_BURST
            must_wait = wide_is_running or is_bursting or len(running) > _READS_AT_ONCE
            return None if must_wait else self._estimate(EVERYTHING)
        if len(quick) >= _QUICK_READS_AT_ONCE or len(running) >= _READS_AT_ONCE:
            return None
        busy = {read.selection for read in quick}
        startable = (
            read
            for read in self._queued.values()
            if read.selection not in busy and not (read.is_wide and wide_is_running)
        )
        return next(startable, None)
