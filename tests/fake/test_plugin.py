"""The pytest plugin, as a project of someone else's would meet it."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from informers import InformerFactory
from informers.testing import FakeCluster

PORTABLE = """
import pytest
from informers import InformerFactory, conditions

WEB = {
    "apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"},
    "spec": {"selector": {"matchLabels": {"a": "b"}}, "template": {
        "metadata": {"labels": {"a": "b"}}, "spec": {"containers": [{"name": "main", "image": "web"}]}}},
}

@pytest.mark.parametrize("turn", [1, 2])
def test_has_a_namespace_of_its_own(kube_cluster, kube_namespace, informer_factory, turn):
    made = kube_cluster.apply({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"turn-{turn}"}})
    assert informer_factory.informer("secrets", namespace=kube_namespace).list() == [made]
    with InformerFactory() as found_by_itself:
        found_by_itself.wait_until(conditions.exists, f"secret/turn-{turn}")

@pytest.mark.kube_cluster(workloads=True)
def test_workloads(kube_cluster, informer_factory):
    informer_factory.wait_until(conditions.rolled_out, kube_cluster.apply(WEB))
"""
FAILING = """
def test_fails(informer_factory):
    informer_factory.list_once("leases")
    assert False
"""


@pytest.fixture
def run(tmp_path):
    def run(source, *options, **environment):
        (tmp_path / "test_theirs.py").write_text(source)
        command = [
            sys.executable,
            "-m",
            "pytest",
            "-q",
            "-p",
            "no:hypothesispytest",
            "-W",
            "error::pytest.PytestWarning",
            *options,
        ]
        done = subprocess.run(
            command, cwd=tmp_path, env=os.environ | environment, capture_output=True, text=True
        )
        return done.stdout + done.stderr

    return run


@pytest.fixture
def theirs(tmp_path):
    """The user's own clusters: the current context, and one named staging."""
    with FakeCluster() as current, FakeCluster(workloads=True) as staging:
        config = json.loads(current.kubeconfig.read_text())
        config["clusters"].append({"name": "staging", "cluster": {"server": staging.url}})
        config["contexts"].append(
            {"name": "staging", "context": {"cluster": "staging", "user": config["users"][0]["name"]}}
        )
        (tmp_path / "config").write_text(json.dumps(config))
        yield current, staging, {"KUBECONFIG": str(tmp_path / "config")}


def test_by_default_it_uses_the_fake_also_under_xdist_and_never_the_users_cluster(run, theirs):
    current, staging, environment = theirs
    official = """
import kubernetes

@pytest.fixture
def core():
    kubernetes.config.load_kube_config()
    return kubernetes.client.CoreV1Api()

def test_the_official_client_follows_also_in_an_earlier_fixture(core, fake_cluster):
    core.list_namespace()
    assert fake_cluster.requests.matching("list", "namespaces")
"""
    assert "4 passed" in run(PORTABLE + official, "-n", "2", **environment)
    assert (list(current.requests), list(staging.requests)) == ([], [])


def test_a_named_context_is_left_as_it_was(run, theirs):
    current, staging, environment = theirs
    assert "3 passed" in run(PORTABLE, "--informers-cluster=context:staging", **environment)
    assert (len(staging.requests.matching("delete", "namespaces")), list(current.requests)) == (3, [])
    with InformerFactory(staging.api_client) as factory:
        factory.informer("namespaces").wait_until_gone(
            label_selector="app.kubernetes.io/managed-by=informers"
        )
    assert "Did you mean 'staging'" in run(PORTABLE, "--informers-cluster=context:stagin", **environment)


def test_the_same_tests_pass_on_a_control_plane_which_also_shows_its_requests(run, control_plane):
    last = """
import os

def test_the_plane_alone(control_plane):
    assert os.environ["KUBECONFIG"] == str(control_plane.kubeconfig)

@pytest.mark.kube_cluster(**ALL_OPTIONS)
def test_controllers_and_flags(kube_cluster, informer_factory):
    informer_factory.wait_until(conditions.exists, "configmap/kube-root-ca.crt")
    body = {"apiVersion": "v1", "kind": "Service", "metadata": {"name": "a"}}
    assert kube_cluster.apply(body | {"spec": {"ports": [{"port": 1}]}}).spec.cluster_ip.startswith("10.9.0.")

def test_is_denied(kube_cluster):
    with InformerFactory(kubeconfig=kube_cluster.kubeconfig_for("jane")) as factory:
        factory.list_once("pods")

def test_closes_it(kube_cluster):
    kube_cluster.close()
    kube_cluster.faults
"""
    flags = ["--service-cluster-ip-range=10.9.0.0/24"]
    options = {"workloads": True, "controllers": ["root-ca-cert-publisher"], "flags": flags}
    source = (PORTABLE + FAILING + last).replace("workloads=True", "**ALL_OPTIONS")
    output = run(f"ALL_OPTIONS = {options}\n{source}", "--informers-cluster=control-plane")
    assert "3 failed, 5 passed" in output
    assert re.search('Denied Kubernetes requests.*\npods is forbidden: User "jane" cannot list', output)
    assert "use the fake_cluster fixture" in output
    assert "Kubernetes requests, the last 1 of 1" in output
    assert "200 list /apis/coordination.k8s.io/v1/leases" in output


def test_a_failure_shows_the_last_requests(run):
    assert "200 GET /apis/coordination.k8s.io/v1/leases?limit=500" in run(FAILING)


def test_mistakes(run):
    assert "takes fake, control-plane or context:NAME" in run(FAILING, "--informers-cluster=staging")
    marked = "import pytest\n@pytest.mark.kube_cluster(workload=True)" + FAILING
    unfit = "\n@pytest.mark.kube_cluster(controllers=True)\ndef test_skipped(kube_cluster): pass"
    output = run(marked + unfit, "-rs")
    assert "takes only these keywords: workloads" in output
    assert "controllers needs --informers-cluster=control-plane" in output


def test_a_run_that_needs_no_cluster_imports_nothing_of_it(run):
    source = """
import sys

def test_unrelated(pytestconfig):
    assert pytestconfig.pluginmanager.has_plugin("informers")
    assert not {"informers", "kubernetes", "msgspec", "urllib3"} & set(sys.modules)
"""
    assert "1 passed" in run(source)


def test_the_mark_hands_converters_to_the_fake(run):
    source = """
import pytest
from tests.support.gadgets import definition, example_converter, gadget

@pytest.mark.kube_cluster(converters=[example_converter()])
def test_converted(kube_cluster, informer_factory):
    kube_cluster.apply([definition(), gadget(address="a:1")])
    assert informer_factory.list_once("gadgets.v2.example.com")[0].spec.port == 1
"""
    assert "1 passed" in run(source, PYTHONPATH=str(Path(__file__).parents[2]))


UNMET = """
import asyncio
from informers.conditions import exists

def test_informer(informer_factory):
    informer_factory.informer("pods").wait_until(exists, name="a", timeout=0.01)

def test_factory(informer_factory):
    informer_factory.wait_until(exists, "pod/a", timeout=0.01)

def test_future(informer_factory):
    informer_factory.informer("pods").inform_on_condition(bool).result(timeout=0.01)

def test_asyncio(informer_factory):
    asyncio.run(informer_factory.informer("pods").aio.wait_until(exists, name="a", timeout=0.01))

def test_factory_on_asyncio(informer_factory):
    asyncio.run(informer_factory.aio.wait_until(exists, "pod/a", timeout=0.01))
"""


def test_a_report_is_not_buried_under_the_librarys_frames(run):
    output = run(UNMET)
    assert output.count("E       informers.WaitTimeoutError: Timed out") == 5
    assert not re.search(r"informers/_\S+\.py:\d+: ?\w*$", output, re.MULTILINE)


OPERATOR = """
import pytest
from informers import conditions
from tests.support.gadgets import definition, gadget

definition = definition()
del definition["spec"]["conversion"]
INSTALLS, DEFINITIONS = [], [definition]

@pytest.fixture(scope="session")
def session_kube_cluster_options():
    return {"infrastructure": True}

@pytest.fixture(scope="session", autouse=True)
def operator(session_kube_cluster):
    INSTALLS.append(session_kube_cluster.apply(DEFINITIONS))

@pytest.mark.kube_cluster(cleanup=True, infrastructure=True)
@pytest.mark.parametrize("turn", [1, 2])
def test_uses_it(kube_cluster, session_kube_cluster, informer_factory, turn, pytestconfig):
    assert (kube_cluster, len(INSTALLS)) == (session_kube_cluster, 1)
    assert kube_cluster.url.startswith("https") == (pytestconfig.getoption("--informers-cluster") != "fake")
    informer_factory.wait_until(conditions.exists, kube_cluster.apply(gadget(address="a:1")))
    assert not kube_cluster.get("clusterrole/ours", missing_ok=True)
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole"}
    kube_cluster.apply(role | {"metadata": {"name": "ours"}})
    kube_cluster.apply(DEFINITIONS)  # they were there before the test, and stay

def test_the_definitions_are_still_those(kube_cluster):
    assert all(kube_cluster.get(each).metadata.uid == each.metadata.uid for each in INSTALLS[0])

@pytest.mark.kube_cluster(workloads=True)
def test_asks_for_more_than_it_has(kube_cluster):
    pass
"""


@pytest.mark.parametrize("target", ["fake", "control-plane"])
def test_an_operator_is_installed_once_and_tests_clean_up_after_themselves(run, target, request):
    if target == "control-plane":
        request.getfixturevalue("control_plane")  # skips where there is none
    output = run(OPERATOR, f"--informers-cluster={target}", PYTHONPATH=str(Path(__file__).parents[2]))
    assert "3 passed, 1 error" in output
    assert "Put it in the fixture session_kube_cluster_options" in output


def test_a_failure_shows_unready_objects_and_warnings_and_a_crashed_controller_is_one(run):
    source = (
        PORTABLE.partition("@pytest")[0]
        + """
import threading
from informers.testing._fake.controllers.deployments import Deployments

@pytest.mark.kube_cluster(workloads=True)
def test_fails(kube_cluster, informer_factory, kube_namespace):
    kube_cluster.kubelet.fail(logs="panic: no database")
    kube_cluster.apply(WEB)
    informer_factory.informer("pods").wait_until(conditions.crash_looping(restarts=1))
    about = {"kind": "Pod", "name": "a", "namespace": kube_namespace}
    for kind in ("Warning", "Normal"):
        event = {"type": kind, "reason": kind, "message": "full\\x1b[2J", "involvedObject": about}
        kube_cluster.apply({"apiVersion": "v1", "kind": "Event", "metadata": {"name": kind.lower()}, **event})
    assert False

@pytest.mark.kube_cluster(workloads=True)
def test_would_pass(kube_cluster, monkeypatch):
    called = threading.Event()
    monkeypatch.setattr(Deployments, "reconcile", lambda *_: called.set() or 1 / 0)
    kube_cluster.apply(WEB)
    called.wait()
"""
    )
    output = run(source)
    assert "2 failed" in output
    assert re.search(r"that are not ready.*\ndeployment/web: .*\npod/web-.*CrashLoopBackOff", output)
    assert re.search(r"Log of \S+ in pod/web-.*\npanic: no database", output)
    assert "pod/a: Warning: full\\x1b[2J" in output
    assert "pod/a: Normal" not in output
    assert "ZeroDivisionError" in output
    assert "A controller of FakeCluster crashed" in output
