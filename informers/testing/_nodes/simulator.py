"""Decides the next write for a pod or a node, and does no I/O."""

from __future__ import annotations

import ipaddress
import itertools
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

from informers.testing._nodes.configuration import Configuration, Find
from informers.testing._nodes.kubelet import Kubelet
from informers.testing._nodes.pod_status import FINAL_PHASES, next_status
from informers.testing._nodes.scheduling import NOT_READY_TAINT, fits
from informers.testing._plain import Object, claims_of, condition_of, holds, with_condition

_POD_NETWORK = ipaddress.ip_network("10.244.0.0/16")
_PLATFORM = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}


def _ready(status: Object, number: int) -> Object:
    conditions = with_condition(status.get("conditions"), "Ready", True, reason="KubeletReady")
    addresses = [
        {"type": "InternalIP", "address": f"192.0.2.{number % 256}"},
        # A real server prefers this type when it asks for logs, and so never looks beyond loopback.
        {"type": "InternalDNS", "address": "localhost"},
    ]
    return {"addresses": addresses} | status | {"conditions": conditions}


FIRST_NODES: list[Object] = [
    {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **_PLATFORM}},
        "status": _ready({}, number),
    }
    for number, name in enumerate(("worker-1", "worker-2"), 1)
]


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


Move: TypeAlias = Bind | Patch | Remove | None


class NodeSimulator:
    """`claim_of` takes a namespace and a name. Without it, pods do not wait for their claims."""

    def __init__(
        self, kubelet: Kubelet, claim_of: Callable[[str, str], Object | None] | None, find: Find
    ) -> None:
        self._kubelet, self._claim_of, self._find = kubelet, claim_of, find
        self._turn = itertools.count()
        self._addresses = itertools.count(1)

    def move_for(self, subject: Object, nodes: Mapping[str, Object]) -> Move:
        if subject["kind"] == "Node":
            return self._for_node(subject, len(nodes))
        if "nodeName" not in subject["spec"]:
            return self._schedule(subject, nodes)
        if subject["spec"]["nodeName"] not in nodes:
            return self._without_node(subject)
        node = nodes[subject["spec"]["nodeName"]]
        return self._run(subject, node) if holds(node, "Ready") else None

    def _for_node(self, node: Object, number: int) -> Move:
        """A test's own nodes turn ready too, unless it gave them a Ready condition."""
        if not condition_of(node, "Ready"):
            return Patch({"status": _ready(node["status"], number)}, "status")
        taints = node["spec"].get("taints", [])
        wanted = [taint for taint in taints if taint["key"] != NOT_READY_TAINT["key"]]
        wanted += [] if holds(node, "Ready") else [NOT_READY_TAINT]
        return None if len(wanted) == len(taints) else Patch({"spec": {"taints": wanted}}, "")

    def _schedule(self, pod: Object, nodes: Mapping[str, Object]) -> Move:
        spec = pod["spec"]
        if (
            "deletionTimestamp" in pod["metadata"]
            or "schedulingGates" in spec
            or spec["schedulerName"] != "default-scheduler"
        ):
            return None
        obstacle = self._unbound_claim(pod)
        if not obstacle and (fitting := sorted(name for name, node in nodes.items() if fits(spec, node))):
            return Bind(fitting[next(self._turn) % len(fitting)])
        obstacle = obstacle or "none fits its selector, affinity and tolerations"
        message = f"0/{len(nodes)} nodes are available: {obstacle}."
        if condition_of(pod, "PodScheduled").get("message") == message:
            return None
        conditions = with_condition(
            pod["status"].get("conditions"), "PodScheduled", False, reason="Unschedulable", message=message
        )
        return Patch({"status": {"conditions": conditions}}, "status")

    def _unbound_claim(self, pod: Object) -> str | None:
        for name in claims_of(pod):
            if self._claim_of is None:
                break
            if (claim := self._claim_of(pod["metadata"]["namespace"], name)) is None:
                return f'persistentvolumeclaim "{name}" not found'
            if claim["status"]["phase"] != "Bound":
                return f'persistentvolumeclaim "{name}" is not bound'
        return None

    def _without_node(self, pod: Object) -> Move:
        """The pods of a node that was deleted go. Those for one that has not joined yet wait for it."""
        metadata = pod["metadata"]
        has_to_go = "startTime" in pod["status"] or "deletionTimestamp" in metadata
        return Remove() if has_to_go and metadata.get("deletionGracePeriodSeconds") != 0 else None

    def _run(self, pod: Object, node: Object) -> Move:
        if pod["status"].get("phase") in FINAL_PHASES:
            return Remove() if pod["metadata"].get("deletionGracePeriodSeconds") else None
        behavior = self._kubelet._behavior_of(pod)
        if behavior.hangs_at == "terminating":
            return None
        address = pod["status"].get("podIP") or str(
            _POD_NETWORK[next(self._addresses) % _POD_NETWORK.num_addresses]
        )
        node_address = next(
            (each["address"] for each in node["status"].get("addresses", ()) if each["type"] == "InternalIP"),
            "192.0.2.1",
        )
        status = next_status(pod, behavior, Configuration(pod, self._find), address, node_address)
        self._kubelet._logs.note(pod, status, behavior.logs)
        return None if pod["status"] | status == pod["status"] else Patch({"status": status}, "status")
