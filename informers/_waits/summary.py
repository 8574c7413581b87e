"""How a wait stands at one moment. Reports are made from this copy, so they never race with the wait."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

from informers._base.errors import InformerError
from informers._cache.link import Link
from informers._cache.shared_informer import SharedInformer
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection
from informers._waits.matchers import Matcher
from informers._waits.wait import Wait


class Delay(enum.Enum):
    """Why objects have not been checked, from the first step that can be missing to the last."""

    LIST = "the first list of {} has not arrived"
    READ = "the server has not confirmed that the cache of {} is up to date"
    WATCH = "the watch has not delivered changes to {} that the server already has"
    CONDITION = "the condition was still being checked on {}"


class Part(NamedTuple):
    """One link of the wait."""

    informer: SharedInformer
    names: Sequence[str]
    delay: Delay | None
    """None once the matcher has its objects."""


class Summary(NamedTuple):
    """What a report needs to know of a `Wait`, whose attributes explain the fields of the same names."""

    subject: str
    scope: Scope | None
    """That of its `Informer`, if it is on one."""
    selection: Selection | None
    matcher: Matcher
    parts: list[Part]
    """Those that bring objects, which leaves the Namespaces of a `namespace_selector` out."""
    delay: Delay
    """The earliest of any link, which is why there is no verdict if the matcher has none."""
    unchecked: frozenset[str]
    backlog: int
    error: InformerError | None


def summary_of(wait: Wait) -> Summary:
    links, matcher, namespaces = wait.links.copy(), wait.matcher.frozen(), wait.subscription.namespaces
    # A matcher fails on a snapshot, before the wait has taken the READY that follows it.
    checked = wait.last_link if matcher.has_failed else None
    delays = {link: _delay_of(link) for link in wait.unready.copy() if link is not checked}
    parts = [Part(link.informer, links[link], delays.get(link)) for link in links if link is not namespaces]
    about = wait.subject, wait.key.scope if wait.key else None, wait.selection
    delay = next(each for each in Delay if each is Delay.CONDITION or each in delays.values())
    error = next(filter(None, (link.trouble for link in links)), None)
    unchecked = frozenset(wait.unchecked.copy())
    return Summary(*about, matcher, parts, delay, unchecked, wait.backlog * wait.is_armed, error)


def _delay_of(link: Link) -> Delay:
    if link.informer.store.position is None:
        return Delay.LIST
    return Delay.CONDITION if link.is_ready else Delay.WATCH if link.is_lagging else Delay.READ
