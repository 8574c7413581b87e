"""The link of a wait, which never sends a state from before it was opened. `freshness` has the argument."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from informers._base.errors import InformerError
from informers._cache.changes import Batch, Cause, Change, Position
from informers._cache.link import Link, Marker, Signal
from informers._cache.read import Fresh, Request
from informers._selectors.fields import NO_FIELDS
from informers._selectors.selection import EVERYTHING, Selection


class FreshLink(Link):
    """Takes its snapshot when `Freshness` answers, and holds back what the watch then brings from before."""

    _read_at: Position | None = None
    """The position of its read, until it has sent a batch from after that."""

    def _start(self) -> None:
        self._held_back: list[Batch] = []
        self._request(None, self._on_fresh)

    def confirm(self, marker: Marker, *, by_watch: bool) -> None:
        since = self._read_at.resource_version if self._read_at else ""
        self._request(marker, lambda _: self.sink(self, marker), since if by_watch else None)

    def deliver(self, batch: Batch) -> None:
        if self.has_snapshot:
            self._pass_on(batch)
            self._announce(is_ready=not self._held_back)

    def leave(self) -> None:
        if self._held_back:  # the sink has not seen it, so the deletes alone would not fit what it has
            self._held_back.append(self._state(Cause.LEFT))
            self._send_held_back()
            self.has_snapshot = False
        super().leave()

    def _request(
        self, key: Marker | None, on_fresh: Callable[[Fresh], object], since: str | None = None
    ) -> None:
        # The server cannot select by UID or by several names, and reads some field selectors otherwise.
        asked = self.asked_for
        is_alike = self.informer.scope.field_matcher(asked.fields).agrees_with_server
        to_read = Selection(
            asked.name, asked.namespace, None, asked.labels, asked.fields if is_alike else NO_FIELDS
        )
        self.requests[key] = Request(
            EVERYTHING if to_read == EVERYTHING else to_read, on_fresh, self._on_read, since
        )
        self.informer.freshness.request(self.requests[key])

    def _on_read(self, error: InformerError | None) -> None:
        self.read_error = error
        if error:
            self.sink(self, Signal.FAILED)

    def _on_fresh(self, fresh: Fresh) -> None:
        self._read_at, state = fresh.read_at, fresh.state
        # A list concerns every selection, as it may hide changes that have left no trace.
        later = [each for each in fresh.later if each.cause is not Cause.WATCH or each.select(self.selection)]
        if self.has_snapshot:
            self._held_back = [batch for batch in self._held_back if batch.number <= state.number]
            self._send_held_back()
        else:
            objects = self.informer.store.candidates(self.selection)
            if undone := {change.key: change.old for change in _net_changes(later, self.selection)}:
                # The store has moved on since the fresh state, so its later changes are taken back.
                objects = [each for each in objects if each._identity.key not in undone]
                objects += [old for old in undone.values() if old is not None]
            self._send_snapshot(Batch(state.position, Cause.SNAPSHOT, objects=objects, number=state.number))
        for batch in later:
            self._pass_on(batch)
        # READY comes after those, as other links may already have sent states that are newer.
        self._announce(is_ready=not self._held_back)

    def _pass_on(self, batch: Batch) -> None:
        if (read_at := self._read_at) is None:
            self.sink(self, batch)
            return
        self._held_back.append(batch)
        if batch.position.epoch == read_at.epoch and not batch.position.is_before(read_at):
            self._read_at = None
            self._send_held_back()
        elif len(self._held_back) == 1:
            # The position may never come, as after a restore. Another read will settle it either way.
            self._request(None, self._on_fresh)

    def _send_held_back(self) -> None:
        """Send what was held back as one batch, so that the sink sees none of the states in between."""
        held, self._held_back = self._held_back, []
        self.informer.freshness.withdraw(self.requests[None])
        if len(held) == 1:  # it may be a large relist, which is not to be gone through under the lock
            self.sink(self, held[0])
        elif held:
            cause = Cause.WATCH if all(batch.cause is Cause.WATCH for batch in held) else Cause.RELIST
            self.sink(self, Batch(held[-1].position, cause, _net_changes(held, self.selection)))


def _net_changes(batches: Sequence[Batch], selection: Selection) -> list[Change]:
    """What the batches come to together, as one change for each key."""
    net: dict[str, Change] = {}
    for change in (change for batch in batches for change in batch.select(selection)):
        net[change.key] = Change(change.key, net.get(change.key, change).old, change.new)
    return [change for change in net.values() if change.old is not change.new]
