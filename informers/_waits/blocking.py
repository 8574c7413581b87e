"""Running a wait for a caller who blocks on it or awaits it, with reports on progress and at the end."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import TypeAlias

from informers._base.callbacks import require_plain_function
from informers._base.errors import ConditionFailedError, is_for_the_caller
from informers._runtime.pausing import Pausing, Wake
from informers._waits.diagnostics import add_diagnostics
from informers._waits.every_item import EveryItem
from informers._waits.period import Period
from informers._waits.pod_check import PodCheck
from informers._waits.report import ROWS_SHOWN, Progress, report_on
from informers._waits.summary import summary_of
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


def block(wake: Wake, wait: Wait, on_progress: ProgressCallback | None = None) -> Pausing[None]:
    """Until the wait is met, or else raise its report. The caller closes it.

    A timeout of zero asks for one whole check. The state to check may then take as long as a first list,
    but a read that fails is not waited for again.
    """
    runtime, matcher, period = wait.runtime, wait.matcher, None
    if isinstance(matcher, EveryItem):
        if matcher.criteria.fail_if_pod is not None:
            PodCheck(wait, matcher, matcher.criteria.fail_if_pod)
        period = Period(wait, matcher) if matcher.must_last else None
    started, is_one_check = runtime.clock.now(), not wait.deadline.timeout
    limit = runtime.deadline(wait.sync_timeout) if is_one_check else wait.deadline
    reporter = _ProgressReporter(wait, period, on_progress) if on_progress else None
    with wait.token.calling(wake):
        while True:
            try:
                wait.advance(runtime.deadline(None if is_one_check else min(_TIME_SLICE, limit.remaining)))
            except StopIteration as error:  # a condition's own, which a generator cannot pass on
                yield functools.partial(_raise, error)
            is_checked = is_one_check and (
                (matcher.has_verdict and not matcher.is_undecided) or wait.has_failed_read
            )
            if matcher.is_over or is_checked or limit.passed:
                break
            pause = min(limit.remaining, period.tick() if period else math.inf)
            if reporter:
                yield from reporter.report()
            yield min(pause, runtime.timings.shortest_progress_interval if reporter else math.inf)
    if matcher.is_over and not matcher.has_failed:
        return
    elapsed, summary = runtime.clock.now() - started, summary_of(wait)
    report = report_on(summary)
    if period:
        period.amend(report, is_final=True)
    wait.close()
    report.explain_rows(_ROWS_EXPLAINED if is_one_check else ROWS_SHOWN)
    time_left = runtime.deadline(runtime.timings.diagnostics)
    # One check should be quick, and so makes no requests for its report.
    if not is_one_check and (yield from runtime.diagnostics_slots.acquire(wake, wait.token, time_left)):
        try:
            report.explain_rows(0 if time_left.passed else _ROWS_EXPLAINED)
            add_diagnostics(report, summary, time_left)
        finally:
            runtime.diagnostics_slots.release()
    if matcher.has_failed:
        raise ConditionFailedError(report.text(f"Failed after {elapsed:.1f} s"), objects=report.objects)
    raise report.timeout_error(wait.deadline if is_checked else limit)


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
            report = report_on(summary_of(self._wait))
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
