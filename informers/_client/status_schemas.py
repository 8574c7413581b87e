"""Asking in the background whether a custom kind has a status."""

from __future__ import annotations

import contextlib
import functools
import math
import threading
from collections.abc import Callable
from typing import TypeAlias

import cachetools

from informers._base.errors import InformerError, is_forbidden
from informers._client.schemas import Published
from informers._client.transport import Transport
from informers._runtime.cancel import Cancelled, CancelToken
from informers._runtime.pausing import Sleepers
from informers._runtime.runtime import Runtime
from informers._schema.model import Schema

_LIFETIME = 60.0
# A new CRD is published a moment after it is served.
_RETRY_DELAYS = (0.1, 0.3, 0.6, 1.0, 2.0, 4.0, 8.0)
_ATTEMPTS_WHILE_PENDING = 4
_ALLOW_FIELDS = ("properties", "additionalProperties", "x-kubernetes-preserve-unknown-fields")


class SchemaLookup:
    """The question about one kind. It runs on the pool, and wakes `waiting` when the answer changes."""

    def __init__(self, runtime: Runtime, transport: Transport, api_version: str, kind: str) -> None:
        self.has_status: bool | None = None
        self.is_pending = True
        """Until there is an answer, or a few attempts have failed. The retries then go on."""
        self.waiting = Sleepers()
        self._runtime, self._transport = runtime, transport
        self._api_version, self._kind = api_version, kind
        self._failures = 0
        runtime.pool.submit(self._ask)

    def _ask(self) -> None:
        answer, may_retry = None, self._failures < len(_RETRY_DELAYS)
        with contextlib.suppress(Cancelled):
            try:
                answer = self._fetch()
            except InformerError as error:
                may_retry &= not is_forbidden(error)
            if answer is None and may_retry:
                retry = functools.partial(self._runtime.pool.submit, self._ask)
                self._runtime.timers.after(_RETRY_DELAYS[self._failures], retry)
            self._failures += 1
            is_pending = may_retry and self._failures < _ATTEMPTS_WHILE_PENDING
            self.has_status, self.is_pending = answer, is_pending and answer is None
            self.waiting.wake()

    def _fetch(self) -> bool | None:
        token = CancelToken(self._runtime.token)
        published = Published(self._runtime, self._transport, self._api_version, token)
        if not (schema := published.of_kind(self._kind)):
            return None
        properties = schema.get("properties")
        if not properties or "status" not in properties:
            return not properties or Schema(schema).keeps_unknown
        # The server prunes all that is written to an object without fields.
        status = properties["status"]
        return status.get("type") != "object" or any(map(status.get, _ALLOW_FIELDS))


StatusSchemas: TypeAlias = Callable[[str, str], SchemaLookup]
"""Gives the lookup for an API version and kind."""


def status_schemas(runtime: Runtime, transport: Transport) -> StatusSchemas:
    """A factory's lookups are each remembered for a minute, as a CRD may gain a status."""
    recent = cachetools.TTLCache[object, SchemaLookup](math.inf, _LIFETIME, runtime.clock.now)
    return cachetools.cached(recent, lock=threading.Lock())(
        functools.partial(SchemaLookup, runtime, transport)
    )
