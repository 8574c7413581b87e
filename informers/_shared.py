"""One list, watch and cache, put together from the layers below."""

from __future__ import annotations

from collections.abc import Sequence

from informers._base.config import InformerConfig
from informers._base.errors import ApiError, InformerError, needs_a_person
from informers._base.threads import GrowingPool, Timers
from informers._base.time import Deadline
from informers._connection.transport import Transport
from informers._reflector.driver import Driver
from informers._reflector.health import Health
from informers._selectors.scope import Scope
from informers._store.store import Store
from informers._subscriptions.feed import Feed, Subscription
from informers._waits.clues import Clues
from informers._waits.freshness import Freshness
from informers._waits.reader import Reader
from informers._waits.waiter import Waiter
from informers._wire.collection import Collection


class SharedInformer:
    def __init__(
        self,
        transport: Transport,
        collection: Collection,
        scope: Scope,
        config: InformerConfig,
        timers: Timers,
        pool: GrowingPool,
    ) -> None:
        self.scope = scope
        self.config = config
        self.handles = 0
        self.store = Store()
        self.health = Health(scope.describe())
        self._driver = Driver(transport, collection, config, self.store, self.health, timers)
        self.feed = Feed(self.store, scope.describe(), self._is_hopeless, self._driver.retry_soon)
        self._reader = Reader(collection, config, self.store, self._driver, timers)
        freshness = Freshness(self._reader, self.store, self.feed, self._driver, timers)
        clues = Clues(transport, collection.kind, scope, self.store, timers)
        self.waiter = Waiter(scope, self.store, self.feed, self.health, freshness, pool, clues)
        self._stopped: Sequence[Subscription] = ()
        self._driver.start()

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
