"""All use of the private parts of urllib3 and http.client. `tests/unit/test_urllib3_hooks.py` checks each.

Neither library has a public way to open the socket oneself, which cancelling a connect needs, to read a
body straight from the socket, to skip a 103, or to drop a surplus connection without a warning.
"""

from __future__ import annotations

import contextlib
import functools
import http.client
import io
import queue
import socket
from collections.abc import Callable, Iterator
from typing import Any

import urllib3
from urllib3.connection import HTTPConnection

from informers._client import polled_socket
from informers._client.chunks import read_blocks
from informers._client.sockets import SocksProxy, current_attempt

_MAX_INTERIM_REPLIES = 100
_SOCKS_OPTIONS = ("socks_version", "proxy_host", "proxy_port", "rdns", "username", "password")


def with_hooks(manager: urllib3.PoolManager) -> urllib3.PoolManager:
    classes = manager.pool_classes_by_scheme
    manager.pool_classes_by_scheme = {scheme: _hooked_pool(pool) for scheme, pool in classes.items()}
    return manager


@functools.cache
def _hooked_pool(pool: Any) -> type:
    connection = type(pool.ConnectionCls.__name__, (_Connection, pool.ConnectionCls), {})
    return type(pool.__name__, (pool,), {"ConnectionCls": connection, "QueueCls": _IdleConnections})


class _IdleConnections(queue.LifoQueue[Any]):
    """Closes what it has no room for. That is normal when many watches end, and urllib3 would warn."""

    def put(self, item: Any, block: bool = True, timeout: float | None = None) -> None:
        try:
            super().put(item, block, timeout)
        except queue.Full:
            if item is not None:
                item.close()


class _BlockResponse(http.client.HTTPResponse):
    """Hands a chunked body over to the current `Attempt`. Of such a body, nothing else may be read."""

    def __init__(self, sock: Any, *arguments: Any, **options: Any) -> None:
        if polled_socket.IS_NEEDED:
            sock = polled_socket.PolledSocket(sock, current_attempt.get().token)
        super().__init__(sock, *arguments, **options)
        self._socket = sock

    def _read_status(self) -> tuple[str, int, str]:
        """Skips every interim reply. http.client skips only 100, and takes the others for the answer."""
        for _ in range(_MAX_INTERIM_REPLIES):
            version, status, reason = super()._read_status()  # type: ignore[misc]
            if status >= 200 or status == http.HTTPStatus.SWITCHING_PROTOCOLS:
                return version, status, reason
            http.client.parse_headers(self.fp)
        raise http.client.HTTPException("it sends nothing but interim replies")

    def begin(self) -> None:
        super().begin()
        if self.chunked and self.length != 0:  # the length is 0 for a status that has no body
            current_attempt.get().chunked_body = self._blocks

    def _blocks(self, on_end: Callable[[], object]) -> Iterator[bytes]:
        def end() -> None:
            self.close()  # http.client sends no further request until then
            on_end()

        # It asks for more than the buffer holds, so that nothing stays behind in there.
        return read_blocks(self._socket, lambda: self.fp.read1(2 * io.DEFAULT_BUFFER_SIZE), end)


class _Connection(HTTPConnection):
    """Lets the current `Attempt` open the socket, and tells it which one the response comes on."""

    response_class = _BlockResponse
    # The official client's `debug` sets this for the whole process, and tokens would be printed.
    debuglevel = 0

    def connect(self) -> None:
        with contextlib.ExitStack() as self._handshake:
            super().connect()
        # Whoever turned verification off chose to. urllib3 would warn, which raises under `-W error`.
        self.is_verified = True

    def _new_conn(self) -> socket.socket:
        options = getattr(self, "_socks_options", None)
        proxy = options and SocksProxy(*(options[name] for name in _SOCKS_OPTIONS))
        host = self.host if proxy else self._dns_host
        connecting = current_attempt.get().connecting(host, self.port, self.timeout, proxy)
        return self._handshake.enter_context(connecting)

    def request(self, *arguments: Any, **options: Any) -> None:
        current_attempt.get().note_request(is_connected=self.sock is not None)
        super().request(*arguments, **options)

    def putrequest(self, method: str, url: str, *arguments: Any, **options: Any) -> None:
        super().putrequest(method, current_attempt.get().target, *arguments, **options)

    def getresponse(self) -> Any:
        current_attempt.get().attach(self.sock)
        return super().getresponse()
