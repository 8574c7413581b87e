"""An ApiClient's TLS and proxy settings, tried with the client itself and with a factory that is given it."""

import asyncio
import ssl
from pathlib import Path

import pytest
import trustme
from kubernetes import client

from informers import ConfigError, InformerFactory, NotSyncedError, TransportError

pytestmark = [
    pytest.mark.usefixtures("every_name_is_local"),
    pytest.mark.filterwarnings("ignore::urllib3.exceptions.InsecureRequestWarning"),
]

# In the server's certificate.
INSIDE = "kubernetes.default.svc"
NO_CA = {"ssl_ca_cert": None}

# Names in capitals are environment variables. A proxy is named by its scheme.
CASES = {
    "~ in the CA's path": {"ssl_ca_cert": "~/both.crt"},
    "the CA as a Path": {"ssl_ca_cert": Path("both.crt")},
    "the wrong CA": {"ssl_ca_cert": "proxy.crt"},
    "no CA": NO_CA,
    "no CA, and the system's roots": NO_CA | {"SSL_CERT_FILE": "both.crt"},
    "CA data alone": NO_CA | {"ca_cert_data": "pem"},
    "CA data beside a file": {"ssl_ca_cert": "proxy.crt", "ca_cert_data": "pem"},
    "DER data beside a file": {"ssl_ca_cert": "proxy.crt", "ca_cert_data": "der"},
    "a file beside other data": {"ca_cert_data": "other"},
    "no verifying": {"ssl_ca_cert": "proxy.crt", "verify_ssl": False},
    "a key without a certificate": {"key_file": "proxy.crt"},
    "a wrong name": {"tls_server_name": "other.test"},
    "a wrong name that is not checked": {"tls_server_name": "other.test", "assert_hostname": False},
    "one name sent and another expected": {"tls_server_name": "other.test", "assert_hostname": INSIDE},
    "a wrong name expected": {"tls_server_name": INSIDE, "assert_hostname": "other.test"},
    "a proxy": {"proxy": "http", "proxy_headers": {"proxy-authorization": "Basic YTpi"}},
    "no_proxy with a dot": {"proxy": "http", "no_proxy": f".{INSIDE}"},
    "no_proxy with a star": {"proxy": "http", "no_proxy": "*.default.svc"},
    "the environment's proxy": {"HTTPS_PROXY": "http"},
    "the environment's proxy, not trusted": {"HTTPS_PROXY": "http", "trust_env": False},
    "the environment's exemptions": {"HTTPS_PROXY": "http", "NO_PROXY": "default.svc"},
    "an HTTPS proxy under the CA": {"proxy": "https", "ssl_ca_cert": "both.crt"},
    "an HTTPS proxy under the system's roots": {"proxy": "https", "SSL_CERT_FILE": "proxy.crt"},
    "an HTTPS proxy and no verifying": {"proxy": "https", "verify_ssl": False},
    "an HTTPS proxy with its own context": {"proxy": "https", "proxy_ssl_context": "proxy.crt"},
}


def factory_connects(api):
    try:
        with InformerFactory(api) as factory:
            factory.informer("namespaces").wait_for_sync(timeout=5)
    except (TransportError, ConfigError, NotSyncedError):
        return False
    return True


def client_connects(api):
    try:
        return bool(client.CoreV1Api(api).list_namespace(limit=1))
    except Exception:
        return False


@pytest.fixture
def compare(cluster, tunnel, tmp_path, monkeypatch):
    """Asserts that both connect or both fail, and that both ask the same of a proxy."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    pem = Path(cluster.ca).read_text()
    data = {
        "pem": pem,
        "der": ssl.PEM_cert_to_DER_cert(pem[pem.rindex("-----BEGIN") :]),
        "other": trustme.CA().cert_pem.bytes().decode(),
    }
    proxies = []

    def value_of(name, value):
        if name in ("proxy", "HTTPS_PROXY"):
            proxies.append(tunnel(value[:6]))
            return f"{value}://{'me:pass@' * ('socks' in value)}{proxies[0].address}"
        if name == "proxy_ssl_context":
            return ssl.create_default_context(cafile=value)
        return data[value] if name == "ca_cert_data" else value

    def requests_to_proxy():
        seen = [(proxy.asked_for, proxy.login) for proxy in proxies]
        for proxy in proxies:
            proxy.asked_for, proxy.login = set(), None
        return seen

    async def compare(library, settings):
        settings = {name: value_of(name, value) for name, value in settings.items()}
        for name in filter(str.isupper, settings):
            monkeypatch.setenv(name, settings[name])
        configuration = library.Configuration(host=cluster.url.replace("127.0.0.1", INSIDE))
        for name, value in ({"ssl_ca_cert": cluster.ca} | settings).items():
            if hasattr(configuration, name):
                setattr(configuration, name, value)
        try:
            api = library.ApiClient(configuration, "Authorization", f"Bearer {cluster.token}")
        except (OSError, ValueError):
            return  # This release refuses the settings, so there is no client to give.
        if library is client:
            with api:
                theirs = client_connects(api)
        else:
            async with api:
                (reply,) = await asyncio.gather(
                    library.CoreV1Api(api).list_namespace(limit=1), return_exceptions=True
                )
            theirs = not isinstance(reply, Exception)
        expected = theirs, requests_to_proxy()
        assert (factory_connects(api), requests_to_proxy()) == expected

    return lambda library, settings: asyncio.run(compare(library, settings))


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("library", ["kubernetes", "kubernetes.aio", "kubernetes_asyncio"])
def test_settings_mean_what_they_mean_to_the_client(compare, library, case):
    compare(pytest.importorskip(f"{library}.client"), CASES[case])


@pytest.mark.parametrize("scheme", ["socks5", "socks5h", "socks4", "socks4a"])
def test_the_scheme_of_a_socks_proxy_says_who_looks_the_name_up(compare, monkeypatch, scheme):
    monkeypatch.setattr("socket.gethostbyname", lambda _: "127.0.0.1")
    compare(client, {"proxy": scheme})


def test_a_name_that_was_expected_in_vain_is_a_tls_error(cluster):
    configuration = client.Configuration(host=cluster.url)
    configuration.ssl_ca_cert, configuration.assert_hostname = cluster.ca, "other.test"
    with (
        client.ApiClient(configuration) as api,
        InformerFactory(api) as factory,
        pytest.raises(TransportError, match=r"not trusted.*other\.test") as caught,
    ):
        factory.list_once("pods")
    assert caught.value.tls


def test_the_token_of_a_cluster_that_was_loaded_later_is_not_sent_to_the_first(proxy):
    configuration = client.Configuration(host=proxy.url)
    with client.ApiClient(configuration) as api, InformerFactory(api) as factory:
        configuration.host, configuration.api_key = "https://127.0.0.1:1", {"BearerToken": "s3cr3t"}
        with pytest.raises(ConfigError, match="host has changed"):
            factory.list_once("pods")
    assert proxy.exchanges == []


@pytest.mark.parametrize("header", [{"X-Key": "s3cr3t\nb"}, {"X-Key: s3cr3t": ""}])
def test_a_proxy_header_that_cannot_be_sent_is_refused_and_not_quoted(header):
    configuration = client.Configuration(host="https://127.0.0.1:1")
    configuration.proxy, configuration.proxy_headers = "http://127.0.0.1:1", header
    with client.ApiClient(configuration) as api, pytest.raises(ConfigError, match="header") as caught:
        InformerFactory(api)
    assert "s3cr3t" not in str(caught.value)
