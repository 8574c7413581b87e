"""A work queue's state, the same for threads and for asyncio."""

from __future__ import annotations

import contextlib
import copy
import inspect
import math
import threading
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import Any, Generic

from informers._base.arguments import name_of
from informers._base.errors import ConfigError, StoppedError, TerminalError, WaitTimeoutError
from informers._base.log import Throttle, log
from informers._base.text import quoted
from informers._base.time import seconds
from informers._cache.lookups import Lookups
from informers._handlers.listener import Listener
from informers._handlers.registration import Registration
from informers._objects.resource import Resource
from informers._queues.histogram import Histogram
from informers._queues.retries import Retries
from informers._queues.schedule import Key, Schedule
from informers._runtime import forks
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Clock, Deadline
from informers._runtime.pausing import Pausing, Sleepers, Wake
from informers._runtime.threads import run_closing


class Keys(Generic[Key]):
    """The schedule and the retries of one queue, under its lock."""

    def __init__(
        self,
        retries: Retries,
        clock: Clock,
        name: str | None,
        on_error: Callable[[Key, Exception], object] | None,
    ) -> None:
        self.name = name
        self._on_error = on_error
        self._adds = self._errors = 0
        self._waits = Histogram()
        """From when a key was due until a worker took it."""
        self._durations = Histogram()
        self._clock = clock
        self.retries = retries
        self.is_closed = False
        self._lock = threading.RLock()
        self._schedule = Schedule[Key]()
        self._sleepers = Sleepers()
        self.news = Sleepers()
        """They are woken when `require_work` may have another answer."""
        self._followers: dict[Registration, Lookups] = {}
        self._starting: dict[Listener, contextlib.ExitStack] = {}
        """The followers that have yet to read any namespace. Until then, their news wakes the workers."""
        self._lost_its_followers = False
        self._throttle = Throttle()
        forks.renew_in_children(self)

    @property
    def backlog(self) -> int:
        with self._lock:
            return self._schedule.due_by(self._clock.now())

    def measure(self) -> dict[str, Any]:
        """The queue's metrics at one moment, by their names."""
        with self._lock:
            now, working = self._clock.now(), self._schedule.working
            return {
                "depth": self.backlog,
                "in_progress": len(working),
                "longest_running_seconds": now - min(working.values(), default=now),
                "adds": self._adds,
                "retries": self.retries.total,
                "errors": self._errors,
                "wait_seconds": copy.deepcopy(self._waits),
                "duration_seconds": copy.deepcopy(self._durations),
            }

    def add(self, key: Key, delay: float) -> None:
        with self._lock:
            if not self.is_closed:
                self._lost_its_followers = False
                due = self._schedule.add(_hashable(key), self._clock.now() + delay)
                self.retries.cut_short(key, due)
                self._adds += 1
                self._sleepers.wake_one()

    def follow(self, lookups: Lookups, register: Callable[[], Registration]) -> Registration:
        with self._lock:
            self.require_open()
            self._followers = {each: its for each, its in self._followers.items() if each._is_active}
            self._followers[registration := register()] = lookups
            self._lost_its_followers, listener = False, registration._listener
            listener.role = None  # it builds no view, and in a forked child the queue itself raises
            self._starting[listener] = contextlib.ExitStack()
            for sleepers in (self._sleepers, self.news):
                self._starting[listener].enter_context(listener.sleepers.joined_by(sleepers.wake))
            self._wake_all()
            return registration

    def require_work(self) -> None:
        """Raise if the queue is closed, or follows an informer from which no key could ever come."""
        self.require_open()
        for listener in tuple(self._starting):
            subscription = listener.subscription
            links = [link for link in tuple(subscription.links) if link.is_member] or [*subscription.links]
            errors = [link.sync_error for link in links]
            has_read = any(link.is_member and link.has_snapshot for link in links)
            if has_read or subscription.is_synced or listener.token.is_cancelled:
                self._starting.pop(listener, contextlib.ExitStack()).close()
            elif errors and errors[0] and all(errors):
                raise copy.copy(errors[0])

    def followed(self) -> list[Lookups]:
        with self._lock:
            return list({its: None for each, its in self._followers.items() if each._is_active})

    def next(self, wake: Wake, deadline: Deadline, token: CancelToken | None = None) -> Pausing[Key]:
        """Cancelling the token raises StoppedError, as closing the queue does."""
        try:
            with self._sleepers.joined_by(wake), token.calling(wake) if token else contextlib.nullcontext():
                return (yield from self._take(deadline, token))
        finally:
            # One sleeper is woken at a time, and this may have been the one.
            with self._lock:
                if self._schedule.next_due() < math.inf:
                    self._sleepers.wake_one()

    def put_back(self, key: Key) -> None:
        with self._lock:
            self._schedule.finish(key, now := self._clock.now())
            if not self.is_closed:
                self._schedule.add(key, now)
                self._sleepers.wake_one()

    def done(self, key: Key) -> None:
        with self._lock:
            self._finish(key)
            self.retries.failures.pop(key, None)

    def retry(self, key: Key) -> float:
        with self._lock:
            self._finish(key)
            self.add(key, delay := self.retries.delay_for(key, self._clock.now()))
        return delay

    @contextlib.contextmanager
    def attempt(self, key: Key, reconcile: object) -> Iterator[Callable[[object], None]]:
        """Gives the key back, whatever becomes of the body, which hands its result to what is yielded."""
        try:
            yield lambda result: None if result is None else self._again(key, _delay_in(result))
        except TerminalError as error:
            self.done(key)
            if self._throttle.allows():
                log.error("%s, and is not retried", self._failure(key, reconcile), exc_info=error)
            self._report(key, error)
        except Exception as error:
            delay, failures = self.retry(key), self.retries.failures.get(key, 0)
            if self.is_closed and isinstance(error, StoppedError):
                return
            # At a key's 1st, 2nd, 4th... so that one which always fails leaves the log to others.
            if failures & (failures - 1) == 0 and self._throttle.allows():
                about = self._failure(key, reconcile), failures, delay
                log.error("%s (failure %d, retry in %.3g s)", *about, exc_info=error)
            self._report(key, error)
        except BaseException:
            self.put_back(key)
            raise
        else:
            self.done(key)

    def close(self) -> None:
        self.is_closed = True
        run_closing(self._close)

    def _close(self, deadline: Deadline) -> None:
        with self._lock:
            followers, self._followers = self._followers, {}
            self._schedule.clear()
            self._starting = {}
            self._wake_all()
        for follower in followers:
            follower.remove()

    def _wake_all(self) -> None:
        self._sleepers.wake()
        self.news.wake()

    def _failure(self, key: Key, reconcile: object) -> str:
        queue = f" of the queue {self.name}" if self.name else ""
        return f"{name_of(reconcile)}{queue} failed for {quoted(key, 200)}"

    def _report(self, key: Key, error: Exception) -> None:
        with self._lock:
            self._errors += 1
        try:
            if self._on_error is not None:
                self._on_error(key, error)
        except Exception:
            if self._throttle.allows():
                log.exception("on_error raised")

    def _take(self, deadline: Deadline, token: CancelToken | None) -> Pausing[Key]:
        while True:
            if token and token.is_cancelled:
                raise StoppedError("The election was closed.")
            with self._lock:
                self.require_work()
                if self._lost_its_followers:
                    raise ConfigError(
                        "What this queue followed stayed with the parent process, so no key would come. "
                        "Call follow again after the fork."
                    )
                pause = self._schedule.next_due() - self._clock.now()
                if pause <= 0:
                    self._waits.add(-pause)
                    self.retries.started(key := self._schedule.take(self._clock.now()))
                    return key
            if deadline.passed:
                raise WaitTimeoutError(f"No key was due within {deadline.timeout:g} s.")
            yield min(pause, deadline.remaining)

    def _again(self, key: Key, delay: float) -> None:
        self.add(key, max(delay, self.retries.first))  # or a habit of returning 0 would take a whole core

    def _finish(self, key: Key) -> None:
        if _hashable(key) not in self._schedule.working:
            raise ConfigError(f"{quoted(key)} is not being worked on. Call done or retry once for each get.")
        now = self._clock.now()
        self._durations.add(now - self._schedule.working[key])
        self._schedule.finish(key, now)
        self._sleepers.wake_one()

    def require_open(self) -> None:
        if self.is_closed:
            raise StoppedError("The work queue was closed.")

    def _renew_in_child(self) -> None:
        """The keys stay the parent's work."""
        forks.set_aside(dict(vars(self)))
        self._lost_its_followers |= bool(self._followers)
        self._lock, self._sleepers, self._followers = threading.RLock(), Sleepers(), {}
        self.news, self._starting = Sleepers(), {}
        self._schedule, self.retries.failures = Schedule[Key](), {}


def _hashable(key: Key) -> Key:
    if isinstance(key, Resource) or type(key).__hash__ is None:
        raise ConfigError(
            f"A key names what to work on, as 'shop/web' does, and cannot be a {type(key).__name__}."
        )
    return key


def _delay_in(result: object) -> float:
    if inspect.iscoroutine(result):
        result.close()
        raise ConfigError("It returned a coroutine, which nothing would await. Use queue.aio.run.")
    if isinstance(result, bool) or not isinstance(result, int | float | timedelta):
        raise ConfigError(f"It must return None or a delay, not a {type(result).__name__}.")
    # "expiry - now" may be over already.
    number = result.total_seconds() if isinstance(result, timedelta) else result
    return seconds(max(number, 0), "Its delay", zero_ok=True)
