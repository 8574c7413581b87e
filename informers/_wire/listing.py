"""Lists, page by page."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Generator
from dataclasses import dataclass
from typing import Generic, TypeVar

from informers._base.config import VersionMatch
from informers._base.errors import ApiError
from informers._base.time import Deadline
from informers._connection.interrupt import Interrupter
from informers._objects.identity import Identity, identity_of
from informers._objects.intake import Held
from informers._objects.resource import Resource
from informers._wire import replies
from informers._wire.collection import METADATA_LIST, Collection
from informers._wire.pages import LaterPages, Page, fetch
from informers._wire.replies import JSON, is_expired

Item = TypeVar("Item")

# A list that keeps outliving its page tokens is then made in one request, as client-go does.
_PAGED_ATTEMPTS = 2


@dataclass(frozen=True)
class Listing(Generic[Item]):
    items: list[Item]
    version: str


class _PagesDoNotJoin(Exception):
    pass


@dataclass(frozen=True)
class Lister:
    """Its reads are consistent, unless a version is given."""

    collection: Collection
    interrupter: Interrupter
    page_size: int | None
    timeout: float

    def objects(
        self,
        version: str | None = None,
        match: VersionMatch = VersionMatch.NOT_OLDER_THAN,
        held: Held = None,
    ) -> Listing[Resource]:
        collection = self.collection
        if collection.must_learn_its_kind:
            sample = self._page({"limit": "1"}, JSON)
            with collection.listing.decoding():
                collection.learn_kind(sample.items or (), sample.kind)
        return self._gather(
            _at(version, match),
            collection.accept(of_a_watch=False),
            lambda page: collection.decode(collection.owned(page.items or ()), held, page.kind),
        )

    def identities(self, exactly_at: str | None = None) -> Listing[Identity]:
        start = _at(exactly_at, VersionMatch.EXACT)
        return self._gather(
            start,
            METADATA_LIST,
            lambda page: [*filter(self.collection.owns, map(identity_of, page.items or ()))],
        )

    def first_objects(self) -> list[Resource]:
        """One page, for when a sample will do."""
        page = self._page({"limit": str(self.page_size)}, JSON)
        with self.collection.listing.decoding():
            return self.collection.decode(page.items or ())

    def first_identities(self) -> list[Identity]:
        page = self._page({"limit": str(self.page_size)}, METADATA_LIST)
        with self.collection.listing.decoding():
            return [*map(identity_of, page.items or ())]

    def current_version(self) -> str:
        return self._page({"limit": "1"}, METADATA_LIST).metadata.resource_version or ""

    def _gather(
        self, start: dict[str, str], accept: str, decode: Callable[[Page], list[Item]]
    ) -> Listing[Item]:
        purpose = self.collection.listing
        limits = [{"limit": str(self.page_size)}] * _PAGED_ATTEMPTS if self.page_size else []
        for limit in [*limits, {}]:
            items: list[Item] = []
            with (
                contextlib.suppress(_PagesDoNotJoin),
                contextlib.closing(self._pages(start, limit, accept)) as pages,
            ):
                for page in pages:
                    with purpose.decoding():
                        items += decode(page)
                    version = page.metadata.resource_version or ""
                    del page  # its bytes need not stay while the next arrives
                return Listing(items, version)
        raise purpose.unusable("its pages do not add up to one list.")

    def _pages(
        self, start: dict[str, str], limit: dict[str, str], accept: str
    ) -> Generator[Page, None, None]:
        page = self._page(start | limit, accept)
        version, deadline = page.metadata.resource_version, Deadline(replies.MAX_REPLY_TIME)
        used: set[object] = set()
        with contextlib.closing(
            LaterPages(self.collection, limit, accept, self.timeout, self.interrupter)
        ) as later:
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
                    page = later.take(token)
                except ApiError as error:
                    # The Status offers a new token, which would give the rest of a different list.
                    raise _PagesDoNotJoin if is_expired(error) else error from None
                if page.metadata.resource_version != version:
                    raise _PagesDoNotJoin
        yield page

    def _page(self, query: dict[str, str], accept: str) -> Page:
        return fetch(self.collection, query, accept, self.timeout, self.interrupter)


def _at(version: str | None, match: VersionMatch) -> dict[str, str]:
    # Without the match, a version means "exactly" to a request with a limit and "at least" to others.
    return {"resourceVersion": version, "resourceVersionMatch": match.value} if version else {}
