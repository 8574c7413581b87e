"""Requests and replies, apart from HTTP."""

from __future__ import annotations

from collections.abc import Generator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

from informers.testing._plain import Object
from informers.testing._users import ADMIN, User

Stream: TypeAlias = Generator[Sequence[Object | bytes], None, None]
"""Batches of watch events or log lines, and empty ones, at which the server looks for a hang-up."""

JSON = "application/json"


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str]
    body: bytes = field(default=b"", repr=False)
    content_type: str = ""
    accept: str = ""
    user_agent: str = ""
    token: str = field(default="", repr=False)
    impersonation: Sequence[tuple[str, str]] = ()
    """Those headers, by their names in lower case and without the prefix."""
    user: User = ADMIN


@dataclass
class Response:
    body: Object | bytes | Stream
    status: int = 200
    content_type: str = JSON
    headers: list[tuple[str, str]] = field(default_factory=list)


class Cut(Exception):
    """Raised from a stream to break its connection."""
