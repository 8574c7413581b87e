"""The threads that a factory shares among its informers."""

from __future__ import annotations

import heapq
import itertools
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable

from informers._base.log import log
from informers._runtime.cancel import Join
from informers._runtime.clock import Clock, Deadline

# How long closing waits for threads, all together. The promise is to return within a second.
CLOSING_TIME = 0.5
# A worker that has been on one task this long counts as blocked.
_BLOCKED_AFTER = 0.01
# A thread with nothing to do for this long ends.
_LINGER = 5.0
# This is shorter than the 5 ms after which Python itself would take the GIL away.
_TURN = 0.003


def daemon(target: Callable[[], object], name: str) -> threading.Thread:
    """An unstarted thread that cannot keep the interpreter from exiting."""
    return threading.Thread(target=target, name=f"informers-{name}", daemon=True)


def try_to_start(thread: threading.Thread) -> bool:
    """For callers that will try again. A container at its limit of processes refuses threads for a while."""
    try:
        thread.start()
    except RuntimeError as error:
        log.debug("Cannot start %s: %s", thread.name, error)
        return False
    return True


def join(thread: threading.Thread | None, timeout: float) -> None:
    if thread is not None and thread is not threading.current_thread() and thread.is_alive():
        thread.join(timeout)


def join_all(joins: Iterable[Join], deadline: Deadline) -> None:
    for each in joins:
        each(deadline.remaining)


def run_closing(steps: Callable[[Deadline], None]) -> None:
    """A signal handler runs on the main thread, perhaps while that holds a lock which closing needs or is
    about to sleep through its wake-up. So there, another thread does the work."""
    deadline = Deadline(CLOSING_TIME)
    closer = daemon(lambda: steps(deadline), "closing")
    if threading.current_thread() is threading.main_thread() and try_to_start(closer):
        closer.join(CLOSING_TIME + 0.25)
    else:
        steps(deadline)


def _run(task: Callable[[], object]) -> None:
    try:
        task()
    except BaseException:
        log.exception("A background task failed")


class Timers:
    """Runs the library's own short functions later, all on one thread."""

    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self._retainers = 0
        self._changed = threading.Condition()
        self._due: list[tuple[float, int, Callable[[], object]]] = []
        self._order = itertools.count()
        self._thread: threading.Thread | None = None
        self._closed = False

    def after(self, delay: float, task: Callable[[], object]) -> None:
        with self._changed:
            if self._closed:
                return
            entry = self._clock.now() + delay, next(self._order), task
            heapq.heappush(self._due, entry)
            self.try_to_start()
            if self._due[0] is entry:
                self._changed.notify()

    def try_to_start(self) -> bool:
        with self._changed:
            is_needed = self._thread is None and not self._closed
            if is_needed and try_to_start(thread := daemon(self._work, "timers")):
                self._thread = thread
            return self._thread is not None

    def retain(self) -> None:
        """Keep the thread until `release`. It is what retries when no other thread can be started."""
        with self._changed:
            self._retainers += 1
            self.try_to_start()

    def release(self) -> None:
        with self._changed:
            self._retainers -= 1
            self._changed.notify()

    def close(self, deadline: Deadline) -> None:
        with self._changed:
            self._closed = True
            self._due.clear()
            self._changed.notify()
            thread = self._thread
        join(thread, deadline.remaining)

    def _work(self) -> None:
        while task := self._next():
            _run(task)
            del task

    def _next(self) -> Callable[[], object] | None:
        with self._changed:
            while not self._closed:
                if self._due:
                    delay = self._due[0][0] - self._clock.now()
                    if delay <= 0:
                        return heapq.heappop(self._due)[2]
                    self._changed.wait(delay)
                elif self._retainers:
                    self._changed.wait()
                elif not self._changed.wait(_LINGER) and not (self._due or self._retainers):
                    self._thread = None
                    break
            return None


class GrowingPool:
    """Runs tasks on one thread while they are quick, and adds threads when all of them are blocked.

    A ThreadPoolExecutor would either start a thread for every task of a burst or, at its limit, let
    blocked tasks starve the rest.
    """

    def __init__(self, timers: Timers) -> None:
        self._timers = timers
        self._changed = threading.Condition()
        self._tasks: deque[Callable[[], object]] = deque()
        self._workers: set[threading.Thread] = set()
        self._busy = 0
        self._last_start = 0.0
        self._checking = False
        self._closed = False

    def submit(self, task: Callable[[], object]) -> None:
        with self._changed:
            self._tasks.append(task)
            if not self._workers:
                self._add_worker()
            self._relieve_once_closed()
            self._changed.notify()
            self._check_soon()

    def has_threads(self) -> bool:
        """Whether a thread exists that will run the tasks or retry. If not, it tries again to start one."""
        with self._changed:
            if not self._workers and self._tasks:
                self._add_worker()
            return bool(self._workers) or not self._tasks or self._timers.try_to_start()

    def close(self, deadline: Deadline) -> None:
        """Let the workers end once the tasks that were submitted are done."""
        with self._changed:
            self._closed = True
            self._relieve_once_closed()
            self._changed.notify_all()
            workers = list(self._workers)
        for worker in workers:
            join(worker, deadline.remaining)

    def _relieve_once_closed(self) -> None:
        # The timers are gone by then, and a task must still not stay behind a blocked one.
        if self._closed and self._tasks and self._busy == len(self._workers):
            self._add_worker()

    def _check_soon(self) -> None:
        if not self._checking and len(self._tasks) > len(self._workers) - self._busy:
            self._checking = True
            self._timers.after(_BLOCKED_AFTER, self._grow_if_blocked)

    def _grow_if_blocked(self) -> None:
        with self._changed:
            self._checking = False
            if self._busy == len(self._workers) and time.monotonic() - self._last_start >= _BLOCKED_AFTER:
                # Doubling gets past many blocked tasks in a few rounds.
                for _ in range(min(len(self._tasks), len(self._workers) or 1)):
                    self._add_worker()
            self._check_soon()

    def _add_worker(self) -> None:
        if try_to_start(worker := daemon(self._work, "pool")):
            self._workers.add(worker)

    def _work(self) -> None:
        while task := self._next():
            _run(task)
            del task  # an idle worker must not keep a finished wait and its objects alive
            with self._changed:
                self._busy -= 1

    def _next(self) -> Callable[[], object] | None:
        with self._changed:
            self._changed.wait_for(lambda: self._tasks or self._closed, _LINGER)
            if not self._tasks:
                self._workers.remove(threading.current_thread())
                return None
            self._busy += 1
            self._last_start = time.monotonic()
            return self._tasks.popleft()


class Serial:
    """Runs one function on a pool whenever it is asked to, and never twice at once."""

    def __init__(self, pool: GrowingPool, function: Callable[[], object]) -> None:
        self._pool, self._lock = pool, threading.Lock()
        self._function: Callable[[], object] | None = function
        self._is_scheduled = self._is_wanted = False

    def soon(self) -> None:
        """It runs after this call, also if it is running just now."""
        with self._lock:
            is_idle, self._is_scheduled, self._is_wanted = not self._is_scheduled, True, True
        if is_idle:
            self._pool.submit(self._run)

    def stop(self) -> None:
        """It also forgets the function, which ends a reference cycle with that one's owner."""
        self._function = None

    def _run(self) -> None:
        self._is_wanted = False
        try:
            if function := self._function:
                function()
        finally:
            with self._lock:
                self._is_scheduled = again = self._is_wanted
            if again:  # from the back of the queue, so that it cannot keep a worker to itself
                self._pool.submit(self._run)


class Turn:
    """Lets threads that all have much to compute run one after another, each sleeping until its time.

    Python gives the GIL to a waiting thread at random, so among 20 busy ones another could wait for a second.
    Only time on the CPU is booked, so a thread that blocks holds nobody up.
    """

    _booked_until, _booked_by = 0.0, 0

    def __init__(self) -> None:
        self._ends, self._cpu_time = 0.0, time.thread_time()

    def give_way(self) -> None:
        if (now := time.monotonic()) >= self._ends:
            used, self._cpu_time = time.thread_time() - self._cpu_time, time.thread_time()
            start = now if Turn._booked_by == id(self) else max(now, Turn._booked_until)
            # Some slack is booked too, or small delays would add up until all are awake at once again.
            Turn._booked_until, Turn._booked_by = start + 1.25 * min(used, 4 * _TURN), id(self)
            time.sleep(start - now)
            self._ends = time.monotonic() + _TURN
