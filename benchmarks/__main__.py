"""Runs every contender, each in a process of its own, and prints the tables of docs/performance.md."""

import argparse
import contextlib
import json
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks import mixed, recording, report, workload
from benchmarks.direct import Direct
from informers.testing import ControlPlane

OURS, PLAIN, OFFICIAL = "informers", "informers, uncompressed", "kubernetes.informer"
GO_JSON, GO_PROTOBUF = "client-go, JSON", "client-go, protobuf"
# By server: the measure, and who takes part.
PLAN = {
    "real": [
        # The first two are quick, and the server's share of their time varies most, so they run more often.
        ("sync", [*[OURS, "floor"] * 3, OFFICIAL, "lightkube, list only", GO_JSON, GO_PROTOBUF]),
        ("wake_up", [OURS]),
    ],
    "replay": [
        ("updates", [OURS, OFFICIAL, PLAIN, GO_JSON]),
        ("awaited", [OURS]),
        ("updates", [OURS]),
        ("awaited", [OURS]),
        ("comparing", [OURS]),
        ("paced", [OURS, OFFICIAL]),
        ("every_field", [OURS, OFFICIAL]),
        ("relist", [OURS]),
    ],
    "mixed": [("updates", [OURS, PLAIN, OFFICIAL])],
    "large": [("lookups", [OURS])],
}
LARGER_BY = 10


class Runner:
    def __init__(self, options, folder):
        self._options, self._folder = options, folder
        self._go = self._build_go()
        self.figures = defaultdict(list)

    def run(self, server, kubeconfig, count):
        # In turn, so that a slow minute of the machine's falls on all alike.
        for _ in range(self._options.runs):
            for measure, names in PLAN[server]:
                for name in names:
                    if self._go or not name.startswith("client-go"):
                        self._measure(server, measure, name, kubeconfig, count)

    @contextlib.contextmanager
    def replaying(self, name, copies=1):
        kubeconfig = self._folder / "kubeconfig"
        command = [sys.executable, "-m", "benchmarks.replay", self._folder / name, str(copies), kubeconfig]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as server:
            try:
                assert server.stdout.readline() == b"ready\n"
                yield kubeconfig
            finally:
                server.kill()

    def _measure(self, server, measure, name, kubeconfig, count):
        if server != "real":
            Direct(kubeconfig).send("POST", "/reset")
        command = [sys.executable, "-m", "benchmarks.measures", measure, name]
        if name.startswith("client-go"):
            command = [self._go, measure, name.rpartition(" ")[2].lower()]
        output = subprocess.run(
            [*command, kubeconfig, str(count)], stdout=subprocess.PIPE, check=True, timeout=900
        ).stdout
        print(f"{server}, {measure}, {name}: {output.decode().strip()}", file=sys.stderr, flush=True)
        for figure, value in json.loads(output).items():
            self.figures[server, measure, name, figure].append(value)

    def _build_go(self):
        if shutil.which("go") is None:
            print("There is no go on PATH, so client-go is left out.", file=sys.stderr)
            return None
        source = shutil.copytree(Path(__file__).parent / "client_go", self._folder / "client_go")
        subprocess.run(["go", "mod", "tidy"], cwd=source, check=False)  # there is nothing to do with a GOPATH
        subprocess.run(["go", "build", "-o", "main", "."], cwd=source, check=True)
        return source / "main"


@contextlib.contextmanager
def recorded(shape, count, folder):
    with ControlPlane() as plane:
        print(f"Creating {count:,} pods of {shape.__name__}...", file=sys.stderr, flush=True)
        recording.load(Direct(plane.kubeconfig), shape, count)
        recording.record(Direct(plane.kubeconfig), shape, count, folder)
        yield plane.kubeconfig


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pods", type=int, default=10_000, help="a multiple of 1,000, up to 10,000")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--chart", type=Path, help="write an SVG here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), options.pods
        runner = Runner(options, folder)
        with recorded(workload, count, folder / "replay") as kubeconfig:
            runner.run("real", kubeconfig, count)
        with runner.replaying("replay") as kubeconfig:
            runner.run("replay", kubeconfig, count)
        with runner.replaying("replay", LARGER_BY) as kubeconfig:
            runner.run("large", kubeconfig, count * LARGER_BY)
        with recorded(mixed, count, folder / "mixed"):
            pass
        with runner.replaying("mixed") as kubeconfig:
            runner.run("mixed", kubeconfig, count)
    medians = {key: statistics.median(values) for key, values in runner.figures.items()}
    print(report.tables(medians, LARGER_BY))
    if options.chart:
        options.chart.write_text(report.chart(medians, count))


if __name__ == "__main__":
    main()
