"""An informer's status as users see it, and the recorder that keeps it and writes its few lines of log."""

from __future__ import annotations

import contextlib
import copy
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from informers._base.errors import InformerError, TransportError, is_forbidden, tracebacks_to_notes
from informers._base.log import Throttle, log
from informers._cache.indexer import Report
from informers._objects.identity import version_number
from informers._runtime.runtime import Runtime

_COUNTERS = ("lists", "watches", "events", "errors", "callback_errors", "merges")


@dataclass(frozen=True, kw_only=True)
class InformerStatus:
    """A snapshot of an informer's health and counters, covering all who share its cache.

    With several namespaces it has the worst of their states and the sum of their counts.
    """

    synced: bool
    """Whether the first list has arrived."""
    connected: bool
    """Whether a watch is open."""
    resource_version: str | None
    last_contact: datetime | None
    """When the server last sent anything."""
    last_error: InformerError | None
    """The error that keeps the cache from being updated. None once a watch works again."""
    failing_for: float
    """For how many seconds there has been such an error."""
    last_callback_error: BaseException | None
    """The latest exception from a handler, an index function or a transform."""
    objects: int
    backlog: int
    """How many events are waiting for handlers and iterators."""
    lists: int
    watches: int
    events: int
    errors: int
    callback_errors: int
    merges: int
    """How many events were merged into others, for handlers that had fallen behind."""
    namespaces: Mapping[str, InformerStatus] = field(default_factory=dict, hash=False)
    """The status of each namespace that the informer was given."""


def combined(parts: Sequence[InformerStatus], backlog: int, namespaces: Sequence[str]) -> InformerStatus:
    """`backlog` is given, as one handler's is part of each status that it follows."""
    never, raised = datetime.min.replace(tzinfo=UTC), (part.last_callback_error for part in parts)
    return InformerStatus(
        synced=all(part.synced for part in parts),
        connected=all(part.connected for part in parts),
        resource_version=min((part.resource_version for part in parts), key=_age),
        last_contact=min((part.last_contact for part in parts), key=lambda contact: contact or never),
        last_error=next((part.last_error for part in parts if part.last_error), None),
        failing_for=max(part.failing_for for part in parts),
        last_callback_error=next((error for error in raised if error is not None), None),
        backlog=backlog,
        namespaces=dict(zip(namespaces, parts, strict=False)),
        **{name: sum(getattr(part, name) for part in parts) for name in ("objects", *_COUNTERS)},
    )


def _age(resource_version: str | None) -> int:
    return -1 if resource_version is None else version_number(resource_version) or 0


class MissedChanges(TransportError):
    """Watches delivered nothing while objects changed. A watch that stays open does not disprove this."""


@dataclass(eq=False)
class StatusRecorder:
    """Counts what happens to one shared informer or election, and reports its errors and its callbacks'."""

    subject: str
    _runtime: Runtime
    _on_error: Callable[[BaseException], None]
    _role: str = "informer"

    def __post_init__(self) -> None:
        self.lists = self.watches = self.events = self.errors = self.callback_errors = self.merges = 0
        self.event_times = deque[float](maxlen=4)
        """When the last few events came."""
        self.reports_forbidden = True
        """False while its only users are waits that have another way to go after a 403."""
        self.not_installed_at: float | None = None
        """While an optional kind is missing, when that was last seen."""
        self.was_missing = False
        """Whether the cache is empty because the server did not have the kind."""
        self.joined_at: float | None = None
        """For the informer of a namespace that joined later, when it did."""
        self._failing_since, self._failures_in_outage, self._warned = 0.0, 0, False
        self._last_contact: float | None = None
        self._connected_at: float | None = None
        self._error: InformerError | None = None
        self._callback_error: BaseException | None = None
        self._throttle, self._callback_lock = Throttle(), threading.Lock()

    @property
    def error(self) -> InformerError | None:
        error = self._error
        return None if self.is_stable and not isinstance(error, MissedChanges) else error

    @property
    def is_stable(self) -> bool:
        since, runtime = self._connected_at, self._runtime
        return since is not None and runtime.clock.now() - since >= runtime.timings.stable_watch

    def snapshot(self, resource_version: str | None, objects: int, backlog: int) -> InformerStatus:
        contact, error = self._last_contact, self.error
        return InformerStatus(
            synced=resource_version is not None,
            connected=self._connected_at is not None,
            resource_version=resource_version,
            last_contact=datetime.fromtimestamp(contact, UTC) if contact else None,
            last_error=error,
            failing_for=self._runtime.clock.now() - self._failing_since if error else 0.0,
            objects=objects,
            backlog=backlog,
            last_callback_error=self._callback_error,
            **{name: getattr(self, name) for name in _COUNTERS},
        )

    def record_contact(self) -> None:
        self._last_contact = time.time()

    def listed(self) -> None:
        self.lists += 1
        if self.lists == 1:
            self.recovered(proven=True)

    def connected(self) -> None:
        self.watches += 1
        self.record_contact()
        self._connected_at = self._runtime.clock.now()

    def received(self, *, is_news: bool) -> None:
        self._last_contact = now = time.time()
        if is_news:
            self.event_times.append(now)
            self.events += 1
            if self._error is not None:
                self.recovered(proven=True)

    def merged(self, count: int) -> None:
        with self._callback_lock:
            self.merges += count

    def disconnected(self) -> None:
        self._connected_at = None

    def failed(self, error: InformerError, *, routine: bool) -> None:
        """A `routine` failure is the first of its run and is retried at once, so it deserves no warning."""
        self.errors += 1
        self._failures_in_outage += 1
        if self._error is None:
            self._failing_since = self._runtime.clock.now()
        self._error = error
        routine = routine or (not self.reports_forbidden and is_forbidden(error))
        if not routine:
            self._pass_on(copy.copy(error), f"From the {self._role} for {self.subject}, which will retry.")
        if not routine and self._throttle.allows():
            self._warned = True
            log.warning("%s: %s (failure %d, still trying)", self.subject, error, self._failures_in_outage)
        else:
            log.debug("%s: %s", self.subject, error)

    def recovered(self, *, proven: bool) -> None:
        """`proven` says that something came through, and not just that a connection stood."""
        if self._error is not None and (proven or not isinstance(self._error, MissedChanges)):
            if self._warned:
                log.info("%s: working again after %d failures", self.subject, self._failures_in_outage)
            self._error, self._failures_in_outage, self._warned = None, 0, False

    def reporter(self, callback: str, shared: Throttle | None = None) -> Report:
        """A function that reports what `callback` raised for an object."""
        throttle = shared or Throttle()

        def report(error: BaseException, resource: object) -> None:
            if self._count_callback_error(error, throttle):
                log.error("%s: %s raised for %r", self.subject, callback, resource, exc_info=error)
            self._pass_on(error, f"From the {callback} of the informer for {self.subject}.")

        return report

    def left_behind(self, error: InformerError) -> None:
        """A new leader goes on without this cache. While the watch works, nothing else would report why."""
        log.warning("%s: work starts although this cache has not caught up. %s", self.subject, error)
        self._pass_on(copy.copy(error), f"From catching up with {self.subject}, which was skipped.")

    def listener_stopped(self, name: str, error: InformerError) -> None:
        self._count_callback_error(error, Throttle())
        log.error("%s: %s has stopped. %s", self.subject, name, error)
        self._pass_on(error, f"The {name} of the informer for {self.subject} has stopped.")

    def close(self) -> None:
        if self._callback_error is not None:
            tracebacks_to_notes(self._callback_error)

    def _count_callback_error(self, error: BaseException, throttle: Throttle) -> bool:
        """Returns whether it may be logged."""
        with self._callback_lock:
            self.callback_errors, self._callback_error = self.callback_errors + 1, error
            return throttle.allows()

    def _pass_on(self, error: BaseException, note: str) -> None:
        with contextlib.suppress(AttributeError, TypeError):  # a user's own exception may be frozen
            if note not in getattr(error, "__notes__", ()):
                error.add_note(note)
        self._on_error(error)
