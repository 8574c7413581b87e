"""A subscription whose steps are taken out as events, by one thread."""

from __future__ import annotations

import copy
import threading

from informers._base.errors import ConfigError, InformerError, StoppedError
from informers._base.log import log
from informers._base.time import Deadline
from informers._handlers.backlog import Backlog
from informers._handlers.event import Event, events_of
from informers._reflector.health import Throttle
from informers._selectors.selection import Selection
from informers._store.changes import Cause, Step
from informers._subscriptions.feed import Subscription

DEFAULT_MAX_BACKLOG = 10_000


class Mailbox(Subscription):
    def __init__(self, selection: Selection, max_backlog: int, owner: str) -> None:
        if type(max_backlog) is not int or max_backlog < 1:
            raise ConfigError(f"max_backlog must be a whole number from 1, not {max_backlog!r}.")
        self.selection = selection
        self.stopped: StoppedError | None = None
        self._owner = owner
        self._lock = threading.RLock()  # taken directly, as `with` a Condition costs four times as much
        self._changed = threading.Condition(self._lock)
        self._backlog = Backlog(max_backlog)
        self._refusal: InformerError | None = None
        self._has_snapshot = False
        self._replayed = False
        self._began_merging = False
        self._throttle = Throttle()

    @property
    def pending(self) -> int:
        with self._lock:
            return len(self._backlog)

    def deliver(self, step: Step) -> None:
        with self._lock:
            backlog = self._backlog
            was_merging = backlog.is_merging
            if step.cause is Cause.SNAPSHOT:
                self._has_snapshot, self._refusal = True, None
                backlog.replay(events_of(step))
            elif step.cause is not Cause.RESYNC:
                for event in events_of(step):
                    backlog.add(event)
            elif not backlog:  # or else it would show states that the pending events have yet to reach
                backlog.replay(events_of(step))
            self._changed.notify_all()
            self._began_merging |= backlog.is_merging and not was_merging

    def refuse(self, error: InformerError | None) -> None:
        with self._lock:
            self._refusal = error
            self._changed.notify_all()

    def stop(self, error: StoppedError) -> None:
        with self._lock:
            self.stopped = error
            self._backlog.clear()
            self._changed.notify_all()

    def take(self, deadline: Deadline, *, raise_refusal: bool) -> Event | None:
        """None at the deadline. Asking for an event says that the one before has been dealt with."""
        if self._began_merging:  # logged here, as `deliver` holds the store's lock
            self._began_merging = False
            if self._throttle.allows():
                log.warning(
                    "%s fell over %d events behind, and they are being merged",
                    self._owner,
                    self._backlog.limit,
                )
        with self._lock:
            while True:
                if self.stopped or self._refusal:
                    self._raise_trouble(raise_refusal)
                if not self._replayed and self._has_snapshot and not self._backlog.is_replaying:
                    self._replayed = True
                    self._changed.notify_all()
                if self._backlog:
                    return self._backlog.take()
                if deadline.passed:
                    return None
                self._changed.wait(deadline.next_sleep)

    def wait_until_replayed(self, deadline: Deadline) -> bool:
        with self._lock:
            self._changed.wait_for(
                lambda: self._replayed or self.stopped or self._refusal, deadline.remaining
            )
            self._raise_trouble(True)
            return self._replayed

    def _raise_trouble(self, raise_refusal: bool) -> None:
        if trouble := self.stopped or (self._refusal if raise_refusal else None):
            raise copy.copy(trouble)
