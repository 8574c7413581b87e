"""urllib3 connection pools whose sockets an Interrupter can reach, from the connect on."""

from __future__ import annotations

import contextlib
import errno
import functools
import os
import selectors
import socket
import ssl
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, cast
from urllib.parse import unquote, unquote_to_bytes

import urllib3
from urllib3.connection import HTTPConnection

from informers._base import forks
from informers._base.time import Deadline
from informers._connection.blocks import BlockResponse
from informers._connection.credentials import basic
from informers._connection.endpoint import Endpoint, origin_of
from informers._connection.interrupt import POLL_INTERVAL, Interrupter
from informers._connection.tls import proxy_tls_context

_IDLE_CONNECTIONS = 8
# A peer that vanished is noticed after about a minute, and NAT tables keep a quiet watch.
_KEEPALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


@dataclass
class Attempt:
    """One request's view of its connection. urllib3 has no argument to carry it, hence the variable."""

    interrupter: Interrupter
    reused: bool = True
    socket: Any = None


current_attempt: ContextVar[Attempt] = ContextVar("attempt")


class _Interruptible(HTTPConnection):
    response_class = BlockResponse

    def connect(self) -> None:
        with contextlib.ExitStack() as self._handshake:
            super().connect()

    def _new_conn(self) -> socket.socket:
        attempt = current_attempt.get()
        attempt.reused = False
        if proxy := getattr(self, "_socks_options", None):
            connection = _connect_through_socks(
                proxy, self.host, self.port, Deadline(self.timeout), attempt.interrupter
            )
        else:
            connection = _connect(self._dns_host, self.port, Deadline(self.timeout), attempt.interrupter)
        try:
            connection.settimeout(self.timeout)
            _tune(connection)
            attempt.interrupter.attach(connection.fileno())
        except BaseException:
            connection.close()
            raise
        self._handshake.enter_context(forks.network_step())
        return connection

    def getresponse(self) -> Any:
        attempt = current_attempt.get()
        attempt.socket = self.sock
        attempt.interrupter.attach(self.sock.fileno())
        return super().getresponse()


def _tune(connection: socket.socket) -> None:
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in _KEEPALIVE.items():
        with contextlib.suppress(AttributeError, OSError):  # each system has some of them
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def _look_up(host: str, port: int) -> Sequence[Any]:
    with forks.network_step():
        return socket.getaddrinfo(host.strip("[]"), port, type=socket.SOCK_STREAM)


def _connect(host: str, port: int, deadline: Deadline, interrupter: Interrupter) -> socket.socket:
    addresses = _look_up(host, port)
    failure = OSError("the name has no address")
    for tried, (family, kind, protocol, _, address) in enumerate(addresses):
        # An address that never answers must leave time for the others.
        share = Deadline(deadline.remaining / (len(addresses) - tried))
        try:
            with contextlib.ExitStack() as on_failure:
                connection = on_failure.enter_context(socket.socket(family, kind, protocol))
                _connect_to(connection, address, share, interrupter)
                on_failure.pop_all()
                return connection
        except OSError as error:
            failure = error
    raise failure


def _connect_through_socks(
    proxy: dict[str, Any], host: str, port: int, deadline: Deadline, interrupter: Interrupter
) -> socket.socket:
    import socks

    family, *_, address = _look_up(proxy["proxy_host"], proxy["proxy_port"] or 1080)[0]
    with contextlib.ExitStack() as on_failure:
        connection = on_failure.enter_context(socks.socksocket(family))
        connection.set_proxy(socks.SOCKS5, *address[:2], True, proxy["username"], proxy["password"])
        connection.settimeout(deadline.remaining)
        interrupter.attach(connection.fileno())
        connection.connect((host.strip("[]"), port))
        on_failure.pop_all()
        return cast(socket.socket, connection)


def _connect_to(
    connection: socket.socket, address: Any, deadline: Deadline, interrupter: Interrupter
) -> None:
    connection.setblocking(False)
    result = connection.connect_ex(address)
    if result in (errno.EINPROGRESS, errno.EWOULDBLOCK):
        with selectors.DefaultSelector() as selector:
            selector.register(connection, selectors.EVENT_WRITE)
            while not selector.select(POLL_INTERVAL):
                interrupter.check()
                if deadline.passed:
                    raise OSError("connecting timed out")
        result = connection.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)
    if result:
        raise OSError(result, os.strerror(result))


@functools.cache
def _interruptible(pool: Any) -> type:
    connection = type(pool.ConnectionCls.__name__, (_Interruptible, pool.ConnectionCls), {})
    return type(pool.__name__, (pool,), {"ConnectionCls": connection})


def open_pool(endpoint: Endpoint, tls: ssl.SSLContext | None) -> urllib3.HTTPConnectionPool:
    options: dict[str, Any] = {"maxsize": _IDLE_CONNECTIONS}
    if tls is not None:
        options |= {"ssl_context": tls, "cert_reqs": tls.verify_mode, "server_hostname": endpoint.server_name}
        options |= {} if endpoint.check_hostname else {"assert_hostname": False}
    proxy = endpoint.proxy
    manager: urllib3.PoolManager
    if proxy is None:
        manager = urllib3.PoolManager(**options)
    elif proxy.scheme in ("http", "https"):
        headers = dict(endpoint.proxy_headers)
        if proxy.auth:
            headers.update([basic(unquote_to_bytes(proxy.auth), "Proxy-Authorization")])
        if proxy.scheme == "https":
            authority = endpoint.authority() if endpoint.authority else None
            options["proxy_ssl_context"] = endpoint.proxy_tls or proxy_tls_context(authority)
        manager = urllib3.ProxyManager(origin_of(proxy), proxy_headers=headers, **options)
    else:
        from urllib3.contrib.socks import SOCKSProxyManager

        name, _, password = (unquote(part) or None for part in (proxy.auth or "").partition(":"))
        # The proxy looks the server's name up, as it does for Go.
        manager = SOCKSProxyManager(f"socks5h://{proxy.netloc}", name, password, **options)
    classes = manager.pool_classes_by_scheme
    manager.pool_classes_by_scheme = {scheme: _interruptible(pool) for scheme, pool in classes.items()}
    return manager.connection_from_url(origin_of(endpoint.url))
