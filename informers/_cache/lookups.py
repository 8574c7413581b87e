"""Reading the caches behind one `Informer`: one for each of its namespaces, as if they were one.

A subscription to no object keeps those informers running. The lookups themselves go straight to the stores.

An answer is whole, or it is raised. It may lack a namespace that could not be listed, or an object for which
an index function or the transform raised.
"""

from __future__ import annotations

import contextlib
import copy
import dataclasses
import threading
from collections.abc import Callable, Collection, Sequence
from typing import Any, TypeVar

from informers._base.errors import ConfigError, FieldCutError, InformerError, PartialResultError, StoppedError
from informers._base.text import did_you_mean, printable, quoted, some
from informers._base.time import SyncTimeout, or_default
from informers._cache import health
from informers._cache.indexer import Failures, ReadWhileIndexing, UserIndex, indexing
from informers._cache.link import Link, Message, Signal, ignore
from informers._cache.registry import Registry
from informers._cache.shared_informer import InformerKey, SharedInformer, Use, stopped_error
from informers._cache.status import InformerStatus
from informers._cache.subscription import Subscription
from informers._client.resource_type import ResourceType
from informers._client.responses import is_outage
from informers._objects.identity import key_of
from informers._objects.resource import Resource
from informers._objects.slimming import TRANSFORM_FAILED
from informers._runtime import forks
from informers._runtime.cancel import CancelToken
from informers._runtime.pausing import Pausing, Wake
from informers._runtime.threads import join_all, run_closing
from informers._selectors.fields import FieldMatcher
from informers._selectors.scope import ambiguous_name
from informers._selectors.selection import EVERYTHING, Selection

Found = TypeVar("Found")
_FORMER_NAMESPACES = 100


class Lookups:
    """Owns an informer's subscription and its indexes. A forked child makes both anew on first use."""

    def __init__(
        self, registry: Registry, key: InformerKey, declared: type[Resource], parent: Lookups | None = None
    ) -> None:
        """With a `parent`, it serves the relations of that one, and is closed with it."""
        self.key, self.scope, self.declared = key, key.scope, declared
        self._registry, self._parent = registry, parent
        self._key_prefix = key_of(self.scope.selection.namespace, "")
        self._index_functions: dict[str, tuple[object, Callable[[Resource], object]]] = {}
        """By name, what the caller gave for an index, and the function that this stands for."""
        self._indexes: dict[str, dict[SharedInformer, UserIndex]] = {}
        self._lock = threading.RLock()
        self._is_closed = False
        self._former: dict[str, set[str]] = {}
        """The names and UIDs that namespaces had when they left, which is not when they were deleted."""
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
                root = (self._parent.subscribe() if self._parent else registry.runtime).token
                use = Use.RELATION if self._parent else Use.LOOKUP
                subscription = Subscription(registry, root, sink, use, wants_objects=False)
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

    def synced(self, wake: Wake, namespace: str | None, timeout: SyncTimeout) -> Pausing[None]:
        """Until a lookup there can be answered. A later namespace delays only those that name it."""
        if threading.get_ident() in indexing:
            raise ReadWhileIndexing(
                "An index function read an informer, and would not be run again when that one changes. Use "
                "owners(), owned_by() or selecting(), which are never stale, or look it up after by_index()."
            )
        subscription, limit = self._open(), or_default(timeout, self.key.config.sync_timeout)
        deadline = subscription.registry.runtime.deadline(limit)

        def needed() -> list[SharedInformer]:
            awaited = [link.informer for link in subscription.links if link in subscription.unready]
            # Before the list of Namespaces has come, their link is the only one.
            return self.informers_in(namespace) if namespace and subscription.members else awaited

        member = subscription.members.get(namespace or "")
        if not subscription.is_synced or (member and not member.has_snapshot):
            yield from health.wait_for_sync(wake, subscription.registry, needed, subscription.token, deadline)
            self._open()

    def cached(self, name: str) -> Resource | None:
        """The quick way, by exact key. On None, use `get`."""
        subscription = self._subscription
        if subscription and (informers := subscription.informers) and not subscription.token.is_cancelled:
            return None if indexing else informers[0].store.get(self._key_prefix + name)
        return None

    def typed(self, found: list[Resource]) -> list[Any]:
        return found if self.declared is Resource else [*map(self.declared._typed_view, found)]

    def get(self, wake: Wake, name: str, namespace: str | None, timeout: SyncTimeout) -> Pausing[Any]:
        name, namespace = self.scope.locate(name, namespace)
        yield from self.synced(wake, namespace, timeout)
        informers = self.informers_in(namespace)
        if namespace or not self.scope.namespaced:
            holders = [found for each in informers if (found := each.store.get(key_of(namespace, name)))]
        else:
            holders = [found for each in informers for found in each.store.select(Selection(name))]
        if len(holders) > 1:
            raise ambiguous_name(name, holders)
        return self._whole(self.typed(holders)[0] if holders else None, informers, {})

    def select(self, wake: Wake, selection: Selection, timeout: SyncTimeout) -> Pausing[list[Any]]:
        if selection.fields:  # a bad path is refused before the wait for the first list
            self.scope.field_matcher(selection.fields)
        namespace = selection.namespace or selection.fields.pinned("metadata.namespace")
        yield from self.synced(wake, namespace, timeout)
        informers = self.informers_in(namespace)
        found, failures = _joined([self._selected(each, selection) for each in informers])
        return self._whole(self.typed(found), informers, failures)

    def informers_in(self, namespace: str | None) -> list[SharedInformer]:
        subscription = self.subscribe()
        if not namespace or "" in subscription.members:
            return subscription.informers
        return [member.informer] if (member := subscription.members.get(namespace)) else []

    def namespaces_of(self, named: Selection) -> list[str]:
        """The namespaces that stopped matching `namespace_selector` while they had an object of this name."""
        return [each for each, had in tuple(self._former.items()) if (named.uid or named.name) in had]

    def add_index(self, name: str, by: object, function: Callable[[Resource], object]) -> None:
        if isinstance(by, str):
            self._require_paths([by], [])
        if self._index_functions.setdefault(name, (by, function))[0] != by:
            raise ConfigError(
                f"This informer already has a different index named {quoted(name)}. Choose another name."
            )
        self._index(name)

    def indexed(
        self, wake: Wake, name: str, value: str | None, namespace: str | None, timeout: SyncTimeout
    ) -> Pausing[list[Any]]:
        """The objects that have the value. Without one, the values in the caches that hold the namespace."""
        self._index(name)
        yield from self.synced(wake, namespace, timeout)
        indexes = self._index(name)
        informers = [each for each in self.informers_in(namespace) if each in indexes]
        if value is None:
            values, failures = _joined([each.store.index_values(indexes[each]) for each in informers])
            return self._whole(sorted(set(values)), informers, failures)
        found, failures = _joined([each.store.by_index(indexes[each], value) for each in informers])
        if namespace:
            found = [each for each in found if each._identity.namespace == namespace]
            failures = {key: its for key, its in failures.items() if key.startswith(f"{namespace}/")}
        return self._whole(self.typed(found), informers, failures)

    def _open(self) -> Subscription:
        if (subscription := self.subscribe()).token.is_cancelled:
            raise stopped_error(self.scope.describe())
        return subscription

    def _selected(self, informer: SharedInformer, selection: Selection) -> tuple[list[Resource], Failures]:
        (found, fields), failures = informer.store.select_by_fields(selection), Failures()
        if fields:
            self._require_paths(fields.paths, found)
            matcher = self.scope.field_matcher(fields)
            found = [each for each in found if _matches(matcher, each, failures)]
        return found, failures

    def _require_paths(self, paths: list[str], examples: list[Resource]) -> None:
        for informer in self._open().informers[:1]:
            # A cache has to answer at once while the server is down.
            if not (informer.status.was_missing or is_outage(informer.status.error)):
                self.registry.published.require_paths(informer.collection.kind, paths, examples)

    def _whole(self, answer: Found, informers: Collection[SharedInformer], failures: Failures) -> Found:
        self._open()  # closing empties the stores, and that must not pass for an answer
        unlisted = [copy.copy(error) for each in informers if (error := each.why_unlisted)]
        if not (unlisted or failures):
            return answer
        errors = [*unlisted, *{id(each): each for each in failures.values()}.values()]
        is_cut = isinstance(errors[-1], FieldCutError) and TRANSFORM_FAILED.why not in str(errors[-1])
        if is_cut or isinstance(errors[-1], ReadWhileIndexing) or len(unlisted) == len(informers):
            raise copy.copy(errors[-1])
        # A user's exception may quote a Secret, so its text stays out of the message.
        is_ours = isinstance(errors[0], InformerError)
        why = errors[0] if is_ours else f"The index function raised {type(errors[0]).__name__}."
        which = "A namespace is missing" if unlisted else f"It may lack {printable(some(sorted(failures)))}"
        message = f"The answer for {self.scope.describe()} is incomplete. {which}. {why}"
        raise PartialResultError(message, partial=answer, errors=errors) from errors[0]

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
        if message is Signal.JOINED or len(self._former) > _FORMER_NAMESPACES:
            self._former.pop(link.namespace if message is Signal.JOINED else next(iter(self._former)), None)
        if message is Signal.LEFT and (objects := link.informer.store.candidates(EVERYTHING)):
            left = [each._identity for each in objects]
            self._former[link.namespace] = {text for each in left for text in (each.name, each.uid)}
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


def _joined(parts: Sequence[tuple[list[Found], Failures]]) -> tuple[list[Found], Failures]:
    if len(parts) == 1:
        return parts[0]
    return [each for found, _ in parts for each in found], {k: v for _, its in parts for k, v in its.items()}


def _matches(matcher: FieldMatcher, resource: Resource, failures: Failures) -> bool:
    try:
        return matcher(resource)
    except FieldCutError as error:
        failures[resource._identity.key] = error.with_traceback(None)
        return False
