"""What users see of an informer's health."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from informers._base.errors import InformerError
from informers._objects.identity import version_number


@dataclass(frozen=True, kw_only=True)
class InformerStatus:
    """An informer at one moment, over all handles that share it.

    With several namespaces it is the worst of their states and the sum of their counts.
    """

    synced: bool
    """Whether the first list has arrived."""
    connected: bool
    """Whether a watch is open."""
    resource_version: str | None
    last_contact: datetime | None
    last_error: InformerError | None
    """What keeps the cache from following the server. None again once it does."""
    failing_for: float
    """For how many seconds there has been such an error."""
    last_callback_error: BaseException | None
    """The latest exception from a handler, an index function or a transform."""
    objects: int
    backlog: int
    """How many events are waiting for handlers and iterators."""
    lists: int
    watches: int
    events: int
    errors: int
    callback_errors: int
    merges: int
    """How many events were merged into others, for handlers that had fallen behind."""
    namespaces: Mapping[str, InformerStatus] = field(default_factory=dict, hash=False)
    """The status of each namespace that the informer was given."""


def combined(parts: Sequence[InformerStatus], backlog: int, namespaces: Sequence[str]) -> InformerStatus:
    """`backlog` is given, as one handler's is part of each status that it follows."""
    never = datetime.min.replace(tzinfo=UTC)
    return InformerStatus(
        synced=all(part.synced for part in parts),
        connected=all(part.connected for part in parts),
        resource_version=min((part.resource_version for part in parts), key=_age),
        last_contact=min((part.last_contact for part in parts), key=lambda contact: contact or never),
        last_error=next((part.last_error for part in parts if part.last_error), None),
        failing_for=max(part.failing_for for part in parts),
        last_callback_error=next(
            (part.last_callback_error for part in parts if part.last_callback_error is not None), None
        ),
        objects=sum(part.objects for part in parts),
        backlog=backlog,
        lists=sum(part.lists for part in parts),
        watches=sum(part.watches for part in parts),
        events=sum(part.events for part in parts),
        errors=sum(part.errors for part in parts),
        callback_errors=sum(part.callback_errors for part in parts),
        merges=sum(part.merges for part in parts),
        namespaces=dict(zip(namespaces, parts, strict=False)),
    )


def _age(version: str | None) -> int:
    return -1 if version is None else version_number(version) or 0
