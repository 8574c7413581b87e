"""Requests and replies, apart from HTTP."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

Object: TypeAlias = dict[str, Any]


@dataclass(frozen=True)
class Request:
    method: str
    path: str
    query: Mapping[str, str]
    accept: str = ""
    content_type: str = ""
    body: bytes = b""


@dataclass(frozen=True)
class Response:
    body: Object | Iterator[list[Object]]
    """A watch yields batches of events, and empty ones, at which the server looks for a hang-up."""
    status: int = 200


class Refusal(Exception):
    def __init__(self, code: int, reason: str, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.status: Object = {
            "kind": "Status",
            "apiVersion": "v1",
            "metadata": {},
            "status": "Failure",
            "message": message,
            "reason": reason,
            "code": code,
        }


def bad_request(message: str) -> Refusal:
    return Refusal(400, "BadRequest", message)


def invalid(message: str) -> Refusal:
    return Refusal(422, "Invalid", message)


def unsupported(feature: str) -> Refusal:
    return Refusal(
        501, "NotImplemented", f"FakeCluster does not support {feature}. Use ControlPlane for this test."
    )
