"""Bursts of waits, many handlers and many namespaces: python -m benchmarks.load [MEASURE...]

Each measure runs in a process of its own. Relists and deletes come from a synthetic server in this one, and
the rest from a real server with 20,000 ConfigMaps.
"""

import contextlib
import functools
import gc
import json
import resource
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.direct import Direct
from informers import InformerFactory, WaitTimeoutError
from informers.conditions import exists

SIZES = {"small": 500, "medium": 5000, "large": 14_500}


def ask(command):
    """Has the parent process call a method of its synthetic server."""
    print(json.dumps(command), flush=True)


def in_threads(functions, gap=lambda number: 0):
    with ThreadPoolExecutor(len(functions)) as pool:
        futures = [(time.sleep(gap(number)), pool.submit(each))[1] for number, each in enumerate(functions)]
    return [future.result() for future in futures]


def together(functions):
    """As `in_threads`, but none begins before all have their threads."""
    barrier = threading.Barrier(len(functions))
    return in_threads([lambda each=each: (barrier.wait(), each()) for each in functions])


def seconds_of(work):
    began = time.monotonic()
    work()
    return time.monotonic() - began


def timed_wait(maps, name, timeout):
    def wait():
        began = time.monotonic()
        with contextlib.suppress(WaitTimeoutError):
            maps.wait_until(exists, name=name, timeout=timeout)
        return time.monotonic() - began

    return wait


def synced(factory, **options):
    maps = factory.informer("configmaps", **options)
    maps.wait_for_sync()
    return maps


def cpu_of(work):
    began = time.process_time()
    work()
    return time.process_time() - began


def named_waits(factory):
    maps = synced(factory)
    times = in_threads([timed_wait(maps, f"large/m{n}", 10) for n in range(420)], lambda n: (n >= 20) / 40)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    return {"timed out, of 420": sum(each >= 10 for each in times), "longest s": max(times), "peak MB": peak}


def burst_of_futures(factory):
    maps, began = synced(factory), time.monotonic()
    for future in [maps.inform_on_condition(len, name=f"medium/m{n}") for n in range(5000)]:
        future.result(120)
    return {"5,000 futures s": time.monotonic() - began}


def set_wait(factory):
    def wait_for(namespace):
        names = [f"cm/m{number}" for number in range(SIZES[namespace])]
        return min(cpu_of(lambda: factory.wait_until(exists, names, namespace=namespace)) for _ in range(3))

    small, medium = wait_for("small"), wait_for("medium")
    return {"500 names CPU s": small, "5,000 names CPU s": medium, "ratio": medium / small}


def timeouts(factory):
    maps = synced(factory)
    return {"longest s": max(in_threads([timed_wait(maps, f"large/absent-{n}", 2) for n in range(200)]))}


def catching_up(factory):
    maps = synced(factory, namespace="big")
    one = min(cpu_of(maps.catch_up) for _ in range(3))
    many = cpu_of(lambda: together([maps.catch_up] * 200))
    return {"one call CPU s": one, "200 calls CPU s": many, "ratio": many / one}


def selectors(factory):
    maps, began = synced(factory, namespace="big"), time.monotonic()
    together([functools.partial(maps.wait_until, exists, label_selector=f"n={n}") for n in range(1000)])
    return {"1,000 waits s": time.monotonic() - began}


def busy_kind(factory):
    maps, stop = synced(factory), threading.Event()
    quiet = min(seconds_of(maps.catch_up) for _ in range(3))

    def write():
        direct = Direct(sys.argv[3])
        while not stop.wait(0.05):
            body = {"metadata": {"generateName": "busy-"}}
            direct.send("POST", "/api/v1/namespaces/default/configmaps", body)

    with ThreadPoolExecutor() as pool:
        pool.submit(write)
        time.sleep(1)
        times = sorted(seconds_of(maps.catch_up) for _ in range(21))
        stop.set()
    return {"catch_up on a quiet kind s": quiet, "with 20 writes a second, median s": times[10]}


def namespaces(factory):
    resource.setrlimit(resource.RLIMIT_NOFILE, (1024, 1024))
    process, began = psutil.Process(), time.monotonic()
    before = process.num_fds()
    maps = synced(factory, namespace=[f"empty-{number}" for number in range(520)])
    maps.wait_until_gone()
    elapsed = time.monotonic() - began
    time.sleep(3)
    figures = {"sync and wait s": elapsed, "descriptors": process.num_fds() - before}
    with contextlib.suppress(WaitTimeoutError):
        maps.wait_until(exists, timeout=30)
    return figures | {"watches after a wait of 30 s": maps.status.watches, "errors": maps.status.errors}


def idle_handlers(factory):
    maps, figures, count = synced(factory, namespace="empty-0"), {}, 0
    for step in (1000, 5000):
        for _ in range(step - count):
            maps.add_handler(on_add=id).wait_for_sync()
        count, share = step, cpu_of(lambda: time.sleep(5)) / 5
        figures[f"{step:,} handlers, % of a core"] = 100 * share
        if share > 0.02:
            break
    return figures


def relist_with(factory, handlers, on_update):
    maps = synced(factory, namespace="big")
    for _ in range(handlers):
        maps.add_handler(on_update=on_update).wait_for_sync()
    ask("change_all")
    return maps


def close_in_relist(factory):
    started, closed, late = threading.Event(), threading.Event(), []
    relist_with(factory, 20, lambda old, new: late.append(1) if closed.is_set() else started.set())
    started.wait()
    began = time.monotonic()
    factory.close()
    closed.set()
    elapsed = time.monotonic() - began
    time.sleep(5)
    return {"close s": elapsed, "callbacks after it": len(late)}


def full_collections():
    return gc.get_stats()[2]["collections"]


def stall_with(handlers):
    def measure(factory):
        finished, in_call, in_all, without_gc = [], 0, 0, 0
        maps = relist_with(
            factory, handlers, lambda old, new: new.metadata.name == "m49999" and finished.append(1)
        )
        while maps.status.watches < 2 or len(finished) < handlers:
            for _ in range(20):
                collections, began = full_collections(), time.monotonic()
                time.sleep(0.001)
                called = time.monotonic()
                maps.get("m00000")
                ended = time.monotonic()
                in_call, in_all = max(in_call, ended - called), max(in_all, ended - began)
                without_gc = max(without_gc, (ended - began) * (collections == full_collections()))
        times = {"longest get": in_call, "with the wait for the GIL": in_all, "but for full GCs": without_gc}
        return {f"{name} ms": 1000 * longest for name, longest in times.items()}

    return measure


def deletes_under(start_wait):
    def measure(factory):
        wait = start_wait(synced(factory, namespace="big"))
        time.sleep(2)
        return {"CPU s": cpu_of(lambda: (ask("delete_all"), wait.result()))}

    return measure


MEASURES = {
    "named_waits": (named_waits, None),
    "burst_of_futures": (burst_of_futures, None),
    "set_wait": (set_wait, None),
    "timeouts": (timeouts, None),
    "catching_up": (catching_up, 10_000),
    "selectors": (selectors, 10_000),
    "busy_kind": (busy_kind, None),
    "namespaces": (namespaces, None),
    "idle_handlers": (idle_handlers, None),
    "close_in_relist": (close_in_relist, 20_000),
    **{f"stall_{count}_handlers": (stall_with(count), 50_000) for count in (0, 5, 20)},
    "deletes_gone": (deletes_under(lambda maps: ThreadPoolExecutor().submit(maps.wait_until_gone)), 8000),
    "deletes_future": (deletes_under(lambda maps: maps.inform_on_condition(lambda items: not items)), 8000),
}


def fill(direct):
    def create(namespace, number):
        body = {"metadata": {"name": f"m{number}"}, "data": {"key": "value"}}
        direct.send("POST", f"/api/v1/namespaces/{namespace}/configmaps", body)

    for namespace, size in SIZES.items():
        direct.send("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        with ThreadPoolExecutor(4) as pool:
            list(pool.map(create, [namespace] * size, range(size)))


def run(name, kubeconfig, synthetic=None):
    command = [sys.executable, "-m", "benchmarks.load", "--measure", name, kubeconfig]
    figures = {}
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        for message in map(json.loads, process.stdout):
            figures = getattr(synthetic, message)() if isinstance(message, str) else message
    if name == "selectors":
        reads = [each.query for each in synthetic.proxy.seen("fresh")]
        figures["lists of everything"] = sum(not {"labelSelector", "continue"} & {*query} for query in reads)
    print(
        f"{name}:",
        ", ".join(f"{label} {value:.3g}" for label, value in (figures or {}).items()) or "failed",
        flush=True,
    )


def main(names):
    from informers.testing import ControlPlane
    from tests.support.cluster import write_kubeconfig
    from tests.support.proxy import Proxy
    from tests.support.synthetic import Synthetic

    for name in (name for name in names if MEASURES[name][1]):
        with (
            contextlib.closing(Proxy("http://127.0.0.1:1")) as proxy,
            tempfile.TemporaryDirectory() as folder,
        ):
            kubeconfig = write_kubeconfig(Path(folder, "config"), {"server": proxy.url})
            run(name, kubeconfig, Synthetic(proxy, MEASURES[name][1]))
    if real := [name for name in names if not MEASURES[name][1]]:
        with ControlPlane() as plane:
            fill(Direct(plane.kubeconfig))
            for name in real:
                run(name, plane.kubeconfig)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--measure"]:
        with InformerFactory(kubeconfig=sys.argv[3]) as factory:
            print(json.dumps(MEASURES[sys.argv[2]][0](factory)), flush=True)
    else:
        main(sys.argv[1:] or list(MEASURES))
