"""A caller's handle on a shared informer."""

from __future__ import annotations

import builtins
import threading
from collections.abc import Callable
from typing import Self, overload

from informers._base.callbacks import require_plain_function
from informers._base.errors import ConfigError
from informers._base.text import did_you_mean
from informers._base.threads import run_closing
from informers._base.time import SYNC_TIMEOUT, Deadline, Duration, SyncTimeout, seconds
from informers._conditions.condition import ConditionLike
from informers._handlers.event import Event
from informers._handlers.mailbox import DEFAULT_MAX_BACKLOG, Mailbox
from informers._handlers.registration import Callbacks, Handler, Registration
from informers._handlers.stream import EventStream
from informers._objects.identity import key_of
from informers._objects.paths import Path, PathError, as_text
from informers._objects.resource import Resource
from informers._objects.schema import shape_of_kind
from informers._reflector.health import InformerStatus
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike
from informers._selectors.scope import ambiguous_name
from informers._selectors.selection import Selection
from informers._shared import SharedInformer
from informers._store.indexes import IndexFunction, UserIndex
from informers._subscriptions.feed import Lease
from informers._waits.blocking import Member, ProgressCallback, block
from informers._waits.first_sync import Source, await_first_lists
from informers._waits.future import ConditionFuture
from informers._waits.judges import EveryItem, Judge, NothingLeft, Predicate, WholeList


class Informer:
    """The objects of one kind, kept in step with the cluster. Made by `InformerFactory.informer`.

    Every method may be called from any thread. Reads wait for the first list, and so never take
    "not loaded yet" for "absent".
    """

    def __init__(self, shared: SharedInformer, release: Callable[[Deadline], None]) -> None:
        self._shared = shared
        self._scope = shared.scope
        self._store = shared.store
        self._key_prefix = key_of(shared.scope.held.namespace, "")
        self._release = release
        self._lease = Lease()
        self._closing = threading.Lock()
        self._indexes: dict[str, tuple[str | IndexFunction, UserIndex]] = {}

    def get(self, name: str, *, namespace: str | None = None) -> Resource | None:
        """The object or None. `name` may be "namespace/name"; a bare one must be unambiguous."""
        # What the cache has under the very name needs no checks.
        found = self._store.held(self._key_prefix + name) if namespace is None and type(name) is str else None
        if found is not None and not (self._lease.ended or self._shared.feed.ended):
            return found
        name, namespace = self._scope.locate(name, namespace)
        self._require_synced()
        if namespace is not None or not self._scope.namespaced:
            return self._store.held(key_of(namespace, name))
        holders = self._store.named(name)
        if len(holders) > 1:
            raise ambiguous_name(name, holders)
        return holders[0] if holders else None

    def list(
        self,
        *,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
    ) -> builtins.list[Resource]:
        """The cached objects that match, in the server's order. A field selector takes any dotted path."""
        selection = self._scope.select(
            namespace=namespace, label_selector=label_selector, field_selector=field_selector
        )
        matches_fields = self._scope.field_matcher(selection.fields) if selection.fields else None
        self._require_synced()
        covered = self._store.covered_by(selection)
        return [*filter(matches_fields, covered)] if matches_fields else covered

    def add_index(self, name: str, by: str | IndexFunction) -> None:
        """Index by a dotted path, or by a quick function that gives a string, several, or None."""
        self._require_open()
        if name not in self._indexes:
            lease, feed = self._lease, self._shared.feed
            report = self._shared.health.reporter(f"index {name!r}")
            index = UserIndex(self._index_function(by), report, lambda: lease.ended or feed.ended)
            self._store.add_index(index)
            self._indexes.setdefault(name, (by, index))
        if self._indexes[name][0] != by:
            raise ConfigError(
                f"This informer already has a different index named {name!r}. Choose another name."
            )

    def by_index(self, name: str, value: str | int) -> builtins.list[Resource]:
        """The cached objects that have this value in the index, in the server's order."""
        self._require_open()
        if name not in self._indexes:
            advice = (
                did_you_mean(str(name), map(str, self._indexes))
                or " Call add_index on the same handle first."
            )
            raise ConfigError(f"This informer has no index named {name!r}.{advice}")
        if not isinstance(value, str | int | float):
            raise ConfigError(f"An index is looked up by one string, not by {type(value).__name__}.")
        self._require_synced()
        return self._store.indexed(self._indexes[name][1], *as_text([value]))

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
        """Call these in order, on a thread of their own, starting with an add for each object that exists.

        Entering `label_selector` is an add and leaving it a delete. Every `resync`, each cached object comes
        again as an update. Past `max_backlog` pending events, those of one object merge.
        """
        shared = self._shared
        handler = Handler(
            shared.feed,
            shared.health,
            self._scope.select(label_selector=label_selector),
            Callbacks(on_add, on_update, on_delete, on_event),
            None if resync is None else seconds(resync, "resync"),
            max_backlog,
        )
        handler.start(self._lease)
        return Registration(handler, shared.config.sync_timeout)

    def events(
        self,
        *,
        label_selector: LabelSelectorLike = None,
        max_backlog: int = DEFAULT_MAX_BACKLOG,
        timeout: Duration | None = None,
    ) -> EventStream:
        """What a handler would get, from this call on. `timeout` limits the wait for each next event."""
        shared = self._shared
        patience = None if timeout is None else seconds(timeout, "timeout", zero_ok=True)
        selection = self._scope.select(label_selector=label_selector)
        mailbox = Mailbox(selection, max_backlog, f"{shared.health.subject}: an events() iterator")
        shared.feed.subscribe(mailbox, self._lease)
        return EventStream(shared.feed, shared.health, mailbox, patience)

    @overload
    def wait_until(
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
    def wait_until(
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

    def wait_until(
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
        """Block until all selected objects pass at one moment, and there is at least one, or exactly `count`.

        Returns the object if `name` is given, or else the list. No state from before the call counts,
        unless `fresh` is off. Raises ConditionFailedError once an object cannot get there, or `fail_if`
        is true of it.
        """
        deadline = Deadline(timeout)
        judge = EveryItem(condition, count, fail_if, by_name=name is not None, by_uid=uid is not None)
        selection = self._scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        (passed,) = block([self._member(selection, judge, fresh)], deadline, on_progress)
        return passed if name is None else passed[0]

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
        """Block until nothing matches."""
        deadline = Deadline(timeout)
        selection = self._scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        block([self._member(selection, NothingLeft(), fresh)], deadline, on_progress)

    def inform_on_condition(
        self,
        predicate: Predicate,
        *,
        name: str | None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
        fresh: bool = True,
    ) -> ConditionFuture:
        """A future of the first list that passes. The predicate gets the whole selection, `[]` too."""
        selection = self._scope.select(
            name=name,
            namespace=namespace,
            uid=uid,
            label_selector=label_selector,
            field_selector=field_selector,
        )
        return self._shared.waiter.inform(self._lease, selection, WholeList(predicate), fresh=fresh)

    def wait_for_sync(self, *, timeout: SyncTimeout = SYNC_TIMEOUT) -> None:
        """Block until the first list has arrived, or raise why it has not."""
        shared = self._shared
        deadline = Deadline(shared.config.sync_timeout if timeout is SYNC_TIMEOUT else timeout)
        await_first_lists([Source(shared.feed, shared.health, self._lease)], deadline)
        self._require_open()

    @property
    def has_synced(self) -> bool:
        return self._store.position is not None

    @property
    def status(self) -> InformerStatus:
        return self._shared.health.status(self._store.version)

    def close(self) -> None:
        """End this handle's handlers and waits. The last handle to close stops the watch."""
        if self._closing.acquire(blocking=False):  # never released: there is only one first call
            run_closing(self._close)

    def _close(self, deadline: Deadline) -> None:
        stopped = self._shared.feed.end(self._lease)
        self._indexes = {}
        self._release(deadline)
        for subscription in stopped:
            subscription.join(deadline)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Informer for {self._scope.describe()}>"

    def _member(self, selection: Selection, judge: Judge, fresh: bool, label: str = "") -> Member:
        waiter = self._shared.waiter
        return Member(waiter, self._lease, waiter.prepare(selection, judge, fresh=fresh), label)

    def _require_open(self) -> None:
        if self._lease.ended or self._shared.feed.ended:
            raise self._shared.feed.stopped_error()

    def _require_synced(self) -> None:
        self._require_open()
        if self._store.position is None:
            self.wait_for_sync()

    def _index_function(self, by: str | IndexFunction) -> Callable[[Resource], object]:
        if not isinstance(by, str):
            require_plain_function(by, "An index's by, if it is not a dotted path,", "obj")
            return by
        try:
            return Path(by, shape_of_kind(self._scope.api_version, self._scope.kind)).values
        except PathError as problem:
            raise ConfigError(f"Cannot index by {by!r}: {problem}") from None
