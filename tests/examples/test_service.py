"""The example service under uvicorn, with no more rights than its manifest gives it."""

import functools
import subprocess
from pathlib import Path

import pytest

from tests.support.cluster import write_kubeconfig
from tests.support.observe import eventually
from tests.support.owners import Family
from tests.support.web import serving

EXAMPLE = Path(__file__).parents[2] / "examples/service"


@pytest.fixture
def serve(server, cluster, proxy, tmp_path):
    server.apply(EXAMPLE / "manifest.yaml", namespace=cluster.namespace)
    cluster.await_right(f"system:serviceaccount:{cluster.namespace}:pods-by-node", "list", "pods")
    token = cluster.token_for("pods-by-node")
    kubeconfig = write_kubeconfig(tmp_path / "config", {"server": proxy.url}, {"token": token})
    return functools.partial(
        serving, "uvicorn", "service:app", folder=EXAMPLE, KUBECONFIG=kubeconfig, GRACE=0
    )


def test_it_answers_follows_and_reports_an_outage(serve, cluster, proxy):
    def pods_on(node):
        return [(pod["name"], pod["phase"]) for pod in service.get(f"/nodes/{node}/pods").json()]

    cluster.create_pod("a", nodeName="worker-1")
    cluster.create_pod("b", nodeName="worker-2")
    with serve(NAMESPACES=cluster.namespace) as service:
        assert (pods_on("worker-1"), service.get("/healthz").status) == ([("a", "Pending")], 200)
        cluster.set_status("a", phase="Running")
        eventually(lambda: pods_on("worker-1") == [("a", "Running")])
        labels = f'resource="pods",resource_namespace="{cluster.namespace}",selector="",shard=""'
        assert f"informers_objects{{{labels}}} 2.0" in service.get("/metrics").data.decode()
        with proxy.down():
            eventually(lambda: service.get("/healthz").status == 503)
            assert pods_on("worker-2") == [("b", "Pending")]
        eventually(lambda: service.get("/healthz").status == 200)


def test_it_sums_the_cpu_of_each_workload_on_a_node(serve, cluster, proxy):
    family = Family(cluster)
    web = family.workload(
        "ReplicaSet", "web-1", family.workload("Deployment", "web", cluster.create("forbidden"))
    )
    for name, cpu, owner in (("a", "250m", web), ("b", "1", web), ("alone", None, None)):
        container = {"name": "main", "image": "web:1", "resources": {"requests": {"cpu": cpu} if cpu else {}}}
        family.create("v1", "Pod", name, owner, {"nodeName": "worker-1", "containers": [container]})
    with serve(NAMESPACES=cluster.namespace) as service:
        assert service.get("/healthz").status == 200
        assert any("/deployments" in each.target for each in proxy.seen("list"))
        expected = {f"{cluster.namespace}/deployment/web": 1.25, f"{cluster.namespace}/pod/alone": 0}
        assert service.get("/nodes/worker-1/workloads").json() == expected


def test_a_namespace_without_its_role_stops_the_start_by_name(serve, cluster):
    with serve(NAMESPACES=f"{cluster.namespace},kube-system", stderr=subprocess.PIPE) as service:
        assert "Cannot list pods in kube-system: 403 Forbidden" in service.process.stderr.read()
        assert service.process.wait() != 0
