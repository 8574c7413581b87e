"""Reading the end of a container's log."""

from __future__ import annotations

from urllib.parse import quote

from informers._client.responses import RequestInfo
from informers._client.transport import Transport
from informers._objects.identity import Identity
from informers._runtime.clock import Deadline
from informers._runtime.runtime import Runtime

_MOST_BYTES = 1024 * 1024


def last_lines(
    runtime: Runtime,
    transport: Transport,
    pod: Identity,
    container: str,
    previous: bool,
    count: int,
    deadline: Deadline,
) -> list[str]:
    path = f"/api/v1/namespaces/{quote(pod.namespace, '')}/pods/{quote(pod.name, '')}/log"
    query = {"container": container, "previous": str(previous).lower(), "tailLines": str(count)}
    with (
        runtime.call(deadline) as token,
        transport.request(path, query, accept="*/*", timeout=deadline.timeout, token=token) as response,
    ):
        RequestInfo(runtime, "get", "pods/log", pod.namespace).check(response)
        return str(response.read(_MOST_BYTES, deadline), errors="replace").splitlines()[-count:]
