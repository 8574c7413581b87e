"""One wait for named objects of mixed kinds."""

from __future__ import annotations

import contextlib
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from informers._base.errors import ApiError, WaitTimeoutError
from informers._base.text import printable
from informers._base.time import Deadline
from informers._manifests import ObjectsLike, Reference, references
from informers._objects.resource import Resource
from informers._waits.blocking import Member, ProgressCallback, block
from informers._waits.judges import Judge, NothingLeft
from informers._wire.kinds import Kind
from informers._wire.resolver import NoSuchKind

if TYPE_CHECKING:
    from informers._factory import InformerFactory

# Up to this many objects of a kind in a namespace get a watch each, which loads nothing else and needs
# rights on their names alone. More share one.
_WATCHED_BY_NAME = 5
# A CRD may go between discovery and the first list, and discovery hears of it a moment later.
_PAUSES_AFTER_404 = (0.0, 0.2, 0.8)


class _Target(NamedTuple):
    kind: Kind
    namespace: str | None
    name: str


@dataclass(frozen=True)
class ObjectSetWait:
    factory: InformerFactory
    make_judge: Callable[[], Judge]
    deadline: Deadline
    fresh: bool
    on_progress: ProgressCallback | None

    def run(self, objects: ObjectsLike, namespace: str | None) -> list[list[Resource]]:
        awaits_absence = isinstance(self.make_judge(), NothingLeft)
        named, namespace = references(objects), namespace or self.factory._default_namespace
        for pause in _PAUSES_AFTER_404 if awaits_absence else ():
            try:
                return self._block(self._targets(named, namespace, may_be_gone=True))
            except ApiError as error:
                if error.status != 404:
                    raise
            time.sleep(min(pause, self.deadline.remaining))
            self.factory._resolver.forget()
        return self._block(self._targets(named, namespace, may_be_gone=awaits_absence))

    def _targets(self, named: list[Reference], namespace: str, *, may_be_gone: bool) -> list[_Target]:
        targets, gone = [], set()
        for reference in (reference for reference in named if reference.resource not in gone):
            try:
                kind = self._resolve(reference, patiently=reference.is_exact and not may_be_gone)
            except NoSuchKind:
                # Deleting a manifest takes its CRDs too. A kind that somebody typed may just be misspelt.
                if not (may_be_gone and reference.is_exact):
                    raise
                gone.add(reference.resource)
            else:
                place = (reference.namespace or namespace) if kind.type.namespaced else None
                targets.append(_Target(kind, place, reference.name))
        return targets

    def _resolve(self, reference: Reference, *, patiently: bool) -> Kind:
        """Patiently, as a manifest may still be on its way to the server, its CRDs included."""
        is_unknown = False
        while not (is_unknown and self.deadline.passed):
            try:
                return self.factory._resolver.resolve(reference.resource, self.deadline)
            except NoSuchKind:
                if not patiently:
                    raise
                is_unknown = True
            except WaitTimeoutError:
                if not is_unknown:
                    raise
        kind = printable(getattr(reference.resource, "__name__", str(reference.resource)))
        raise WaitTimeoutError(
            f"Timed out after {self.deadline.timeout:g} s: the server does not serve {kind}. "
            "Is its CRD installed?"
        )

    def _block(self, targets: list[_Target]) -> list[list[Resource]]:
        neighbours = Counter(target[:2] for target in set(targets))
        with_namespace = len({target.namespace for target in targets} - {None}) > 1
        members: dict[_Target, Member] = {}
        with contextlib.ExitStack() as handles:
            for target in dict.fromkeys(targets):
                kind, place, name = target
                selector = {"metadata.name": name} if neighbours[kind, place] <= _WATCHED_BY_NAME else None
                informer = handles.enter_context(self.factory._informer(kind, place, None, selector, None))
                label = f"{kind.name.lower()}/{name}" + (f" in {place}" if place and with_namespace else "")
                members[target] = informer._member(
                    informer._scope.select(name=name), self.make_judge(), self.fresh, label
                )
                if not self.deadline.timeout:
                    informer.wait_for_sync()  # or there would be nothing to check
            passed = block(list(members.values()), self.deadline, self.on_progress) if members else []
        by_target = dict(zip(members, passed, strict=True))
        return [by_target[target] for target in targets]
