"""TLS sockets on a connection that has already broken."""

import gc
import select
import socket
import ssl
import struct
import warnings

import pytest

from informers._base.errors import is_permanent
from informers._client.endpoint import Endpoint
from informers._client.tls import proxy_tls_context
from informers._client.transport import _explain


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


@pytest.mark.parametrize(
    ("alert", "is_lasting"),
    [(10, False), (20, False), (80, False), (40, True), (42, True), (70, True)],
    ids=["unexpected message", "bad record MAC", "internal error", "handshake", "certificate", "version"],
)
def test_a_damaged_connection_is_not_taken_for_a_mistake_in_the_settings(alert, is_lasting):
    received = ssl.MemoryBIO()
    received.write(bytes([21, 3, 3, 0, 2, 2, alert]))
    connection = ssl.create_default_context().wrap_bio(received, ssl.MemoryBIO(), server_hostname="localhost")
    with pytest.raises(ssl.SSLError, match="ALERT") as caught:
        connection.do_handshake()
    assert is_permanent(_explain(caught.value, "the server")) is is_lasting
