"""Records Events as client-go does, so that a failure that repeats does not make ever more of them."""

from __future__ import annotations

import contextlib
from collections.abc import MutableMapping
from typing import Literal

import cachetools

from informers.testing._events import event_about
from informers.testing._fake.controllers.client import ControllerClient
from informers.testing._fake.errors import StatusError
from informers.testing._fake.storage import HISTORY
from informers.testing._plain import Object

# Beyond so many messages for one object and reason, the others share one Event.
_DISTINCT = 9
_COMBINED = "(combined from similar events): "


class Recorder:
    def __init__(self, client: ControllerClient, component: str) -> None:
        self._client, self._component = client, component
        self._recorded: MutableMapping[tuple[str, str], dict[str, str]] = cachetools.LRUCache(HISTORY)
        """By an object's UID and a reason: the UID of the Event for each message."""

    def record(self, about: Object, type: Literal["Normal", "Warning"], reason: str, message: str) -> None:
        similar, key = self._recorded.setdefault((about["metadata"]["uid"], reason), {}), message
        if message not in similar and len(similar) >= _DISTINCT:
            key, message = _COMBINED, _COMBINED + message
        event = event_about(about, type, reason, message, self._component)
        with contextlib.suppress(StatusError):  # as when the namespace is being deleted
            if earlier := self._client.at(self._client.places.get(similar.get(key, ""))):
                news = {field: event[field] for field in ("message", "lastTimestamp")}
                self._client.patch(earlier, news | {"count": earlier.get("count", 1) + 1})
            else:
                similar[key] = self._client.create(event)["metadata"]["uid"]
