"""`fail_if_pod`: following the pods of the workloads that a wait is still waiting for.

The pods' links join the wait's own subscription, so their states are fresh, come in order among the
workloads', and are all seen however brief. They are added only once a workload is found to lag, so a wait
that is already met needs no rights on pods.
"""

from __future__ import annotations

from collections import defaultdict

from informers._cache.changes import Batch, Change
from informers._cache.link import Link
from informers._client.kinds import Kind, built_in_kind
from informers._conditions import status
from informers._conditions.checks import at
from informers._conditions.condition import Condition
from informers._conditions.ownership import THROUGH_REPLICA_SETS, WORKLOADS, controller_uid, is_waiting_for
from informers._objects.resource import Resource
from informers._selectors.labels import NO_LABELS, LabelSelector, parse_labels
from informers._selectors.selection import EVERYTHING
from informers._waits.every_item import EveryItem, pod_failure
from informers._waits.matchers import naming
from informers._waits.wait import Step, Wait

_PODS, _REPLICA_SETS = built_in_kind("Pod"), built_in_kind("ReplicaSet")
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
        """By their controller's UID, all ReplicaSets and the pods that meet the condition."""
        wait.observers.append(self._observe)

    def _observe(self, step: Step) -> None:
        matcher = self._matcher
        if step.link in self._kinds and isinstance(step.message, Batch):
            for change in step.message.select(EVERYTHING):
                self._apply(step.link, change)
        for key in () if matcher.has_failed else filter(matcher.is_unmet, step.changed):
            if status.kind_of(workload := matcher.objects[key]) in WORKLOADS:
                self._keys_by_uid[workload._identity.uid] = key
                self._follow_pods_of(workload)
                self._check_below(workload._identity.uid)

    def _apply(self, link: Link, change: Change) -> None:
        old, new = change.old, change.new
        if old is not None:
            self._owned.get(controller_uid(old), {}).pop((link, change.key), None)
            self._replica_sets.pop(old._identity.uid, None)
        if new is None:
            return
        if self._kinds[link] is _REPLICA_SETS:
            self._replica_sets[new._identity.uid] = self._owned[controller_uid(new)][link, change.key] = new
            self._check_below(new._identity.uid)
            return
        try:
            is_suspect = self._condition(new)
        except Exception as error:
            error.add_note(naming(new))
            raise
        if is_suspect:
            self._owned[controller_uid(new)][link, change.key] = new
            self._check(new)

    def _check_below(self, uid: str) -> None:
        """A workload or ReplicaSet has changed, and may now be waiting for pods that it was not before."""
        for (link, _), owned in self._owned.get(uid, {}).items():
            self._check(owned) if self._kinds[link] is _PODS else self._check_below(owned._identity.uid)

    def _check(self, pod: Resource) -> None:
        own, matcher = controller_uid(pod), self._matcher
        for uid in [own, controller_uid(self._replica_sets[own])] if own in self._replica_sets else [own]:
            key = self._keys_by_uid.get(uid, "")
            is_unmet = matcher.is_unmet(key) and matcher.objects[key]._identity.uid == uid
            if is_unmet and is_waiting_for(matcher.objects[key], pod, self._replica_sets):
                matcher.fail_object(key, pod_failure(f"pod {pod._identity.name}", pod, str(self._condition)))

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
