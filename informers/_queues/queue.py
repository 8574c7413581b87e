"""The work queue, for threads."""

from __future__ import annotations

import contextlib
import inspect
import threading
import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any, Generic, Self

from informers._api.informer import Informer
from informers._base import forks, pausing
from informers._base.callbacks import name_of, require_plain_function
from informers._base.errors import ConfigError, StoppedError, WaitTimeoutError
from informers._base.log import log
from informers._base.text import printable
from informers._base.threads import daemon, run_closing
from informers._base.time import Deadline, Duration, seconds
from informers._handlers.event import Event
from informers._handlers.registration import Registration
from informers._objects.resource import Resource
from informers._queues.schedule import Key, Schedule
from informers._selectors.labels import LabelSelectorLike

if TYPE_CHECKING:
    from informers._queues.aio import AsyncWorkQueue


class WorkQueue(Generic[Key]):
    """Keys to be worked on. A key waits at most once, and is never with two workers at a time.

    A key's retries start after `first_retry` and double up to `longest_retry`. It is thread-safe.
    """

    def __init__(self, *, first_retry: Duration = 0.01, longest_retry: Duration = 300) -> None:
        self._first_retry = seconds(first_retry, "first_retry")
        self._longest_retry = seconds(longest_retry, "longest_retry")
        self._lock = threading.RLock()
        self._schedule = Schedule[Key]()
        self._failures: dict[Key, int] = {}
        self._sleepers = pausing.Sleepers()
        self._registrations: list[Registration] = []
        self._is_closed = False
        forks.renew_in_children(self)

    def add(self, key: Key, *, after: Duration = 0) -> None:
        """Of several adds of a key, the one that is due first counts. A closed queue drops them."""
        due = time.monotonic() + seconds(after, "after", zero_ok=True)
        with self._lock:
            if not self._is_closed:
                self._schedule.add(_hashable(key), due)
                self._sleepers.wake()

    def follow(
        self,
        informer: Informer,
        *,
        key: Callable[[Resource], Key | list[Key] | set[Key] | None] | None = None,
        label_selector: LabelSelectorLike = None,
        resync: Duration | None = None,
    ) -> Registration:
        """Add the key of every object that exists, changes or goes, until the queue closes.

        By default that is "namespace/name", which the informer's `get` takes. `key` may give another,
        several or None. It gets both states of an update, so that an earlier owner hears of it too.
        """
        if key is not None:
            require_plain_function(key, "key", "obj")

        def add_keys(event: Event) -> None:
            for resource in (event.old, event.object) if event.old else (event.object,):
                keys: Any = key(resource) if key else resource._identity.key
                for each in (
                    keys if isinstance(keys, list | set | Iterator) else () if keys is None else [keys]
                ):
                    self.add(each)

        with self._lock:
            self._require_open()
            self._registrations.append(
                informer.add_handler(on_event=add_keys, label_selector=label_selector, resync=resync)
            )
            return self._registrations[-1]

    def run(self, reconcile: Callable[[Key], Duration | None], *, workers: int = 1) -> None:
        """Call `reconcile` for each key, on threads, until the queue is closed and those calls have returned.

        If it raises, that is logged and the key retried. If it returns a delay, the key comes again then.
        """
        require_plain_function(reconcile, "reconcile", "key")

        exits: list[BaseException] = []

        def work() -> None:
            try:
                while True:
                    key = self.get()
                    with self._attempt(key, reconcile) as succeeded:
                        succeeded(reconcile(key))
            except StoppedError:
                pass
            except BaseException as error:  # sys.exit() or pytest.fail(), which are meant for the caller
                exits.append(error)
                self.close()

        threads = [daemon(work, f"worker {name_of(reconcile)}") for _ in range(checked_workers(workers))]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(1)  # in steps, as Python may notice a signal only after one
        except BaseException:
            self.close()
            raise
        if exits:
            raise exits[0]

    def get(self, *, timeout: Duration | None = None) -> Key:
        """The next key, to be given back with `done` or `retry`. A closed queue raises StoppedError."""
        return pausing.run(lambda wake: self._next_key(wake, Deadline(timeout)))

    def done(self, key: Key) -> None:
        """The work succeeded, so the key's next failure counts as its first."""
        with self._lock:
            self._finish(key)
            self._failures.pop(key, None)

    def retry(self, key: Key) -> float:
        """In place of `done`, when the work failed. Returns the delay, which an `add` cuts short."""
        with self._lock:
            self._finish(key)
            earlier = self._failures.get(key, 0)
            self._failures[key] = earlier + 1
            delay = min(self._first_retry * 2.0 ** min(earlier, 100), self._longest_retry)
            self.add(key, after=delay)
        return delay

    def failures(self, key: Key) -> int:
        """How many times in a row it has been retried."""
        return self._failures.get(key, 0)

    def close(self) -> None:
        """Hand out no more keys, drop those that wait, and stop following. Work in progress goes on."""
        self._is_closed = True
        run_closing(self._close)

    @property
    def aio(self) -> AsyncWorkQueue[Key]:
        """`get` and `run` for asyncio. The other methods never block."""
        from informers._queues.aio import AsyncWorkQueue

        return AsyncWorkQueue(self)

    @property
    def backlog(self) -> int:
        """How many keys are due."""
        with self._lock:
            return self._schedule.due_by(time.monotonic())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _close(self, deadline: Deadline) -> None:
        with self._lock:
            registrations, self._registrations = self._registrations, []
            self._schedule.clear()
            self._sleepers.wake()
        for registration in registrations:
            registration.remove()

    def _require_open(self) -> None:
        if self._is_closed:
            raise StoppedError("The work queue was closed.")

    def _renew_in_child(self) -> None:
        """The keys stay the parent's work."""
        forks.set_aside(dict(vars(self)))
        self._lock, self._sleepers, self._registrations = threading.RLock(), pausing.Sleepers(), []
        self._schedule, self._failures = Schedule[Key](), {}

    def _next_key(self, wake: pausing.Wake, deadline: Deadline) -> pausing.Pausing[Key]:
        with self._sleepers.joined_by(wake):
            while True:
                with self._lock:
                    self._require_open()
                    pause = self._schedule.next_due() - time.monotonic()
                    if pause <= 0:
                        return self._schedule.take()
                if deadline.passed:
                    raise WaitTimeoutError(f"No key was due within {deadline.timeout:g} s.")
                yield min(pause, deadline.remaining)

    def _finish(self, key: Key) -> None:
        if _hashable(key) not in self._schedule.working:
            raise ConfigError(f"{key!r} is not being worked on. Call done or retry once for each get.")
        self._schedule.finish(key, time.monotonic())
        self._sleepers.wake()

    @contextlib.contextmanager
    def _attempt(self, key: Key, reconcile: object) -> Iterator[Callable[[object], None]]:
        """Gives the key back, whatever becomes of the body, which hands its result to `succeeded`."""

        def succeeded(result: object) -> None:
            if inspect.iscoroutine(result):
                result.close()
                raise ConfigError("It returned a coroutine, which nothing would await. Use queue.aio.run.")
            if result is not None:
                if isinstance(result, bool) or not isinstance(result, int | float | timedelta):
                    raise ConfigError(f"It must return None or a delay, not a {type(result).__name__}.")
                self.add(key, after=result)

        try:
            yield succeeded
        except BaseException as error:
            delay, failures = self.retry(key), self.failures(key)
            if not isinstance(error, Exception):
                raise
            # At the 1st, 2nd, 4th, 8th... so that a key which always fails does not fill the log.
            if failures & (failures - 1) == 0 and not (self._is_closed and isinstance(error, StoppedError)):
                about = name_of(reconcile), printable(repr(key), 200), failures, delay
                log.error("%s failed for %s (failure %d, again in %.3g s)", *about, exc_info=error)
        else:
            self.done(key)


def _hashable(key: Key) -> Key:
    if isinstance(key, Resource) or type(key).__hash__ is None:
        raise ConfigError(
            f"A key names what to work on, as 'shop/web' does, and cannot be a {type(key).__name__}."
        )
    return key


def checked_workers(workers: int) -> int:
    if type(workers) is not int or workers < 1:
        raise ConfigError(f"workers must be a whole number from 1, not {workers!r}.")
    return workers
