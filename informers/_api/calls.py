"""What an informer's methods do, the same for threads and for asyncio."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from informers._base.errors import is_for_the_caller
from informers._base.pausing import Pausing, Wake
from informers._base.time import Deadline, Duration, SyncTimeout, seconds, sync_deadline
from informers._handlers.handler import Callbacks, Handler
from informers._handlers.mailbox import Mailbox
from informers._handlers.registration import Registration
from informers._handlers.stream import EventStream
from informers._objects.resource import Resource
from informers._selectors.labels import LabelSelectorLike
from informers._selectors.selection import Selection
from informers._sharing.handle import Handle
from informers._sharing.view import Lookup
from informers._waits import catching_up
from informers._waits.blocking import ProgressCallback, block
from informers._waits.judges import Judge, WholeList

__tracebackhide__ = is_for_the_caller


def before(wake: Wake, handle: Handle, lookup: Lookup[Any]) -> Pausing[None]:
    return handle.view.until_synced(wake, lookup.unsynced, Deadline(handle.config.sync_timeout))


def wait_for_sync(wake: Wake, handle: Handle, timeout: SyncTimeout) -> Pausing[None]:
    view = handle.view
    return view.until_synced(wake, view.parts, sync_deadline(timeout, handle.config.sync_timeout))


def wait(
    wake: Wake,
    handle: Handle,
    judge: Judge,
    selection: Selection,
    deadline: Deadline,
    fresh: bool,
    on_progress: ProgressCallback | None,
) -> Pausing[list[Resource]]:
    (passed,) = yield from block(
        wake, [handle.view.member(selection, judge, fresh=fresh)], deadline, on_progress
    )
    return passed


def catch_up(wake: Wake, handle: Handle, written: object, deadline: Deadline) -> Pausing[None]:
    view, identity = handle.view, catching_up.written_in(written, handle.scope)
    view.require_open()
    if handle.scope.may_hold(identity):
        selection = Selection(identity.name or None, identity.namespace or None)
        fresh_wait = view.wait(selection, WholeList(lambda items: True), fresh=True)
        yield from catching_up.catch_up(wake, fresh_wait, identity, deadline)


def add_handler(
    handle: Handle,
    callbacks: Callbacks,
    label_selector: LabelSelectorLike,
    resync: Duration | None,
    max_backlog: int,
    start: Callable[[Handler], None],
) -> Registration:
    callbacks.check()
    selection = handle.scope.select(label_selector=label_selector)
    mailbox = Mailbox(handle.view.audience, selection, max_backlog, callbacks.name)
    start(Handler(mailbox, callbacks, None if resync is None else seconds(resync, "resync")))
    return Registration(mailbox, handle.config.sync_timeout)


def events(
    handle: Handle, label_selector: LabelSelectorLike, max_backlog: int, timeout: Duration | None
) -> EventStream:
    patience = None if timeout is None else seconds(timeout, "timeout", zero_ok=True)
    selection = handle.scope.select(label_selector=label_selector)
    mailbox = Mailbox(handle.view.audience, selection, max_backlog, "events() iterator")
    mailbox.open()
    return EventStream(mailbox, patience)
