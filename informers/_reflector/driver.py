"""The thread that does what the rules say, and passes on what arrives."""

from __future__ import annotations

import contextlib
import math
import random
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

from informers._base.config import InformerConfig
from informers._base.errors import ApiError, InformerError, TransportError, needs_a_person
from informers._base.log import log
from informers._base.threads import Timers, daemon, join
from informers._base.time import Backoff, Deadline
from informers._connection.interrupt import Interrupted, Interrupter
from informers._connection.transport import Silence, Transport
from informers._objects.identity import Identity, is_older
from informers._objects.resource import Resource
from informers._reflector import rules
from informers._reflector.health import Health, MissedChanges
from informers._reflector.rules import Ending
from informers._wire.collection import Collection
from informers._wire.listing import Lister, Listing
from informers._wire.replies import is_expired, is_unreachable, requested_delay
from informers._wire.watching import Arrival, Bookmark, WatchEvent, streaming_list, watch

# How long a small read may stay unanswered at its first try.
FIRST_PATIENCE = 10.0
# While anyone waits, a quiet watch ends by itself before it would be cut for silence. The server then sends
# a bookmark first; without those our version would expire, and the wait lose states to a relist.
_TERM_WHILE_AWAITED = 8.0
# However many callers ask, a failing request is not repeated faster than this.
_SHORTEST_PAUSE = 0.2


class Sink(Protocol):
    """Where a driver puts what it learns."""

    @property
    def version(self) -> str | None: ...

    @property
    def epoch(self) -> int: ...

    @property
    def is_followed(self) -> bool:
        """Whether the objects of events will be read at once."""

    def held(self, key: str) -> Resource | None: ...

    def holds_exactly(self, identities: Sequence[Identity]) -> bool: ...

    def replace(self, listing: Listing[Resource], *, rewound: bool) -> None: ...

    def apply(self, event: WatchEvent) -> bool:
        """False if the event is out of order and was not applied."""

    def advance(self, version: str) -> None: ...

    def stalled(self, error: InformerError) -> None: ...


@dataclass
class _Pause:
    """A delay that may be cut short."""

    error: InformerError
    began: float
    is_hurried: bool = False


def patience(failures: int, config: InformerConfig) -> float:
    """Short at first, to get off a dead connection; then longer, in case the server is just slow."""
    return min(FIRST_PATIENCE * (1 << min(failures, 10)), config.idle_timeout)


class Driver:
    def __init__(
        self,
        transport: Transport,
        collection: Collection,
        config: InformerConfig,
        sink: Sink,
        health: Health,
        timers: Timers,
    ) -> None:
        self.is_awaited = False
        self._timers = timers
        self._transport = transport
        self._collection = collection
        self._config = config
        self._sink = sink
        self._health = health
        self._thread = daemon(self._run, f"watch-{collection.kind.type}")
        self._lock = threading.RLock()
        self._interrupter = Interrupter()
        self._stopped = False
        self._has_hurried = False
        self._reason_to_start_over: tuple[int, str] | None = None
        self._pause: _Pause | None = None
        self._watch_heard_at: float | None = None
        self._replaced_as = Ending.SILENT

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            self._interrupter.interrupt()

    def join(self, deadline: Deadline) -> None:
        join(self._thread, deadline)

    def replace_watch(self, *, if_silent_for: float, reason: Ending) -> None:
        with self._lock:
            heard_at = self._watch_heard_at
            if heard_at is not None and time.monotonic() - heard_at >= if_silent_for:
                self._replaced_as = reason
                self._interrupter.interrupt()

    def retry_soon(self) -> None:
        """Cut short the delay after a failed read: somebody needs the answer, or knows that it changed."""
        with self._lock:
            pause = self._pause
            if pause is None or pause.is_hurried:
                return
            # A server that cannot manage the list gets one extra try, however many waits there are.
            if needs_a_person(pause.error) or is_unreachable(pause.error) or not self._has_hurried:
                pause.is_hurried = self._has_hurried = True
                delay = pause.began + _SHORTEST_PAUSE - time.monotonic()
                self._timers.after(max(delay, 0), self._interrupter.interrupt)

    def reconnect(self, *, if_paused_for: float) -> None:
        """The same, but only where the server could not be reached, and so trying costs it nothing."""
        with self._lock:
            pause = self._pause
            if pause and is_unreachable(pause.error) and time.monotonic() - pause.began >= if_paused_for:
                self._interrupter.interrupt()

    def start_over(self, epoch: int, why: str) -> None:
        """List again and believe the result, because what the cache had in this epoch is wrong."""
        with self._lock:
            if epoch == self._sink.epoch and not self._reason_to_start_over:
                self._reason_to_start_over = epoch, why
                if self._watch_heard_at is not None or self._pause:
                    self._interrupter.interrupt()

    def _run(self) -> None:
        reflector = rules.Reflector(self._config, Backoff().after)
        while not self._stopped:
            with contextlib.suppress(Interrupted):
                action = reflector.plan.action
                outcome = self._perform(action)
                plan = reflector.advance(outcome)
                if why := rules.why_cache_is_wrong(action, outcome, plan):
                    log.warning("%s: listing again, as %s", self._health.subject, why)
                if isinstance(outcome, rules.Failed | rules.Watched) and outcome.error and not self._stopped:
                    self._pause_after(action, outcome.error, plan)

    def _pause_after(self, action: rules.Action, error: InformerError, plan: rules.Plan) -> None:
        with self._lock:
            interrupter = self._next_interrupter()
            if not isinstance(action, rules.Watch) and not requested_delay(error):
                self._pause = _Pause(error, time.monotonic())
        if isinstance(action, rules.List) and action.streamed:
            log.info("%s: listing in pages instead of a stream. %s", self._health.subject, error)
        else:
            self._health.failed(error, routine=not plan.delay and not isinstance(error, MissedChanges))
            self._sink.stalled(error)
        interrupter.sleep(plan.delay)

    def _next_interrupter(self) -> Interrupter:
        with self._lock:
            if self._stopped:
                raise Interrupted
            self._interrupter, self._pause = Interrupter(), None
            return self._interrupter

    def _perform(self, action: rules.Action) -> rules.Outcome:
        with self._lock:
            interrupter = self._next_interrupter()
            reason, self._reason_to_start_over = self._reason_to_start_over, None
            self._watch_heard_at = time.monotonic() if isinstance(action, rules.Watch) else None
        if reason and reason[0] == self._sink.epoch:
            return rules.WentBack(reason[1])
        try:
            if isinstance(action, rules.Watch):
                return self._watch(action, interrupter)
            if isinstance(action, rules.List):
                return self._list(action, interrupter)
            if isinstance(action, rules.Audit):
                return self._audit(action, interrupter)
            version = self._lister(interrupter, patience(action.failures, self._config)).current_version()
            self._health.heard()
            return rules.Read(version)
        except InformerError as error:
            return rules.Failed(error)
        except Exception as error:
            # The thread must outlive even our own bugs, or the cache would go stale without a sign.
            log.debug("%s: unexpected error", self._health.subject, exc_info=True)
            failure = InformerError(f"Unexpected {type(error).__name__} in the informer. Please report it.")
            failure.__cause__ = error
            return rules.Failed(failure)

    def _lister(self, interrupter: Interrupter, timeout: float) -> Lister:
        return Lister(self._collection, interrupter, self._config.page_size, timeout)

    def _audit(self, action: rules.Audit, interrupter: Interrupter) -> rules.Outcome:
        then = self._lister(interrupter, self._config.idle_timeout).identities(exactly_at=action.version)
        if self._sink.holds_exactly(then.items) or action.version not in (None, then.version):
            if action.version is None:
                self._health.recovered(proven=True)
            return rules.Read(then.version)
        if action.version is not None:
            return rules.WentBack()
        raise MissedChanges(
            f"Watches of {self._collection.kind.type} delivered nothing while objects changed. "
            "Does a proxy buffer replies? The cache is only as new as its last list."
        )

    def _list(self, action: rules.List, interrupter: Interrupter) -> rules.Outcome:
        version, held = action.not_older_than, self._sink.held
        if action.streamed:
            # Half, so that pages can still arrive before a reader gives up.
            time_limit = max(self._config.sync_timeout / 2, 1.0)
            listing = streaming_list(self._collection, interrupter, version, held, time_limit=time_limit)
        else:
            try:
                listing = self._lister(interrupter, self._config.idle_timeout).objects(version, held=held)
            except ApiError as error:
                if error.status == 404:
                    self._forget_if_kind_is_gone(interrupter)
                raise
        if listing.version in ("", "0"):
            # A watch from no version starts from now, and would miss what was deleted in between.
            raise TransportError(
                f"The list of {self._collection.kind.type} has no resourceVersion to watch from."
            )
        self._health.heard()
        if not is_older(listing.version, action.not_older_than or ""):
            self._health.listed()
            self._sink.replace(listing, rewound=action.rewound)
        return rules.Read(listing.version)

    def _forget_if_kind_is_gone(self, interrupter: Interrupter) -> None:
        version = self._sink.version
        with contextlib.suppress(InformerError):  # the 404 is the better thing to report
            if version and not self._sink.holds_exactly(()) and self._collection.kind_is_gone(interrupter):
                self._sink.replace(Listing([], version), rewound=False)

    def _watch(self, action: rules.Watch, interrupter: Interrupter) -> rules.Watched:
        config = self._config
        longest = min(config.watch_timeout, _TERM_WHILE_AWAITED if self.is_awaited else math.inf)
        term = math.ceil(longest * random.uniform(0.9, 1.0))
        opened_at = self._watch_heard_at
        started, events_before = time.monotonic(), self._health.events
        error: InformerError | None = None
        try:
            with watch(
                self._collection,
                interrupter,
                action.version,
                term=term,
                header_timeout=config.first_watch_timeout if action.first else config.idle_timeout,
                idle_timeout=config.idle_timeout,
                will_be_read=lambda: self._sink.is_followed,
            ) as arrivals:
                self._health.connected()
                self._has_hurried = False
                ending = self._follow(arrivals, started + term)
        except (Interrupted, Silence) as interruption:
            ending = self._replaced_as if isinstance(interruption, Interrupted) else Ending.IDLE
            if ending is not Ending.LAGGING and self._watch_heard_at == opened_at:
                ending = Ending.MUTE
            self._transport.drop_idle_connections()
        except InformerError as failure:
            ending, error = Ending.EARLY, failure
        finally:
            steady = self._health.is_steady
            self._health.disconnected()
            with self._lock:
                self._watch_heard_at, self._replaced_as = None, Ending.SILENT
        # An ERROR event may be long in coming, and a lagging watch stays open: time shows nothing there.
        stayed_open = steady and ending is not Ending.LAGGING and type(error) in (type(None), TransportError)
        # A few events do not make up for the cost of the list that these endings lead to.
        costly = ending is Ending.DISORDERED or is_expired(error)
        fruitful = stayed_open or (self._health.events > events_before and (steady or not costly))
        if fruitful:
            self._health.recovered(proven=ending is Ending.TERM)
        if ending is Ending.DISORDERED:
            error = TransportError(f"The watch of {self._collection.kind.type} sent events out of order.")
        elif ending is Ending.EARLY and not fruitful and not error:
            error = TransportError(
                f"The watch of {self._collection.kind.type} was accepted and closed at once."
            )
        return rules.Watched(self._sink.version or action.version, ending, fruitful, error)

    def _follow(self, arrivals: Iterator[Arrival], term_ends: float) -> Ending:
        for arrival in arrivals:
            self._watch_heard_at = time.monotonic()
            self._health.heard()
            if isinstance(arrival, Bookmark):
                self._sink.advance(arrival.resource_version)
                if self._health.is_steady:
                    self._health.recovered(proven=True)
                continue
            for event in arrival:
                before = self._sink.version
                if not self._sink.apply(event):
                    return Ending.DISORDERED
                if self._sink.version != before:
                    self._health.received()
        # The server starts its clock after ours, so a watch that ran its term never ends before this.
        return Ending.TERM if time.monotonic() >= term_ends - 0.1 else Ending.EARLY
