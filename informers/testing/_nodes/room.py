"""How much of each node its pods have asked for, and so whether another has room there."""

from __future__ import annotations

from collections import defaultdict
from fractions import Fraction
from typing import NamedTuple

from informers._schema.quantity import amount_of
from informers.testing._amounts import of_pod, total
from informers.testing._nodes.node_status import CAPACITY
from informers.testing._nodes.pod_status import FINAL_PHASES
from informers.testing._plain import Object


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
        self._taken: dict[str, tuple[str, dict[str, Fraction]]] = {}
        """By a pod's UID, its node and its requests."""
        self._used = defaultdict[tuple[str, str], Fraction](Fraction)

    def shortages(self, pod: Object, node: Object) -> list[Shortage]:
        name, allocatable = node["metadata"]["name"], CAPACITY | node["status"].get("allocatable", {})
        asked = (
            Shortage(resource, amount, self._used[name, resource], amount_of(allocatable.get(resource, "0")))
            for resource, amount in _requests(pod).items()
        )
        return [each for each in asked if each.requested and each.requested + each.used > each.capacity]

    def has(self, pod: Object) -> bool:
        return pod["metadata"]["uid"] in self._taken

    def take(self, pod: Object, node: str) -> None:
        if not self.has(pod):
            self._taken[pod["metadata"]["uid"]] = node, (requests := _requests(pod))
            for resource, amount in requests.items():
                self._used[node, resource] += amount

    def give_back(self, uid: str) -> bool:
        """Returns whether the pod had any."""
        node, requests = self._taken.pop(uid, ("", {}))
        for resource, amount in requests.items():
            self._used[node, resource] -= amount
        return bool(node)


def has_ended(pod: Object) -> bool:
    return pod["status"].get("phase") in FINAL_PHASES


def _requests(pod: Object) -> dict[str, Fraction]:
    amounts = total(of_pod(pod["spec"], "requests"), pod["spec"].get("overhead", {}), {"pods": "1"})
    return {resource: amount_of(text) for resource, text in amounts.items()}
