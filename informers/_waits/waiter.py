"""Starting and ending the waits of one shared informer, and saying how they stand."""

from __future__ import annotations

from informers._base.errors import WaitTimeoutError
from informers._base.threads import GrowingPool
from informers._base.time import Deadline
from informers._reflector.health import Health
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection
from informers._store.store import Store
from informers._subscriptions.feed import Feed, Lease
from informers._waits.clues import Clues
from informers._waits.freshness import Freshness
from informers._waits.future import ConditionFuture, PooledWait
from informers._waits.judges import Judge, in_order
from informers._waits.report import Standing, rows_for
from informers._waits.wait import Wait

_FAR_BEHIND = 100


class Waiter:
    def __init__(
        self,
        scope: Scope,
        store: Store,
        feed: Feed,
        health: Health,
        freshness: Freshness,
        pool: GrowingPool,
        clues: Clues,
    ) -> None:
        self.clues = clues
        self._scope = scope
        self._store = store
        self._feed = feed
        self._health = health
        self._freshness = freshness
        self._pool = pool

    def prepare(self, wanted: Selection, judge: Judge, *, fresh: bool) -> Wait:
        return Wait(self._scope, wanted, judge, self._freshness, fresh=fresh)

    def start(self, wait: Wait, lease: Lease) -> None:
        # In this order, so that the wait has every state from the read's position on.
        self._feed.subscribe(wait, lease)
        self._freshness.add(wait)

    def release(self, wait: Wait) -> None:
        self._feed.unsubscribe(wait)
        self._freshness.remove(wait)

    def inform(self, lease: Lease, wanted: Selection, judge: Judge, *, fresh: bool) -> ConditionFuture:
        wait = PooledWait(
            self._scope,
            wanted,
            judge,
            self._freshness,
            fresh=fresh,
            pool=self._pool,
            release=self.release,
            explain_timeout=self._timeout,
        )
        self.start(wait, lease)
        if wait.future.done():
            self.release(wait)  # it may have been settled before it was fully registered
        return wait.future

    def standing(self, wait: Wait) -> Standing:
        trouble = self._health.error or wait.read_error
        if wait.armed and not wait.was_cut_short:
            judge, laggards = wait.judge, wait.judge.laggards()
            counted = judge.result()
            lagging = {laggard.resource._identity.key for laggard in laggards}
            with_namespace = not (wait.wanted.namespace or self._scope.held.namespace)
            return Standing(
                judge.summary(wait.subject),
                passing=sum(resource._identity.key not in lagging for resource in counted),
                total=len(counted),
                objects=in_order(judge.seen.copy()),
                rows=rows_for(laggards, with_namespace=with_namespace),
                trouble=trouble,
                notes=[f"The condition is {wait.behind:,} changes behind."]
                if wait.behind > _FAR_BEHIND
                else [],
                found_nothing=not judge.seen,
            )
        if wait.armed:
            summary = f"the condition was still being checked on {wait.subject}."
        elif self._store.position is None:
            summary = f"the first list of {wait.subject} has not arrived."
        elif wait.reading is None:
            summary = f"the server has not confirmed that the cache of {wait.subject} is up to date."
        else:
            summary = f"the watch has not delivered changes to {wait.subject} that the server already has."
        objects = list(filter(wait.matches_fields, self._store.covered_by(wait.wanted)))
        return Standing(summary, total=len(objects), objects=objects, trouble=trouble)

    def _timeout(self, wait: Wait, deadline: Deadline) -> WaitTimeoutError:
        return timeout_error(self.standing(wait), deadline)


def timeout_error(standing: Standing, deadline: Deadline) -> WaitTimeoutError:
    error = WaitTimeoutError(
        standing.text(f"Timed out after {deadline.timeout:g} s"), objects=standing.objects
    )
    error.__cause__ = standing.trouble
    return error
