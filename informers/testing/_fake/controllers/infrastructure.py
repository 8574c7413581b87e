"""Runs the simulated infrastructure inside the fake."""

from __future__ import annotations

from collections.abc import Iterator

from informers._objects.identity import key_of
from informers.testing._fake.controllers.client import ControllerClient, Place
from informers.testing._fake.controllers.manager import Controller
from informers.testing._fake.controllers.replica_sets import ReplicaSets
from informers.testing._fake.registry import BUILT_IN
from informers.testing._fake.storage import Write
from informers.testing._infrastructure.infrastructure import CONTROLLERS, FOR_WORKLOADS, Infrastructure
from informers.testing._plain import Object


class _StoredObjects:
    def __init__(self, client: ControllerClient) -> None:
        self._storage, self._registry = client.storage, client.registry
        self.create, self.patch, self.delete = client.create, client.patch, client.delete

    def get(self, kind: str, namespace: str | None, name: str) -> Object | None:
        return self._storage.get(BUILT_IN[kind].resource, namespace, name)

    def all(self, kind: str, namespace: str | None = None) -> list[Object]:
        return self._storage.all(BUILT_IN[kind].resource, namespace)

    def has_scale(self, group: str, kind: str, namespace: str, name: str) -> bool:
        return any(
            served.rules.scaling and self._storage.get(served.resource, namespace, name)
            for served in self._registry
            if served.kind.type.group == group and kind in (served.kind.name, served.kind.name.lower())
        )


class InfrastructureController(Controller):
    """One of the simulated controllers, by the kind that a test names to hold it back."""

    def __init__(self, client: ControllerClient, infrastructure: Infrastructure | None, name: str) -> None:
        super().__init__(client)
        self._infrastructure, self._name = infrastructure, name
        self._simulated = (CONTROLLERS | FOR_WORKLOADS)[name](_StoredObjects(client))
        self._read = {BUILT_IN[kind].resource for kind in self._simulated.depends_on}
        self.resource = BUILT_IN[self._simulated.kind].resource

    def concerned(self, write: Write) -> Iterator[Place]:
        if write.resource == self.resource:
            yield write.resource, write.key
        elif write.resource in self._read:
            for state in filter(None, (write.old, write.new)):
                for each in self._simulated.affected_by(state):
                    yield self.resource, key_of(each["metadata"].get("namespace"), each["metadata"]["name"])

    def reconcile(self, stored: Object) -> float | None:
        is_held = self._infrastructure and self._infrastructure._holds(self._name, stored)
        return None if is_held else self._simulated.reconcile(stored)


class ReplicationControllers(ReplicaSets):
    kind = "ReplicationController"
    resource = BUILT_IN[kind].resource

    def __init__(self, client: ControllerClient, infrastructure: Infrastructure) -> None:
        super().__init__(client)
        self._infrastructure = infrastructure

    def selector_of(self, owner: Object) -> Object:
        return {"matchLabels": owner["spec"]["selector"]}

    def reconcile(self, stored: Object) -> float | None:
        return None if self._infrastructure._holds(self.kind, stored) else super().reconcile(stored)
