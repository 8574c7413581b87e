"""The service account `default` of each namespace."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator

from informers.testing._fake.controllers.client import Place
from informers.testing._fake.controllers.manager import Controller
from informers.testing._fake.errors import StatusError
from informers.testing._fake.registry import BUILT_IN
from informers.testing._fake.served import ServedResource
from informers.testing._fake.storage import Write
from informers.testing._plain import Object, is_deleted


class DefaultAccounts(Controller):
    def after_store(self, served: ServedResource, stored: Object) -> None:
        """In the same step as the namespace, so that no pod can come too early."""
        if served.resource == "namespaces":
            with contextlib.suppress(StatusError):  # a policy refuses the account, but not the namespace
                self.reconcile(stored)

    def concerned(self, write: Write) -> Iterator[Place]:
        if write.resource == "serviceaccounts" and write.new is None:
            yield "namespaces", write.key.partition("/")[0]
        elif write.resource.endswith(".admissionregistration.k8s.io"):
            yield from (("namespaces", key) for key in self.client.storage.kind_stores["namespaces"].objects)

    def reconcile(self, stored: Object) -> None:
        namespace = stored["metadata"]["name"]
        if not is_deleted(stored) and not self.client.storage.get("serviceaccounts", namespace, "default"):
            metadata = {"namespace": namespace, "name": "default"}
            self.client.create(BUILT_IN["ServiceAccount"].type_fields | {"metadata": metadata})
