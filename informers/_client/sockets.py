"""Sockets that cancelling a token shuts down, from the connect on."""

from __future__ import annotations

import contextlib
import errno
import os
import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from typing import IO, Any, NamedTuple, cast

from informers._runtime import forks
from informers._runtime.cancel import POLL_INTERVAL, CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Slots

# A peer that vanished is noticed after about a minute, and NAT tables keep a quiet watch.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}
# Unlike epoll and kqueue, these take no descriptor of their own.
_Selector = getattr(selectors, "PollSelector", selectors.SelectSelector)


class SocksProxy(NamedTuple):
    """Its fields are the arguments of PySocks's `set_proxy`."""

    version: int
    host: str
    port: int | None
    looks_names_up: bool
    username: str | None
    password: str | None


class Attempt:
    """One request's hold on its socket. Cancelling the token shuts that down, which ends a blocked read."""

    def __init__(self, token: CancelToken, connect_slots: Slots, target: str) -> None:
        self.token = token
        self.target = target
        """What goes in the request line. It may hold a secret, so urllib3, which logs it, gets another."""
        self.reused_a_connection = False
        self.socket: Any = None
        self.chunked_body: Callable[[Callable[[], object]], Iterator[bytes]] | None = None
        """Reads the response's body, and calls its argument before the last block."""
        self._connect_slots = connect_slots
        self._has_connected = False
        self._lock = threading.Lock()
        self._attached: tuple[socket.socket, IO[bytes]] | None = None

    def note_request(self, *, is_connected: bool) -> None:
        self.reused_a_connection = is_connected and not self._has_connected

    @contextlib.contextmanager
    def connecting(
        self, host: str, port: int, timeout: float | None, proxy: SocksProxy | None
    ) -> Iterator[socket.socket]:
        """A new connection. The block is its TLS handshake."""
        self._has_connected = True
        with self._connect_slots.held(self.token), contextlib.ExitStack() as handshake:
            deadline = Deadline(timeout)
            with contextlib.ExitStack() as on_failure:
                connection = on_failure.enter_context(self._connect(host.strip("[]"), port, deadline, proxy))
                connection.settimeout(timeout)
                _tune(connection)
                # TLS takes the descriptor away from this socket object, so the handshake needs a duplicate.
                self.attach(handshake.enter_context(socket.socket(fileno=socket.dup(connection.fileno()))))
                handshake.callback(self.detach)
                on_failure.pop_all()
            with forks.network_step():
                yield connection

    def attach(self, connection: Any) -> None:
        self.detach()
        self.token.check()
        self.socket = connection
        underlying = getattr(connection, "socket", connection)  # for TLS inside a proxy's TLS
        with self._lock:
            # A socket stays open while a file on it does, so its number cannot become another's meanwhile.
            self._attached = underlying, underlying.makefile("rb", buffering=0)
        self.token.on_cancel(self._shut_down)

    def detach(self) -> None:
        with self._lock:
            attached, self._attached = self._attached, None
        if attached is not None:
            self.token.remove(self._shut_down)
            attached[1].close()

    def _shut_down(self) -> None:
        with self._lock, contextlib.suppress(OSError):
            if self._attached is not None:
                # Not SSLSocket's own, which would take the TLS state away from under the reading thread.
                socket.socket.shutdown(self._attached[0], socket.SHUT_RDWR)

    def _connect(self, host: str, port: int, deadline: Deadline, proxy: SocksProxy | None) -> socket.socket:
        """Tries each address of the host, or of the proxy."""
        first_hop = (proxy.host.strip("[]"), proxy.port or 1080) if proxy else (host, port)
        with forks.network_step():
            addresses = socket.getaddrinfo(*first_hop, type=socket.SOCK_STREAM)
        failure = OSError("the name has no address")
        for tried, (family, *_, address) in enumerate(addresses):
            # An address that never answers must leave time for the others.
            share = Deadline(deadline.remaining / (len(addresses) - tried))
            try:
                with contextlib.ExitStack() as on_failure:
                    connection = on_failure.enter_context(_new_socket(family, address, proxy))
                    if proxy:
                        connection.settimeout(share.remaining)
                        self.attach(connection)
                        # PySocks may look the name up, and a fork must not happen during that.
                        with contextlib.nullcontext() if proxy.looks_names_up else forks.network_step():
                            connection.connect((host, port))
                    else:
                        _connect_to(connection, address, share, self.token)
                    on_failure.pop_all()
                    return connection
            except OSError as error:
                failure = error
        raise failure


current_attempt: ContextVar[Attempt] = ContextVar("attempt")
"""urllib3 has no argument that would carry it to the connection."""


def _tune(connection: socket.socket) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        with contextlib.suppress(AttributeError, OSError):  # each system has some of them
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _new_socket(family: int, address: Any, proxy: SocksProxy | None) -> socket.socket:
    if proxy is None:
        return socket.socket(family)
    import socks

    connection = socks.socksocket(family)
    connection.set_proxy(*proxy._replace(host=address[0], port=address[1]))
    return cast(socket.socket, connection)


def _connect_to(connection: socket.socket, address: Any, deadline: Deadline, token: CancelToken) -> None:
    connection.setblocking(False)
    result = connection.connect_ex(address)
    if result in (errno.EINPROGRESS, errno.EWOULDBLOCK):
        with _Selector() as selector:
            selector.register(connection, selectors.EVENT_WRITE)
            while not selector.select(POLL_INTERVAL):
                token.check()
                if deadline.passed:
                    raise OSError("connecting timed out")
        result = connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    if result:
        raise OSError(result, os.strerror(result))
