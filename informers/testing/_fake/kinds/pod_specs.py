"""Validation of a pod's spec, on its own or in a template. It covers the usual mistakes, not all."""

from __future__ import annotations

import re

from informers._base.names import dns_label, subdomain
from informers._schema.quantity import amount_of
from informers.testing._fake.errors import FieldErrors, bad_value, not_allowed, problem, required
from informers.testing._fake.kinds.metadata import label_problems
from informers.testing._fake.kinds.names import name_problems, port_name, syntax_problems
from informers.testing._plain import Object, value_at

_HANDLERS = ("exec", "httpGet", "tcpSocket", "grpc")
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_POD_FIELDS = re.compile(
    r"metadata\.(name|namespace|uid|(labels|annotations)\['.+'\])|spec\.(nodeName|serviceAccountName)|status\.(host|pod)IPs?"
)
_RESOURCES = ("cpu", "memory", "ephemeral-storage")


def pod_spec_problems(spec: Object, path: str) -> FieldErrors:
    volumes: list[str | None] = []
    for index, volume in enumerate(spec.get("volumes", ())):
        sources = [field for field in volume if field != "name"]
        if len(sources) > 1:
            yield not_allowed(
                f"{path}.volumes[{index}].{sources[1]}", "may not specify more than 1 volume type"
            )
        yield from name_problems(f"{path}.volumes[{index}].name", volume["name"], dns_label, volumes)
        volumes.append(volume["name"])
    if not spec["containers"]:
        yield required(f"{path}.containers")
    names: list[str | None] = []
    for section in ("containers", "initContainers"):
        for index, container in enumerate(spec.get(section) or ()):
            field = f"{path}.{section}[{index}]"
            yield from name_problems(f"{field}.name", container["name"], dns_label, names)
            yield from _container_problems(container, field, volumes)
            if section == "initContainers" and container.get("restartPolicy") != "Always":
                rule = "may not be set for init containers without restartPolicy=Always"
                yield from (
                    not_allowed(f"{field}.{part}", rule)
                    for part in (*_PROBES, "lifecycle")
                    if part in container
                )
            names.append(container["name"])
    for index, toleration in enumerate(spec.get("tolerations", ())):
        needs_exists = "key" not in toleration
        if (toleration.get("operator") == "Exists" and "value" in toleration) or (
            needs_exists and toleration.get("operator") != "Exists"
        ):
            rule = "'Exists' takes no value, and an empty key needs 'Exists'"
            yield bad_value(f"{path}.tolerations[{index}].operator", toleration.get("operator", ""), rule)
    yield from label_problems(spec.get("nodeSelector", {}), f"{path}.nodeSelector")
    for field in ("serviceAccountName", "nodeName", "priorityClassName", "hostname", "subdomain"):
        if field in spec:
            yield from syntax_problems(
                f"{path}.{field}", spec[field], subdomain if field.endswith("Name") else dns_label
            )


def port_problems(field: str, port: int | str) -> FieldErrors:
    if isinstance(port, str):
        yield from syntax_problems(field, port, port_name)
    elif not 0 < port < 2**16:
        yield bad_value(field, port, "must be between 1 and 65535, inclusive")


def _container_problems(container: Object, path: str, volumes: list[str | None]) -> FieldErrors:
    if "image" not in container:
        yield required(f"{path}.image")
    ports = container.get("ports", ())
    for index, port in enumerate(ports):
        field = f"{path}.ports[{index}]"
        if "name" in port:
            yield from name_problems(
                f"{field}.name", port["name"], port_name, (p.get("name") for p in ports[:index])
            )
        if port["containerPort"]:
            yield from port_problems(f"{field}.containerPort", port["containerPort"])
        else:
            yield required(f"{field}.containerPort")
    for index, variable in enumerate(container.get("env", ())):
        yield from _variable_problems(variable, f"{path}.env[{index}]")
    mounts = container.get("volumeMounts", ())
    for index, mount in enumerate(mounts):
        field = f"{path}.volumeMounts[{index}]"
        if mount["name"] not in volumes:
            yield problem(f"{field}.name", "Not found", value=mount["name"])
        if not mount["mountPath"]:
            yield required(f"{field}.mountPath")
        elif any(earlier["mountPath"] == mount["mountPath"] for earlier in mounts[:index]):
            yield bad_value(f"{field}.mountPath", mount["mountPath"], "must be unique")
        for part in ("subPath", "subPathExpr"):
            if (inner := mount.get(part, "")).startswith("/") or ".." in inner.split("/"):
                yield bad_value(f"{path}.volumeMounts.{part}", inner, "must be a relative path without '..'")
    context = container.get("securityContext", {})
    if context.get("privileged") and context.get("allowPrivilegeEscalation") is False:
        rule = "cannot set `allowPrivilegeEscalation` to false and `privileged` to true"
        yield bad_value(f"{path}.securityContext", context, rule)
    for name in _PROBES:
        if name in container:
            yield from _probe_problems(container[name], f"{path}.{name}")
    yield from _resource_problems(container["resources"], f"{path}.resources")


def _variable_problems(variable: Object, path: str) -> FieldErrors:
    if not variable["name"]:
        yield required(f"{path}.name")
    elif "=" in variable["name"] or not (variable["name"].isascii() and variable["name"].isprintable()):
        yield bad_value(
            f"{path}.name", variable["name"], "must consist only of printable ASCII characters other than '='"
        )
    if (source := value_at(variable, "valueFrom.fieldRef.fieldPath")) and not _POD_FIELDS.fullmatch(source):
        yield bad_value(
            f"{path}.valueFrom.fieldRef.fieldPath", source, f"field label not supported: {source}"
        )
    if "valueFrom" in variable and "value" in variable:
        yield bad_value(f"{path}.valueFrom", "", "may not be specified when `value` is not empty")
    elif "valueFrom" in variable and len(variable["valueFrom"]) != 1:
        yield bad_value(f"{path}.valueFrom", "", "must specify exactly one source")


def _probe_problems(probe: Object, path: str) -> FieldErrors:
    handlers = [handler for handler in _HANDLERS if handler in probe]
    if not handlers:
        yield required(path, "must specify a handler type")
    elif handlers[0] != "exec":
        yield from port_problems(f"{path}.{handlers[0]}.port", probe[handlers[0]]["port"])
    for handler in handlers[1:]:
        yield not_allowed(f"{path}.{handler}", "may not specify more than 1 handler type")
    if probe["successThreshold"] != 1 and not path.endswith("readinessProbe"):
        yield bad_value(f"{path}.successThreshold", probe["successThreshold"], "must be 1")


def _resource_problems(resources: Object, path: str) -> FieldErrors:
    for section in ("limits", "requests"):
        for name, amount in resources.get(section, {}).items():
            if "/" not in name and name not in _RESOURCES and not name.startswith("hugepages-"):
                yield bad_value(
                    f"{path}.{section}[{name}]", name, "must be a standard resource for containers"
                )
            if amount_of(amount) < 0:
                yield bad_value(f"{path}.{section}[{name}]", amount, "must be greater than or equal to 0")
    if any(
        "/" in name and "kubernetes.io/" not in name and name not in resources.get("limits", ())
        for name in resources.get("requests", ())
    ):
        yield required(f"{path}.limits", "Limit must be set for non overcommitable resources")
    for name, limit in resources.get("limits", {}).items():
        if amount_of(amount := resources.get("requests", {}).get(name, limit)) > amount_of(limit):
            yield bad_value(
                f"{path}.requests", amount, f"must be less than or equal to {name} limit of {limit}"
            )
