"""`Informer`, which checks a caller's arguments and hands each job to its owner.

Lookups go to `Lookups`, handlers to a `Listener`, and waits to a `Wait`. A method that blocks runs a
generator with `pausing.run`, and `tools/aio_classes.py` makes its async twin from that.
"""

from __future__ import annotations

import builtins
import contextlib
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Unpack, overload

from informers._aio.informer import AsyncInformer
from informers._api.options import StayOptions, WaitOptions
from informers._base.arguments import require_plain_function, require_type, whole_number
from informers._base.closing import Closing
from informers._base.errors import is_for_the_caller
from informers._base.time import SYNC_TIMEOUT, Duration, SyncTimeout, seconds
from informers._cache.indexer import IndexFunction, index_function
from informers._cache.lookups import Lookups
from informers._cache.status import InformerStatus
from informers._client.resource_type import ResourceType
from informers._conditions.condition import ConditionLike
from informers._handlers.event import Event, EventFilter
from informers._handlers.handler import MOST_WORKERS, Callbacks, Handler, running_loop
from informers._handlers.listener import Listener
from informers._handlers.registration import Registration
from informers._handlers.stream import EventStream
from informers._objects.paths import as_text
from informers._objects.resource import R_co, Resource
from informers._relations.owners import Owners
from informers._relations.selecting import Selectors
from informers._runtime import pausing
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Pausing, Wake
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._selectors.selection import Selection
from informers._waits.blocking import block
from informers._waits.call import Call, ProgressCallback
from informers._waits.catch_up import catch_up
from informers._waits.criteria import Criteria
from informers._waits.every_item import EveryItem, Pinned
from informers._waits.future import ConditionFuture
from informers._waits.gone import until_gone
from informers._waits.matchers import Predicate, WholeList
from informers._waits.wait import Wait

if TYPE_CHECKING:
    from informers.kinds import Pod

__tracebackhide__ = is_for_the_caller


class Informer(Closing, Generic[R_co]):
    """A cache of the objects of one kind, kept up to date by a watch. See `InformerFactory.informer`.

    It is thread-safe. Lookups block until the first list has arrived, for up to their `timeout`. One whose
    answer may be incomplete raises PartialResultError.
    """

    def __init__(self, lookups: Lookups) -> None:
        self._lookups, self._scope, self._declared = lookups, lookups.scope, lookups.declared
        self._owners, self._selectors = Owners(lookups), Selectors(lookups)

    def get(
        self, name: str, *, namespace: str | None = None, timeout: SyncTimeout = SYNC_TIMEOUT
    ) -> R_co | None:
        """Return the cached object, or None. `name` is "namespace/name", or a name that is unique."""
        found: Any = self._lookups.cached(name) if namespace is None and type(name) is str else None
        if found is None:
            found = pausing.run(lambda wake: self._lookups.get(wake, name, namespace, timeout))
        elif self._declared is not Resource:
            found = self._declared._typed_view(found)
        typed: R_co | None = found
        return typed

    def list(
        self,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        timeout: SyncTimeout = SYNC_TIMEOUT,
    ) -> builtins.list[R_co]:
        """Return the matching cached objects in the server's order. Field selectors take any path."""
        selection = self._scope.select(None, namespace, None, label_selector, field_selector)
        return pausing.run(lambda wake: self._lookups.select(wake, selection, timeout))

    def add_index(self, name: str, by: str | IndexFunction[R_co]) -> None:
        """Add an index by a dotted path, or by a fast function that returns one value, several, or None."""
        self._lookups.add_index(name, by, index_function(by, self._scope, self._declared))

    def by_index(
        self,
        name: str,
        value: str | int,
        *,
        namespace: str | None = None,
        timeout: SyncTimeout = SYNC_TIMEOUT,
    ) -> builtins.list[R_co]:
        """Return the cached objects that have this value in the index, in the server's order."""
        require_type(value, str | int | float, "An index is looked up by one string")
        text, place = as_text([value])[0], self._scope.select(namespace=namespace).namespace
        return pausing.run(lambda wake: self._lookups.indexed(wake, name, text, place, timeout))

    def index_values(self, name: str, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> builtins.list[str]:
        """Return the distinct values in the index, sorted."""
        return pausing.run(lambda wake: self._lookups.indexed(wake, name, None, None, timeout))

    def owners(self, obj: object, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> builtins.list[Resource]:
        """Return the object's controlling owners, nearest first, as far up as they still exist."""
        return self._owners.above(obj, timeout)

    def owned_by(self, owner: object, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> builtins.list[R_co]:
        """Return this informer's objects at any depth below the owner, whether or not it controls them."""
        return self._owners.below(owner, timeout)

    def selecting(self, obj: object, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> builtins.list[R_co]:
        """Return this informer's objects in the object's namespace whose selector matches its labels."""
        return self._selectors.matching(obj, timeout)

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
        max_backlog: int | None = None,
        workers: int = 1,
    ) -> Registration:
        """Register callbacks. They get an add for each existing object, then the cache's changes in order.

        They run on a thread of their own, or on the current event loop if one is `async def`. An object that
        starts to match `label_selector` is an add, and one that stops is a delete. `when` filters events.
        `since` takes an event's cursor, and delivers the changes after it instead of the first adds. `resync`
        repeats each cached object as an update at that interval. A handler that falls a million events behind
        stops with BacklogError. With `max_backlog`, the events of one object are merged beyond that many.
        That many `workers` handle different objects side by side, and each object's events in order.
        """
        callbacks = Callbacks(on_add, on_update, on_delete, on_event)
        callbacks.check()
        whole_number(workers, "workers", most=MOST_WORKERS)
        if when is not None:
            require_plain_function(when, "when", "event")
        period = None if resync is None else seconds(resync, "resync")
        loop = running_loop() if callbacks.need_a_loop else None
        wanted = self._lookups, self._scope.select(label_selector=label_selector), since
        listener = Listener(*wanted, max_backlog, callbacks.name, loop.is_closed if loop else lambda: False)
        runs_here = Handler(listener, callbacks, when, period, workers).start(loop)
        return Registration(listener, self._lookups.key.config.sync_timeout, runs_here, self._catch_up)

    def events(
        self,
        *,
        label_selector: LabelSelectorLike = None,
        since: str | None = None,
        max_backlog: int | None = None,
        timeout: Duration | None = None,
    ) -> EventStream[R_co]:
        """Return an iterator over the events that a handler would get. `timeout` is for each event."""
        limit = None if timeout is None else seconds(timeout, "timeout", zero_ok=True)
        wanted = self._lookups, self._scope.select(label_selector=label_selector), since
        return EventStream(functools.partial(Listener, *wanted, max_backlog, "events() iterator"), limit)

    @overload
    def wait_until(
        self, condition: ConditionLike[R_co], *, name: str, **options: Unpack[WaitOptions[R_co]]
    ) -> R_co: ...
    @overload
    def wait_until(
        self, condition: ConditionLike[R_co], *, name: None = None, **options: Unpack[WaitOptions[R_co]]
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
        logs: int = 0,
    ) -> R_co | builtins.list[R_co]:
        """Block until all selected objects meet the condition at the same time.

        There must be at least one, or exactly `count`. With `at_least`, that many are enough. With
        `stable_for`, the condition must stay true that long. States from before the call are ignored unless
        `fresh` is False.

        Returns the object if `name` is given, or else the list of those that meet it. Raises WaitTimeoutError
        after `timeout`. Raises ConditionFailedError as soon as an object can never meet it, `fail_if` is true
        of an object, or `fail_if_pod` is true of a pod below it. Either has the last `logs` lines of a
        container that crashed.
        """
        call = Call(self._lookups, timeout, fresh, on_progress, logs)
        selection = self._scope.select(name, namespace, uid, label_selector, field_selector)
        criteria = Criteria.to_reach(
            condition, call.deadline, count, at_least, stable_for, fail_if, fail_if_pod
        )
        return pausing.run(lambda wake: self._until(wake, call, criteria, selection))

    @overload
    def assert_stays(
        self, condition: ConditionLike[R_co], *, duration: Duration, name: str, **options: Unpack[StayOptions]
    ) -> R_co: ...
    @overload
    def assert_stays(
        self,
        condition: ConditionLike[R_co],
        *,
        duration: Duration,
        name: None = None,
        **options: Unpack[StayOptions],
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
        logs: int = 0,
    ) -> R_co | builtins.list[R_co]:
        """Check that the condition is met for all of `duration`, or raise ConditionFailedError.

        It selects and returns objects as `wait_until` does. `timeout` is the extra time allowed for
        confirming that the cache is up to date, at the start and at the end.
        """
        criteria = Criteria.to_keep(condition, duration, count, at_least)
        call = Call(self._lookups, criteria.after_period(timeout), True, on_progress, logs)
        selection = self._scope.select(name, namespace, uid, label_selector, field_selector)
        return pausing.run(lambda wake: self._until(wake, call, criteria, selection))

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
        """Block until nothing matches. A `name` or `uid` matches for as long as the server has the object."""
        call = Call(self._lookups, timeout, fresh, on_progress)
        selection = self._scope.select(name, namespace, uid, label_selector, field_selector)
        given = name if name and namespace is None else ""
        pausing.run(lambda wake: until_gone(wake, call, self._lookups, selection, given))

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
        selection = self._scope.select(name, namespace, uid, label_selector, field_selector)
        matcher, call = WholeList(predicate, self._declared), Call(self._lookups, None, fresh)
        key, runtime = self._lookups.key, call.registry.runtime
        return ConditionFuture(runtime, lambda wake: Wait(call, wake, matcher, selection).follow(key))

    def catch_up(self, written: object = None, *, timeout: Duration | None = 60) -> None:
        """Block until the cache has a write, or a later state. `written` is the server's response to it.

        Without an argument, or if that has no usable resourceVersion, it blocks until the cache is as new as
        this call.
        """
        pausing.run(lambda wake: catch_up(wake, Call(self._lookups, timeout), self._lookups, written))

    def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        """Block until the first list has arrived, or raise the error that prevents it."""
        pausing.run(lambda wake: self._lookups.synced(wake, None, timeout))

    @property
    def has_synced(self) -> bool:
        return self._lookups.subscribe().is_synced

    @property
    def status(self) -> InformerStatus:
        return self._lookups.status()

    @property
    def resource_type(self) -> ResourceType | None:
        """The kind and API version that it watches. None for an optional kind that is not found yet."""
        return self._lookups.resource_type

    @property
    def aio(self) -> AsyncInformer[R_co]:
        return AsyncInformer(self)

    def close(self) -> None:
        """Stop this informer's handlers and waits. The watch stops when nobody else shares it."""
        self._lookups.close()

    def __repr__(self) -> str:
        return f"<Informer for {self._scope.describe()}>"

    def _catch_up(self, wake: Wake, written: object, deadline: Deadline) -> Pausing[None]:
        return catch_up(wake, Call(self._lookups, deadline), self._lookups, written)

    def _until(
        self, wake: Wake, call: Call, criteria: Criteria, selection: Selection
    ) -> Pausing[R_co | builtins.list[R_co]]:
        criteria = criteria.for_informer(self._scope, selection, self._declared)
        pinned = Pinned(selection.uid, self._scope, call.fresh) if selection.uid else None
        matcher = EveryItem(criteria, call.registry.schemas, wake, int(bool(selection.name)), pinned)
        with contextlib.closing(Wait(call, wake, matcher, selection)) as wait:
            yield from block(wake, wait.follow(self._lookups.key))
        passed: builtins.list[R_co] = self._lookups.typed(matcher.result())
        return passed[0] if selection.name else passed
