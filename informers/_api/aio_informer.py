"""An informer's methods, for asyncio."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import TYPE_CHECKING, Generic, overload

from informers._api.handle import Handle
from informers._base.errors import is_for_the_caller
from informers._base.time import SYNC_TIMEOUT, Duration, SyncTimeout
from informers._cache.indexer import IndexFunction
from informers._conditions.condition import ConditionLike
from informers._handlers.event import Event, EventFilter
from informers._handlers.handler import Callbacks
from informers._handlers.listener import DEFAULT_MAX_BACKLOG
from informers._handlers.registration import Registration
from informers._handlers.stream import EventStream
from informers._objects.preload import load_models
from informers._objects.resource import R_co
from informers._runtime import loops
from informers._runtime.pausing import Pausing, Result, Wake
from informers._runtime.threads import GrowingPool
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._waits.blocking import ProgressCallback
from informers._waits.criteria import Criteria

if TYPE_CHECKING:
    from informers.kinds import Pod

__tracebackhide__ = is_for_the_caller


class AsyncInformer(Generic[R_co]):
    """`Informer.aio`: async versions of its methods, with the same arguments and results.

    Conditions and other slow work run on the factory's threads. A pending call holds no thread.
    """

    def __init__(self, handle: Handle[R_co]) -> None:
        self._handle = handle

    async def get(self, name: str, *, namespace: str | None = None) -> R_co | None:
        return await self._run_on_loop(lambda wake: self._handle.get(wake, name, namespace))

    async def list(
        self,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
    ) -> builtins.list[R_co]:
        handle = self._handle
        selection = handle.scope.select(
            namespace=namespace, label_selector=label_selector, field_selector=field_selector
        )
        run = self._run if selection.fields else self._run_on_loop
        return await run(lambda wake: handle.select(wake, selection))

    async def add_index(self, name: str, by: str | IndexFunction[R_co]) -> None:
        await loops.off_loop(self._pool, lambda: self._handle.add_index(name, by))

    async def by_index(self, name: str, value: str | int) -> builtins.list[R_co]:
        return await self._run_on_loop(lambda wake: self._handle.by_index(wake, name, value))

    async def index_values(self, name: str) -> builtins.list[str]:
        return await self._run_on_loop(lambda wake: self._handle.index_values(wake, name))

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
        """All its callbacks run on this event loop, and what they return is awaited if it can be."""
        callbacks = Callbacks(on_add, on_update, on_delete, on_event)
        return self._handle.add_handler(
            callbacks, label_selector, when, since, resync, max_backlog, on_loop=True
        )

    def events(
        self,
        *,
        label_selector: LabelSelectorLike = None,
        since: str | None = None,
        max_backlog: int = DEFAULT_MAX_BACKLOG,
        timeout: Duration | None = None,
    ) -> EventStream[R_co]:
        """For `async for`."""
        return self._handle.events(label_selector, since, max_backlog, timeout)

    @overload
    async def wait_until(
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
    async def wait_until(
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

    async def wait_until(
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
        deadline = self._handle.deadline(timeout)
        selection = self._handle.scope.select(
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
        return await self._run(
            lambda wake: self._handle.wait_until(wake, criteria, selection, deadline, fresh, on_progress)
        )

    @overload
    async def assert_stays(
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
    async def assert_stays(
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

    async def assert_stays(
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
        criteria = Criteria.to_keep(condition, duration, count=count, at_least=at_least)
        deadline = self._handle.deadline(criteria.after_period(timeout))
        selection = self._handle.scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        return await self._run(
            lambda wake: self._handle.wait_until(wake, criteria, selection, deadline, True, on_progress)
        )

    async def wait_until_gone(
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
        deadline = self._handle.deadline(timeout)
        selection = self._handle.scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        await self._run(
            lambda wake: self._handle.wait_until_gone(wake, selection, deadline, fresh, on_progress)
        )

    async def catch_up(self, written: object = None, *, timeout: Duration | None = 60) -> None:
        await self._run(lambda wake: self._handle.catch_up(wake, written, timeout))

    async def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        await self._run_on_loop(lambda wake: self._handle.wait_for_sync(wake, timeout))

    async def close(self) -> None:
        await loops.off_loop(self._pool, self._handle.close)

    @property
    def _pool(self) -> GrowingPool:
        return self._handle.registry.runtime.pool

    async def _run(self, call: Callable[[Wake], Pausing[Result]]) -> Result:
        await load_models(self._pool)
        return await loops.run(call, self._pool)

    async def _run_on_loop(self, call: Callable[[Wake], Pausing[Result]]) -> Result:
        """For a call that is quick between its pauses."""
        await load_models(self._pool)
        return await loops.run(call)
