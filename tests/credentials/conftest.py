import base64
import contextlib
import shutil
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
import trustme
from kubernetes.config import incluster_config

from informers import InformerFactory
from informers._client.tls import ClosingSocket
from tests.support.cluster import write_kubeconfig
from tests.support.tunnel import Tunnel


@pytest.fixture
def server(control_plane):
    return control_plane


@pytest.fixture
def issue(client_ca):
    """A PEM certificate and key."""

    def issue(user="tester", group="system:masters", ca=client_ca):
        leaf = ca.issue_cert("unused.example", common_name=user, organization_name=group)
        return leaf.cert_chain_pems[0].bytes(), leaf.private_key_pem.bytes()

    return issue


@pytest.fixture
def config(cluster, tmp_path):
    """Writes a kubeconfig with no proxy in it. Bytes become base64, and None removes a setting."""

    def encoded(settings):
        return {
            k: base64.b64encode(v).decode() if isinstance(v, bytes) else v
            for k, v in settings.items()
            if v is not None
        }

    def config(user=None, file="kubeconfig", **settings):
        settings = {"server": cluster.url, "certificate-authority": cluster.ca} | {
            name.replace("_", "-"): value for name, value in settings.items()
        }
        user = {"token": cluster.token} if user is None else user
        return write_kubeconfig(tmp_path / file, encoded(settings), encoded(user))

    return config


@pytest.fixture
def works(cluster, tmp_path):
    """Asserts that an informer follows the cluster with a kubeconfig, and that kubectl too can use it."""

    def works(path, like_kubectl=True):
        with InformerFactory(kubeconfig=path) as factory:
            maps = factory.informer("configmaps", namespace=cluster.namespace)
            name = f"seen-{len(maps.list())}"
            cluster.create(name)
            maps.wait_until(bool, name=name, fresh=False)
            assert maps.status.errors == 0
        kubectl = shutil.which("kubectl", path=Path(cluster.server._server_program).parent)
        if like_kubectl and kubectl:
            command = [kubectl, "get", "--raw", cluster.path()] + (["--kubeconfig", path] if path else [])
            done = subprocess.run(
                command, capture_output=True, text=True, stdin=subprocess.DEVNULL, timeout=60
            )
            assert done.returncode == 0, done.stderr

    return works


@pytest.fixture
def tunnel(cluster, tmp_path):
    """Starts a proxy to the cluster. Its CA is in proxy.crt, and with the cluster's in both.crt."""
    ca, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.sslsocket_class = ClosingSocket
    ca.issue_cert("127.0.0.1").configure_cert(tls)
    ca.cert_pem.write_to_path(tmp_path / "proxy.crt")
    (tmp_path / "both.crt").write_bytes(ca.cert_pem.bytes() + Path(cluster.ca).read_bytes())
    with contextlib.ExitStack() as stack:
        port = int(cluster.url.rpartition(":")[2])
        yield lambda scheme: stack.enter_context(contextlib.closing(Tunnel(port, scheme, tls)))


@pytest.fixture
def every_name_is_local(monkeypatch):
    """Made-up names lead to 127.0.0.1, and no resolver is asked."""
    look_up = socket.getaddrinfo
    monkeypatch.setattr(socket, "getaddrinfo", lambda _, *rest, **more: look_up("127.0.0.1", *rest, **more))


@pytest.fixture
def pod_files(cluster, tmp_path, monkeypatch):
    host, _, port = cluster.url.removeprefix("https://").partition(":")
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", port)
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(
        incluster_config, "SERVICE_CERT_FILENAME", str(shutil.copy(cluster.ca, tmp_path / "ca.crt"))
    )
    return tmp_path


class Plugin:
    """An exec plugin that runs the given Python, in which `status` is its answer and `run` counts from 1."""

    def __init__(self, folder, code):
        self._runs, script = folder / "runs", folder / "plugin.py"
        self._runs.write_text("")
        script.write_text(f"""#!{sys.executable}
import json, os, sys, time
with open({str(self._runs)!r}, "a") as runs:
    print(os.getpid(), file=runs)
run = len(open({str(self._runs)!r}).readlines())
info, status = json.loads(os.environ["KUBERNETES_EXEC_INFO"]), {{}}
{code}
print(json.dumps({{"apiVersion": info["apiVersion"], "kind": "ExecCredential", "status": status}}))
""")
        script.chmod(0o755)
        version = "client.authentication.k8s.io/v1"
        self.settings = {"apiVersion": version, "command": "./plugin.py", "interactiveMode": "Never"}
        self.user = {"exec": self.settings}

    @property
    def pids(self):
        return [int(line) for line in self._runs.read_text().split()]


@pytest.fixture
def plugin(tmp_path):
    return lambda code: Plugin(tmp_path, code)
