"""Starting, running and ending the waits of one shared informer."""

from __future__ import annotations

from informers._base.errors import WaitTimeoutError
from informers._base.threads import GrowingPool
from informers._base.time import Deadline
from informers._objects.resource import Resource
from informers._reflector.health import Health
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection
from informers._store.store import Store
from informers._subscriptions.feed import Feed, Lease
from informers._waits.freshness import Freshness
from informers._waits.future import ConditionFuture, PooledWait
from informers._waits.judges import Judge, some_of
from informers._waits.wait import OutOfTime, Wait


class Waiter:
    def __init__(
        self, scope: Scope, store: Store, feed: Feed, health: Health, freshness: Freshness, pool: GrowingPool
    ) -> None:
        self._scope = scope
        self._store = store
        self._feed = feed
        self._health = health
        self._freshness = freshness
        self._pool = pool

    def block(
        self, lease: Lease, wanted: Selection, judge: Judge, deadline: Deadline, *, fresh: bool
    ) -> list[Resource]:
        """The condition runs on the caller's thread, where it can hold up nobody else."""
        wait = Wait(self._scope, wanted, judge, self._freshness, fresh=fresh)
        wait.deadline = deadline
        try:
            self._start(wait, lease)
            while True:
                wait.woken.clear()
                result = wait.advance(lambda: deadline.passed)
                if result is not None:
                    return result
                if deadline.passed:
                    raise self._timeout(wait, deadline)
                wait.woken.wait(deadline.next_sleep)
        except OutOfTime:
            reason = f"the condition was still being checked on {wait.subject}."
        finally:
            self._release(wait)
        raise self._timeout(wait, deadline, reason)

    def inform(self, lease: Lease, wanted: Selection, judge: Judge, *, fresh: bool) -> ConditionFuture:
        wait = PooledWait(
            self._scope,
            wanted,
            judge,
            self._freshness,
            fresh=fresh,
            pool=self._pool,
            release=self._release,
            explain_timeout=self._timeout,
        )
        self._start(wait, lease)
        if wait.future.done():
            self._release(wait)  # it may have been settled before it was fully registered
        return wait.future

    def _start(self, wait: Wait, lease: Lease) -> None:
        # In this order, so that the wait has every state from the read's position on.
        self._feed.subscribe(wait, lease)
        self._freshness.add(wait)

    def _release(self, wait: Wait) -> None:
        self._feed.unsubscribe(wait)
        self._freshness.remove(wait)

    def _timeout(self, wait: Wait, deadline: Deadline, reason: str | None = None) -> WaitTimeoutError:
        objects = list(filter(wait.matches_fields, self._store.covered_by(wait.wanted)))
        if reason is not None:
            pass
        elif self._store.position is None:
            reason = f"the first list of {wait.subject} has not arrived."
        elif not wait.armed and wait.reading is None:
            reason = f"the server has not confirmed that the cache of {wait.subject} is up to date."
        elif not wait.armed:
            reason = f"the watch has not delivered changes to {wait.subject} that the server already has."
        elif isinstance(wait, PooledWait):  # its own state belongs to another thread
            keys = some_of(resource._identity.key for resource in objects)
            reason = f"the predicate is not true of the {len(objects)} {wait.subject}{keys and ': '}{keys}."
        else:
            reason, objects = wait.shortfall()
        cause = self._health.error or wait.read_error
        trouble = f"\n{cause}" if cause else ""
        error = WaitTimeoutError(
            f"Timed out after {deadline.timeout:g} s: {reason}{trouble}", objects=objects
        )
        error.__cause__ = cause
        return error
