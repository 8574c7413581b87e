"""Caches that hold part of the pods, or part of each. Each runs in a process of its own, on a real server."""

import json
import statistics
import subprocess
import sys
import tracemalloc

from benchmarks import recording, workload
from benchmarks.direct import Direct
from benchmarks.measures import cpu_of, resident
from informers import InformerFactory, Shard
from informers.testing import ControlPlane

PODS, SHARDS, RUNS = 10_000, 4, 3
OPTIONS = {
    "whole": {},
    **{f"shard {index} of {SHARDS}": {"shard": Shard(index, SHARDS)} for index in range(SHARDS)},
    "metadata_only": {"metadata_only": True},
    "drop managedFields": {"drop": ["metadata.managedFields"]},
    "keep node and phase": {"keep": ["spec.nodeName", "status.phase"]},
}


def hold(kubeconfig, name, traced):
    with InformerFactory(kubeconfig=kubeconfig) as factory:
        factory.informer("pods", namespace="none", keep="spec").wait_for_sync()  # for the imports, and TLS
        if traced:
            tracemalloc.start()
        empty, held = resident(), []
        cpu = cpu_of(
            lambda: held.append(factory.informer("pods", **OPTIONS[name])) or factory.wait_for_sync()
        )
        figures = {
            "cpu": cpu,
            "resident": resident() - empty,
            "held": tracemalloc.get_traced_memory()[0] / 1e6,
        }
        print(json.dumps(figures | {"uids": [pod.metadata.uid for pod in held[0].list()]}))


def measure(kubeconfig, name, traced=False):
    command = [sys.executable, "-m", "benchmarks.partial", kubeconfig, name, "traced" * traced]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main():
    with ControlPlane() as plane:
        recording.load(Direct(plane.kubeconfig), workload, PODS)
        print("| | Pods | Sync CPU s | Held MB | Resident MB |\n|---|---|---|---|---|")
        uids = {}
        for name in OPTIONS:
            runs = [measure(plane.kubeconfig, name) for _ in range(RUNS)]
            cpu, memory = (statistics.median(run[figure] for run in runs) for figure in ("cpu", "resident"))
            held, uids[name] = measure(plane.kubeconfig, name, traced=True)["held"], runs[0]["uids"]
            print(f"| {name} | {len(uids[name]):,} | {cpu:.2f} | {held:.1f} | {memory:.1f} |", flush=True)
    in_shards = [uid for name in OPTIONS if name.startswith("shard") for uid in uids[name]]
    assert sorted(in_shards) == sorted(uids["whole"]), "the shards do not add up"
    assert len(in_shards) == PODS


if __name__ == "__main__":
    hold(*sys.argv[1:]) if sys.argv[1:] else main()
