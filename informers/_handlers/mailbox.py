"""The steps of one or more caches, as a queue of events that one reader takes out."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Iterable, Sequence

from informers._base.errors import ConfigError, InformerError, StoppedError
from informers._base.forks import this_process
from informers._base.log import Throttle, log
from informers._base.pausing import Pausing, Sleepers, Wake
from informers._base.time import Deadline
from informers._handlers.backlog import Backlog
from informers._handlers.event import Event, events_of
from informers._selectors.selection import Selection
from informers._store.changes import Cause, Step
from informers._subscriptions.feed import Audience, Feed, Subscription

DEFAULT_MAX_BACKLOG = 10_000


class Mailbox:
    def __init__(self, audience: Audience, selection: Selection, max_backlog: int, name: str) -> None:
        if type(max_backlog) is not int or max_backlog < 1:
            raise ConfigError(f"max_backlog must be a whole number from 1, not {max_backlog!r}.")
        self.audience = audience
        self.name = name
        self.process = this_process()
        self.stopped: StoppedError | None = None
        self.is_abandoned: Callable[[], bool] = lambda: False
        self.on_stop: Callable[[], None] = lambda: None
        self.join_reader: Callable[[Deadline], None] = lambda deadline: None
        self.is_read_here: Callable[[], bool] = lambda: False
        self._lock = threading.RLock()
        self._reader = Sleepers()
        self._awaiting_replay = Sleepers()
        self._backlog = Backlog(max_backlog)
        self._inlets = [_Inlet(self, feed, selection) for feed in audience.feeds]
        self._unlisted: dict[_Inlet, InformerError | None] = dict.fromkeys(self._inlets)
        """Those whose first list has yet to come, and why it cannot if somebody must act."""
        self._replayed = False
        self._began_merging = False
        self._throttle = Throttle()

    @property
    def pending(self) -> int:
        return len(self._backlog)

    @property
    def merges(self) -> int:
        return self._backlog.merges

    def open(self) -> None:
        try:
            for inlet in self._inlets:
                inlet.feed.subscribe(inlet, self.audience.lease)
        except StoppedError as error:
            self.close(error)
            raise

    def close(self, error: StoppedError) -> None:
        if not self.process.is_parent:
            for inlet in self._inlets:
                inlet.feed.unsubscribe(inlet)
            self._stop(error)

    def resync(self) -> None:
        for inlet in self._inlets:
            inlet.feed.send_everything(inlet, Cause.RESYNC)

    def poll(self) -> Event | None:
        """Asking for an event says that the one before has been dealt with."""
        self.process.require_own(self.name)
        if self._began_merging:  # logged here, as delivering holds the store's lock
            self._began_merging = False
            if self._throttle.allows():
                about = self.audience.subject, self.name, self._backlog.limit
                log.warning("%s: %s fell over %d events behind, and they are being merged", *about)
        with self._lock:
            if self.stopped:
                raise copy.copy(self.stopped)
            if not self._replayed and not self._unlisted and not self._backlog.is_replaying:
                self._replayed = True
                self._awaiting_replay.wake()
            return self._backlog.take() if self._backlog else None

    def take(self, wake: Wake, deadline: Deadline, *, raise_refusal: bool) -> Pausing[Event | None]:
        """None at the deadline."""
        with self._reader.joined_by(wake):
            while True:
                if raise_refusal:
                    self._raise_trouble()
                if (event := self.poll()) or deadline.passed:
                    return event
                yield deadline.remaining

    @property
    def blocking_would_hang(self) -> bool:
        """Whether to wait for the replay on this thread is to keep it from happening."""
        return self.is_read_here() and not self._replayed and not self.stopped

    def until_replayed(self, wake: Wake, deadline: Deadline) -> Pausing[bool]:
        with self._awaiting_replay.joined_by(wake):
            while True:
                self._raise_trouble()
                if self._replayed or deadline.passed:
                    return self._replayed
                yield deadline.remaining

    def _raise_trouble(self) -> None:
        self.process.require_own(self.name)
        with self._lock:
            if trouble := self.stopped or next(filter(None, self._unlisted.values()), None):
                raise copy.copy(trouble)

    def _deliver(self, inlet: _Inlet, step: Step) -> None:
        with self._lock:
            if self.stopped:
                return
            backlog = self._backlog
            was_merging, merges = backlog.is_merging, backlog.merges
            if step.cause is Cause.SNAPSHOT:
                del self._unlisted[inlet]
                backlog.replay(events_of(step))
            elif step.cause is not Cause.RESYNC:
                for event in events_of(step):
                    backlog.add(event)
            elif not backlog.has_changes:  # or else it would show states that those have yet to reach
                backlog.replay(events_of(step))
            self._began_merging |= backlog.is_merging and not was_merging
            inlet.feed.health.merges += backlog.merges - merges
        self._reader.wake()

    def _refuse(self, inlet: _Inlet, error: InformerError | None) -> None:
        with self._lock:
            self._unlisted[inlet] = error
        self._wake_all()

    def _stop(self, error: StoppedError) -> None:
        with self._lock:
            if self.stopped:
                return
            self.stopped = error
            self._backlog.clear()
        self._wake_all()
        self.on_stop()

    def _wake_all(self) -> None:
        self._reader.wake()
        self._awaiting_replay.wake()


class _Inlet(Subscription):
    def __init__(self, mailbox: Mailbox, feed: Feed, selection: Selection) -> None:
        self.mailbox = mailbox
        self.feed = feed
        self.selection = selection

    @property
    def is_abandoned(self) -> bool:
        return self.mailbox.is_abandoned()

    def deliver(self, step: Step) -> None:
        self.mailbox._deliver(self, step)

    def refuse(self, error: InformerError | None) -> None:
        self.mailbox._refuse(self, error)

    def stop(self, error: StoppedError) -> None:
        self.mailbox._stop(error)

    def join(self, deadline: Deadline) -> None:
        self.mailbox.join_reader(deadline)


def mailboxes_of(feeds: Iterable[Feed]) -> Sequence[Mailbox]:
    inlets = (each for feed in feeds for each in feed.followers() if isinstance(each, _Inlet))
    return list(dict.fromkeys(inlet.mailbox for inlet in inlets if not inlet.is_abandoned))
