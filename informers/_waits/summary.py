"""How a wait stands at one moment. Reports are made from this copy, so they never race with the wait."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from informers._base.errors import InformerError
from informers._cache.link import Link
from informers._cache.shared_informer import SharedInformer
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection
from informers._waits.matchers import Matcher
from informers._waits.wait import Wait

# Why objects have not been checked, from the first step that can be missing to the last.
DELAYS = (
    "the first list of {} has not arrived",
    "the server has not confirmed that the cache of {} is up to date",
    "the watch has not delivered changes to {} that the server already has",
    "the condition was still being checked on {}",
)


class Part(NamedTuple):
    """One link of the wait."""

    informer: SharedInformer
    names: Sequence[str]
    delay: int | None
    """The number of the first step that it still lacks, or None once the matcher has its objects."""


class Summary(NamedTuple):
    """See the attributes of `Wait`."""

    subject: str
    scope: Scope | None
    selection: Selection | None
    matcher: Matcher
    parts: list[Part]
    """Those that bring objects, which leaves the Namespaces of a `namespace_selector` out."""
    delay: int
    unchecked: frozenset[str]
    backlog: int
    error: InformerError | None


def summary_of(wait: Wait) -> Summary:
    links, unready = wait.links.copy(), wait.unready.copy()
    delays = {link: _delay_of(link) for link in unready}
    if wait.matcher.has_failed:  # it fails on a snapshot, before it has taken the READY after that
        delays = {link: delay for link, delay in delays.items() if link is not wait.last_link}
    parts = [
        Part(link.informer, names, delays.get(link))
        for link, names in links.items()
        if link is not wait.subscription.namespaces
    ]
    return Summary(
        wait.subject,
        wait.scope,
        wait.selection,
        wait.matcher.frozen(),
        parts,
        min(delays.values(), default=len(DELAYS) - 1),
        frozenset(wait.unchecked.copy()),
        wait.backlog if wait.is_armed else 0,
        next(filter(None, (link.trouble for link in links)), None),
    )


def _delay_of(link: Link) -> int:
    is_answered = link.is_ready or ((request := link.requests.get(None)) and request.is_lagging)
    steps = [link.informer.store.position, is_answered, link.is_ready, False]
    return [bool(step) for step in steps].index(False)
