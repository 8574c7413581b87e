"""What owners, owned_by and selecting cost as the cache grows: python -m benchmarks.relations"""

import json
import statistics
import tempfile
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import workload
from informers import InformerFactory
from tests.support.cluster import write_kubeconfig

REPLICAS = 10
CALLS = 500


def item(kind, number, owner=None, body=None):
    """Each Deployment has a ReplicaSet, a Service and ten pods, and all are in one namespace."""
    body, app = body or {}, number // REPLICAS if kind == "Pod" else number
    owners = (
        [{"apiVersion": "apps/v1", "kind": owner, "controller": True, **identity(owner, app)}]
        if owner
        else []
    )
    metadata = {"namespace": "shop", "resourceVersion": "1", "labels": {"app": f"app-{app}", "tier": "web"}}
    metadata |= identity(kind, number) | {"ownerReferences": owners}
    return body | {"metadata": body.get("metadata", {}) | metadata}


def identity(kind, number):
    return {"name": f"{kind.lower()}-{number}", "uid": f"{kind}-{number}"}


def lists(count):
    apps = range(count // REPLICAS)
    items = {
        "pods": [item("Pod", each, "ReplicaSet", workload.pod(each)) for each in range(count)],
        "replicasets": [item("ReplicaSet", each, "Deployment") for each in apps],
        "deployments": [item("Deployment", each) for each in apps],
        "services": [
            item("Service", each, body={"spec": {"selector": {"app": f"app-{each}", "tier": "web"}}})
            for each in apps
        ],
    }
    return {
        plural: json.dumps({"metadata": {"resourceVersion": "1"}, "items": each}).encode()
        for plural, each in items.items()
    }


class Handler(BaseHTTPRequestHandler):
    """Answers each list in one page, and keeps each watch silent."""

    def do_GET(self):
        address = urlsplit(self.path)
        self.send_response(200)
        self.end_headers()
        if "watch=" in address.query:
            self.rfile.read()
        else:
            self.wfile.write(self.server.lists[address.path.rpartition("/")[2]])

    def log_message(self, *_):
        pass


def measure(kubeconfig, count):
    with InformerFactory(kubeconfig=kubeconfig) as factory:
        pods, services = factory.informer("pods"), factory.informer("services")
        sample = pods.list(timeout=None)[:: count // CALLS]
        for name, call, subjects, size in (
            ("owners", pods.owners, lambda: sample, 2),
            ("owned_by", pods.owned_by, lambda: [pods.owners(each)[-1] for each in sample], REPLICAS),
            ("selecting", services.selecting, lambda: sample, 1),
        ):
            times = []
            for subject in subjects():
                start = time.perf_counter()
                assert len(call(subject)) == size
                times.append(time.perf_counter() - start)
            typical = statistics.median(times) * 1e6
            print(f"{count:>7,} pods  {name:<9}  first call {times[0]:5.2f} s, then {typical:4.0f} µs")


def main():
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory() as folder:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        kubeconfig = write_kubeconfig(
            Path(folder, "config"), {"server": f"http://127.0.0.1:{server.server_port}"}
        )
        for count in (10_000, 100_000):
            server.lists = lists(count)
            measure(kubeconfig, count)
        server.shutdown()


if __name__ == "__main__":
    main()
