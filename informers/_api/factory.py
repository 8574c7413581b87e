"""The way in: one cluster, and the informers that share its connection."""

from __future__ import annotations

import os
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Unpack, overload

from informers._aio.factory import AsyncInformerFactory
from informers._api.election import LeaderElection
from informers._api.informer import Informer
from informers._api.list_once import ResourceList, list_once
from informers._api.options import InformerOptions, ListOptions
from informers._base.arguments import check_name, require_flag, require_plain_function, require_type
from informers._base.closing import Closing
from informers._base.config import InformerConfig, VersionMatch
from informers._base.errors import is_for_the_caller
from informers._base.time import SYNC_TIMEOUT, Duration, SyncTimeout, or_default, seconds
from informers._cache import health
from informers._cache.lookups import Lookups
from informers._cache.registry import Registry
from informers._cache.shared_informer import InformerKey
from informers._client.auth.locate import locate
from informers._client.resolver import ResourceTypeLike
from informers._client.resource_type import ResourceType
from informers._conditions.condition import ConditionLike
from informers._manifests.references import ObjectsLike
from informers._objects.declared import declared_class
from informers._objects.resource import R, Resource
from informers._objects.slimming import PathsLike, Transform, slimming_for
from informers._runtime import pausing
from informers._runtime.clock import SYSTEM_CLOCK
from informers._runtime.runtime import Runtime
from informers._runtime.tuning import Limits, Timings
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike, parse_labels
from informers._selectors.scope import NamespacesLike
from informers._selectors.shard import Shard
from informers._waits.call import Call, ProgressCallback
from informers._waits.criteria import Criteria
from informers._waits.object_set import ObjectSetWait

if TYPE_CHECKING:
    from informers.kinds import Pod

__tracebackhide__ = is_for_the_caller

_DEFAULTS = InformerConfig()
_ALWAYS_THERE = ("apiVersion", "kind", "metadata")


class InformerFactory(Closing):
    """Creates informers for one cluster, and shares their connections and caches.

    The cluster is that of `api_client`, or else the kubeconfig's, or else the one that the pod runs in.
    `on_error` is called with each request error that one immediate retry does not fix, and each exception
    from a callback. `name` identifies the cluster in logs, errors and metrics.
    """

    def __init__(
        self,
        api_client: Any = None,
        *,
        kubeconfig: str | os.PathLike[str] | None = None,
        context: str | None = None,
        name: str | None = None,
        config: InformerConfig = _DEFAULTS,
        on_error: Callable[[BaseException], object] | None = None,
    ) -> None:
        """Read the kubeconfig. No request is made until the factory is used."""
        check_name(name)
        if on_error is not None:
            require_plain_function(on_error, "on_error", "error")
        require_type(config, InformerConfig, "config must be an InformerConfig")
        endpoint = locate(api_client, kubeconfig, context)
        self._first_registry = Registry(endpoint, config, on_error, self._new_runtime(name))

    @property
    def _registry(self) -> Registry:
        return self._first_registry.current

    def _new_runtime(self, name: str | None) -> Runtime:
        """Tests replace this to inject a clock, timings and limits."""
        return Runtime(SYSTEM_CLOCK, Timings(), Limits(), name)

    @property
    def name(self) -> str | None:
        return self._registry.runtime.cluster

    @overload
    def informer(self, resource: type[R], **options: Unpack[InformerOptions]) -> Informer[R]: ...
    @overload
    def informer(self, resource: ResourceTypeLike, **options: Unpack[InformerOptions]) -> Informer: ...
    def informer(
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
        """Start an informer, or share the one that is running with the same arguments.

        `resource` is a type such as `informers.kinds.Pod`, a name as in kubectl, an official model class, or
        a ResourceType. `namespace` is a name, a list, or None for all. `namespace_selector` selects
        namespaces by label instead. The server applies the label and field selectors. An `optional` kind is
        empty while its CRD is not installed. `metadata_only`, `keep`, `drop` and `transform` cache only part
        of each object. `config` replaces the factory's.
        """
        registry, declared = self._registry, declared_class(resource)
        require_type(config, InformerConfig | None, "config must be an InformerConfig")
        require_flag(optional, "optional")
        parse_labels(namespace_selector)  # a mistake is raised even when discovery cannot be reached
        kind = registry.resolve(resource, label_selector, field_selector, optional=optional)
        slimming = slimming_for(kind.type.api_version, kind.name, metadata_only, keep, drop, transform)
        if cut := slimming.cut:
            paths = (each for each in cut.drop | (cut.keep or set()) if each[0] not in _ALWAYS_THERE)
            named = [".".join(path) for path in paths if path[-1] != "observedGeneration"]
            registry.published.require_paths(kind, named, of_parts=True)
        scope = registry.scope_of(kind, slimming).narrowed(namespace, label_selector, field_selector, shard)
        if namespace_selector is not None:
            scope = scope.in_namespaces_matching(namespace_selector)
        return Informer(Lookups(registry, InformerKey(kind, scope, config or registry.config), declared))

    @overload
    def list_once(self, resource: type[R], **options: Unpack[ListOptions]) -> ResourceList[R]: ...
    @overload
    def list_once(self, resource: ResourceTypeLike, **options: Unpack[ListOptions]) -> ResourceList: ...
    def list_once(
        self,
        resource: ResourceTypeLike,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        resource_version: str | None = None,
        version_match: VersionMatch | None = None,
    ) -> ResourceList[Any]:
        """List objects without a cache or watch. By default it is a consistent read."""
        selectors = namespace, label_selector, field_selector
        return list_once(self._registry, resource, selectors, (resource_version, version_match))

    def kinds(self) -> list[ResourceType]:
        """Return every kind that the server can list, in its preferred API version.

        While an API does not answer, it raises PartialResultError with the others.
        """
        return self._registry.resolver.preferred_types()

    def leader_election(
        self,
        name: str,
        *,
        namespace: str | None = None,
        identity: str | None = None,
        lease_duration: Duration = 15,
    ) -> LeaderElection:
        """Join the leader election on the Lease of this name. It runs in the background.

        `namespace` defaults to the pod's or the context's, and `identity` to the host name with a random
        suffix. A standby takes over `lease_duration` after the last renewal that it saw.
        """
        return LeaderElection(self._registry, name, namespace, identity, lease_duration)

    def wait_until(
        self,
        condition: ConditionLike,
        objects: ObjectsLike,
        *,
        namespace: str | None = None,
        recursive: bool | None = None,
        at_least: int | None = None,
        stable_for: Duration | None = None,
        fail_if: ConditionLike | None = None,
        fail_if_pod: ConditionLike[Pod] | None = None,
        any_spec: bool = False,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
        logs: int = 0,
    ) -> list[Resource]:
        """Block until named objects of any kinds all meet the condition. Return them in the order given.

        `objects` is a manifest's path or text, a "kind/name", a dict, a model, or an iterable of those.
        Unless `any_spec` is true, only a manifest's own version of an object is `ready`.
        `namespace` is for objects without one, and defaults to the context's. `recursive` says whether to
        read a folder's subfolders. The other options are those of `Informer.wait_until`.
        """
        call = Call(self._registry, timeout, fresh, on_progress, logs)
        criteria = Criteria.to_reach(
            condition, call.deadline, None, at_least, stable_for, fail_if, fail_if_pod
        )
        wait = ObjectSetWait(call, objects, namespace, recursive)
        return pausing.run(lambda wake: wait.until(wake, criteria, any_spec=any_spec))

    def assert_stays(
        self,
        condition: ConditionLike,
        objects: ObjectsLike,
        *,
        duration: Duration,
        namespace: str | None = None,
        recursive: bool | None = None,
        at_least: int | None = None,
        any_spec: bool = False,
        timeout: Duration | None = 60,
        on_progress: ProgressCallback | None = None,
        logs: int = 0,
    ) -> list[Resource]:
        """Check that named objects meet the condition for all of `duration`, or raise ConditionFailedError.

        `timeout` is the extra time allowed for confirming that the caches are up to date.
        """
        criteria = Criteria.to_keep(condition, duration, None, at_least)
        call = Call(self._registry, criteria.after_period(timeout), True, on_progress, logs)
        wait = ObjectSetWait(call, objects, namespace, recursive)
        return pausing.run(lambda wake: wait.until(wake, criteria, any_spec=any_spec))

    def wait_until_gone(
        self,
        objects: ObjectsLike,
        *,
        namespace: str | None = None,
        recursive: bool | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> None:
        """Block until none of these objects exists. A Resource, model or dict with a UID means that one."""
        call = Call(self._registry, timeout, fresh, on_progress)
        pausing.run(ObjectSetWait(call, objects, namespace, recursive).until_gone)

    def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        """Block until every informer has its first list. The timeout is for all of them together."""
        registry, token = self._registry, self._registry.runtime.token
        deadline = registry.runtime.deadline(or_default(timeout, registry.config.sync_timeout))
        registry.subscribe_inherited()
        pausing.run(lambda wake: health.wait_for_sync(wake, registry, registry.running, token, deadline))
        registry.require_open()

    def healthy(self, *, grace: Duration = 60) -> bool:
        """Whether all informers have synced, no handler has stopped, and nothing has failed for `grace`."""
        return health.is_healthy(self._registry, seconds(grace, "grace", zero_ok=True))

    @property
    def aio(self) -> AsyncInformerFactory:
        return AsyncInformerFactory(self)

    def close(self) -> None:
        """Stop all informers and elections. It returns within a second."""
        self._registry.close()

    def __repr__(self) -> str:
        return f"<InformerFactory for {self._registry.transport.server}>"
