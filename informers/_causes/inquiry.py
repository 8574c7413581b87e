"""The few quick requests that explain a wait which has ended. What is forbidden or slow is left out."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from informers._base.errors import ApiError, InformerError, drop_traceback, throw
from informers._cache.registry import Registry
from informers._client.collection import Collection
from informers._client.kinds import Kind
from informers._client.pager import Pager
from informers._objects.resource import Resource
from informers._objects.schema import is_built_in
from informers._runtime.clock import Deadline
from informers._selectors.selection import Selection

_PAGE = 100


@dataclass(frozen=True)
class Inquiry:
    """The requests for one report, which all share one deadline."""

    registry: Registry
    deadline: Deadline

    @contextlib.contextmanager
    def pager(self, kind: Kind, selection: Selection) -> Iterator[Pager]:
        """The block ends without an error when a request in it fails."""
        try:
            with self.registry.runtime.call(self.deadline) as token:
                collection = Collection(self.registry.runtime, self.registry.transport, kind, selection)
                yield Pager(collection, token, _PAGE, self.deadline.timeout, on_retry=throw)
        except InformerError as error:
            drop_traceback(error)

    def first_page(self, kind: Kind, selection: Selection) -> list[Resource]:
        with self.pager(kind, selection) as pager, contextlib.closing(pager.pages()) as pages:
            return next(pages, [])
        return []

    def conversion_error(self, kind: Kind, namespaces: Sequence[str | None]) -> InformerError | None:
        """One object that a webhook cannot convert silences all watches on that version, but fails a list."""
        for namespace in () if is_built_in(kind.type.group) else dict.fromkeys([None, *namespaces]):
            with self.pager(kind, Selection(namespace=namespace)) as pager:
                try:
                    pager.identities()
                except ApiError as error:
                    if "conversion webhook" in error.message:
                        return error
                    raise
                if namespace is None:
                    break
        return None
