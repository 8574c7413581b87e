"""Listing and watching the objects of one kind."""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import msgspec

from informers._base.config import VersionMatch
from informers._base.errors import ApiError
from informers._base.time import Deadline
from informers._connection.interrupt import Interrupter
from informers._connection.transport import Reply, Silence, Transport
from informers._objects.identity import Identity, identity_of
from informers._objects.resource import Codec, Resource
from informers._selectors.fields import FieldSelector, Term
from informers._selectors.selection import Selection
from informers._wire import framing
from informers._wire.kinds import Kind
from informers._wire.replies import JSON, Purpose, is_expired
from informers._wire.resource_type import version_path

Item = TypeVar("Item")

_METADATA_ONLY = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
# A list that keeps outliving its page tokens is then made in one request, as client-go does.
_PAGED_ATTEMPTS = 2


class EventType(enum.StrEnum):
    ADDED = "ADDED"
    MODIFIED = "MODIFIED"
    DELETED = "DELETED"


class WatchEvent(NamedTuple):
    type: EventType
    resource: Resource


class Bookmark(NamedTuple):
    version: str


@dataclass(frozen=True)
class Listing(Generic[Item]):
    items: list[Item]
    version: str


class _ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str | None = None
    token: str | None = msgspec.field(default=None, name="continue")


class _Page(msgspec.Struct):
    kind: str = ""
    metadata: _ListMeta = msgspec.field(default_factory=_ListMeta)
    items: list[msgspec.Raw] | None = None


class _PagesDoNotJoin(Exception):
    pass


_decode_page = msgspec.json.Decoder(_Page).decode
_EVENT_TYPES = {member.value: member for member in EventType}


class Collection:
    """The objects of a kind that a selection covers, as the server has them."""

    def __init__(self, transport: Transport, kind: Kind, selection: Selection) -> None:
        self.kind = kind
        self.selection = selection
        self._transport = transport
        self._codec = Codec(kind.type.api_version, kind.name)
        place = f"/namespaces/{selection.namespace}" if selection.namespace else ""
        self._path = f"{version_path(kind.type.api_version)}{place}/{kind.type.plural}"
        self._listing = Purpose("list", str(kind.type), selection.namespace)
        self._watching = Purpose("watch", str(kind.type), selection.namespace)
        by_name = [Term("metadata.name", True, selection.name)] if selection.name else []
        selectors = {
            "labelSelector": selection.labels,
            "fieldSelector": selection.fields & FieldSelector.of(by_name),
        }
        self._query = {name: str(selector) for name, selector in selectors.items() if selector}

    def narrowed(self, selection: Selection) -> Collection:
        own = self.selection
        namespace = selection.namespace or own.namespace
        both = Selection(
            selection.name, namespace, None, own.labels & selection.labels, own.fields & selection.fields
        )
        return Collection(self._transport, self.kind, both)

    def list_objects(
        self,
        interrupter: Interrupter,
        *,
        page_size: int | None,
        timeout: float,
        version: str | None = None,
        match: VersionMatch = VersionMatch.NOT_OLDER_THAN,
        held: Callable[[str], Resource | None] = lambda key: None,
    ) -> Listing[Resource]:
        """A consistent read, unless a version is given."""

        def decode(page: _Page) -> list[Resource]:
            if not self._codec.kind and page.items:
                # A CRD may call its lists anything, but its items name their kind.
                named = msgspec.json.decode(page.items[0], type=_Kinded).kind
                self._codec = Codec(self._codec.api_version, named or page.kind.removesuffix("List"))
            return self._codec.decode(page.items or (), held)

        # Without the match, a version means "exactly" to a request with a limit and "at least" to others.
        start = {"resourceVersion": version, "resourceVersionMatch": match.value} if version else {}
        return self._list(interrupter, start, JSON, page_size, timeout, decode)

    def list_identities(
        self, interrupter: Interrupter, *, page_size: int | None, timeout: float
    ) -> Listing[Identity]:
        """A consistent read of metadata alone."""
        return self._list(
            interrupter,
            {},
            _METADATA_ONLY,
            page_size,
            timeout,
            lambda page: [*map(identity_of, page.items or ())],
        )

    def current_version(self, interrupter: Interrupter, *, timeout: float) -> str:
        return (
            self._page(interrupter, {"limit": "1"}, _METADATA_ONLY, timeout).metadata.resource_version or ""
        )

    @contextlib.contextmanager
    def watch(
        self,
        interrupter: Interrupter,
        version: str,
        *,
        duration: int,
        header_timeout: float,
        idle_timeout: float,
    ) -> Iterator[Iterator[WatchEvent | Bookmark | None]]:
        """Entered when the headers arrive. A None says that part of an event came."""
        query = self._query | {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": str(duration),
        }
        request = self._transport.get(
            self._path, query, accept=JSON, timeout=header_timeout, interrupter=interrupter
        )
        with request as reply:
            self._watching.check(reply)
            reply.set_timeout(idle_timeout)
            yield self._events(reply, idle_timeout)

    def _events(self, reply: Reply, idle_timeout: float) -> Iterator[WatchEvent | Bookmark | None]:
        framer = framing.Framer()
        idle = Deadline(idle_timeout)
        try:
            with self._watching.decoding():
                for block in reply.blocks():
                    yield from map(self._event, framer.feed(block))
                    if framer.mid_event:
                        yield None
                    if not block.isspace():
                        idle = Deadline(idle_timeout)
                    elif idle.passed:
                        # A gateway's keep-alive padding says nothing about the server behind it.
                        raise Silence("Only blank lines came.")
        except framing.EventTooLarge:
            problem = (
                f"an event is over {framing.MAX_EVENT_BYTES:,} bytes. Leave the object out with a selector."
            )
            raise self._watching.unusable(problem) from None
        if framer.mid_event:
            raise self._watching.unusable("it ended in the middle of an event.")

    def _event(self, frame: framing.Frame) -> WatchEvent | Bookmark:
        if event_type := _EVENT_TYPES.get(frame.type):
            if not self._codec.kind:
                self._codec = Codec(
                    self._codec.api_version, msgspec.json.decode(frame.object, type=_Kinded).kind
                )
            return WatchEvent(event_type, self._codec.decode([frame.object])[0])
        if frame.type == "BOOKMARK":
            return Bookmark(identity_of(frame.object).resource_version)
        if frame.type == "ERROR":
            raise self._watching.refusal(bytes(frame.object))
        raise msgspec.DecodeError(f"an event has the type {frame.type[:40]!r}")

    def _list(
        self,
        interrupter: Interrupter,
        start: dict[str, str],
        accept: str,
        page_size: int | None,
        timeout: float,
        decode: Callable[[_Page], list[Item]],
    ) -> Listing[Item]:
        limits = [{"limit": str(page_size)}] * _PAGED_ATTEMPTS if page_size else []
        for limit in [*limits, {}]:
            items: list[Item] = []
            with contextlib.suppress(_PagesDoNotJoin):
                for page in self._pages(interrupter, start, limit, accept, timeout):
                    with self._listing.decoding():
                        items += decode(page)
                    version = page.metadata.resource_version or ""
                    del page  # its bytes need not stay while the next arrives
                return Listing(items, version)
        raise self._listing.unusable("its pages do not add up to one list.")

    def _pages(
        self,
        interrupter: Interrupter,
        start: dict[str, str],
        limit: dict[str, str],
        accept: str,
        timeout: float,
    ) -> Iterator[_Page]:
        page = self._page(interrupter, start | limit, accept, timeout)
        version, used = page.metadata.resource_version, set()
        yield page
        while token := page.metadata.token:
            if token in used:
                raise _PagesDoNotJoin  # a proxy that drops the token would give the first page for ever
            used.add(token)
            del page
            try:
                page = self._page(interrupter, limit | {"continue": token}, accept, timeout)
            except ApiError as error:
                # The Status offers a new token, which would give the rest of a different list.
                raise _PagesDoNotJoin if is_expired(error) else error from None
            if page.metadata.resource_version != version:
                raise _PagesDoNotJoin
            yield page

    def _page(self, interrupter: Interrupter, query: dict[str, str], accept: str, timeout: float) -> _Page:
        request = self._transport.get(
            self._path, self._query | query, accept=accept, timeout=timeout, interrupter=interrupter
        )
        with request as reply:
            body = self._listing.body(reply)
        with self._listing.decoding():
            page = _decode_page(body)
        # Any other JSON would read as an empty list, and every object as deleted.
        if page.items is None and not page.kind.endswith("List"):
            raise self._listing.unusable("it is JSON, but not a list of objects.")
        return page


class _Kinded(msgspec.Struct):
    kind: str = ""
