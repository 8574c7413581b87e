"""One measure of one contender, in a process of its own. It prints JSON, in seconds and MB.

python -m benchmarks.measures MEASURE CONTENDER KUBECONFIG COUNT [UPDATES]
"""

import gc
import json
import os
import statistics
import subprocess
import sys
import threading
import time
import timeit
from collections import deque
from datetime import datetime
from pathlib import Path
from subprocess import PIPE

import psutil
from kubernetes import client

from benchmarks import workload
from benchmarks.contenders import CONTENDERS, Official
from benchmarks.direct import Direct
from benchmarks.scans import SCANS

PATIENCE = 600
PENDING_WAITS = 1000
WAKE_UPS = 200


def resident():
    gc.collect()
    return psutil.Process().memory_info().rss / 1e6


def peak_resident():
    return int(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


def cpu_of(work):
    start = time.process_time()
    work()
    return time.process_time() - start


def time_of(statement, **names):
    """For one run of it, in the best of five rounds."""
    timer = timeit.Timer(statement, globals=names)
    number = max(timer.autorange()[0] // 4, 1)
    return min(timer.repeat(5, number)) / number


def until(condition):
    while not condition():
        time.sleep(0.01)


class Trial:
    """Every measure starts with a sync."""

    def __init__(self, name, kubeconfig, count):
        self.kubeconfig, self.count, self.direct = kubeconfig, count, Direct(kubeconfig)
        self.contender = CONTENDERS[name](kubeconfig)
        client.V1PodList  # noqa: B018 (importing the models is part of nobody's sync)
        self.empty, began = resident(), time.perf_counter()
        cpu = cpu_of(lambda: self.contender.sync(count))
        self.synced = {"cpu": cpu, "wall": time.perf_counter() - began, "memory": resident() - self.empty}

    def sync(self):
        if self.contender.all:
            pods = self.contender.all()
            assert (len(pods), {pod.status.phase for pod in pods}) == (self.count, {"Running"})
        return {}

    def lookups(self):
        contender = self.contender
        pod = contender.select()[0]
        key, lock, plain = (
            f"{pod.metadata.namespace}/{pod.metadata.name}",
            threading.Lock(),
            dict.fromkeys(range(self.count)),
        )

        def locked_lookup(key):
            with lock:
                return plain.get(key)

        assert contender.get(key) is pod
        assert len(contender.select()) == sum(
            each.metadata.labels["app"] == "app-7" for each in contender.all()
        )
        return {
            "select": time_of("select()", select=contender.select),
            "get": time_of("get(key)", get=contender.get, key=key),
            "field": time_of("pod.status.phase", pod=pod),
            "locked": time_of("get(7)", get=locked_lookup),
        }

    def updates(self):
        """Looks objects up, reads each one, and has each one updated."""
        figures = self.lookups() | {"one_field": cpu_of(self.sync) / self.count}
        figures["update"] = self._cost_of_updates(self.count)
        return figures | {"memory_used": resident() - self.empty}

    def lone(self, updates):
        """Somebody else writes, once all contenders have said that they are ready."""
        done = self._handle_updates(int(updates))
        print("ready", flush=True)
        input()
        return {"update": cpu_of(done) / int(updates)}

    def comparing(self):
        """A handler that takes none of the shortcuts."""
        return {
            "update": self._cost_of_updates(
                self.count, read=lambda old, new: old.spec.containers == new.spec.containers
            )
        }

    def awaited(self):
        """Each wait is for a pod that exists, reads its status, and is woken by its update."""
        pods, threads, judged = self.contender.pods, threading.active_count(), []
        names = [pod.metadata.name for pod in pods.list()[:: self.count // PENDING_WAITS]]
        futures = [
            pods.inform_on_condition(lambda items: judged.append(items[0].status.phase), name=name)
            for name in names
        ]
        until(lambda: len(judged) == PENDING_WAITS)
        cost = (
            self._cost_of_updates(self.count)
            + cpu_of(lambda: until(lambda: len(judged) == 2 * PENDING_WAITS)) / self.count
        )
        assert not any(future.done() for future in futures)
        return {"update": cost, "threads": threading.active_count() - threads}

    def scans(self):
        """Two scans, the memory after them, and the first again with 1% of the pods changing each time."""
        figures = self._scans("requests", "metadata") | {"memory_scanned": resident() - self.empty}
        updates, step, passes = [], self.count // 100, []
        self.contender.on_update(lambda *_: updates.append(None))
        for played in range(step, 9 * step, step):
            self.direct.send("POST", f"/play?count={step}")
            until(lambda played=played: len(updates) == played)
            passes.append(self._pass("requests"))
        return figures | {"changing": statistics.median(passes[2:])}

    def other_scans(self):
        return self._scans("labels", "conditions")

    def scan_by_key(self):
        return self._scans("requests_by_key")

    def by_field(self):
        pods, selector = self.contender.pods, "spec.nodeName=node-1"
        pods.add_index("node", "spec.nodeName")
        assert pods.list(field_selector=selector) == pods.by_index("node", "node-1") != []
        return {
            "selector": time_of("pods.list(field_selector=selector)", pods=pods, selector=selector),
            "index": time_of("pods.by_index('node', 'node-1')", pods=pods),
        }

    def every_field(self):
        def read(value):
            if isinstance(value, list | dict):
                for item in value.values() if isinstance(value, dict) else value:
                    read(item)
            elif not isinstance(value, str | int | float | datetime | None):
                for name in names_in(value):
                    read(getattr(value, name))

        def names_in(value):
            """Those that are set. Both contenders read by the models' attribute names."""
            if hasattr(type(value), "attribute_map"):
                return value.model_fields_set if hasattr(value, "model_fields_set") else value.attribute_map
            return [attributes.get(wire, wire) for wire in value]

        models = [getattr(client, name) for name in dir(client) if name.startswith("V1")]
        attributes = {
            wire: name for model in models for name, wire in getattr(model, "attribute_map", {}).items()
        }
        pods = self.contender.all()
        some = pods[:2000]
        return {
            "every_field": cpu_of(lambda: read(pods)) / self.count,
            "as_dicts": cpu_of(lambda: [read(pod.to_dict()) for pod in some]) / len(some),
        }

    def relist(self):
        """With a tenth of the pods changed, and a thread that looks one up all the while."""
        pods, steady = self.contender.pods, resident() - self.empty
        key, stalls = "{0.namespace}/{0.name}".format(pods.list()[0].metadata), []
        before = {id(pod) for pod in pods.list()}
        Path("/proc/self/clear_refs").write_text("5")  # resets the peak
        version = pods.status.resource_version
        self.direct.send("POST", f"/expire?count={self.count // 10}")
        while pods.status.resource_version == version:
            began = time.perf_counter()
            time.sleep(0.001)
            pods.get(key)
            stalls.append(time.perf_counter() - began - 0.001)
        peak = peak_resident()
        reused = sum(id(pod) in before for pod in pods.list()) / self.count
        return {
            "steady": steady,
            "peak": peak - self.empty,
            "reused": reused,
            "stall": max(stalls),
            "usual_stall": statistics.median(stalls),
        }

    def wake_up(self):
        """From the start of a write until a wait returns, and until a bare watch has the event's line."""
        pods, metadata = self.contender.pods, workload.pod(0)["metadata"]
        watcher, writer = (
            subprocess.Popen(
                [sys.executable, "-m", "benchmarks.bystanders", *arguments],
                stdin=PIPE,
                stdout=PIPE,
                text=True,
            )
            for arguments in (
                ("watch", self.kubeconfig, pods.status.resource_version),
                ("write", self.kubeconfig),
            )
        )

        def delays(mark):
            def is_written(pod):
                if not asked:
                    asked.append(print(mark, file=writer.stdin, flush=True))
                return pod.status.message == mark

            asked = []
            pods.wait_until(is_written, name=metadata["name"], namespace=metadata["namespace"])
            woken, began = time.monotonic(), float(writer.stdout.readline())
            return woken - began, float(watcher.stdout.readline()) - began

        waits, watches = zip(*(delays(os.urandom(8).hex()) for _ in range(WAKE_UPS)), strict=True)
        watcher.kill(), writer.kill()
        return {"wait": statistics.median(waits), "bare": statistics.median(watches)}

    def _pass(self, name):
        ours, official = SCANS[name]
        read = official if isinstance(self.contender, Official) else ours
        return cpu_of(lambda: deque(map(read, self.contender.all()), maxlen=0)) / self.count

    def _scans(self, *names):
        figures = {}
        for name in names:
            first, second, *later = (self._pass(name) for _ in range(7))
            figures |= {f"{name} 1": first, f"{name} 2": second, f"{name} 3": statistics.median(later)}
        return figures

    def _handle_updates(self, count, read=None):
        """Returns a function that waits for them."""
        phases, done = [], threading.Event()

        def handler(new, old=None):
            assert read is None or read(old, new)
            phases.append(new.status.phase)
            if len(phases) == count:
                done.set()

        def wait():
            done.wait(PATIENCE)
            assert phases == ["Running"] * count

        self.contender.on_update(handler)
        return wait

    def _cost_of_updates(self, count, read=None):
        done = self._handle_updates(count, read)
        self.direct.send("POST", "/play?count=0")  # its handshake is nobody's cost
        return cpu_of(lambda: (self.direct.send("POST", f"/play?count={count}"), done())) / count


if __name__ == "__main__":
    trial = Trial(sys.argv[2], sys.argv[3], int(sys.argv[4]))
    print(json.dumps(trial.synced | getattr(trial, sys.argv[1])(*sys.argv[5:])), flush=True)
    os._exit(0)  # the official informer can hang in stop()
