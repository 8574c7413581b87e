"""What all requests to one fake cluster share."""

from __future__ import annotations

from collections.abc import Callable

from informers.testing._fake.access.default_roles import add_default_roles
from informers.testing._fake.access.tokens import Tokens
from informers.testing._fake.attempts import Attempt, Step
from informers.testing._fake.options import DeleteOptions, WriteOptions
from informers.testing._fake.registry import Registry
from informers.testing._fake.served import ServedResource
from informers.testing._fake.storage import Storage
from informers.testing._fake.webhooks import Webhooks
from informers.testing._nodes.logs import Logs
from informers.testing._plain import Object


class State:
    def __init__(self, webhooks: Webhooks, *, skip_cel_rules: bool) -> None:
        self.storage = Storage()
        add_default_roles(self.storage)
        self.tokens = Tokens(self.storage)
        self.registry = Registry(self.storage, webhooks, skip_cel_rules=skip_cel_rules)
        self.mutating: list[Step] = []
        """The steps of admission that come before validation."""
        self.validating: list[Step] = []
        self.guards: list[Callable[[ServedResource, Object], None]] = []
        """Each may refuse a valid object, by an option of the cluster."""
        self.after_store: list[Callable[[ServedResource, Object], None]] = []
        self.logs: Logs | None = None
        """Those of the simulated kubelet, if there is one."""

    def admit(
        self,
        served: ServedResource,
        options: WriteOptions | DeleteOptions,
        new: Object | None,
        old: Object | None,
        part: str = "",
        steps: list[Step] | None = None,
    ) -> None:
        """Run the steps of admission, by default all. The one that refuses the write raises."""
        attempt = Attempt(self.storage, self.registry, served, options, new, old, part)
        for step in self.mutating + self.validating if steps is None else steps:
            step(attempt)
