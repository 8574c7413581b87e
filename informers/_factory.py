"""The way in: one cluster, and the informers that share its connection."""

from __future__ import annotations

import os
import threading
from collections.abc import Iterable
from typing import Any, Self, TypeAlias

from informers._base.config import InformerConfig, VersionMatch
from informers._base.errors import ConfigError, StoppedError, UnknownResourceError
from informers._base.threads import GrowingPool, Timers, run_closing
from informers._base.time import SYNC_TIMEOUT, Deadline, SyncTimeout
from informers._connection.locate import locate
from informers._connection.transport import Transport
from informers._informer import Informer
from informers._objects.resource import Resource
from informers._selectors.fields import FieldSelectorLike, parse_fields
from informers._selectors.labels import LabelSelectorLike, parse_labels
from informers._selectors.scope import Scope
from informers._selectors.selection import EVERYTHING
from informers._shared import SharedInformer
from informers._subscriptions.feed import Lease
from informers._waits.first_sync import Source, await_first_lists
from informers._wire.collection import Collection
from informers._wire.listing import Lister
from informers._wire.replies import with_retries
from informers._wire.resolver import Resolver, ResourceLike

_Key: TypeAlias = tuple[Scope, InformerConfig]
_DEFAULTS = InformerConfig()


class ResourceList(list[Resource]):
    """What `list_once` returns: a list, with the version at which the server had it."""

    def __init__(self, items: Iterable[Resource], resource_version: str) -> None:
        super().__init__(items)
        self.resource_version = resource_version


class InformerFactory:
    """Makes informers for one cluster: that of `api_client`, else the kubeconfig's, else the pod's own."""

    def __init__(
        self,
        api_client: Any = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        config: InformerConfig = _DEFAULTS,
    ) -> None:
        self._config = _checked(config)
        self._transport = Transport(locate(api_client, kubeconfig, context))
        self._resolver = Resolver(self._transport, config.sync_timeout)
        self._timers = Timers()
        self._pool = GrowingPool(self._timers)
        self._lock = threading.RLock()
        self._shared: dict[_Key, SharedInformer] = {}
        self._closed = False

    def informer(
        self,
        resource: ResourceLike,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        config: InformerConfig | None = None,
    ) -> Informer:
        """A new handle on the informer for these arguments, which starts now unless it is running already.

        `resource` is what kubectl takes, an official model class, or a ResourceType. The selectors go to
        the server. `config` replaces the factory's.
        """
        config = self._config if config is None else _checked(config)
        collection, scope = self._collection(resource, namespace, label_selector, field_selector)
        if not collection.kind.watchable:
            raise UnknownResourceError(f"{scope.noun} cannot be watched. Read them with list_once.")
        key = scope, config
        with self._lock:
            self._require_open()
            if key not in self._shared:
                self._shared[key] = SharedInformer(
                    self._transport, collection, scope, config, self._timers, self._pool
                )
            shared = self._shared[key]
            shared.handles += 1
        return Informer(shared, lambda deadline: self._release(key, shared, deadline))

    def list_once(
        self,
        resource: ResourceLike,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        resource_version: str | None = None,
        version_match: VersionMatch | None = None,
    ) -> ResourceList:
        """List in pages, with no cache and no watch. A consistent read, unless a version is given."""
        match = _checked_match(resource_version, version_match)
        collection, _ = self._collection(resource, namespace, label_selector, field_selector)
        config = self._config
        with self._transport.interruptible() as interrupter:
            lister = Lister(collection, interrupter, config.page_size, config.idle_timeout)
            listing = with_retries(
                lambda: lister.objects(resource_version, match), interrupter, config.sync_timeout
            )
        return ResourceList(listing.items, listing.version)

    def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        """Block until every informer has its first list, under one deadline."""
        deadline = Deadline(self._config.sync_timeout if timeout is SYNC_TIMEOUT else timeout)
        with self._lock:
            sources = [Source(shared.feed, shared.health, Lease()) for shared in self._shared.values()]
        await_first_lists(sources, deadline)
        self._require_open()

    def close(self) -> None:
        """Stop all its informers, within a second."""
        self._closed = True
        run_closing(self._close)

    def _close(self, deadline: Deadline) -> None:
        with self._lock:
            informers, self._shared = list(self._shared.values()), {}
        for shared in informers:
            shared.stop()
        self._transport.close()
        for shared in informers:
            shared.join(deadline)
        self._pool.close(deadline)
        self._timers.close(deadline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<InformerFactory for {self._transport.origin}>"

    def _require_open(self) -> None:
        if self._closed:
            raise StoppedError("The factory was closed.")

    def _collection(
        self,
        resource: ResourceLike,
        namespace: str | None,
        label_selector: LabelSelectorLike,
        field_selector: FieldSelectorLike,
    ) -> tuple[Collection, Scope]:
        self._require_open()
        # A mistake in these is raised even when discovery cannot be reached.
        parse_labels(label_selector)
        parse_fields(field_selector)
        kind = self._resolver.resolve(resource)
        about = str(kind.type), kind.type.api_version, kind.name, kind.type.namespaced
        held = Scope(*about, EVERYTHING).select(
            namespace=namespace, label_selector=label_selector, field_selector=field_selector
        )
        return Collection(self._transport, kind, held), Scope(*about, held)

    def _release(self, key: _Key, shared: SharedInformer, deadline: Deadline) -> None:
        with self._lock:
            shared.handles -= 1
            if shared.handles or self._shared.pop(key, None) is None:
                return
        shared.stop()
        shared.join(deadline)


def _checked(config: InformerConfig) -> InformerConfig:
    if not isinstance(config, InformerConfig):
        raise ConfigError(f"config must be an InformerConfig, not {type(config).__name__}.")
    return config


def _checked_match(version: str | None, match: VersionMatch | None) -> VersionMatch:
    if version is not None and not (isinstance(version, str) and version):
        raise ConfigError(
            f"resource_version must be a version from the server as a string, or None, not {version!r}."
        )
    if match is not None and not isinstance(match, VersionMatch):
        raise ConfigError(
            f"version_match must be VersionMatch.NOT_OLDER_THAN or VersionMatch.EXACT, not {match!r}."
        )
    if match is not None and version is None:
        raise ConfigError(
            "version_match needs a resource_version to match. For the latest state, leave both out."
        )
    if match is VersionMatch.EXACT and version == "0":
        raise ConfigError(
            "resource_version '0' means any version, so it cannot be matched exactly. Use NOT_OLDER_THAN."
        )
    return match or VersionMatch.NOT_OLDER_THAN
