"""Which worker of a handler has which event, and so how far all of them together have come.

The worker that has an event of an object also gets the later ones that arrive meanwhile: they wait in that
object's lane. So different objects run side by side, and each object's events in order. Events are numbered
as they leave the backlog, and all progress is measured by the oldest that is unfinished.
"""

from __future__ import annotations

from collections import OrderedDict, deque

from informers._handlers.backlog import Backlog
from informers._handlers.cursor import Lazy, Marks
from informers._handlers.event import Event


class Lanes:
    """Has the events that have left the backlog and are not finished. The listener's lock guards it."""

    def __init__(self, marks: Marks, most_waiting: int) -> None:
        """With `most_waiting` events in lanes, the rest stay in the backlog, whose limits apply to them."""
        self._marks, self._most_waiting, self.taken, self.waiting = marks, most_waiting, 0, 0
        self.unfinished: OrderedDict[int, Lazy] = OrderedDict()
        """By number, the cursor before each."""
        self._lanes: dict[str, deque[tuple[int, Event, Lazy]]] = {}
        self._running: dict[int, tuple[int, str]] = {}

    @property
    def finished(self) -> int:
        """All events with a lower number are finished."""
        return next(iter(self.unfinished), self.taken)

    def next_for(self, worker: int, backlog: Backlog) -> Event | None:
        """Asking says that the worker has finished its last event."""
        if last := self._running.pop(worker, None):
            number, key = last
            del self.unfinished[number]
            if lane := self._lanes[key]:
                self.waiting -= 1
                return self._start(worker, *lane.popleft())
            del self._lanes[key]
        while self.waiting < self._most_waiting and (event := backlog.take()):
            before = self._marks.cursor
            backlog.pass_marks()
            if self.admit(worker, event, before):
                return event
        return None

    def admit(self, worker: int, event: Event, cursor_before: Lazy) -> Event | None:
        """Returns it if the worker may start on it. Otherwise it waits in its object's lane."""
        number, key, self.taken = self.taken, event.object._identity.key, self.taken + 1
        self.unfinished[number] = cursor_before
        if key not in self._lanes:
            self._lanes[key] = deque()
            return self._start(worker, number, event, self._marks.cursor)
        self._lanes[key].append((number, event, self._marks.cursor))
        self.waiting += 1
        return None

    def _start(self, worker: int, number: int, event: Event, cursor_after: Lazy) -> Event:
        self._running[worker], oldest = (number, event.object._identity.key), self.finished
        # A callback saves this cursor, so it must not pass an earlier event that another worker still has.
        vars(event)["_cursor"] = cursor_after if oldest == number else self.unfinished[oldest]
        return event
