"""The example controller, as a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

EXAMPLE = Path(__file__).parents[2] / "examples/controller"


def says(text):
    return lambda config_map: config_map.data.get("text") == text


def test_it_makes_mends_and_updates_its_config_maps_and_stops_when_told(server, cluster, direct):
    def greet(name):
        body = {
            "apiVersion": "example.com/v1",
            "kind": "Greeting",
            "metadata": {"name": "a"},
            "spec": {"name": name},
        }
        return server.apply(body, namespace=cluster.namespace)

    server.apply(EXAMPLE / "definition.yaml")
    maps, _ = direct.informer("configmaps", namespace=cluster.namespace), greet("world")
    command = [sys.executable, EXAMPLE / "controller.py", cluster.namespace]
    with subprocess.Popen(command, env=os.environ | {"KUBECONFIG": str(server.kubeconfig)}) as controller:
        try:
            first = maps.wait_until(says("Hello, world!"), name="a")
            cluster.patch("a", text="tampered")
            maps.wait_until(says("Hello, world!"), name="a")
            cluster.delete("a")
            assert maps.wait_until(says("Hello, world!"), name="a").metadata.uid != first.metadata.uid
            direct.wait_until(lambda greeting: greeting.status.observed_generation == 2, greet("you"))
            maps.wait_until(says("Hello, you!"), name="a")
        finally:
            controller.terminate()
    assert controller.returncode == 0
