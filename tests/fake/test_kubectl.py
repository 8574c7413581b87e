"""kubectl, unmodified, against the fake."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from informers import InformerFactory
from informers.conditions import exists, ready

DATA = Path(__file__).parents[1] / "data"
SHOP = (DATA / "shop.yaml").read_text()

pytestmark = pytest.mark.kube_cluster(workloads=True)


@pytest.fixture
def kubectl(kubectl_program, fake_cluster):
    def run(line, *more, stdin=None, fails=False):
        done = subprocess.run(
            [kubectl_program, *line.split(), *more], input=stdin, capture_output=True, text=True
        )
        assert bool(done.returncode) == fails, done.stderr
        assert fails or done.stderr == ""
        return done.stderr if fails else done.stdout

    return run


def rows(table):
    return [line.split() for line in table.splitlines()]


def test_a_deployment_from_apply_to_delete(kubectl):
    assert kubectl("apply -f -", stdin=SHOP) == "deployment.apps/web created\nservice/web created\n"
    assert kubectl("apply -f -", stdin=SHOP).count("unchanged") == 2
    assert "successfully rolled out" in kubectl("rollout status deploy/web --timeout=60s")
    assert [row[:4] for row in rows(kubectl("get deploy"))] == [
        ["NAME", "READY", "UP-TO-DATE", "AVAILABLE"],
        ["web", "2/2", "2", "2"],
    ]
    assert {tuple(row[1:3]) for row in rows(kubectl("get pods --no-headers -l app=web"))} == {
        ("1/1", "Running")
    }
    assert "replicaset.apps/web-" in kubectl("get all")

    kubectl("set image deploy/web main=shop/web:2")
    kubectl("scale deploy/web --replicas=3")
    kubectl("scale deploy/web --current-replicas=3 --replicas=4")
    kubectl("rollout status deploy/web --timeout=60s")
    kubectl("wait deploy/web --for=jsonpath={.status.readyReplicas}=4 --timeout=60s")
    kubectl("wait deploy/web --for=condition=Available --timeout=60s")
    kubectl("rollout undo deploy/web")
    assert kubectl("get deploy/web -o jsonpath={.spec.template.spec.containers[0].image}") == "shop/web:1"

    kubectl("delete deploy/web --cascade=foreground --timeout=60s")
    assert kubectl("get deploy,rs,pods -o name") == ""


def test_apply_merges_with_what_others_set_and_removes_what_it_had(kubectl):
    kubectl("apply -f -", stdin=SHOP)
    sidecar = {"spec": {"template": {"spec": {"containers": [{"name": "side", "image": "side:1"}]}}}}
    kubectl("patch deploy/web -p", json.dumps(sidecar))
    kubectl("patch deploy/web --type=merge -p", '{"spec": {"minReadySeconds": 1}}')
    kubectl(
        "patch deploy/web --type=json -p",
        '[{"op": "add", "path": "/metadata/labels/tier", "value": "front"}]',
    )
    assert "configured" in kubectl("apply -f -", stdin=SHOP.replace("GREETING", "HELLO"))
    web = json.loads(kubectl("get deploy/web -o json"))
    variables = {
        each["name"]: [variable["name"] for variable in each.get("env", ())]
        for each in web["spec"]["template"]["spec"]["containers"]
    }
    assert variables == {"main": ["HELLO"], "side": []}
    assert (web["spec"]["minReadySeconds"], web["metadata"]["labels"]["tier"]) == (1, "front")

    kubectl("apply --server-side -f -", stdin=SHOP.replace("GREETING", "HELLO").replace("web:1", "web:2"))
    kubectl("scale deploy/web --replicas=5")
    assert ".spec.replicas" in kubectl("apply --server-side -f -", stdin=SHOP, fails=True)


def test_apply_validates(kubectl):
    assert 'unknown field "spec.replica"' in kubectl(
        "apply -f -", stdin=SHOP.replace("replicas", "replica"), fails=True
    )
    assert "does not match template" in kubectl(
        "apply -f -", stdin=SHOP.replace("app: web\n  template", "app: db\n  template"), fails=True
    )
    listed = {"apiVersion": "v1", "kind": "List", "items": list(yaml.safe_load_all(SHOP))}
    assert "deployment.apps/web created (server dry run)" in kubectl(
        "apply --dry-run=server -f -", stdin=json.dumps(listed)
    )
    assert kubectl("get deploy -o name") == ""


def test_custom_resources(kubectl):
    kubectl("apply -f", DATA / "definitions.yaml")
    kubectl("wait --for=condition=Established crd --all")
    widget = "{apiVersion: twins.example.com/v1, kind: Widget, metadata: {name: a}, spec: {colour: red}}"
    kubectl("apply -f -", stdin=f"---\n{widget}")
    kubectl("apply -f -", stdin=f"---\n{widget.replace('red', 'blue')}")
    kubectl("scale wdg/a --replicas=3")
    assert rows(kubectl("get twins")) == [["NAME", "COLOUR", "READY"], ["a", "blue"]]
    assert "colour" in kubectl("explain widget.spec")
    kubectl("delete -f", DATA / "definitions.yaml")


def test_commands_that_send_protobuf(kubectl):
    kubectl("create namespace shop")
    kubectl("create -n shop secret generic login --from-literal=word=open")
    kubectl("create -n shop service clusterip web --tcp=80:http")
    kubectl("create -n shop deployment web --image=web:1 --replicas=2 --port=80")
    kubectl("rollout status -n shop deploy/web --timeout=60s")
    assert kubectl("get -n shop secret/login -o jsonpath={.data.word}") == "b3Blbg=="
    assert kubectl("get -n shop svc/web -o jsonpath={.spec.ports[0].targetPort}") == "http"
    assert "Replicas:" in kubectl("describe -n shop deploy/web")
    kubectl("delete namespace shop --timeout=60s")
    assert "v1.34" in kubectl("version")


def test_drain_stops_at_a_disruption_budget(kubectl, kubectl_program, fake_cluster, informer_factory):
    informer_factory.wait_until(ready, fake_cluster.apply(SHOP))
    kubectl("create pdb web --selector=app=web --min-available=2")
    kubectl("wait pdb/web --for=jsonpath={.status.currentHealthy}=2 --timeout=60s")
    pods = kubectl("get pods -o name")
    with subprocess.Popen([kubectl_program, "drain", "worker-1"], stderr=subprocess.PIPE, text=True) as drain:
        refusal = drain.stderr.readline()
        drain.kill()  # it would try again and again
    assert "would violate the pod's disruption budget" in refusal
    kubectl("patch pdb/web -p", '{"spec": {"minAvailable": 1}}')
    kubectl("wait pdb/web --for=jsonpath={.status.disruptionsAllowed}=1 --timeout=60s")
    assert kubectl("get pods -o name") == pods
    assert "evicted" in kubectl("drain worker-1 --timeout=60s")
    informer_factory.informer("pods").wait_until(lambda pod: pod.spec.node_name == "worker-2", count=2)


def test_get_follows_changes(kubectl_program, fake_cluster):
    with subprocess.Popen(
        [kubectl_program, "get", "pods", "-w"], stdout=subprocess.PIPE, text=True
    ) as watcher:
        try:
            fake_cluster.requests.wait_for("watch", "pods", timeout=60)
            fake_cluster.apply(SHOP)
            assert next(watcher.stdout).split()[:3] == ["NAME", "READY", "STATUS"]
            assert any(line.split()[1:3] == ["1/1", "Running"] for line in watcher.stdout)
        finally:
            watcher.kill()


def test_the_command_serves_one_until_it_is_told_to_stop():
    command = [sys.executable, "-m", "informers", "fake", "--workloads", "-v", "-f", DATA / "shop.yaml"]
    command.append("--skip-webhooks")
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as server:
        try:
            kubeconfig = server.stdout.readline().strip().removeprefix("export KUBECONFIG=")
            with InformerFactory(kubeconfig=kubeconfig) as factory:
                factory.informer("pods").wait_until(ready, count=2)
                factory.wait_until(exists, "endpoints/web")
        finally:
            server.send_signal(signal.SIGTERM)
        assert "200 GET /api/v1/pods" in server.stderr.read()
    assert (server.returncode, os.path.exists(kubeconfig)) == (0, False)
