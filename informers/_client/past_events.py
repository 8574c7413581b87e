"""Reading the events between two resourceVersions, with short watches."""

from __future__ import annotations

from collections.abc import Iterator

from informers._base.errors import TransportError
from informers._client.collection import Collection
from informers._client.framing import Frame
from informers._client.watch import watch
from informers._objects.identity import identity_of, is_older
from informers._runtime.cancel import CancelToken

# The server counts a watch's timeout in whole seconds.
_TIMEOUT = 1
# A watch that was still sending this shortly before its end may have had more to send.
_QUIET_TIME = 0.5


def past_events(
    collection: Collection, token: CancelToken, since: str, until: str, read_timeout: float
) -> Iterator[tuple[str, Frame | None]]:
    """Each event after `since` and up to `until`, with its resourceVersion.

    Once the watch has got as far as `until`, the last item is that without an event. On a quiet kind it may
    never get there, as other kinds move the resourceVersion too, and not every server sends bookmarks. The
    events then end with a watch that has gone quiet, and that the server has ended on time.
    """
    runtime = collection.runtime
    while True:
        ends, quiet_from = runtime.deadline(_TIMEOUT - 0.1), runtime.deadline(0)
        timeouts = {"header_timeout": read_timeout, "idle_timeout": _TIMEOUT + read_timeout}
        with watch(collection, token, since, timeout_seconds=_TIMEOUT, **timeouts) as arrivals:
            for arrival in filter(None, arrivals):
                head = identity_of(arrival.object) if isinstance(arrival, Frame) else arrival
                since = head.resource_version
                if isinstance(arrival, Frame) and not is_older(until, since):
                    yield since, arrival
                if since == until or is_older(until, since):
                    yield until, None
                    return
                # To a shard, the events of other shards come as bookmarks.
                if isinstance(arrival, Frame) or collection.shard:
                    quiet_from = runtime.deadline(_QUIET_TIME)
        if not ends.passed:
            raise TransportError(f"The watch of {collection.kind.type} was closed before its time.")
        if quiet_from.passed:
            return
