"""Fills a real server with a workload, and records what it sends: every pod, and one update of each."""

import itertools
from concurrent.futures import ThreadPoolExecutor

from benchmarks.workload import NAMESPACES


def path_of(pod):
    return f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}"


def set_status(direct, pod, status):
    direct.send("PATCH", f"{path_of(pod)}/status?fieldManager=kubelet", {"status": status})


def load(direct, workload, count):
    def create(index):
        pod = workload.pod(index)
        direct.send("POST", path_of(pod).rpartition("/")[0] + "?fieldManager=kube-controller-manager", pod)
        set_status(direct, pod, workload.status(index))

    for number in range(NAMESPACES):
        direct.send("POST", "/api/v1/namespaces", {"metadata": {"name": f"team-{number}"}})
    pods = map(workload.pod, range(count))
    for place, name in {
        (pod["metadata"]["namespace"], pod["spec"].get("serviceAccountName")) for pod in pods
    }:
        if name:
            direct.send("POST", f"/api/v1/namespaces/{place}/serviceaccounts", {"metadata": {"name": name}})
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(create, range(count)))


def record(direct, workload, count, folder):
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "items").open("wb") as items:
        for page in direct.pages():
            items.writelines(bytes(item) + b"\n" for item in page.items)
    events = direct.watch("/api/v1/pods", page.metadata["resourceVersion"])
    with ThreadPoolExecutor(3) as pool, (folder / "events").open("wb") as file:
        writes = pool.map(
            lambda index: set_status(direct, workload.pod(index), {"message": "updated"}), range(count)
        )
        file.writelines(itertools.islice(events, count))
        list(writes)
