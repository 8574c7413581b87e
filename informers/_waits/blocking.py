"""Waits that a caller blocks on: one, or several that must be met together.

Conditions run on the caller's thread, where they can hold up nobody else.
"""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeAlias

from informers._base.callbacks import require_plain_function
from informers._base.errors import ConditionFailedError
from informers._base.time import Deadline
from informers._objects.resource import Resource
from informers._subscriptions.feed import Lease
from informers._waits import clues
from informers._waits.judges import Hopeless
from informers._waits.report import Progress, Row, Standing
from informers._waits.wait import OutOfTime, Wait
from informers._waits.waiter import Waiter, timeout_error

ProgressCallback: TypeAlias = Callable[[Progress], object]

_PROGRESS_AT_MOST_EVERY = 0.2
PROGRESS_AT_LEAST_EVERY = 5.0


class Member(NamedTuple):
    waiter: Waiter
    lease: Lease
    wait: Wait
    label: str = ""
    """Its name in the report on a set of objects."""


def block(
    members: Sequence[Member], deadline: Deadline, on_progress: ProgressCallback | None
) -> list[list[Resource]]:
    if on_progress is not None:
        require_plain_function(on_progress, "on_progress", "progress")
    woken, started = threading.Event(), time.monotonic()
    reporter = _Reporter(members, on_progress) if on_progress is not None else None
    failure: Hopeless | None = None
    with contextlib.ExitStack() as running, contextlib.suppress(OutOfTime):
        for member in members:
            member.wait.woken, member.wait.deadline = woken, deadline
            running.callback(member.waiter.release, member.wait)
            member.waiter.start(member.wait, member.lease)
        try:
            while True:
                woken.clear()
                if _advance([member.wait for member in members], deadline):
                    return [member.wait.judge.result() for member in members]
                if deadline.passed:
                    break
                woken.wait(min(deadline.next_sleep, reporter.report()) if reporter else deadline.next_sleep)
        except Hopeless as hopeless:
            failure = hopeless
    elapsed = time.monotonic() - started
    # A timeout of zero is a check of the cache, which should cost no request.
    standing = _standing(members, Deadline(clues.CLUE_TIME) if deadline.timeout else None)
    if failure is None:
        raise timeout_error(standing, deadline)
    standing.notes[:0] = failure.args
    raise ConditionFailedError(standing.text(f"Failed after {elapsed:.1f} s"), objects=standing.objects)


def _advance(waits: Sequence[Wait], deadline: Deadline) -> bool:
    for wait in waits:

        def all_met(current: Wait = wait) -> bool:
            # Another's state counts only if it is the latest known, as kinds have no order among them.
            return current.is_met and all(
                other is current or (other.is_met and not other.behind) for other in waits
            )

        wait.advance(lambda: all_met() or deadline.passed)
        if all_met():
            return True
    return False


def _standing(members: Sequence[Member], clue_time: Deadline | None) -> Standing:
    standings = [member.waiter.standing(member.wait) for member in members]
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
                member.waiter.clues.add_notes(row, clue_time)
            elif member.wait.armed:
                row.notes += member.waiter.clues.near_misses(member.wait.wanted, clue_time)
        if whole.found_nothing:
            whole.notes += members[0].waiter.clues.near_misses(members[0].wait.wanted, clue_time)
    return whole


def _together(members: Sequence[Member], standings: Sequence[Standing]) -> Standing:
    rows = []
    for member, standing in zip(members, standings, strict=True):
        if not member.wait.is_met:
            standing.rows = standing.rows or [
                Row("", "does not exist" if standing.found_nothing else standing.summary)
            ]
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

    def report(self) -> float:
        """Returns the time until it wants to be called again."""
        now = time.monotonic()
        # That the first list has not arrived is no news in the first moments.
        has_news = all(member.wait.armed for member in self._members) or now - self._started >= 1
        if has_news and now >= self._next_look:
            progress = _standing(self._members, None).progress(now - self._started)
            # With thousands of objects a look takes a while, and must not crowd out the waiting.
            self._next_look = now + max(_PROGRESS_AT_MOST_EVERY, 5 * (time.monotonic() - now))
            if str(progress) != self._last_text or now - self._reported_at >= PROGRESS_AT_LEAST_EVERY:
                self._last_text, self._reported_at = str(progress), now
                self._on_progress(progress)
        return _PROGRESS_AT_MOST_EVERY
