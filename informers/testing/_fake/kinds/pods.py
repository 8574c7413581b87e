"""Pods."""

from __future__ import annotations

from typing import Any

from informers._schema.defaults import fill
from informers._schema.quantity import amount_of
from informers.testing._fake.errors import FieldErrors, Subject, bad_value, not_allowed
from informers.testing._fake.kinds.amounts import by_amount
from informers.testing._fake.kinds.pod_specs import pod_spec_problems
from informers.testing._fake.kinds.rules import Rules
from informers.testing._fake.storage import Storage
from informers.testing._nodes.pod_status import FINAL_PHASES
from informers.testing._plain import Object, add_once, containers_in, value_at, with_condition

PRIORITY_CLASSES = "priorityclasses.scheduling.k8s.io"
APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"

_APP_ARMOR_TYPES = {"unconfined": "Unconfined", "runtime/default": "RuntimeDefault"}
_TOLERATED = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_CHANGEABLE = (
    "pod updates may not change fields other than `spec.containers[*].image`,`spec.initContainers[*].image`,"
    "`spec.activeDeadlineSeconds`,`spec.tolerations` (only additions to existing tolerations),"
    "`spec.terminationGracePeriodSeconds` (allow it to be set to 1 if it was previously negative)"
)


class Pods(Rules):
    has_status = has_generation = delete_returns_object = True
    categories = ("all",)
    other_subresources = (
        "attach",
        "binding",
        "ephemeralcontainers",
        "eviction",
        "exec",
        "log",
        "portforward",
        "proxy",
        "resize",
    )
    fixed_by_status = ("deletionTimestamp", "ownerReferences")
    selectable = {
        **{
            f"spec.{field}": ""
            for field in ("nodeName", "host", "restartPolicy", "schedulerName", "serviceAccountName")
        },
        **{f"status.{field}": "" for field in ("phase", "podIP", "podIPs", "nominatedNodeName")},
        "spec.hostNetwork": "false",
    }

    def fill_in(self, new: Object, storage: Storage) -> None:
        spec = new["spec"]
        _add_default_tolerations(spec)
        _set_priority(new, storage)
        _apply_runtime_class(new, storage)
        _copy_app_armor_annotations(new)
        new["status"] = {"phase": "Pending", "qosClass": _quality_of_service(spec)}
        if "schedulingGates" in spec:
            message = "Scheduling is blocked due to non-empty scheduling gates"
            new["status"]["conditions"] = with_condition(
                (), "PodScheduled", False, reason="SchedulingGated", message=message, lastProbeTime=None
            )

    def carry_over(self, new: Object, old: Object, storage: Storage) -> None:
        _add_default_tolerations(new["spec"])
        fill(new["spec"], priority=old["spec"]["priority"], preemptionPolicy=old["spec"]["preemptionPolicy"])

    def carry_over_status(self, new: Object, old: Object) -> None:
        fill(new["status"], qosClass=old["status"]["qosClass"])

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from pod_spec_problems(new["spec"], "spec")
        if old is None:
            if "ephemeralContainers" in new["spec"]:
                yield not_allowed(
                    "spec.ephemeralContainers",
                    "cannot be set on create; use the ephemeralcontainers updates instead",
                )
            return
        spec, before = new["spec"], old["spec"]
        if len(spec["containers"] or ()) != len(before["containers"]):
            yield not_allowed("spec.containers", "pod updates may not add or remove containers")
            return
        tolerations = [each | {"tolerationSeconds": 0} for each in spec["tolerations"]]
        if any(each | {"tolerationSeconds": 0} not in tolerations for each in before["tolerations"]):
            yield not_allowed(
                "spec.tolerations", "existing toleration can not be modified except its tolerationSeconds"
            )
        if any(gate not in before.get("schedulingGates", ()) for gate in spec.get("schedulingGates", ())):
            yield not_allowed("spec.schedulingGates", "only deletion is allowed")
        if spec.get("activeDeadlineSeconds", 2**63) > before.get("activeDeadlineSeconds", 2**63):
            yield bad_value(
                "spec.activeDeadlineSeconds",
                spec.get("activeDeadlineSeconds"),
                "must be less than or equal to previous value",
            )
        if _fixed_part(spec, before) != _fixed_part(before, before):
            yield not_allowed("spec", _CHANGEABLE)

    def counted(self, value: Object) -> Any:
        return by_amount(value["spec"])

    def grace_period(self, stored: Object, asked: int | None) -> int:
        if "nodeName" not in stored["spec"] or stored["status"].get("phase") in FINAL_PHASES:
            return 0
        period: int = stored["spec"]["terminationGracePeriodSeconds"] if asked is None else asked
        return period if period >= 0 else 1

    def field_value(self, stored: Object, path: str) -> Any:
        return value_at(stored, "spec.nodeName" if path == "spec.host" else path)


def _fixed_part(spec: Object, old: Object) -> Object:
    free = ["activeDeadlineSeconds", "tolerations", "schedulingGates"]
    free += ["nodeSelector", "affinity"] if "schedulingGates" in old else []
    images = {
        section: [container | {"image": ""} for container in spec.get(section, ())]
        for section in ("containers", "initContainers")
    }
    fixed: Object = by_amount(spec | dict.fromkeys(free) | images)
    return fixed


def _copy_app_armor_annotations(pod: Object) -> None:
    """Into the field that has taken their place."""
    for container in containers_in(pod["spec"]):
        value = pod["metadata"].get("annotations", {}).get(APP_ARMOR + container["name"], "")
        profile = {"type": _APP_ARMOR_TYPES.get(value)}
        if value.startswith("localhost/"):
            profile = {"type": "Localhost", "localhostProfile": value.removeprefix("localhost/")}
        if profile["type"] and profile != value_at(pod, "spec.securityContext.appArmorProfile"):
            container.setdefault("securityContext", {}).setdefault("appArmorProfile", profile)


def _add_default_tolerations(spec: Object) -> None:
    given = spec.setdefault("tolerations", [])
    given += [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in _TOLERATED
        if not any(
            each.get("key", key) == key and each.get("effect", "NoExecute") == "NoExecute" for each in given
        )
    ]


def _set_priority(pod: Object, storage: Storage) -> None:
    spec, subject = pod["spec"], Subject("", "pods", pod["metadata"].get("name", ""))
    if name := spec.get("priorityClassName"):
        chosen = storage.get(PRIORITY_CLASSES, None, name)
        if chosen is None:
            raise subject.forbidden(f"no PriorityClass with name {name} was found")
    elif chosen := next((each for each in storage.all(PRIORITY_CLASSES) if each.get("globalDefault")), None):
        spec["priorityClassName"] = chosen["metadata"]["name"]
    chosen = chosen or {"value": 0, "preemptionPolicy": "PreemptLowerPriority"}
    for field, value in (("priority", chosen["value"]), ("preemptionPolicy", chosen["preemptionPolicy"])):
        if spec.setdefault(field, value) != value:
            raise subject.forbidden(f"the value of {field} ({spec[field]}) must not be provided in pod spec")


def _apply_runtime_class(pod: Object, storage: Storage) -> None:
    spec, subject = pod["spec"], Subject("", "pods", pod["metadata"].get("name", ""))
    if not (name := spec.get("runtimeClassName")):
        return
    if (chosen := storage.get("runtimeclasses.node.k8s.io", None, name)) is None:
        raise subject.forbidden(f'pod rejected: RuntimeClass "{name}" not found')
    if overhead := value_at(chosen, "overhead.podFixed"):
        spec["overhead"] = overhead
    for key, value in (value_at(chosen, "scheduling.nodeSelector") or {}).items():
        if spec.setdefault("nodeSelector", {}).setdefault(key, value) != value:
            raise subject.forbidden(
                f"conflict: runtimeClass.scheduling.nodeSelector[{key}] = {value}; "
                f"pod.spec.nodeSelector[{key}] = {spec['nodeSelector'][key]}"
            )
    for toleration in value_at(chosen, "scheduling.tolerations") or ():
        add_once(spec, "tolerations", toleration)


def _quality_of_service(spec: Object) -> str:
    amounts = [
        [
            amount_of(container["resources"].get(section, {}).get(name, "0"))
            for section in ("requests", "limits")
        ]
        for container in (
            [spec]
            if spec.get("resources")
            else [*(spec["containers"] or ()), *spec.get("initContainers", ())]
        )
        for name in ("cpu", "memory")
    ]
    if not any(map(any, amounts)):
        return "BestEffort"
    return "Guaranteed" if all(limit and request == limit for request, limit in amounts) else "Burstable"
