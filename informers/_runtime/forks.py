"""What a child process must not take over from its parent.

A child has the parent's memory and none of its threads, so a lock may be held for ever and a socket is still
the parent's. What it inherited is therefore never used or closed, only set aside. Locks that are not ours to
renew, in the import system, OpenSSL and the C library, must be free at the fork: see `delaying_forks`.
"""

from __future__ import annotations

import contextlib
import logging  # noqa: F401  Its fork hook must come before ours, or it locks out the imports we wait for
import os
import threading
import time
import weakref
from collections.abc import Iterator
from typing import Protocol

from informers._base.errors import StoppedError

# A step that takes longer is waiting for the network, and holds no lock meanwhile.
_NETWORK_STEP = 1.0
_IMPORT = 30.0


class Renewable(Protocol):
    def _renew_in_child(self) -> None:
        """Runs right after a fork, on the child's only thread. It must open nothing."""


class Process:
    """Stands for the process in which something was made."""

    is_parent = False

    def require_own(self, what: str) -> None:
        if self.is_parent:
            raise StoppedError(f"This {what} stayed with the parent process. Make a new one after the fork.")


_current = Process()
_renewables = weakref.WeakSet[Renewable]()
_inherited: list[object] = []


def this_process() -> Process:
    return _current


def renew_in_children(renewable: Renewable) -> None:
    _renewables.add(renewable)


def set_aside(inherited: object) -> None:
    """Freeing it would run its finalizers, and copy the pages that parent and child now share."""
    _inherited.append(inherited)


def global_lock() -> threading.RLock:
    """For a module's own state. A fork waits for it, so it must be held only briefly."""
    _gate.locks.append(lock := threading.RLock())
    return lock


def delaying_forks(longest: float) -> contextlib.AbstractContextManager[None]:
    """Another thread's fork waits for the block, unless that has taken `longest` already."""
    return _gate.passage(longest)


def network_step() -> contextlib.AbstractContextManager[None]:
    return delaying_forks(_NETWORK_STEP)


def late_import() -> contextlib.AbstractContextManager[None]:
    return delaying_forks(_IMPORT)


class _Gate:
    def __init__(self) -> None:
        self.locks: list[threading.RLock] = []
        self._taken = contextlib.ExitStack()
        self._changed = threading.Condition()
        self._inside: dict[object, tuple[int, float]] = {}
        self._forks_waiting = 0

    @contextlib.contextmanager
    def passage(self, longest: float) -> Iterator[None]:
        ticket, me = object(), threading.get_ident()
        with self._changed:
            if all(thread != me for thread, _ in self._inside.values()):
                self._changed.wait_for(lambda: not self._forks_waiting)
            self._inside[ticket] = me, time.monotonic() + longest
        try:
            yield
        finally:
            with self._changed:
                self._inside.pop(ticket, None)
                self._changed.notify_all()

    def close(self) -> None:
        self._changed.acquire()
        self._forks_waiting += 1
        while (left := self._time_to_wait()) > 0:
            self._changed.wait(left)
        for lock in list(self.locks):
            self._taken.enter_context(lock)

    def open(self) -> None:
        self._taken.close()
        self._forks_waiting -= 1
        self._changed.notify_all()
        self._changed.release()

    def renew(self) -> None:
        self._taken.close()
        self._changed, self._inside, self._forks_waiting = threading.Condition(), {}, 0

    def _time_to_wait(self) -> float:
        ends = (end for thread, end in self._inside.values() if thread != threading.get_ident())
        return max(ends, default=0.0) - time.monotonic()


_gate = _Gate()


def _begin_as_child() -> None:
    global _current
    _gate.renew()
    _current.is_parent, _current = True, Process()
    for renewable in list(_renewables):
        renewable._renew_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_gate.close, after_in_parent=_gate.open, after_in_child=_begin_as_child)
