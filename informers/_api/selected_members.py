"""`namespace_selector`: starting and stopping a handle's informers as namespaces come and go."""

from __future__ import annotations

import contextlib
import dataclasses

from informers._api.members import Members
from informers._api.registry import InformerKey
from informers._base.errors import StoppedError
from informers._base.log import log
from informers._cache.shared_informer import SharedInformer, wait_for_sync
from informers._cache.status import InformerStatus, StatusRecorder
from informers._cache.subscription import Inbox, Subscription
from informers._client.kinds import built_in_kind
from informers._handlers.listener import Listener
from informers._objects.identity import key_of
from informers._objects.slimming import slimming_for
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Pausing, Wake
from informers._selectors.selection import EVERYTHING, Selection
from informers._waits.across_namespaces import WaitAcrossNamespaces
from informers._waits.matchers import Matcher
from informers._waits.wait import Wait

_NAMESPACES = built_in_kind("Namespace")
_THREAD_RETRY = 1.0


class SelectedMembers(Members):
    """An informer for each namespace that matches a selector, and one for the namespaces themselves.

    A namespace that joins later delays only the reads that name it. A listener with a cursor keeps each
    namespace that it started with until its history is in, so that two feeds never share a namespace.
    """

    def start(self) -> None:
        registry, selector = self._registry, self._key.scope.namespace_selector
        scope = registry.scope_of(_NAMESPACES, slimming_for("v1", "Namespace", True, None, None, None))
        key = InformerKey(_NAMESPACES, scope.narrowed(None, str(selector) or None, None), self._key.config)
        inherited = registry.keys_of(self._owner) - {key}  # from before a fork
        registry.release(self._owner, Deadline(0), inherited)
        (self._namespaces,) = registry.acquire(self._owner, [key])
        self._first: list[SharedInformer] | None = None
        """Of the namespaces that matched at the start, those that have yet to be listed."""
        self._seen_at: object = None
        self._listeners: dict[Listener, list[InformerKey]] = {}
        """With the keys of the informers that each holds on to while it resumes."""
        self._is_scheduled = False
        self._subscription = Subscription(EVERYTHING, Inbox(self._refresh_soon, max_batches=0))
        registry.unfinished.add(self.refresh)
        self._namespaces.subscribe(self._subscription)
        self.token.on_cancel(self._release)

    def informers_in(self, namespace: str | None) -> list[SharedInformer]:
        if namespace is None:
            return self.informers
        return [informer] if (informer := self._by_namespace.get(namespace)) else []

    @property
    def has_synced(self) -> bool:
        first = self._first
        return first is not None and all(each.store.position or each.token.is_cancelled for each in first)

    def is_readable(self, namespace: str | None) -> bool:
        return (
            self.has_synced
            if namespace is None
            else self._first is not None and super().is_readable(namespace)
        )

    def wait_until_readable(self, wake: Wake, namespace: str | None, deadline: Deadline) -> Pausing[None]:
        yield from wait_for_sync(wake, [self._namespaces], self.token, deadline)
        if self._first is None:
            self.refresh()
        yield from super().wait_until_readable(wake, namespace, deadline)

    def status(self) -> InformerStatus:
        status = self._registry.status_of(self.informers, self._namespaces)
        return dataclasses.replace(status, synced=self.has_synced)

    def status_in(self, namespace: str) -> StatusRecorder:
        return self._by_namespace.get(namespace, self._namespaces).status

    def listen(self, listener: Listener) -> None:
        listener.feeds.await_namespaces(self._namespaces)
        with self._lock:
            self._listeners[listener] = []
            self._update(listener)
        listener.token.on_cancel(self._refresh_soon)

    def wait(
        self, wake: Wake, matcher: Matcher, selection: Selection, *, fresh: bool, read_now: bool
    ) -> Wait:
        return WaitAcrossNamespaces(
            self.token,
            wake,
            matcher,
            fresh=fresh,
            scope=self._key.scope,
            selection=selection,
            namespaces=self._namespaces,
            current_informers=self._current_informers,
            read_now=read_now,
        )

    def refresh(self) -> None:
        """Bring the informers and listeners in line with the cache of namespaces."""
        with self._lock, contextlib.suppress(StoppedError):
            position = self._namespaces.store.position
            if position is None or self.token.is_cancelled:
                return
            departed = self._follow_namespaces() if position is not self._seen_at else []
            self._seen_at = position
            for listener in list(self._listeners):
                self._update(listener)
            # After the listeners, which need the objects for their deletes.
            self._registry.release(self._owner, Deadline(0), None if self.token.is_cancelled else departed)

    def _follow_namespaces(self) -> list[InformerKey]:
        """Returns the keys of the informers that are no longer needed."""
        listed = (each._identity.name for each in self._namespaces.store.candidates(EVERYTHING))
        names = sorted(filter(self._key.scope.holds_namespace, listed), key=lambda name: key_of(name, ""))
        joining = [name for name in names if name not in self._by_namespace]
        started = self._registry.acquire(
            self._owner, [*map(self._key_in, joining)], late=self._first is not None
        )
        known = self._by_namespace | dict(zip(joining, started, strict=True))
        informers = [known[name] for name in names]
        for name, indexes in list(self.indexes.items()):
            self.indexes[name] = {each: indexes.get(each) or self._index_on(each, name) for each in informers}
        self._set(informers)
        current = set(informers)
        self._first = [each for each in (started if self._first is None else self._first) if each in current]
        self._registry.unfinished.discard(self.refresh)
        return [self._key_in(name) for name, each in known.items() if name and each not in current]

    def _update(self, listener: Listener) -> None:
        if listener.token.is_cancelled:
            self._registry.release_from_wait(self._listeners.pop(listener), Deadline(0))
            return
        if self._first is not None and not listener.is_started:
            self._start(listener)
        is_resuming = listener.is_resuming  # first, so that no feed is kept after its informer is released
        if listener.is_started:
            listener.follow(self.informers)
        if listener.is_started and not is_resuming:
            held, self._listeners[listener] = self._listeners[listener], []
            self._registry.release_from_wait(held, Deadline(0))

    def _start(self, listener: Listener) -> None:
        if not listener.since:
            listener.start(self.informers)
            return
        departed = []
        for name in filter(None, sorted({*self._by_namespace, *listener.since}, key=str)):
            is_departed = name not in self._by_namespace
            informer = self._registry.acquire_for_wait(self._key_in(name), may_be_forbidden=is_departed)
            self._listeners[listener].append(self._key_in(name))
            departed += [informer] * is_departed
        listener.start(self.informers, departed, self._refresh_soon)

    def _key_in(self, namespace: str) -> InformerKey:
        return self._key._replace(scope=self._key.scope.part_in(namespace))

    def _current_informers(self) -> dict[str | None, SharedInformer]:
        if self._namespaces.store.position is not self._seen_at:
            self.refresh()
        return self._by_namespace

    def _refresh_soon(self) -> None:
        """Often runs under a store's lock."""
        if not self._is_scheduled and not self.token.is_cancelled:
            self._is_scheduled = True
            self._registry.runtime.pool.submit(self._refresh_on_pool)

    def _refresh_on_pool(self) -> None:
        self._is_scheduled = False
        try:
            self.refresh()
        except RuntimeError as error:  # the process is at its limit of threads
            log.warning(
                "%s: cannot start an informer for each namespace: %s", self._key.scope.describe(), error
            )
            self._registry.runtime.timers.after(_THREAD_RETRY, self._refresh_soon)

    def _release(self) -> None:
        self._namespaces.unsubscribe(self._subscription)
        self._subscription.inbox.detach()
        self._registry.unfinished.discard(self.refresh)
        self._registry.runtime.pool.submit(self._release_listeners)

    def _release_listeners(self) -> None:
        with self._lock:
            for listener in list(self._listeners):
                self._update(listener)
