"""The three questions that `Freshness` asks the server: its position, its objects, and its latest changes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from informers._base.config import InformerConfig
from informers._base.errors import ApiError, InformerError, TransportError
from informers._cache.changes import Position
from informers._cache.comparison import Comparison
from informers._cache.list_watch import WENT_BACK
from informers._cache.reflector import Reflector
from informers._client.collection import Collection
from informers._client.framing import Frame
from informers._client.pager import Pager
from informers._client.watch import watch
from informers._objects.identity import identity_of, is_older
from informers._runtime.cancel import CancelToken
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection

# The server counts a watch's timeout in whole seconds.
_SHORTEST_WATCH = 1


@dataclass
class Reader:
    """Makes the requests of one read, on that read's thread."""

    collection: Collection
    scope: Scope
    config: InformerConfig
    reflector: Reflector
    selection: Selection
    token: CancelToken
    timeout: float
    on_retry: Callable[[InformerError], object]

    def position(self, epoch: int) -> Position:
        """One object's worth. With a selector the server might scan the whole kind to find that one."""
        whole = self.collection
        place = Collection(
            whole.runtime, whole.transport, whole.kind, Selection(namespace=whole.selection.namespace)
        )
        return Position(epoch, self._pager(place).current_version())

    def contents(self, before: Position | None) -> Comparison:
        """A metadata-only list. `before` is where the cache was when the read began."""
        selection, epoch = self.selection, before.epoch if before else 0
        narrowed = self.collection.narrowed(selection)
        try:
            listed = self._pager(narrowed).identities()
        except ApiError as error:
            if error.status == 400 and (selection.fields or selection.name):
                # The server selects by few fields, and some APIs not even by name.
                self.selection = Selection(namespace=selection.namespace, labels=selection.labels)
                return self.contents(before)
            if before and narrowed.suggests_absence(error):
                if narrowed.served_versions(self.token) == []:
                    nothing = Comparison(Position(epoch, ""), [], selection)
                    nothing.kind_is_gone = True
                    return nothing
                self.reflector.retry_soon()  # the kind may have come, or moved to another version
            raise
        read_at = Position(epoch, listed.resource_version)
        if before and read_at.is_before(before):
            # Some aggregated APIs give a list the resourceVersion of its newest item, so ask about them all.
            read_at = Position(epoch, self._pager(self.collection).current_version())
        if before and read_at.is_before(before):
            self.reflector.relist(epoch, WENT_BACK)
            raise InformerError(
                f"The resourceVersion fell from {before.resource_version} to {read_at.resource_version}."
            )
        self.reflector.retry_soon()  # a list works, so the reflector need not sit out its backoff
        by_fields = self.scope.field_matcher(selection.fields) if selection.fields else None
        return Comparison(read_at, listed.items, selection, by_fields)

    def last_change(self, since: str, until: str) -> str:
        """The resourceVersion of the selection's last event between these two, or "" if it had none."""
        last, began_at = "", None
        # The server may end a watch on time while it still has events to send, so only an empty one counts.
        while last != began_at:
            began_at, ends = last, self.collection.runtime.deadline(_SHORTEST_WATCH - 0.1)
            with watch(
                self.collection.narrowed(self.selection),
                self.token,
                last or since,
                timeout_seconds=_SHORTEST_WATCH,
                header_timeout=self.timeout,
                idle_timeout=self.timeout,
            ) as arrivals:
                for arrival in filter(None, arrivals):
                    is_event = isinstance(arrival, Frame)
                    version = (
                        identity_of(arrival.object) if isinstance(arrival, Frame) else arrival
                    ).resource_version
                    if is_older(until, version):
                        return last
                    last = version if is_event else last
            if not ends.passed:
                raise TransportError(f"The watch of {self.collection.kind.type} was closed before its time.")
        return last

    def _pager(self, collection: Collection) -> Pager:
        return Pager(collection, self.token, self.config.page_size, self.timeout, self.on_retry)
