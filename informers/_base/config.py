"""The options of an informer."""

from __future__ import annotations

import enum
from dataclasses import dataclass

from informers._base.arguments import require_flag, require_type, whole_number
from informers._base.time import Duration, seconds


class ListSemantic(enum.Enum):
    """How current an informer's lists must be."""

    MOST_RECENT = "MostRecent"
    """A consistent read."""
    ANY = "Any"
    """A read from the server's watch cache: cheaper, and possibly stale. A relist never goes back."""


class VersionMatch(enum.Enum):
    """How `list_once` reads its `resource_version`."""

    NOT_OLDER_THAN = "NotOlderThan"
    EXACT = "Exact"


@dataclass(frozen=True, init=False)
class InformerConfig:
    """Options for listing and watching. Times are given as seconds or timedelta, and stored as seconds."""

    page_size: int | None
    """Objects per list request. None lists all in one request, which takes more memory on both sides."""
    list_semantic: ListSemantic
    streaming_list: bool
    """Use a streaming list, which takes less server memory. If that fails, pages are used."""
    watch_timeout: float
    """Each watch request's `timeoutSeconds`, less up to 10% of jitter. The next watch resumes from it."""
    idle_timeout: float
    """A connection that is silent this long is replaced. That costs two small requests, and is no error."""
    first_watch_timeout: float
    """The first watch's time to send its headers. Later ones get `idle_timeout`, as tunnels may hold them."""
    sync_timeout: float
    """How long a read waits for the first list."""

    def __init__(
        self,
        *,
        page_size: int | None = 500,
        list_semantic: ListSemantic = ListSemantic.MOST_RECENT,
        streaming_list: bool = False,
        watch_timeout: Duration = 290,
        idle_timeout: Duration = 75,
        first_watch_timeout: Duration = 10,
        sync_timeout: Duration = 60,
    ) -> None:
        if page_size is not None:
            whole_number(page_size, "page_size", advice="For one request, pass None.")
        require_type(list_semantic, ListSemantic, "list_semantic must be ListSemantic.MOST_RECENT or .ANY")
        require_flag(streaming_list, "streaming_list")
        vars(self).update(
            page_size=page_size,
            list_semantic=list_semantic,
            streaming_list=streaming_list,
            watch_timeout=seconds(watch_timeout, "watch_timeout"),
            idle_timeout=seconds(idle_timeout, "idle_timeout"),
            first_watch_timeout=seconds(first_watch_timeout, "first_watch_timeout"),
            sync_timeout=seconds(sync_timeout, "sync_timeout", zero_ok=True),
        )
