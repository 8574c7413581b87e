"""Waits that start their own informers: for named objects of mixed kinds, or a selection across kinds.

For named objects it finds each one's kind, and adds a link for each name, or one for many names of a kind in
a namespace. The informers behind those links run only for the call, unless somebody else shares them.
"""

from __future__ import annotations

import contextlib
import functools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from informers._base.errors import (
    ApiError,
    ConfigError,
    UnknownResourceError,
    WaitTimeoutError,
    is_for_the_caller,
    is_forbidden,
)
from informers._base.text import printable, some
from informers._cache.link import Link, Signal
from informers._cache.shared_informer import Use
from informers._client.kinds import Kind
from informers._client.resolver import lacks_its_crd
from informers._conditions.applied import NO_MANIFEST, manifests_of
from informers._conditions.condition import Needs
from informers._manifests.references import ObjectsLike, Reference, awaited
from informers._objects.identity import key_of
from informers._objects.resource import Resource
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Pausing, Wake
from informers._selectors.selection import Selection
from informers._waits.blocking import block
from informers._waits.call import Call
from informers._waits.criteria import Criteria
from informers._waits.every_item import EveryItem
from informers._waits.matchers import Matcher, NothingLeft
from informers._waits.wait import Step, Wait, key_prefix

__tracebackhide__ = is_for_the_caller

# Up to this many objects of a kind in a namespace get a watch each, which loads nothing else and needs
# rights on their names alone. More share one, unless the server forbids that.
_WATCHED_BY_NAME = 5
# A CRD may go between discovery and the first list, and discovery shows that a moment later.
_PAUSES_AFTER_404 = (0.0, 0.2, 0.8)


class _Target(NamedTuple):
    """One of the objects."""

    kind: Kind
    namespace: str | None
    name: str
    key: str
    """As the matcher knows it."""
    uid: str


@dataclass(frozen=True)
class ObjectSetWait:
    """The factory's waits, which start informers just for the call."""

    call: Call
    objects: ObjectsLike
    namespace: str | None
    recursive: bool | None

    def until(self, wake: Wake, criteria: Criteria, *, any_spec: bool) -> Pausing[list[Resource]]:
        named = awaited(self.objects, self.recursive)
        if Needs.MANIFEST in criteria.needs and all(each.content is None for each in named):
            raise ConfigError(NO_MANIFEST)
        targets = yield from self._targets(named, may_be_gone=False)
        keys = [target.key for target in targets]
        criteria.require_room(total := len(set(keys)), f"There are {total:,} objects")
        matcher = EveryItem(criteria, self.call.registry.schemas, wake, total)
        fetch = self.call.registry.published.current
        matcher.manifests = manifests_of(zip(keys, named, strict=True), fetch, any_spec)
        yield from self._block(wake, targets, matcher)
        return [matcher.objects[key] for key in keys if matcher.passes(key)]

    def until_gone(self, wake: Wake) -> Pausing[None]:
        named = awaited(self.objects, self.recursive)
        for pause in (*_PAUSES_AFTER_404, None):
            try:
                targets = yield from self._targets(named, may_be_gone=True)
                matcher, uids = NothingLeft(), defaultdict[str, set[str]](set)
                for target in targets:
                    uids[target.key].add(target.uid)
                matcher.uids = {key: each for key, each in uids.items() if all(each)}
                if targets:
                    yield from self._block(wake, targets, matcher)
                return
            except ApiError as error:
                if error.status != 404 or pause is None:
                    raise
            resumes = Deadline(min(pause, self.call.deadline.remaining))
            while not resumes.passed:
                yield resumes.remaining
            self.call.registry.resolver.forget()

    def _targets(self, named: list[Reference], *, may_be_gone: bool) -> Pausing[list[_Target]]:
        targets, gone, namespace = [], set(), self.namespace or self.call.registry.default_namespace
        for reference in (reference for reference in named if reference.resource not in gone):
            try:
                kind = yield from self._resolve(reference, awaits_crd=reference.is_exact and not may_be_gone)
            except UnknownResourceError as error:
                # Deleting a manifest takes its CRDs too. A kind that somebody typed may just be misspelt.
                if not (may_be_gone and reference.is_exact and lacks_its_crd(error)):
                    raise
                gone.add(reference.resource)
            else:
                place = (reference.namespace or namespace) if kind.type.namespaced else None
                key = key_prefix(self.call.registry.scope_of(kind)) + key_of(place, reference.name)
                targets.append(_Target(kind, place, reference.name, key, reference.uid))
        return targets

    def _resolve(self, reference: Reference, *, awaits_crd: bool) -> Pausing[Kind]:
        """A manifest may still be on its way to the server, its CRDs included."""
        is_unknown = False
        while not (is_unknown and self.call.deadline.passed):
            try:
                return self.call.registry.resolver.resolve(reference.resource, self.call.deadline)
            except UnknownResourceError as error:
                if not (awaits_crd and lacks_its_crd(error)):
                    raise
                is_unknown = True
                yield 0
            except WaitTimeoutError:
                if not is_unknown:
                    raise
        kind = printable(getattr(reference.resource, "__name__", str(reference.resource)))
        raise WaitTimeoutError(
            f"Timed out after {self.call.deadline.timeout:g} s: the server does not serve {kind}. "
            "Is its CRD installed?"
        )

    def _block(self, wake: Wake, targets: list[_Target], matcher: Matcher) -> Pausing[None]:
        registry, groups = self.call.registry, defaultdict[tuple[Kind, str | None], list[str]](list)
        for target in {target.key: target for target in targets}.values():
            groups[target.kind, target.namespace].append(target.name)
        with contextlib.closing(Wait(self.call, wake, matcher, None)) as wait:
            wait.observers.append(functools.partial(_replace_forbidden, wait))
            for (kind, namespace), names in groups.items():
                if len(names) > _WATCHED_BY_NAME:
                    shared = Selection(names=frozenset(names))
                    wait.add(registry.key_for(kind, namespace), shared, names, Use.ATTEMPT)
                else:
                    _add_by_name(wait, kind, namespace, names)
            wait.subscription.started()
            yield from block(wake, wait)


def wait_for_kinds(
    wake: Wake, call: Call, kinds: Sequence[Kind], selection: Selection, criteria: Criteria | None
) -> Pausing[list[Resource]]:
    """For the command's `deploy,sts` and `all`, which count as one selection. No criteria means gone."""
    registry, local = call.registry, Selection(fields=selection.fields)
    matcher = NothingLeft() if criteria is None else EveryItem(criteria, registry.schemas, wake)
    with contextlib.closing(Wait(call, wake, matcher, local)) as wait:
        wait.subject = selection.describe(some([kind.type.plural for kind in kinds], 4))
        for kind in kinds:
            namespace = selection.namespace if kind.type.namespaced else None
            key = registry.key_for(kind, namespace, str(selection.labels) or None)
            key.scope.field_matcher(local.fields)  # a bad path is refused before anything is listed
            wait.add(key, local, ())
        wait.subscription.started()
        yield from block(wake, wait)
    return matcher.result()


def _add_by_name(wait: Wait, kind: Kind, namespace: str | None, names: Sequence[str]) -> list[Link]:
    key_for = wait.call.registry.key_for
    keys = {name: key_for(kind, namespace, None, {"metadata.name": name}) for name in names}
    return [wait.add(key, Selection(names=frozenset([name])), [name]) for name, key in keys.items()]


def _replace_forbidden(wait: Wait, step: Step) -> None:
    """A Role that lists resourceNames allows a watch on each of them, and none on them all.

    One name is tried first and stands in for the rest, so that having no rights at all costs one more watch.
    """
    if (link := step.link) is None or len(names := wait.links.get(link, ())) < 2:
        return
    place = link.informer.key.kind, link.informer.scope.selection.namespace
    if link.use is Use.ATTEMPT and is_forbidden(link.trouble):
        (first,) = _add_by_name(wait, *place, names[:1])
        wait.links[first] = names
        wait.drop(link)
    elif link.use is Use.WAIT and step.message is Signal.READY:
        wait.links[link] = names[:1]
        _add_by_name(wait, *place, names[1:])
