"""An HTTP, HTTPS or SOCKS proxy. It leads to one port on loopback, whatever name it is asked for."""

import base64
import http.client
import select
import socket

from tests.support.proxy import Listener


class Tunnel:
    def __init__(self, port, scheme, tls):
        self.asked_for, self.login, self.refuses = set(), None, False
        self._port, self._scheme, self._tls = port, scheme, tls
        self._listener = Listener(self._serve)
        self.address = f"127.0.0.1:{self._listener.port}"
        self.close = self._listener.close

    def _serve(self, client):
        with (
            self._tls.wrap_socket(client.dup(), server_side=True)
            if self._scheme == "https"
            else client.dup() as near
        ):
            {"socks4": self._greet_socks4, "socks5": self._greet_socks}.get(self._scheme, self._greet_http)(
                near
            )
            with socket.create_connection(("127.0.0.1", self._port)) as far:
                while not self.refuses:
                    for source in select.select([near, far], [], [])[0]:
                        if not (data := source.recv(65536)):
                            return
                        (far if source is near else near).sendall(data)

    def _greet_http(self, near):
        with near.makefile("rb", buffering=0) as reader:
            self.asked_for.add(reader.readline().split()[1].decode().partition(":")[0])
            login = http.client.parse_headers(reader).get("Proxy-Authorization", "")
        self.login = base64.b64decode(login.removeprefix("Basic ")).decode()
        near.sendall(b"HTTP/1.1 407 Login Required\r\n\r\n" if self.refuses else b"HTTP/1.1 200 OK\r\n\r\n")

    def _greet_socks4(self, near):
        request = near.recv(1024)
        self.login, name, *_ = request[8:].decode().split("\0")
        self.asked_for.add(name or socket.inet_ntoa(request[4:8]))
        near.sendall(b"\x00\x5a" + bytes(6))

    def _greet_socks(self, near):
        def field():
            return near.recv(near.recv(1)[0]).decode()

        near.recv(1), field()
        near.sendall(b"\x05\x02")
        near.recv(1)
        self.login = f"{field()}:{field()}"
        near.sendall(b"\x01\x00")
        is_name = near.recv(4) == b"\x05\x01\x00\x03"
        self.asked_for.add(field() if is_name else socket.inet_ntoa(near.recv(4)))
        near.recv(2)
        near.sendall(b"\x05\x00\x00\x01" + bytes(6))
