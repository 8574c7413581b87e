"""Carries out, inside the fake, what the simulated scheduler and kubelet decide."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from informers._objects.identity import key_of
from informers.testing._fake.controllers.client import ControllerClient, Place
from informers.testing._fake.controllers.manager import Controller
from informers.testing._fake.errors import StatusError
from informers.testing._fake.storage import Write
from informers.testing._fake.subresources import bind
from informers.testing._nodes.configuration import SOURCES
from informers.testing._nodes.simulator import Bind, Create, NodeSimulator, Patch, Record, Remove
from informers.testing._plain import Object


class Nodes(Controller):
    def __init__(self, client: ControllerClient, simulator: NodeSimulator) -> None:
        super().__init__(client)
        self._simulator = simulator

    def concerned(self, write: Write) -> Iterator[Place]:
        if write.resource in ("pods", "nodes"):
            yield write.resource, write.key
        if write.resource == "pods":
            yield from (("pods", key) for key in self._simulator.make_room(write.old, write.new))
        elif write.resource == "nodes":
            yield from (("pods", key) for key in self.client.storage.kind_stores["pods"].objects)
        elif write.resource in SOURCES and write.new:
            namespace = write.new["metadata"]["namespace"]
            for pod in self.client.storage.all("pods", namespace):
                if pod["status"].get("phase") == "Pending":
                    yield "pods", key_of(namespace, pod["metadata"]["name"])

    def reconcile(self, stored: Object) -> None:
        for move in self._simulator.moves_for(stored, self.client.storage.kind_stores["nodes"].objects):
            match move:
                case Bind(node):
                    bind(self.client.storage, stored, node)
                case Create(body):
                    self.client.create(body)
                case Patch(change, part):
                    self.client.patch(stored, change, part, "kubelet")
                case Remove():
                    self.client.delete(stored, grace_period=0)
                case Record(event):
                    with contextlib.suppress(StatusError):
                        self.client.create(event, event["reportingComponent"])
