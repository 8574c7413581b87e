"""How a wait stands, from what it and its caches know."""

from __future__ import annotations

from informers._base.errors import WaitTimeoutError
from informers._base.time import Deadline
from informers._waits.judges import in_order
from informers._waits.report import Standing, rows_for
from informers._waits.wait import Wait

_FAR_BEHIND = 100


def standing_of(wait: Wait) -> Standing:
    standing = _as_judged(wait) if wait.armed and not wait.was_cut_short else _before_a_verdict(wait)
    troubles = (track.keeper.feed.health.error or track.read_error for track in wait.tracks)
    standing.trouble = next(filter(None, troubles), None)
    return standing


def timeout_error(standing: Standing, deadline: Deadline) -> WaitTimeoutError:
    error = WaitTimeoutError(
        standing.text(f"Timed out after {deadline.timeout:g} s"), objects=standing.objects
    )
    error.__cause__ = standing.trouble
    return error


def _as_judged(wait: Wait) -> Standing:
    judge, laggards = wait.judge, wait.judge.laggards()
    counted = judge.result()
    lagging = {laggard.resource._identity.key for laggard in laggards}
    return Standing(
        judge.summary(wait.subject),
        passing=sum(resource._identity.key not in lagging for resource in counted),
        total=len(counted),
        objects=in_order(judge.seen.copy()),
        rows=rows_for(laggards, with_namespace=not (wait.wanted.namespace or wait.scope.held.namespace)),
        notes=[f"The condition is {wait.behind:,} changes behind."] if wait.behind > _FAR_BEHIND else [],
        found_nothing=not judge.seen,
    )


def _before_a_verdict(wait: Wait) -> Standing:
    stores = [track.keeper.feed.store for track in wait.tracks]
    if wait.armed:
        summary = f"the condition was still being checked on {wait.subject}."
    elif not all(store.position for store in stores):
        summary = f"the first list of {wait.subject} has not arrived."
    elif not all(track.reading for track in wait.tracks):
        summary = f"the server has not confirmed that the cache of {wait.subject} is up to date."
    else:
        summary = f"the watch has not delivered changes to {wait.subject} that the server already has."
    objects = [
        each for store in stores for each in store.covered_by(wait.wanted) if wait.matches_fields(each)
    ]
    return Standing(summary, total=len(objects), objects=objects)
