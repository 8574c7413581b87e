"""Running a wait for a caller who blocks on it or awaits it, with reports on progress and at the end.

This is also where a wait gets the observers that its criteria ask for: a `Period` and a `PodCheck`.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator

from informers._base.errors import ConditionFailedError, is_for_the_caller, throw
from informers._cache.link import Link
from informers._cache.shared_informer import Use
from informers._causes.inquiry import Inquiry
from informers._causes.near_misses import near_misses
from informers._causes.notes import Notes
from informers._causes.pod_check import PodCheck
from informers._runtime.pausing import Pausing, Wake
from informers._waits.call import Progress
from informers._waits.every_item import EveryItem
from informers._waits.period import Period
from informers._waits.report import ROWS_SHOWN, WaitReport, report_on
from informers._waits.summary import Summary, summary_of
from informers._waits.wait import Wait

__tracebackhide__ = is_for_the_caller

# A busy selection must leave room for reports on progress, and for a cancellation to be noticed.
_TIME_SLICE = 0.05
# Saying why an object is not ready means decoding it, so only this many are candidates for a row.
_ROWS_EXPLAINED = 100


def block(wake: Wake, wait: Wait) -> Pausing[None]:
    """Until the wait is met, or else raise its report. The caller closes it.

    A timeout of zero asks for one whole check. The state to check may then take as long as a first list,
    but a read that fails is not waited for again.
    """
    runtime, matcher, period = wait.runtime, wait.matcher, None
    ticks: list[Callable[[], float]] = []
    if isinstance(matcher, EveryItem):
        if matcher.criteria.fail_if_pod is not None:
            given = wait.subscription, matcher, matcher.criteria.fail_if_pod, wait.call.deadline
            pods = PodCheck(*given, is_one_kind=wait.key is not None)
            wait.observers.append(lambda step: pods.observe(*step))
            ticks.append(lambda: pods.tick(is_behind=bool(wait.backlog)))
        if matcher.must_last:
            ticks.append((period := Period(wait, matcher)).tick)
    started, is_one_check = runtime.clock.now(), not wait.call.deadline.timeout
    config = (wait.key or wait.call.registry).config
    limit = runtime.deadline(config.sync_timeout) if is_one_check else wait.call.deadline
    on_progress, longest_pause = wait.call.on_progress, runtime.timings.shortest_progress_interval
    reports = _progress_reports(wait, period, started)
    with wait.call.token.calling(wake):
        while True:
            try:
                time_slice = None if is_one_check else min(_TIME_SLICE, limit.remaining)
                wait.advance(runtime.deadline(time_slice))
            except StopIteration as error:  # a condition's own, which a generator cannot pass on
                yield functools.partial(throw, error)
            is_decided = matcher.has_verdict and not matcher.is_undecided
            is_checked = is_one_check and (is_decided or any(map(_cannot_be_read, tuple(wait.unready))))
            if matcher.is_over or is_checked or limit.passed:
                break
            pause = min([limit.remaining, *(tick() for tick in ticks)])
            if on_progress and (progress := next(reports)):
                yield functools.partial(on_progress, progress)
            yield min(pause, longest_pause) if on_progress else pause
    if matcher.is_over and not matcher.has_failed:
        return
    elapsed, summary = runtime.clock.now() - started, summary_of(wait)
    report = report_on(summary)
    if period:
        period.amend(report, is_final=True)
    wait.close()  # or its queue would grow while the requests below are made
    report.explain_rows(_ROWS_EXPLAINED if is_one_check else ROWS_SHOWN)
    time_left = runtime.deadline(runtime.timings.diagnostics)
    # One check should be quick, and so makes no requests for its report.
    if not is_one_check and (yield from runtime.diagnostics_slots.acquire(wake, wait.call.token, time_left)):
        try:
            report.explain_rows(0 if time_left.passed else _ROWS_EXPLAINED)
            _add_causes(report, summary, Inquiry(wait.call.registry, time_left), wait.call.logs)
        finally:
            runtime.diagnostics_slots.release()
    if matcher.has_failed:
        raise report.as_error(ConditionFailedError, f"Failed after {elapsed:.1f} s")
    raise report.timeout_error(wait.call.deadline if is_checked else limit)


def _cannot_be_read(link: Link) -> bool:
    return bool(link.use is Use.WAIT and link.read_error and link.informer.store.position)


def _add_causes(report: WaitReport, summary: Summary, inquiry: Inquiry, log_lines: int) -> None:
    informers, notes = [part.informer for part in summary.parts], Notes(inquiry, log_lines)
    if report.error is not None or all(each.status.not_installed_at is not None for each in informers):
        return
    for row in report.shown_rows():
        if row.resource is not None:
            row.notes += notes.on(row.resource, row.reason)
        elif row.absent_from is not None:
            informer, selection = row.absent_from
            row.notes[:0] = near_misses(inquiry, [informer], informer.scope, selection)
    if report.found_nothing and summary.scope and summary.selection and not summary.matcher.why_failed:
        report.notes[:0] = near_misses(inquiry, informers, summary.scope, summary.selection)
    for kind in dict.fromkeys(informer.collection.kind for informer in informers):
        places = [each.scope.selection.namespace for each in informers if each.collection.kind == kind]
        report.error = report.error or inquiry.conversion_error(kind, places)


def _progress_reports(wait: Wait, period: Period | None, started: float) -> Iterator[Progress | None]:
    """Is asked after each round. It gives a report when that has changed, and now and then without."""
    clock, timings = wait.runtime.clock, wait.runtime.timings
    last_text, reported_at, next_look = "", started, started
    while True:
        now, progress = clock.now(), None
        # That the first list has not arrived is no news in the first moments.
        if (wait.is_armed or now - started >= 1) and now >= next_look:
            report = report_on(summary_of(wait))
            if period:
                period.amend(report, is_final=False)
            report.explain_rows(_ROWS_EXPLAINED)
            latest = report.progress(now - started)
            # With thousands of objects a look takes a while, and must not crowd out the waiting.
            next_look = now + max(timings.shortest_progress_interval, 5 * (clock.now() - now))
            if str(latest) != last_text or now - reported_at >= timings.longest_progress_interval:
                progress, last_text, reported_at = latest, str(latest), now
        yield progress
