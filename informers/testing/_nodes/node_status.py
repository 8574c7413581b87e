"""What a simulated kubelet reports about its node."""

from __future__ import annotations

import uuid

from informers.testing._plain import Object, with_condition

_SYSTEM, _ARCHITECTURE = "linux", "amd64"
# There is room for any usual test, but not for a slip such as "cpu: 500" where 500m was meant.
CAPACITY = {"cpu": "256", "memory": "2Ti", "ephemeral-storage": "16Ti", "pods": "100k"}


def first_nodes(version: str) -> list[Object]:
    platform = {"kubernetes.io/os": _SYSTEM, "kubernetes.io/arch": _ARCHITECTURE}
    return [
        {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **platform}},
            "status": ready_status({}, number, version),
        }
        for number, name in enumerate(("worker-1", "worker-2"), 1)
    ]


def ready_status(status: Object, number: int, version: str) -> Object:
    """It keeps what a test has given. `version` is the server's, such as v1.34.3."""
    addresses = [
        {"type": "InternalIP", "address": f"192.0.2.{number % 256}"},
        # A real server prefers this type when it asks for logs, and so never looks beyond loopback.
        {"type": "InternalDNS", "address": "localhost"},
    ]
    machine, capacity = uuid.uuid4(), CAPACITY | status.get("capacity", {})
    info = {
        "machineID": machine.hex,
        "systemUUID": str(machine),
        "bootID": str(uuid.uuid4()),
        "kernelVersion": "0.0.0-simulated",
        "osImage": "Simulated Linux",
        "containerRuntimeVersion": "simulated://0.0.0",
        "kubeletVersion": version,
        "operatingSystem": _SYSTEM,
        "architecture": _ARCHITECTURE,
    }
    return (
        {"addresses": addresses}
        | status
        | {
            "capacity": capacity,
            "allocatable": capacity | status.get("allocatable", {}),
            "conditions": with_condition(status.get("conditions"), "Ready", True, reason="KubeletReady"),
            "nodeInfo": info | {field: value for field, value in status.get("nodeInfo", {}).items() if value},
        }
    )
