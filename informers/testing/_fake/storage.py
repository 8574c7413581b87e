"""The objects, the one version counter, and the history that pages and watches are served from."""

from __future__ import annotations

import itertools
import threading
from collections import defaultdict, deque
from typing import NamedTuple

from informers.testing._fake.messages import Object

_HISTORY = 10_000


class Write(NamedTuple):
    version: int
    resource: str
    key: str
    old: Object | None
    new: Object | None


class Storage:
    """Stored objects are never changed in place, so they can be read outside the lock."""

    def __init__(self) -> None:
        self.changed = threading.Condition()
        self.version = 1
        self.closed = False
        self.objects: dict[str, dict[str, Object]] = defaultdict(dict)
        self._history: deque[Write] = deque(maxlen=_HISTORY)

    def write(self, resource: str, key: str, new: Object | None) -> None:
        self.version += 1
        old = self.objects[resource].pop(key, None)
        if new is not None:
            new["metadata"]["resourceVersion"] = str(self.version)
            self.objects[resource][key] = new
        self._history.append(Write(self.version, resource, key, old, new))
        self.changed.notify_all()

    def remembers(self, version: int) -> bool:
        return version >= self.version - len(self._history)

    def since(self, version: int, resource: str) -> list[Write]:
        newest_first = itertools.islice(reversed(self._history), max(self.version - version, 0))
        return [write for write in newest_first if write.resource == resource][::-1]

    def snapshot(self, version: int, resource: str) -> list[tuple[str, Object]]:
        objects: dict[str, Object | None] = dict(self.objects[resource])
        objects.update((write.key, write.old) for write in reversed(self.since(version, resource)))
        return [(key, stored) for key in sorted(objects) if (stored := objects[key]) is not None]

    def close(self) -> None:
        with self.changed:
            self.closed = True
            self.changed.notify_all()
