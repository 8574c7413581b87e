"""The shared informers behind one handle, with the indexes that it has added to them."""

from __future__ import annotations

import threading
from collections.abc import Callable

from informers._api.registry import InformerKey, Registry
from informers._base.text import quoted
from informers._cache.indexer import UserIndex
from informers._cache.shared_informer import SharedInformer, wait_for_sync
from informers._cache.status import InformerStatus, StatusRecorder
from informers._handlers.listener import Listener
from informers._objects.resource import Resource
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Pausing, Wake
from informers._selectors.selection import Selection
from informers._waits.matchers import Matcher
from informers._waits.wait import Wait


class Members:
    """One informer for all namespaces, or one for each of a fixed list. A forked child gets a new one."""

    def __init__(self, registry: Registry, owner: object, key: InformerKey) -> None:
        """`key` has the handle's whole scope. The registry knows the handle as `owner`."""
        self.token = CancelToken(registry.runtime.token)
        self.informers: list[SharedInformer] = []
        """In the order of their objects' keys. The list is replaced, never changed."""
        self.indexes: dict[str, dict[SharedInformer, UserIndex]] = {}
        self._registry, self._owner, self._key = registry, owner, key
        self._lock = threading.RLock()
        self._by_namespace: dict[str | None, SharedInformer] = {}
        self._index_functions: dict[str, Callable[[Resource], object]] = {}
        self.token.on_cancel(self.indexes.clear)

    def start(self) -> None:
        keys = [self._key._replace(scope=part) for part in self._key.scope.parts()]
        self._set(self._registry.acquire(self._owner, keys))

    def informers_in(self, namespace: str | None) -> list[SharedInformer]:
        informer = self._by_namespace.get(namespace)
        return [informer] if informer else self.informers

    @property
    def has_synced(self) -> bool:
        return all(informer.store.position for informer in self.informers)

    def is_readable(self, namespace: str | None) -> bool:
        return all(informer.store.position for informer in self.informers_in(namespace))

    def wait_until_readable(self, wake: Wake, namespace: str | None, deadline: Deadline) -> Pausing[None]:
        return wait_for_sync(wake, self.informers_in(namespace), self.token, deadline)

    def status(self) -> InformerStatus:
        return self._registry.status_of(self.informers)

    def status_in(self, namespace: str) -> StatusRecorder:
        return self.informers_in(namespace)[0].status

    def add_index(self, name: str, function: Callable[[Resource], object]) -> None:
        with self._lock:
            self._index_functions[name] = function
            self.indexes[name] = {each: self._index_on(each, name) for each in self.informers}

    def listen(self, listener: Listener) -> None:
        listener.start(self.informers)

    def wait(
        self, wake: Wake, matcher: Matcher, selection: Selection, *, fresh: bool, read_now: bool
    ) -> Wait:
        runtime, scope = self._registry.runtime, self._key.scope
        wait = Wait(runtime, self.token, wake, matcher, fresh=fresh, scope=scope, selection=selection)
        for informer in self.informers_in(selection.namespace):
            wait.follow(informer, selection, read_now=read_now)
        return wait

    def _set(self, informers: list[SharedInformer]) -> None:
        self._by_namespace = {each.scope.selection.namespace: each for each in informers}
        self.informers = informers

    def _index_on(self, informer: SharedInformer, name: str) -> UserIndex:
        report = informer.status.reporter(f"index {quoted(name)}")
        informer.store.add_index(index := UserIndex(self._index_functions[name], report, self.token))
        return index
