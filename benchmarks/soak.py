"""Random faults between a real kube-apiserver and a busy client, for a bounded time.

After each round the faults stop and the client is compared with the server. Exits 1 on any divergence,
or if the client's memory, threads or sockets grow.
"""

import argparse
import collections
import contextlib
import multiprocessing
import random
import statistics
import sys
import tempfile
import time
from pathlib import Path

from benchmarks import soak_client
from tests.support.cluster import Cluster, write_kubeconfig
from tests.support.observe import in_background
from tests.support.planes import UNCACHED, OperatedPlane
from tests.support.proxy import Proxy, status_body

OBJECTS = 500
NAMESPACES = 6
ROUND_SECONDS = 10
WRITES_PER_SECOND = 100
# Between the second quarter of the run, when caches have filled, and the last.
ALLOWED_GROWTH = {"memory_mb": 5, "blocks": 3000, "threads": 2, "sockets": 2}


class Faults:
    def __init__(self, plane, proxy, dice):
        self.plane, self.proxy, self.dice = plane, proxy, dice
        self.counts = collections.Counter()

    def strike(self):
        weights = {
            "reset": 8,
            "expire": 4,
            "compact": 4,
            "refuse": 4,
            "garble": 4,
            "hold": 4,
            "silence": 1,
            "outage": 1,
            "kill": 0.5,
        }
        (name,) = self.dice.choices(list(weights), list(weights.values()))
        self.counts[name] += 1
        getattr(self, name)()

    def reset(self):
        for exchange in self.proxy.seen("watch"):
            if not exchange.done:
                exchange.reset()

    def expire(self):
        self.proxy.on("watch", lambda e: e.stream({"type": "ERROR", "object": status_body(410, "Expired")}))
        self.proxy.on("page", lambda exchange: exchange.refuse(410, "Expired"), times=self.dice.randrange(2))
        self.reset()

    def compact(self):
        self.reset()
        self.plane.compact()

    def refuse(self):
        status = self.dice.choice([401, 403, 429, 500, 503])
        rule = self.proxy.always(
            "list page watch probe fresh audit write", lambda exchange: exchange.refuse(status)
        )
        self.reset()
        time.sleep(self.dice.random())
        rule.remove()

    def garble(self):
        self.proxy.on(
            "watch", lambda e: e.forward(each_line=lambda line: e.send(line[: len(line) // 2] + b"\n"))
        )
        self.reset()

    def hold(self):
        with self.proxy.events_held():
            time.sleep(self.dice.random())

    def silence(self):
        for exchange in self.proxy.seen("watch"):
            exchange.muted = True

    def outage(self):
        with self.proxy.down():
            time.sleep(2 * self.dice.random())

    def kill(self):
        self.plane.restart(kill=True)


def write_until(end, cluster, dice):
    writes = 0
    while time.monotonic() < end:
        name, colour = f"map-{dice.randrange(OBJECTS)}", dice.choice(soak_client.COLOURS)
        body = {
            "metadata": {"name": name, "labels": {"colour": colour}},
            "data": {"colour": colour, "fill": dice.randbytes(1000).hex()},
        }
        with contextlib.suppress(Exception):  # the server may be down
            if dice.random() < 0.1:
                cluster.request("DELETE", cluster.path(name=name))
            elif cluster.request("PUT", cluster.path(name=name), body).status == 404:
                cluster.request("POST", cluster.path(), body)
            writes += 1
        time.sleep(1 / WRITES_PER_SECOND)
    return writes


def relabel_until(end, cluster, spaces, dice):
    while time.monotonic() < end:
        name = dice.choice(spaces)
        with contextlib.suppress(Exception):  # the server may be down
            cluster.label_namespace(name, soak=dice.choice(["yes", None]))
            cluster.patch(name, namespace=name, n=str(dice.random()))
        time.sleep(0.2)


def run_rounds(seconds, cluster, faults, client):
    spaces = [cluster.new_namespace() for _ in range(NAMESPACES)]
    for name in spaces:
        cluster.create(name, namespace=name)
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        round_ends = time.monotonic() + ROUND_SECONDS
        client.send("work")
        writer = in_background(write_until, round_ends, cluster, random.Random(faults.dice.random()))
        labeller = in_background(
            relabel_until, round_ends, cluster, spaces, random.Random(faults.dice.random())
        )
        while time.monotonic() < round_ends:
            faults.strike()
            time.sleep(2 * faults.dice.random())
        writes, _ = writer.result(), labeller.result()
        chosen = faults.dice.sample(spaces, NAMESPACES // 2)  # as many each time, so that threads compare
        for name in spaces:
            cluster.label_namespace(name, soak="yes" if name in chosen else None)
        client.send("compare")
        if not client.poll(300):
            raise TimeoutError("the client hangs")
        report = client.recv() | {"writes": writes}
        faults.proxy.exchanges = [exchange for exchange in faults.proxy.exchanges if not exchange.done]
        print(", ".join(f"{name} {value}" for name, value in report.items()), flush=True)
        yield report


def verdict(reports):
    problems = [problem for report in reports for problem in report["problems"]]
    quarter = max(len(reports) // 4, 1)
    for name, allowed in ALLOWED_GROWTH.items():
        early, late = (
            statistics.median(r[name] for r in part)
            for part in (reports[: 2 * quarter][-quarter:], reports[-quarter:])
        )
        print(f"{name}: {early:g} in the second quarter, {late:g} in the last")
        if late - early > allowed:
            problems.append(f"{name} grew")
    return problems


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=300)
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(OperatedPlane(flags=UNCACHED))
        cluster = stack.enter_context(contextlib.closing(Cluster(plane)))
        proxy = stack.enter_context(contextlib.closing(Proxy(plane.url, cluster.ca)))
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        kubeconfig = write_kubeconfig(folder / "config", {"server": proxy.url}, {"token": cluster.token})
        ours, theirs = multiprocessing.Pipe()
        arguments = theirs, kubeconfig, plane.url, plane.kubeconfig, cluster.namespace
        client = multiprocessing.get_context("spawn").Process(
            target=soak_client.main, args=arguments, daemon=True
        )
        client.start()
        stack.callback(client.kill)
        ours.recv()
        faults = Faults(plane, proxy, random.Random(options.seed))
        reports = list(run_rounds(options.seconds, cluster, faults, ours))
    print(
        f"{len(reports)} rounds, {sum(r['writes'] for r in reports):,} writes, faults: {dict(faults.counts)}"
    )
    problems = verdict(reports)
    print("\n".join(problems) or "No divergence and no growth.")
    return bool(problems)


if __name__ == "__main__":
    sys.exit(main())
