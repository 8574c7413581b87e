"""The status of ResourceQuotas."""

from __future__ import annotations

from collections.abc import Iterator

from informers.testing._fake.admission.quotas import used_of
from informers.testing._fake.controllers.client import Place
from informers.testing._fake.controllers.manager import Controller
from informers.testing._fake.storage import Write
from informers.testing._plain import Object

_RESOURCE = "resourcequotas"


class Quotas(Controller):
    def concerned(self, write: Write) -> Iterator[Place]:
        prefix = f"{write.key.partition('/')[0]}/"
        quotas = self.client.storage.kind_stores[_RESOURCE].objects
        return ((_RESOURCE, key) for key in quotas if key.startswith(prefix))

    def reconcile(self, stored: Object) -> None:
        wanted = {"hard": stored["spec"].get("hard", {}), "used": used_of(stored, self.client.storage)}
        # A merge patch removes only what it names.
        status = {field: dict.fromkeys(stored["status"].get(field, ())) | wanted[field] for field in wanted}
        self.client.set_status(stored, status)
