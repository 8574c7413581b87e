"""What one factory owns: its runtime, its connection, its lock and its shared informers."""

from __future__ import annotations

import threading
import weakref
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol

from informers._base.config import InformerConfig
from informers._base.errors import StoppedError, UnknownResourceError
from informers._base.log import Throttle
from informers._cache.lock import FactoryLock
from informers._cache.shared_informer import InformerKey, SharedInformer, Use
from informers._client.endpoint import Endpoint
from informers._client.kinds import BUILT_IN_KINDS, Kind
from informers._client.resolver import Resolver, ResourceTypeLike
from informers._client.schemas import PublishedSchemas
from informers._client.status_schemas import status_schemas
from informers._client.transport import Transport
from informers._objects.slimming import WHOLE, Slimming
from informers._runtime import forks
from informers._runtime.clock import Deadline
from informers._runtime.error_relay import ErrorRelay
from informers._runtime.runtime import Runtime
from informers._runtime.threads import join_all, run_closing
from informers._selectors.fields import FieldSelectorLike, parse_fields
from informers._selectors.labels import LabelSelectorLike, parse_labels
from informers._selectors.scope import Scope


class Reader(Protocol):
    """A handler or iterator, as status and metrics know it."""

    scope: Scope
    name: str
    role: object
    """For one of the user's own, what one that replaces it after a fork has in common with it."""

    @property
    def informers(self) -> list[SharedInformer]: ...
    @property
    def is_open(self) -> bool: ...
    @property
    def is_broken(self) -> bool: ...
    @property
    def pending(self) -> int: ...


class Contender(Protocol):
    """An election, as health, metrics and closing know it."""

    lease: str

    @property
    def term(self) -> int | None: ...
    def is_healthy(self, grace: float) -> bool: ...
    def join(self, timeout: float) -> None: ...


@dataclass(eq=False, repr=False)
class Registry:
    """Makes a shared informer for the first user of its key, and gives it up after the last.

    A forked child never touches its parent's registry, whose locks may be held for ever. It gets a successor,
    which `current` leads to.
    """

    endpoint: Endpoint
    config: InformerConfig
    _on_error: Callable[[BaseException], object] | None
    runtime: Runtime

    def __post_init__(self) -> None:
        self.lock = FactoryLock()
        self.transport = Transport(self.endpoint, self.runtime.cluster)
        self.resolver = Resolver(self.runtime, self.transport, self.config.sync_timeout)
        self.schemas = status_schemas(self.runtime, self.transport)
        self.published = PublishedSchemas(self.runtime, self.transport, self.resolver)
        self.relay = ErrorRelay(self._on_error, self.runtime.pool)
        self.listeners = weakref.WeakSet[Reader]()
        self.listeners_lock, self.throttle = threading.Lock(), Throttle()
        self.electors: set[Contender] = set()
        self.inherited = weakref.WeakKeyDictionary[Any, Callable[[Any], object]]()
        """In a forked child, the parent's informers, each with the function that makes it subscribe again."""
        self.stranded: dict[Reader, object] = {}
        """In a forked child, the parent's readers, which do not run here, each with its `role`."""
        self._informers: dict[InformerKey, SharedInformer] = {}
        self._successor: Registry | None = None
        forks.renew_in_children(self)

    @property
    def current(self) -> Registry:
        return self._successor.current if self._successor else self

    def _renew_in_child(self) -> None:
        if self._successor is None:
            forks.set_aside(self)
            parents = self.runtime
            runtime = Runtime(parents.clock, parents.timings, parents.limits, parents.cluster)
            self._successor = Registry(self.endpoint, self.config, self._on_error, runtime)
            self._successor.inherited = self.inherited
            handlers = {each: each.role for each in self.listeners if each.role and each.is_open}
            self._successor.stranded = self.stranded | handlers
            if parents.token.is_cancelled:
                runtime.token.mark()

    @property
    def default_namespace(self) -> str:
        return self.endpoint.namespace or "default"

    def require_open(self) -> None:
        if self.runtime.token.is_cancelled:
            raise StoppedError("The factory was closed.")

    def scope_of(self, kind: Kind, slimming: Slimming = WHOLE) -> Scope:
        """All objects of the kind."""
        address, cluster = kind.type, self.runtime.cluster
        noun = address.plural if kind in BUILT_IN_KINDS else str(address)
        return Scope(
            noun, address.api_version, kind.name, address.namespaced, slimming=slimming, cluster=cluster
        )

    def key_for(
        self,
        kind: Kind,
        namespace: str | None,
        labels: LabelSelectorLike = None,
        fields: FieldSelectorLike = None,
    ) -> InformerKey:
        """For an informer that the library starts for its own needs."""
        return InformerKey(kind, self.scope_of(kind).narrowed(namespace, labels, fields), self.config)

    def resolve(
        self,
        resource: ResourceTypeLike,
        label_selector: LabelSelectorLike,
        field_selector: FieldSelectorLike,
        *,
        optional: bool = False,
    ) -> Kind:
        self.require_open()
        # A mistake in these is raised even when discovery cannot be reached.
        parse_labels(label_selector)
        parse_fields(field_selector)
        if optional:
            return self.resolver.resolve_optional(resource)
        advice = "For a CRD that is not installed yet, pass optional=True, or a ResourceType to wait for it."
        return self.resolver.resolve(resource, advice=advice)

    def acquire(self, key: InformerKey, use: Use, *, is_late: bool = False) -> SharedInformer:
        """Called under the lock. One that `is_late` has a grace period before it counts as unhealthy."""
        if (informer := self._informers.get(key)) is None:
            require_watchable(key)
            informer = SharedInformer(self.runtime, self.transport, self.lock, key, self.relay)
            informer.status.joined_at = self.runtime.clock.now() if is_late else None
            self._informers[key] = informer
            self.lock.after(informer.start)
        informer.count_user(use, +1)
        return informer

    def release(self, informer: SharedInformer, use: Use) -> SharedInformer | None:
        """Called under the lock. After its last user it is returned, for the caller to cancel its token."""
        if informer.count_user(use, -1):
            return None
        self._informers.pop(informer.key, None)
        informer.token.mark()
        return informer

    def subscribe_inherited(self) -> None:
        """In a forked child, asking about all informers starts them all."""
        for inherited, subscribe in list(self.inherited.items()):
            subscribe(inherited)

    def forget_stranded(self, which: object) -> None:
        """`which` is a reader, or the role of a new one. That replaces only one, as names may be alike."""
        for reader in [each for each, role in self.stranded.copy().items() if which in (each, role)][:1]:
            self.stranded.pop(reader, None)

    def running(self) -> list[SharedInformer]:
        """The shared informers that an `Informer` uses."""
        return [each for each in list(self._informers.values()) if each.answers_lookups]

    def open_listeners(self) -> list[Reader]:
        with self.listeners_lock:
            return [each for each in self.listeners if each.is_open]

    def close(self) -> None:
        self.runtime.token.mark()
        run_closing(self._close)

    def remove_elector(self, elector: Contender) -> None:
        self.electors.discard(elector)
        self._close_transport()

    def _close(self, deadline: Deadline) -> None:
        self.relay.stop()
        joins = self.runtime.token.cancel()
        for elector in tuple(self.electors):
            elector.join(deadline.remaining)
        self.transport.drop_idle_connections()
        self._close_transport()
        self._informers = {}
        join_all(joins, deadline)
        self.runtime.close(deadline)

    def _close_transport(self) -> None:
        """An elector needs it to release its Lease, which it does only after the last reconcile."""
        if self.runtime.token.is_cancelled and not self.electors:
            self.transport.close()


def require_watchable(key: InformerKey) -> None:
    if not key.kind.watchable:
        raise UnknownResourceError(f"{key.scope.noun} cannot be watched. Read them with list_once.")
