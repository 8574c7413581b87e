"""What the informers of one factory share in one process: the connection, the threads, and each other."""

from __future__ import annotations

import threading
from collections.abc import Callable

from informers._base.config import InformerConfig
from informers._base.errors import StoppedError
from informers._base.threads import GrowingPool, Timers
from informers._base.time import Deadline
from informers._connection.endpoint import Endpoint
from informers._connection.transport import Transport
from informers._selectors.scope import Scope
from informers._sharing.relay import ErrorRelay
from informers._sharing.shared import SharedInformer
from informers._wire.kinds import Kind
from informers._wire.resolver import Resolver


class Hub:
    """Making one opens nothing and starts no thread."""

    def __init__(
        self, endpoint: Endpoint, config: InformerConfig, on_error: Callable[[BaseException], object] | None
    ) -> None:
        self.endpoint = endpoint
        self.config = config
        self.is_closed = False
        self.transport = Transport(endpoint)
        self.timers = Timers()
        self.resolver = Resolver(self.transport, self.timers, config.sync_timeout)
        self.pool = GrowingPool(self.timers)
        self._on_error = on_error
        self._relay = ErrorRelay(on_error, self.pool)
        self._lock = threading.RLock()
        self._shared: dict[tuple[Scope, InformerConfig], SharedInformer] = {}
        self._successor: Hub | None = None

    @property
    def default_namespace(self) -> str:
        return self.endpoint.namespace or "default"

    @property
    def informers(self) -> list[SharedInformer]:
        return list(self._shared.values())

    def in_child(self) -> Hub:
        """The one that takes its place after a fork."""
        if self._successor is None:
            self._successor = Hub(self.endpoint, self.config, self._on_error)
            self._successor.is_closed = self.is_closed
        return self._successor

    def require_open(self) -> None:
        if self.is_closed:
            raise StoppedError("The factory was closed.")

    def acquire(self, kind: Kind, scope: Scope, config: InformerConfig) -> SharedInformer:
        key = scope, config
        with self._lock:
            self.require_open()
            if key not in self._shared:
                self._shared[key] = SharedInformer(self.transport, self.timers, self._relay, kind, *key)
            self._shared[key].handles += 1
            return self._shared[key]

    def release(self, parts: list[SharedInformer], deadline: Deadline) -> None:
        with self._lock:
            for part in parts:
                part.handles -= 1
            unused = [part for part in self.informers if not part.handles]
            for part in unused:
                del self._shared[part.scope, part.config]
        for part in unused:
            part.stop()
        for part in unused:
            part.join(deadline)

    def close(self, deadline: Deadline) -> None:
        with self._lock:
            informers, self._shared = self.informers, {}
        self._relay.stop()
        for shared in informers:
            shared.stop()
        self.transport.close()
        for shared in informers:
            shared.join(deadline)
        self.pool.close(deadline)
        self.timers.close(deadline)
