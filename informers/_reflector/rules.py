"""What to ask the server next, given what just happened. No I/O and no clock.

A list gives a version, and a watch continues from it. When a watch ends as planned the next one just
continues. When it ends in any other way, the server behind the next connection may have been restored
from a backup, and a watch from a version that it has yet to reach is silent. So a probe comes first.
If the server was away for a while, a restored one may have passed our version again by other writes,
and no number would show it. So an audit follows: is what it had at our version what we have?

    after   outcome                                   next
    List    a version                                 Watch
    List    the version asked for is gone or ahead    List, consistent
    List    streamed, and failed in any way           List in pages
    Probe   a version at or past ours                 Watch; Audit if the server was away
    Audit   the same objects                          Watch
    Audit   the server cannot say, or has changes     List
    Watch   ran its term                              Watch
    Watch   410, 404, or events out of order          List
    Watch   the third in a row to send nothing at all Audit, of the present
    Watch   ended in any other way                    Probe; List for every third fruitless one
    any     the server is behind us, or differs       List, consistent, accepting lower versions
    any     another error                             the same again; after a Watch, Probe

Delays grow with each failure. Only a watch that delivered something or stayed open resets them: a server
that lists and then refuses every watch must not be asked in a tight loop.
"""

from __future__ import annotations

import dataclasses
import enum
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from informers._base.config import InformerConfig, ListSemantic
from informers._base.errors import ApiError, InformerError
from informers._connection.transport import Silence
from informers._objects.identity import is_older
from informers._wire.replies import Unusable, is_expired, is_too_new, requested_delay

# An event that can never be read, or watches that never work, are got past by a list.
_FRUITLESS_WATCHES_PER_LIST = 3
# Some servers send no bookmarks for a quiet kind, which looks just like a proxy that holds everything back.
_MUTE_WATCHES_PER_AUDIT = 3

LEFT_OUT = "the watch left out a change that a read has found"
WENT_BACK = "the server went back to a lower version"


@dataclass(frozen=True, slots=True)
class List:
    not_older_than: str | None = None
    """None asks for a consistent read."""
    rewound: bool = False
    streamed: bool = False


@dataclass(frozen=True, slots=True)
class Watch:
    version: str
    first: bool = False


@dataclass(frozen=True, slots=True)
class Probe:
    failures: int = 0


@dataclass(frozen=True, slots=True)
class Audit:
    version: str | None
    """None compares the cache with what the server has now."""


Action: TypeAlias = List | Watch | Probe | Audit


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
    IDLE = enum.auto()
    """The same, and for so long that the server may have been away."""
    MUTE = enum.auto()
    """Either of these, where nothing had ever come on it."""
    LAGGING = enum.auto()
    """We ended it, as a read showed changes that it had not delivered."""
    DISORDERED = enum.auto()


_QUIET = (Ending.SILENT, Ending.IDLE, Ending.MUTE)


@dataclass(frozen=True, slots=True)
class Read:
    """A list, probe or audit succeeded."""

    version: str


@dataclass(frozen=True, slots=True)
class Failed:
    """One did not."""

    error: InformerError


@dataclass(frozen=True, slots=True)
class Watched:
    version: str
    ending: Ending
    fruitful: bool
    error: InformerError | None = None


@dataclass(frozen=True, slots=True)
class WentBack:
    """An audit or a wait's read found that the server's history is no longer ours."""

    why: str = "the server's history is no longer the one that the cache followed"


Outcome: TypeAlias = Read | Failed | Watched | WentBack


class Reflector:
    def __init__(self, config: InformerConfig, backoff: Callable[[int], float]) -> None:
        self._cheap_lists = config.list_semantic is ListSemantic.ANY
        self._streams = config.streaming_list
        self._server_was_away = False
        self._backoff = backoff
        self._version = "0"
        self._has_watched = False
        self._failures = 0
        self._fruitless_watches = 0
        self._mute_watches = 0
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
        elif isinstance(action, Probe) and self._server_was_away:
            return Plan(Audit(self._version))
        elif isinstance(action, Audit) and action.version not in (None, version):
            return Plan(List())
        self._server_was_away = False
        first, self._has_watched = not self._has_watched, True
        return Plan(Watch(self._version, first))

    def _after_failure(self, error: InformerError) -> Plan:
        action = self.plan.action
        if isinstance(action, List) and action.streamed:
            self._streams = not _cannot_stream(error)
            return Plan(dataclasses.replace(action, streamed=False), requested_delay(error))
        if isinstance(action, List):
            if action.not_older_than and (is_expired(error) or is_too_new(error)):
                return Plan(List())
            return self._later(action, error)
        if is_too_new(error):
            return self._later(List(rewound=True), error)
        if _status(error) == 404:
            return self._later(List(), error)
        if isinstance(action, Probe):
            self._server_was_away = True
            return self._later(Probe(action.failures + 1), error)
        return self._later(action, error) if _is_overload(error) else Plan(self._relist())

    def _after_watch(self, outcome: Watched) -> Plan:
        self._version = outcome.version
        error = outcome.error
        if outcome.fruitful:
            self._failures = self._fruitless_watches = 0
        elif outcome.ending not in _QUIET and not _is_overload(error):
            self._fruitless_watches += 1
        self._mute_watches = self._mute_watches + 1 if outcome.ending is Ending.MUTE else 0
        self._server_was_away = outcome.ending is Ending.IDLE
        action = self._follow_up(outcome)
        if outcome.ending in (Ending.TERM, Ending.LAGGING, *_QUIET):
            return Plan(action)
        # One mishap is put right at once, unless the server asks for time.
        if not self._failures and (outcome.fruitful or is_expired(error)) and not requested_delay(error):
            self._failures = 1
            return Plan(action)
        return self._later(action, error)

    def _follow_up(self, outcome: Watched) -> Action:
        if outcome.ending is Ending.TERM:
            return Watch(self._version)
        if self._mute_watches and self._mute_watches % _MUTE_WATCHES_PER_AUDIT == 0:
            return Audit(None)
        if is_too_new(outcome.error):
            return List(rewound=True)
        if _status(outcome.error) == 404 or outcome.ending is Ending.DISORDERED:
            return List()
        if is_expired(outcome.error):
            return self._relist()
        return List() if self._fruitless_watches >= _FRUITLESS_WATCHES_PER_LIST else Probe()

    def _relist(self) -> List:
        return List(self._version if self._cheap_lists else None, streamed=self._streams)

    def _later(self, action: Action, error: InformerError | None) -> Plan:
        self._failures += 1
        return Plan(action, max(self._backoff(self._failures), requested_delay(error)))


def why_cache_is_wrong(action: Action, outcome: Outcome, plan: Plan) -> str | None:
    """The reason for a list that mends the cache, as against one that only renews it."""
    if not isinstance(plan.action, List):
        return None
    if isinstance(outcome, WentBack):
        return outcome.why
    if isinstance(outcome, Watched) and outcome.ending is Ending.LAGGING:
        return LEFT_OUT
    return WENT_BACK if plan.action.rewound and not isinstance(action, List) else None


def _status(error: InformerError | None) -> int:
    return error.status if isinstance(error, ApiError) else 0


def _is_overload(error: InformerError | None) -> bool:
    return _status(error) in (429, 503)


def _cannot_stream(error: InformerError) -> bool:
    """As against trouble that pages would have had as well."""
    return isinstance(error, Unusable | Silence) or _status(error) in (400, 405, 422, 500, 501)
