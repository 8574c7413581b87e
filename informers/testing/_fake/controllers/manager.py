"""Runs all controllers on one thread, in rounds."""

from __future__ import annotations

import abc
import math
import threading
import time
from collections import deque
from collections.abc import Iterable

from informers._base.log import log
from informers._base.text import printable
from informers._runtime.threads import daemon
from informers.testing._fake.controllers.client import ControllerClient, Place
from informers.testing._fake.errors import StatusError
from informers.testing._fake.storage import Storage, Write
from informers.testing._plain import Object

# Before each round. A test that forgets to wait for a controller should fail here as on a cluster.
_LAG = 0.005
_LONGEST_RETRY = 1.0
_CRASHES_KEPT = 10


class Controller(abc.ABC):
    def __init__(self, client: ControllerClient) -> None:
        self.client = client

    @abc.abstractmethod
    def concerned(self, write: Write) -> Iterable[Place]:
        """The objects to look at after this write."""

    @abc.abstractmethod
    def reconcile(self, stored: Object) -> float | None:
        """Returns in how many seconds to look again, where time alone will change something."""


class ControllerManager:
    def __init__(self, storage: Storage, controllers: list[Controller]) -> None:
        self._storage = storage
        self._controllers = controllers
        self._due: dict[tuple[Controller, Place], float] = {}
        self._retries: dict[tuple[Controller, Place], float] = {}
        """The last pause of each task whose write keeps being refused."""
        self.crashes: deque[Exception] = deque(maxlen=_CRASHES_KEPT)
        self._wake = threading.Event()
        self._thread: threading.Thread | None = None
        storage.listeners.append(self._notice)

    def look_at_all(self, controller: Controller, resource: str) -> None:
        with self._storage.lock:
            self._look_at(
                controller, [(resource, key) for key in self._storage.kind_stores[resource].objects]
            )

    def _look_at(self, controller: Controller, places: Iterable[Place]) -> None:
        """The caller holds the storage's lock."""
        for place in places:
            self._due[controller, place] = 0.0
            self._wake.set()
            if self._thread is None and not self._storage.is_closed:
                self._thread = daemon(self._run, "fake-controllers")
                self._thread.start()

    def close(self) -> None:
        """After the storage."""
        self._wake.set()
        if self._thread and self._thread is not threading.current_thread():
            self._thread.join()

    def _notice(self, write: Write) -> None:
        for controller in self._controllers:
            self._look_at(controller, controller.concerned(write))

    def _run(self) -> None:
        while not self._storage.is_closed:
            time.sleep(_LAG)
            with self._storage.lock:
                tasks = [task for task, moment in self._due.items() if moment <= time.monotonic()]
            for task in tasks:
                with self._storage.lock:
                    if not self._storage.is_closed:
                        self._reconcile(*task)
            with self._storage.lock:
                if self._storage.is_closed:
                    return
                self._wake.clear()
                pause = min(self._due.values(), default=math.inf) - time.monotonic()
            self._wake.wait(min(pause, threading.TIMEOUT_MAX))

    def _reconcile(self, controller: Controller, place: Place) -> None:
        del self._due[controller, place]
        last_pause = self._retries.pop((controller, place), 0.0)
        try:
            stored = controller.client.at(place)
            delay = controller.reconcile(stored) if stored else None
        except StatusError as error:
            if "NamespaceTerminating" not in error.causes and not last_pause:
                log.warning("FakeCluster cannot act for %s %s: %s", *map(printable, (*place, str(error))))
            delay = self._retries[controller, place] = min(2 * last_pause or _LAG, _LONGEST_RETRY)
        except Exception as error:
            log.exception("A controller of FakeCluster failed on %s %s", *map(printable, place))
            error.add_note(
                f"From FakeCluster's {type(controller).__name__}, on {printable(' '.join(place))}."
            )
            self.crashes.append(error)
            return
        if delay is not None:
            self._due.setdefault((controller, place), time.monotonic() + delay)
