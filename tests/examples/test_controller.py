"""The example controller, as processes of their own, with no more rights than its manifest gives it."""

import contextlib
import itertools
import math
import re
import shutil
import signal
import subprocess
import sys
import time

import pytest

from tests.support.observe import eventually
from tests.support.replicas import EXAMPLE, Replica, greeting


def says(text):
    return lambda config_map: config_map.data.get("text") == text


@pytest.fixture
def start_replica(server, cluster, tmp_path):
    server.apply(EXAMPLE / "definition.yaml")
    server.apply(EXAMPLE / "manifest.yaml", namespace=cluster.namespace)
    server.apply(greeting("world"), namespace=cluster.namespace)
    with contextlib.ExitStack() as stack:
        yield lambda *options: stack.enter_context(contextlib.closing(Replica(cluster, tmp_path, *options)))


def test_it_makes_repairs_and_updates_its_config_maps_and_stops_when_told(
    server, cluster, direct, start_replica
):
    maps, process = direct.informer("configmaps", namespace=cluster.namespace), start_replica().process
    first = maps.wait_until(says("Hello, world!"), name="a")
    cluster.patch("a", text="tampered")
    maps.wait_until(says("Hello, world!"), name="a")
    cluster.delete("a")
    assert maps.wait_until(says("Hello, world!"), name="a").metadata.uid != first.metadata.uid
    changed = server.apply(greeting("you"), namespace=cluster.namespace)
    direct.wait_until(lambda each: each.status.observed_generation == 2, changed)
    maps.wait_until(says("Hello, you!"), name="a")
    process.terminate()
    assert process.wait() == 0


@pytest.mark.parametrize("server", ["real"], indirect=True)
def test_no_reconcile_starts_outside_its_replicas_term(cluster, direct, start_replica):
    leases, history = direct.informer("leases", namespace=cluster.namespace), []
    leases.add_handler(on_event=lambda event: history.append(event.object.spec)).wait_for_sync()
    # The resync keeps a replica that is cut off wanting to work.
    options = "--lease-duration=2", "--resync=0.2"
    replicas = [start_replica(*options) for _ in range(2)]

    def working(among):
        """The one that reconciles next."""
        since = time.time()
        return eventually(
            lambda: next((it for it in among if any(at > since for at, _ in it.logged("reconciling"))), None)
        )

    def other_than(leader):
        return [it for it in replicas if it is not leader and it.process.poll() is None]

    assert len({each.identity for each in replicas}) == 2
    (suspended := working(replicas)).process.send_signal(signal.SIGSTOP)
    cut_off = working(other_than(suspended))
    suspended.process.send_signal(signal.SIGCONT)
    suspended.wait_for("no longer leads", since=0)
    with cut_off.proxy.down():
        replicas.append(start_replica(*options))
        terminated = working(other_than(cut_off))
    terminated.process.terminate()
    assert terminated.process.wait() == 0
    (killed := working(other_than(terminated))).process.kill()
    last = working(other_than(killed))
    last.process.terminate()
    assert last.process.wait() == 0

    eventually(lambda: not history[-1].holder_identity and history[-2].holder_identity == last.identity)
    starts = [
        (holder, next(specs).acquire_time.timestamp())
        for holder, specs in itertools.groupby(history, lambda it: it.holder_identity)
    ]
    terms = [
        (holder, start, end) for (holder, start), (_, end) in itertools.pairwise([*starts, (None, math.inf)])
    ]
    assert sum(not holder for holder, _, _ in terms) == 2, "each SIGTERM releases the Lease"
    assert len(terms) >= 7
    for replica in replicas:
        own = [(start, end) for holder, start, end in terms if holder == replica.identity]
        # The log has milliseconds, rounded down.
        outside = [
            line
            for at, line in replica.logged("reconciling")
            if not any(start - 0.001 <= at < end for start, end in own)
        ]
        assert outside == []


@pytest.mark.parametrize(("verbs", "outcome"), [("list, watch", "1 passed"), ("list", "1 failed")])
def test_its_own_test_names_a_verb_that_its_role_lacks(tmp_path, verbs, outcome):
    shutil.copytree(EXAMPLE, tmp_path, dirs_exist_ok=True)
    manifest = tmp_path / "manifest.yaml"
    manifest.write_text(manifest.read_text().replace("[list, watch, update]", f"[{verbs}, update]"))
    command = [sys.executable, "-m", "pytest", "-p", "no:hypothesispytest"]
    output = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout
    assert outcome in output
    denied = r'Denied Kubernetes requests.*\n.*:greetings" cannot watch resource "leases"'
    assert bool(re.search(denied, output)) == (outcome == "1 failed"), output
