"""What every kind of wait is given by its caller, and what that caller hears while it is pending."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from informers._base.arguments import require_plain_function, whole_number
from informers._cache.registry import Registry
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline

_MOST_LOG_LINES = 1_000


@dataclass(frozen=True, kw_only=True)
class Progress:
    """The state of a pending wait, for `on_progress`. Its `str()` has the summary and the details."""

    elapsed: float
    passing: int
    total: int
    summary: str
    details: tuple[str, ...]
    """Some objects that do not meet the condition, with reasons, and the last connection error."""

    def __str__(self) -> str:
        return "\n".join([self.summary, *self.details])


ProgressCallback: TypeAlias = Callable[[Progress], object]


@dataclass(frozen=True)
class Call:
    """Where a wait runs and for how long. Cancelling the token ends it with StoppedError."""

    registry: Registry
    token: CancelToken
    deadline: Deadline
    fresh: bool = True
    on_progress: ProgressCallback | None = None
    logs: int = 0
    """How many lines of a crashed container's log its report has."""

    def __post_init__(self) -> None:
        whole_number(self.logs, "logs", least=0, most=_MOST_LOG_LINES)
        if self.on_progress is not None:
            require_plain_function(self.on_progress, "on_progress", "progress")
