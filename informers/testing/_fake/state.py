"""What all requests to one fake cluster share."""

from __future__ import annotations

from collections.abc import Callable

from informers.testing._fake.registry import Registry
from informers.testing._fake.served import ServedResource
from informers.testing._fake.storage import Storage
from informers.testing._fake.webhooks import Webhooks
from informers.testing._nodes.logs import Logs
from informers.testing._plain import Object


class State:
    def __init__(self, webhooks: Webhooks, *, skip_cel_rules: bool) -> None:
        self.storage = Storage()
        self.registry = Registry(self.storage, webhooks, skip_cel_rules=skip_cel_rules)
        self.warned_of: set[str] = set()
        """The kinds that are stored and not enforced, once a client has been told so."""
        self.guards: list[Callable[[ServedResource, Object], None]] = []
        """Each may refuse a valid object, by an option of the cluster."""
        self.after_store: list[Callable[[ServedResource, Object], None]] = []
        self.logs: Logs | None = None
        """Those of the simulated kubelet, if there is one."""
