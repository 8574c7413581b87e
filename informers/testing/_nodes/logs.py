"""What simulated containers have printed, and which part of it a request for a log gets."""

from __future__ import annotations

import contextlib
import threading
import time
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cachetools import LRUCache

from informers.testing._object_rules import ObjectRules
from informers.testing._plain import Object, containers_of, statuses_of

_PODS_KEPT = 10_000
_FOLLOW_INTERVAL = 0.05
_WAITING = {
    "ErrImagePull": "image can't be pulled",
    "ImagePullBackOff": "trying and failing to pull image",
}


class NoLog(Exception):
    """Says why, as a kubelet does."""


@dataclass(frozen=True, eq=False)
class Output:
    text: str
    image: str | None = None
    container: str | None = None

    def comes_from(self, container: Object) -> bool:
        return self.image in (None, container["image"]) and self.container in (None, container["name"])


@dataclass(frozen=True)
class LogOptions:
    container: str
    previous: bool = False
    follow: bool = False
    timestamps: bool = False
    tail_lines: int | None = None
    limit_bytes: int | None = None
    since: float = 0.0


@dataclass
class _Printed:
    """By one pod, each with its time."""

    outputs: dict[Output, float] = field(default_factory=dict)
    """Every run of a container prints these."""
    last_words: dict[Output, float] = field(default_factory=dict)
    """Only a run that failed prints these."""


class Logs:
    def __init__(self, on_change: Callable[[], object]) -> None:
        self.rules = ObjectRules[Output](on_change)
        self._lock = threading.Lock()
        self._printed = LRUCache[str, _Printed](_PODS_KEPT)

    def note(self, pod: Object, status: Object, last_words: str) -> None:
        """Keep what a pod prints on its way to `status`, as the rules may be gone when the log is read."""
        if "podIP" not in pod["status"] | status:
            return
        printed = self._printed_by(pod)
        if status["containerStatuses"] != pod["status"].get("containerStatuses") and any(
            _has_failed(each["state"]) or each["state"].get("waiting", {}).get("reason") == "CrashLoopBackOff"
            for each in status["containerStatuses"]
            if "deletionTimestamp" not in pod["metadata"]
        ):
            printed.last_words = {Output(last_words): time.time()}

    def read(
        self, pod: Object, options: LogOptions, latest: Callable[[], Object | None]
    ) -> Generator[list[bytes], None, None]:
        """Batches of lines, with empty ones while it follows. `latest` gives the pod as it is by then."""
        run = _run_of(pod, options)
        return _cut(self._batches(pod, run, options, latest), options.limit_bytes)

    def _batches(
        self, pod: Object, run: Object, options: LogOptions, latest: Callable[[], Object | None]
    ) -> Generator[list[bytes], None, None]:
        lines = self._lines(pod, run, options)
        first = [] if options.tail_lines == 0 else list(lines.values())[-(options.tail_lines or 0) :]
        yield first
        sent, restarts = set(lines), statuses_of(pod["status"])[options.container]["restartCount"]
        while options.follow and "running" in run:
            time.sleep(_FOLLOW_INTERVAL)
            now = latest()
            if now is None or now["metadata"]["uid"] != pod["metadata"]["uid"]:
                return
            status = statuses_of(now["status"]).get(options.container, {})
            run = status.get("state" if status.get("restartCount") == restarts else "lastState", {})
            lines = self._lines(now, run, options)
            yield [line for place, line in lines.items() if place not in sent]
            sent.update(lines)

    def _lines(self, pod: Object, run: Object, options: LogOptions) -> dict[tuple[Output, int], bytes]:
        printed = self._printed_by(pod)
        container = next(each for each in containers_of(pod) if each["name"] == options.container)
        return {
            (output, number): f"{_prefix(moment) * options.timestamps}{line}\n".encode()
            for output, moment in (printed.outputs | (printed.last_words if _has_failed(run) else {})).items()
            if output.text and output.comes_from(container) and moment >= options.since
            for number, line in enumerate(output.text.removesuffix("\n").split("\n"))
        }

    def _printed_by(self, pod: Object) -> _Printed:
        with self._lock:
            printed = self._printed.setdefault(pod["metadata"]["uid"], _Printed())
            new = [output for output in self.rules.effects_on(pod) if output not in printed.outputs]
            printed.outputs = printed.outputs | dict.fromkeys(new, time.time())
            return printed


def _run_of(pod: Object, options: LogOptions) -> Object:
    """The state of the container's run whose log is wanted."""
    named = f'container "{options.container}" in pod "{pod["metadata"]["name"]}"'
    status = statuses_of(pod["status"]).get(options.container)
    if status is None:
        raise NoLog(f"{named} is not available")
    state: Object = status.get("state", {})
    before: Object = status.get("lastState", {})
    if options.previous and not before:
        raise NoLog(f"previous terminated {named} not found")
    if not options.previous and ("running" in state or "terminated" in state):
        return state
    if not before:
        reason = state.get("waiting", {}).get("reason", "")
        raise NoLog(f"{named} is waiting to start: {_WAITING.get(reason, reason)}")
    return before


def _has_failed(state: Object) -> bool:
    return bool(state.get("terminated", {}).get("exitCode"))


def _prefix(moment: float) -> str:
    return f"{datetime.fromtimestamp(moment, UTC):%Y-%m-%dT%H:%M:%S.%f}000Z "


def _cut(
    batches: Generator[list[bytes], None, None], limit: int | None
) -> Generator[list[bytes], None, None]:
    with contextlib.closing(batches):
        for batch in batches:
            text = b"".join(batch)[:limit]
            yield [text] if text else []
            if limit is not None and not (limit := limit - len(text)):
                return
