"""`fail_if_pod`: following the pods below the objects that a wait is still waiting for.

The pods' links join the wait's own subscription, so their states are fresh, come in order among the
owners', and are all seen however brief. They are added only once an owner is found to lag, so a wait that is
already met needs no rights on pods. Below a custom resource any kind may lie between, so there the way up
from a suspect pod says which kinds to follow, and one that is forbidden ends that way.

The command's `--fail-fast` also minds states that are usually over in a moment: a pod that cannot start, and
a workload whose pods are refused. Those fail the wait if they are still so when looked at again.
"""

from __future__ import annotations

import contextlib
import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Any, Protocol

from informers._base.errors import InformerError
from informers._cache.changes import Batch, Change
from informers._cache.link import Link, Message, Signal
from informers._cache.shared_informer import Use
from informers._cache.subscription import Subscription
from informers._client.kinds import Kind, built_in_kind
from informers._conditions import readiness, status
from informers._conditions.checks import at
from informers._conditions.condition import Condition, Needs
from informers._conditions.ownership import (
    THROUGH_REPLICA_SETS,
    WORKLOADS,
    described,
    is_awaited,
    is_current,
    kind_named_by,
    lacks_pods,
    main_owner,
    may_own_pods,
    owners_above,
)
from informers._conditions.pods import POD, cannot_start
from informers._objects.resource import Resource
from informers._runtime.clock import Deadline
from informers._selectors.labels import NO_LABELS, LabelSelector, parse_labels
from informers._selectors.selection import EVERYTHING

_PODS, _REPLICA_SETS, _EVENTS = map(built_in_kind, ("Pod", "ReplicaSet", "Event"))
_WITH_EVENTS = ("StatefulSet", "DaemonSet", "Job")
# Up to this many workloads in a namespace have their own pods watched. The others share a watch on them all.
_WATCHED_BY_SELECTOR = 5


class Awaited(Protocol):
    """The objects that are waited for, by key, as a wait's matcher has them."""

    objects: dict[str, Resource]
    has_failed: bool
    is_over: bool

    def is_lagging(self, key: str) -> bool: ...
    def fail_object(self, key: str, reason: str) -> None: ...


class PodCheck:
    """Consumes a subscription, and fails an object when a pod that it is waiting for meets the condition."""

    def __init__(
        self,
        subscription: Subscription,
        matcher: Awaited,
        condition: Condition,
        deadline: Deadline,
        *,
        is_one_kind: bool,
    ) -> None:
        self._subscription, self._registry, self._deadline = subscription, subscription.registry, deadline
        self._matcher, self._condition, self._is_one_kind = matcher, condition, is_one_kind
        self._kinds: dict[Link, Kind] = {}
        self._followed = defaultdict[tuple[Kind | str, str], set[LabelSelector]](set)
        self._keys_by_uid: dict[str, str] = {}
        self._between: dict[str, Resource] = {}
        """By UID, the objects of the kinds that may lie between the pods and those that are waited for."""
        self._follows_any_owner = False
        self._loading: set[Link] = set()
        self._undecided: dict[str, Resource] = {}
        """Suspect pods to check again when a link has loaded, even if they have recovered by then."""
        self._owned = defaultdict[str, dict[tuple[Link, str], Resource]](dict)
        """By their owner's UID, all those and Events, and the pods that meet the condition."""
        self._is_patient = Needs.PATIENCE in condition._needs
        self._suspicions: dict[tuple[str, object], Deadline] = {}
        """By the key of an object and a state of it or of a pod, when that will have lasted too long."""

    def tick(self, *, is_behind: bool) -> float:
        """Look again at what has been suspect for long enough. Returns how long there is nothing to do."""
        if not is_behind:
            due = [each for each, deadline in self._suspicions.items() if deadline.passed]
            for key in dict.fromkeys(key for key, _ in due):
                self._examine(key)
            self._suspicions = {each: its for each, its in self._suspicions.items() if each not in due}
        until_due = min((each.remaining for each in self._suspicions.values()), default=math.inf)
        return 0 if self._matcher.is_over else until_due

    def observe(self, link: Link | None, message: Message | None, changed: Sequence[str]) -> None:
        """Is given each message in turn, with the keys of the awaited objects that it has changed."""
        if link in self._kinds and isinstance(message, Batch):
            for change in message.select(EVERYTHING):
                self._apply(link, change)
        elif link in self._loading and message in (Signal.READY, Signal.FAILED):
            self._loading.remove(link)
            pods, self._undecided = self._undecided, {}
            for pod in pods.values():
                self._check(pod)
        for key in changed:
            self._examine(key)

    def _examine(self, key: str) -> None:
        if self._matcher.has_failed or not self._matcher.is_lagging(key):
            return
        if status.kind_of(workload := self._matcher.objects[key]) == POD:
            if not workload.metadata.deletion_timestamp and self._is_suspect(workload):
                self._blame(key, "it", workload)
        elif may_own_pods(workload.api_version, is_namespaced=bool(workload._identity.namespace)):
            self._keys_by_uid[workload._identity.uid] = key
            self._follow_pods_of(workload)
            self._check_below(workload._identity.uid, set())
            self._check_refusals(key, workload)

    def _is_suspect(self, pod: Resource) -> bool:
        try:
            return self._condition(pod) or (self._is_patient and cannot_start(pod))
        except Exception as error:
            error.add_note(status.naming(pod))
            raise

    def _blame(self, key: str, subject: str, pod: Resource) -> None:
        hint = status.if_kept(readiness.hint, pod)
        if self._is_patient and not self._condition(pod):
            self._fail_if_lasting(key, pod._identity.uid, f"{subject} cannot start: {hint}")
        else:
            self._matcher.fail_object(key, f"{subject} is {self._condition}" + (f": {hint}" if hint else ""))

    def _fail_if_lasting(self, key: str, state: object, reason: str) -> None:
        runtime = self._registry.runtime
        if self._suspicions.setdefault((key, state), runtime.deadline(runtime.timings.stuck)).passed:
            self._matcher.fail_object(key, reason)

    def _apply(self, link: Link, change: Change) -> None:
        old, new, kind = change.old, change.new, self._kinds[link]
        if old is not None:
            self._owned.get(_above(old), {}).pop((link, change.key), None)
            self._between.pop(old._identity.uid, None)
        if new is None or (kind is _PODS and not self._is_suspect(new)):
            return
        self._owned[_above(new)][link, change.key] = new
        if kind is _PODS:
            self._check(new)
            return
        if kind is not _EVENTS:
            self._between[new._identity.uid] = new
            self._check_below(new._identity.uid, set())
        if (key := self._keys_by_uid.get(_above(new), "")) and self._matcher.is_lagging(key):
            self._check_refusals(key, self._matcher.objects[key])

    def _check_refusals(self, key: str, workload: Resource) -> None:
        """A ReplicaSet tells in its status that its pods are refused. Other workloads have only an Event."""
        if not self._is_patient or (kind := status.kind_of(workload)) not in WORKLOADS:
            return
        below = self._owned.get(workload._identity.uid, {}).values()
        events = [each.message for each in below if each.kind == "Event"]
        makers = [each for each in below if each.kind == "ReplicaSet" and is_current(workload, each)]
        for maker in makers if kind in THROUGH_REPLICA_SETS else [workload]:
            failure = status.is_set(maker, "ReplicaFailure")
            if (failure or events) and lacks_pods(maker) and not status.staleness(maker):
                # Another pod is progress, so the time starts again.
                why = f"its pods are refused: {failure.message if failure else events[-1]}"
                self._fail_if_lasting(key, (maker._identity.uid, maker.status["replicas"]), why)

    def _check_below(self, uid: str, seen: set[str]) -> None:
        """An owner has changed, and may now be waiting for pods that it was not before."""
        seen.add(uid)
        for (link, _), owned in self._owned.get(uid, {}).items():
            if self._kinds[link] is _PODS:
                self._check(owned)
            elif owned._identity.uid not in seen:
                self._check_below(owned._identity.uid, seen)

    def _check(self, pod: Resource) -> None:
        chain = [pod]
        for owner in owners_above(pod, self._find):
            chain.append(owner)
            key = self._keys_by_uid.get(owner._identity.uid, "")
            is_lagging = self._matcher.objects.get(key) is owner and self._matcher.is_lagging(key)
            if is_lagging and is_awaited(chain):
                self._blame(key, described(chain), pod)
                return
        if self._loading:
            self._undecided[pod._identity.uid] = pod

    def _find(self, child: Resource, reference: Any) -> Resource | None:
        awaited = self._matcher.objects.get(self._keys_by_uid.get(reference.uid, ""))
        owner = awaited or self._between.get(reference.uid)
        place = kind_named_by(reference), child._identity.namespace
        if owner is None and self._follows_any_owner and not self._followed[place]:
            self._followed[place].add(NO_LABELS)
            with contextlib.suppress(InformerError):
                kind = self._registry.resolver.resolve(place[0], self._deadline)
                self._follow(kind, place[1] * kind.type.namespaced, NO_LABELS, Use.ATTEMPT)
        return owner

    def _follow_pods_of(self, owner: Resource) -> None:
        namespace, kind = owner._identity.namespace, status.kind_of(owner)
        if kind not in WORKLOADS:
            self._follows_any_owner = True
            # Most other objects of a manifest have no pods, so there the right to read pods is optional.
            self._follow(_PODS, namespace, NO_LABELS, Use.WAIT if self._is_one_kind else Use.ATTEMPT)
            return
        labels, selectors = parse_labels(at(owner, "spec.selector")), self._followed[_PODS, namespace]
        if labels not in selectors and len(selectors) >= _WATCHED_BY_SELECTOR:
            labels = NO_LABELS
        for each in [_PODS, _REPLICA_SETS] if kind in THROUGH_REPLICA_SETS else [_PODS]:
            self._follow(each, namespace, labels, Use.WAIT)
        if self._is_patient and owner.kind in _WITH_EVENTS:
            self._follow(_EVENTS, namespace, NO_LABELS, Use.ATTEMPT)

    def _follow(self, kind: Kind, namespace: str, labels: LabelSelector, use: Use) -> None:
        if labels not in self._followed[kind, namespace]:
            self._followed[kind, namespace].add(labels)
            fields = "reason=FailedCreate" if kind is _EVENTS else None
            key = self._registry.key_for(kind, namespace or None, str(labels) or None, fields)
            self._kinds[link := self._subscription.add(key, EVERYTHING, use)] = kind
            self._loading.add(link)


def _above(resource: Resource) -> str:
    """The UID of what an Event is about, or else of its owner."""
    reference = resource.involved_object if resource.kind == "Event" else main_owner(resource)
    return (reference and reference.uid) or ""
