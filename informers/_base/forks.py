"""What a child process must not take over from its parent.

A child has the parent's memory and none of its threads, so a lock may be held for ever and a socket is still
the parent's. What it inherited is therefore never used or closed, only set aside.
"""

from __future__ import annotations

import os
import threading
import weakref
from typing import Protocol

from informers._base.errors import StoppedError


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
    lock = threading.RLock()
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)
    return lock


def _begin_as_child() -> None:
    global _current
    _current.is_parent, _current = True, Process()
    for renewable in list(_renewables):
        renewable._renew_in_child()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_begin_as_child)
