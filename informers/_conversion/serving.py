"""A webhook over HTTP, for any WSGI or ASGI server. TLS is that server's job."""

from __future__ import annotations

import json
from collections.abc import Awaitable, Callable, Iterable, Mapping, MutableMapping
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any, NamedTuple, TypeAlias

import msgspec

from informers._conversion.answering import Answerer
from informers._conversion.errors import MalformedReviewError
from informers._conversion.review import ConversionResponse, ConversionReview, Status

_Message: TypeAlias = MutableMapping[str, Any]

# The server was seen to send one object a call, and etcd stores none over 1.5 MiB by default.
MAX_BODY_BYTES = 32 * 1024 * 1024
_BLOCK = 256 * 1024


class _Reply(NamedTuple):
    status: HTTPStatus
    body: bytes

    @property
    def headers(self) -> list[tuple[str, str]]:
        allow = [("allow", "POST")] if self.status is HTTPStatus.METHOD_NOT_ALLOWED else []
        return [("content-type", "application/json"), ("content-length", str(len(self.body))), *allow]


@dataclass(frozen=True)
class Gateway:
    """What WSGI and ASGI have in common."""

    answerer: Answerer
    max_body_bytes: int = MAX_BODY_BYTES

    def before_the_body(self, method: str, length: str) -> _Reply | None:
        if method != "POST":
            return _refusal(HTTPStatus.METHOD_NOT_ALLOWED, "A conversion webhook takes only POST.")
        if length and not (length.isascii() and length.isdecimal() and len(length) < 20):
            return _refusal(HTTPStatus.BAD_REQUEST, "Content-Length is not a length.")
        return self._too_large() if int(length or 0) > self.max_body_bytes else None

    def to_the_body(self, body: bytearray) -> _Reply:
        if len(body) > self.max_body_bytes:
            return self._too_large()
        try:
            review = msgspec.json.decode(body)
        except (msgspec.DecodeError, ValueError, RecursionError):
            return _refusal(HTTPStatus.BAD_REQUEST, "The body is not JSON, or is nested too deeply.")
        try:
            # 200 for a failure too, or the server would not look at its message.
            return _reply(HTTPStatus.OK, self.answerer.answer(review))
        except MalformedReviewError as error:
            self.answerer.report(str(error))
            return _refusal(HTTPStatus.BAD_REQUEST, str(error))

    def _too_large(self) -> _Reply:
        message = f"The body is over {self.max_body_bytes:,} bytes. Raise the Webhook's max_body_bytes."
        self.answerer.report(message)
        return _refusal(HTTPStatus(413), message)


def _reply(status: HTTPStatus, response: ConversionResponse) -> _Reply:
    return _Reply(status, json.dumps(ConversionReview(response=response).to_dict()).encode())


def _refusal(status: HTTPStatus, message: str) -> _Reply:
    return _reply(status, ConversionResponse.invalid(Status(message=message)))


class WsgiApplication:
    """A WSGI application that serves the webhook at every path."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    def __call__(self, environ: dict[str, Any], start_response: Callable[..., object]) -> Iterable[bytes]:
        gateway, method = self._gateway, environ["REQUEST_METHOD"]
        length = environ.get("CONTENT_LENGTH") or ""
        reply = gateway.before_the_body(method, length) or gateway.to_the_body(self._body(environ, length))
        start_response(f"{reply.status.value} {reply.status.phrase}", reply.headers)
        return [] if method == "HEAD" else [reply.body]

    def _body(self, environ: dict[str, Any], length: str) -> bytearray:
        # With no length, reading would hang unless the server ends the stream by itself.
        unknown = self._gateway.max_body_bytes + 1 if environ.get("wsgi.input_terminated") else 0
        body, wanted = bytearray(), int(length or unknown)
        while len(body) < wanted and (block := environ["wsgi.input"].read(min(_BLOCK, wanted - len(body)))):
            body += block
        return body


class AsgiApplication:
    """An ASGI application that serves the webhook at every path."""

    # An object, as servers take a bound method for an older protocol.

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway

    async def __call__(
        self,
        scope: _Message,
        receive: Callable[[], Awaitable[_Message]],
        send: Callable[[_Message], Awaitable[None]],
    ) -> None:
        if scope["type"] == "lifespan":
            for _ in ("startup", "shutdown"):
                await send({"type": f"{(await receive())['type']}.complete"})
        elif scope["type"] != "http":
            await send({"type": "websocket.close"})
        elif reply := await self._reply(scope, receive):
            headers = [(name.encode(), value.encode()) for name, value in reply.headers]
            await send({"type": "http.response.start", "status": reply.status.value, "headers": headers})
            await send({"type": "http.response.body", "body": reply.body})

    async def _reply(self, scope: _Message, receive: Callable[[], Awaitable[_Message]]) -> _Reply | None:
        import asyncio

        length = dict(scope.get("headers", ())).get(b"content-length", b"").decode("latin-1")
        if refusal := self._gateway.before_the_body(scope["method"], length):
            return refusal
        body, has_more = bytearray(), True
        while has_more and len(body) <= self._gateway.max_body_bytes:
            message = await receive()
            if message["type"] == "http.disconnect":
                return None
            body += message.get("body", b"")
            has_more = message.get("more_body", False)
        return await asyncio.to_thread(self._gateway.to_the_body, body)


class Serving:
    """The ways in which a Converter and a Webhook answer reviews."""

    _gateway: Gateway

    def review(self, review: Mapping[str, Any]) -> dict[str, Any]:
        """Answer a ConversionReview, as dicts. Any error becomes a Failure response."""
        return self._gateway.answerer.review(review)

    @property
    def wsgi(self) -> WsgiApplication:
        return WsgiApplication(self._gateway)

    @property
    def asgi(self) -> AsgiApplication:
        return AsgiApplication(self._gateway)
