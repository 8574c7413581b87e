"""`informers wait` and `kubectl wait` on a Deployment that is ready, from start to exit."""

import os
import resource
import statistics
import subprocess
import sys
import time
from pathlib import Path

from informers.testing import ControlPlane

RUNS = 15
LABELS = {"app": "web"}
POD = {"metadata": {"labels": LABELS}, "spec": {"containers": [{"name": "web", "image": "web"}]}}
DEPLOYMENT = {
    "apiVersion": "apps/v1",
    "kind": "Deployment",
    "metadata": {"name": "web"},
    "spec": {"selector": {"matchLabels": LABELS}, "template": POD},
}


def children_cpu():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def measure(command, environment):
    began, cpu = time.perf_counter(), children_cpu()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - began, children_cpu() - cpu


def main():
    kubectl = Path(os.environ["KUBEBUILDER_ASSETS"], "kubectl")
    commands = {
        "informers wait": [sys.executable, "-m", "informers", "wait", "deployment/web"],
        "kubectl wait": [kubectl, "wait", "deployment/web", "--for=condition=Available"],
    }
    with ControlPlane(workloads=True) as plane:
        plane.apply([DEPLOYMENT])
        environment = os.environ | {"KUBECONFIG": str(plane.kubeconfig), "PYTHONDONTWRITEBYTECODE": ""}
        environment["KUBECACHEDIR"] = str(Path(plane.kubeconfig).with_name("cache"))
        # The first round fills kubectl's cache of discovery, and compiles our bytecode.
        _, *rounds = ([measure(each, environment) for each in commands.values()] for _ in range(RUNS + 1))
    print("| From start to exit | Seconds | CPU seconds |\n|---|---|---|")
    for name, runs in zip(commands, zip(*rounds, strict=True), strict=True):
        wall, cpu = map(statistics.median, zip(*runs, strict=True))
        print(f"| `{name}` | {wall:.3f} | {cpu:.3f} |")


if __name__ == "__main__":
    main()
