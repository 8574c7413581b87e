"""A child that was forked while informers ran."""

import contextlib
import multiprocessing
import socket
import ssl
import subprocess
import sys
import threading
import traceback

import pytest

from informers import ConfigError, InformerFactory, Resource, StoppedError, WorkQueue, indexes
from informers._client import transport
from informers._objects import place
from informers._runtime import forks
from tests.support.cluster import Cluster, unique
from tests.support.leases import Lease
from tests.support.observe import anything, in_background, names, open_sockets, record, running
from tests.support.proxy import PATIENCE

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")


class Child:
    """Forks at once, and runs its function when asked for the result."""

    def __init__(self, function):
        context = multiprocessing.get_context("fork")
        self._pipe, theirs = context.Pipe()

        def main():
            theirs.recv()
            try:
                theirs.send((function(), None))
            except BaseException:
                theirs.send((None, traceback.format_exc()))

        self._process = context.Process(target=main, daemon=True)
        self._process.start()
        theirs.close()

    def result(self):
        with self._pipe:
            self._pipe.send("go")
            answered = self._pipe.poll(PATIENCE)
            value, failure = self._pipe.recv() if answered else (None, "the child hangs")
        self._process.kill()
        self._process.join()
        assert not failure, failure
        return value


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_a_child_is_unhealthy_until_it_has_replaced_or_removed_each_handler(cluster, direct, caplog):
    maps, view = direct.informer("configmaps", namespace=cluster.namespace), []
    maps.add_handler(on_add=view.append).wait_for_sync()
    for_the_parent = maps.add_handler(on_event=anything)
    maps.add_handler(on_add=print).remove()

    def use():
        maps.wait_for_sync()
        health = [direct.healthy()]
        maps.add_handler(on_add=view.append).wait_for_sync()
        health.append(direct.healthy())
        for_the_parent.remove()
        return [*health, direct.healthy()], caplog.messages[-1]

    with WorkQueue() as queue:
        queue.follow(maps)
        health, message = Child(use).result()
    assert health == [False, False, True]
    assert "handler anything stayed with the parent process" in message
    assert "Add it again after the fork" in message
    assert direct.healthy()


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_each_view_of_the_parent_needs_a_replacement_of_its_own(cluster, direct):
    maps = direct.informer("configmaps", namespace=cluster.namespace)

    def add_view():
        maps.add_handler(on_add=[].append).wait_for_sync()
        return direct.healthy()

    add_view(), add_view()
    assert Child(lambda: [add_view(), add_view()]).result() == [False, True]
    with maps.events() as events:  # a thread that loops over it may be building a view too
        health = Child(lambda: [add_view(), add_view(), events.close(), direct.healthy()]).result()
    assert health == [False, False, None, True]


def test_its_first_read_is_as_new_as_that_read_and_it_follows_from_then_on(cluster, direct):
    pods = direct.informer("pods", namespace=cluster.namespace)
    pods.add_index("node", indexes.node)
    pods.catch_up(cluster.create_pod("before", nodeName="worker-1"))

    def use():
        first, events = names(pods.by_index("node", "worker-1")), record(pods)
        writer = Cluster(cluster.server)  # the inherited one has the parent's connections
        writer.namespace = cluster.namespace
        pods.catch_up(writer.create_pod("later"))
        return first, events.next(2), direct.healthy()

    child = Child(use)
    cluster.delete("before", "pods")
    cluster.create_pod("since", nodeName="worker-1")
    assert child.result() == (["since"], ["ADDED since", "ADDED later"], True)


def test_it_inherits_no_handler_wait_or_queued_key(cluster, maps):
    seen, queue = [], WorkQueue()
    maps.catch_up(cluster.create("a"))
    registration, events = maps.add_handler(on_add=seen.append), maps.events()
    future = maps.inform_on_condition(lambda items: len(items) == 2)
    queue.follow(maps).wait_for_sync()
    registration.wait_for_sync()

    def use():
        for inherited in (future.result, future.wait_armed, registration.wait_for_sync, events.__next__):
            with pytest.raises(StoppedError, match="stayed with the parent"):
                inherited()
        return len(maps.wait_until(anything, count=2)), len(seen), queue.backlog

    child = Child(use)
    cluster.create("b")
    assert child.result() == (2, 1, 0)
    assert len(future.result(PATIENCE)) == 2
    assert queue.get() == f"{cluster.namespace}/a"
    queue.close()


def test_it_never_leads_and_does_not_release_its_parents_lease(cluster, direct):
    election = direct.leader_election("lock", namespace=cluster.namespace)
    election.wait_for_leadership()

    def use():
        with pytest.raises(StoppedError, match="stayed with the parent"):
            election.wait_for_leadership()
        leads = election.is_leader
        election.close(), direct.close()
        return leads

    assert Child(use).result() is False
    assert (election.is_leader, Lease(cluster).spec["holderIdentity"]) == (True, election.identity)


def test_it_follows_the_namespaces_that_match_by_then(cluster, direct):
    team = unique("team")
    cluster.label_namespace(cluster.namespace, team=team), cluster.create("before")
    maps = direct.informer("configmaps", namespace_selector={"team": team})
    assert names(maps.list()) == ["before"]
    child = Child(lambda: (names(maps.list()), len(running(direct)), direct.healthy()))
    cluster.label_namespace(cluster.namespace, team=None)
    cluster.create("since", namespace=cluster.new_namespace(team=team))
    assert child.result() == (["since"], 2, True)


def test_one_that_only_closes_things_opens_nothing_and_leaves_the_parent_alone(
    cluster, factory, maps, proxy, gate, timings
):
    timings.silent_watch = 1000
    timings.first_read_timeout = 1000
    recorder, registration, events = record(maps), maps.add_handler(on_add=id), maps.events()
    proxy.on("fresh", lambda exchange: gate() or exchange.forward())
    future = maps.inform_on_condition(bool)
    gate.wait_until_reached()

    def close_all():
        before = threading.active_count(), open_sockets()
        for close in (future.cancel, registration.remove, events.close, maps.close, factory.close):
            close()
        with pytest.raises(StoppedError):
            maps.list()
        return before == (threading.active_count(), open_sockets())

    assert Child(close_all).result()
    gate.open()
    cluster.create("a")
    assert (recorder.next(1), names(future.result(PATIENCE))) == (["ADDED a"], ["a"])
    assert [exchange.kind for exchange in proxy.exchanges] == ["list", "watch", "fresh"]


def test_locks_that_another_thread_held_at_the_fork_do_not_matter(cluster, factory, maps, gate):
    maps.catch_up(cluster.create("a", colour="red"))
    cluster.create_crd(group := f"{unique('fork')}.example.com")
    registry, runtime, (shared,) = factory._registry, factory._registry.runtime, running(factory)
    owners = [maps._lookups, registry.transport, runtime.discovery, runtime.token, shared.store]

    def hold():
        with contextlib.ExitStack() as locks:
            locks.enter_context(registry.lock.held())
            for owner in (*owners, registry.transport._credentials):
                locks.enter_context(owner._lock)
            gate()

    def use():
        factory.wait_for_sync()
        return maps.has_synced, maps.get("a").data["colour"], factory.informer(f"widgets.{group}").list()

    holding = in_background(hold)
    gate.wait_until_reached()
    child = Child(use)
    gate.open()
    holding.result()
    assert child.result() == (True, "red", [])


def test_a_fork_waits_for_the_locks_of_modules(maps, cluster, gate):
    def hold():
        with place._lock:
            gate()

    def colours():
        return {maps.get("a").data["colour"] for _ in range(300)}  # often enough to be kept

    maps.catch_up(cluster.create("a", colour="red"))
    in_background(hold)
    gate.wait_until_reached()
    threading.Timer(0.05, gate.open).start()
    assert Child(lambda: in_background(colours).result()).result() == {"red"}


def test_a_grandchild_resumes_too(cluster, maps):
    def use():
        multiprocessing.current_process().daemon = False
        return Child(lambda: names(maps.list())).result()

    child = Child(use)
    cluster.create("a")
    assert child.result() == ["a"]


@pytest.mark.parametrize(
    ("owner", "step"), [(transport, "tls_context"), (socket, "getaddrinfo"), (ssl.SSLSocket, "do_handshake")]
)
def test_a_fork_waits_for_steps_that_hold_locks_inside_c(control_plane, monkeypatch, gate, owner, step):
    original, inside = getattr(owner, step), []

    def held(*arguments, **options):
        inside.append(step)
        gate()
        inside.pop()
        return original(*arguments, **options)

    monkeypatch.setattr(owner, step, held)
    monkeypatch.setattr(forks, "_NETWORK_STEP", PATIENCE)
    with InformerFactory(kubeconfig=control_plane.kubeconfig) as factory:
        spaces = factory.informer("namespaces")
        gate.wait_until_reached()
        threading.Timer(0.05, gate.open).start()
        assert Child(lambda: (list(inside), spaces.get("default").kind)).result() == ([], "Namespace")


def test_a_fork_does_not_wait_for_a_step_that_hangs_on_the_network(gate):
    def hang():
        with forks.delaying_forks(0.01):
            gate()

    in_background(hang)
    gate.wait_until_reached()
    assert Child(lambda: "forked").result() == "forked"


def test_a_fork_during_the_import_of_the_models_hangs_neither_process():
    program = """
import os, sys, threading, time
from informers import Resource

pod = Resource.from_dict({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}})
threading.Thread(target=pod.to_model).start()
while "kubernetes" not in sys.modules:
    time.sleep(0.001)
if not os.fork():
    os._exit(pod.to_model().status or 7)
sys.exit(os.waitstatus_to_exitcode(os.wait()[1]))
"""
    assert subprocess.run([sys.executable, "-c", program], timeout=PATIENCE, check=False).returncode == 7


def test_a_fork_waits_for_an_official_model_that_is_being_built(gate):
    class Model:
        openapi_types, from_dict = (), gate

    pod = Resource.from_dict({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "a"}})
    call = in_background(pod.to_model, Model)
    gate.wait_until_reached()
    is_delayed = forks._gate._time_to_wait() > 0
    gate.open()
    call.result()
    assert is_delayed


def test_a_queue_says_that_it_no_longer_follows(cluster, maps):
    maps.catch_up(cluster.create("a"))

    def use():
        with pytest.raises(ConfigError, match="Call follow again"):
            queue.get(timeout=0)
        queue.follow(maps)
        return queue.get()

    with WorkQueue() as queue:
        queue.follow(maps)
        assert Child(use).result() == f"{cluster.namespace}/a"
