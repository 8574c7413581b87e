"""Carries out, inside the fake, what the played scheduler and kubelet decide."""

from __future__ import annotations

from collections.abc import Iterator

from informers.testing._fake.controllers.hands import Hands, Place
from informers.testing._fake.controllers.loop import Controller
from informers.testing._fake.storage import Write
from informers.testing._fake.subresources import bind
from informers.testing._nodes.player import Bind, Patch, Player, Remove
from informers.testing._plain import Object


class Nodes(Controller):
    def __init__(self, hands: Hands, player: Player) -> None:
        super().__init__(hands)
        self._player = player

    def concerned(self, write: Write) -> Iterator[Place]:
        if write.resource in ("pods", "nodes"):
            yield write.resource, write.key
        if write.resource == "nodes":
            yield from self.all_pods()

    def all_pods(self) -> list[Place]:
        return [("pods", key) for key in self.hands.storage.shelves["pods"].objects]

    def reconcile(self, stored: Object) -> None:
        match self._player.move_for(stored, self.hands.storage.shelves["nodes"].objects):
            case Bind(node):
                bind(self.hands.storage, stored, node)
            case Patch(change, part):
                self.hands.patch(stored, change, part, "kubelet")
            case Remove():
                self.hands.delete(stored, grace_period=0)
