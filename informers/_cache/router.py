"""Handing one informer's batches and errors to the links that they concern."""

from __future__ import annotations

from typing import Protocol

from informers._base.errors import InformerError
from informers._cache.changes import Batch, Cause
from informers._cache.lock import FactoryLock
from informers._selectors.selection import EVERYTHING, Selection


class Receiver(Protocol):
    """A `Link`, as the router knows it."""

    selection: Selection

    def deliver(self, batch: Batch) -> None: ...
    def fail(self, error: InformerError | None) -> None: ...


class Router:
    """Owns the links of one shared informer. The factory lock guards it."""

    def __init__(self, lock: FactoryLock) -> None:
        self.has_permanent_error = False
        self._lock = lock
        # They are kept by the name that they select, so that an event costs nothing for waits on other names.
        self._by_name: dict[str | None, dict[Receiver, None]] = {}

    def add(self, link: Receiver) -> None:
        self._by_name.setdefault(link.selection.name, {})[link] = None

    def discard(self, link: Receiver) -> None:
        group = self._by_name.get(link.selection.name, {})
        group.pop(link, None)
        if not group:
            self._by_name.pop(link.selection.name, None)

    def all(self) -> list[Receiver]:
        return [link for group in self._by_name.values() for link in group]

    def publish(self, batch: Batch) -> None:
        """The work grows with the number of links, but not with the size of the batch."""
        if batch.cause is not Cause.WATCH:
            for link in self.all():
                link.deliver(batch)
        elif batch.changes:  # an event makes one or two, both of one name
            named = self._by_name.get(batch.changes[0].key.rpartition("/")[2], ())
            for link in [*self._by_name.get(None, ()), *named]:
                if link.selection is EVERYTHING or batch.select(link.selection):
                    link.deliver(batch)

    def publish_error(self, error: InformerError | None) -> None:
        """A permanent error, or None to take it back."""
        if error or self.has_permanent_error:
            with self._lock.held():
                self.has_permanent_error = error is not None
                for link in self.all():
                    link.fail(error)
