"""The EndpointSlices of Services, and the availability of the APIServices behind them."""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator

from informers._selectors.labels import parse_labels
from informers.testing._infrastructure.controller import SimulatedController
from informers.testing._nodes.pod_status import FINAL_PHASES
from informers.testing._plain import (
    Object,
    holds,
    is_deleted,
    owners_of,
    reference_to,
    value_at,
    with_condition,
)

_SERVICE_NAME = "kubernetes.io/service-name"
_MANAGED = {"endpointslice.kubernetes.io/managed-by": "endpointslice-controller.k8s.io"}
_PER_SLICE = 100


def _service_name(endpoint_slice: Object) -> str:
    return str(endpoint_slice["metadata"].get("labels", {}).get(_SERVICE_NAME, ""))


def selector_of(service: Object) -> Object | None:
    selector = service["spec"].get("selector")
    return {"matchLabels": selector} if selector and service["spec"]["type"] != "ExternalName" else None


class ServiceFollower(SimulatedController):
    """Keeps a record of the pods behind each Service."""

    kind = "Service"

    def affected_by(self, other: Object) -> Iterator[Object]:
        metadata = other["metadata"]
        for service in self.objects.all("Service", metadata["namespace"]):
            if other["kind"] == "EndpointSlice":
                is_affected = _service_name(other) == service["metadata"]["name"]
            elif other["kind"] == "Endpoints":
                is_affected = metadata["name"] == service["metadata"]["name"]
            else:
                selector = selector_of(service)
                is_affected = bool(selector) and parse_labels(selector).matches(metadata.get("labels"))
            if is_affected:
                yield service

    def addressed_pods(self, service: Object) -> list[Object]:
        pods = self.selected_pods(service, selector_of(service) or {})
        return [
            pod for pod in pods if "podIP" in pod["status"] and pod["status"].get("phase") not in FINAL_PHASES
        ]


class EndpointSlices(ServiceFollower):
    depends_on = ("Pod", "EndpointSlice")
    real_names = ("endpointslice", "endpointslice-controller")

    def reconcile(self, subject: Object) -> None:
        if is_deleted(subject):
            return
        present = {
            each["metadata"]["name"]: each
            for each in self.objects.all("EndpointSlice", subject["metadata"]["namespace"])
            if any(owner["uid"] == subject["metadata"]["uid"] for owner in owners_of(each))
            and _MANAGED.items() <= each["metadata"].get("labels", {}).items()
        }
        for wanted in self._slices(subject):
            if (current := present.pop(wanted["metadata"]["name"], None)) is None:
                self.objects.create(wanted)
            else:
                labels = dict.fromkeys(current["metadata"]["labels"]) | wanted["metadata"]["labels"]
                content = {field: wanted[field] for field in ("endpoints", "ports")}
                self.objects.patch(current, content | {"metadata": {"labels": labels}})
        for surplus in present.values():
            self.objects.delete(surplus)

    def _slices(self, service: Object) -> Iterator[Object]:
        if not selector_of(service):
            return
        # A named port may be another number in each pod, and a slice has one list of ports.
        by_ports: dict[str, list[Object]] = {}
        for pod in sorted(self.addressed_pods(service), key=lambda pod: pod["metadata"]["name"]):
            by_ports.setdefault(json.dumps([*ports_of(service, pod)]), []).append(endpoint_of(service, pod))
        contents = [
            {"ports": json.loads(ports) or None, "endpoints": endpoints[start : start + _PER_SLICE]}
            for ports, endpoints in sorted(by_ports.items())
            for start in range(0, len(endpoints), _PER_SLICE)
        ]
        for index, content in enumerate(contents or [{"ports": None, "endpoints": None}]):
            named = {"apiVersion": "discovery.k8s.io/v1", "kind": "EndpointSlice", "addressType": "IPv4"}
            yield named | {"metadata": _slice_metadata(service, index)} | content


def _slice_metadata(service: Object, index: int) -> Object:
    metadata, is_headless = service["metadata"], service["spec"].get("clusterIP") == "None"
    # Not generated, so that a stale read cannot lead to a second slice.
    suffix = zlib.crc32(f"{metadata['uid']}{index}".encode()) % 16**5
    labels = metadata.get("labels", {}) | _MANAGED | {_SERVICE_NAME: metadata["name"]}
    return {
        "name": f"{metadata['name']}-{suffix:05x}",
        "namespace": metadata["namespace"],
        "labels": labels | ({"service.kubernetes.io/headless": ""} if is_headless else {}),
        "ownerReferences": [reference_to(service)],
    }


def ports_of(service: Object, pod: Object) -> Iterator[Object]:
    containers = (*pod["spec"]["containers"], *pod["spec"].get("initContainers", ()))
    named = {
        (port.get("name"), port["protocol"]): port["containerPort"]
        for container in reversed(containers)
        for port in container.get("ports", ())
    }
    for port in service["spec"].get("ports", ()):
        target = port["targetPort"]
        if number := named.get((target, port["protocol"])) if isinstance(target, str) else target:
            kept = {field: port[field] for field in ("protocol", "appProtocol") if field in port}
            yield {"name": port.get("name", ""), "port": number} | kept


def endpoint_of(service: Object, pod: Object) -> Object:
    spec, serving, terminating = pod["spec"], holds(pod, "Ready"), is_deleted(pod)
    is_ready = (serving and not terminating) or service["spec"].get("publishNotReadyAddresses", False)
    has_hostname = "hostname" in spec and spec.get("subdomain") == service["metadata"]["name"]
    return {
        "addresses": [pod["status"]["podIP"]],
        "conditions": {"ready": is_ready, "serving": serving, "terminating": terminating},
        "targetRef": {"kind": "Pod"} | {key: pod["metadata"][key] for key in ("namespace", "name", "uid")},
        **({"nodeName": spec["nodeName"]} if "nodeName" in spec else {}),
        **({"hostname": spec["hostname"]} if has_hostname else {}),
    }


class ApiServices(SimulatedController):
    """One is available while its Service has a ready endpoint. Nothing is dialled."""

    kind = "APIService"
    depends_on = ("Service", "EndpointSlice")

    def affected_by(self, other: Object) -> Iterator[Object]:
        for each in self.objects.all("APIService"):
            if value_at(each, "spec.service.namespace") == other["metadata"]["namespace"]:
                yield each

    def reconcile(self, subject: Object) -> None:
        reason, message = self._availability(subject["spec"].get("service"))
        conditions = with_condition(
            subject["status"].get("conditions"),
            "Available",
            reason in ("Local", "Passed"),
            reason=reason,
            message=message,
        )
        self.objects.patch(subject, {"status": {"conditions": conditions}}, "status")

    def _availability(self, backend: Object | None) -> tuple[str, str]:
        if backend is None:
            return "Local", "Local APIServices are always available"
        namespace, name = backend.get("namespace", ""), backend.get("name", "")
        if (service := self.objects.get("Service", namespace, name)) is None:
            return "ServiceNotFound", f'service/{name} in "{namespace}" is not present'
        if service["spec"]["type"] != "ExternalName":
            if all(port["port"] != backend["port"] for port in service["spec"].get("ports", ())):
                return (
                    "ServicePortError",
                    f'service/{name} in "{namespace}" is not listening on port {backend["port"]}',
                )
            slices = (
                each for each in self.objects.all("EndpointSlice", namespace) if _service_name(each) == name
            )
            endpoints = (endpoint for each in slices for endpoint in each.get("endpoints") or ())
            if not any(endpoint["conditions"].get("ready", True) for endpoint in endpoints):
                return "MissingEndpoints", f'service/{name} in "{namespace}" has no ready endpoints'
        return "Passed", "all checks passed"
