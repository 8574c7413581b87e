"""How much of each node its pods have asked for, and so whether another has room there."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from informers._objects.identity import key_of
from informers._schema.quantity import amount_of
from informers.testing._amounts import of_pod, total
from informers.testing._nodes.node_status import CAPACITY
from informers.testing._nodes.pod_status import FINAL_PHASES
from informers.testing._plain import Object

_Requests: TypeAlias = tuple[tuple[str, Fraction], ...]
_Need: TypeAlias = tuple[_Requests, frozenset[str]]
"""What a pod asks for, and the nodes that it could run on."""


class Shortage(NamedTuple):
    resource: str
    requested: Fraction
    used: Fraction
    capacity: Fraction

    def for_the_scheduler(self) -> str:
        return "Too many pods" if self.resource == "pods" else f"Insufficient {self.resource}"

    def for_the_kubelet(self) -> str:
        requested, used, capacity = (int(each * (1000 if self.resource == "cpu" else 1)) for each in self[1:])
        amounts = f"requested: {requested}, used: {used}, capacity: {capacity}"
        return f"Node didn't have enough resource: {self.resource}, {amounts}"


class Room:
    """A pod counts from its binding or admission, before any event tells of that, until it ends or goes."""

    def __init__(self) -> None:
        self._taken: dict[str, tuple[str, _Requests]] = {}
        """By a pod's UID, its node and its requests."""
        self._used = defaultdict[tuple[str, str], Fraction](Fraction)
        self._allocatable: dict[str, Object] = {}
        self._needs: dict[str, _Need] = {}
        """By UID, of the pods that wait for room."""
        self._queues: dict[_Need, dict[str, str]] = {}
        """Their UIDs and keys. Like pods share a queue, so that a change need not look at each of them."""

    def shortages(self, pod: Object, node: Object) -> list[Shortage]:
        name, status = node["metadata"]["name"], node["status"]
        self._allocatable[name] = CAPACITY | status.get("capacity", {}) | status.get("allocatable", {})
        asked = self._on(name, _requests(pod))
        return [each for each in asked if each.requested + each.used > each.capacity]

    def has(self, pod: Object) -> bool:
        return pod["metadata"]["uid"] in self._taken

    def take(self, pod: Object, node: str) -> None:
        """Again after a resize, too."""
        self.forget(pod)
        self._taken[pod["metadata"]["uid"]] = node, (requests := _requests(pod))
        for resource, amount in requests:
            self._used[node, resource] += amount

    def wait(self, pod: Object, nodes: Iterable[str]) -> None:
        """For room on one of these nodes, whose `shortages` have been asked for."""
        self.forget(pod)
        metadata = pod["metadata"]
        need = self._needs[metadata["uid"]] = _requests(pod), frozenset(nodes)
        self._queues.setdefault(need, {})[metadata["uid"]] = key_of(metadata["namespace"], metadata["name"])

    def forget(self, pod: Object) -> str:
        """It neither waits nor has room any more. Returns the node that it had, if any."""
        if need := self._needs.pop(uid := pod["metadata"]["uid"], None):
            del self._queues[need][uid]
            if not self._queues[need]:
                del self._queues[need]
        node, requests = self._taken.pop(uid, ("", ()))
        for resource, amount in requests:
            self._used[node, resource] -= amount
        return node

    def may_fit(self) -> list[str]:
        """The keys of the waiting pods for which there is room now."""
        keys: list[str] = []
        for (requests, nodes), queue in self._queues.items():
            places = (
                min((each.capacity - each.used) // each.requested for each in self._on(node, requests))
                for node in nodes
            )
            keys += itertools.islice(queue.values(), sum(max(count, 0) for count in places))
        return keys

    def _on(self, node: str, requests: _Requests) -> Iterator[Shortage]:
        for resource, amount in requests:
            capacity = amount_of(self._allocatable[node].get(resource, "0"))
            yield Shortage(resource, amount, self._used[node, resource], capacity)


def has_ended(pod: Object) -> bool:
    return pod["status"].get("phase") in FINAL_PHASES


def _requests(pod: Object) -> _Requests:
    amounts = total(of_pod(pod["spec"], "requests"), pod["spec"].get("overhead", {}), {"pods": "1"})
    return tuple((resource, amount_of(text)) for resource, text in amounts.items() if amount_of(text))
