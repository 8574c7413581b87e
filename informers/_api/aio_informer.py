"""An informer's methods, for asyncio."""

from __future__ import annotations

import builtins
from collections.abc import Callable
from typing import overload

from informers._api import calls
from informers._base import loops, pausing
from informers._base.errors import is_for_the_caller
from informers._base.time import SYNC_TIMEOUT, Deadline, Duration, SyncTimeout
from informers._conditions.condition import ConditionLike
from informers._handlers.event import Event
from informers._handlers.handler import Callbacks, Handler
from informers._handlers.mailbox import DEFAULT_MAX_BACKLOG
from informers._handlers.registration import Registration
from informers._handlers.stream import EventStream
from informers._objects.preload import load_models
from informers._objects.resource import Resource
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._sharing.handle import Handle
from informers._sharing.view import Answer, Lookup
from informers._store.indexes import IndexFunction
from informers._waits.blocking import ProgressCallback
from informers._waits.judges import EveryItem, NothingLeft

__tracebackhide__ = is_for_the_caller


class AsyncInformer:
    """What `Informer.aio` gives: its methods to be awaited, with the same arguments and results.

    Conditions and whatever else may take long run on the factory's threads, and a pending call holds none.
    """

    def __init__(self, handle: Handle) -> None:
        self._handle = handle

    async def get(self, name: str, *, namespace: str | None = None) -> Resource | None:
        return await self._answer(self._handle.view.get(name, namespace))

    async def list(
        self,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
    ) -> builtins.list[Resource]:
        handle = self._handle
        selection = handle.scope.select(
            namespace=namespace, label_selector=label_selector, field_selector=field_selector
        )
        await self._load_models()
        return await self._answer(handle.view.matching(selection), is_slow=bool(selection.fields))

    async def add_index(self, name: str, by: str | IndexFunction) -> None:
        await loops.off_loop(self._handle.hub.pool, lambda: self._handle.add_index(name, by))

    async def by_index(self, name: str, value: str | int) -> builtins.list[Resource]:
        return await self._answer(self._handle.view.indexed(name, value))

    def add_handler(
        self,
        *,
        on_add: Callable[[Resource], object] | None = None,
        on_update: Callable[[Resource, Resource], object] | None = None,
        on_delete: Callable[[Resource], object] | None = None,
        on_event: Callable[[Event], object] | None = None,
        label_selector: LabelSelectorLike = None,
        resync: Duration | None = None,
        max_backlog: int = DEFAULT_MAX_BACKLOG,
    ) -> Registration:
        """All its callbacks run on this event loop, and what they return is awaited if it can be."""
        callbacks = Callbacks(on_add, on_update, on_delete, on_event)
        return calls.add_handler(
            self._handle, callbacks, label_selector, resync, max_backlog, Handler.start_task
        )

    def events(
        self,
        *,
        label_selector: LabelSelectorLike = None,
        max_backlog: int = DEFAULT_MAX_BACKLOG,
        timeout: Duration | None = None,
    ) -> EventStream:
        """For `async for`."""
        return calls.events(self._handle, label_selector, max_backlog, timeout)

    @overload
    async def wait_until(
        self,
        condition: ConditionLike,
        *,
        name: str,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        fail_if: ConditionLike | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> Resource: ...

    @overload
    async def wait_until(
        self,
        condition: ConditionLike,
        *,
        name: None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        fail_if: ConditionLike | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> builtins.list[Resource]: ...

    async def wait_until(
        self,
        condition: ConditionLike,
        *,
        name: str | None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        count: int | None = None,
        fail_if: ConditionLike | None = None,
        timeout: Duration | None = 60,
        fresh: bool = True,
        on_progress: ProgressCallback | None = None,
    ) -> Resource | builtins.list[Resource]:
        deadline = Deadline(timeout)
        judge = EveryItem(condition, count, fail_if, by_name=name is not None, by_uid=uid is not None)
        selection = self._handle.scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        passed = await self._run(
            lambda wake: calls.wait(wake, self._handle, judge, selection, deadline, fresh, on_progress)
        )
        return passed if name is None else passed[0]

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
        deadline = Deadline(timeout)
        selection = self._handle.scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        await self._run(
            lambda wake: calls.wait(
                wake, self._handle, NothingLeft(), selection, deadline, fresh, on_progress
            )
        )

    async def catch_up(self, written: object = None, *, timeout: Duration | None = 60) -> None:
        await self._run(lambda wake: calls.catch_up(wake, self._handle, written, Deadline(timeout)))

    async def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        await self._load_models()
        await loops.run(lambda wake: calls.wait_for_sync(wake, self._handle, timeout))

    async def close(self) -> None:
        await loops.off_loop(self._handle.hub.pool, self._handle.close)

    async def _run(self, call: Callable[[pausing.Wake], pausing.Pausing[Answer]]) -> Answer:
        await self._load_models()
        return await loops.run(call, self._handle.hub.pool)

    async def _answer(self, lookup: Lookup[Answer], *, is_slow: bool = False) -> Answer:
        await self._load_models()
        if lookup.unsynced:
            await loops.run(lambda wake: calls.before(wake, self._handle, lookup))
        return await loops.off_loop(self._handle.hub.pool, lookup.answer) if is_slow else lookup.answer()

    async def _load_models(self) -> None:
        await load_models(self._handle.hub.pool)
