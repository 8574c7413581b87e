"""Handing the store's steps to subscribers."""

from __future__ import annotations

import abc
import copy
from collections.abc import Callable, Sequence
from typing import NamedTuple

from informers._base.errors import InformerError, StoppedError
from informers._base.threads import GrowingPool
from informers._base.time import Deadline
from informers._objects.resource import Resource
from informers._reflector.health import Health
from informers._selectors.selection import EVERYTHING, Selection
from informers._store.changes import Cause, Change, Step
from informers._store.indexes import BuiltInIndexes
from informers._store.store import Store

_FEW = 8


class Lease:
    """One handle's share of an informer. Its subscriptions end with it."""

    ended = False


class Subscription(abc.ABC):
    """The feed calls these with the store's lock held: they queue, wake, and return."""

    selection: Selection

    @property
    def is_abandoned(self) -> bool:
        """A finalizer cannot take locks, so it is the feed that then drops the subscription."""
        return False

    @abc.abstractmethod
    def deliver(self, step: Step) -> None:
        """The changes are as seen through the selection: entering it is an add, leaving it a delete."""

    @abc.abstractmethod
    def refuse(self, error: InformerError | None) -> None:
        """The first list cannot come until somebody acts. None takes that back."""

    @abc.abstractmethod
    def stop(self, error: StoppedError) -> None: ...

    def join(self, deadline: Deadline) -> None:  # noqa: B027
        """Wait for whatever `stop` set in motion. Called without the lock."""


class Feed:
    def __init__(
        self,
        store: Store,
        health: Health,
        namespace: str | None,
        is_hopeless: Callable[[InformerError], bool],
        retry_soon: Callable[[], None],
    ) -> None:
        self.ended = False
        self.store = store
        self.health = health
        self.namespace = namespace
        self._is_hopeless = is_hopeless
        self._retry_soon = retry_soon
        self._was_refused = False
        # By the name that they select, so that an event costs nothing for waits on other names.
        self._subscribers: dict[str | None, dict[Subscription, Lease]] = {}
        store.listener = self

    @property
    def has_audience(self) -> bool:
        return None in self._subscribers

    def followers(self) -> list[Subscription]:
        """The subscribers that select no one name. It takes no lock."""
        return list(self._subscribers.get(None, ()))

    def subscribe(self, subscription: Subscription, lease: Lease) -> None:
        with self.store.lock:
            if self.ended or lease.ended:
                raise _stopped_error(self.health.subject)
            self._subscribers.setdefault(subscription.selection.name, {})[subscription] = lease
            if self.store.position is not None:
                self.send_everything(subscription, Cause.SNAPSHOT)
            elif self._was_refused:
                self._retry_soon()  # rather than repeat a refusal that may have been put right since

    def unsubscribe(self, subscription: Subscription) -> None:
        with self.store.lock:
            name = subscription.selection.name
            group = self._subscribers.get(name, {})
            if group.pop(subscription, None) and not group:
                del self._subscribers[name]

    def send_everything(self, subscription: Subscription, cause: Cause) -> None:
        with self.store.lock:
            if position := self.store.position:
                resources = self.store.covered_by(subscription.selection)
                changes = [Change(resource._identity.key, None, resource) for resource in resources]
                subscription.deliver(Step(position, cause, changes))

    def send_position(self, subscription: Subscription) -> None:
        """Subscribers hear nothing of bookmarks and of objects outside their selection, unless they ask."""
        with self.store.lock:
            if position := self.store.position:
                subscription.deliver(Step(position, Cause.WATCH, ()))

    def end(self, lease: Lease | None) -> list[Subscription]:
        """Stop a lease's subscriptions, or with None all, and return them."""
        with self.store.lock:
            (lease or self).ended = True
            stopped = [sub for sub, its_lease in self._everyone() if lease in (None, its_lease)]
            for subscription in stopped:
                self.unsubscribe(subscription)
                subscription.stop(_stopped_error(self.health.subject))
            return stopped

    def publish(self, step: Step) -> None:
        position, cause, changes = step.position, step.cause, step.changes
        is_event = cause is Cause.WATCH
        if not is_event:
            audience = [subscription for subscription, _ in self._everyone()]
        elif changes:  # all of one name
            named = self._subscribers.get(changes[0].key.rpartition("/")[2], ())
            audience = [*self._subscribers.get(None, ()), *named]
        else:
            return
        narrow = _narrower(changes) if len(changes) > _FEW and len(audience) > _FEW else None
        for subscription in audience:
            selection = subscription.selection
            if subscription.is_abandoned:
                self.unsubscribe(subscription)
            elif selection is EVERYTHING:
                subscription.deliver(step)
            elif (seen := _seen_through(selection, narrow(selection) if narrow else changes)) or not is_event:
                subscription.deliver(Step(position, cause, seen))

    def stalled(self, error: InformerError) -> None:
        self._was_refused = self._is_hopeless(error)
        for subscription, _ in self._everyone():
            # A copy each, as raising an exception writes its traceback into it.
            subscription.refuse(copy.copy(error) if self._was_refused else None)

    def _everyone(self) -> list[tuple[Subscription, Lease]]:
        return [entry for group in self._subscribers.values() for entry in group.items()]


class Audience(NamedTuple):
    """What one handle's subscribers follow: a feed for each of its namespaces."""

    subject: str
    feeds: Sequence[Feed]
    lease: Lease
    pool: GrowingPool

    @property
    def trouble(self) -> InformerError | None:
        return next(filter(None, (feed.health.error for feed in self.feeds)), None)

    def stopped_error(self) -> StoppedError:
        return _stopped_error(self.subject)

    def reporter(self, callback: str) -> Callable[[BaseException, Resource], None]:
        """It reports to the cache that the object came from."""
        reporters = {feed.namespace: feed.health.reporter(callback) for feed in self.feeds}

        def report(error: BaseException, resource: Resource) -> None:
            (reporters.get(resource._identity.namespace) or reporters[None])(error, resource)

        return report


def _stopped_error(subject: str) -> StoppedError:
    return StoppedError(f"The informer for {subject} was closed.")


def _narrower(changes: Sequence[Change]) -> Callable[[Selection], Sequence[Change]]:
    """Finds the changes that may concern a selection, so that not everyone looks at a whole relist."""
    index = BuiltInIndexes()
    for number, change in enumerate(changes):
        for resource in (change.old, change.new):
            if resource is not None:
                index.update(str(number), None, resource._identity)

    def narrow(selection: Selection) -> Sequence[Change]:
        numbers = index.candidates(selection)
        return changes if numbers is None else [changes[number] for number in sorted(set(map(int, numbers)))]

    return narrow


def _seen_through(selection: Selection, changes: Sequence[Change]) -> Sequence[Change]:
    def if_covered(resource: Resource | None) -> Resource | None:
        return resource if resource is not None and selection.covers(resource._identity) else None

    seen = []
    for change in changes:
        old, new = if_covered(change.old), if_covered(change.new)
        if old is change.old and new is change.new:
            seen.append(change)
        elif old is not None or new is not None:
            seen.append(Change(change.key, old, new, final=old))
    return seen
