"""The controller with no more rights than its manifest gives it: pytest test_greetings.py"""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
GREETING = "{apiVersion: example.com/v1, kind: Greeting, metadata: {name: a}, spec: {name: %s}}"


@pytest.fixture
def log(tmp_path):
    with open(tmp_path / "log", "w") as file:
        yield file
    print(Path(file.name).read_text())  # for the report, should the test fail


@pytest.fixture
def controller(kube_cluster, kube_namespace, log):
    kube_cluster.apply([HERE / "definition.yaml", HERE / "manifest.yaml"])
    kubeconfig = kube_cluster.kubeconfig_for(f"system:serviceaccount:{kube_namespace}:greetings")
    command = [sys.executable, HERE / "controller.py", kube_namespace]
    with subprocess.Popen(command, env=os.environ | {"KUBECONFIG": str(kubeconfig)}, stderr=log) as process:
        yield process
        process.kill()


def reconciled(greeting):
    return greeting.status.observed_generation == greeting.metadata.generation


def test_a_config_map_follows_its_greeting(controller, log, kube_cluster, informer_factory):
    for name in ("world", "you"):
        informer_factory.wait_until(reconciled, kube_cluster.apply(GREETING % name), timeout=20)
        assert kube_cluster.get("configmap/a").data["text"] == f"Hello, {name}!"
    controller.terminate()
    assert controller.wait() == 0
    assert not kube_cluster.get("lease/greetings").spec.holder_identity
    # Without the right to watch, an informer gets by on lists.
    assert "Forbidden" not in Path(log.name).read_text()
