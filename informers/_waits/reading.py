"""Deciding when a cache is as new as a consistent read."""

from __future__ import annotations

from collections.abc import Container, Iterable, Mapping

from informers._objects.identity import Identity
from informers._objects.resource import Resource
from informers._selectors.selection import Selection
from informers._store.changes import Cause, Position, Step


class Reading:
    """What the server had at one position. Several waits may share it."""

    def __init__(self, position: Position, identities: Iterable[Identity], *, by_fields: bool) -> None:
        self.position = position
        self.by_fields = by_fields
        """Whether the server applied the wait's field selector."""
        self._by_name: dict[str, list[Identity]] = {}
        for identity in identities:
            self._by_name.setdefault(identity.name, []).append(identity)

    def covered_by(self, selection: Selection) -> dict[str, Identity]:
        groups = self._by_name.values() if selection.name is None else [self._by_name.get(selection.name, [])]
        return {
            identity.key: identity for group in groups for identity in group if selection.covers(identity)
        }


class Gate:
    """Says which of a wait's states may be judged.

    It opens when the cache reaches the read's position, or holds just what the read found. The second is
    needed because the position also moves with writes to other kinds, of which the watch may never hear.
    States that arrive after that, from before that position, are history.
    """

    def __init__(self, reading: Reading, selection: Selection, *, suspicious: bool) -> None:
        self.is_open = False
        self.holds_back = False
        """It is open, and has taken changes for history."""
        self.is_contradicted = False
        """The cache reached the read's position with other contents. A suspicious gate then stays shut."""
        self._suspicious = suspicious
        self._is_past = False
        self.reading = reading
        self._expected = reading.covered_by(selection)
        self._differing: set[str] | None = None

    def is_outdated_by(self, step: Step) -> bool:
        """Whether the step cannot be compared with the read, and so might be the older of the two."""
        read_at = self.reading.position
        if not read_at.version and self.is_open and step.changes:
            return True  # the read found that the kind was gone, which has no version
        return step.position.epoch > read_at.epoch and not self._is_past

    def admits(self, step: Step, covered: Mapping[str, Resource], selected: Mapping[str, Resource]) -> bool:
        """Given the selection after the step: `covered` before its field selector, and `selected` after."""
        position, read_at = step.position, self.reading.position
        if self.is_open:
            self._is_past = self._is_past or not position.is_before(read_at)
            self.holds_back = not self._is_past and (self.holds_back or bool(step.changes))
            return self._is_past
        changed = {change.key for change in step.changes}
        differing = self._compare(changed, covered, selected if self.reading.by_fields else covered)
        # Versions from before a restore say nothing about those after it.
        if position.epoch != read_at.epoch or (differing and not position.has_reached(read_at)):
            return False
        if position == read_at or step.cause is Cause.WATCH:
            # All up to the read has come, so only this step's own changes may differ from it.
            self.is_contradicted = bool(differing if position == read_at else differing - changed)
        if not (self.is_contradicted and self._suspicious):
            self.is_open, self._is_past, self._expected = True, position.has_reached(read_at), {}
        return self.is_open

    def _compare(
        self, changed: set[str], covered: Mapping[str, Resource], must_be_read: Container[str]
    ) -> set[str]:
        if self._differing is None:
            self._differing, changed = set(), {*self._expected, *covered}
        for key in changed:
            expected, held = self._expected.get(key), covered.get(key)
            if expected is None:
                agrees = key not in must_be_read
            else:
                agrees = held is not None and held._identity.same_version(expected)
            (self._differing.discard if agrees else self._differing.add)(key)
        return self._differing
