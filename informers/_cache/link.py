"""One selection in one shared informer, and what its sink is told.

A link calls its sink with these messages, always under the factory lock:

    JOINED   a snapshot   READY   batch, batch, ...   a batch of deletes   LEFT

FAILED may come at any point, and says that an error is set. STALE takes READY back until it is sent again,
while batches are held back or namespaces are changing. A `Marker` comes where `confirm` was asked for one.
"""

from __future__ import annotations

import copy
import enum
from collections.abc import Callable
from typing import TypeAlias

from informers._base.errors import InformerError
from informers._cache.changes import Batch, Cause, Position
from informers._cache.read import Fresh, Request
from informers._cache.shared_informer import SharedInformer, Use
from informers._selectors.fields import NO_FIELDS
from informers._selectors.selection import EVERYTHING, NOTHING, Selection

_AWAITING = (Use.WAIT, Use.ATTEMPT)


class Signal(enum.Enum):
    """What a link says about itself."""

    JOINED = enum.auto()
    FAILED = enum.auto()
    READY = enum.auto()
    STALE = enum.auto()
    LEFT = enum.auto()


class Marker:
    """What `confirm` sends, to mark a point among a link's batches."""


Message: TypeAlias = Batch | Signal | Marker
Sink: TypeAlias = Callable[["Link", Message], object]


def ignore(link: Link, message: Message) -> None:
    """The sink of a link that is closed, or that only keeps its informer running."""


class Link:
    """Follows one selection for one sink. All its methods are called under the factory lock."""

    is_initial = True
    """False if it was added after its subscription had started."""
    is_member = False
    """Whether it is for a namespace that its subscription follows."""
    has_snapshot = is_ready = False
    snapshot_number = 0
    error: InformerError | None = None
    """A permanent error of the informer's, for as long as it lasts."""
    read_error: InformerError | None = None
    _read_at: Position | None = None
    """For a `FreshLink`, the position of its read, until it has sent a batch from after that."""

    def __init__(self, informer: SharedInformer, selection: Selection, sink: Sink, use: Use) -> None:
        self.informer, self.sink, self.use = informer, sink, use
        self.asked_for = self.selection = selection
        """They differ where the sink wants no objects, and only asks that some be fresh."""
        self.namespace = informer.scope.selection.namespace or ""
        self.requests: dict[Marker | None, Request] = {}

    @property
    def sync_error(self) -> InformerError | None:
        """A permanent error that keeps the first list from coming."""
        return None if self.informer.store.position else self.error

    @property
    def trouble(self) -> InformerError | None:
        """The latest error of any kind that keeps it from being up to date."""
        return self.informer.status.error or self.read_error

    @property
    def is_lagging(self) -> bool:
        """Whether the server is known to have changes that the watch has not delivered."""
        return any(request.is_lagging for request in tuple(self.requests.values()))

    def open(self) -> None:
        self.informer.router.add(self)
        self.informer.retry_first_list()
        self.informer.freshness.count_waits(1 if self.use in _AWAITING else 0)
        self.sink(self, Signal.JOINED)
        self._start()

    def close(self) -> None:
        """It forgets its sink, so that no reference cycle keeps the cache alive."""
        self.sink = ignore
        self.informer.router.discard(self)
        self.informer.freshness.count_waits(-1 if self.use in _AWAITING else 0)
        while self.requests:
            self.informer.freshness.withdraw(self.requests.popitem()[1])

    def leave(self) -> None:
        """Close, with a last batch that deletes all that the sink has."""
        self.send_state(Cause.LEFT)
        self.sink(self, Signal.LEFT)
        self.close()

    def send_state(self, cause: Cause) -> None:
        """For a resync or a departure all objects, and with WATCH just how far the cache has come."""
        if self.has_snapshot:
            self.sink(self, self._state(cause))

    def confirm(self, marker: Marker, *, by_watch: bool) -> None:
        """Send the marker after every change that the server had before this call.

        With `by_watch` that includes objects which came and went, and of which no read would find a trace.
        """
        since = self._read_at.resource_version if self._read_at else ""
        self._request(marker, lambda _: self.sink(self, marker), since if by_watch else None)

    def deliver(self, batch: Batch) -> None:
        """Is given each batch of the store that may concern its selection."""
        if self.has_snapshot:
            self.sink(self, batch)
            return
        self._send_snapshot(batch)
        self._announce(is_ready=True)
        if self.selection is NOTHING and self.use in (Use.LOOKUP, Use.RELATION):
            # It has nothing more to hear, and an informer that is dropped unclosed must leave nothing behind.
            self.informer.router.discard(self)

    def fail(self, error: InformerError | None) -> None:
        """Is told of a permanent error, or of its end. After their snapshot, only waits need to hear."""
        # Each gets a copy, as raising an exception writes its traceback into it.
        self.error = copy.copy(error)
        if error and (not self.has_snapshot or self.use in _AWAITING):
            self.sink(self, Signal.FAILED)

    def _start(self) -> None:
        if self.informer.store.position:
            self.deliver(self._state(Cause.SNAPSHOT))

    def _request(
        self, key: Marker | None, on_fresh: Callable[[Fresh], object], since: str | None = None
    ) -> None:
        # The server cannot select by UID or by several names, and reads some field selectors otherwise.
        asked = self.asked_for
        is_alike = self.informer.scope.field_matcher(asked.fields).agrees_with_server
        fields = asked.fields if is_alike else NO_FIELDS
        to_read = Selection(asked.name, asked.namespace, None, asked.labels, fields)
        to_read = EVERYTHING if to_read == EVERYTHING else to_read  # which is told by its identity
        self.requests[key] = Request(to_read, on_fresh, self._on_read, since)
        self.informer.freshness.request(self.requests[key])

    def _on_read(self, error: InformerError | None) -> None:
        self.read_error = error
        if error:
            self.sink(self, Signal.FAILED)

    def _state(self, cause: Cause) -> Batch:
        store = self.informer.store
        assert store.position is not None
        objects = () if cause is Cause.WATCH else store.candidates(self.selection)
        return Batch(store.position, cause, objects=objects)

    def _send_snapshot(self, snapshot: Batch) -> None:
        self.has_snapshot, self.snapshot_number = True, snapshot.number
        self.sink(self, snapshot)

    def _announce(self, *, is_ready: bool) -> None:
        if is_ready != self.is_ready:
            self.is_ready = is_ready
            self.sink(self, Signal.READY if is_ready else Signal.STALE)
