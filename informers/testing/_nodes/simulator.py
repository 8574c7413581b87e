"""Decides the next writes for a pod or a node, and does no I/O."""

from __future__ import annotations

import copy
import ipaddress
import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from cachetools import LRUCache

from informers.testing._nodes.configuration import CLAIMS, Configuration, Find
from informers.testing._nodes.kubelet import Kubelet
from informers.testing._nodes.node_status import ready_status
from informers.testing._nodes.pod_events import Note, kubelet_notes, scheduled
from informers.testing._nodes.pod_status import next_status
from informers.testing._nodes.room import Room, has_ended
from informers.testing._nodes.scheduling import NOT_READY_TAINT, fits, selects
from informers.testing._plain import (
    Object,
    claim_in,
    claims_of,
    condition_of,
    holds,
    is_deleted,
    merge_patch,
    owners_of,
    value_at,
    with_condition,
)

_POD_NETWORK = ipaddress.ip_network("10.244.0.0/16")
_PODS_REMEMBERED = 10_000


@dataclass
class Bind:
    node: str


@dataclass
class Patch:
    change: Object
    part: str


@dataclass
class Remove:
    pass


@dataclass
class Record:
    """A refusal, as in a namespace that is being deleted, is no failure."""

    event: Object


@dataclass
class Create:
    body: Object


Move: TypeAlias = Bind | Create | Patch | Remove | Record


class NodeSimulator:
    def __init__(self, kubelet: Kubelet, find: Find, version: str) -> None:
        self._kubelet, self._find = kubelet, find
        self._version = version
        self._turn = itertools.count()
        self._addresses = itertools.count(1)
        self._recorded = LRUCache[str, set[Note]](_PODS_REMEMBERED)
        self._room = Room()

    def make_room(self, old: Object | None, new: Object | None) -> list[str]:
        """Is told of each change to a pod. Returns the keys of the waiting pods that may fit now."""
        if old and (not new or new["metadata"]["uid"] != old["metadata"]["uid"] or has_ended(new)):
            self._room.forget(old)
        return self._room.may_fit()

    def moves_for(self, subject: Object, nodes: Mapping[str, Object]) -> Iterator[Move]:
        """To be made one by one, and no further than the first that fails."""
        if subject["kind"] == "Node":
            yield from self._for_node(subject, len(nodes))
            return
        if "nodeName" not in subject["spec"]:
            yield from self._schedule(subject, nodes)
        elif (node := nodes.get(subject["spec"]["nodeName"])) is None:
            yield from self._without_node(subject)
        elif holds(node, "Ready"):
            yield from self._run(subject, node)
        # Last, so that the pod says what it waits for even if a claim is refused.
        yield from self._ephemeral_claims(subject)

    def _ephemeral_claims(self, pod: Object) -> Iterator[Move]:
        if is_deleted(pod) or pod["status"].get("phase") != "Pending":
            return
        metadata = pod["metadata"]
        owner = {"apiVersion": "v1", "kind": "Pod", "name": metadata["name"], "uid": metadata["uid"]}
        for volume in pod["spec"].get("volumes", ()):
            template, name = value_at(volume, "ephemeral.volumeClaimTemplate"), claim_in(volume, pod)
            if template and name and not self._find(CLAIMS, metadata["namespace"], name):
                own = {
                    "name": name,
                    "namespace": metadata["namespace"],
                    "ownerReferences": [owner | {"controller": True, "blockOwnerDeletion": True}],
                }
                claim = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": own}
                yield Create(merge_patch(copy.deepcopy(template), claim))

    def _for_node(self, node: Object, number: int) -> Iterator[Move]:
        """A test's own nodes turn ready too, unless it gave them a Ready condition."""
        taints = node["spec"].get("taints", [])
        wanted = [taint for taint in taints if taint["key"] != NOT_READY_TAINT["key"]]
        wanted += [] if holds(node, "Ready") else [NOT_READY_TAINT]
        if not condition_of(node, "Ready"):
            yield Patch({"status": ready_status(node["status"], number, self._version)}, "status")
        elif len(wanted) != len(taints):
            yield Patch({"spec": {"taints": wanted}}, "")

    def _schedule(self, pod: Object, nodes: Mapping[str, Object]) -> Iterator[Move]:
        # A cache may show a pod as unbound just after its binding, so it gets the same node again.
        spec, promised = pod["spec"], self._room.forget(pod)
        if (
            "deletionTimestamp" in pod["metadata"]
            or "schedulingGates" in spec
            or spec["schedulerName"] != "default-scheduler"
        ):
            return
        obstacle = self._unbound_claim(pod)
        candidates = {
            name: self._room.shortages(pod, node) for name, node in nodes.items() if fits(spec, node)
        }
        if not obstacle and (fitting := sorted(name for name, lacks in candidates.items() if not lacks)):
            node = promised if promised in fitting else fitting[next(self._turn) % len(fitting)]
            self._room.take(pod, node)
            yield Bind(node)
            yield from self._record(pod, [scheduled(pod, node)])
            return
        if not obstacle and candidates:
            self._room.wait(pod, candidates)
            reasons = Counter(each.for_the_scheduler() for lacks in candidates.values() for each in lacks)
            obstacle = ", ".join(sorted(f"{count} {reason}" for reason, count in reasons.items()))
        obstacle = obstacle or "none fits its selector, affinity and tolerations"
        message = f"0/{len(nodes)} nodes are available: {obstacle}."
        if condition_of(pod, "PodScheduled").get("message") != message:
            yield from self._record(pod, [Note("Warning", "FailedScheduling", message)])
            conditions = with_condition(
                pod["status"].get("conditions"),
                "PodScheduled",
                False,
                reason="Unschedulable",
                message=message,
            )
            yield Patch({"status": {"conditions": conditions}}, "status")

    def _unbound_claim(self, pod: Object) -> str | None:
        for name in claims_of(pod):
            if (claim := self._find(CLAIMS, pod["metadata"]["namespace"], name)) is None:
                return f'persistentvolumeclaim "{name}" not found'
            if is_deleted(claim):
                return f'persistentvolumeclaim "{name}" is being deleted'
            if claim["status"]["phase"] != "Bound":
                return f'persistentvolumeclaim "{name}" is not bound'
        return None

    def _without_node(self, pod: Object) -> Iterator[Move]:
        """The pods of a node that was deleted go. Those for one that has not joined yet wait for it."""
        metadata = pod["metadata"]
        has_to_go = "startTime" in pod["status"] or "deletionTimestamp" in metadata
        if has_to_go and metadata.get("deletionGracePeriodSeconds") != 0:
            yield Remove()

    def _run(self, pod: Object, node: Object) -> Iterator[Move]:
        if has_ended(pod):
            if pod["metadata"].get("deletionGracePeriodSeconds"):
                yield Remove()
            return
        if rejection := self._rejection(pod, node):
            yield from self._reject(pod, *rejection)
            return
        if self._room.has(pod) or not is_deleted(pod):
            self._room.take(pod, node["metadata"]["name"])
        else:
            self._room.forget(pod)
        behavior = self._kubelet._behavior_of(pod)
        if behavior.hangs_at == "terminating":
            return
        address = pod["status"].get("podIP") or str(
            _POD_NETWORK[next(self._addresses) % _POD_NETWORK.num_addresses]
        )
        node_address = next(
            (each["address"] for each in node["status"].get("addresses", ()) if each["type"] == "InternalIP"),
            "192.0.2.1",
        )
        configuration = Configuration(pod, self._find)
        status = next_status(pod, behavior, configuration, address, node_address)
        self._kubelet._logs.note(pod, status, behavior.logs)
        # Before the status, so that whoever sees a state finds the Events that explain it.
        yield from self._record(pod, kubelet_notes(pod, status, configuration))
        if pod["status"] | status != pod["status"]:
            yield Patch({"status": status}, "status")

    def _rejection(self, pod: Object, node: Object) -> tuple[str, str] | None:
        """A kubelet's reason and message for a pod that named its node, and so met no scheduler."""
        if self._room.has(pod) or is_deleted(pod) or "startTime" in pod["status"]:
            return None
        self._room.forget(pod)
        # A kubelet pays no heed to an extended resource that its node does not have at all.
        shortages = [
            each for each in self._room.shortages(pod, node) if each.capacity or "/" not in each.resource
        ]
        if shortages:
            self._room.wait(pod, [node["metadata"]["name"]])
            return f"OutOf{shortages[0].resource}", shortages[0].for_the_kubelet()
        return None if selects(pod["spec"], node) else ("NodeAffinity", "Predicate NodeAffinity failed")

    def _reject(self, pod: Object, reason: str, message: str) -> Iterator[Move]:
        yield from self._record(pod, [Note("Warning", reason, message)])
        status: Object = {"phase": "Failed", "reason": reason, "message": f"Pod was rejected: {message}"}
        if any(owner.get("controller") and owner["kind"] != "Job" for owner in owners_of(pod)):
            # Its controller would replace a failed one at once and without end, so it stays pending.
            conditions = pod["status"].get("conditions")
            status = {
                "conditions": with_condition(conditions, "Ready", False, reason=reason, message=message)
            }
        if pod["status"] | status != pod["status"]:
            yield Patch({"status": status}, "status")

    def _record(self, pod: Object, notes: Iterable[Note]) -> Iterator[Move]:
        recorded = self._recorded.setdefault(pod["metadata"]["uid"], set())
        for note in notes:
            if note not in recorded:
                yield Record(note.event(pod))
                recorded.add(note)
