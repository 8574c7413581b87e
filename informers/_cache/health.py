"""How a factory's informers are doing: their status, their health, and whether they have their first list."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Sequence

from informers._base.errors import NotSyncedError, is_permanent
from informers._base.log import log
from informers._cache.link import Link
from informers._cache.registry import Registry
from informers._cache.shared_informer import SharedInformer, Use
from informers._cache.status import InformerStatus, combined
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Pausing, Wake
from informers._selectors.selection import NOTHING

_SUBJECTS_SHOWN = 5
_STRANDED = (
    "%s: the %s stayed with the parent process, so what it has built is frozen here and healthy() is false. "
    "Add it again after the fork, or remove or close it here if this process does not need it."
)


def status_of(
    registry: Registry, informers: Sequence[SharedInformer], namespaces: SharedInformer | None = None
) -> InformerStatus:
    """`namespaces` is the informer that selects theirs. Its state counts, and its objects do not."""
    backlogs, total = dict.fromkeys(informers, 0), 0
    for listener in registry.open_listeners():
        if followed := [informer for informer in listener.informers if informer in backlogs]:
            total += (pending := listener.pending)
            for informer in followed:
                backlogs[informer] += pending
    names = [name for informer in informers if (name := informer.scope.selection.namespace)]
    parts = [_status(*entry) for entry in backlogs.items()]
    if namespaces:
        status = _status(namespaces, 0)
        version = parts[0].resource_version if parts else status.resource_version
        parts.append(dataclasses.replace(status, objects=0, events=0, resource_version=version))
    return combined(parts, total, names)


def is_healthy(registry: Registry, grace: float) -> bool:
    registry.subscribe_inherited()
    if stranded := next(iter(registry.stranded), None):
        if registry.throttle.allows():
            log.error(_STRANDED, stranded.scope.describe(), stranded.name)
        return False
    with registry.lock.held():  # a list of Namespaces starts their informers in the same step
        are_healthy = all(_is_healthy(informer, grace) for informer in registry.running())
    are_healthy = are_healthy and all(each.is_healthy(grace) for each in tuple(registry.electors))
    with registry.listeners_lock:
        are_healthy = are_healthy and not any(each.is_broken for each in registry.listeners)
    return are_healthy and not registry.runtime.token.is_cancelled


def wait_for_sync(
    wake: Wake,
    registry: Registry,
    needed: Callable[[], Sequence[SharedInformer]],
    token: CancelToken,
    deadline: Deadline,
) -> Pausing[None]:
    """Until all that are `needed` have their first list, or the token is cancelled.

    Which those are is asked again after each piece of news, as the list of Namespaces brings more. A
    permanent error is raised. The links here hold no informer, so that closing one ends the wait for it.
    """
    links: dict[SharedInformer, Link] = {}
    try:
        token.on_cancel(wake)
        while True:
            with registry.lock.held():
                late = [each for each in needed() if not each.store.position]
                for informer in (each for each in late if each not in links):
                    informer.token.on_cancel(wake)
                    links[informer] = Link(informer, NOTHING, lambda *_: wake(), Use.LOOKUP)
                    links[informer].open()
            if token.is_cancelled or not late:
                return
            if error := next(filter(None, (links[informer].sync_error for informer in late)), None):
                raise error
            if deadline.passed:
                raise _not_synced(late, deadline)
            yield deadline.remaining
    finally:
        token.remove(wake)
        for informer, link in links.items():
            informer.token.remove(wake)
            with registry.lock.held():
                link.close()


def _not_synced(late: list[SharedInformer], deadline: Deadline) -> NotSyncedError:
    cause = next(filter(None, (informer.status.error for informer in late)), None)
    subjects = " and of ".join(informer.status.subject for informer in late[:_SUBJECTS_SHOWN])
    subjects += f" and {len(late) - _SUBJECTS_SHOWN:,} more" if len(late) > _SUBJECTS_SHOWN else ""
    advice = cause or "Nothing has failed so far. A large collection may need a longer sync_timeout."
    problem = f"The first list of {subjects} has not arrived after {deadline.timeout:g} s."
    error = NotSyncedError(f"{problem} {advice}")
    error.__cause__ = cause
    return error


def _status(informer: SharedInformer, backlog: int) -> InformerStatus:
    return informer.status.snapshot(informer.store.resource_version, len(informer.store), backlog)


def _is_healthy(informer: SharedInformer, grace: float) -> bool:
    status, joined_at = _status(informer, 0), informer.status.joined_at
    if not status.synced:
        return joined_at is not None and informer.runtime.clock.now() - joined_at < grace
    if status.last_error is None:
        return True
    # A Role with list and without watch must not pass its rollout.
    never_worked = not status.watches and is_permanent(status.last_error)
    return status.failing_for < grace and not never_worked
