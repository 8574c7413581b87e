"""What to ask the server next, given what just happened. No I/O and no clock.

A list gives a version, and a watch continues from it. When a watch ends as planned the next one just
continues. When it ends in any other way, the server behind the next connection may have been restored
from a backup, and a watch from a version that it has yet to reach is silent. So a probe comes first.

    after   outcome                                   next
    List    a version                                 Watch
    List    the version asked for is gone or ahead    List, consistent
    Probe   a version at or past ours                 Watch
    Watch   ran its term                              Watch
    Watch   410, 404, or events out of order          List
    Watch   ended in any other way                    Probe; List for every third fruitless one
    any     the server is behind us                   List, consistent, accepting lower versions
    any     another error                             the same again; after a Watch, Probe

Delays grow with each failure. Only a watch that delivered something or stayed open resets them: a server
that lists and then refuses every watch must not be asked in a tight loop.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from informers._base.config import ListSemantic
from informers._base.errors import ApiError, InformerError
from informers._objects.identity import is_older
from informers._wire.replies import is_expired, is_too_new, requested_delay

# An event that can never be read, or watches that never work, are got past by a list.
_FRUITLESS_WATCHES_PER_LIST = 3


@dataclass(frozen=True, slots=True)
class List:
    not_older_than: str | None = None
    """None asks for a consistent read."""
    rewound: bool = False


@dataclass(frozen=True, slots=True)
class Watch:
    version: str
    first: bool = False


@dataclass(frozen=True, slots=True)
class Probe:
    failures: int = 0


Action: TypeAlias = List | Watch | Probe


@dataclass(frozen=True, slots=True)
class Plan:
    action: Action
    delay: float = 0.0


class Ending(enum.Enum):
    TERM = enum.auto()
    """The server ended it when we had asked it to."""
    EARLY = enum.auto()
    """It failed, or the server ended it sooner."""
    SILENT = enum.auto()
    """We ended it, as nothing came."""
    LAGGING = enum.auto()
    """We ended it, as a read showed changes that it had not delivered."""
    DISORDERED = enum.auto()


@dataclass(frozen=True, slots=True)
class Read:
    """A list or probe succeeded."""

    version: str


@dataclass(frozen=True, slots=True)
class Failed:
    """A list or probe did not."""

    error: InformerError


@dataclass(frozen=True, slots=True)
class Watched:
    version: str
    ending: Ending
    fruitful: bool
    error: InformerError | None = None


@dataclass(frozen=True, slots=True)
class WentBack:
    """Somebody else's read found the server behind us."""


Outcome: TypeAlias = Read | Failed | Watched | WentBack


class Reflector:
    def __init__(self, semantic: ListSemantic, backoff: Callable[[int], float]) -> None:
        self._cheap_lists = semantic is ListSemantic.ANY
        self._backoff = backoff
        self._version = "0"
        self._has_watched = False
        self._failures = 0
        self._fruitless_watches = 0
        self.plan = Plan(self._relist())

    def advance(self, outcome: Outcome) -> Plan:
        match outcome:
            case Read(version):
                self.plan = self._after_read(version)
            case Failed(error):
                self.plan = self._after_failure(error)
            case Watched():
                self.plan = self._after_watch(outcome)
            case WentBack():
                self.plan = Plan(List(rewound=True))
        return self.plan

    def _after_read(self, version: str) -> Plan:
        action = self.plan.action
        behind_us = is_older(version, self._version)
        if isinstance(action, List):
            if behind_us and action.not_older_than:
                return Plan(List())
            self._version, self._fruitless_watches = version, 0
        elif behind_us:
            return Plan(List(rewound=True))
        first, self._has_watched = not self._has_watched, True
        return Plan(Watch(self._version, first))

    def _after_failure(self, error: InformerError) -> Plan:
        action = self.plan.action
        if isinstance(action, List):
            if action.not_older_than and (is_expired(error) or is_too_new(error)):
                return Plan(List())
            return self._later(action, error)
        if is_too_new(error):
            return self._later(List(rewound=True), error)
        if _is_not_found(error):
            return self._later(List(), error)
        return self._later(Probe(action.failures + 1 if isinstance(action, Probe) else 0), error)

    def _after_watch(self, outcome: Watched) -> Plan:
        self._version = outcome.version
        error = outcome.error
        if outcome.fruitful:
            self._failures = self._fruitless_watches = 0
        elif outcome.ending is not Ending.SILENT and not _is_overload(error):
            self._fruitless_watches += 1
        action = self._follow_up(outcome)
        if outcome.ending in (Ending.TERM, Ending.SILENT, Ending.LAGGING):
            return Plan(action)
        # One mishap is put right at once, unless the server asks for time.
        if not self._failures and (outcome.fruitful or is_expired(error)) and not requested_delay(error):
            self._failures = 1
            return Plan(action)
        return self._later(action, error)

    def _follow_up(self, outcome: Watched) -> Action:
        if outcome.ending is Ending.TERM:
            return Watch(self._version)
        if is_too_new(outcome.error):
            return List(rewound=True)
        if _is_not_found(outcome.error) or outcome.ending is Ending.DISORDERED:
            return List()
        if is_expired(outcome.error):
            return self._relist()
        return List() if self._fruitless_watches >= _FRUITLESS_WATCHES_PER_LIST else Probe()

    def _relist(self) -> List:
        return List(self._version if self._cheap_lists else None)

    def _later(self, action: Action, error: InformerError | None) -> Plan:
        self._failures += 1
        return Plan(action, max(self._backoff(self._failures), requested_delay(error)))


def _is_not_found(error: InformerError | None) -> bool:
    return isinstance(error, ApiError) and error.status == 404


def _is_overload(error: InformerError | None) -> bool:
    return isinstance(error, ApiError) and error.status in (429, 503)
