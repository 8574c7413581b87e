"""Making a FakeCluster misbehave."""

from __future__ import annotations

import contextlib
import math
from dataclasses import dataclass
from http import HTTPStatus

from informers._base.errors import ConfigError, StoppedError, WaitTimeoutError
from informers._base.text import quoted
from informers._base.time import Duration
from informers._base.time import seconds as checked_seconds
from informers._runtime.clock import Deadline
from informers._runtime.pausing import LONGEST_SLEEP
from informers.testing._fake.errors import StatusError
from informers.testing._fake.filters import RequestFilter, kinds_called
from informers.testing._fake.state import State
from informers.testing._fake.targets import Target, Verb
from informers.testing._fake.watches import Hold, Watches
from informers.testing._fault import Fault, checked_times

_REASONS = {410: "Expired", 422: "Invalid", 500: "InternalError", 504: "Timeout"}


@dataclass(eq=False)
class _Failure:
    wanted: RequestFilter
    error: StatusError
    times: float
    hits: int = 0


class Faults:
    """Injects faults into a FakeCluster. `resource` is a name as in kubectl, or None for every kind."""

    def __init__(self, state: State, watches: Watches) -> None:
        self._state = state
        self._lock = state.storage.lock
        self._watches = watches
        self._failures: list[_Failure] = []

    def fail_next(
        self,
        status: int,
        *,
        verb: Verb | None = None,
        resource: str | None = None,
        namespace: str | None = None,
        name: str | None = None,
        times: int | None = 1,
        retry_after: int | None = None,
        reason: str | None = None,
        message: str = "the test asked for this request to fail",
    ) -> Fault:
        """Refuse the next such requests, which then have no effect. `times=None` means all of them."""
        if not isinstance(status, int) or status not in {known for known in HTTPStatus if known >= 400}:
            raise ConfigError(f"status must be an HTTP error like 409 or 503, not {quoted(status)}.")
        if retry_after is not None and (type(retry_after) is not int or retry_after < 1):
            raise ConfigError(
                f"retry_after must be whole seconds from 1, as HTTP has it, not {quoted(retry_after)}."
            )
        reason = reason or _REASONS.get(status) or HTTPStatus(status).name.title().replace("_", "")
        error = StatusError(
            int(status), reason, message, {"retryAfterSeconds": retry_after} if retry_after else None
        )
        with self._lock:
            wanted = RequestFilter.of(self._state.registry, verb, resource, namespace, name)
            failure = _Failure(wanted, error, checked_times(times) or math.inf)
            self._failures.append(failure)
        return Fault(lambda: self._remove(failure), lambda: failure.hits)

    def compact(self) -> None:
        """Compact the history. Open watches continue, but resuming a watch or a list gets 410 Gone."""
        with self._lock:
            storage = self._state.storage
            storage.version += 1  # as the real compactor writes a key of its own
            for resource in {*storage.kind_stores, *(served.resource for served in self._state.registry)}:
                storage.forget_history(resource)

    def cut_watches(
        self, resource: str | None = None, *, cleanly: bool = False, timeout: Duration | None = 10
    ) -> int:
        """Break the open watches, or end them as a timeout does, and say how many there were.

        An informer opens its watch a moment after it has synced, so this first waits for there to be one.
        """
        deadline = Deadline(timeout)
        with self._lock:
            name = self._resource(resource)
            while not (watches := self._watches.lasting(name)):
                if self._state.storage.is_closed:
                    raise StoppedError("This FakeCluster was closed.")
                if deadline.passed:
                    raise WaitTimeoutError(
                        f"Timed out after {deadline.timeout:g} s: nobody watches {name or 'anything'}."
                    )
                self._lock.wait(min(deadline.remaining, LONGEST_SLEEP))
            for watch in watches:
                self._watches.drop(watch, cleanly=cleanly)
        return len(watches)

    def stall_watches(self, resource: str | None = None) -> Fault:
        """Hold back the events of all watches, including new ones, until this is removed."""
        return self._hold(resource, math.inf)

    def delay_watches(self, seconds: Duration, resource: str | None = None) -> Fault:
        """Delay every event by this long."""
        return self._hold(resource, checked_seconds(seconds, "seconds"))

    def clear(self) -> None:
        """Remove all faults."""
        with self._lock:
            self._failures.clear()
            for hold in list(self._watches.holds):
                self._watches.release(hold)

    def _resource(self, text: str | None) -> str | None:
        return None if text is None else kinds_called(self._state.registry, text)[0].resource

    def _hold(self, resource: str | None, delay: float) -> Fault:
        with self._lock:
            hold = Hold(self._resource(resource), delay)
            self._watches.holds.append(hold)
        return Fault(lambda: self._remove(hold), lambda: hold.hits)

    def _remove(self, fault: _Failure | Hold) -> None:
        with self._lock, contextlib.suppress(ValueError):
            if isinstance(fault, Hold):
                self._watches.release(fault)
            else:
                self._failures.remove(fault)

    def _error_for(self, target: Target) -> StatusError | None:
        for failure in self._failures:
            if failure.wanted.matches(target):
                failure.hits += 1
                if failure.hits == failure.times:
                    self._failures.remove(failure)
                return failure.error
        return None
