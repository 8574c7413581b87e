"""Replicas of the example controller, each a process behind a proxy of its own."""

import contextlib
import os
import subprocess
import sys
import threading
import time
from datetime import datetime
from pathlib import Path

from tests.support.cluster import unique, write_kubeconfig
from tests.support.proxy import PATIENCE, Proxy

EXAMPLE = Path(__file__).parents[2] / "examples/controller"


def greeting(name):
    return {
        "apiVersion": "example.com/v1",
        "kind": "Greeting",
        "metadata": {"name": "a"},
        "spec": {"name": name},
    }


class Replica:
    def __init__(self, cluster, folder, *options):
        self.proxy = Proxy(cluster.url, cluster.ca)
        token = cluster.token_for("greetings")
        path = write_kubeconfig(folder / unique("config"), {"server": self.proxy.url}, {"token": token})
        self.process = subprocess.Popen(
            [sys.executable, EXAMPLE / "controller.py", cluster.namespace, *options],
            env=os.environ | {"KUBECONFIG": str(path)},
            stderr=subprocess.PIPE,
            text=True,
        )
        self._lines, self._changed = [], threading.Condition()
        self._reader = threading.Thread(target=self._read, name="test-log", daemon=True)
        self._reader.start()

    @property
    def identity(self):
        return self.wait_for("contending as", since=0)[1].split()[-1]

    def logged(self, text):
        """The times and texts of those lines."""
        return [(at, line) for at, line in list(self._lines) if text in line]

    def wait_for(self, text, since=None):
        since = time.time() if since is None else since
        with self._changed:
            found = self._changed.wait_for(
                lambda: [it for it in self.logged(text) if it[0] >= since], PATIENCE
            )
        assert found, f"it never logged {text!r}, but {self._lines[-10:]}"
        return found[0]

    def close(self):
        with self.process:
            self.process.kill()
            self._reader.join()
        self.proxy.close()

    def _read(self):
        for line in self.process.stderr:
            at = 0
            with contextlib.suppress(ValueError):  # a line of a traceback
                at = datetime.fromisoformat(line[:23]).timestamp()
            with self._changed:
                self._lines.append((at, line.strip()))
                self._changed.notify_all()
