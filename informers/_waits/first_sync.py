"""Waiting for the first list."""

from __future__ import annotations

from collections.abc import Sequence

from informers._base.errors import InformerError, NotSyncedError, StoppedError
from informers._base.pausing import Pausing, Wake
from informers._base.time import Deadline
from informers._reflector.health import Health
from informers._selectors.selection import Selection
from informers._store.changes import Step
from informers._subscriptions.feed import Feed, Lease, Subscription


class _FirstSync(Subscription):
    selection = Selection(name="")  # no object has this name: the step matters, not what is in it

    def __init__(self, wake: Wake) -> None:
        self.is_over = False
        self.refusal: InformerError | None = None
        self._wake = wake

    def deliver(self, step: Step) -> None:
        self.is_over, self.refusal = True, None
        self._wake()

    def refuse(self, error: InformerError | None) -> None:
        self.refusal = error
        self._wake()

    def stop(self, error: StoppedError) -> None:
        self.is_over = True
        self._wake()


def first_lists(wake: Wake, feeds: Sequence[Feed], lease: Lease, deadline: Deadline) -> Pausing[None]:
    """Ends when each has synced or was closed. All are heard at once, so none hides another's refusal."""
    waits = {_FirstSync(wake): feed for feed in feeds}
    try:
        for wait, feed in waits.items():
            try:
                feed.subscribe(wait, lease)
            except StoppedError as error:
                wait.stop(error)
        while pending := [wait for wait in waits if not wait.is_over]:
            if refusal := next((wait.refusal for wait in pending if wait.refusal), None):
                raise refusal
            if deadline.passed:
                raise _not_synced([waits[wait].health for wait in pending], deadline)
            yield deadline.remaining
    finally:
        for wait, feed in waits.items():
            feed.unsubscribe(wait)


def _not_synced(laggards: list[Health], deadline: Deadline) -> NotSyncedError:
    cause = next(filter(None, (health.error for health in laggards)), None)
    subjects = " and of ".join(health.subject for health in laggards)
    advice = cause or "Nothing has failed so far. A large collection may need a longer sync_timeout."
    error = NotSyncedError(
        f"The first list of {subjects} has not arrived after {deadline.timeout:g} s. {advice}"
    )
    error.__cause__ = cause
    return error
