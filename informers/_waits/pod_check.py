"""`fail_if_pod`: following the pods of the workloads that a wait is still waiting for.

The pods' links join the wait's own subscription, so their states are fresh, come in order among the
workloads', and are all seen however brief. They are added only once a workload is found to lag, so a wait
that is already met needs no rights on pods.

The command's `--fail-fast` also minds states that are usually over in a moment: a pod that cannot start, and
a workload whose pods are refused. Those fail the wait if they are still so when looked at again.
"""

from __future__ import annotations

import math
from collections import defaultdict

from informers._cache.changes import Batch, Change
from informers._cache.link import Link
from informers._cache.shared_informer import Use
from informers._client.kinds import Kind, built_in_kind
from informers._conditions import readiness, status
from informers._conditions.checks import at
from informers._conditions.condition import Condition, Needs
from informers._conditions.ownership import (
    THROUGH_REPLICA_SETS,
    WORKLOADS,
    controller_uid,
    is_current,
    is_waiting_for,
    lacks_pods,
)
from informers._conditions.pods import POD, cannot_start
from informers._objects.resource import Resource
from informers._runtime.clock import Deadline
from informers._selectors.labels import NO_LABELS, LabelSelector, parse_labels
from informers._selectors.selection import EVERYTHING
from informers._waits.every_item import EveryItem
from informers._waits.matchers import naming
from informers._waits.wait import Step, Wait

_PODS, _REPLICA_SETS, _EVENTS = map(built_in_kind, ("Pod", "ReplicaSet", "Event"))
_WITH_EVENTS = ("StatefulSet", "DaemonSet", "Job")
# Up to this many workloads in a namespace have their own pods watched. The others share a watch on them all.
_WATCHED_BY_SELECTOR = 5


class PodCheck:
    """Observes a wait, and fails it when a pod that a workload is waiting for meets the condition."""

    def __init__(self, wait: Wait, matcher: EveryItem, condition: Condition) -> None:
        self._wait, self._matcher, self._condition = wait, matcher, condition
        self._kinds: dict[Link, Kind] = {}
        self._followed = defaultdict[tuple[Kind, str], set[LabelSelector]](set)
        self._keys_by_uid: dict[str, str] = {}
        self._replica_sets: dict[str, Resource] = {}
        self._owned = defaultdict[str, dict[tuple[Link, str], Resource]](dict)
        """By their controller's UID, all ReplicaSets and Events, and the pods that meet the condition."""
        self._is_patient = Needs.PATIENCE in condition._needs
        self._suspicions: dict[tuple[str, object], Deadline] = {}
        """By the key of an object and a state of it or of a pod, when that will have lasted too long."""
        wait.observers.append(self._observe)

    def tick(self) -> float:
        """Look again at what has been suspect for long enough. Returns how long there is nothing to do."""
        if not self._wait.backlog:
            due = [each for each, deadline in self._suspicions.items() if deadline.passed]
            for key in dict.fromkeys(key for key, _ in due):
                self._examine(key)
            self._suspicions = {each: its for each, its in self._suspicions.items() if each not in due}
        return (
            0
            if self._matcher.is_over
            else min((each.remaining for each in self._suspicions.values()), default=math.inf)
        )

    def _observe(self, step: Step) -> None:
        if step.link in self._kinds and isinstance(step.message, Batch):
            for change in step.message.select(EVERYTHING):
                self._apply(step.link, change)
        for key in step.changed:
            self._examine(key)

    def _examine(self, key: str) -> None:
        if self._matcher.has_failed or not self._matcher.is_lagging(key):
            return
        if (kind := status.kind_of(workload := self._matcher.objects[key])) == POD:
            if not workload.metadata.deletion_timestamp and self._is_suspect(workload):
                self._blame(key, "it", workload)
        elif kind in WORKLOADS:
            self._keys_by_uid[workload._identity.uid] = key
            self._follow_pods_of(workload)
            self._check_below(workload._identity.uid)
            self._check_refusals(key, workload)

    def _is_suspect(self, pod: Resource) -> bool:
        try:
            return self._condition(pod) or (self._is_patient and cannot_start(pod))
        except Exception as error:
            error.add_note(naming(pod))
            raise

    def _blame(self, key: str, subject: str, pod: Resource) -> None:
        hint = status.if_kept(readiness.hint, pod)
        if self._is_patient and not self._condition(pod):
            self._fail_if_lasting(key, pod._identity.uid, f"{subject} cannot start: {hint}")
        else:
            self._matcher.fail_object(key, f"{subject} is {self._condition}" + (f": {hint}" if hint else ""))

    def _fail_if_lasting(self, key: str, state: object, reason: str) -> None:
        runtime = self._wait.runtime
        if self._suspicions.setdefault((key, state), runtime.deadline(runtime.timings.stuck)).passed:
            self._matcher.fail_object(key, reason)

    def _apply(self, link: Link, change: Change) -> None:
        old, new, kind = change.old, change.new, self._kinds[link]
        if old is not None:
            self._owned.get(_above(old), {}).pop((link, change.key), None)
            self._replica_sets.pop(old._identity.uid, None)
        if new is None or (kind is _PODS and not self._is_suspect(new)):
            return
        self._owned[_above(new)][link, change.key] = new
        if kind is _PODS:
            self._check(new)
            return
        if kind is _REPLICA_SETS:
            self._replica_sets[new._identity.uid] = new
            self._check_below(new._identity.uid)
        if (key := self._keys_by_uid.get(_above(new), "")) and self._matcher.is_lagging(key):
            self._check_refusals(key, self._matcher.objects[key])

    def _check_refusals(self, key: str, workload: Resource) -> None:
        """A ReplicaSet tells in its status that its pods are refused. Other workloads have only an Event."""
        below = self._owned.get(workload._identity.uid, {}).values() if self._is_patient else ()
        events = [each.message for each in below if each.kind == "Event"]
        makers = [each for each in below if each.kind == "ReplicaSet" and is_current(workload, each)]
        for maker in (
            makers if status.kind_of(workload) in THROUGH_REPLICA_SETS else [workload] * self._is_patient
        ):
            failure = status.is_set(maker, "ReplicaFailure")
            if (failure or events) and lacks_pods(maker) and not status.staleness(maker):
                # Another pod is progress, so the time starts again.
                state, why = (
                    (maker._identity.uid, maker.status["replicas"]),
                    failure.message if failure else events[-1],
                )
                self._fail_if_lasting(key, state, f"its pods are refused: {why}")

    def _check_below(self, uid: str) -> None:
        """A workload or ReplicaSet has changed, and may now be waiting for pods that it was not before."""
        for (link, _), owned in self._owned.get(uid, {}).items():
            self._check(owned) if self._kinds[link] is _PODS else self._check_below(owned._identity.uid)

    def _check(self, pod: Resource) -> None:
        own, matcher = controller_uid(pod), self._matcher
        for uid in [own, controller_uid(self._replica_sets[own])] if own in self._replica_sets else [own]:
            key = self._keys_by_uid.get(uid, "")
            is_lagging = matcher.is_lagging(key) and matcher.objects[key]._identity.uid == uid
            if is_lagging and is_waiting_for(matcher.objects[key], pod, self._replica_sets):
                self._blame(key, f"pod {pod._identity.name}", pod)

    def _follow_pods_of(self, workload: Resource) -> None:
        namespace, labels = workload._identity.namespace, parse_labels(at(workload, "spec.selector"))
        selectors = self._followed[_PODS, namespace]
        if labels not in selectors and len(selectors) >= _WATCHED_BY_SELECTOR:
            labels = NO_LABELS
        for kind in [_PODS, _REPLICA_SETS] if status.kind_of(workload) in THROUGH_REPLICA_SETS else [_PODS]:
            if labels not in self._followed[kind, namespace]:
                self._followed[kind, namespace].add(labels)
                key = self._wait.call.registry.key_for(kind, namespace, str(labels) or None)
                self._kinds[self._wait.subscription.add(key, EVERYTHING)] = kind
        if self._is_patient and workload.kind in _WITH_EVENTS and not self._followed[_EVENTS, namespace]:
            self._followed[_EVENTS, namespace].add(NO_LABELS)
            key = self._wait.call.registry.key_for(_EVENTS, namespace, None, "reason=FailedCreate")
            self._kinds[self._wait.subscription.add(key, EVERYTHING, Use.ATTEMPT)] = _EVENTS


def _above(resource: Resource) -> str:
    """The UID of what an Event is about, or else of the controlling owner."""
    return resource.involved_object.uid or "" if resource.kind == "Event" else controller_uid(resource)
