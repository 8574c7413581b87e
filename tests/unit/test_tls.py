"""TLS sockets on a connection that has already broken."""

import gc
import select
import socket
import struct
import warnings

import pytest

from informers._client.endpoint import Endpoint
from informers._client.tls import proxy_tls_context


def test_a_reset_before_the_handshake_leaves_no_socket_open():
    with socket.create_server(("127.0.0.1", 0)) as server:
        client = socket.create_connection(server.getsockname())
        with server.accept()[0] as peer:
            peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    with client, warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", ResourceWarning)
        select.select([client], [], [])
        with pytest.raises(OSError, match=r"reset|Invalid argument"):
            proxy_tls_context(Endpoint(url=None, credentials=None)).wrap_socket(
                client, server_hostname="localhost"
            )
        gc.collect()
    assert [str(warning.message) for warning in caught] == []
