"""`owners` and `owned_by`: walks over the caches of the kinds that owner references name.

No walk is stored, so none can be stale. Going up takes one lookup by name for each owner. Going down takes
one in each kind's index of owners for each object that is found. A kind's cache is started when a walk first
needs it, for the namespaces of the informer that asked and without its selectors, and is closed with that.
"""

from __future__ import annotations

import contextlib
import copy
from collections.abc import Callable, Iterator
from typing import Any

from informers._base.errors import (
    ConfigError,
    InformerError,
    StoppedError,
    UnknownResourceError,
    is_permanent,
)
from informers._base.text import printable
from informers._base.time import SyncTimeout
from informers._cache.lookups import Lookups
from informers._cache.shared_informer import InformerKey
from informers._client.kinds import Kind
from informers._conditions.ownership import kind_named_by, owners_above
from informers._objects.resource import Resource
from informers._objects.schema import is_built_in
from informers._relations.answers import indexed, subject_of, synced_for, whole
from informers._runtime import pausing

_UIDS = "(owners' UIDs)"


class Owners:
    """Has the caches that one informer's walks have needed."""

    def __init__(self, own: Lookups) -> None:
        self._own, self._kinds, self._caches = own, dict[str, Kind](), dict[str, Lookups]()

    def above(self, given: object, timeout: SyncTimeout) -> list[Resource]:
        subject, found, errors = subject_of(given), list[Resource](), list[BaseException]()
        namespace = subject._identity.namespace
        if namespace and not self._own.informers_in(synced_for(self._own, subject, timeout)):
            raise ConfigError(
                printable(f"{subject!r} is not in a namespace of the {self._own.scope.describe()}.")
            )

        def find(child: Resource, reference: Any) -> Resource | None:
            is_namespaced = self._kind(kind := kind_named_by(reference)).type.namespaced
            place = child._identity.namespace if is_namespaced else None
            if place == "":  # an object without a namespace cannot have an owner with one
                return None
            cache = self._synced_cache(kind, place, timeout)
            owner: Resource | None = pausing.run(lambda wake: cache.get(wake, reference.name, place, timeout))
            return owner

        with _noting(errors):
            found.extend(owners_above(subject, find, controlling=True))
        return whole(found, errors, f"The owners of {subject._identity.key}")

    def below(self, given: object, timeout: SyncTimeout) -> list[Any]:
        if not (top := subject_of(given))._identity.uid:
            raise ConfigError(
                "Owners are matched by UID. Pass the object that the server or a cache returned."
            )
        synced_for(self._own, top, timeout)
        between, errors = self._caches_between(top, timeout)
        owners, seen, found = [top], {top._identity.uid}, dict[str, Resource]()
        for owner in owners:
            place = owner._identity.namespace or None
            for cache in (self._own, *between):
                for each in indexed(cache, _UIDS, owner._identity.uid, place, errors):
                    if cache is self._own and each._identity.uid != top._identity.uid:
                        found[each._identity.key] = each
                    elif each._identity.uid not in seen:
                        seen.add(each._identity.uid)
                        owners.append(each)
        return whole([found[key] for key in sorted(found)], errors, f"The objects below {top._identity.key}")

    def _caches_between(
        self, top: Resource, timeout: SyncTimeout
    ) -> tuple[list[Lookups], list[BaseException]]:
        """Those of the kinds that own this informer's objects, of the kinds that own those, and so on."""
        caches, tried = {"": self._own}, dict[str, list[BaseException]]()
        place = top._identity.namespace or None
        for cache in (queue := [self._own]):
            cache.add_index(_UIDS, _owners_uids, _owners_uids)
            for kind in _values(cache, _owners_kinds, place):
                if kind not in tried:
                    with _noting(tried.setdefault(kind, [])):
                        if not place or self._kind(kind).type.namespaced:
                            queue.append(caches.setdefault(kind, self._synced_cache(kind, place, timeout)))
        # No built-in kind makes objects of its own kind, so nobody needs the right to look at or above those.
        ceiling = kind_named_by(top) if is_built_in(top.api_version.rpartition("/")[0]) else ""
        for below in (needed := [""] if any(tried.values()) else []):
            for entry in _values(caches[below], _owners_places, place) if below in caches else ():
                namespace, _, kind = entry.partition(" ")
                if place in (None, namespace) and kind not in (ceiling, *needed):
                    needed.append(kind)
        return queue[1:], [error for kind in needed for error in tried.get(kind, ())]

    def _kind(self, name: str) -> Kind:
        if name not in self._kinds:
            resolver = self._own.registry.resolver
            try:
                self._kinds[name] = resolver.resolve(name)
            except UnknownResourceError:  # its CRD is gone with the owners, and may come back
                self._kinds[name] = resolver.resolve_optional(name)
        return self._kinds[name]

    def _synced_cache(self, name: str, namespace: str | None, timeout: SyncTimeout) -> Lookups:
        if (cache := self._caches.get(name)) is None:
            kind = self._kind(name)
            scope = self._own.registry.scope_of(kind).in_namespaces_of(self._own.scope)
            key = InformerKey(kind, scope, self._own.key.config)
            made = Lookups(self._own.registry, key, Resource, self._own)
            if (cache := self._caches.setdefault(name, made)) is not made:  # another thread came first
                made.close()
        # Waiting for a first list that has been refused would ask the server again at each call.
        refusals = (each.why_unlisted for each in cache.informers_in(namespace))
        if refusal := next((each for each in refusals if each and is_permanent(each)), None):
            raise copy.copy(refusal)
        pausing.run(lambda wake: cache.synced(wake, namespace, timeout))
        return cache


def _owners_uids(resource: Resource) -> list[str]:
    return [each.uid for each in resource.metadata.owner_references]


def _owners_kinds(resource: Resource) -> list[str]:
    return [*map(kind_named_by, resource.metadata.owner_references)]


def _owners_places(resource: Resource) -> list[str]:
    return [f"{resource._identity.namespace} {kind}" for kind in _owners_kinds(resource)]


def _values(cache: Lookups, function: Callable[[Resource], list[str]], place: str | None) -> list[str]:
    """Those of the function's index, which is built when it is first needed."""
    cache.add_index(name := f"({function.__name__})", function, function)
    return indexed(cache, name, None, place, [])


@contextlib.contextmanager
def _noting(errors: list[BaseException]) -> Iterator[None]:
    try:
        yield
    except StoppedError:
        raise
    except InformerError as error:
        errors.append(error)
