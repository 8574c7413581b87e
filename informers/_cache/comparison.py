"""Comparing a cache with one consistent read, state by state. No I/O, no clock and no lock.

`freshness` has the argument for these rules.
"""

from __future__ import annotations

import contextlib
import enum
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from informers._base.errors import FieldCutError
from informers._cache.changes import Batch, Cause, Position
from informers._objects.identity import Identity, is_older
from informers._objects.resource import Resource
from informers._selectors.selection import EVERYTHING, Selection


class Verdict(enum.Enum):
    """What a read says about the state that the comparison has reached."""

    BEHIND = enum.auto()
    FRESH = enum.auto()
    CONTRADICTED = enum.auto()
    """The cache has reached the read's position with other contents, so its watch has left an event out."""
    OUTDATED = enum.auto()
    """The cache has begun a new epoch, whose positions cannot be compared with the read's."""


@dataclass(eq=False)
class Comparison:
    """Is given a snapshot from before the read and then each batch, until its verdict is no longer BEHIND."""

    read_at: Position
    _listed: Sequence[Identity] | None = None
    """None for a read of the position alone."""
    _selection: Selection = EVERYTHING
    _matches_fields: Callable[[Resource], bool] = lambda _: True
    """Says which cached objects a read by fields should have found."""
    kind_is_gone: bool = False
    is_suspicious: bool = True
    """False once the cache has been listed anew for this very doubt, and so has to be believed."""
    equal_from: str | None = ""
    """The resourceVersion from which equal contents count. None while they prove nothing."""
    state: Batch | None = None
    """The position and number of the last batch."""

    def __post_init__(self) -> None:
        self._found = {each.key: each for each in self._listed or () if self._selection.covers(each)}
        self._differing, self._is_contradicted = set(self._found), False

    def apply(self, batch: Batch) -> None:
        changes = batch.select(self._selection) if self._listed is not None else ()
        for change in changes:
            agrees = self._agrees(change.key, change.new)
            (self._differing.discard if agrees else self._differing.add)(change.key)
        self.state = Batch(batch.position, batch.cause, number=batch.number)
        if batch.position == self.read_at and batch.position.resource_version:
            self._is_contradicted = bool(self._differing)
        elif batch.cause is Cause.WATCH and self.read_at.is_before(batch.position):
            # All up to the read has come, so only this event's own object may differ from it.
            self._is_contradicted |= not self._differing <= {change.key for change in changes}

    def verdict(self, upcoming: Batch | None) -> Verdict:
        """`upcoming` is the batch that would be applied next, if there is one."""
        if self.state is None:
            return Verdict.BEHIND
        position = self.state.position
        if position.epoch != self.read_at.epoch:
            return Verdict.OUTDATED
        if position.has_reached(self.read_at):
            return Verdict.CONTRADICTED if self._is_contradicted and self.is_suspicious else Verdict.FRESH
        if self._listed is None:
            # A watch sends events in order, so the state before one from after the read is that of the read.
            event = upcoming if upcoming and upcoming.cause is Cause.WATCH else None
            is_passed = event is not None and self.read_at.is_before(event.position)
            return Verdict.FRESH if is_passed else Verdict.BEHIND
        may_count = self.equal_from is not None and not is_older(position.resource_version, self.equal_from)
        return Verdict.FRESH if may_count and not self._differing else Verdict.BEHIND

    def _agrees(self, key: str, cached: Resource | None) -> bool:
        if found := self._found.get(key):
            return cached is not None and cached._identity.same_version(found)
        with contextlib.suppress(FieldCutError):  # the wait raises that itself, when it selects by the fields
            return cached is None or not self._matches_fields(cached)
        return True
