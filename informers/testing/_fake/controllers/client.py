"""How controllers read and write. They hold the storage's lock, so what they read cannot go stale."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import MutableMapping
from typing import Any, TypeAlias

import cachetools

from informers.testing._fake.deletes import delete
from informers.testing._fake.options import DeleteOptions, WriteOptions
from informers.testing._fake.served import ServedResource
from informers.testing._fake.state import State
from informers.testing._fake.storage import HISTORY, Write
from informers.testing._fake.writes import Writer
from informers.testing._plain import Object, merge_patch, owners_of

Place: TypeAlias = tuple[str, str]
"""A resource and a key."""


def group_and_kind(named: Object) -> tuple[str, str]:
    return named["apiVersion"].rpartition("/")[0], named["kind"]


class ControllerClient:
    def __init__(self, state: State) -> None:
        self.storage = state.storage
        self.registry = state.registry
        self.places: dict[str, Place] = {
            stored["metadata"]["uid"]: (resource, key)
            for resource, kind_store in state.storage.kind_stores.items()
            for key, stored in kind_store.objects.items()
        }
        """By UID."""
        self.recently_gone: MutableMapping[str, tuple[str, str]] = cachetools.FIFOCache(HISTORY)
        self._state = state
        self._dependents: dict[str, dict[Place, None]] = defaultdict(dict)
        state.storage.listeners.append(self._index)

    def at(self, place: Place | None) -> Object | None:
        return self.storage.kind_stores[place[0]].objects.get(place[1]) if place else None

    def dependent_places(self, uid: str) -> list[Place]:
        return list(self._dependents.get(uid, ()))

    def dependents(self, owner: Object, kind: str | None = None) -> list[Object]:
        found = filter(None, map(self.at, self.dependent_places(owner["metadata"]["uid"])))
        return [each for each in found if kind in (None, each["kind"])]

    def create(self, body: Object, manager: str = "kube-controller-manager") -> Object:
        served = self.registry.of_kind(body["apiVersion"], body["kind"])
        assert served is not None
        return Writer(self._state, served, body["metadata"].get("namespace"), WriteOptions(manager)).create(
            body
        )

    def patch(
        self, stored: Object, change: Object, part: str = "", manager: str = "kube-controller-manager"
    ) -> Object:
        served, metadata = self._served(stored), stored["metadata"]
        writer = Writer(self._state, served, metadata.get("namespace"), WriteOptions(manager), part)
        old = writer.get(metadata["name"])
        wanted = merge_patch(old, change)
        return old if wanted == old else writer.replace(metadata["name"], wanted)[0]

    def set_status(self, stored: Object, status: Object, manager: str = "kube-controller-manager") -> Object:
        """Counts of zero are left out, as the server would."""
        change = {field: value or None for field, value in status.items()}
        return self.patch(stored, {"status": change}, "status", manager)

    def set_metadata(self, stored: Object, **fields: Any) -> Object:
        return self.patch(stored, {"metadata": fields})

    def remove_finalizer(self, stored: Object, name: str) -> None:
        if name in (finalizers := self._current(stored).get("metadata", {}).get("finalizers", ())):
            self.set_metadata(stored, finalizers=[other for other in finalizers if other != name])

    def delete(self, stored: Object, policy: str = "Background", grace_period: int | None = None) -> None:
        if current := self._current(stored):
            served, options = self._served(current), DeleteOptions(policy, grace_period)
            self._state.admit(served, options, None, current)
            delete(self.storage, served, current, options)

    def _current(self, stored: Object) -> Object:
        return self.at(self.places.get(stored["metadata"]["uid"])) or {}

    def _served(self, stored: Object) -> ServedResource:
        served = self.registry.storing(self.places[stored["metadata"]["uid"]][0])
        assert served is not None
        return served

    def _index(self, write: Write) -> None:
        place = write.resource, write.key
        if write.new:
            self.places[write.new["metadata"]["uid"]] = place
        elif write.old:
            del self.places[write.old["metadata"]["uid"]]
            self.recently_gone[write.old["metadata"]["uid"]] = group_and_kind(write.old)
        before, after = ({owner["uid"] for owner in owners_of(each)} for each in (write.old, write.new))
        for uid in before - after:
            del self._dependents[uid][place]
            if not self._dependents[uid]:
                del self._dependents[uid]
        for uid in after - before:
            self._dependents[uid][place] = None
