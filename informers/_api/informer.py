"""A caller's handle on a shared informer."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, Self, overload

from informers._aio.informer import AsyncInformer
from informers._api.handle import Handle
from informers._base.errors import is_for_the_caller
from informers._base.time import SYNC_TIMEOUT, Duration, SyncTimeout
from informers._cache.indexer import IndexFunction
from informers._cache.status import InformerStatus
from informers._client.resource_type import ResourceType
from informers._conditions.condition import ConditionLike
from informers._handlers.event import Event, EventFilter
from informers._handlers.handler import Callbacks
from informers._handlers.listener import DEFAULT_MAX_BACKLOG
from informers._handlers.registration import Registration
from informers._handlers.stream import EventStream
from informers._objects.resource import R_co
from informers._runtime import pausing
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._waits.blocking import ProgressCallback
from informers._waits.criteria import Criteria
from informers._waits.future import ConditionFuture
from informers._waits.matchers import Predicate

if TYPE_CHECKING:
    from informers.kinds import Pod

__tracebackhide__ = is_for_the_caller


class Informer(Generic[R_co]):
    """A cache of the objects of one kind, kept up to date by a watch. See `InformerFactory.informer`.

    It is thread-safe. Reads block until the first list has arrived.
    """

    def __init__(self, handle: Handle[R_co]) -> None:
        self._handle = handle
        self._scope = handle.scope

    def get(self, name: str, *, namespace: str | None = None) -> R_co | None:
        """Return the cached object, or None. `name` is "namespace/name", or a name that is unique."""
        found = self._handle.cached(name) if namespace is None and type(name) is str else None
        return (
            found if found is not None else pausing.run(lambda wake: self._handle.get(wake, name, namespace))
        )

    def list(
        self,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
    ) -> builtins.list[R_co]:
        """Return the matching cached objects in the server's order. Field selectors take any path."""
        selection = self._scope.select(
            namespace=namespace, label_selector=label_selector, field_selector=field_selector
        )
        return pausing.run(lambda wake: self._handle.select(wake, selection))

    def add_index(self, name: str, by: str | IndexFunction[R_co]) -> None:
        """Add an index by a dotted path, or by a fast function that returns one value, several, or None."""
        self._handle.add_index(name, by)

    def by_index(self, name: str, value: str | int) -> builtins.list[R_co]:
        """Return the cached objects that have this value in the index, in the server's order."""
        return pausing.run(lambda wake: self._handle.by_index(wake, name, value))

    def index_values(self, name: str) -> builtins.list[str]:
        """Return the distinct values in the index, sorted."""
        return pausing.run(lambda wake: self._handle.index_values(wake, name))

    def add_handler(
        self,
        *,
        on_add: Callable[[R_co], object] | None = None,
        on_update: Callable[[R_co, R_co], object] | None = None,
        on_delete: Callable[[R_co], object] | None = None,
        on_event: Callable[[Event[R_co]], object] | None = None,
        label_selector: LabelSelectorLike = None,
        when: EventFilter[R_co] | None = None,
        since: str | None = None,
        resync: Duration | None = None,
        max_backlog: int = DEFAULT_MAX_BACKLOG,
    ) -> Registration:
        """Register callbacks. They get an add for each existing object, and then every change in order.

        They run on a thread of their own, or on the current event loop if one is `async def`. An object that
        starts to match `label_selector` is an add, and one that stops is a delete. `when` filters events.
        `since` takes an event's cursor, and delivers the changes after it instead of the first adds. `resync`
        repeats each cached object as an update at that interval. Beyond `max_backlog` pending events, those
        of one object are merged.
        """
        callbacks = Callbacks(on_add, on_update, on_delete, on_event)
        return self._handle.add_handler(
            callbacks, label_selector, when, since, resync, max_backlog, on_loop=callbacks.need_a_loop
        )

    def events(
        self,
        *,
        label_selector: LabelSelectorLike = None,
        since: str | None = None,
        max_backlog: int = DEFAULT_MAX_BACKLOG,
        timeout: Duration | None = None,
    ) -> EventStream[R_co]:
        """Return an iterator over the events that a handler would get. `timeout` is for each event."""
        return self._handle.events(label_selector, since, max_backlog, timeout)

    @overload
    def wait_until(
        self,
        condition: ConditionLike[R_co],
        *,
        name: str,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        at_least: int | None = None,
        stable_for: Duration | None = None,
        fail_if: ConditionLike[R_co] | None = None,
        fail_if_pod: ConditionLike[Pod] | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> R_co: ...

    @overload
    def wait_until(
        self,
        condition: ConditionLike[R_co],
        *,
        name: None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        at_least: int | None = None,
        stable_for: Duration | None = None,
        fail_if: ConditionLike[R_co] | None = None,
        fail_if_pod: ConditionLike[Pod] | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> builtins.list[R_co]: ...

    def wait_until(
        self,
        condition: ConditionLike[R_co],
        *,
        name: str | None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        at_least: int | None = None,
        stable_for: Duration | None = None,
        fail_if: ConditionLike[R_co] | None = None,
        fail_if_pod: ConditionLike[Pod] | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> R_co | builtins.list[R_co]:
        """Block until all selected objects meet the condition at the same time.

        There must be at least one, or exactly `count`. With `at_least`, that many are enough. With
        `stable_for`, the condition must stay true that long. States from before the call are ignored unless
        `fresh` is False.

        Returns the object if `name` is given, or else the list of those that meet it. Raises WaitTimeoutError
        after `timeout`. Raises ConditionFailedError as soon as an object can never meet it, `fail_if` is true
        of an object, or `fail_if_pod` is true of one of its pods.
        """
        deadline = self._handle.deadline(timeout)
        selection = self._scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        criteria = Criteria.to_reach(
            condition,
            deadline,
            count=count,
            at_least=at_least,
            stable_for=stable_for,
            fail_if=fail_if,
            fail_if_pod=fail_if_pod,
        )
        return pausing.run(
            lambda wake: self._handle.wait_until(wake, criteria, selection, deadline, fresh, on_progress)
        )

    @overload
    def assert_stays(
        self,
        condition: ConditionLike[R_co],
        *,
        duration: Duration,
        name: str,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        at_least: int | None = None,
        timeout: Duration | None = 60,
        on_progress: ProgressCallback | None = None,
    ) -> R_co: ...

    @overload
    def assert_stays(
        self,
        condition: ConditionLike[R_co],
        *,
        duration: Duration,
        name: None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        at_least: int | None = None,
        timeout: Duration | None = 60,
        on_progress: ProgressCallback | None = None,
    ) -> builtins.list[R_co]: ...

    def assert_stays(
        self,
        condition: ConditionLike[R_co],
        *,
        duration: Duration,
        name: str | None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        at_least: int | None = None,
        timeout: Duration | None = 60,
        on_progress: ProgressCallback | None = None,
    ) -> R_co | builtins.list[R_co]:
        """Check that the condition is met for all of `duration`, or raise ConditionFailedError.

        It selects and returns objects as `wait_until` does. `timeout` is the extra time allowed for
        confirming that the cache is up to date, at the start and at the end.
        """
        criteria = Criteria.to_keep(condition, duration, count=count, at_least=at_least)
        deadline = self._handle.deadline(criteria.after_period(timeout))
        selection = self._scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        return pausing.run(
            lambda wake: self._handle.wait_until(wake, criteria, selection, deadline, True, on_progress)
        )

    def wait_until_gone(
        self,
        *,
        name: str | None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> None:
        """Block until nothing matches.

        An object that leaves the informer's own selector counts as gone. To wait for real deletion, use the
        factory's `wait_until_gone`.
        """
        deadline = self._handle.deadline(timeout)
        selection = self._scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        pausing.run(lambda wake: self._handle.wait_until_gone(wake, selection, deadline, fresh, on_progress))

    def inform_on_condition(
        self,
        predicate: Predicate[R_co],
        *,
        name: str | None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        fresh: bool = True,
    ) -> ConditionFuture[R_co]:
        """Return a future of the first list of selected objects, even `[]`, that the predicate accepts."""
        selection = self._scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        return self._handle.inform_on_condition(predicate, selection, fresh)

    def catch_up(self, written: object = None, *, timeout: Duration | None = 60) -> None:
        """Block until the cache has a write, or a later state. `written` is the server's response to it.

        Without an argument, or if that has no usable resourceVersion, it blocks until the cache is as new as
        this call.
        """
        pausing.run(lambda wake: self._handle.catch_up(wake, written, timeout))

    def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        """Block until the first list has arrived, or raise the error that prevents it."""
        pausing.run(lambda wake: self._handle.wait_for_sync(wake, timeout))

    @property
    def has_synced(self) -> bool:
        return self._handle.members.has_synced

    @property
    def status(self) -> InformerStatus:
        return self._handle.members.status()

    @property
    def resource_type(self) -> ResourceType | None:
        """The kind and API version that it watches. None for an optional kind that is not found yet."""
        return self._handle.resource_type

    @property
    def aio(self) -> AsyncInformer[R_co]:
        return AsyncInformer(self)

    def close(self) -> None:
        """Stop this informer's handlers and waits. The watch stops when nobody else shares it."""
        self._handle.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aio.close()

    def __repr__(self) -> str:
        return f"<Informer for {self._scope.describe()}>"
