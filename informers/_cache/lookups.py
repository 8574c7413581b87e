"""Reading the caches behind one `Informer`: one for each of its namespaces, as if they were one.

A subscription to no object keeps those informers running. The lookups themselves go straight to the stores.
"""

from __future__ import annotations

import contextlib
import dataclasses
import threading
from collections.abc import Callable, Sequence
from typing import TypeVar

from informers._base.errors import ConfigError, FieldCutError, StoppedError
from informers._base.text import did_you_mean, quoted
from informers._cache import health
from informers._cache.indexer import UserIndex
from informers._cache.link import Link, Message, ignore
from informers._cache.registry import Registry
from informers._cache.shared_informer import InformerKey, SharedInformer, Use, stopped_error
from informers._cache.status import InformerStatus
from informers._cache.subscription import Subscription
from informers._client.resource_type import ResourceType
from informers._objects.identity import key_of
from informers._objects.resource import Resource
from informers._objects.slimming import TRANSFORM_FAILED
from informers._runtime import forks
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Pausing, Wake
from informers._runtime.threads import join_all, run_closing
from informers._selectors.fields import FieldMatcher
from informers._selectors.scope import ambiguous_name
from informers._selectors.selection import EVERYTHING, Selection

Found = TypeVar("Found")


class Lookups:
    """Owns an informer's subscription and its indexes. A forked child makes both anew on first use."""

    def __init__(self, registry: Registry, key: InformerKey) -> None:
        self.key, self.scope = key, key.scope
        self._registry = registry
        self._key_prefix = key_of(self.scope.selection.namespace, "")
        self._index_functions: dict[str, tuple[object, Callable[[Resource], object]]] = {}
        """By name, what the caller gave for an index, and the function that this stands for."""
        self._indexes: dict[str, dict[SharedInformer, UserIndex]] = {}
        self._lock = threading.RLock()
        self._is_closed = False
        self._subscription: Subscription | None = None
        self.subscribe()
        forks.renew_in_children(self)

    @property
    def registry(self) -> Registry:
        return self._registry.current

    @property
    def token(self) -> CancelToken:
        """The parent of its handlers' and waits' tokens. Raises StoppedError once it is closed."""
        return self._open().token

    @property
    def resource_type(self) -> ResourceType | None:
        kinds = (self.key.kind, *(informer.collection.kind for informer in self.subscribe().informers))
        return next((kind.type for kind in reversed(kinds) if not kind.unresolved), None)

    def subscribe(self) -> Subscription:
        if subscription := self._subscription:
            return subscription
        with self._lock:
            if self._subscription is None:
                registry = self.registry
                registry.inherited.pop(self, None)
                # With fixed namespaces nothing leads back here, so dropping the informer frees its indexes.
                sink = ignore if self.scope.namespace_selector is None else self._on_membership
                root = registry.runtime.token
                subscription = Subscription(registry, root, sink, Use.LOOKUP, wants_objects=False)
                subscription.token.on_cancel(self._indexes.clear)
                subscription.follow(self.key, EVERYTHING)
                self._subscription = subscription
                if self._is_closed:  # closing may have come meanwhile, and not have seen it
                    subscription.close()
            return self._subscription

    def close(self) -> None:
        self._is_closed = True
        self._registry.inherited.pop(self, None)
        if subscription := self._subscription:
            subscription.token.mark()
            run_closing(lambda deadline: join_all(subscription.close(), deadline))

    def status(self) -> InformerStatus:
        subscription = self.subscribe()
        namespaces = subscription.namespaces.informer if subscription.namespaces else None
        status = health.status_of(subscription.registry, subscription.informers, namespaces)
        return dataclasses.replace(status, synced=subscription.is_synced)

    def synced(self, wake: Wake, namespace: str | None, deadline: Deadline | None = None) -> Pausing[None]:
        """Until a lookup there can be answered. A later namespace delays only those that name it."""
        subscription = self._open()

        def needed() -> list[SharedInformer]:
            awaited = [link.informer for link in subscription.links if link in subscription.unready]
            # Before the list of Namespaces has come, their link is the only one.
            return self.informers_in(namespace) if namespace and subscription.members else awaited

        member = subscription.members.get(namespace or "")
        if not subscription.is_synced or (member and not member.has_snapshot):
            deadline = deadline or subscription.registry.runtime.deadline(self.key.config.sync_timeout)
            yield from health.wait_for_sync(wake, subscription.registry, needed, subscription.token, deadline)
            self._open()

    def cached(self, name: str) -> Resource | None:
        """The quick way, by exact key. On None, use `get`."""
        subscription = self._subscription
        if subscription and (informers := subscription.informers) and not subscription.token.is_cancelled:
            return informers[0].store.get(self._key_prefix + name)
        return None

    def get(self, wake: Wake, name: str, namespace: str | None) -> Pausing[Resource | None]:
        name, namespace = self.scope.locate(name, namespace)
        yield from self.synced(wake, namespace)
        stores = [informer.store for informer in self.informers_in(namespace)]
        if namespace or not self.scope.namespaced:
            found = stores[0].get(key_of(namespace, name)) if stores else None
            return self._gather([[found]])[0]
        holders = self._gather([store.select(Selection(name)) for store in stores])
        if len(holders) > 1:
            raise ambiguous_name(name, holders)
        return holders[0] if holders else None

    def select(self, wake: Wake, selection: Selection) -> Pausing[list[Resource]]:
        matches_fields = self.scope.field_matcher(selection.fields) if selection.fields else None
        yield from self.synced(wake, selection.namespace)
        found = self._gather(
            [each.store.select(selection) for each in self.informers_in(selection.namespace)]
        )
        return [each for each in found if _matches(matches_fields, each)] if matches_fields else found

    def informers_in(self, namespace: str | None) -> list[SharedInformer]:
        subscription = self.subscribe()
        if not namespace or "" in subscription.members:
            return subscription.informers
        return [member.informer] if (member := subscription.members.get(namespace)) else []

    def add_index(self, name: str, by: object, function: Callable[[Resource], object]) -> None:
        if self._index_functions.setdefault(name, (by, function))[0] != by:
            raise ConfigError(
                f"This informer already has a different index named {quoted(name)}. Choose another name."
            )
        self._index(name)

    def by_index(self, wake: Wake, name: str, value: str) -> Pausing[list[Resource]]:
        self._index(name)
        yield from self.synced(wake, None)
        return self._gather([each.store.by_index(index, value) for each, index in self._index(name).items()])

    def index_values(self, wake: Wake, name: str) -> Pausing[list[str]]:
        self._index(name)
        yield from self.synced(wake, None)
        found = self._gather([each.store.index_values(index) for each, index in self._index(name).items()])
        return sorted(set(found))

    def _open(self) -> Subscription:
        if (subscription := self.subscribe()).token.is_cancelled:
            raise stopped_error(self.scope.describe())
        return subscription

    def _gather(self, parts: Sequence[list[Found]]) -> list[Found]:
        self._open()  # closing empties the stores, and that must not pass for an answer
        return parts[0] if len(parts) == 1 else [each for part in parts for each in part]

    def _index(self, name: str) -> dict[SharedInformer, UserIndex]:
        """The index in each store, after building it in those that have joined since the last call."""
        subscription, indexes = self._open(), self._indexes.get(name)
        if indexes is not None and list(indexes) == subscription.informers:
            return indexes
        if name not in self._index_functions:
            known = map(str, self._index_functions)
            advice = did_you_mean(str(name), known) or " Call add_index on the same informer first."
            raise ConfigError(f"This informer has no index named {quoted(name)}.{advice}")
        with self._lock:
            built, informers = dict(self._indexes.get(name, {})), subscription.informers
            for informer in informers:
                if informer not in built:
                    report = informer.status.reporter(f"index {quoted(name)}")
                    built[informer] = UserIndex(self._index_functions[name][1], report, subscription.token)
                    informer.store.add_index(built[informer])
            indexes = self._indexes[name] = {informer: built[informer] for informer in informers}
            return indexes

    def _on_membership(self, link: Link, message: Message) -> None:
        """After news of the Namespaces, update the indexes on the pool, and so on no event loop."""
        if not link.is_member and self._index_functions:
            self.registry.runtime.pool.submit(self._update_indexes)

    def _update_indexes(self) -> None:
        with contextlib.suppress(StoppedError):
            for name in list(self._index_functions):
                self._index(name)

    def _renew_in_child(self) -> None:
        forks.set_aside(dict(vars(self)))
        self._lock, self._subscription, self._indexes = threading.RLock(), None, {}
        if not self._is_closed:
            self._registry.inherited[self] = Lookups.subscribe


def _matches(matcher: FieldMatcher, resource: Resource) -> bool:
    try:
        return matcher(resource)
    except FieldCutError:
        if resource._kind_info.cut != TRANSFORM_FAILED:
            raise
        return False  # as in an index: that was reported, and is about this object alone
