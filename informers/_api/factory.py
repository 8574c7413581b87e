"""The way in: one cluster, and the informers that share its connection."""

from __future__ import annotations

import contextlib
import os
import weakref
from collections.abc import Callable
from typing import Any, Self

from informers._api.aio_factory import AsyncInformerFactory
from informers._api.informer import Informer
from informers._api.list_once import ResourceList, checked_match, list_once
from informers._api.manifests import ObjectsLike
from informers._api.object_set import ObjectSetWait
from informers._base import forks, pausing
from informers._base.callbacks import require_plain_function
from informers._base.config import InformerConfig, VersionMatch
from informers._base.errors import ConfigError, StoppedError
from informers._base.threads import run_closing
from informers._base.time import SYNC_TIMEOUT, Deadline, Duration, SyncTimeout, seconds, sync_deadline
from informers._conditions.condition import ConditionLike
from informers._connection.locate import locate
from informers._objects.resource import Resource
from informers._objects.slimming import PathsLike, Transform, slimming_for
from informers._selectors.fields import FieldSelectorLike, parse_fields
from informers._selectors.labels import LabelSelectorLike, parse_labels
from informers._selectors.scope import NamespacesLike
from informers._selectors.shard import Shard
from informers._sharing.handle import Handle, whole_scope
from informers._sharing.hub import Hub
from informers._sharing.shared import SharedInformer
from informers._subscriptions.feed import Lease
from informers._waits.blocking import ProgressCallback
from informers._waits.first_sync import first_lists
from informers._wire.kinds import Kind
from informers._wire.resolver import ResourceLike

_DEFAULTS = InformerConfig()


class InformerFactory:
    """Makes informers for one cluster: that of `api_client`, else the kubeconfig's, else the pod's own."""

    def __init__(
        self,
        api_client: Any = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        config: InformerConfig = _DEFAULTS,
        on_error: Callable[[BaseException], object] | None = None,
    ) -> None:
        """`on_error` gets each failure that is not put right at once, and each exception from a callback."""
        if on_error is not None:
            require_plain_function(on_error, "on_error", "error")
        _checked(config)
        self._hub = Hub(locate(api_client, kubeconfig, context), config, on_error)
        self._handles = weakref.WeakSet[Handle]()
        self._inherited: list[Handle] = []
        forks.renew_in_children(self)

    def informer(
        self,
        resource: ResourceLike,
        *,
        namespace: NamespacesLike = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        metadata_only: bool = False,
        keep: PathsLike = None,
        drop: PathsLike = None,
        transform: Transform | None = None,
        shard: Shard | None = None,
        config: InformerConfig | None = None,
    ) -> Informer:
        """A new handle on the informer for these arguments, which starts now unless it is running already.

        `resource` is what kubectl takes, an official model class, or a ResourceType. `namespace` is a name,
        several, or None for all. The selectors go to the server. `metadata_only`, `keep`, `drop` and
        `transform` make the cache slim. `config` replaces the factory's.
        """
        config = self._hub.config if config is None else _checked(config)
        kind = self._kind(resource, label_selector, field_selector)
        slimming = slimming_for(kind.type.api_version, kind.name, metadata_only, keep, drop, transform)
        scope = whole_scope(kind, slimming).narrowed(namespace, label_selector, field_selector, shard)
        handle = Handle(self._hub, kind, scope, config)
        self._handles.add(handle)
        return Informer(handle)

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
        match = checked_match(resource_version, version_match)
        kind = self._kind(resource, label_selector, field_selector)
        scope = whole_scope(kind).narrowed(namespace, label_selector, field_selector)
        return list_once(self._hub, kind, scope, resource_version, match)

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
        wait = ObjectSetWait(self._hub, objects, namespace, Deadline(timeout), fresh, on_progress)
        return pausing.run(lambda wake: wait.until(wake, condition, fail_if))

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
        wait = ObjectSetWait(self._hub, objects, namespace, Deadline(timeout), fresh, on_progress)
        pausing.run(wait.until_gone)

    def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        """Block until every informer has its first list, under one deadline."""
        pausing.run(lambda wake: self._until_synced(wake, timeout))

    def healthy(self, *, grace: Duration = 60) -> bool:
        """For probes: every informer has its first list, and none has been failing for `grace` or more."""
        longest = seconds(grace, "grace", zero_ok=True)
        statuses = [each.status for each in self._running()]
        return not self._hub.is_closed and all(
            status.synced and (status.last_error is None or status.failing_for < longest)
            for status in statuses
        )

    @property
    def aio(self) -> AsyncInformerFactory:
        return AsyncInformerFactory(self)

    def close(self) -> None:
        """Stop all its informers, within a second."""
        self._hub.is_closed = True
        run_closing(self._hub.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aio.close()

    def __repr__(self) -> str:
        return f"<InformerFactory for {self._hub.transport.origin}>"

    def _kind(
        self, resource: ResourceLike, label_selector: LabelSelectorLike, field_selector: FieldSelectorLike
    ) -> Kind:
        self._hub.require_open()
        # A mistake in these is raised even when discovery cannot be reached.
        parse_labels(label_selector)
        parse_fields(field_selector)
        return self._hub.resolver.resolve(resource)

    def _until_synced(self, wake: pausing.Wake, timeout: SyncTimeout) -> pausing.Pausing[None]:
        deadline = sync_deadline(timeout, self._hub.config.sync_timeout)
        yield from first_lists(wake, [each.feed for each in self._running()], Lease(), deadline)
        self._hub.require_open()

    def _running(self) -> list[SharedInformer]:
        """In a forked child, asking about all informers is a use of each."""
        for handle in self._inherited:
            with contextlib.suppress(StoppedError):
                handle.resume()
        self._inherited = []
        return self._hub.informers

    def _renew_in_child(self) -> None:
        forks.set_aside(self._hub)
        self._hub, self._inherited = self._hub.in_child(), list(self._handles)


def _checked(config: InformerConfig) -> InformerConfig:
    if not isinstance(config, InformerConfig):
        raise ConfigError(f"config must be an InformerConfig, not {type(config).__name__}.")
    return config
