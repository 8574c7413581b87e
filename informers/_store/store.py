"""The cache: one writer, many readers, and only whole steps in between."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Iterable, Sequence
from typing import Protocol

from informers._base.errors import InformerError
from informers._objects.identity import Identity, is_older
from informers._objects.resource import Resource
from informers._selectors.selection import EVERYTHING, Selection
from informers._store.changes import Cause, Change, Position, Step
from informers._store.indexes import BuiltInIndexes, UserIndex
from informers._wire.listing import Listing
from informers._wire.watching import EventType, WatchEvent


class Listener(Protocol):
    """Called with the store's lock held, so it must be quick."""

    @property
    def has_audience(self) -> bool:
        """Whether anyone is likely to read an object as soon as it changes."""

    def publish(self, step: Step) -> None: ...

    def stalled(self, error: InformerError) -> None:
        """An attempt at the first list failed."""


class Store:
    def __init__(self) -> None:
        self.lock = threading.RLock()
        """Held to read, and to commit a step. User code never runs under it."""
        self.position: Position | None = None
        self.listener: Listener | None = None
        # Held while index functions run, so that a slow one keeps no reader waiting.
        self._writing = threading.RLock()
        self._objects: dict[str, Resource] = {}
        self._built_in = BuiltInIndexes()
        # Weak, for handles that are dropped without being closed.
        self._user_indexes: list[weakref.ref[UserIndex]] = []

    def __len__(self) -> int:
        return len(self._objects)

    @property
    def version(self) -> str | None:
        position = self.position
        return position.version if position else None

    @property
    def epoch(self) -> int:
        position = self.position
        return position.epoch if position else 0

    @property
    def is_followed(self) -> bool:
        return bool(self._user_indexes or (self.listener and self.listener.has_audience))

    def held(self, key: str) -> Resource | None:
        with self.lock:
            return self._objects.get(key)

    def holds_exactly(self, identities: Sequence[Identity]) -> bool:
        return len(identities) == len(self._objects) and all(
            (held := self._objects.get(identity.key)) is not None and held._identity.same_version(identity)
            for identity in identities
        )

    def named(self, name: str) -> list[Resource]:
        with self.lock:
            return self._in_order(self._built_in.names[name])

    def covered_by(self, selection: Selection) -> list[Resource]:
        with self.lock:
            keys = self._built_in.candidates(selection)
            candidates = self._in_order(self._objects if keys is None else keys)
        if selection is EVERYTHING:
            return candidates
        return [resource for resource in candidates if selection.covers(resource._identity)]

    def indexed(self, index: UserIndex, value: str) -> list[Resource]:
        with self.lock:
            return self._in_order(index[value])

    def add_index(self, index: UserIndex) -> None:
        with self._writing:
            for key, resource in self._objects.items():
                index.put(key, index.values_of(resource))
            self._user_indexes = [weakref.ref(each) for each in (*self._open_indexes(), index)]

    def replace(self, listing: Listing[Resource], *, rewound: bool) -> None:
        listed = {resource._identity.key: resource for resource in listing.items}
        changes = [Change(key, old, None) for key, old in self._objects.items() if key not in listed]
        for key, new in listed.items():
            if (old := self._objects.get(key)) is not new:
                changes += _replacement(key, old, new)
        before = self.position
        if before is None:
            self._commit(Step(Position(0, listing.version), Cause.SNAPSHOT, changes))
        elif rewound or is_older(listing.version, before.version):
            self._commit(Step(Position(before.epoch + 1, listing.version), Cause.REWIND, changes))
        else:
            self._commit(Step(Position(before.epoch, listing.version), Cause.RELIST, changes))

    def apply(self, event: WatchEvent) -> bool:
        """False for an event from the past that contradicts the cache: only a list can say which is right."""
        assert self.position is not None
        new = event.resource
        identity = new._identity
        old = self._objects.get(identity.key)
        same_object = old is not None and old._identity.uid == identity.uid
        if (
            old is not None
            and same_object
            and event.type is EventType.MODIFIED
            and old._identity.resource_version != identity.resource_version
            and is_older(self.position.version, identity.resource_version)
        ):
            # Nearly every event, for which all that follows would come to the same.
            position = Position(self.position.epoch, identity.resource_version)
            self._commit(Step(position, Cause.WATCH, (Change(identity.key, old, new),)))
            return True
        same_version = (
            old is not None and old._identity.same_version(identity) and bool(identity.resource_version)
        )
        from_the_past = is_older(identity.resource_version, self.position.version)
        if event.type is EventType.DELETED:
            # Some aggregated APIs give a delete the object's last version instead of a new one.
            if from_the_past and same_object and not same_version:
                return False
            changes = [Change(identity.key, old, None, new)] if same_object else []
            if old is not None and not same_object and not from_the_past:
                return False
        elif same_version:
            changes = []
        elif from_the_past:
            return False
        else:
            changes = _replacement(identity.key, old, new)
        is_news = changes or is_older(self.position.version, identity.resource_version)
        moves_on = is_news and identity.resource_version and not from_the_past
        position = Position(self.position.epoch, identity.resource_version) if moves_on else self.position
        self._commit(Step(position, Cause.WATCH, changes))
        return True

    def advance(self, version: str) -> None:
        with self.lock:
            if self.position and version and not is_older(version, self.position.version):
                self.position = Position(self.position.epoch, version)

    def stalled(self, error: InformerError) -> None:
        with self.lock:
            if self.position is None and self.listener:
                self.listener.stalled(error)

    def _in_order(self, keys: Iterable[str]) -> list[Resource]:
        return [self._objects[key] for key in sorted(keys)]

    def _open_indexes(self) -> list[UserIndex]:
        return [index for reference in self._user_indexes if (index := reference()) and not index.is_closed()]

    def _commit(self, step: Step) -> None:
        with self._writing:
            indexes = self._open_indexes() if self._user_indexes else ()
            entries = (
                [(index, key, index.values_of(new)) for index in indexes for key, _, new, _ in step.changes]
                if indexes
                else ()
            )
            with self.lock:
                for key, old, new, _ in step.changes:
                    if new is None:
                        del self._objects[key]
                    else:
                        self._objects[key] = new
                    self._built_in.update(key, old._identity if old else None, new._identity if new else None)
                for index, key, values in entries:
                    index.put(key, values)
                self.position = step.position
                if self.listener:
                    self.listener.publish(step)


def _replacement(key: str, old: Resource | None, new: Resource) -> list[Change]:
    if old is not None and old._identity.uid != new._identity.uid:
        return [Change(key, old, None), Change(key, None, new)]
    return [Change(key, old, new)]
