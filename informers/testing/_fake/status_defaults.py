"""The defaults in the statuses of built-in kinds."""

from __future__ import annotations

from informers._schema.decoding import Defaulters
from informers._schema.defaults import DEFAULTS, fill
from informers._schema.model import Object


def _pod(status: Object) -> None:
    if "podIP" in status and status.get("podIPs", [{}])[0].get("ip") != status["podIP"]:
        status["podIPs"] = [{"ip": status["podIP"]}]
    elif "podIPs" in status:
        status["podIP"] = status["podIPs"][0]["ip"]


def _node(status: Object) -> None:
    if "capacity" in status:
        fill(status, allocatable=dict(status["capacity"]))


def _load_balancer(ingress: Object) -> None:
    if "ip" in ingress:
        fill(ingress, ipMode="VIP")


ALL_DEFAULTS: Defaulters = DEFAULTS | {
    "core.v1.LoadBalancerIngress": _load_balancer,
    "core.v1.NamespaceStatus": lambda status: fill(status, phase="Active"),
    "core.v1.NodeStatus": _node,
    "core.v1.PersistentVolumeStatus": lambda status: fill(status, phase="Pending"),
    "core.v1.PodStatus": _pod,
}
