"""Waits that a caller awaits: one, or several that must be met together."""

from __future__ import annotations

import contextlib
import functools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from informers._base.callbacks import require_plain_function
from informers._base.errors import ConditionFailedError, is_for_the_caller
from informers._base.pausing import Pausing, Wake
from informers._base.text import printable
from informers._base.time import Deadline
from informers._objects.resource import Resource
from informers._waits import clues
from informers._waits.judges import Hopeless
from informers._waits.report import Progress, Row, Standing
from informers._waits.standing import standing_of, timeout_error
from informers._waits.wait import OutOfTime, Wait

__tracebackhide__ = is_for_the_caller

ProgressCallback: TypeAlias = Callable[[Progress], object]

_PROGRESS_AT_MOST_EVERY = 0.2
PROGRESS_AT_LEAST_EVERY = 5.0
# A busy selection must leave room for reports on progress, and for a cancellation to be noticed.
_TURN = 0.05


class Member(NamedTuple):
    wait: Wait
    clues: clues.Clues
    label: str = ""
    """Its name in the report on a set of objects."""


def block(
    wake: Wake, members: Sequence[Member], deadline: Deadline, on_progress: ProgressCallback | None
) -> Pausing[list[list[Resource]]]:
    if on_progress is not None:
        require_plain_function(on_progress, "on_progress", "progress")
    waits, started = [member.wait for member in members], time.monotonic()
    reporter = _Reporter(members, on_progress) if on_progress is not None else None
    failure: Hopeless | None = None
    with contextlib.ExitStack() as running, contextlib.suppress(OutOfTime):
        for wait in waits:
            wait.inbox.wake, wait.deadline = wake, deadline
            running.callback(wait.release)
            wait.subscribe()
            wait.keep_fresh()
        try:
            while not _advance(waits, deadline, wake):
                if deadline.passed:
                    break
                if reporter:
                    yield from reporter.report()
                yield min(deadline.remaining, _PROGRESS_AT_MOST_EVERY) if reporter else deadline.remaining
            else:
                return [wait.judge.result() for wait in waits]
        except Hopeless as hopeless:
            failure = hopeless
        except StopIteration as error:  # a condition's own, which a generator cannot pass on
            yield functools.partial(_raise, error)
    elapsed = time.monotonic() - started
    # A timeout of zero is a check of the cache, which should cost no request.
    standing = _standing(members, Deadline(clues.CLUE_TIME) if deadline.timeout else None)
    if failure is None:
        if not deadline.timeout and any(wait.is_fresh and not wait.armed for wait in waits):
            standing.notes.append("That takes time. To check the cache as it is, pass fresh=False.")
        raise timeout_error(standing, deadline)
    standing.notes[:0] = failure.args
    raise ConditionFailedError(standing.text(f"Failed after {elapsed:.1f} s"), objects=standing.objects)


def _raise(error: BaseException) -> None:
    raise error


def _advance(waits: Sequence[Wait], deadline: Deadline, wake: Wake) -> bool:
    for wait in waits:
        turn = Deadline(_TURN)

        def all_met(current: Wait = wait) -> bool:
            # Another's state counts only if it is the latest known, as kinds have no order among them.
            return current.is_met and all(
                other is current or (other.is_met and not other.behind) for other in waits
            )

        wait.advance(lambda: all_met() or deadline.passed or turn.passed)  # noqa: B023
        if all_met():
            return True
        if turn.passed:
            wake()
    return False


def _standing(members: Sequence[Member], clue_time: Deadline | None) -> Standing:
    standings = [standing_of(member.wait) for member in members]
    whole = _together(members, standings) if members[0].label else standings[0]
    if clue_time is not None and whole.trouble is None:
        by_row = {
            id(row): member
            for member, standing in zip(members, standings, strict=True)
            for row in standing.rows
        }
        for row in whole.shown_rows():
            member = by_row[id(row)]
            if row.resource is not None:
                member.clues.add_notes(row, clue_time)
            elif member.wait.armed:
                row.notes += member.clues.near_misses(member.wait.wanted, clue_time)
        if whole.found_nothing:
            whole.notes += members[0].clues.near_misses(members[0].wait.wanted, clue_time)
        unmet = {member.wait.scope.noun: member.clues for member in members if not member.wait.is_met}
        whole.trouble = next(filter(None, (each.frozen_watch(clue_time) for each in unmet.values())), None)
    return whole


def _together(members: Sequence[Member], standings: Sequence[Standing]) -> Standing:
    rows = []
    for member, standing in zip(members, standings, strict=True):
        if not member.wait.is_met:
            # The namespace may be a default that the caller has forgotten about.
            place = member.wait.scope.held.namespace
            absent = f"does not exist in {printable(place)}" if place else "does not exist"
            standing.rows = standing.rows or [Row("", absent if standing.found_nothing else standing.summary)]
            standing.rows[0].name = member.label
            rows.append(standing.rows[0])
    passing = len(members) - len(rows)
    return Standing(
        f"{passing:,} of {len(members):,} objects are {members[0].wait.judge.goal}.",
        passing=passing,
        total=len(members),
        objects=[resource for standing in standings for resource in standing.objects],
        rows=rows,
        trouble=next((standing.trouble for standing in standings if standing.trouble), None),
    )


class _Reporter:
    def __init__(self, members: Sequence[Member], on_progress: ProgressCallback) -> None:
        self._members = members
        self._on_progress = on_progress
        self._started = self._reported_at = time.monotonic()
        self._next_look = self._started
        self._last_text = ""

    def report(self) -> Pausing[None]:
        now = time.monotonic()
        # That the first list has not arrived is no news in the first moments.
        has_news = all(member.wait.armed for member in self._members) or now - self._started >= 1
        if has_news and now >= self._next_look:
            progress = _standing(self._members, None).progress(now - self._started)
            # With thousands of objects a look takes a while, and must not crowd out the waiting.
            self._next_look = now + max(_PROGRESS_AT_MOST_EVERY, 5 * (time.monotonic() - now))
            if str(progress) != self._last_text or now - self._reported_at >= PROGRESS_AT_LEAST_EVERY:
                self._last_text, self._reported_at = str(progress), now
                yield functools.partial(self._on_progress, progress)
