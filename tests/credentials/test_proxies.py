"""HTTP, HTTPS and SOCKS proxies. These lead to the test's own server, whatever name they are asked for."""

import contextlib
import socket
import ssl

import pytest
import trustme
import urllib3

from informers import ConfigError, InformerFactory, StoppedError
from informers._client.endpoint import proxy_from_environment
from tests.support.observe import in_background
from tests.support.proxy import Listener

# In the server's certificate, and resolvable by nobody but the proxy.
INSIDE = "kubernetes.default.svc"


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url(config, works, tunnel, scheme):
    proxy = tunnel(scheme)
    address = f"{scheme}://me:p%40ss@{proxy.address}"
    # kubectl checks an HTTPS proxy against the cluster's CA.
    works(config(server=f"https://{INSIDE}", proxy_url=address, certificate_authority="both.crt"))
    assert (proxy.asked_for, proxy.login) == ({INSIDE}, "me:p@ss")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_skipping_verification_skips_the_proxys_too(config, works, tunnel, scheme):
    address = f"{scheme}://me:pass@{tunnel(scheme).address}"
    works(config(proxy_url=address, certificate_authority=None, insecure_skip_tls_verify=True))


@pytest.mark.filterwarnings("error")
def test_a_plain_server_is_reached_through_an_https_proxy_that_is_not_verified(config):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("other.test").configure_cert(tls)

    def answer(peer):
        with tls.wrap_socket(peer.dup(), server_side=True) as secure:
            secure.recv(65536)
            secure.sendall(b'HTTP/1.0 200 OK\r\n\r\n{"kind": "PodList", "items": []}')

    with contextlib.closing(Listener(answer)) as proxy:
        settings = {"certificate_authority": None, "insecure_skip_tls_verify": True}
        path = config({}, server=f"http://{INSIDE}", proxy_url=f"https://127.0.0.1:{proxy.port}", **settings)
        with InformerFactory(kubeconfig=path) as factory:
            assert factory.list_once("pods") == []


def test_each_address_of_a_socks_proxy_is_tried(config, works, tunnel, monkeypatch):
    proxy, look_up = tunnel("socks5"), socket.getaddrinfo
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        first = look_up(*refusing.getsockname(), type=socket.SOCK_STREAM)

        def addresses(host, *rest, **more):
            return first * (host == "localhost") + look_up("127.0.0.1", *rest, **more)

        monkeypatch.setattr(socket, "getaddrinfo", addresses)
        works(config(proxy_url=f"socks5://me:pass@{proxy.address.replace('127.0.0.1', 'localhost')}"))


def test_the_environments_proxy(config, works, tunnel, monkeypatch):
    proxy = tunnel("http")
    monkeypatch.setenv("HTTPS_PROXY", proxy.address)
    works(config())
    assert proxy.asked_for == set()
    works(config(server=f"https://{INSIDE}"))
    assert proxy.asked_for == {INSIDE}


def test_a_proxy_that_refuses_is_named_without_its_password(config, tunnel):
    proxy = tunnel("http")
    proxy.refuses = True
    path = config(server=f"https://{INSIDE}", proxy_url=f"http://me:s3cr3t@{proxy.address}")
    with InformerFactory(kubeconfig=path) as factory, pytest.raises(ConfigError, match="407") as caught:
        factory.list_once("pods")
    assert f"through http://{proxy.address}" in str(caught.value)
    assert "s3cr3t" not in str(caught.value)


@pytest.mark.parametrize(("port", "redirected_port"), [(":8080", ":8080"), (":80", ""), ("", ":80")])
def test_a_plain_server_behind_a_proxy_is_asked_for_by_its_whole_url(config, proxy, port, redirected_port):
    server = f"http://{INSIDE}{port}"
    proxy.on("list", lambda e: e.respond(307, Location=f"http://{INSIDE}{redirected_port}/api/v1/moved"))
    proxy.on("list", lambda exchange: exchange.respond(200, {"kind": "PodList", "items": []}))
    with InformerFactory(kubeconfig=config({}, server=server, proxy_url=proxy.url)) as factory:
        assert factory.list_once("pods") == []
    assert proxy.seen("list")[1].target == f"{server}/api/v1/moved"
    assert proxy.seen("list")[1].headers["Host"] == f"{INSIDE}{port}"


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("api.example.com", "", True),
        ("api.example.com", "other, .example.com", False),
        ("api.example.com", "ample.com", True),
        ("example.com", ".example.com", True),
        ("api.example.com", "api.example.com:443", False),
        ("api.example.com:6443", "api.example.com:443", True),
        ("192.0.2.7", "192.0.2.0/24", False),
        ("[2001:db8::1]", "2001:db8::/32", False),
        ("[::1]:6443", "", False),
        ("api.example.com", "*", False),
    ],
)
def test_no_proxy(monkeypatch, server, no_proxy, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "http://proxy.example:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    assert bool(proxy_from_environment(urllib3.util.parse_url(f"https://{server}"))) is proxied


def test_the_upper_case_variable_wins(monkeypatch):
    monkeypatch.setenv("HTTPS_PROXY", "upper.example")
    monkeypatch.setenv("https_proxy", "lower.example")
    assert proxy_from_environment(urllib3.util.parse_url("https://api.example.com")).host == "upper.example"


def test_close_interrupts_a_socks_greeting(config):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        factory = InformerFactory(
            kubeconfig=config(proxy_url=f"socks5://127.0.0.1:{listener.getsockname()[1]}")
        )
        call = in_background(factory.list_once, "pods")
        with listener.accept()[0] as connection:
            assert connection.recv(1)
            factory.close()
            assert isinstance(call.exception(5), StoppedError)
