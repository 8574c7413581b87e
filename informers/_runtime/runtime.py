"""The threads, timers and clock that one factory's informers share."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any

from informers._base.errors import StoppedError, drop_traceback
from informers._base.log import Throttle, log
from informers._base.time import Duration
from informers._runtime.cancel import Cancelled, CancelToken
from informers._runtime.clock import Clock, Deadline
from informers._runtime.loops import if_cancelled
from informers._runtime.pausing import Slots
from informers._runtime.single_flight import SingleFlight
from informers._runtime.threads import GrowingPool, Timers, daemon, join, try_to_start
from informers._runtime.tuning import Limits, Timings

# Hundreds of namespaces that list at once would each open a connection beside their watch's.
_LISTS_PER_KIND = 32
# Hundreds of waits may time out together, and each report would slow the others down.
_DIAGNOSTICS_AT_ONCE = 2


class Runtime:
    """Owns a factory's background threads, which start on first use. A forked child gets a new one."""

    def __init__(self, clock: Clock, timings: Timings, limits: Limits, cluster: str | None = None) -> None:
        self.cluster = cluster
        """The factory's name."""
        self.clock = clock
        self.timings = timings
        self.limits = limits
        self.token = CancelToken()
        self.timers = Timers(clock)
        self.pool = GrowingPool(self.timers)
        self.diagnostics_slots = Slots(_DIAGNOSTICS_AT_ONCE)
        self.awaited: set[object] = set()
        """An entry for each shared informer that has a wait pending."""
        self.discovery = SingleFlight[Any](clock)
        self._throttle = Throttle()
        self._list_slots: dict[str, Slots] = {}

    def deadline(self, timeout: Duration | None) -> Deadline:
        return Deadline(timeout, self.clock)

    def start_thread(self, work: Callable[[], object], name: str, token: CancelToken) -> None:
        """Start work that ends when the token is cancelled. A shortage of threads only delays it."""
        if token.is_cancelled:
            return
        if try_to_start(thread := daemon(work, name)):
            token.join_on_cancel(functools.partial(join, thread))
            return
        if self._throttle.allows():
            log.warning(
                "Cannot start %s, as the process is at its limit of threads. Still trying.", thread.name
            )
        self.timers.after(self.timings.shortest_backoff, lambda: self.start_thread(work, name, token))

    @contextlib.contextmanager
    def list_slot(self, resource: str, token: CancelToken) -> Iterator[None]:
        """Limits how many lists of a kind run at once. One that hangs gives its slot up after a while."""
        slots = self._list_slots.setdefault(resource, Slots(_LISTS_PER_KIND))
        with slots.held(token) as release:
            self.timers.after(self.timings.slow_request, release)
            yield

    @contextlib.contextmanager
    def call(self, deadline: Deadline | None = None) -> Iterator[CancelToken]:
        """A token for requests on a caller's own thread.

        Closing the factory, cancelling the awaiting task or passing the deadline raises StoppedError.
        """
        token = CancelToken(self.token)
        if deadline is not None and deadline.passed:
            token.cancel()
        elif deadline is not None and deadline.is_finite:
            self.timers.after(deadline.remaining, token.cancel)
        try:
            with if_cancelled(token.cancel):
                yield token
        except Cancelled as error:
            drop_traceback(error)
            raise StoppedError("The factory was closed.") from None

    def close(self, deadline: Deadline) -> None:
        self.pool.close(deadline)
        self.timers.close(deadline)
