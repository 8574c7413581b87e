"""The pages of a list, fetched now or ahead of their turn."""

from __future__ import annotations

import functools
import queue
import re
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeAlias

import msgspec

from informers._base.errors import ApiError
from informers._base.threads import CLOSING_TIME, daemon, join, try_to_start
from informers._base.time import Deadline
from informers._connection.interrupt import Interrupter
from informers._wire.collection import Collection
from informers._wire.replies import requested_delay

# Built-in kinds put the token first. Custom ones put it last, where it is found once the page is whole.
_TOKEN = re.compile(rb'\{"kind":"\w+","apiVersion":"[^"]*","metadata":\{[^{}]*?"continue":"([-\w=+/]+)"')


class ListMeta(msgspec.Struct, rename="camel"):
    resource_version: str | None = None
    token: str | None = msgspec.field(default=None, name="continue")


class Page(msgspec.Struct):
    kind: str = ""
    metadata: ListMeta = msgspec.field(default_factory=ListMeta)
    items: list[msgspec.Raw] | None = None


_decode_page = msgspec.json.Decoder(Page).decode

Peek: TypeAlias = Callable[[bytes], None] | None


def fetch(
    collection: Collection,
    query: dict[str, str],
    accept: str,
    timeout: float,
    interrupter: Interrupter,
    peek: Peek = None,
) -> Page:
    purpose = collection.listing
    with collection.get(query, interrupter, timeout, accept) as reply:
        reply.peek = peek
        body = purpose.body(reply)
    with purpose.decoding():
        page = _decode_page(body)
    # Any other JSON would read as an empty list, and every object as deleted.
    if page.items is None and not page.kind.endswith("List"):
        raise purpose.unusable("it is JSON, but not a list of objects.")
    return page


class _Prefetch:
    """A page on its way, on a thread of its own. Where none can be had, `take` fetches it."""

    def __init__(self, get: Callable[[Interrupter, Peek], Page], parent: Interrupter) -> None:
        self._get = get
        self._interrupter = parent.child()
        self._next_token: queue.SimpleQueue[str | None] = queue.SimpleQueue()
        self._page: Future[Page] = Future()
        self._thread = daemon(self._work, "next-page")
        if not try_to_start(self._thread):
            self._next_token.put(None)

    def next_token(self) -> str | None:
        """As soon as it has come, which may be well before the rest of the page."""
        return self._next_token.get()

    def take(self) -> Page:
        if self._thread.ident is None:
            return self._get(self._interrupter, None)
        self._thread.join()
        outcome, self._page = self._page, Future()  # it is large, and need not stay
        return outcome.result()

    def cancel(self) -> None:
        self._interrupter.interrupt()
        join(self._thread, Deadline(CLOSING_TIME))

    def _peek(self, start: bytes) -> None:
        if found := _TOKEN.match(start):
            self._next_token.put(found[1].decode())

    def _work(self) -> None:
        try:
            page = self._get(self._interrupter, self._peek)
        except BaseException as error:
            self._page.set_exception(error)
            self._next_token.put(None)
        else:
            self._page.set_result(page)
            self._next_token.put(page.metadata.token)


class LaterPages:
    """Those after the first. The server prepares each while it still sends the one before."""

    def __init__(
        self,
        collection: Collection,
        query: dict[str, str],
        accept: str,
        timeout: float,
        interrupter: Interrupter,
    ) -> None:
        self._collection = collection
        self._interrupter = interrupter
        self._query, self._accept, self._timeout = query, accept, timeout
        self._coming: dict[str, _Prefetch] = {}
        self._overlapped: str | None = None

    def request(self, token: str) -> None:
        if token not in self._coming:
            self._coming[token] = _Prefetch(functools.partial(self._fetch, token), self._interrupter)

    def take(self, token: str) -> Page:
        has_overlapped, prefetch = token == self._overlapped, self._coming[token]
        if (following := prefetch.next_token()) and self._collection.takes_two_pages_at_once:
            self._overlapped = following
            self.request(following)
        try:
            page = prefetch.take()
        except ApiError as error:
            if not (has_overlapped and error.status in (429, 503)):
                raise
            # Where a client gets one list at a time, starting over would fail in the same way for ever.
            self._collection.takes_two_pages_at_once = False
            self._interrupter.sleep(requested_delay(error))
            page = self._fetch(token, self._interrupter, None)
        del self._coming[token]
        return page

    def close(self) -> None:
        for prefetch in self._coming.values():
            prefetch.cancel()

    def _fetch(self, token: str, interrupter: Interrupter, peek: Peek) -> Page:
        return fetch(
            self._collection,
            self._query | {"continue": token},
            self._accept,
            self._timeout,
            interrupter,
            peek,
        )
