"""One consistent read: who asked for it, what it asks the server, and what the cache has done meanwhile."""

from __future__ import annotations

import math
from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from informers._base.errors import ApiError, InformerError, without_frames
from informers._cache.changes import Batch, Cause, Position, SharedWork
from informers._cache.comparison import Comparison
from informers._cache.list_watch import WENT_BACK
from informers._cache.reflector import Reflector
from informers._client.collection import Collection
from informers._client.pager import Pager
from informers._client.past_events import past_events
from informers._objects.identity import version_order
from informers._runtime.cancel import CancelToken
from informers._selectors.fields import field_matcher
from informers._selectors.selection import Selection


@dataclass(eq=False)
class Fresh:
    """The answer to all requests that share a read."""

    read_at: Position | None
    """Batches before this position are history. None where the cache has reached it."""
    state: Batch
    """The position and number of the first state that is as new as the read."""
    _later: Sequence[Batch]

    def __post_init__(self) -> None:
        self._lists = [each for each in self._later if each.cause is not Cause.WATCH]
        events = [each for each in self._later if each.cause is Cause.WATCH]
        self._batch_of = {id(change): each for each in events for change in each.changes}
        self._changes, self._shared = [change for each in events for change in each.changes], SharedWork()

    def later(self, selection: Selection) -> list[Batch]:
        """The selection's batches since that state. Every list is one, as it may hide any change."""
        events = {self._batch_of[id(change)] for change in self._shared.candidates(self._changes, selection)}
        batches = [*self._lists, *(each for each in events if each.select(selection))]
        return sorted(batches, key=lambda each: each.number)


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


class Read:
    """Lasts from being queued until the cache has caught up. Its requests to the server need no lock."""

    began = 0.0
    lagging_since = math.inf
    is_comparing = is_repeated = False
    comparison: Comparison | None = None

    def __init__(self, reflector: Reflector, selection: Selection) -> None:
        self.selection, self.token = selection, CancelToken(reflector.token)
        self.asked = selection
        """The part of the selection that the server can apply."""
        self.requests: set[Request] = set()
        """All of them were made before the read began, which is what entitles them to its result."""
        self.journal = deque[Batch]()
        """The states since it began that its comparison has yet to see."""
        self._reflector, self._collection = reflector, reflector.collection

    @property
    def failures(self) -> int:
        return max((request.failures for request in tuple(self.requests)), default=0)

    @property
    def repeats(self) -> int:
        return max((request.repeats for request in tuple(self.requests)), default=0)

    def report(self, error: InformerError | None) -> None:
        with self._reflector.store.factory_lock.held():
            for request in list(self.requests):
                request.on_error(error and without_frames(error))

    def position(self, epoch: int) -> Position:
        """Ask for one object. With a selector, the server might scan the whole kind to find that one."""
        whole, place = self._collection, Selection(namespace=self._collection.selection.namespace)
        unselected = Collection(whole.runtime, whole.transport, whole.kind, place)
        return Position(epoch, self._pager(unselected).current_version())

    def contents(self, before: Position | None) -> Comparison:
        """Make a metadata-only list. `before` is where the cache was when the read began."""
        selection, epoch, reflector = self.selection, before.epoch if before else 0, self._reflector
        narrowed = self._collection.narrowed(self.asked)
        try:
            listed = self._pager(narrowed).identities()
        except ApiError as error:
            if error.status == 400 and (self.asked.fields or self.asked.name):
                # The server selects by few fields, and some APIs not even by name.
                self.asked = Selection(namespace=selection.namespace, labels=selection.labels)
                return self.contents(before)
            if before and narrowed.suggests_absence(error):
                if narrowed.served_versions(self.token) == []:
                    return Comparison(Position(epoch, ""), [], selection, kind_is_gone=True)
                reflector.retry_soon()  # the kind may have come, or moved to another version
            raise
        version = listed.resource_version
        if before and Position(epoch, version).is_before(before):
            # Some aggregated APIs give a list the resourceVersion of its newest item, so ask about them all.
            version = self._pager(self._collection).current_version()
        if before and Position(epoch, version).is_before(before):
            reflector.relist(epoch, WENT_BACK)
            raise InformerError(f"The resourceVersion fell from {before.resource_version} to {version}.")
        reflector.retry_soon()  # a list works, so the reflector need not sit out its backoff
        by_fields = field_matcher(self.asked.fields, narrowed.kind.type.api_version, narrowed.kind.name)
        return Comparison(Position(epoch, version), listed.items, selection, by_fields)

    def watched_since(self, before: Position | None) -> str:
        """The resourceVersion after which an event might have been missed, or "" if no request minds that."""
        wanted = [each.watched_since for each in tuple(self.requests) if each.watched_since is not None]
        versions = [before.resource_version, min(wanted, key=version_order)] if wanted and before else [""]
        return max(versions, key=version_order)

    def last_change(self, since: str, until: str) -> str:
        """The resourceVersion of the selection's last event between these two, or "" if it had none."""
        events = past_events(self._collection.narrowed(self.asked), self.token, since, until, self._timeout)
        return ["", *(version for version, event in events if event)][-1]

    @property
    def _timeout(self) -> float:
        timings, config = self._collection.runtime.timings, self._reflector.config
        return timings.read_timeout(self.failures, config.idle_timeout)

    def _pager(self, collection: Collection) -> Pager:
        return Pager(collection, self.token, self._reflector.config.page_size, self._timeout, self.report)
