"""What handlers and iterators receive."""

# Annotations are not postponed here: they would be looked up in the module that publishes Event.
from collections.abc import Callable
from typing import Any, Generic, Self, TypeAlias

import msgspec

from informers._cache.changes import Cause, Change
from informers._client.watch import EventType
from informers._handlers.cursor import encode
from informers._objects.resource import R, R_co, Resource


class Event(msgspec.Struct, Generic[R_co], frozen=True, dict=True):
    """One change, as handlers and iterators get it."""

    type: EventType
    object: R_co
    """For a delete, the last known state."""
    old: R_co | None = None
    """For an update, the state before it."""
    initial: bool = False
    """An add for an object that was already there when the handler or the informer started."""
    inferred: bool = False
    """A delete that no watch reported: a relist revealed it, or its namespace is no longer followed."""
    resync: bool = False
    """A periodic update in which nothing changed."""

    @property
    def cursor(self) -> "str":
        """A string to save after handling the event. `since=cursor` delivers the changes after it."""
        cursor = vars(self).get("_cursor", "")  # not a field, so that it is no part of == and repr
        return cursor if isinstance(cursor, str) else encode(cursor)

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Event, msgspec.structs.astuple(self), {"_cursor": self.cursor}


EventFilter: TypeAlias = Callable[[Event[R]], object]


def generation_changed(event: "Event[Any]") -> "bool":
    """For `when=`: leaves out updates that keep `metadata.generation`, such as those of the status alone.

    Adds, deletes, resyncs, and the updates of kinds that have no generation all pass.
    """
    if event.old is None or event.resync:
        return True
    generation = event.object.metadata.generation
    return not generation or generation != event.old.metadata.generation


def event_of(change: Change, cause: Cause) -> Event | None:
    """None where a relist has only spelt an object otherwise, or in another API version."""
    old, new, final = change.old, change.new, change.final
    if new is None:
        assert old is not None
        return Event(EventType.DELETED, final or old, inferred=final is None)
    if old is not None:
        is_same = cause is Cause.RELIST and old._identity.same_version(new._identity)
        is_same = is_same and (old.api_version != new.api_version or old == new)
        return None if is_same else Event(EventType.MODIFIED, new, old)
    if cause is Cause.RESYNC:
        return Event(EventType.MODIFIED, new, new, resync=True)
    return Event(EventType.ADDED, new, initial=cause is Cause.SNAPSHOT)


def typed_event(event: Event, declared: type[Resource]) -> Event:
    old = None if event.old is None else declared._typed_view(event.old)
    typed = msgspec.structs.replace(event, object=declared._typed_view(event.object), old=old)
    vars(typed).update(vars(event))
    return typed
