"""What a control plane may dial. No connection is made here."""

import socket
from unittest.mock import Mock

import pytest

from informers import ApiError
from informers.testing import _loopback_proxy
from informers.testing._webhook_probe import as_unsupported


@pytest.mark.parametrize(
    ("address", "dialled"),
    [
        ("127.0.0.1:8443", ("127.0.0.1", 8443)),
        ("[::1]:8443", ("::1", 8443)),
        ("LocalHost:1", ("LocalHost", 1)),
        ("192.0.2.1:443", None),
        ("webhook.invalid:443", None),
        ("localhost.invalid:443", None),
        ("127.0.0.1.invalid:443", None),
    ],
)
def test_only_loopback_is_dialled(monkeypatch, address, dialled):
    dial = Mock(side_effect=ConnectionRefusedError(111, "Connection refused"))
    monkeypatch.setattr(socket, "create_connection", dial)
    server, proxy = socket.socketpair()
    with server, proxy:
        server.sendall(f"CONNECT {address} HTTP/1.1\r\nHost: 127.0.0.1\r\n\r\n".encode())
        _loopback_proxy._Tunnel(proxy, "", None)
        answer = server.recv(4096).decode()
    assert [call.args[0] for call in dial.call_args_list] == ([dialled] if dialled else [])
    words = ["502 Connection refused"] if dialled else ["501 ControlPlane", "skip_webhooks=True"]
    assert all(each in answer for each in words)


@pytest.mark.parametrize(
    ("url", "why", "is_ours"),
    [
        ("https://hook.shop.svc:443/", _loopback_proxy.REFUSAL, True),
        ("https://webhook.invalid/", _loopback_proxy.REFUSAL, True),
        ("https://127.0.0.1:1/", "502 Connection refused", False),
    ],
)
def test_a_webhook_that_may_not_be_dialled_is_unsupported(url, why, is_ours):
    error = ApiError(f'failed calling webhook "a": failed to call webhook: Post "{url}": {why}', status=500)
    assert getattr(as_unsupported(error), "status", None) == (501 if is_ours else None)
