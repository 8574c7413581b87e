"""The way in: one cluster, and the informers that share its connection."""

from __future__ import annotations

import functools
import os
import threading
from collections.abc import Iterable
from typing import Any, Self, TypeAlias

from informers._base.config import InformerConfig, VersionMatch
from informers._base.errors import ConfigError, StoppedError, UnknownResourceError
from informers._base.threads import GrowingPool, Timers, run_closing
from informers._base.time import SYNC_TIMEOUT, Deadline, Duration, SyncTimeout
from informers._conditions.condition import ConditionLike
from informers._connection.locate import locate
from informers._connection.transport import Transport
from informers._informer import Informer
from informers._manifests import ObjectsLike
from informers._object_set import ObjectSetWait
from informers._objects.resource import Resource
from informers._selectors.fields import FieldSelectorLike, parse_fields
from informers._selectors.labels import LabelSelectorLike, parse_labels
from informers._selectors.scope import Scope
from informers._selectors.selection import EVERYTHING
from informers._shared import SharedInformer
from informers._subscriptions.feed import Lease
from informers._waits.blocking import ProgressCallback
from informers._waits.first_sync import Source, await_first_lists
from informers._waits.judges import EveryItem, NothingLeft
from informers._wire.collection import Collection
from informers._wire.kinds import BUILT_IN_KINDS, Kind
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
        endpoint = locate(api_client, kubeconfig, context)
        self._default_namespace = endpoint.namespace or "default"
        self._transport = Transport(endpoint)
        self._timers = Timers()
        self._resolver = Resolver(self._transport, self._timers, config.sync_timeout)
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
        kind = self._kind(resource, label_selector, field_selector)
        return self._informer(kind, namespace, label_selector, field_selector, config)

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
        kind = self._kind(resource, label_selector, field_selector)
        collection, _ = self._collection(kind, namespace, label_selector, field_selector)
        config = self._config
        with self._transport.interruptible() as interrupter:
            lister = Lister(collection, interrupter, config.page_size, config.idle_timeout)
            listing = with_retries(
                lambda: lister.objects(resource_version, match), interrupter, config.sync_timeout
            )
        return ResourceList(listing.items, listing.version)

    def wait_until(
        self,
        condition: ConditionLike,
        objects: ObjectsLike,
        *,
        namespace: str | None = None,
        fail_if: ConditionLike | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> list[Resource]:
        """Block until objects of any kinds all pass, under one deadline, and return them in the order given.

        `objects` is a manifest's path or text, a "kind/name", a dict, a model, or an iterable of those.
        `namespace` is for those that name none. By default it is the context's, as with kubectl.
        """
        judge = functools.partial(EveryItem, condition, None, fail_if, by_name=True)
        passed = ObjectSetWait(self, judge, Deadline(timeout), fresh, on_progress).run(objects, namespace)
        return [resource for (resource,) in passed]

    def wait_until_gone(
        self,
        objects: ObjectsLike,
        *,
        namespace: str | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> None:
        """Block until none of these objects exists."""
        ObjectSetWait(self, NothingLeft, Deadline(timeout), fresh, on_progress).run(objects, namespace)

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

    def _kind(
        self, resource: ResourceLike, label_selector: LabelSelectorLike, field_selector: FieldSelectorLike
    ) -> Kind:
        self._require_open()
        # A mistake in these is raised even when discovery cannot be reached.
        parse_labels(label_selector)
        parse_fields(field_selector)
        return self._resolver.resolve(resource)

    def _informer(
        self,
        kind: Kind,
        namespace: str | None,
        label_selector: LabelSelectorLike,
        field_selector: FieldSelectorLike,
        config: InformerConfig | None,
    ) -> Informer:
        config = self._config if config is None else _checked(config)
        collection, scope = self._collection(kind, namespace, label_selector, field_selector)
        if not kind.watchable:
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

    def _collection(
        self,
        kind: Kind,
        namespace: str | None,
        label_selector: LabelSelectorLike,
        field_selector: FieldSelectorLike,
    ) -> tuple[Collection, Scope]:
        noun = kind.type.plural if kind in BUILT_IN_KINDS else str(kind.type)
        about = noun, kind.type.api_version, kind.name, kind.type.namespaced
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
