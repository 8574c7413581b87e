"""One page of a list, fetched now or ahead of its turn."""

from __future__ import annotations

import queue
import re
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeAlias

import msgspec

from informers._base.threads import daemon, try_to_start
from informers._connection.interrupt import Interrupter
from informers._wire.collection import Collection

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


class Prefetch:
    """A page on its way, on a thread of its own. Where none can be had, `take` fetches it."""

    def __init__(self, token: str, get: Callable[[Interrupter, Peek], Page], parent: Interrupter) -> None:
        self.token = token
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
        if self._thread.is_alive():
            self._thread.join()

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
