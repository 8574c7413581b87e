"""Carries out, against a real server, what the played scheduler and kubelet decide."""

from __future__ import annotations

import contextlib
import threading

from informers._api.informer import Informer
from informers._base.errors import ApiError, StoppedError, TransportError
from informers._handlers.event import Event
from informers._objects.resource import Resource
from informers.testing._backstage import MERGE_PATCH, Backstage
from informers.testing._nodes.kubelet import Kubelet
from informers.testing._nodes.player import FIRST_NODES, Bind, Patch, Player, Remove

# A write that failed has no event to bring it back.
_RESYNC = 2.0


class RemoteNodes:
    """Runs until the backstage closes."""

    def __init__(self, backstage: Backstage) -> None:
        self.kubelet = Kubelet(self._look_at_pods)
        self._backstage = backstage
        self._player = Player(self.kubelet)
        self._lock = threading.Lock()
        self._nodes, self._pods = (backstage.factory.informer(kind) for kind in ("nodes", "pods"))
        self._nodes.add_handler(on_event=self._on_node, resync=_RESYNC)
        self._pods.add_handler(on_event=lambda event: self._play(self._pods, event.object), resync=_RESYNC)
        for node in FIRST_NODES:
            backstage.send("create", backstage.kind("nodes"), body=node)
        self._nodes.wait_until(lambda node: not node.spec.taints, count=len(FIRST_NODES))

    def _on_node(self, event: Event) -> None:
        self._play(self._nodes, event.object)
        if event.old != event.object:
            self._look_at_pods()

    def _look_at_pods(self) -> None:
        with contextlib.suppress(StoppedError):
            for pod in self._pods.list():
                self._play(self._pods, pod)

    def _play(self, informer: Informer, seen: Resource) -> None:
        # A conflict means that a newer state is on its way.
        with self._lock, contextlib.suppress(ApiError, TransportError, StoppedError):
            namespace, name = seen.metadata.namespace, seen.metadata.name
            if (latest := informer.get(name, namespace=namespace)) is None:
                return
            nodes = {node.metadata.name: node.to_dict() for node in self._nodes.list()}
            kind, same = (
                self._backstage.kind(latest.kind),
                {"resourceVersion": latest.metadata.resource_version},
            )
            match self._player.move_for(latest.to_dict(), nodes):
                case Bind(node):
                    binding = {"metadata": {"name": name, **same}, "target": {"name": node}}
                    self._backstage.send("create", kind, namespace, name, "binding", body=binding)
                case Patch(change, part):
                    body = change | {"metadata": same}
                    self._backstage.send(
                        "patch", kind, namespace, name, part, body=body, content_type=MERGE_PATCH
                    )
                case Remove():
                    self._backstage.send(
                        "delete", kind, namespace, name, body={"gracePeriodSeconds": 0, "preconditions": same}
                    )
