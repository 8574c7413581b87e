"""Keeps the rules of aggregated ClusterRoles, such as admin, edit and view."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from informers.testing._aggregation import CLUSTER_ROLES, due_rules
from informers.testing._fake.controllers.client import Place
from informers.testing._fake.controllers.manager import Controller
from informers.testing._fake.errors import StatusError
from informers.testing._fake.served import ServedResource
from informers.testing._fake.storage import Write
from informers.testing._plain import Object


class Aggregator(Controller):
    def after_store(self, served: ServedResource, stored: Object) -> None:
        """Within the write, so that the next request is judged by it."""
        for place in self._aggregated() if served.resource == CLUSTER_ROLES else ():
            with contextlib.suppress(StatusError):  # the round that follows tries again, and logs it
                self.reconcile(self.client.at(place) or {})

    def concerned(self, write: Write) -> Iterator[Place]:
        if write.resource == CLUSTER_ROLES:
            yield from self._aggregated()

    def reconcile(self, stored: Object) -> None:
        if (rules := due_rules(stored, self.client.storage.all(CLUSTER_ROLES))) is not None:
            self.client.patch(stored, {"rules": rules}, manager="clusterrole-aggregation-controller")

    def _aggregated(self) -> list[Place]:
        roles = self.client.storage.kind_stores[CLUSTER_ROLES].objects
        return [(CLUSTER_ROLES, name) for name, role in roles.items() if "aggregationRule" in role]
