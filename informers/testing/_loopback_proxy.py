"""The proxy through which a ControlPlane calls webhooks. It connects only to loopback.

It runs as a program of its own, on the standard library alone: python _loopback_proxy.py SOCKET
"""

from __future__ import annotations

import contextlib
import hashlib
import ipaddress
import json
import socket
import socketserver
import sys
import threading

# The server quotes this line in its own error.
REFUSAL = (
    "501 ControlPlane reaches no pod, Service or other host. Give a webhook a url on loopback, "
    "or pass skip_webhooks=True to go on without admission webhooks"
)
TOKEN_WEBHOOK = "localhost:0"
"""No real port: the proxy itself answers there."""


def user_file(proxy: str, token: str) -> str:
    return f"{proxy}-user-{hashlib.sha256(token.encode()).hexdigest()}"


def is_loopback(host: str) -> bool:
    """By its spelling, as looking a name up would already leave the machine."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class _Tunnel(socketserver.StreamRequestHandler):
    def handle(self) -> None:
        host, _, port = self.rfile.readline().decode().split()[1].rpartition(":")
        self._read_headers()
        if f"{host}:{port}" == TOKEN_WEBHOOK:
            return self._review_token()
        if not is_loopback(host := host.strip("[]")):
            return self._answer(REFUSAL)
        try:
            webhook = socket.create_connection((host, int(port)))
        except OSError as error:
            return self._answer(f"502 {error.strerror}")
        with webhook:
            webhook.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            self._answer("200 OK")
            replies = threading.Thread(target=_copy, args=(webhook, self.connection))
            replies.start()
            _copy(self.connection, webhook)
            return replies.join()

    def _review_token(self) -> None:
        self._answer("200 OK")
        if not (length := self._read_headers().get(b"content-length")):
            return  # the server dialled ahead, and then did not need the connection
        review = json.loads(self.rfile.read(int(length)))
        token, status = review.pop("spec")["token"], {}
        with contextlib.suppress(FileNotFoundError), open(user_file(sys.argv[1], token)) as file:
            status = {"authenticated": True, "user": json.load(file)}
        self._answer("200 OK\r\nContent-Type: application/json\r\nConnection: close")
        self.wfile.write(json.dumps(review | {"status": status}).encode())

    def _read_headers(self) -> dict[bytes, bytes]:
        lines = iter(lambda: self.rfile.readline().strip().lower(), b"")
        return {name: value for name, _, value in (line.partition(b":") for line in lines)}

    def _answer(self, status: str) -> None:
        self.wfile.write(f"HTTP/1.1 {status}\r\n\r\n".encode())


def _copy(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            target.sendall(data)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)


class _Server(socketserver.ThreadingUnixStreamServer):
    request_queue_size = 128


if __name__ == "__main__":
    _Server(sys.argv[1], _Tunnel).serve_forever()
