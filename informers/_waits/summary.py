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
    links, matcher, namespaces = wait.links.copy(), wait.matcher.frozen(), wait.subscription.namespaces
    # A matcher fails on a snapshot, before the wait has taken the READY that follows it.
    delays = {link: _delay_of(link) for link in wait.unready - {matcher.has_failed and wait.last_link}}
    parts = [Part(link.informer, links[link], delays.get(link)) for link in links if link is not namespaces]
    about = wait.subject, wait.key.scope if wait.key else None, wait.selection
    delay, backlog = min(delays.values(), default=len(DELAYS) - 1), wait.backlog if wait.is_armed else 0
    error = next(filter(None, (link.trouble for link in links)), None)
    return Summary(*about, matcher, parts, delay, frozenset(wait.unchecked.copy()), backlog, error)


def _delay_of(link: Link) -> int:
    is_answered = link.is_ready or ((request := link.requests.get(None)) and request.is_lagging)
    steps = [link.informer.store.position, is_answered, link.is_ready, False]
    return [bool(step) for step in steps].index(False)
