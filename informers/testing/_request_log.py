"""The requests that a FakeCluster has answered."""

from __future__ import annotations

import logging
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, overload

import msgspec

from informers._base.errors import StoppedError, WaitTimeoutError
from informers._base.time import Duration
from informers._runtime.clock import Deadline
from informers._runtime.pausing import LONGEST_SLEEP
from informers.testing._answered import Answered
from informers.testing._fake.filters import RequestFilter
from informers.testing._fake.messages import Request, Response
from informers.testing._fake.state import State
from informers.testing._fake.targets import Target, Verb

_KEPT = 10_000
_log = logging.getLogger("informers.testing.requests")


@dataclass(frozen=True, kw_only=True)
class LoggedRequest:
    """One request, and how it was answered."""

    method: str
    path: str
    query: Mapping[str, str]
    verb: str
    """As in RBAC: get, list, watch, create, update, patch, delete or deletecollection."""
    resource: str
    """The plural, such as pods. Empty for discovery."""
    namespace: str | None
    name: str | None
    subresource: str | None
    user: str
    """The administrator is "admin"."""
    status: int
    message: str
    """Why it was refused."""
    body: bytes = field(repr=False)

    def json(self) -> Any:
        """The body, which must be JSON."""
        return msgspec.json.decode(self.body)

    def __str__(self) -> str:
        return str(self._answered())

    def _answered(self) -> Answered:
        query = "&".join(f"{name}={value}" for name, value in self.query.items())
        asked = f"{self.method} {self.path}{'?' * bool(query)}{query}"
        return Answered(self.status, self.user, asked, self.message)


class RequestLog(Sequence[LoggedRequest]):
    """The last 10,000 requests, oldest first, without those of the cluster's methods and controllers."""

    def __init__(self, state: State) -> None:
        self._state = state
        self._lock = state.storage.lock
        self._entries: deque[tuple[Target, LoggedRequest]] = deque(maxlen=_KEPT)

    def matching(
        self,
        verb: Verb | None = None,
        resource: str | None = None,
        *,
        namespace: str | None = None,
        name: str | None = None,
    ) -> list[LoggedRequest]:
        """Return the requests that match. As in RBAC, "pods" does not cover "pods/status"."""
        with self._lock:
            wanted = RequestFilter.of(self._state.registry, verb, resource, namespace, name)
            return [entry for target, entry in self._entries if wanted.matches(target)]

    def wait_for(
        self,
        verb: Verb | None = None,
        resource: str | None = None,
        *,
        namespace: str | None = None,
        name: str | None = None,
        count: int = 1,
        timeout: Duration | None = 10,
    ) -> list[LoggedRequest]:
        """Block until the log holds at least `count` such requests."""
        deadline = Deadline(timeout)
        with self._lock:
            while len(found := self.matching(verb, resource, namespace=namespace, name=name)) < count:
                if self._state.storage.is_closed:
                    raise StoppedError("This FakeCluster was closed.")
                if deadline.passed:
                    what = " ".join(filter(None, (verb, resource, name))) or "anything"
                    raise WaitTimeoutError(
                        f"Timed out after {deadline.timeout:g} s: {len(found)} of {count} "
                        f"requests for {what} came."
                    )
                self._lock.wait(min(deadline.remaining, LONGEST_SLEEP))
        return found

    def clear(self) -> None:
        """Forget the requests so far."""
        with self._lock:
            self._entries.clear()

    def __len__(self) -> int:
        return len(self._entries)

    def __iter__(self) -> Iterator[LoggedRequest]:
        with self._lock:
            return iter([entry for _, entry in self._entries])

    @overload
    def __getitem__(self, index: int) -> LoggedRequest: ...
    @overload
    def __getitem__(self, index: slice) -> list[LoggedRequest]: ...
    def __getitem__(self, index: int | slice) -> LoggedRequest | list[LoggedRequest]:
        return list(self)[index]

    def __repr__(self) -> str:
        return f"<RequestLog of {len(self)}>"

    def _add(self, request: Request, target: Target, response: Response) -> None:
        reply = response.body if isinstance(response.body, dict) else {}
        if response.status == 201 and not target.name:
            target = target._replace(name=reply.get("metadata", {}).get("name", ""))
        entry = LoggedRequest(
            method=request.method,
            path=request.path,
            query=request.query,
            verb=target.verb,
            resource=target.plural,
            namespace=target.namespace,
            name=target.name or None,
            subresource=target.part or None,
            user=request.user.name,
            status=response.status,
            message=reply.get("message", "") if response.status >= 400 else "",
            body=request.body,
        )
        self._entries.append((target, entry))
        self._lock.notify_all()
        _log.debug("%s", entry)
