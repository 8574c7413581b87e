"""What `_client/urllib3_hooks.py` assumes of urllib3 and http.client. When one fails, it must change."""

import http.client
import inspect
import io
import queue
from pathlib import Path
from types import SimpleNamespace

import pytest
import socks
import urllib3
from urllib3.connection import HTTPConnection, HTTPSConnection
from urllib3.contrib.socks import SOCKSProxyManager

import informers


class Called(Exception):
    pass


def called(*_, **__):
    raise Called


@pytest.mark.parametrize("manager", [urllib3.PoolManager(), SOCKSProxyManager("socks5h://127.0.0.1:1")])
def test_a_manager_makes_its_pools_from_pool_classes_by_scheme(manager):
    assert set(manager.pool_classes_by_scheme) == {"http", "https"}
    manager.pool_classes_by_scheme = {"http": called}
    with pytest.raises(Called):
        manager.connection_from_url("http://127.0.0.1:1")


def test_a_pool_makes_its_connections_from_connection_cls():
    with pytest.raises(Called):
        type("Pool", (urllib3.HTTPConnectionPool,), {"ConnectionCls": called})("127.0.0.1", 1).urlopen(
            "GET", "/"
        )


def test_a_pool_puts_idle_connections_into_a_queue_cls():
    class Queue(queue.LifoQueue):
        def put(self, item, block=True, timeout=None):
            called() if item == "a connection" else super().put(item, block, timeout)

    pool = type("Pool", (urllib3.HTTPConnectionPool,), {"QueueCls": Queue})("127.0.0.1", 1)
    response = urllib3.HTTPResponse(pool=pool, connection="a connection")
    with pytest.raises(Called):
        response.release_conn()


@pytest.mark.parametrize("base", [HTTPConnection, HTTPSConnection])
def test_connect_gets_its_socket_from_new_conn(base):
    connection = type("Connection", (base,), {"_new_conn": called})("localhost.", 1)
    assert (connection._dns_host, connection.host, connection.sock) == ("localhost.", "localhost", None)
    with pytest.raises(Called):
        connection.connect()


def test_a_socks_connection_has_its_proxy_in_socks_options():
    pool = SOCKSProxyManager("socks5h://127.0.0.1:1", "user", "secret").connection_from_url(
        "http://127.0.0.1:2"
    )
    options = pool.ConnectionCls(host=pool.host, **pool.conn_kw)._socks_options
    wanted = {"proxy_host": "127.0.0.1", "proxy_port": 1, "username": "user", "password": "secret"}
    wanted |= {"socks_version": socks.SOCKS5, "rdns": True}
    assert options.items() >= wanted.items()


def test_responses_are_made_from_response_class():
    assert "self.response_class(" in inspect.getsource(http.client.HTTPConnection.getresponse)
    assert "super().getresponse()" in inspect.getsource(HTTPConnection.getresponse)


def test_begin_reads_the_headers_and_leaves_a_chunked_body_in_fp():
    assert "response.begin()" in inspect.getsource(http.client.HTTPConnection.getresponse)
    for status, length in ((b"200", None), (b"204", 0)):
        wire = b"HTTP/1.1 %b OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n" % status
        response = http.client.HTTPResponse(SimpleNamespace(makefile=lambda _, wire=wire: io.BytesIO(wire)))
        response.begin()
        assert (response.chunked, response.length, response.fp.read1()) == (True, length, b"2\r\n{}\r\n")


def test_begin_gets_the_status_from_read_status():
    response = type("Response", (http.client.HTTPResponse,), {"_read_status": called})
    with pytest.raises(Called):
        response(SimpleNamespace(makefile=lambda _: io.BytesIO())).begin()


def test_no_other_module_uses_these():
    private = (
        "pool_classes_by_scheme",
        "ConnectionCls",
        "QueueCls",
        "_new_conn",
        "_dns_host",
        "_read_status",
        "response_class",
    )
    users = {
        path.name
        for path in Path(informers.__file__).parent.rglob("*.py")
        if any(name in path.read_text() for name in (*private, "_socks_options", ".fp"))
    }
    assert users == {"urllib3_hooks.py"}
