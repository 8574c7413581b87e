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
from informers._client.body import Body
from informers._client.collection import Collection
from informers._client.retries import requested_delay
from informers._objects.odd_json import leniently
from informers._runtime.cancel import CancelToken
from informers._runtime.threads import CLOSING_TIME, daemon, join, try_to_start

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
    accept: str,
    timeout: float,
    query: dict[str, str],
    cancel_token: CancelToken,
    peek: Peek = None,
    into: Body | None = None,
) -> Page:
    request_info = collection.listing
    with (
        collection.runtime.list_slot(str(collection.kind.type), cancel_token),
        collection.get(query, cancel_token, timeout, accept) as response,
    ):
        response.peek = peek
        body = request_info.body(response, into=into)
    with request_info.decoding():
        page = leniently(_decode_page, body)
    # Any other JSON would read as an empty list, and every object as deleted.
    if page.items is None and not page.kind.endswith("List"):
        raise request_info.invalid_response("it is JSON, but not a list of objects.")
    return page


class _Prefetch:
    """A page on its way, on a thread of its own. Where none can be had, `take` fetches it."""

    def __init__(self, get: Callable[[CancelToken, Peek], Page], parent: CancelToken) -> None:
        self._get = get
        self._cancel_token = CancelToken(parent)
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
            return self._get(self._cancel_token, None)
        self._thread.join()
        outcome, self._page = self._page, Future()  # it is large, and need not stay
        return outcome.result()

    def cancel(self) -> None:
        self._cancel_token.cancel()
        join(self._thread, CLOSING_TIME)

    def _peek(self, start: bytes) -> None:
        if found := _TOKEN.match(start):
            self._next_token.put(found[1].decode())

    def _work(self) -> None:
        try:
            page = self._get(self._cancel_token, self._peek)
        except BaseException as error:
            self._page.set_exception(error)
            self._next_token.put(None)
        else:
            self._page.set_result(page)
            self._next_token.put(page.metadata.token)


class LaterPages:
    """Fetches the pages after the first. The server prepares each while it still sends the one before."""

    def __init__(self, collection: Collection, get: Callable[..., Page], cancel_token: CancelToken) -> None:
        """`get` is given a page's token, and then the last three arguments of `fetch`."""
        self._collection, self._get, self._cancel_token = collection, get, cancel_token
        self._coming: dict[str, _Prefetch] = {}
        self._overlapped: str | None = None
        self._bodies: dict[str, Body] = {}
        self._spare_bodies: list[Body] = []
        self._last_taken: str | None = None

    def request(self, token: str) -> None:
        if token not in self._coming:
            self._coming[token] = _Prefetch(functools.partial(self._fetch, token), self._cancel_token)

    def take(self, token: str) -> Page:
        """Called again after a failure, it requests the page again. The page before must be out of use."""
        if self._last_taken != token and (body := self._bodies.pop(self._last_taken or "", None)):
            self._spare_bodies.append(body)
        self._last_taken = token
        if token not in self._coming:
            return self._fetch(token, self._cancel_token, None)
        has_overlapped, prefetch = token == self._overlapped, self._coming[token]
        if (following := prefetch.next_token()) and self._collection.takes_two_pages_at_once:
            self._overlapped = following
            self.request(following)
        try:
            return prefetch.take()
        except ApiError as error:
            if not (has_overlapped and error.status in (429, 503)):
                raise
            # The server may give a client one request at a time. That was our doing, and is no error.
            self._collection.takes_two_pages_at_once = False
            self._collection.runtime.clock.sleep(requested_delay(error), self._cancel_token)
            return self._fetch(token, self._cancel_token, None)
        finally:
            self._coming.pop(token).cancel()

    def close(self) -> None:
        for prefetch in self._coming.values():
            prefetch.cancel()
        for kept in (self._coming, self._bodies, self._spare_bodies):
            kept.clear()

    def _fetch(self, token: str, cancel_token: CancelToken, peek: Peek) -> Page:
        try:
            body = self._spare_bodies.pop().reused()
        except IndexError:
            body = Body()
        page = self._get(token, cancel_token, peek, body)
        self._bodies[token] = body
        return page
