"""What works with kubectl works here, and what is broken says why."""

import base64
import contextlib
import http.client
import json
import os
import shutil
import ssl
import subprocess
from pathlib import Path

import certifi
import pytest
import trustme
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from kubernetes import client

from informers import ApiError, ConfigError, InformerFactory, TransportError
from tests.support.cluster import write_kubeconfig
from tests.support.proxy import Listener

SECRET = "s3cr3t-that-must-not-show"


def first_read(path, **options):
    with InformerFactory(kubeconfig=path, **options) as factory:
        factory.informer("configmaps", namespace="default").wait_for_sync(timeout=None)


def test_an_inline_ca_and_client_certificate(cluster, config, issue, works):
    certificate, key = issue()
    user = {"client-certificate-data": certificate, "client-key-data": key}
    works(config(user, certificate_authority=None, certificate_authority_data=Path(cluster.ca).read_bytes()))


def test_files_are_relative_to_the_kubeconfig(cluster, config, issue, works, tmp_path):
    for name, content in zip(("me.crt", "me.key"), issue(), strict=True):
        (tmp_path / name).write_bytes(content)
    shutil.copy(cluster.ca, tmp_path / "ca.crt")
    works(config({"client-certificate": "me.crt", "client-key": "./me.key"}, certificate_authority="ca.crt"))


@pytest.mark.parametrize("ending", ["", "\n", "\r\n"])
def test_a_token_file(cluster, config, works, tmp_path, ending):
    (tmp_path / "token").write_bytes((cluster.token + ending).encode())
    works(config({"tokenFile": "token"}))


def test_a_token_file_wins_over_a_token(cluster, config, works, tmp_path):
    (tmp_path / "token").write_text(cluster.token)
    works(config({"tokenFile": "token", "token": "stale"}))


@pytest.mark.filterwarnings("error")
def test_skipping_verification(config, works):
    works(config(certificate_authority=None, insecure_skip_tls_verify=True))


def test_tls_server_name(config, works):
    works(config(tls_server_name="kubernetes.default.svc"))
    with pytest.raises(TransportError, match=r"not trusted.*mismatch.*other\.example"):
        first_read(config(tls_server_name="other.example"))


@pytest.mark.parametrize("role", ["server", "proxy_url"])
def test_a_common_name_does_not_identify_a_host(config, kubectl_program, role):
    ca, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    ca.issue_cert("nobody@example.com", common_name="localhost").configure_cert(tls)
    listener = Listener(lambda peer: tls.wrap_socket(peer.dup(), server_side=True).close())
    with contextlib.closing(listener), ca.cert_pem.tempfile() as authority:
        path = config(certificate_authority=authority, **{role: f"https://localhost:{listener.port}"})
        with (
            pytest.raises(TransportError, match=r"not trusted.*mismatch"),
            InformerFactory(kubeconfig=path) as factory,
        ):
            factory.informer("pods").wait_for_sync(timeout=5)
        command = [kubectl_program, "get", "--raw", "/api", "--kubeconfig", path]
        assert "x509" in subprocess.run(command, capture_output=True, text=True).stderr


@pytest.mark.parametrize("name", ["api..localhost", ".localhost", "a" * 64 + ".localhost"])
@pytest.mark.parametrize("setting", ["server", "proxy_url", "tls_server_name"])
def test_a_name_that_no_host_can_have_is_refused_at_once(config, setting, name):
    with pytest.raises(ConfigError, match="empty or too long"):
        InformerFactory(kubeconfig=config(**{setting: name}))


@pytest.mark.parametrize("through_proxy", [False, True])
def test_debug_output_shows_neither_a_secret_path_nor_a_token(
    config, proxy, caplog, capsys, monkeypatch, through_proxy
):
    caplog.set_level("DEBUG")
    monkeypatch.setattr(http.client.HTTPConnection, "debuglevel", 1)  # as Configuration.debug does
    proxy.on("list", lambda exchange: exchange.respond(307, Location=exchange.target))
    # urllib3 warns of a malformed header, and quotes the URL there too.
    proxy.on("list", lambda exchange: exchange.respond(403, Odd="a\r\nb"))
    path = config({"token": SECRET}, server=f"{proxy.url}/{SECRET}", proxy_url=proxy.url * through_proxy)
    with InformerFactory(kubeconfig=path) as factory, pytest.raises(ApiError, match="403"):
        factory.list_once("pods")
    assert [f"/{SECRET}/api/v1/pods" in exchange.target for exchange in proxy.seen("list")] == [True, True]
    assert "/api/v1/pods" in caplog.text
    assert SECRET not in caplog.text + capsys.readouterr().out


@pytest.mark.parametrize("form", ["https://{}/", "HTTPS://{}", "https://{}/?a=b#c"])
def test_forms_of_the_server_url(cluster, config, works, form):
    works(config(server=form.format(cluster.url.removeprefix("https://"))))


def test_without_a_scheme_credentials_still_go_over_tls(cluster, config, works):
    works(config(server=cluster.url.removeprefix("https://")), like_kubectl=False)


@pytest.mark.parametrize("form", ["{}", "http://{}/k8s/clusters/c-1/", "http://user:p%40ss@{}"])
def test_a_plain_gateway_that_holds_the_credentials(cluster, proxy, works, tmp_path, form):
    sent = set()

    def as_admin(exchange):
        sent.add(exchange.headers.get("Authorization"))
        del exchange.headers["Authorization"]
        exchange.headers["Authorization"] = f"Bearer {cluster.token}"
        exchange.forward(exchange.target.removeprefix("/k8s/clusters/c-1"))

    proxy.always("list watch", as_admin)
    works(write_kubeconfig(tmp_path / "config", {"server": form.format(proxy.url.removeprefix("http://"))}))
    assert sent == {"Basic " + base64.b64encode(b"user:p@ss").decode() if "@" in form else None}
    assert proxy.seen("watch")[0].target.startswith("/k8s/clusters/c-1/api/" if "k8s" in form else "/api/")


@pytest.mark.parametrize(
    ("user", "header"),
    [
        ({"token": "abc\n"}, "Bearer abc"),
        ({"username": "a", "password": "b"}, "Basic YTpi"),
    ],
)
def test_the_header_on_the_wire(proxy, tmp_path, user, header):
    with pytest.raises(ApiError):
        first_read(write_kubeconfig(tmp_path / "config", {"server": proxy.url}, user))
    assert proxy.wait_for("list").headers.get_all("Authorization") == [header]


@pytest.mark.parametrize("key", ["authorization", "BearerToken"])
def test_a_clients_token_is_sent_under_either_of_its_key_names(cluster, proxy, key):
    configuration = client.Configuration(host=proxy.url, api_key={key: f"Bearer {cluster.token}"})
    with (
        client.ApiClient(configuration, "X-Tenant", "shop") as api_client,
        InformerFactory(api_client) as factory,
    ):
        factory.list_once("namespaces")
    headers = proxy.wait_for("list").headers
    assert (headers["Authorization"], headers["X-Tenant"]) == (f"Bearer {cluster.token}", "shop")


def test_a_client_made_before_any_configuration_was_loaded_is_refused():
    with (
        client.ApiClient(client.Configuration()) as api_client,
        pytest.raises(ConfigError, match="no configuration"),
    ):
        InformerFactory(api_client)


def test_impersonation_runs_as_the_weaker_user(cluster, config, works, proxy):
    user = {"token": cluster.token, "as": "zoë"}
    with pytest.raises(ApiError, match='User "zoë" cannot list'):
        first_read(config(user))
    user |= {
        "as-uid": "7",
        "as-groups": ["a,b", "system:masters"],
        "as-user-extra": {"example.com/why": ["x", "z"]},
    }
    works(config(user))
    first_read(config(user, server=proxy.url))
    headers = proxy.wait_for("list").headers
    assert (headers["Impersonate-Uid"], headers.get_all("Impersonate-Group")) == (
        "7",
        ["a,b", "system:masters"],
    )
    assert headers.get_all("Impersonate-Extra-example.com%2Fwhy") == ["x", "z"]


def test_in_a_kubeconfig_list_the_first_file_wins_and_each_has_its_own_folder(
    cluster, config, works, tmp_path, monkeypatch
):
    (tmp_path / "users").mkdir()
    (tmp_path / "users" / "token").write_text(cluster.token)
    (tmp_path / "empty").write_text("")
    main = yaml.safe_load(config().read_text())
    (tmp_path / "main").write_text(yaml.safe_dump(main | {"users": None}))
    (tmp_path / "users" / "config").write_text(
        yaml.safe_dump({"users": [{"name": "test", "user": {"tokenFile": "token"}}]})
    )
    loser = yaml.safe_load(config({"token": "wrong"}, server="https://127.0.0.1:1").read_text())
    (tmp_path / "loser").write_text(yaml.safe_dump(loser | {"current-context": "other"}))
    files = ["absent", "empty", "main", "users/config", "loser"]
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["", *(str(tmp_path / name) for name in files)]))
    works(None)


def test_the_default_file_and_a_named_context(config, tmp_path, monkeypatch):
    (tmp_path / ".kube").mkdir()
    path = config(file=".kube/config")
    path.write_text(path.read_text().replace("current-context: test", "current-context: gone"))
    before = path.read_bytes(), client.Configuration._default
    monkeypatch.setenv("HOME", str(tmp_path))
    first_read(None, context="test")
    with pytest.raises(ConfigError, match=r"no context 'tset'.*Did you mean 'test'"):
        first_read(None, context="tset")
    assert (path.read_bytes(), client.Configuration._default) == before


SAVED_AS = {
    "JSON with tabs": lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    "CRLF and a BOM": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda text: text.encode("utf-16"),
    "a date for a name": lambda text: text.replace(": test\n", ": 2026-01-05\n").encode(),
    "nested up to the limit": lambda text: f"{text}unknown: {'[' * 511}{']' * 511}".encode(),
    "an anchor defined twice": lambda text: text.replace("name: test", "name: &a test").encode(),
    "between document markers": lambda text: f"---\n{text}preferences: {{}}\n---\n".encode(),
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_files_as_people_save_them(config, works, form):
    path = config()
    path.write_bytes(SAVED_AS[form](path.read_text()))
    works(path)


BROKEN = {
    "bad YAML": (lambda text: text.replace("token: ", "token: '"), "bad YAML on line"),
    "an unknown alias": (lambda text: text.replace("token: ", "token: *"), "undefined alias"),
    "an unknown tag": (lambda text: text.replace("token: ", "token: !"), "bad YAML on line"),
    "not a mapping": (lambda text: SECRET, "Expected `object`, got `str`"),
    "a wrong type": (
        lambda text: text.replace(f"token: {SECRET}", f"token: [{SECRET}]"),
        r"users\[0\]\.user\.token",
    ),
    "binary": (lambda text: text + "\x00", "not YAML text"),
    "no current context": (lambda text: text.replace("current-context: test", ""), "No current-context"),
    "no such cluster": (lambda text: text.replace("cluster: test", "cluster: prod"), "no cluster 'prod'"),
    "no such user": (lambda text: text.replace("user: test", "user: prod"), "no user 'prod'"),
    "two of a name": (lambda text: text + "- name: test\n", "2 users named 'test'"),
    "no server": (lambda text: text.replace("server:", "host:"), "has no server"),
    "an odd server": (
        lambda text: text.replace("https://", f"ftp://a:{SECRET}@"),
        "must look like https://host:port",
    ),
    "a lost CA": (
        lambda text: text.replace("apiserver.crt", "lost.crt"),
        r"certificate-authority .*lost\.crt: No such",
    ),
    "a CA and no verifying": (
        lambda text: text.replace("    server:", "    insecure-skip-tls-verify: true\n    server:"),
        "Remove one",
    ),
    "a path as data": (lambda text: text.replace("authority:", "authority-data:"), "not base64"),
    "a lost token file": (lambda text: text + "  user: {tokenFile: lost}\n", "Cannot read the tokenFile"),
    "a token of two lines": (lambda text: text.replace(SECRET, f'"{SECRET}\\nb"'), "line break"),
    "no key": (lambda text: text + "    client-certificate-data: YQ==\n", "no client-key"),
    "groups alone": (lambda text: text + "    as-groups: [a]\n", "no 'as'"),
    "a retired provider": (lambda text: text + "    auth-provider: {name: azure}\n", "Use an exec plugin"),
}


@pytest.mark.parametrize("form", BROKEN)
def test_a_broken_file_names_the_cause_and_no_secret(config, form):
    spoil, cause = BROKEN[form]
    path = config({"token": SECRET})
    path.write_text(spoil(path.read_text()))
    with pytest.raises(ConfigError, match=cause) as caught:
        InformerFactory(kubeconfig=path)
    assert SECRET[:12] not in str(caught.value)
    assert caught.value.__cause__ is None
    assert caught.value.__context__ is None or caught.value.__suppress_context__


def test_a_tls_error_reaches_the_first_reader_at_once(config, issue, proxy):
    with pytest.raises(TransportError, match=r"not trusted.*certificate-authority") as caught:
        first_read(
            config(certificate_authority=None, certificate_authority_data=trustme.CA().cert_pem.bytes())
        )
    assert caught.value.tls
    with pytest.raises(ConfigError, match="not a PEM certificate"):
        first_read(config(certificate_authority=None, certificate_authority_data=b"junk"))
    with pytest.raises(ConfigError, match="KEY_VALUES_MISMATCH"):
        first_read(config({"client-certificate-data": issue()[0], "client-key-data": issue()[1]}))
    certificate, key = issue(ca=trustme.CA())
    with pytest.raises(ApiError, match="401"):
        first_read(config({"client-certificate-data": certificate, "client-key-data": key}))


def test_no_secret_reaches_an_error_the_log_or_a_repr(config, caplog):
    caplog.set_level("DEBUG")
    with InformerFactory(kubeconfig=config({"token": SECRET})) as factory:
        maps = factory.informer("configmaps")
        with pytest.raises(ApiError, match="401") as caught:
            maps.list()
        assert SECRET not in repr([caught.value, vars(caught.value), factory, maps, maps.status, caplog.text])


def test_a_broken_entry_that_is_not_used_does_no_harm(config, works):
    path = config()
    path.write_text(
        path.read_text().replace("token: ", "token:\t") + "- name: other\n  user: {exec: {args: [a]}}\n"
    )
    works(path)


@pytest.mark.parametrize("mark", "*!")
def test_a_short_password_that_yaml_trips_over_is_not_quoted(config, mark):
    path = config({"username": "me", "password": "Hunter2"})
    path.write_text(path.read_text().replace("Hunter2", f"{mark}Hunter2"))
    with pytest.raises(ConfigError, match="bad YAML on line") as caught:
        InformerFactory(kubeconfig=path)
    assert "Hunter" not in str(caught.value)


@pytest.mark.parametrize("place", ["user", "server", "proxy"])
def test_passwords_are_sent_as_utf_8(proxy, tmp_path, place):
    with_login = proxy.url.replace("//", "//me:p%E2%82%AC@")
    cluster = {
        "server": with_login if place == "server" else proxy.url,
        "proxy-url": with_login if place == "proxy" else "",
    }
    proxy.always("list", lambda exchange: exchange.refuse(403))
    with pytest.raises(ApiError):
        first_read(
            write_kubeconfig(
                tmp_path / "config", cluster, {"username": "me", "password": "p€"} if place == "user" else {}
            )
        )
    header = proxy.wait_for("list").headers["Proxy-Authorization" if place == "proxy" else "Authorization"]
    assert base64.b64decode(header.removeprefix("Basic ")).decode() == "me:p€"


@pytest.mark.parametrize("form", [Path, str])
def test_a_file_with_colons_in_its_name(config, works, form):
    works(form(config(file="arn:aws:eks:x")))


def test_a_missing_path_with_colons_is_not_taken_for_its_parts(config):
    with pytest.raises(ConfigError, match=r"kubeconfig:prod \(no such file\)"):
        InformerFactory(kubeconfig=Path(f"{config()}:prod"))


@pytest.mark.parametrize("form", [Path, str])
def test_several_files_in_one_argument(config, works, tmp_path, form):
    (tmp_path / "empty").touch()
    works(form(f"{tmp_path / 'empty'}{os.pathsep}{config()}"), like_kubectl=False)


@pytest.mark.parametrize("roots", [None, "cafile", "capath", "variable"])
def test_certifi_stands_in_only_where_the_system_has_no_roots(cluster, config, tmp_path, monkeypatch, roots):
    if roots == "capath":
        (tmp_path / "0a1b2c3d.0").touch()
    paths = ssl.get_default_verify_paths()._replace(
        cafile="cert.pem" if roots == "cafile" else None, capath=str(tmp_path)
    )
    monkeypatch.setattr(ssl, "get_default_verify_paths", lambda: paths)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "lost.pem") if roots == "variable" else "")
    monkeypatch.delenv("SSL_CERT_DIR", raising=False)
    monkeypatch.setattr(certifi, "where", lambda: cluster.ca)
    with pytest.raises(TransportError, match="not trusted") if roots else contextlib.nullcontext():
        first_read(config(certificate_authority=None))
    with pytest.raises(TransportError, match="not trusted"):
        first_read(
            config(certificate_authority=None, certificate_authority_data=trustme.CA().cert_pem.bytes())
        )


def test_a_1024_bit_key_is_refused_although_kubectl_takes_it(
    cluster, config, client_ca, issue, kubectl_program
):
    key, usual = rsa.generate_private_key(65537, 1024), x509.load_pem_x509_certificate(issue()[0])
    certificate = x509.CertificateBuilder(
        usual.issuer,
        usual.subject,
        key.public_key(),
        1,
        usual.not_valid_before_utc,
        usual.not_valid_after_utc,
    ).sign(serialization.load_pem_private_key(client_ca.private_key_pem.bytes(), None), hashes.SHA256())
    pem = serialization.Encoding.PEM
    path = config(
        {
            "client-certificate-data": certificate.public_bytes(pem),
            "client-key-data": key.private_bytes(
                pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
            ),
        }
    )
    subprocess.run([kubectl_program, "get", "--raw", cluster.path(), "--kubeconfig", path], check=True)
    with pytest.raises(ConfigError, match="EE_KEY_TOO_SMALL"):
        first_read(path)
