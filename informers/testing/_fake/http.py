"""The API over HTTP on loopback."""

from __future__ import annotations

import contextlib
import secrets
import selectors
import socket
import threading
from collections.abc import Callable, Mapping
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl

import msgspec

from informers._runtime.threads import daemon
from informers.testing._fake.errors import StatusError, bad_request
from informers.testing._fake.messages import Cut, Request, Response, Stream
from informers.testing._fake.options import flag

_MOST_BODY_BYTES = 3 * 1024 * 1024
_BLOCK = 64 * 1024
_AS = "impersonate-"


class HttpServer:
    """Not socketserver's, which polls for its shutdown and leaves open connections behind."""

    def __init__(
        self,
        handlers: Mapping[str, Callable[[Request], Response]],
        listener: socket.socket | None = None,
        greet: Callable[[socket.socket], socket.socket] = lambda connection: connection,
    ) -> None:
        """`handlers` is by secret path prefix. `greet` does what comes before HTTP, such as a handshake."""
        self.handlers, self._greet = handlers, greet
        self._listener = listener or socket.create_server(("127.0.0.1", 0), backlog=128)
        self._closed = False
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._acceptor = daemon(self._accept, "fake-cluster")
        self._acceptor.start()

    @property
    def port(self) -> int:
        return int(self._listener.getsockname()[1])

    def close(self) -> None:
        self._closed = True
        with socket.socket(self._listener.family) as waker:  # the portable way to wake accept()
            waker.connect(self._listener.getsockname())
        self._acceptor.join()
        self._listener.close()
        connections = self._connections.copy()
        for connection in connections:
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        for thread in connections.values():
            thread.join()

    def _accept(self) -> None:
        while not self._closed:
            with contextlib.suppress(ConnectionError):
                self._start_serving(*self._listener.accept())

    def _start_serving(self, connection: socket.socket, address: Any) -> None:
        def serve() -> None:
            try:
                with connection, contextlib.suppress(OSError), self._greet(connection) as greeted:
                    _Handler(greeted, address, self)  # type: ignore[arg-type]
            finally:
                del self._connections[connection]

        thread = self._connections[connection] = daemon(serve, "fake-cluster-connection")
        thread.start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    wbufsize = _BLOCK  # headers and body in one packet
    server: Any

    def setup(self) -> None:
        if self.request.family == socket.AF_INET:
            self.request.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        super().setup()

    def do_GET(self) -> None:
        try:
            prefix, request = self._request()
        except StatusError as error:
            self.close_connection = True  # the body may be unread
            self._send(error.response(), pretty=False)
        else:
            self._send(self.server.handlers[prefix](request), pretty=bool(flag(request.query, "pretty")))

    do_DELETE = do_PATCH = do_POST = do_PUT = do_GET

    def handle_expect_100(self) -> bool:
        super().handle_expect_100()
        self.wfile.flush()
        return True

    def log_message(self, format: str, *args: Any) -> None:
        """The default prints every request, with the secret in its path."""

    def _request(self) -> tuple[str, Request]:
        path, _, query = self.path.partition("?")
        headers, body = self.headers, self._body()
        known = self.server.handlers
        prefix = next(
            (each for each in known if secrets.compare_digest(path[: len(each)].encode(), each.encode())),
            None,
        )
        if prefix is None:
            raise StatusError(401, "Unauthorized", "Use the whole of FakeCluster.url, with its path.")
        scheme, _, token = headers.get("Authorization", "").strip().partition(" ")
        options = parse_qsl(query, keep_blank_values=True)
        return prefix, Request(
            self.command,
            path[len(prefix) :],
            dict(options) | dict(reversed(options)),  # the first of a name counts
            body,
            headers.get("Content-Type", "").partition(";")[0].strip(),
            headers.get("Accept", ""),
            headers.get("User-Agent", ""),
            token.strip() if scheme.lower() == "bearer" else "",
            [
                (name.lower().removeprefix(_AS), value.encode("latin-1").decode(errors="replace"))
                for name, value in headers.items()
                if name.lower().startswith(_AS)
            ],
        )

    def _body(self) -> bytes:
        body = bytearray()
        try:
            if "Transfer-Encoding" not in self.headers:
                self._read_into(body, int(self.headers.get("Content-Length", 0)))
            else:
                while size := int(self.rfile.readline(_BLOCK).partition(b";")[0], 16):
                    self._read_into(body, size)
                    self.rfile.readline(_BLOCK)
                self.rfile.readline(_BLOCK)
        except ValueError:
            raise bad_request("the length of the body cannot be read") from None
        if len(body) > _MOST_BODY_BYTES:
            raise StatusError(
                413, "RequestEntityTooLarge", f"Request entity too large: limit is {_MOST_BODY_BYTES}"
            )
        return bytes(body)

    def _read_into(self, body: bytearray, size: int) -> None:
        """Too much is read and dropped, or the client would meet a broken pipe instead of the error."""
        while size > 0 and (block := self.rfile.read(min(size, _BLOCK))):
            size -= len(block)
            body += block if len(body) <= _MOST_BODY_BYTES else b""
        if size:
            raise ValueError

    def _send(self, response: Response, *, pretty: bool) -> None:
        body = response.body
        self.send_response_only(response.status)
        closing = [("Connection", "close")] * self.close_connection
        for name, value in [("Content-Type", response.content_type), *response.headers[:50], *closing]:
            self.send_header(name, value)
        if isinstance(body, dict):
            body = msgspec.json.encode(body)
            body = (msgspec.json.format(body) if pretty else body) + b"\n"
        if isinstance(body, bytes):
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
            return
        with contextlib.closing(body):
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self.wfile.flush()
            try:
                self._stream(body)
            except Cut:
                self.close_connection = True

    def _stream(self, batches: Stream) -> None:
        with selectors.DefaultSelector() as hangup:
            hangup.register(self.connection, selectors.EVENT_READ)
            for events in batches:
                for event in events:
                    line = event if isinstance(event, bytes) else msgspec.json.encode(event) + b"\n"
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(line), line))
                self.wfile.flush()
                if not events and hangup.select(0):
                    raise Cut
        self.wfile.write(b"0\r\n\r\n")
