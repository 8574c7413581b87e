"""The cost of syncing pods from a real kube-apiserver over TLS, beside the official informer."""

import argparse
import json
import statistics
import subprocess
import sys

from benchmarks import workload
from benchmarks.contenders import CONTENDERS
from informers.testing import ControlPlane

COLUMNS = {"cpu": "CPU s", "wall": "wall s", "memory": "memory MB"}


def run(name, kubeconfig, count):
    command = [sys.executable, "-m", "benchmarks.contenders", name, kubeconfig, str(count)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=900).stdout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=10_000)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    with ControlPlane() as plane:
        kubeconfig = str(plane.kubeconfig)
        print(f"Creating {options.pods:,} pods...", flush=True)
        workload.load(kubeconfig, options.pods)
        rounds = [
            {name: run(name, kubeconfig, options.pods) for name in CONTENDERS} for _ in range(options.runs)
        ]
    medians = {
        name: [statistics.median(results[name][column] for results in rounds) for column in COLUMNS]
        for name in CONTENDERS
    }
    ratios = [
        theirs / ours
        for ours, theirs in zip(medians["informers"], medians["kubernetes.informer"], strict=True)
    ]
    print(f"{f'median of {options.runs}':<22}" + "".join(f"{title:>12}" for title in COLUMNS.values()))
    for name, figures in (medians | {"ratio": ratios}).items():
        print(f"{name:<22}" + "".join(f"{figure:>12.2f}" for figure in figures))


if __name__ == "__main__":
    main()
