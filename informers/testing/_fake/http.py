"""The API over HTTP on loopback."""

from __future__ import annotations

import contextlib
import secrets
import selectors
import socket
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler
from typing import Any
from urllib.parse import parse_qsl, unquote

import msgspec

from informers._base.threads import daemon
from informers.testing._fake.api import Api
from informers.testing._fake.messages import Object, Refusal, Request, Response, unsupported


class HttpServer:
    """Not socketserver's, which polls for its shutdown and leaves open connections behind."""

    def __init__(self, api: Api, prefix: str) -> None:
        self.api = api
        self.prefix = prefix
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=128)
        self.port: int = self._listener.getsockname()[1]
        self._closed = False
        self._connections: dict[socket.socket, threading.Thread] = {}
        self._acceptor = daemon(self._accept, "fake-cluster")
        self._acceptor.start()

    def close(self) -> None:
        self._closed = True
        socket.create_connection(("127.0.0.1", self.port)).close()  # the portable way to wake accept()
        self._acceptor.join()
        self._listener.close()
        for connection, thread in self._connections.copy().items():
            with contextlib.suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
            thread.join()

    def _accept(self) -> None:
        while not self._closed:
            with contextlib.suppress(ConnectionError):
                self._start_serving(*self._listener.accept())

    def _start_serving(self, connection: socket.socket, address: Any) -> None:
        def serve() -> None:
            try:
                with connection, contextlib.suppress(OSError):
                    _Handler(connection, address, self)  # type: ignore[arg-type]
            finally:
                del self._connections[connection]

        thread = self._connections[connection] = daemon(serve, "fake-cluster-connection")
        thread.start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Any

    def do_GET(self) -> None:
        response = self._respond()
        self.send_response(response.status)
        self.send_header("Content-Type", "application/json")
        if isinstance(response.body, dict):
            body = msgspec.json.encode(response.body) + b"\n"
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)
        else:
            self.send_header("Transfer-Encoding", "chunked")
            self.end_headers()
            self._stream(response.body)

    do_DELETE = do_PATCH = do_POST = do_PUT = do_GET

    def log_message(self, format: str, *args: Any) -> None:
        """The default prints every request, with the secret in its path."""

    def _respond(self) -> Response:
        path, _, query = self.path.partition("?")
        prefix, length = self.server.prefix, self.headers.get("Content-Length", "0")
        if not secrets.compare_digest(path[: len(prefix)].encode(), prefix.encode()):
            refusal = Refusal(401, "Unauthorized", "Use the whole of FakeCluster.url, with its path.")
        elif "Transfer-Encoding" in self.headers or not length.isdecimal():
            refusal = unsupported("request bodies without a Content-Length")
        else:
            request = Request(
                self.command,
                unquote(path[len(prefix) :]),
                dict(parse_qsl(query, keep_blank_values=True)),
                self.headers.get("Accept", ""),
                self.headers.get("Content-Type", "").partition(";")[0],
                self.rfile.read(int(length)),
            )
            response: Response = self.server.api.handle(request)
            return response
        self.close_connection = True  # the body is still unread
        return Response(refusal.status, refusal.code)

    def _stream(self, batches: Iterator[list[Object]]) -> None:
        with selectors.DefaultSelector() as hangup:
            hangup.register(self.connection, selectors.EVENT_READ)
            for events in batches:
                if events:
                    lines = b"".join(msgspec.json.encode(event) + b"\n" for event in events)
                    self.wfile.write(b"%x\r\n%b\r\n" % (len(lines), lines))
                elif hangup.select(0):
                    self.close_connection = True
                    return
        self.wfile.write(b"0\r\n\r\n")
