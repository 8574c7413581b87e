"""The list and watch state machine: what to ask the server next, given what just happened. No I/O, no clock.

A list gives a resourceVersion, and a watch continues from it. When a watch times out as planned the next one
just continues. When it ends in any other way, the server behind the next connection may have been restored
from a backup, and a watch from a resourceVersion that it has yet to reach is silent. So `CheckVersion` comes
first. If the server was away for a while, a restored one may have passed ours again by other writes, and no
number would show it. So `VerifyCache` follows: is what it had at our resourceVersion what we have?

A watch that sends nothing may be quiet, or stalled. After a minute or so without a sign the cache is in
doubt, and `VerifyCache` compares it with the present. If it is behind, a short trial watch may still bring
every missed event. If that brings none, watches do not work, and only a list can help.

    after         outcome                                    next
    List          a resourceVersion                          Watch
    List          the one asked for is gone or ahead         List, consistent
    List          an optional kind is not installed          List, after a fixed delay
    List          streamed, and failed in any way            List in pages
    CheckVersion  at or past ours                            Watch; VerifyCache if the server was away
    VerifyCache   the same objects                           Watch
    VerifyCache   the present differs                        a trial Watch
    VerifyCache   the server cannot say                      List
    Watch         timed out as planned                       Watch
    Watch         410, 404, or events out of order           List
    Watch         a trial that brought no event              List
    Watch         left the cache in doubt                    as below, with VerifyCache of the present
    Watch         ended in any other way                     CheckVersion; List for every third failed one
    any           the server is behind us, or differs        List, consistent, in a new epoch
    any           another error                              the same again; after a Watch, CheckVersion

Some aggregated APIs, such as OpenShift's projects, give lists no resourceVersion. Their watches start from
now, so the reflector lists once more as each one opens. One that does not time out is followed by a List.

Delays grow with each failure. Only a watch that delivered something or stayed open resets them: a server
that lists and then refuses every watch must not be asked in a tight loop.
"""

from __future__ import annotations

import enum
from collections.abc import Callable
from typing import TypeAlias

import msgspec

from informers._base.config import InformerConfig, ListSemantic
from informers._base.errors import ApiError, InformerError
from informers._client.responses import InvalidResponse, is_expired, is_too_new
from informers._client.retries import requested_delay
from informers._client.transport import ReadTimeout
from informers._objects.identity import is_older

# An event that can never be read, or watches that never work, are got past by a list.
_FAILED_WATCHES_PER_LIST = 3

MISSED_EVENT = "the watch missed a change that a consistent read found"
WENT_BACK = "the server went back to a lower resourceVersion"


class List(msgspec.Struct, frozen=True):
    """List, and replace the cache."""

    not_older_than: str | None = None
    """None asks for a consistent read."""
    new_epoch: bool = False
    streamed: bool = False


class Watch(msgspec.Struct, frozen=True):
    """Watch from a resourceVersion, and apply the events."""

    resource_version: str
    first: bool = False
    is_trial: bool = False
    """The server is known to have changes for it."""


class CheckVersion(msgspec.Struct, frozen=True):
    """Read the server's current resourceVersion, with one small request."""

    failures: int = 0


class VerifyCache(msgspec.Struct, frozen=True):
    """List the metadata, and compare it with the cache."""

    resource_version: str | None
    """None compares the cache with what the server has now."""


Action: TypeAlias = List | Watch | CheckVersion | VerifyCache


class Plan(msgspec.Struct, frozen=True):
    """The next action, and the backoff before it."""

    action: Action
    delay: float = 0.0


class Ending(enum.Enum):
    """How a watch ended."""

    TIMEOUT = enum.auto()
    """The server ended it when we had asked it to."""
    EARLY = enum.auto()
    """It failed, or the server ended it sooner."""
    SILENT = enum.auto()
    """We ended it, as nothing came."""
    IDLE = enum.auto()
    """The same, and for so long that the server may have been away."""
    STALLED = enum.auto()
    """It was a trial, and brought nothing."""
    LAGGING = enum.auto()
    """We ended it, as a read showed changes that it had not delivered."""
    OUT_OF_ORDER = enum.auto()


QUIET = (Ending.SILENT, Ending.IDLE)


class Succeeded(msgspec.Struct, frozen=True):
    """An action other than a watch succeeded."""

    resource_version: str
    is_behind: bool = False
    """The cache differs from the present."""


class Failed(msgspec.Struct, frozen=True):
    """An action other than a watch failed."""

    error: InformerError


class Watched(msgspec.Struct, frozen=True):
    """A watch has ended. It `worked` if it delivered something or stayed open."""

    resource_version: str
    ending: Ending
    worked: bool
    error: InformerError | None = None
    is_in_doubt: bool = False


class Diverged(msgspec.Struct, frozen=True):
    """VerifyCache or a wait's read found that the server's history is no longer ours."""

    why: str = "the server's history is no longer the one that the cache followed"


class NotInstalled(msgspec.Struct, frozen=True):
    """A list found that the server does not have this optional kind."""


Outcome: TypeAlias = Succeeded | Failed | Watched | Diverged | NotInstalled


class ListWatchState:
    """Holds the next `plan`, and works out the one after it from its outcome."""

    def __init__(self, config: InformerConfig, backoff: Callable[[int], float]) -> None:
        self._cheap_lists = config.list_semantic is ListSemantic.ANY
        self._streams = config.streaming_list
        self._server_was_away = self._is_in_doubt = self._is_behind = False
        self._backoff = backoff
        self._resource_version = "0"
        self._has_watched = False
        self._failures = 0
        self._failed_watches = 0
        self.plan = Plan(self._relist())

    def advance(self, outcome: Outcome) -> Plan:
        match outcome:
            case Succeeded(resource_version, is_behind):
                self._is_behind |= is_behind
                self.plan = self._after_read(resource_version)
            case Failed(error):
                self.plan = self._after_failure(error)
            case Watched():
                self.plan = self._after_watch(outcome)
            case Diverged():
                self.plan = Plan(List(new_epoch=True))
            case NotInstalled():
                self._failures, self.plan = 0, Plan(List())
        return self.plan

    def _after_read(self, resource_version: str) -> Plan:
        action = self.plan.action
        behind_us = is_older(resource_version, self._resource_version)
        if isinstance(action, List):
            if behind_us and action.not_older_than:
                return Plan(List())
            self._resource_version, self._failed_watches, self._is_behind = resource_version, 0, False
        elif behind_us:
            return Plan(List(new_epoch=True))
        elif isinstance(action, CheckVersion) and self._is_in_doubt:
            return Plan(VerifyCache(None))
        elif isinstance(action, VerifyCache) and action.resource_version not in (None, resource_version):
            return Plan(List())
        elif self._server_was_away and (isinstance(action, CheckVersion) or self._is_behind):
            self._server_was_away = False
            return Plan(VerifyCache(self._resource_version))
        watch = Watch(self._resource_version, not self._has_watched, self._is_behind)
        self._has_watched, self._server_was_away, self._is_behind = True, False, False
        return Plan(watch)

    def _after_failure(self, error: InformerError) -> Plan:
        action = self.plan.action
        if isinstance(action, List) and action.streamed:
            self._streams = not _cannot_stream(error)
            return Plan(msgspec.structs.replace(action, streamed=False), requested_delay(error))
        if isinstance(action, List):
            if action.not_older_than and (is_expired(error) or is_too_new(error)):
                return Plan(List())
            return self._later(action, error)
        if is_too_new(error):
            return self._later(List(new_epoch=True), error)
        if _status(error) == 404:
            return self._later(List(), error)
        if isinstance(action, CheckVersion):
            self._server_was_away = True
            return self._later(CheckVersion(action.failures + 1), error)
        return self._later(action, error) if _is_overload(error) else Plan(self._relist())

    def _after_watch(self, outcome: Watched) -> Plan:
        self._resource_version = outcome.resource_version
        error = outcome.error
        if outcome.worked:
            self._failures = self._failed_watches = 0
        elif outcome.ending not in QUIET and not _is_overload(error):
            self._failed_watches += 1
        self._is_in_doubt = outcome.is_in_doubt
        self._server_was_away = outcome.ending is Ending.IDLE
        action = self._follow_up(outcome)
        if outcome.ending in (Ending.TIMEOUT, Ending.LAGGING, *QUIET):
            return Plan(action)
        # The first failure is retried at once, unless the server asks for time.
        if not self._failures and (outcome.worked or is_expired(error)) and not requested_delay(error):
            self._failures = 1
            return Plan(action)
        return self._later(action, error)

    def _follow_up(self, outcome: Watched) -> Action:
        if outcome.ending is Ending.TIMEOUT:
            return VerifyCache(None) if outcome.is_in_doubt else Watch(self._resource_version)
        if not self._resource_version or outcome.ending is Ending.STALLED:
            return List()
        if is_too_new(outcome.error):
            return List(new_epoch=True)
        if _status(outcome.error) == 404 or outcome.ending is Ending.OUT_OF_ORDER:
            return List()
        if is_expired(outcome.error):
            return self._relist()
        return List() if self._failed_watches >= _FAILED_WATCHES_PER_LIST else CheckVersion()

    def _relist(self) -> List:
        return List(self._resource_version if self._cheap_lists else None, streamed=self._streams)

    def _later(self, action: Action, error: InformerError | None) -> Plan:
        self._failures += 1
        return Plan(action, max(self._backoff(self._failures), requested_delay(error)))


def why_cache_is_wrong(action: Action, outcome: Outcome, plan: Plan) -> str | None:
    """The reason for a list that corrects the cache, as against one that only renews it."""
    if not isinstance(plan.action, List):
        return None
    if isinstance(outcome, Diverged):
        return outcome.why
    if isinstance(outcome, Watched) and outcome.ending is Ending.LAGGING:
        return MISSED_EVENT
    return WENT_BACK if plan.action.new_epoch and not isinstance(action, List) else None


def _status(error: InformerError | None) -> int:
    return error.status if isinstance(error, ApiError) else 0


def _is_overload(error: InformerError | None) -> bool:
    return _status(error) in (429, 503)


def _cannot_stream(error: InformerError) -> bool:
    """As against an error that pages would have had as well."""
    return isinstance(error, InvalidResponse | ReadTimeout) or _status(error) in (400, 405, 422, 500, 501)
