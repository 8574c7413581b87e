"""A factory's methods, for asyncio."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any, Unpack, overload

from informers._api.election import LeaderElection
from informers._api.handle import Handle
from informers._api.informer import Informer
from informers._api.list_once import ResourceList, list_once
from informers._api.object_set import ObjectSetWait
from informers._api.options import InformerOptions, ListOptions
from informers._api.registry import Registry
from informers._base.config import InformerConfig, VersionMatch
from informers._base.errors import is_for_the_caller
from informers._base.time import SYNC_TIMEOUT, Duration, SyncTimeout
from informers._client.resolver import ResourceTypeLike
from informers._client.resource_type import ResourceType
from informers._conditions.condition import ConditionLike
from informers._manifests.references import ObjectsLike
from informers._objects.preload import load_models
from informers._objects.resource import R, Resource
from informers._objects.slimming import PathsLike, Transform
from informers._runtime import loops
from informers._runtime.threads import GrowingPool
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._selectors.scope import NamespacesLike
from informers._selectors.shard import Shard
from informers._waits.blocking import ProgressCallback
from informers._waits.criteria import Criteria

if TYPE_CHECKING:
    from informers.kinds import Pod

__tracebackhide__ = is_for_the_caller


class AsyncInformerFactory:
    """`InformerFactory.aio`: async versions of its methods, with the same arguments and results."""

    def __init__(self, registry: Registry) -> None:
        self._registry = registry

    @overload
    async def informer(self, resource: type[R], **options: Unpack[InformerOptions]) -> Informer[R]: ...
    @overload
    async def informer(self, resource: ResourceTypeLike, **options: Unpack[InformerOptions]) -> Informer: ...
    async def informer(
        self,
        resource: ResourceTypeLike,
        *,
        namespace: NamespacesLike = None,
        namespace_selector: LabelSelectorLike = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        optional: bool = False,
        metadata_only: bool = False,
        keep: PathsLike = None,
        drop: PathsLike = None,
        transform: Transform | None = None,
        shard: Shard | None = None,
        config: InformerConfig | None = None,
    ) -> Informer[Any]:
        """The plain method blocks only where it needs discovery, or the models to check `keep` and `drop`."""
        start = functools.partial(
            Handle[Any],
            self._registry,
            resource,
            namespace=namespace,
            namespace_selector=namespace_selector,
            label_selector=label_selector,
            field_selector=field_selector,
            optional=optional,
            metadata_only=metadata_only,
            keep=keep,
            drop=drop,
            transform=transform,
            shard=shard,
            config=config,
        )
        return Informer(await loops.off_loop(await self._pool(), start, discard=Handle.close))

    @overload
    async def list_once(self, resource: type[R], **options: Unpack[ListOptions]) -> ResourceList[R]: ...
    @overload
    async def list_once(self, resource: ResourceTypeLike, **options: Unpack[ListOptions]) -> ResourceList: ...
    async def list_once(
        self,
        resource: ResourceTypeLike,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        resource_version: str | None = None,
        version_match: VersionMatch | None = None,
    ) -> ResourceList[Any]:
        selectors = namespace, label_selector, field_selector
        read = functools.partial(
            list_once, self._registry, resource, *selectors, resource_version, version_match
        )
        return await loops.off_loop(await self._pool(), read)

    async def kinds(self) -> list[ResourceType]:
        return await loops.off_loop(self._registry.runtime.pool, self._registry.resolver.preferred_types)

    async def leader_election(
        self,
        name: str,
        *,
        namespace: str | None = None,
        identity: str | None = None,
        lease_duration: Duration = 15,
    ) -> LeaderElection:
        start = functools.partial(LeaderElection, self._registry, name, namespace, identity, lease_duration)
        return await loops.off_loop(await self._pool(), start, discard=LeaderElection.close)

    async def wait_until(
        self,
        condition: ConditionLike,
        objects: ObjectsLike,
        *,
        namespace: str | None = None,
        at_least: int | None = None,
        stable_for: Duration | None = None,
        fail_if: ConditionLike | None = None,
        fail_if_pod: ConditionLike[Pod] | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> list[Resource]:
        wait = ObjectSetWait(
            self._registry, objects, namespace, self._registry.runtime.deadline(timeout), fresh, on_progress
        )
        criteria = Criteria.to_reach(
            condition,
            wait.deadline,
            at_least=at_least,
            stable_for=stable_for,
            fail_if=fail_if,
            fail_if_pod=fail_if_pod,
        )
        return await loops.run(lambda wake: wait.until(wake, criteria), await self._pool())

    async def assert_stays(
        self,
        condition: ConditionLike,
        objects: ObjectsLike,
        *,
        duration: Duration,
        namespace: str | None = None,
        at_least: int | None = None,
        timeout: Duration | None = 60,
        on_progress: ProgressCallback | None = None,
    ) -> list[Resource]:
        criteria = Criteria.to_keep(condition, duration, at_least=at_least)
        deadline = self._registry.runtime.deadline(criteria.after_period(timeout))
        wait = ObjectSetWait(self._registry, objects, namespace, deadline, True, on_progress)
        return await loops.run(lambda wake: wait.until(wake, criteria), await self._pool())

    async def wait_until_gone(
        self,
        objects: ObjectsLike,
        *,
        namespace: str | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> None:
        wait = ObjectSetWait(
            self._registry, objects, namespace, self._registry.runtime.deadline(timeout), fresh, on_progress
        )
        await loops.run(wait.until_gone, await self._pool())

    async def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        await self._pool()
        await loops.run(lambda wake: self._registry.wait_for_sync(wake, timeout))

    async def close(self) -> None:
        await loops.off_loop(self._registry.runtime.pool, self._registry.close)

    async def _pool(self) -> GrowingPool:
        pool = self._registry.runtime.pool
        await load_models(pool)
        return pool
