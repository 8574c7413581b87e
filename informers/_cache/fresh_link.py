"""The link of a wait, which never sends a state from before it was opened. `freshness` has the argument."""

from __future__ import annotations

from collections.abc import Sequence

from informers._cache.changes import Batch, Cause, Change
from informers._cache.link import Link
from informers._cache.read import Fresh
from informers._selectors.selection import Selection


class FreshLink(Link):
    """Takes its snapshot when `Freshness` answers, and holds back what the watch then brings from before."""

    def _start(self) -> None:
        self._held_back: list[Batch] = []
        self._request(None, self._on_fresh)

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

    def _on_fresh(self, fresh: Fresh) -> None:
        first, second, state, later = self._read_at, fresh.read_at, fresh.state, fresh.later(self.selection)
        # What came between two reads is no history, so the first one's position stays while it is valid.
        is_valid = first and second and first.epoch == second.epoch and first.is_before(second)
        self._read_at = first if is_valid else second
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
