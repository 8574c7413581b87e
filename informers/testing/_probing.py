"""What all probes share. A probe stores a rule of its own, and asks the server until that rule holds."""

from __future__ import annotations

import contextlib
import secrets
import time
from collections.abc import Callable, Iterator

from informers._base.errors import ApiError
from informers._runtime.clock import Deadline
from informers.testing._plain import Object
from informers.testing._setup_client import SetupClient

# A probe shows nothing if a flag has turned its step off, or if an earlier step refuses first.
_PATIENCE = 5.0
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.005, 0.05


def probe_name() -> str:
    return f"informers-probe-{secrets.token_hex(4)}"


@contextlib.contextmanager
def stored(
    client: SetupClient, resource: str, namespace: str | None, name: str, **fields: object
) -> Iterator[None]:
    """The object exists for the length of the block."""
    kind = client.kind(resource)
    client.send("create", kind, namespace, body={"metadata": {"name": name}, **fields})
    try:
        yield
    finally:
        client.send("delete", kind, namespace, name)


def refusal(client: SetupClient, resource: str, namespace: str | None, body: Object) -> str:
    """What the server says to a dry run, or nothing if it agrees."""
    try:
        client.send("create", client.kind(resource), namespace, body=body, query={"dryRun": "All"})
    except ApiError as error:
        return error.message
    return ""


def poll(is_done: Callable[[], object]) -> None:
    deadline, pause = Deadline(_PATIENCE), _SHORTEST_PAUSE
    while not (is_done() or deadline.passed):
        time.sleep(pause)
        pause = min(2 * pause, _LONGEST_PAUSE)
