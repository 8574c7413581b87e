"""Carries out, against a real server, what the simulated scheduler and kubelet decide."""

from __future__ import annotations

import contextlib
import threading

from informers._api.informer import Informer
from informers._base.errors import ApiError, StoppedError, TransportError
from informers._handlers.event import Event
from informers._objects.resource import Resource
from informers.testing._nodes.configuration import SOURCES
from informers.testing._nodes.kubelet import Kubelet
from informers.testing._nodes.node_status import first_nodes
from informers.testing._nodes.simulator import Bind, Create, Move, NodeSimulator, Patch, Record, Remove
from informers.testing._plain import Object, path_segment
from informers.testing._setup_client import MERGE_PATCH, SetupClient

# A write that failed has no event to bring it back.
_RESYNC = 2.0


class RemoteNodes:
    """Runs until the setup client closes."""

    def __init__(self, setup_client: SetupClient, version: str) -> None:
        self.kubelet = Kubelet(self._look_at_pods)
        self._setup_client = setup_client
        self._simulator = NodeSimulator(self.kubelet, self._read, version)
        self._lock = threading.Lock()
        self._nodes, self._pods = (setup_client.factory.informer(kind) for kind in ("nodes", "pods"))
        self._nodes.add_handler(on_event=self._on_node, resync=_RESYNC)
        self._pods.add_handler(on_event=self._on_pod, resync=_RESYNC)
        for plural in SOURCES:
            setup_client.factory.informer(plural, metadata_only=True).add_handler(on_event=self._on_source)
        for node in (nodes := first_nodes(version)):
            setup_client.send("create", setup_client.kind("nodes"), body=node)
        self._nodes.wait_until(lambda node: not node.spec.taints, count=len(nodes))

    def pod(self, namespace: str, name: str) -> Object | None:
        return self._read("pods", namespace, name)

    def has_address(self, host: str) -> bool:
        return any(each.address == host for node in self._nodes.list() for each in node.status.addresses)

    def _read(self, kind: str, namespace: str, name: str) -> Object | None:
        """From the server, as a client may know of a state that has yet to reach a cache."""
        if not name or path_segment(name):
            return None
        try:
            return self._setup_client.send("get", self._setup_client.kind(kind), namespace, name)
        except ApiError as error:
            if error.status != 404:
                raise
        return None

    def _on_node(self, event: Event) -> None:
        self._simulate(self._nodes, event.object)
        if event.old != event.object:
            self._look_at_pods()

    def _on_pod(self, event: Event) -> None:
        self._simulate(self._pods, event.object)
        if not event.resync:
            state = event.object.to_dict()
            with self._lock:
                may_fit = self._simulator.make_room(state, None if event.type == "DELETED" else state)
            with contextlib.suppress(StoppedError):
                for pod in filter(None, map(self._pods.get, may_fit)):
                    self._simulate(self._pods, pod)

    def _on_source(self, event: Event) -> None:
        for pod in self._pods.list(
            namespace=event.object.metadata.namespace, field_selector="status.phase=Pending"
        ):
            self._simulate(self._pods, pod)

    def _look_at_pods(self) -> None:
        with contextlib.suppress(StoppedError):
            for pod in self._pods.list():
                self._simulate(self._pods, pod)

    def _simulate(self, informer: Informer, seen: Resource) -> None:
        # A conflict means that a newer state is on its way.
        with self._lock, contextlib.suppress(ApiError, TransportError, StoppedError):
            if latest := informer.get(seen.metadata.name, namespace=seen.metadata.namespace):
                nodes = {node.metadata.name: node.to_dict() for node in self._nodes.list()}
                for move in self._simulator.moves_for(latest.to_dict(), nodes):
                    self._make(move, latest)

    def _make(self, move: Move, subject: Resource) -> None:
        client, namespace, name = self._setup_client, subject.metadata.namespace, subject.metadata.name
        kind, same = client.kind(subject.kind), {"resourceVersion": subject.metadata.resource_version}
        match move:
            case Bind(node):
                binding = {"metadata": {"name": name, **same}, "target": {"name": node}}
                client.send("create", kind, namespace, name, "binding", body=binding)
            case Create(body):
                client.send("create", client.kind(body["kind"]), namespace, body=body)
            case Patch(change, part):
                body = change | {"metadata": same}
                client.send("patch", kind, namespace, name, part, body=body, content_type=MERGE_PATCH)
            case Remove():
                client.send(
                    "delete", kind, namespace, name, body={"gracePeriodSeconds": 0, "preconditions": same}
                )
            case Record(event):
                with contextlib.suppress(ApiError):
                    client.send("create", client.kind("events"), namespace, body=event)
