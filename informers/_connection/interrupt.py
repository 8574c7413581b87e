"""Ending a blocked request from another thread."""

from __future__ import annotations

import contextlib
import socket
import threading
import weakref
from collections.abc import Iterator

# How often a step that no socket shutdown can wake looks whether it was interrupted.
POLL_INTERVAL = 0.05


class Interrupted(BaseException):
    """Not an Exception, so that no handler for failed requests takes it for one."""


class Interrupter:
    """Once `interrupt` is called, whatever runs under this object raises Interrupted."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._interrupted = threading.Event()
        self._socket: socket.socket | None = None
        self._children = weakref.WeakSet[Interrupter]()

    def child(self) -> Interrupter:
        """For a request beside this one's. It is interrupted with it, or on its own."""
        child = Interrupter()
        with self._lock:
            self.check()
            self._children.add(child)
        return child

    def interrupt(self) -> None:
        with self._lock:
            self._interrupted.set()
            for child in self._children:
                child.interrupt()
            if self._socket is not None:
                with contextlib.suppress(OSError):
                    self._socket.shutdown(socket.SHUT_RDWR)

    def check(self) -> None:
        if self._interrupted.is_set():
            raise Interrupted

    def sleep(self, duration: float) -> None:
        self._interrupted.wait(duration)
        self.check()

    @contextlib.contextmanager
    def holding(self, lock: threading.Lock) -> Iterator[None]:
        while not lock.acquire(timeout=POLL_INTERVAL):
            self.check()
        try:
            yield
        finally:
            lock.release()

    def attach(self, descriptor: int) -> None:
        # A duplicate, because TLS takes the descriptor over and its number may be reused once closed.
        self.detach()
        with self._lock:
            self.check()
            self._socket = socket.socket(fileno=socket.dup(descriptor))

    def detach(self) -> None:
        with self._lock:
            if self._socket is not None:
                self._socket.close()
                self._socket = None
