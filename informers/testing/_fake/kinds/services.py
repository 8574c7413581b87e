"""Services, with their addresses and node ports."""

from __future__ import annotations

import ipaddress

from informers._base.names import dns_1035_label, dns_label
from informers._schema.defaults import fill
from informers.testing._fake.errors import (
    FieldErrors,
    StatusError,
    Subject,
    bad_value,
    duplicate,
    not_allowed,
    required,
)
from informers.testing._fake.kinds.metadata import label_problems
from informers.testing._fake.kinds.names import name_problems
from informers.testing._fake.kinds.pod_specs import port_problems
from informers.testing._fake.kinds.rules import Rules
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object

_NETWORK = ipaddress.ip_network("10.0.0.0/16")
_NODE_PORTS = range(30000, 32768)
_ON_NODES = ("NodePort", "LoadBalancer")
_ADDRESS_FIELDS = ("clusterIP", "clusterIPs", "ipFamilies", "ipFamilyPolicy")


class Services(Rules):
    name_syntax = staticmethod(dns_1035_label)
    has_status = update_creates = delete_returns_object = True
    categories = ("all",)
    other_subresources = ("proxy",)
    selectable = {"spec.clusterIP": "", "spec.type": ""}

    def fill_in(self, new: Object, storage: Storage) -> None:
        spec, subject = new["spec"], Subject("", "Service", new["metadata"].get("name", ""))
        itself = storage.get("services", new["metadata"]["namespace"], subject.name)
        others = [each["spec"] for each in storage.all("services") if each is not itself]
        if spec["type"] != "ExternalName":
            subject.check(_family_problems(spec))
            subject.check(_assign_address(spec, {other.get("clusterIP") for other in others}))
        if spec["type"] in _ON_NODES:
            taken = {port.get("nodePort") for other in others for port in other.get("ports", ())}
            taken |= {other.get("healthCheckNodePort") for other in others}
            subject.check(_assign_node_ports(spec, taken))

    def carry_over(self, new: Object, old: Object, storage: Storage) -> None:
        spec, before = new["spec"], old["spec"]
        if spec["type"] != "ExternalName":
            fill(spec, **{field: before[field] for field in _ADDRESS_FIELDS if field in before})
        stale = [*_ADDRESS_FIELDS, "internalTrafficPolicy"] if spec["type"] == "ExternalName" else []
        stale += (
            ["externalTrafficPolicy"] if spec["type"] not in _ON_NODES and "externalIPs" not in spec else []
        )
        stale += ["allocateLoadBalancerNodePorts"] if spec["type"] != "LoadBalancer" else []
        for field in stale:
            if spec.get(field) == before.get(field):
                spec.pop(field, None)
        node_ports = {
            port.get("name"): port["nodePort"] for port in before.get("ports", ()) if "nodePort" in port
        }
        for port in spec.get("ports", ()):
            if spec["type"] not in _ON_NODES and port.get("nodePort") in node_ports.values():
                del port["nodePort"]
            elif spec["type"] in _ON_NODES and port.get("name") in node_ports:
                port.setdefault("nodePort", node_ports[port.get("name")])
        if _checks_health(spec) and _checks_health(before):
            fill(spec, healthCheckNodePort=before["healthCheckNodePort"])
        elif _checks_health(before):
            spec.pop("healthCheckNodePort", None)
        if spec["type"] != "LoadBalancer":
            new["status"] = new["status"] | {"loadBalancer": {}}
        self.fill_in(new, storage)

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec, ports = new["spec"], new["spec"].get("ports", [])
        address, earlier = spec.get("clusterIP"), old and old["spec"].get("clusterIP")
        if address and earlier and address != earlier:
            yield bad_value("spec.clusterIPs[0]", [address], "may not change once set")
        if spec["type"] == "ExternalName" and "externalName" not in spec:
            yield required("spec.externalName")
        if address == "None" and spec["type"] in _ON_NODES:
            yield bad_value(
                "spec.clusterIPs[0]", address, f"may not be set to 'None' for {spec['type']} services"
            )
        if "externalTrafficPolicy" in spec and spec["type"] not in _ON_NODES and "externalIPs" not in spec:
            yield bad_value(
                "spec.externalTrafficPolicy",
                spec["externalTrafficPolicy"],
                "may only be set for externally-accessible services",
            )
        if not ports and address != "None" and spec["type"] != "ExternalName":
            yield required("spec.ports")
        for index, port in enumerate(ports):
            field, before = f"spec.ports[{index}]", ports[:index]
            if "name" in port or len(ports) > 1:
                yield from name_problems(
                    f"{field}.name", port.get("name"), dns_label, (p.get("name") for p in before)
                )
            yield from port_problems(f"{field}.port", port["port"])
            yield from port_problems(f"{field}.targetPort", port["targetPort"])
            if "nodePort" in port and spec["type"] == "ClusterIP":
                yield not_allowed(f"{field}.nodePort", "may not be used when `type` is 'ClusterIP'")
            if "nodePort" in port and any(
                (each.get("nodePort"), each["protocol"]) == (port["nodePort"], port["protocol"])
                for each in before
            ):
                yield bad_value(f"{field}.nodePort", port["nodePort"], "provided port is already allocated")
            if any((each["port"], each["protocol"]) == (port["port"], port["protocol"]) for each in before):
                yield duplicate(field, {"port": port["port"], "protocol": port["protocol"]})
        yield from label_problems(spec.get("selector", {}), "spec.selector")

    def status_problems(self, new: Object, old: Object) -> FieldErrors:
        if new["status"]["loadBalancer"] and new["spec"]["type"] != "LoadBalancer":
            yield not_allowed(
                "status.loadBalancer.ingress", "may only be used when `spec.type` is 'LoadBalancer'"
            )


def _checks_health(spec: Object) -> bool:
    return (spec["type"], spec.get("externalTrafficPolicy")) == ("LoadBalancer", "Local")


def _family_problems(spec: Object) -> FieldErrors:
    if "clusterIPs" in spec and "clusterIP" not in spec:
        yield bad_value(
            "spec.clusterIPs", spec["clusterIPs"], "must be empty when `clusterIP` is not specified"
        )
    if spec.get("clusterIP") != "None" or "selector" in spec:
        if spec.get("ipFamilyPolicy") == "RequireDualStack":
            yield bad_value(
                "spec.ipFamilyPolicy",
                "RequireDualStack",
                "this cluster is not configured for dual-stack services",
            )
        for index, family in enumerate(spec.get("ipFamilies", ())):
            if family != "IPv4":
                yield bad_value(f"spec.ipFamilies[{index}]", family, "not configured on this cluster")


def _assign_address(spec: Object, taken: set[str | None]) -> FieldErrors:
    free = (str(host) for host in _NETWORK.hosts() if str(host) not in taken)
    address = spec["clusterIP"] = spec.get("clusterIP") or next(free)
    spec["clusterIPs"] = [address]
    is_bare = address == "None" and "selector" not in spec
    fill(spec, ipFamilyPolicy="RequireDualStack" if is_bare else "SingleStack")
    fill(
        spec, ipFamilies=["IPv4", "IPv6"] if is_bare and spec["ipFamilyPolicy"] != "SingleStack" else ["IPv4"]
    )
    if address == "None":
        return
    try:
        if ipaddress.ip_address(address) not in _NETWORK:
            yield bad_value(
                "spec.clusterIPs", [address], f"failed to allocate IP {address}: it is not in {_NETWORK}"
            )
        elif address in taken:
            yield bad_value(
                "spec.clusterIPs",
                [address],
                f"failed to allocate IP {address}: provided IP is already allocated",
            )
    except ValueError:
        yield bad_value("spec.clusterIPs[0]", address, "must be a valid IP address")


def _assign_node_ports(spec: Object, taken: set[int | None]) -> FieldErrors:
    ports = spec.get("ports", ())
    asked = {port.get("nodePort") for port in ports}
    free = (number for number in reversed(_NODE_PORTS) if number not in taken and number not in asked)
    if _checks_health(spec) and "healthCheckNodePort" not in spec:
        spec["healthCheckNodePort"] = next(free, None)
    for index, port in enumerate(ports):
        field, number = f"spec.ports[{index}].nodePort", port.get("nodePort")
        if number is None:
            if spec.get("allocateLoadBalancerNodePorts", True):
                port["nodePort"] = next(free, None)
                if port["nodePort"] is None:
                    raise StatusError(500, "InternalError", "failed to allocate a nodePort: range is full")
        elif number in taken:
            yield bad_value(field, number, "provided port is already allocated")
        elif number not in _NODE_PORTS:
            yield bad_value(
                field,
                number,
                "provided port is not in the valid range. The range of valid ports is 30000-32767",
            )
