"""One list, watch and cache, put together from the layers below."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from informers._base.config import InformerConfig
from informers._base.errors import ApiError, InformerError, needs_a_person
from informers._base.threads import Timers
from informers._base.time import Deadline
from informers._connection.transport import Transport
from informers._handlers.mailbox import mailboxes_of
from informers._reflector.driver import Driver
from informers._reflector.health import Health
from informers._reflector.status import InformerStatus, combined
from informers._selectors.scope import Scope
from informers._store.store import Store
from informers._subscriptions.feed import Feed, Subscription
from informers._waits.freshness import Freshness
from informers._waits.reader import Reader
from informers._wire.collection import Collection
from informers._wire.kinds import Kind


class SharedInformer:
    """It covers one namespace, or all."""

    def __init__(
        self,
        transport: Transport,
        timers: Timers,
        on_error: Callable[[BaseException], None],
        kind: Kind,
        scope: Scope,
        config: InformerConfig,
    ) -> None:
        self.scope = scope
        self.config = config
        self.handles = 0
        self.is_lasting = False
        """Whether a caller asked for it, and not only a wait on the factory."""
        self.store = Store()
        self.health = Health(scope.describe(), on_error)
        report = self.health.reporter("transform")
        collection = Collection(transport, kind, scope.held, scope.shard, scope.slimming, report)
        self._driver = Driver(transport, collection, config, self.store, self.health, timers)
        self.feed = Feed(
            self.store, self.health, scope.held.namespace, self._is_hopeless, self._driver.retry_soon
        )
        self._reader = Reader(collection, config, self.store, self._driver, timers)
        self.freshness = Freshness(self._reader, self.feed, self._driver, timers)
        self._stopped: Sequence[Subscription] = ()
        self._driver.start()

    @property
    def status(self) -> InformerStatus:
        return self.health.status(self.store.version, len(self.store), _backlog([self]))

    def stop(self) -> None:
        self._stopped = self.feed.end(None)
        self._driver.stop()
        self._reader.stop()

    def join(self, deadline: Deadline) -> None:
        self._driver.join(deadline)
        self._reader.join(deadline)
        for subscription in self._stopped:
            subscription.join(deadline)

    def _is_hopeless(self, error: InformerError) -> bool:
        # The kind's name is unknown only where it was given in full, which is how to wait for a CRD.
        awaits_crd = not self.scope.kind and isinstance(error, ApiError) and error.status == 404
        return needs_a_person(error) and not awaits_crd


def status_of(parts: Sequence[SharedInformer]) -> InformerStatus:
    namespaces = [name for part in parts if (name := part.scope.held.namespace)]
    return combined([part.status for part in parts], _backlog(parts), namespaces)


def _backlog(parts: Sequence[SharedInformer]) -> int:
    return sum(mailbox.pending for mailbox in mailboxes_of(part.feed for part in parts))
