"""From a signal to the example controller's leader until its standby starts a reconcile, on a real server."""

import argparse
import contextlib
import random
import signal
import statistics
import tempfile
import time
from pathlib import Path

from informers.testing import ControlPlane
from tests.support.cluster import Cluster
from tests.support.replicas import EXAMPLE, Replica, greeting


def failover(plane, folder, number, dice):
    with contextlib.ExitStack() as stack:
        cluster = stack.enter_context(contextlib.closing(Cluster(plane)))
        plane.apply([EXAMPLE / "manifest.yaml", greeting("world")], namespace=cluster.namespace)
        leader = stack.enter_context(contextlib.closing(Replica(cluster, folder)))
        leader.wait_for("reconciling", since=0)
        standby = stack.enter_context(contextlib.closing(Replica(cluster, folder)))
        standby.wait_for("contending", since=0)
        time.sleep(1 + 2 * dice.random())  # anywhere between two renewals
        sent_at = time.time()
        leader.process.send_signal(number)
        return standby.wait_for("reconciling", since=sent_at)[0] - sent_at


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    runs, dice = parser.parse_args().runs, random.Random(1)
    with ControlPlane() as plane, tempfile.TemporaryDirectory() as folder:
        plane.apply(EXAMPLE / "definition.yaml")
        for number in (signal.SIGTERM, signal.SIGKILL):
            times = [failover(plane, Path(folder), number, dice) for _ in range(runs)]
            print(f"{number.name}: median {statistics.median(times):.3f} s, longest {max(times):.3f} s")


if __name__ == "__main__":
    main()
