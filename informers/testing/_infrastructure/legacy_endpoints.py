"""The Endpoints of Services, which many clients still read in place of EndpointSlices."""

from __future__ import annotations

import json
from collections.abc import Iterator

from informers.testing._infrastructure.controller import SimulatedController
from informers.testing._infrastructure.endpoints import ServiceFollower, endpoint_of, ports_of, selector_of
from informers.testing._plain import Object, is_deleted

_MANAGED = {"endpoints.kubernetes.io/managed-by": "endpoint-controller"}
_REAL_NAMES = ("endpoint", "endpoints-controller")


class Endpoints(ServiceFollower):
    depends_on = ("Pod", "Endpoints")
    real_names = _REAL_NAMES

    def reconcile(self, subject: Object) -> None:
        metadata = subject["metadata"]
        if is_deleted(subject) or not selector_of(subject):
            return
        labels = metadata.get("labels", {}) | _MANAGED
        labels |= {"service.kubernetes.io/headless": ""} if subject["spec"].get("clusterIP") == "None" else {}
        subsets = {"subsets": self._subsets(subject) or None}
        if current := self.objects.get("Endpoints", metadata["namespace"], metadata["name"]):
            labels = dict.fromkeys(current["metadata"].get("labels", ())) | labels
            self.objects.patch(current, subsets | {"metadata": {"labels": labels}})
        else:
            own = {"name": metadata["name"], "namespace": metadata["namespace"], "labels": labels}
            self.objects.create({"apiVersion": "v1", "kind": "Endpoints", "metadata": own} | subsets)

    def _subsets(self, service: Object) -> list[Object]:
        by_ports: dict[str, Object] = {}
        for pod in sorted(self.addressed_pods(service), key=lambda pod: pod["status"]["podIP"]):
            ports = [
                {field: value for field, value in port.items() if value} for port in ports_of(service, pod)
            ]
            endpoint = endpoint_of(service, pod)
            is_ready = endpoint["conditions"]["ready"]
            if (is_ready or not is_deleted(pod)) and (ports or "ports" not in service["spec"]):
                subset = by_ports.setdefault(json.dumps(ports), {"ports": ports} if ports else {})
                kept = {
                    field: endpoint[field]
                    for field in ("hostname", "nodeName", "targetRef")
                    if field in endpoint
                }
                address = {"ip": pod["status"]["podIP"]} | kept
                subset.setdefault("addresses" if is_ready else "notReadyAddresses", []).append(address)
        return list(by_ports.values())


class LeftoverEndpoints(SimulatedController):
    """Endpoints have no owner reference, so the garbage collector does not take them with their Service."""

    kind = "Endpoints"
    depends_on = ("Service",)
    real_names = _REAL_NAMES

    def affected_by(self, other: Object) -> Iterator[Object]:
        yield other  # they have the same name

    def reconcile(self, subject: Object) -> None:
        metadata = subject["metadata"]
        is_ours = _MANAGED.items() <= metadata.get("labels", {}).items()
        if is_ours and not self.objects.get("Service", metadata["namespace"], metadata["name"]):
            self.objects.delete(subject)
