"""How a pod's service account and a kubeconfig combine. The rules are client-go's.

kubectl cannot be asked here, as its path to the service account is fixed.
"""

import os
import subprocess
import sys

import pytest
import yaml

from informers import ConfigError, InformerFactory, conditions
from informers._client.auth.locate import locate


@pytest.fixture
def pod(cluster, pod_files):
    (pod_files / "token").write_text(cluster.token)
    (pod_files / "namespace").write_text("of-the-account\n")
    cluster.create("here")
    return pod_files


def finds_it_without_a_namespace(**options):
    with InformerFactory(**options) as factory:
        (found,) = factory.wait_until(conditions.exists, "cm/here", timeout=5)
    return found.metadata.name == "here"


@pytest.mark.parametrize("named", [False, True])
def test_a_context_with_only_a_namespace_uses_the_service_account(
    cluster, pod, kubectl_program, monkeypatch, named
):
    monkeypatch.setenv("KUBECONFIG", str(pod / "config"))
    monkeypatch.setenv("POD_NAMESPACE", "of-the-variable")
    for words in (["set-context", "mine", "--namespace", cluster.namespace], ["use-context", "mine"]):
        subprocess.run([kubectl_program, "config", *words], check=True, capture_output=True)
    options = {"kubeconfig": pod / "config", "context": "mine"} if named else {}
    assert finds_it_without_a_namespace(**options)
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST")
    with pytest.raises(ConfigError, match=r"'mine' .*names no cluster.*only in a pod"):
        InformerFactory(**options)


def test_without_a_current_context_the_service_account_is_used(cluster, pod, config, monkeypatch):
    path = config(server="https://127.0.0.1:1")
    path.write_text(path.read_text().replace("current-context: test", ""))
    monkeypatch.setenv("KUBECONFIG", str(path))
    (pod / "namespace").write_text(cluster.namespace)
    assert finds_it_without_a_namespace()
    with pytest.raises(ConfigError, match="No current-context"):
        InformerFactory(kubeconfig=path)


def test_a_misspelt_cluster_never_means_the_pods_own(pod, config, monkeypatch):
    path = config()
    path.write_text(path.read_text().replace("cluster: test", "cluster: tset"))
    monkeypatch.setenv("KUBECONFIG", str(path))
    with pytest.raises(ConfigError, match="no cluster 'tset'"):
        InformerFactory()


@pytest.mark.parametrize("with_kubeconfig", [False, True])
@pytest.mark.parametrize("source", ["variable", "file"])
def test_the_namespace_is_the_pods_unless_the_context_has_one(
    cluster, pod, config, monkeypatch, source, with_kubeconfig
):
    monkeypatch.setenv("POD_NAMESPACE", cluster.namespace if source == "variable" else "")
    if source == "file":
        (pod / "namespace").write_text(cluster.namespace)
    assert finds_it_without_a_namespace(kubeconfig=config() if with_kubeconfig else None)


@pytest.mark.parametrize("reason", ["the context says so", "no token", "no pod"])
def test_the_namespace_stays_default(pod, config, monkeypatch, reason):
    monkeypatch.setenv("POD_NAMESPACE", "of-the-variable")
    path = config()
    if reason == "no token":
        (pod / "token").unlink()
    elif reason == "no pod":
        monkeypatch.delenv("KUBERNETES_SERVICE_HOST")
    else:
        content = yaml.safe_load(path.read_text())
        content["contexts"][0]["context"]["namespace"] = "default"
        path.write_text(yaml.safe_dump(content))
    with InformerFactory(kubeconfig=path) as factory:
        assert factory.wait_until(conditions.exists, "service/kubernetes")[0].metadata.namespace == "default"


def test_the_address_may_be_ipv6_and_needs_its_port(pod, monkeypatch):
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "6443")
    assert str(locate(None, None, None).url) == "https://[::1]:6443"
    monkeypatch.delenv("KUBERNETES_SERVICE_PORT")
    with pytest.raises(ConfigError, match="KUBERNETES_SERVICE_PORT is not"):
        InformerFactory()


def test_the_command_imports_none_of_the_official_package_in_a_pod(cluster, pod):
    program = """
import sys
from informers._cli.main import main
from informers._client.auth import locate

locate._ACCOUNT, namespace = sys.argv[1:]
assert main(["wait", "cm/here", "-n", namespace]) == 0
assert not {"kubernetes", "rich"} & {*sys.modules}
"""
    environment = os.environ | {"KUBECONFIG": str(pod / "none")}
    subprocess.run([sys.executable, "-c", program, pod, cluster.namespace], env=environment, check=True)
