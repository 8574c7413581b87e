"""The process that the soak measures: informers with readers, handlers and waits, and two candidates."""

import collections
import ctypes
import gc
import itertools
import logging
import sys
import threading
import time
from types import SimpleNamespace

import psutil

from informers import InformerConfig, InformerFactory
from tests.support.cluster import Cluster
from tests.support.observe import eventually, names, open_sockets, replay, versions

COLOURS = ("red", "green", "blue")


class Client:
    def __init__(self, factory, rival, cluster):
        self.cluster = cluster
        self.maps = maps = factory.informer("configmaps", namespace=cluster.namespace)
        self.selected, self.selected_view = factory.informer("configmaps", namespace_selector="soak"), {}
        self.selected.add_handler(on_event=lambda event: replay(self.selected_view, event))
        self.factories = factory, rival
        self.elections = [*map(self.contend, self.factories)]
        self.problems, self.counts = [], collections.Counter()
        self.views = {None: {}, "red": {}}
        self.serial = itertools.count()
        maps.add_index("colour", "data.colour")
        maps.add_handler(on_event=lambda event: replay(self.views[None], event), resync=3)
        maps.add_handler(
            on_event=lambda event: (replay(self.views["red"], event), time.sleep(0.02)),
            label_selector="colour=red",
            max_backlog=10,
        )

    def read(self):
        for colour in COLOURS:
            for item in self.maps.by_index("colour", colour) + self.maps.list(
                label_selector={"colour": colour}
            ):
                assert item.data["colour"] == colour, f"{item} is in the wrong index"

    def write_and_wait(self):
        name = f"waited-{threading.current_thread().name}"
        body = {"metadata": {"name": name}, "data": {"n": str(next(self.serial))}}
        try:
            reply = self.cluster.request("PUT", self.cluster.path(name=name), body)
            reply = self.cluster.request("POST", self.cluster.path(), body) if reply.status == 404 else reply
        except Exception:
            return  # the server is down
        if reply.status < 300:
            seen = self.maps.wait_until(bool, name=name, timeout=120)
            assert seen.data == body["data"], f"a wait settled on {seen}, from before its call"

    def come_and_go(self):
        future = self.maps.inform_on_condition(lambda items: False, label_selector="colour=blue")
        with self.maps.events(label_selector="colour=green"):
            future.wait_armed(timeout=120)
        future.cancel()

    def contend(self, factory):
        return factory.leader_election("soak", namespace=self.cluster.namespace, lease_duration=2)

    def lead(self):
        ours, rivals = self.elections
        # Ours is asked twice, so that a handover between two readings does not count.
        assert not (ours.is_leader and rivals.is_leader and ours.is_leader), "both candidates lead"
        self.counts["led"] += ours.is_leader
        if rivals.is_leader and self.counts["lead"] % 20 == 0:  # or the one without faults would keep it
            rivals.close()
            self.elections[1] = self.contend(self.factories[1])
            self.counts["releases"] += 1

    def compare_namespaces(self):
        truth, listed = {}, self.cluster.call("GET", "/api/v1/namespaces?labelSelector=soak")["items"]
        for name in (each["metadata"]["name"] for each in listed):
            written = self.cluster.call("GET", self.cluster.path(name=name, namespace=name))
            truth[name] = written["metadata"]["resourceVersion"]
        assert versions(self.selected.inform_on_condition(lambda _: True).result(120)) == truth, (
            "the namespaces differ"
        )
        eventually(lambda: versions(self.selected_view.copy().values()) == truth)
        assert self.selected.status.last_callback_error is None, repr(
            self.selected.status.last_callback_error
        )

    def repeat(self, job, stop):
        while not stop.wait(0.05):
            try:
                job()
                self.counts[job.__name__] += 1
            except Exception as error:
                self.problems.append(repr(error))

    def compare(self):
        truth = self.cluster.versions()
        try:
            assert versions(self.maps.inform_on_condition(lambda _: True).result(120)) == truth, (
                "the cache differs"
            )
            for colour in COLOURS:
                rebuilt = [item for item in self.maps.list() if item.data.get("colour") == colour]
                assert names(self.maps.by_index("colour", colour)) == names(rebuilt), "an index differs"
            for colour in self.views:
                self.await_view(colour)
            self.compare_namespaces()
            eventually(lambda: any(each.is_leader for each in self.elections))
            assert self.maps.status.last_callback_error is None, repr(self.maps.status.last_callback_error)
        except Exception as error:
            self.problems.append(repr(error))
        gc.collect()
        # glibc keeps what each of its arenas has freed, and every new thread may get another arena.
        getattr(ctypes.CDLL(None), "malloc_trim", int)(0)
        status, problems, self.problems = self.maps.status, self.problems, []
        return {
            "memory_mb": round(psutil.Process().memory_info().rss / 1e6, 1),
            "blocks": sys.getallocatedblocks(),
            "threads": threading.active_count(),
            "sockets": open_sockets(),
            **{name: getattr(status, name) for name in ("lists", "watches", "events", "errors")},
            **self.counts,
            "problems": problems,
        }

    def await_view(self, colour):
        expected = versions(self.maps.list(label_selector=colour and {"colour": colour}))
        eventually(lambda: versions(self.views[colour].copy().values()) == expected)


class Repairs(logging.Handler):
    """A wait repairs a wrong cache, which would hide just what the soak is looking for."""

    def __init__(self, client):
        super().__init__()
        self.client = client

    def emit(self, record):
        if "listing again" in record.getMessage():
            self.client.problems.append(record.getMessage())


def main(orders, kubeconfig, server_url, server_kubeconfig, namespace):
    cluster = Cluster(SimpleNamespace(url=server_url, kubeconfig=server_kubeconfig))
    cluster.namespace = namespace
    with (
        InformerFactory(kubeconfig=kubeconfig, config=InformerConfig(page_size=100)) as factory,
        InformerFactory(kubeconfig=server_kubeconfig) as rival,
    ):
        client = Client(factory, rival, cluster)
        logging.getLogger("informers").addHandler(Repairs(client))
        factory.wait_for_sync()
        orders.send("ready")
        jobs = [
            client.read,
            client.read,
            client.write_and_wait,
            client.write_and_wait,
            client.come_and_go,
            client.lead,
        ]
        while orders.recv() == "work":
            stop = threading.Event()
            threads = [
                threading.Thread(target=client.repeat, args=(job, stop), name=str(n))
                for n, job in enumerate(jobs)
            ]
            for thread in threads:
                thread.start()
            orders.recv()
            stop.set()
            for thread in threads:
                thread.join()
            orders.send(client.compare())
