"""The factory lock, which puts the commits and subscriptions of all of a factory's informers in one order.

A link gets its snapshot under this lock, and every batch is committed and routed under it. That is why a
snapshot and the batches after it never overlap or leave a gap, and why a consumer of several informers hears
of their changes in the order in which they were committed. The lock also guards reference counts, namespace
membership and the state of consistent reads.

A thread takes locks in this order, and never one from further up while it holds one from further down:

1. A store's write lock, which keeps commits and `add_index` apart. Index functions run under it.
2. The factory lock.
3. A store's read lock, which is held only to change or copy a few dicts. Lookups take this one alone, so
   nothing that happens under the two above can delay them.

Every other lock belongs to one object, such as a listener, the reflector or a cancel token. Its holder does
not take the factory lock, with one exception: `Lookups` holds its own while it subscribes or adds an index.

No user code runs under the factory lock, and nothing slow does. A sink never blocks. Whatever starts a
thread, closes a socket or decodes objects is put off with `after`, and done by the same thread once it has
let go. Closing marks a cancel token before it takes any lock, so nothing new starts while it waits for one.
"""

from __future__ import annotations

import contextlib
import threading
from collections import deque
from collections.abc import Callable, Iterator


class _PutOff(threading.local):
    def __init__(self) -> None:
        self.tasks: deque[Callable[[], object]] = deque()


class FactoryLock:
    """A reentrant lock whose holder can put work off until it has let go."""

    def __init__(self) -> None:
        self.mutex = threading.RLock()
        """For the path of an event, where `held` costs too much. Call `run_put_off` after releasing it."""
        self._put_off = _PutOff()

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        try:
            with self.mutex:
                yield
        finally:
            self.run_put_off()

    def after(self, task: Callable[[], object]) -> None:
        """Called under the lock. The task must not raise, as its thread may be doing somebody else's work."""
        self._put_off.tasks.append(task)

    def run_put_off(self) -> None:
        """Do what this thread has put off, unless it still holds the lock further up its stack."""
        tasks = self._put_off.tasks
        if tasks and not self.mutex._is_owned():  # type: ignore[attr-defined]
            # A task may take the lock itself, and must not find the others waiting when it lets go.
            self._put_off.tasks = deque()
            # Even after Ctrl-C in one the others run, or an informer might never get its thread.
            with contextlib.ExitStack() as stack:
                for task in reversed(tasks):
                    stack.callback(task)
