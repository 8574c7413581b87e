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

from benchmarks import lone, mixed, partial, recording, report, workload
from benchmarks.direct import Direct
from benchmarks.report import GO_JSON, GO_PROTOBUF, LEAN, OFFICIAL, OURS
from informers.testing import ControlPlane

PLAIN = "informers, uncompressed"
# These are quick, and their ratios matter most, so they run more often.
CLOSE_RIVALS = [OURS, LEAN, GO_PROTOBUF]
# By server: the measure, and who takes part.
PLAN = {
    "real": [
        ("sync", [*CLOSE_RIVALS * 3, GO_JSON, "lightkube, list only", OFFICIAL]),
        ("wake_up", [OURS]),
    ],
    "replay": [
        ("updates", [OURS, OFFICIAL, PLAIN, GO_JSON]),
        ("awaited", [OURS]),
        ("updates", [OURS]),
        ("awaited", [OURS]),
        ("comparing", [OURS]),
        ("scans", [OURS, OFFICIAL]),
        ("other_scans", [OURS, OFFICIAL]),
        ("scan_by_key", [OURS, OFFICIAL]),
        ("by_field", [OURS]),
        ("every_field", [OURS, OFFICIAL]),
        ("relist", [OURS]),
    ],
    "mixed": [("updates", [OURS, PLAIN, OFFICIAL])],
    "large": [("lookups", [OURS]), ("scans", [OURS])],
}
QUICK_PLAN = {"real": [("sync", CLOSE_RIVALS * 3)], "replay": [("updates", [OURS, OFFICIAL])]}
LARGER_BY = 10


class Runner:
    def __init__(self, options, folder):
        self._options, self._folder = options, folder
        self._go = self._build_go()
        self.figures = defaultdict(list)

    def run(self, server, kubeconfig, count):
        # In turn, so that a slow minute of the machine's falls on all alike.
        for _ in range(self._options.runs):
            for measure, names in (QUICK_PLAN if self._options.quick else PLAN)[server]:
                for name in self._available(names):
                    self._measure(server, measure, name, kubeconfig, count)

    def run_lone_updates(self, kubeconfig, count):
        names = self._available(CLOSE_RIVALS)
        for _ in range(self._options.runs):
            # The server writes to them in order, and the first pays a little more.
            names = [*names[1:], names[0]]
            commands = {name: self._command("lone", name) for name in names}
            for name, figures in lone.measure(commands, kubeconfig, count).items():
                self._note("real", "lone", name, figures)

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
        command = [*self._command(measure, name), kubeconfig, str(count)]
        output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=900).stdout
        self._note(server, measure, name, json.loads(output))

    def _note(self, server, measure, name, figures):
        print(f"{server}, {measure}, {name}: {figures}", file=sys.stderr, flush=True)
        for figure, value in figures.items():
            self.figures[server, measure, name, figure].append(value)

    def _available(self, names):
        return [name for name in names if self._go or not name.startswith("client-go")]

    def _command(self, measure, name):
        if name.startswith("client-go"):
            return [self._go, measure, name.rpartition(" ")[2].lower()]
        return [sys.executable, "-m", "benchmarks.measures", measure, name]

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
    parser.add_argument("--pods", type=int, help="a multiple of 1,000, up to the default of 10,000")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--quick", action="store_true", help="only the headline ratios, on 3,000 pods")
    parser.add_argument("--chart", type=Path, help="write an SVG here")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder, count = Path(name), options.pods or (3000 if options.quick else 10_000)
        runner = Runner(options, folder)
        with recorded(workload, count, folder / "replay") as kubeconfig:
            runner.run("real", kubeconfig, count)
            parts = None if options.quick else partial.table(kubeconfig, count, options.runs)
            runner.run_lone_updates(kubeconfig, count)
        with runner.replaying("replay") as kubeconfig:
            runner.run("replay", kubeconfig, count)
        if not options.quick:
            with runner.replaying("replay", LARGER_BY) as kubeconfig:
                runner.run("large", kubeconfig, count * LARGER_BY)
            with recorded(mixed, count, folder / "mixed"):
                pass
            with runner.replaying("mixed") as kubeconfig:
                runner.run("mixed", kubeconfig, count)
    medians = {key: statistics.median(values) for key, values in runner.figures.items()}
    print(report.headlines(medians))
    if not options.quick:
        print("", report.tables(medians, LARGER_BY), "", parts, sep="\n")
    if options.chart:
        options.chart.write_text(report.chart(medians, count))


if __name__ == "__main__":
    main()
