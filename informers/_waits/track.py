"""A wait's own copy of its selection in one cache, and whether that copy is fresh yet."""

from __future__ import annotations

import threading
import time
from collections import deque
from collections.abc import Mapping
from typing import Protocol

from informers._base.errors import BacklogError, InformerError, StoppedError
from informers._base.pausing import Wake
from informers._base.time import Deadline
from informers._objects.resource import Resource
from informers._selectors.selection import Selection
from informers._store.changes import Cause, Position, Step
from informers._subscriptions.feed import Feed, Subscription
from informers._waits.reading import Gate, Reading

# A wait's steps never merge, as that would hide states. This bounds what a blocked condition can hold.
MAX_BACKLOG = 100_000


class Keeper(Protocol):
    """Who keeps the tracks of one cache fresh."""

    @property
    def feed(self) -> Feed: ...

    def add(self, track: Track) -> None: ...

    def remove(self, track: Track) -> None: ...

    def read_for(self, track: Track) -> None: ...

    def cache_is_wrong(self, at: Position) -> None: ...


class Inbox:
    """What other threads have for one wait, in the order in which it came."""

    def __init__(self, subject: str) -> None:
        self.steps: deque[tuple[Track, Step]] = deque()
        self.failure: InformerError | None = None
        self.wake: Wake = lambda: None
        self.settled: threading.Event | None = None
        """For closing to wait on, where no caller is there to take the failure."""
        self._subject = subject

    def put(self, track: Track, step: Step) -> None:
        if len(self.steps) >= MAX_BACKLOG:
            advice = "Make the condition quicker, or the selection narrower."
            self.fail(
                BacklogError(f"The wait for {self._subject} is {MAX_BACKLOG:,} changes behind. {advice}")
            )
        elif self.failure is None:
            self.steps.append((track, step))
            self.wake()

    def take(self) -> tuple[Track, Step] | None:
        try:
            return self.steps.popleft()
        except IndexError:
            return None

    def fail(self, error: InformerError) -> None:
        self.failure = self.failure or error
        self.steps.clear()
        self.wake()


class Track(Subscription):
    """Other threads deliver to it. Only the one that advances the wait takes it through its steps."""

    def __init__(
        self, inbox: Inbox, keeper: Keeper, selection: Selection, to_read: Selection, *, fresh: bool
    ) -> None:
        self.keeper = keeper
        self.selection = selection
        self.to_read = to_read
        self.fresh = fresh
        self.reading: Reading | None = None
        self.read_error: InformerError | None = None
        self.read_at = 0.0
        self.position: Position | None = None
        self.covered: dict[str, Resource] = {}
        self._inbox = inbox
        self._gate: Gate | None = None
        self._has_objected = False

    @property
    def has_caught_up(self) -> bool:
        """Whether the copy may be judged as it stands."""
        if not self.fresh:
            return self.position is not None
        gate = self._gate
        return gate is not None and gate.is_open and not gate.holds_back

    def deliver(self, step: Step) -> None:
        self._inbox.put(self, step)

    def refuse(self, error: InformerError | None) -> None:
        if error is not None:
            self._inbox.fail(error)

    def stop(self, error: StoppedError) -> None:
        self._inbox.fail(error)

    def join(self, deadline: Deadline) -> None:
        if self._inbox.settled:
            self._inbox.settled.wait(deadline.remaining)

    def take_reading(self, reading: Reading) -> None:
        earlier = self.reading.position if self.reading else None
        # A later read must not move the goal, unless it shows that the first one's cannot be reached.
        if earlier is None or not earlier.is_ordered or not reading.position.has_reached(earlier):
            self.reading = reading
        self.read_at, self.read_error = time.monotonic(), None
        self._inbox.wake()

    def prepare(self) -> bool:
        """False until it has a reading, as nobody can tell before that which steps are history."""
        reading = self.reading
        if reading is None:
            return not self.fresh
        if (self._gate is None or self._gate.reading is not reading) and not self.has_caught_up:
            self._gate = Gate(reading, self.selection, suspicious=not self._has_objected)
            if self.position:
                self._inbox.steps.appendleft((self, Step(self.position, Cause.WATCH, ())))
        return True

    def apply(self, step: Step) -> bool:
        """False if the step has to wait for a new reading, and was put back."""
        if self._gate and self._gate.is_outdated_by(step):
            self._inbox.steps.appendleft((self, step))
            self._gate = self.reading = None
            self.keeper.read_for(self)
            return False
        for key, _, new, _ in step.changes:
            if new is None:
                del self.covered[key]
            else:
                self.covered[key] = new
        self.position = step.position
        return True

    def admits(self, step: Step, selected: Mapping[str, Resource]) -> bool:
        """Whether the state after the step, which has just been applied, is new enough to be judged."""
        if self._gate is None or self._gate.admits(step, self.covered, selected):
            return True
        # Only once: a server whose lists and watches always disagree must not be listed for ever.
        if self._gate.is_contradicted and not self._has_objected:
            self._has_objected = True
            self.keeper.cache_is_wrong(step.position)
        return False
