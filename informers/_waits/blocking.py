"""Running a wait for a caller who blocks on it or awaits it."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import TypeAlias

from informers._base.callbacks import require_plain_function
from informers._base.errors import ConditionFailedError, is_for_the_caller
from informers._runtime import pausing
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Pausing, Wake
from informers._waits.diagnostics import add_diagnostics
from informers._waits.period import Period
from informers._waits.report import ROWS_SHOWN, Progress, report_on
from informers._waits.wait import Wait

__tracebackhide__ = is_for_the_caller

ProgressCallback: TypeAlias = Callable[[Progress], object]

# A busy selection must leave room for reports on progress, and for a cancellation to be noticed.
_TIME_SLICE = 0.05
# Saying why an object is not ready means decoding it, so only this many are candidates for a row.
_ROWS_EXPLAINED = 100


def check_on_progress(on_progress: ProgressCallback | None) -> None:
    if on_progress is not None:
        require_plain_function(on_progress, "on_progress", "progress")


def block(
    wake: Wake,
    wait: Wait,
    deadline: Deadline,
    on_progress: ProgressCallback | None,
    period: Period | None = None,
    after_each_round: Sequence[Callable[[], object]] = (),
) -> Pausing[None]:
    """Until the wait is met, or its period is over, or else raise its report. The caller closes them."""
    runtime, advance = wait.runtime, period.advance if period else wait.advance
    started = runtime.clock.now()
    reporter = _ProgressReporter(wait, period, on_progress) if on_progress else None
    with wait.token.calling(wake):
        while True:
            try:
                advance(deadline, _pause_at(deadline, runtime.deadline(_TIME_SLICE)))
                if period.is_over if period else wait.is_met:
                    return
                for step in () if wait.has_failed else after_each_round:
                    step()
            except StopIteration as error:  # a condition's own, which a generator cannot pass on
                yield functools.partial(_raise, error)
            # A timeout of zero asks for one whole check.
            is_checking = not deadline.timeout and wait.matcher.is_undecided
            if wait.has_failed or (deadline.passed and not is_checking):
                break
            if reporter:
                yield from reporter.report()
            pauses = [
                pausing.LONGEST_SLEEP if is_checking else deadline.remaining,
                runtime.timings.shortest_progress_interval if reporter else None,
                period.longest_pause if period else None,
            ]
            yield min(pause for pause in pauses if pause is not None)
    elapsed, report = runtime.clock.now() - started, report_on(wait)
    if period:
        period.amend(report, is_final=True)
    wait.close()
    report.explain_rows(ROWS_SHOWN)
    if not deadline.timeout:  # that is a check of the cache, which should cost no request
        report.explain_rows(_ROWS_EXPLAINED)
        if wait.fresh and not wait.is_armed and not wait.has_failed:
            report.notes.append("That needs a request. To check the cache as it is, pass fresh=False.")
    else:
        time_left = runtime.deadline(runtime.timings.diagnostics)
        if (yield from runtime.diagnostics_slots.acquire(wake, wait.token, time_left)):
            try:
                report.explain_rows(0 if time_left.passed else _ROWS_EXPLAINED)
                add_diagnostics(report, wait, time_left)
            finally:
                runtime.diagnostics_slots.release()
    if wait.has_failed:
        raise ConditionFailedError(report.text(f"Failed after {elapsed:.1f} s"), objects=report.objects)
    raise report.timeout_error(deadline)


def _pause_at(deadline: Deadline, time_slice: Deadline) -> Callable[[], bool]:
    # A timeout of zero asks for one whole check.
    return lambda: bool(deadline.timeout) and (deadline.passed or time_slice.passed)


def _raise(error: BaseException) -> None:
    raise error


class _ProgressReporter:
    """Calls `on_progress` when the report has changed, and now and then without."""

    def __init__(self, wait: Wait, period: Period | None, on_progress: ProgressCallback) -> None:
        self._wait, self._period = wait, period
        self._on_progress = on_progress
        self._started = self._reported_at = self._next_look = wait.runtime.clock.now()
        self._last_text = ""

    def report(self) -> Pausing[None]:
        clock, timings = self._wait.runtime.clock, self._wait.runtime.timings
        now = clock.now()
        # That the first list has not arrived is no news in the first moments.
        if (self._wait.is_armed or now - self._started >= 1) and now >= self._next_look:
            report = report_on(self._wait)
            if self._period:
                self._period.amend(report, is_final=False)
            report.explain_rows(_ROWS_EXPLAINED)
            progress = report.progress(now - self._started)
            # With thousands of objects a look takes a while, and must not crowd out the waiting.
            self._next_look = now + max(timings.shortest_progress_interval, 5 * (clock.now() - now))
            if (
                str(progress) != self._last_text
                or now - self._reported_at >= timings.longest_progress_interval
            ):
                self._last_text, self._reported_at = str(progress), now
                yield functools.partial(self._on_progress, progress)
