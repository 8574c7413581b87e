"""Watches, and lists that come as the start of one."""

from __future__ import annotations

import contextlib
import enum
import math
import time
from collections.abc import Callable, Iterator
from typing import TypeAlias

import msgspec

from informers._base.time import Deadline
from informers._connection.interrupt import Interrupter
from informers._connection.transport import Reply, Silence
from informers._objects.identity import identity_of
from informers._objects.intake import Held
from informers._objects.resource import Resource
from informers._wire import framing
from informers._wire.collection import Collection
from informers._wire.listing import Listing
from informers._wire.replies import Purpose

_END_OF_LIST = "k8s.io/initial-events-end"
# The objects of a streaming list come back to back, and its end within about a second of the last.
STREAM_SILENCE = 10.0
_STREAM_BATCH = 500


class EventType(enum.StrEnum):
    """Its members equal these strings."""

    ADDED = "ADDED"
    MODIFIED = "MODIFIED"
    DELETED = "DELETED"


class WatchEvent(msgspec.Struct, frozen=True):
    type: EventType
    resource: Resource


class Bookmark(msgspec.Struct, rename="camel"):
    resource_version: str = ""
    annotations: dict[str, str] | None = None


class _BookmarkObject(msgspec.Struct):
    metadata: Bookmark


Arrival: TypeAlias = list[WatchEvent] | Bookmark
"""Events that came together. There are none where only part of one came."""

_EVENT_TYPES = {member.value: member for member in EventType}


@contextlib.contextmanager
def watch(
    collection: Collection,
    interrupter: Interrupter,
    version: str,
    *,
    term: int,
    header_timeout: float,
    idle_timeout: float,
    will_be_read: Callable[[], bool],
) -> Iterator[Iterator[Arrival]]:
    """Entered when the headers arrive."""

    def events_of(frames: list[framing.Frame]) -> Iterator[Arrival]:
        try:
            resources = collection.decode([frame.object for frame in frames], opened=will_be_read())
        except (msgspec.DecodeError, ValueError, RecursionError):
            if len(frames) == 1:
                raise
            for frame in frames:  # those before the bad one still count
                yield from events_of([frame])
        else:
            yield [
                WatchEvent(_EVENT_TYPES[frame.type], each)
                for frame, each in zip(frames, resources, strict=True)
            ]

    def arrivals(reply: Reply) -> Iterator[Arrival]:
        with collection.watching.decoding():
            for run in _owned_runs(reply, collection, idle_timeout):
                yield from [run] if isinstance(run, Bookmark) else events_of(run)

    accept = collection.accept(of_a_watch=True)
    with collection.get(_query(version, term), interrupter, header_timeout, accept) as reply:
        collection.watching.check(reply)
        reply.set_timeout(idle_timeout)
        yield arrivals(reply)


def streaming_list(
    collection: Collection, interrupter: Interrupter, version: str | None, held: Held, *, time_limit: float
) -> Listing[Resource]:
    """Only the annotated bookmark ends it. A server that ignores the option sends the same events without."""
    purpose, deadline, silence = collection.watching, Deadline(time_limit), min(STREAM_SILENCE, time_limit)
    objects: dict[str, Resource] = {}
    batch: list[framing.Frame] = []

    def take_batch() -> None:
        for frame, resource in zip(
            batch, collection.decode([frame.object for frame in batch], held), strict=True
        ):
            if frame.type == EventType.DELETED:
                objects.pop(resource._identity.key, None)
            else:
                objects[resource._identity.key] = resource
        batch.clear()

    streaming = {"sendInitialEvents": "true", "resourceVersionMatch": "NotOlderThan"}
    query, accept = _query(version, math.ceil(time_limit)) | streaming, collection.accept(of_a_watch=True)
    with collection.get(query, interrupter, silence, accept) as reply:
        purpose.check(reply)
        with contextlib.suppress(Silence), purpose.decoding():
            for run in _owned_runs(reply, collection, silence):
                if not isinstance(run, Bookmark):
                    batch += run
                elif (run.annotations or {}).get(_END_OF_LIST) == "true":
                    take_batch()
                    return Listing([objects[key] for key in sorted(objects)], run.resource_version)
                if len(batch) >= _STREAM_BATCH:
                    take_batch()
                if deadline.passed:
                    break
    raise purpose.unusable("the server never marked the end of its streaming list.")


def _query(version: str | None, term: int) -> dict[str, str]:
    start = {"resourceVersion": version} if version else {}
    return {"watch": "true", **start, "allowWatchBookmarks": "true", "timeoutSeconds": str(term)}


def _owned_runs(
    reply: Reply, collection: Collection, idle_timeout: float
) -> Iterator[list[framing.Frame] | Bookmark]:
    """To a shard, another's event says only how far the watch has come."""
    for run in _runs(reply, collection.watching, idle_timeout):
        if isinstance(run, Bookmark) or not run or not collection.shard:
            yield run
            continue
        identities = [identity_of(frame.object) for frame in run]
        yield [frame for frame, identity in zip(run, identities, strict=True) if collection.owns(identity)]
        yield Bookmark(identities[-1].resource_version)


def _runs(reply: Reply, purpose: Purpose, idle_timeout: float) -> Iterator[list[framing.Frame] | Bookmark]:
    framer = framing.Framer()
    heard_at = time.monotonic()
    try:
        for block in reply.blocks():
            yield from _runs_in(framer, block, purpose)
            if not block.isspace():
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at >= idle_timeout:
                # A gateway's keep-alive padding says nothing about the server behind it.
                raise Silence("Only blank lines came.")
    except framing.EventTooLarge:
        limit = framing.MAX_EVENT_BYTES
        raise purpose.unusable(
            f"an event is over {limit:,} bytes. Leave the object out with a selector."
        ) from None
    if framer.mid_event:
        raise purpose.unusable("it ended in the middle of an event.")


def _runs_in(
    framer: framing.Framer, block: bytes, purpose: Purpose
) -> Iterator[list[framing.Frame] | Bookmark]:
    run: list[framing.Frame] = []
    try:
        for frame in framer.feed(block):
            if frame.type in _EVENT_TYPES:
                run.append(frame)
                continue
            bookmark = _bookmark_or_error(frame, purpose)
            yield from (run, bookmark)
            run = []
    except Exception:
        if run:
            yield run  # what came before the trouble
        raise
    if run or framer.mid_event:
        yield run


def _bookmark_or_error(frame: framing.Frame, purpose: Purpose) -> Bookmark:
    if frame.type == "BOOKMARK":
        return msgspec.json.decode(frame.object, type=_BookmarkObject).metadata
    if frame.type == "ERROR":
        raise purpose.refusal(bytes(frame.object))
    raise msgspec.DecodeError(f"an event has the type {frame.type[:40]!r}")
