"""Lists, page by page."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from informers._base.config import VersionMatch
from informers._base.errors import ApiError, InformerError
from informers._client.collection import METADATA_LIST, Collection
from informers._client.pages import LaterPages, Page, fetch
from informers._client.responses import JSON, is_expired
from informers._client.retries import with_retries
from informers._objects.identity import Identity, identity_of
from informers._objects.intake import CacheLookup
from informers._objects.resource import Resource
from informers._runtime.cancel import CancelToken

Item = TypeVar("Item", Resource, Identity)

# A list that keeps outliving its page tokens is then made in one request, as client-go does.
_PAGED_ATTEMPTS = 2
# About what an object's identity, labels and index entries take beside its document.
_BYTES_PER_OBJECT = 1000


@dataclass(frozen=True)
class ListResult(Generic[Item]):
    """All pages of a list."""

    items: list[Item]
    resource_version: str
    """Empty where the API has none that a watch could start from."""


class ListSize:
    """Adds up what one list has brought, and raises once that is past a limit."""

    def __init__(self, collection: Collection) -> None:
        self._collection = collection
        self._received = self._memory = 0

    def add(self, received: int, items: Sequence[Resource | Identity]) -> None:
        limits = self._collection.runtime.limits
        self._received += received
        self._memory += _BYTES_PER_OBJECT * len(items)
        self._memory += sum(len(item._packed) for item in items if isinstance(item, Resource))
        if self._received > limits.list_bytes:
            problem = f"its pages add up to over {limits.list_bytes:,} bytes."
        elif self._memory > limits.list_memory:
            problem = f"its objects take over {limits.list_memory:,} bytes of memory."
        else:
            return
        advice = "Narrow it with a namespace, selector, shard or metadata_only."
        raise self._collection.listing.limit_exceeded(f"{problem} {advice}")


class _PagesDoNotJoin(Exception):
    pass


@dataclass(frozen=True)
class Pager:
    """Makes list requests. They are consistent reads, unless a resourceVersion is given.

    A page that fails is requested again, so the pages before it are not lost. A failure of the first page
    loses nothing, and is left to the caller's own backoff unless there is a `retry_time`.
    """

    collection: Collection
    cancel_token: CancelToken
    page_size: int | None
    read_timeout: float
    on_retry: Callable[[InformerError], object] | None = None
    """Called with each error before its page is requested again. It may raise the error instead."""
    retry_time: float | None = None
    """For a caller that is blocked: how long each page, the first too, may be retried."""

    def objects(
        self,
        resource_version: str | None = None,
        match: VersionMatch = VersionMatch.NOT_OLDER_THAN,
        cached: CacheLookup = None,
    ) -> ListResult[Resource]:
        collection = self.collection
        if collection.must_learn_its_kind:
            sample = self._first_page({"limit": "1"}, JSON)
            with collection.listing.decoding():
                collection.learn_kind(sample.items or (), sample.kind)
        return self._gather(
            _at(resource_version, match),
            collection.accept(of_a_watch=False),
            lambda page: collection.decode(collection.owned(page.items or ()), cached, page.kind),
        )

    def identities(self, exactly_at: str | None = None) -> ListResult[Identity]:
        start = _at(exactly_at, VersionMatch.EXACT)
        owns = self.collection.owns
        return self._gather(
            start, METADATA_LIST, lambda page: [*filter(owns, map(identity_of, page.items or ()))]
        )

    def pages(self) -> Generator[list[Resource], None, None]:
        """For when a sample will do, so it just ends where the next page does not fit."""
        with contextlib.suppress(_PagesDoNotJoin):
            for page in self._pages({}, {"limit": str(self.page_size)}, JSON):
                with self.collection.listing.decoding():
                    objects = self.collection.decode(page.items or ())
                yield objects

    def first_identities(self) -> list[Identity]:
        page = self._first_page({"limit": str(self.page_size)}, METADATA_LIST)
        with self.collection.listing.decoding():
            return [*map(identity_of, page.items or ())]

    def current_version(self) -> str:
        return _version_of(self._first_page({"limit": "1"}, METADATA_LIST))

    def _gather(
        self, start: dict[str, str], accept: str, decode: Callable[[Page], list[Item]]
    ) -> ListResult[Item]:
        request_info = self.collection.listing
        paged: list[dict[str, str]] = (
            [{"limit": str(self.page_size)}] * _PAGED_ATTEMPTS if self.page_size else []
        )
        for limit in [*paged, {}]:
            items: list[Item] = []
            size = ListSize(self.collection)
            with (
                contextlib.suppress(_PagesDoNotJoin),
                contextlib.closing(self._pages(start, limit, accept)) as pages,
            ):
                for page in pages:
                    with request_info.decoding():
                        decoded = decode(page)
                    size.add(sum(map(len, page.items or ())), decoded)
                    items += decoded
                    resource_version = _version_of(page)
                    del page  # its bytes need not stay while the next arrives
                return ListResult(items, resource_version)
        raise request_info.invalid_response("its pages do not add up to one list.")

    def _pages(
        self, start: dict[str, str], limit: dict[str, str], accept: str
    ) -> Generator[Page, None, None]:
        runtime = self.collection.runtime
        page = self._first_page(start | limit, accept)
        resource_version, deadline = _version_of(page), runtime.deadline(runtime.timings.whole_list)
        used: set[object] = set()

        def get(token: str, *rest: Any) -> Page:
            return fetch(self.collection, accept, self.read_timeout, limit | {"continue": token}, *rest)

        with contextlib.closing(LaterPages(self.collection, get, self.cancel_token)) as later:
            while token := page.metadata.token:
                # A proxy that drops the token would give the first page for ever.
                marks = {token, *(hash(bytes(item)) for item in (page.items or [])[:1])}
                if marks & used or deadline.passed:
                    raise _PagesDoNotJoin
                used |= marks
                later.request(token)
                yield page
                del page
                try:
                    page = self._with_retries(functools.partial(later.take, token))
                except ApiError as error:
                    # The Status offers a new token, which would give the rest of a different list.
                    raise _PagesDoNotJoin if is_expired(error) else error from None
                if _version_of(page) != resource_version:
                    raise _PagesDoNotJoin
        yield page

    def _first_page(self, query: dict[str, str], accept: str) -> Page:
        get = functools.partial(fetch, self.collection, accept, self.read_timeout, query, self.cancel_token)
        return get() if self.retry_time is None else self._with_retries(get)

    def _with_retries(self, get: Callable[[], Page]) -> Page:
        runtime = self.collection.runtime
        return with_retries(
            get, runtime, self.cancel_token, time_limit=self.retry_time, on_retry=self.on_retry
        )


def _version_of(page: Page) -> str:
    # To a watch, "0" means any state at all.
    return "" if page.metadata.resource_version in (None, "0") else str(page.metadata.resource_version)


def _at(resource_version: str | None, match: VersionMatch) -> dict[str, str]:
    # Without the match, a resourceVersion means "exactly" to a request with a limit and "at least" to others.
    start = {"resourceVersion": resource_version or "", "resourceVersionMatch": match.value}
    return start if resource_version else {}
