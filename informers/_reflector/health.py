"""An informer's status, and its few lines of log."""

from __future__ import annotations

import contextlib
import copy
import threading
import time
from collections.abc import Callable
from datetime import UTC, datetime

from informers._base.errors import InformerError, TransportError
from informers._base.log import Throttle, log
from informers._reflector.status import InformerStatus

# A watch that stays open this long works. One that is accepted and then dropped ends well before.
STEADY_AFTER = 0.5


class MissedChanges(TransportError):
    """The one trouble that a watch does not disprove by staying open."""


class Health:
    """Written by the driver's thread, except for callback errors; read by anyone."""

    def __init__(self, subject: str, on_error: Callable[[BaseException], None]) -> None:
        self.subject = subject
        self.events = 0
        self.merges = 0
        self._on_error = on_error
        self._failing_since = 0.0
        self._lists = self._watches = self._errors = self._callback_errors = 0
        self._last_contact: float | None = None
        self._connected_at: float | None = None
        self._error: InformerError | None = None
        self._failures_in_outage = 0
        self._warned = False
        self._throttle = Throttle()
        self._callback_error: BaseException | None = None
        self._callback_lock = threading.Lock()

    @property
    def error(self) -> InformerError | None:
        error = self._error
        return None if self.is_steady and not isinstance(error, MissedChanges) else error

    @property
    def is_steady(self) -> bool:
        connected_at = self._connected_at
        return connected_at is not None and time.monotonic() - connected_at >= STEADY_AFTER

    def status(self, version: str | None, objects: int, backlog: int) -> InformerStatus:
        contact, error = self._last_contact, self.error
        return InformerStatus(
            synced=version is not None,
            connected=self._connected_at is not None,
            resource_version=version,
            last_contact=datetime.fromtimestamp(contact, UTC) if contact else None,
            last_error=error,
            failing_for=time.monotonic() - self._failing_since if error else 0.0,
            objects=objects,
            backlog=backlog,
            merges=self.merges,
            last_callback_error=self._callback_error,
            lists=self._lists,
            watches=self._watches,
            events=self.events,
            errors=self._errors,
            callback_errors=self._callback_errors,
        )

    def heard(self) -> None:
        self._last_contact = time.time()

    def listed(self) -> None:
        self._lists += 1
        if self._lists == 1:
            self.recovered(proven=True)

    def connected(self) -> None:
        self._watches += 1
        self.heard()
        self._connected_at = time.monotonic()

    def received(self) -> None:
        self.events += 1
        self.recovered(proven=True)

    def disconnected(self) -> None:
        self._connected_at = None

    def failed(self, error: InformerError, *, routine: bool) -> None:
        """A `routine` failure is the first of its run and is retried at once, so it deserves no warning."""
        self._errors += 1
        self._failures_in_outage += 1
        if self._error is None:
            self._failing_since = time.monotonic()
        self._error = error
        if not routine:
            self._pass_on(copy.copy(error), f"From the informer for {self.subject}, which keeps trying.")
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

    def reporter(self, callback: str) -> Callable[[BaseException, object], None]:
        """A function that reports what `callback` raised for an object."""
        throttle = Throttle()

        def report(error: BaseException, resource: object) -> None:
            with self._callback_lock:
                self._callback_errors += 1
                self._callback_error = error
                allowed = throttle.allows()
            if allowed:
                log.error("%s: %s raised for %r", self.subject, callback, resource, exc_info=error)
            self._pass_on(error, f"From the {callback} of the informer for {self.subject}.")

        return report

    def _pass_on(self, error: BaseException, note: str) -> None:
        with contextlib.suppress(AttributeError, TypeError):  # a user's own exception may be frozen
            if note not in getattr(error, "__notes__", ()):
                error.add_note(note)
        self._on_error(error)
