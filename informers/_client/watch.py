"""Watches, and lists that come as the start of one."""

from __future__ import annotations

import contextlib
import enum
import math
import time
from collections.abc import Generator, Iterator
from typing import TypeAlias

import msgspec

from informers._client import framing
from informers._client.collection import Collection
from informers._client.pager import ListResult, ListSize
from informers._client.responses import RequestInfo
from informers._client.transport import ReadTimeout, Response
from informers._objects.identity import identity_of
from informers._objects.intake import CacheLookup
from informers._objects.resource import Resource
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline

_END_OF_LIST = "k8s.io/initial-events-end"
# The objects of a streaming list come back to back, and its end within about a second of the last.
STREAM_SILENCE = 10.0
_STREAM_BATCH = 500


class EventType(enum.StrEnum):
    """The type of an event. Each member equals its string."""

    ADDED = "ADDED"
    MODIFIED = "MODIFIED"
    DELETED = "DELETED"


class Bookmark(msgspec.Struct, rename="camel"):
    """Says how far a watch has come."""

    resource_version: str = ""
    annotations: dict[str, str] | None = None


class _BookmarkObject(msgspec.Struct):
    metadata: Bookmark


Arrival: TypeAlias = framing.Frame | Bookmark | None
"""An add, update or delete with its object still encoded; a bookmark; or None for a part of an event."""

_EVENT_TYPES = frozenset(member.value for member in EventType)


@contextlib.contextmanager
def watch(
    collection: Collection,
    token: CancelToken,
    resource_version: str,
    *,
    timeout_seconds: int,
    header_timeout: float,
    idle_timeout: float,
) -> Iterator[Iterator[Arrival]]:
    """Entered when the headers arrive. Errors in decoding inside the block become InvalidResponse."""
    query, accept = _query(resource_version, timeout_seconds), collection.accept(of_a_watch=True)
    with collection.get(query, token, header_timeout, accept) as response:
        collection.watching.check(response)
        response.set_timeout(idle_timeout)
        with (
            collection.watching.decoding(),
            contextlib.closing(_arrivals(response, collection, idle_timeout)) as arrivals,
        ):
            yield arrivals


def streaming_list(
    collection: Collection,
    token: CancelToken,
    resource_version: str | None,
    cached: CacheLookup,
    time_limit: float,
) -> ListResult[Resource]:
    """Only the annotated bookmark ends it. A server that ignores the option sends the same events without."""
    request_info, deadline = collection.watching, Deadline(time_limit)
    silence = min(STREAM_SILENCE, time_limit)
    objects: dict[str, Resource] = {}
    batch: list[framing.Frame] = []
    size = ListSize(collection)

    def take_batch() -> None:
        resources = collection.decode([frame.object for frame in batch], cached)
        size.add(sum(len(frame.object) for frame in batch), resources)
        for frame, resource in zip(batch, resources, strict=True):
            if frame.type == EventType.DELETED:
                objects.pop(resource._identity.key, None)
            else:
                objects[resource._identity.key] = resource
        batch.clear()

    streaming = {"sendInitialEvents": "true", "resourceVersionMatch": "NotOlderThan"}
    query = _query(resource_version, math.ceil(time_limit)) | streaming
    accept = collection.accept(of_a_watch=True)
    with collection.get(query, token, silence, accept) as response:
        request_info.check(response)
        with contextlib.suppress(ReadTimeout), request_info.decoding():
            for arrival in _arrivals(response, collection, silence):
                if isinstance(arrival, framing.Frame):
                    batch.append(arrival)
                elif arrival and (arrival.annotations or {}).get(_END_OF_LIST) == "true":
                    take_batch()
                    return ListResult([objects[key] for key in sorted(objects)], arrival.resource_version)
                if len(batch) >= _STREAM_BATCH:
                    take_batch()
                if deadline.passed:
                    break
    raise request_info.invalid_response("the server never marked the end of its streaming list.")


def _query(resource_version: str | None, timeout_seconds: int) -> dict[str, str]:
    start = {"resourceVersion": resource_version} if resource_version else {}
    return {"watch": "true", **start, "allowWatchBookmarks": "true", "timeoutSeconds": str(timeout_seconds)}


def _arrivals(
    response: Response, collection: Collection, idle_timeout: float
) -> Generator[Arrival, None, None]:
    framer, request_info, blank_since = framing.Framer(), collection.watching, None
    try:
        for block in response.blocks():
            frame = None
            for frame in framer.feed(block):
                if frame.type not in _EVENT_TYPES:
                    yield _bookmark_or_error(frame, request_info)
                elif collection.shard is None or collection.owns(identity := identity_of(frame.object)):
                    yield frame
                else:  # to a shard, another's event says only how far the watch has come
                    yield Bookmark(identity.resource_version)
            if frame is not None:
                blank_since = None
            elif not block.isspace():
                blank_since = None
                yield None
            elif time.monotonic() - (blank_since := blank_since or time.monotonic()) >= idle_timeout:
                # A gateway's keep-alive padding says nothing about the server behind it.
                raise ReadTimeout("Only blank lines came.")
    except framing.EventTooLarge:
        limit = framing.MAX_EVENT_BYTES
        raise request_info.invalid_response(
            f"an event is over {limit:,} bytes. Leave the object out with a selector."
        ) from None
    if framer.mid_event:
        raise request_info.invalid_response("it ended in the middle of an event.")


def _bookmark_or_error(frame: framing.Frame, request_info: RequestInfo) -> Bookmark:
    if frame.type == "BOOKMARK":
        return msgspec.json.decode(frame.object, type=_BookmarkObject).metadata
    if frame.type == "ERROR":
        raise request_info.api_error(bytes(frame.object))
    raise msgspec.DecodeError(f"an event has the type {frame.type[:40]!r}")
