"""DaemonSets."""

from __future__ import annotations

from collections.abc import Iterator

from informers._schema.defaults import TEMPLATE_GENERATION
from informers.testing._fake.controllers.client import Place
from informers.testing._fake.controllers.pod_owners import REVISION_LABEL, Owner, pod_for, revision_of
from informers.testing._fake.controllers.pod_states import (
    is_available,
    is_finished,
    is_ready,
    next_availability,
)
from informers.testing._fake.storage import Write
from informers.testing._nodes.scheduling import NODE_TERMS, fits
from informers.testing._plain import Object, is_deleted, merge_patch, nested, share_of, value_at

_RESOURCE = "daemonsets.apps"
_PACE = ("maxUnavailable", "maxSurge")
_TOLERATED = [
    {"key": f"node.kubernetes.io/{key}", "operator": "Exists", "effect": effect}
    for effect, keys in (
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    )
    for key in keys
]


_NO_NETWORK = {"key": "node.kubernetes.io/network-unavailable", "operator": "Exists", "effect": "NoSchedule"}


def _node_of(pod: Object) -> str:
    terms = value_at(pod["spec"], NODE_TERMS) or [{}]
    return str(pod["spec"].get("nodeName") or terms[0].get("matchFields", [{}])[0].get("values", [""])[0])


def _surge(
    owner: Object, outdated: list[Object], successors: dict[str, Object], most: int
) -> tuple[list[Object], list[str]]:
    """The old pods whose successors are available, and the nodes on which to start one beside the old pod."""
    followed = [pod for pod in outdated if _node_of(pod) in successors]
    alone = [pod for pod in outdated if _node_of(pod) not in successors]
    next_ones = [pod for pod in alone if not is_available(pod, owner)]
    next_ones += [pod for pod in alone if is_available(pod, owner)][: max(most - len(followed), 0)]
    return [pod for pod in followed if is_available(successors[_node_of(pod)], owner)], [
        *map(_node_of, next_ones)
    ]


class DaemonSets(Owner):
    kind = "DaemonSet"

    def concerned(self, write: Write) -> Iterator[Place]:
        yield from super().concerned(write)
        if write.resource == "nodes":
            yield from ((_RESOURCE, key) for key in self.client.storage.kind_stores[_RESOURCE].objects)

    def reconcile(self, stored: Object) -> float | None:
        if is_deleted(stored):
            return None
        template = stored["spec"]["template"]
        own = template["spec"].get("tolerations", [])
        added = [*_TOLERATED, _NO_NETWORK] if template["spec"].get("hostNetwork") else _TOLERATED
        spec = template["spec"] | {"tolerations": own + [each for each in added if each not in own]}
        digest = list(self.record_revision(stored).values())[-1]["metadata"]["labels"][REVISION_LABEL]
        claimed = self.claim(stored)
        pods = {_node_of(pod): pod for pod in reversed(claimed)}  # the oldest on each node
        nodes = [
            name
            for node in self.client.storage.all("nodes")
            if fits(spec, node, is_there=(name := node["metadata"]["name"]) in pods)
        ]
        placed = [pods[node] for node in nodes if node in pods and not is_deleted(pods[node])]
        outdated = [pod for pod in placed if revision_of(pod) != digest]
        available = sum(is_available(pod, stored) for pod in placed)
        status = {
            "desiredNumberScheduled": len(nodes),
            "currentNumberScheduled": len(placed),
            "updatedNumberScheduled": len(placed) - len(outdated),
            "numberReady": sum(map(is_ready, placed)),
            "numberAvailable": available,
            "numberUnavailable": len(nodes) - available,
            "observedGeneration": stored["metadata"]["generation"],
        }
        self.client.set_status(stored, status)
        for node in nodes:
            if node not in pods:
                self._create(stored, spec, node, digest)
        going = [pod for node, pod in pods.items() if node not in nodes or is_finished(pod)]
        extra = [pod for pod in claimed if pod is not pods[_node_of(pod)]]
        strategy = stored["spec"]["updateStrategy"]
        pace = strategy["rollingUpdate"] if strategy["type"] == "RollingUpdate" else {}
        allowed, surge = (share_of(pace.get(key, 0), len(nodes), round_up=True) for key in _PACE)
        if surge:
            successors = {
                _node_of(pod): pod for pod in extra if revision_of(pod) == digest and not is_deleted(pod)
            }
            extra = [pod for pod in extra if pod is not successors.get(_node_of(pod))]
            replaced, to_start = _surge(stored, outdated, successors, surge)
            going += replaced
            for node in to_start:
                self._create(stored, spec, node, digest)
        elif pace:
            going += [pod for pod in outdated if not is_available(pod, stored)]
            going += [pod for pod in outdated if is_available(pod, stored)][
                : max(allowed - len(nodes) + available, 0)
            ]
        going += extra
        for pod in going:
            self.delete_pod(stored, pod)
        return next_availability(claimed, stored)

    def _create(self, owner: Object, spec: Object, node: str, digest: str) -> None:
        pinned = nested(
            NODE_TERMS, [{"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}]
        )
        labels = {
            REVISION_LABEL: digest,
            "pod-template-generation": owner["metadata"]["annotations"][TEMPLATE_GENERATION],
        }
        self.create_pod(
            owner, pod_for(owner, owner["spec"]["template"], labels) | {"spec": merge_patch(spec, pinned)}
        )
