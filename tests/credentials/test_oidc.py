"""The oidc auth provider, against an issuer on loopback that takes each refresh token once."""

import base64
import contextlib
import http.client
import json
import time
from urllib.parse import parse_qsl

import pytest

from informers import ConfigError, InformerFactory, StoppedError
from tests.support.observe import in_background
from tests.support.proxy import Listener


def jwt(seconds_left):
    claims = json.dumps({"exp": int(time.time()) + seconds_left}).encode()
    return ".".join(base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (b"{}", claims, b"x"))


class Issuer:
    def __init__(self):
        self.refreshes, self.secret, self.before_answering, self.token = 0, None, lambda: None, jwt(3600)
        self.token_target = "/token"
        self.listener = Listener(self._serve)
        self.url = f"http://127.0.0.1:{self.listener.port}"

    def _serve(self, client):
        with client.makefile("rb") as reader:
            (method, target, _), headers = reader.readline().split(), http.client.parse_headers(reader)
            form = dict(parse_qsl(reader.read(int(headers.get("Content-Length", 0))).decode()))
        self.before_answering()
        if method == b"GET":
            status, body = 200, {"token_endpoint": self.url + self.token_target}
        elif target.decode() != (self.token_target or "/"):
            status, body = 404, {"error": "not_found"}
        elif (form.get("client_id"), form.get("client_secret")) != ("app", self.secret):
            status, body = 401, {"error": "invalid_client"}
        elif form["refresh_token"] != f"refresh-token-{self.refreshes}":
            status, body = (
                400,
                {"error": "invalid_grant", "error_description": f"{form['refresh_token']} is spent"},
            )
        else:
            self.refreshes += 1
            status, body = (
                200,
                {
                    "id_token": self.token,
                    "refresh_token": f"refresh-token-{self.refreshes}",
                    "access_token": "a",
                },
            )
        client.sendall(
            b"HTTP/1.0 %d X\r\nContent-Type: application/json\r\n\r\n%b" % (status, json.dumps(body).encode())
        )


@pytest.fixture
def issuer():
    issuer = Issuer()
    with contextlib.closing(issuer.listener):
        yield issuer


@pytest.fixture
def login(config, proxy, issuer):
    proxy.always("list", lambda exchange: exchange.respond(200, {"kind": "PodList", "items": []}))

    def login(**settings):
        settings = {"idp-issuer-url": issuer.url, "client-id": "app"} | {
            k.replace("_", "-"): v for k, v in settings.items()
        }
        return config({"auth-provider": {"name": "oidc", "config": settings}}, server=proxy.url)

    return login


def token_sent(path, proxy):
    with InformerFactory(kubeconfig=path) as factory:
        factory.list_once("pods")
    return proxy.seen("list")[-1].headers["Authorization"].removeprefix("Bearer ")


def test_a_token_is_used_to_its_end(login, proxy):
    token = jwt(200)
    assert token_sent(login(id_token=token), proxy) == token


@pytest.mark.parametrize("settings", [{}, {"id_token": jwt(-5)}, {"id_token": jwt(-5), "client_secret": "s"}])
def test_refreshing_leaves_the_kubeconfig_usable_for_others(login, proxy, issuer, settings):
    issuer.secret = settings.get("client_secret")
    path = login(refresh_token="refresh-token-0", **settings)
    path.write_text("# mine\n" + path.read_text())
    path.chmod(0o600)
    assert token_sent(path, proxy) == token_sent(path, proxy) == issuer.token
    assert issuer.refreshes == (1 if settings else 2)
    assert (path.read_text().startswith("# mine\n"), path.stat().st_mode & 0o777) == (True, 0o600)
    assert [file.name for file in path.parent.iterdir()] == [path.name]


@pytest.mark.parametrize(
    ("settings", "cause"), [({"refresh_token": "s3cr3t"}, "invalid_grant"), ({}, "no refresh-token")]
)
def test_a_refresh_that_fails_says_why(login, proxy, settings, cause):
    with pytest.raises(ConfigError, match=f"{cause}.*Log in again") as caught:
        token_sent(login(id_token=jwt(-5), **settings), proxy)
    assert "s3cr3t" not in str(caught.value)


@pytest.mark.parametrize("target", ["/o/token/", "/token?p=b2c_1_signin&a=%2F+b", "//token//", ""])
def test_the_token_endpoint_is_requested_as_the_issuer_gives_it(login, proxy, issuer, target):
    issuer.token_target = target
    assert token_sent(login(refresh_token="refresh-token-0"), proxy) == issuer.token


@pytest.mark.usefixtures("every_name_is_local")
@pytest.mark.parametrize("remote", ["issuer", "token_endpoint"])
def test_the_refresh_token_goes_in_plain_text_to_loopback_only(login, proxy, issuer, remote):
    urls = {"issuer": issuer.url, "token_endpoint": issuer.url}
    urls[remote] = issuer.url.replace("127.0.0.1", "login.test")
    issuer.url = urls["token_endpoint"]
    with pytest.raises(ConfigError, match=r"http://login\.test.*plain text"):
        token_sent(login(refresh_token="refresh-token-0", idp_issuer_url=urls["issuer"]), proxy)
    assert issuer.refreshes == 0


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_lock_that_was_left_behind_does_not_lose_the_login(login, proxy, issuer, monkeypatch, encoding):
    monkeypatch.setattr("informers._client.auth.oidc._LOCK_PATIENCE", 0, raising=False)
    path = login(refresh_token="refresh-token-0")
    path.write_text(path.read_text(), encoding)
    lock = path.with_suffix(".lock")
    lock.touch()
    assert token_sent(path, proxy) == issuer.token
    assert "refresh-token-1" in path.read_text(encoding)
    assert lock.exists()


def test_close_interrupts_a_refresh(login, issuer, gate):
    issuer.before_answering = gate
    with InformerFactory(kubeconfig=login(refresh_token="refresh-token-0")) as factory:
        call = in_background(factory.list_once, "pods")
        gate.wait_until_reached()
    assert isinstance(call.exception(5), StoppedError)
    gate.open()
