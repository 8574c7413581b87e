"""Credentials go unencrypted to loopback only. Other names here are made up, and lead to loopback too."""

import pytest
from kubernetes import client

from informers import ConfigError, InformerFactory

pytestmark = pytest.mark.usefixtures("every_name_is_local")

SECRET = "s3cr3t"


@pytest.fixture
def at(proxy):
    """The URL of a server without pods, under any name."""
    proxy.always("list", lambda exchange: exchange.respond(200, {"kind": "PodList", "items": []}))
    return lambda host: proxy.url.replace("127.0.0.1", host)


@pytest.fixture
def refused(proxy):
    def refused(*arguments, **options):
        with (
            pytest.raises(ConfigError, match=r"plain text.*loopback.*https://") as caught,
            InformerFactory(*arguments, **options) as factory,
        ):
            factory.list_once("pods")
        assert SECRET not in str(caught.value)
        assert proxy.exchanges == []

    return refused


@pytest.mark.parametrize(
    "user", [{"token": SECRET}, {"tokenFile": "token"}, {"username": "me", "password": SECRET}]
)
def test_a_kubeconfigs_user(config, at, refused, tmp_path, user):
    (tmp_path / "token").write_text(SECRET)
    refused(kubeconfig=config(user, server=at("api.test")))


def test_a_password_in_the_url(config, at, refused):
    refused(kubeconfig=config({}, server=at(f"me:{SECRET}@api.test")))


def test_a_plugin_is_not_even_run(config, at, refused, plugin):
    login = plugin(f"status['token'] = {SECRET!r}")
    refused(kubeconfig=config(login.user, server=at("api.test")))
    assert login.pids == []


@pytest.mark.parametrize("host", ["localhost.test", "127.0.0.1.test", "api.localhost"])
def test_names_that_only_look_like_loopback(config, at, refused, host):
    refused(kubeconfig=config(server=at(host)))


@pytest.mark.parametrize(("host", "proxy_host"), [("api.test", "127.0.0.1"), ("127.0.0.1", "proxy.test")])
def test_both_the_server_and_its_proxy_must_be_local(config, at, refused, host, proxy_host):
    refused(kubeconfig=config(server=at(host), proxy_url=at(proxy_host)))


@pytest.mark.parametrize(
    ("api_key", "options"),
    [
        ({"BearerToken": SECRET}, {}),
        ({}, {"cookie": SECRET}),
        ({}, {"header_name": "X-Api-Key", "header_value": SECRET}),
    ],
)
def test_an_api_clients_headers(at, refused, api_key, options):
    with client.ApiClient(client.Configuration(host=at("api.test"), api_key=api_key), **options) as api:
        refused(api)


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST.", "127.0.0.2", "[::1]", "[::ffff:127.0.0.1]"])
def test_loopback_gets_them(config, at, proxy, host):
    with InformerFactory(kubeconfig=config({"token": SECRET}, server=at(host))) as factory:
        factory.list_once("pods")
    assert proxy.wait_for("list").headers["Authorization"] == f"Bearer {SECRET}"


def test_a_server_that_needs_none_may_be_anywhere(config, at, proxy):
    with client.ApiClient(client.Configuration(host=at("api.test")), "User-Agent", "mine") as api:
        for options in ({"kubeconfig": config({"as": "zoe"}, server=at("api.test"))}, {"api_client": api}):
            with InformerFactory(**options) as factory:
                assert factory.list_once("pods") == []
    assert proxy.wait_for("list").headers["Impersonate-User"] == "zoe"


def test_a_login_that_appears_later_is_not_sent_either(config, proxy):
    server = proxy.url.replace("127.0.0.1", "api.test")
    proxy.always("list", lambda exchange: exchange.refuse(401))
    with InformerFactory(kubeconfig=config({}, server=server)) as factory:
        config({"token": SECRET}, server=server)
        with pytest.raises(ConfigError, match="plain text"):
            factory.list_once("pods")
    assert [exchange.headers["Authorization"] for exchange in proxy.exchanges] == [None]
