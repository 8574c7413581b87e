"""What every kind of wait is given by its caller, and what that caller hears while it is pending."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import InitVar, dataclass
from typing import TypeAlias

from informers._base.arguments import require_plain_function, whole_number
from informers._base.time import Duration
from informers._cache.lookups import Lookups
from informers._cache.registry import Registry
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


@dataclass
class Call:
    """Where a wait runs and for how long. Closing its owner ends it with StoppedError."""

    owner: InitVar[Registry | Lookups]
    """Of the factory, or of the informer, that was called. It is not kept, as a future may outlive it."""
    timeout: InitVar[Duration | Deadline | None]
    fresh: bool = True
    on_progress: ProgressCallback | None = None
    logs: int = 0
    """How many lines of a crashed container's log its report has."""

    def __post_init__(self, owner: Registry | Lookups, timeout: Duration | Deadline | None) -> None:
        self.registry = owner.registry if isinstance(owner, Lookups) else owner
        self.token = owner.token if isinstance(owner, Lookups) else owner.runtime.token
        self.deadline = timeout if isinstance(timeout, Deadline) else self.registry.runtime.deadline(timeout)
        whole_number(self.logs, "logs", least=0, most=_MOST_LOG_LINES)
        if self.on_progress is not None:
            require_plain_function(self.on_progress, "on_progress", "progress")
