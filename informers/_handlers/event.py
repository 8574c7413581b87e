"""What handlers and iterators receive."""

from __future__ import annotations

from collections.abc import Iterator

import msgspec

from informers._objects.resource import Resource
from informers._store.changes import Cause, Step
from informers._wire.watching import EventType


class Event(msgspec.Struct, frozen=True):
    """One change, as handlers and iterators get it."""

    type: EventType
    object: Resource
    """For a delete, the last known state."""
    old: Resource | None = None
    """For an update, the state before it."""
    initial: bool = False
    """An add for an object that was already there when the handler or the informer started."""
    inferred: bool = False
    """A delete that a relist revealed. The object may have changed after the state given here."""
    resync: bool = False
    """A periodic update in which nothing changed."""


def events_of(step: Step) -> Iterator[Event]:
    cause = step.cause
    for _, old, new, final in step.changes:
        if new is None:
            assert old is not None
            yield Event(EventType.DELETED, final or old, inferred=final is None)
        elif old is not None:
            if cause is not Cause.RELIST or not old._identity.same_version(new._identity):
                yield Event(EventType.MODIFIED, new, old)
        elif cause is Cause.RESYNC:
            yield Event(EventType.MODIFIED, new, new, resync=True)
        else:
            yield Event(EventType.ADDED, new, initial=cause is Cause.SNAPSHOT)
