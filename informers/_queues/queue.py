"""The work queue, for threads."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterable
from typing import Any, Generic

from informers._api.election import LeaderElection
from informers._api.informer import Informer
from informers._base.arguments import (
    check_name,
    is_async,
    name_of,
    require_function,
    require_plain_function,
    require_type,
    whole_number,
)
from informers._base.closing import Closing
from informers._base.errors import ConfigError, StoppedError
from informers._base.text import quoted
from informers._base.time import Duration, seconds
from informers._handlers.event import Event, EventFilter
from informers._handlers.registration import Registration
from informers._objects.resource import R, Resource
from informers._queues.aio import AsyncWorkQueue
from informers._queues.keys import Keys
from informers._queues.leadership import Leadership
from informers._queues.retries import Retries
from informers._queues.schedule import Key
from informers._runtime import pausing
from informers._runtime.clock import SYSTEM_CLOCK, Deadline
from informers._runtime.threads import daemon
from informers._selectors.labels import LabelSelectorLike

# A queue wants only the keys, so a slow `key` function need not see every state.
_MERGE_ABOVE = 10_000


class WorkQueue(Closing, Generic[Key]):
    """A thread-safe queue of keys to reconcile. A key is queued once, and has one worker at a time.

    A key's retry delay starts at `first_retry` and doubles up to `longest_retry`. After a burst of 100,
    retries of all keys are limited to `retries_per_second`. `name` is for logs and metrics. `on_error` is
    called with the key and exception of each failed reconcile. `Key` is any hashable type, and `str` by
    default.
    """

    _clock = SYSTEM_CLOCK  # tests subclass to inject another

    def __init__(
        self,
        *,
        first_retry: Duration = 0.01,
        longest_retry: Duration = 300,
        retries_per_second: float = 10,
        name: str | None = None,
        on_error: Callable[[Key, Exception], object] | None = None,
    ) -> None:
        """Create an empty queue. It starts no thread until `run`."""
        check_name(name)
        if on_error is not None:
            require_plain_function(on_error, "on_error", "key", "error")
        if type(retries_per_second) not in (int, float) or not retries_per_second > 0:
            raise ConfigError(
                f"retries_per_second must be more than zero, or math.inf, not {quoted(retries_per_second)}."
            )
        first, longest = seconds(first_retry, "first_retry"), seconds(longest_retry, "longest_retry")
        self._keys = Keys[Key](Retries(first, longest, retries_per_second), self._clock, name, on_error)

    def add(self, key: Key, *, after: Duration = 0) -> None:
        """Queue a key, now or after a delay. The earliest add of a key counts. A closed queue ignores it."""
        self._keys.add(key, seconds(after, "after", zero_ok=True))

    def follow(
        self,
        informer: Informer[R],
        *,
        key: Callable[[R], Key | Iterable[Key] | None] | None = None,
        label_selector: LabelSelectorLike = None,
        when: EventFilter[R] | None = None,
        resync: Duration | None = None,
    ) -> Registration:
        """Queue the key of each existing object, and of each that is added, updated or deleted.

        The default key is "namespace/name", which the informer's `get` takes. `key` may return another key,
        several (a tuple is one key) or None. It is called with both states of an update, so that a former
        owner is queued too. `when` filters events.
        """
        require_type(informer, Informer, "follow takes an Informer from a factory")
        if key is not None:
            require_plain_function(key, "key", "obj")

        def add_keys(event: Event[R]) -> None:
            for resource in (event.old, event.object) if event.old is not None else (event.object,):
                keys: Any = key(resource) if key else resource._identity.key
                is_one = isinstance(keys, str | bytes | tuple | Resource)
                are_several = isinstance(keys, Iterable) and not is_one
                for each in keys if are_several else () if keys is None else [keys]:
                    self.add(each)

        return self._keys.follow(
            informer._lookups,
            lambda: informer.add_handler(
                on_event=add_keys,
                label_selector=label_selector,
                when=when,
                resync=resync,
                max_backlog=_MERGE_ABOVE,
            ),
        )

    def run(
        self,
        reconcile: Callable[[Key], Duration | None],
        *,
        workers: int = 1,
        leader: LeaderElection | None = None,
    ) -> None:
        """Call `reconcile` for each key on threads. Block until the queue is closed and the calls return.

        An exception is logged and the key is retried, unless it is a TerminalError. If `reconcile` returns a
        delay, the key is queued again after that, and no sooner than `first_retry`.

        It raises the error of a followed informer that can list none of its namespaces.

        With `leader`, calls start only while this replica leads, and after the followed informers have caught
        up. Closing the election ends `run` too.
        """
        if is_async(reconcile):
            raise ConfigError("reconcile is an async function, which nothing would await. Use queue.aio.run.")
        require_function(reconcile, "reconcile", "key")

        keys = self._keys
        leadership = None if leader is None else Leadership(leader, keys)
        token = leadership.elector.token if leadership else None
        exits: list[BaseException] = []

        def work() -> None:
            try:
                while True:
                    if leadership and not leadership.is_ready:
                        pausing.run(leadership.wait)
                    key = pausing.run(lambda wake: keys.next(wake, Deadline(None), token))
                    with leadership.working() if leadership else contextlib.nullcontext(True) as may_start:
                        if not may_start:
                            keys.put_back(key)
                            continue
                        with keys.attempt(key, reconcile) as succeeded:
                            succeeded(reconcile(key))
            except StoppedError:
                pass
            except BaseException as error:  # sys.exit() or pytest.fail(), which are meant for the caller
                exits.append(error)
                self.close()

        count = whole_number(workers, "workers")
        threads = [daemon(work, f"worker {name_of(reconcile)}") for _ in range(count)]
        try:
            for thread in threads:
                thread.start()
            for thread in threads:
                while thread.is_alive():
                    thread.join(1)  # in steps, as Python may notice a signal only after one
        except BaseException:
            self.close()
            raise
        if leadership:
            leadership.await_release()
        if exits:
            raise exits[0]

    def get(self, *, timeout: Duration | None = None) -> Key:
        """Block for the next key. Pass it to `done` or `retry` later. A closed queue raises StoppedError."""
        return pausing.run(lambda wake: self._keys.next(wake, Deadline(timeout)))

    def done(self, key: Key) -> None:
        """Mark the key as processed, and reset its retry delay."""
        self._keys.done(key)

    def retry(self, key: Key) -> float:
        """Mark the key as failed, and queue it with backoff. Returns the delay, which an `add` cuts short."""
        return self._keys.retry(key)

    def failures(self, key: Key) -> int:
        """Return how many times in a row the key has been retried."""
        return self._keys.retries.failures.get(key, 0)

    def close(self) -> None:
        """Drop the queued keys, and stop following informers. Work in progress continues."""
        self._keys.close()

    @property
    def aio(self) -> AsyncWorkQueue[Key]:
        """`get`, `run` and `close` for asyncio. The other methods never block."""
        return AsyncWorkQueue(self._keys)

    @property
    def backlog(self) -> int:
        """How many keys are due."""
        return self._keys.backlog

    @property
    def retries(self) -> int:
        """The total number of retries."""
        return self._keys.retries.total
