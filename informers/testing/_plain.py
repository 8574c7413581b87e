"""Objects as plain JSON."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any, TypeAlias

from informers.testing._clock import stamp

Object: TypeAlias = dict[str, Any]


def value_at(value: Any, path: str) -> Any:
    """A key may have dots in it, as labels do."""
    while path and isinstance(value, dict):
        step, _, path = (path, "", "") if path in value else path.partition(".")
        value = value.get(step)
    return None if path else value


def nested(path: str, value: Any) -> Object:
    """The merge patch that sets `path`."""
    step, _, rest = path.partition(".")
    return {step: nested(rest, value) if rest else value}


def condition_of(stored: Object, kind: str) -> Object:
    return next((each for each in stored["status"].get("conditions") or () if each["type"] == kind), {})


def holds(stored: Object, kind: str) -> bool:
    return condition_of(stored, kind).get("status") == "True"


def with_condition(
    conditions: Iterable[Object] | None, kind: str, status: bool | str, /, **fields: Any
) -> list[Object]:
    """One is set or replaced. It keeps its place, and unless its status changes, its transition time."""
    by_type = {each["type"]: each for each in conditions or ()}
    old = by_type.get(kind, {})
    since = old.get("lastTransitionTime") if old.get("status") == str(status) else stamp()
    by_type[kind] = {"type": kind, "status": str(status), "lastTransitionTime": since, **fields}
    return list(by_type.values())


def is_deleted(stored: Object) -> bool:
    return "deletionTimestamp" in stored["metadata"]


def owners_of(stored: Object | None) -> list[Object]:
    return stored["metadata"].get("ownerReferences", []) if stored else []


def controller_of(stored: Object | None) -> Object | None:
    return next((owner for owner in owners_of(stored) if owner.get("controller")), None)


def reference_to(owner: Object) -> Object:
    named = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
    return named | {"uid": owner["metadata"]["uid"], "controller": True, "blockOwnerDeletion": True}


def containers_of(pod: Object) -> list[Object]:
    """In the order in which they start."""
    return containers_in(pod["spec"])


def statuses_of(status: Object) -> dict[str, Object]:
    """Those of a pod's containers, by name."""
    fields = ("initContainerStatuses", "containerStatuses")
    return {each["name"]: each for field in fields for each in status.get(field, ())}


def claim_in(volume: Object, pod: Object) -> str | None:
    if "ephemeral" in volume:
        return f"{pod['metadata']['name']}-{volume['name']}"
    name: str | None = value_at(volume, "persistentVolumeClaim.claimName")
    return name


def claims_of(pod: Object) -> list[str]:
    return [name for volume in pod["spec"].get("volumes", ()) if (name := claim_in(volume, pod))]


def share_of(amount: int | str, total: int, *, round_up: bool) -> int:
    """`amount` is a number, or a percentage of `total`."""
    if isinstance(amount, int):
        return amount
    return -(-int(amount[:-1]) * total // 100) if round_up else int(amount[:-1]) * total // 100


def containers_in(spec: Object) -> list[Object]:
    return [*spec.get("initContainers", ()), *(spec["containers"] or ())]


def merge_patch(target: Any, patch: Any) -> Any:
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def add_once(values: Object, field: str, item: Any) -> None:
    if item not in values.setdefault(field, []):
        values[field].append(item)


def path_segment(text: str) -> list[str]:
    """What is wrong with a name that has to be one step of a URL."""
    if text in (".", ".."):
        return [f"may not be '{text}'"]
    return [f"may not contain '{sign}'" for sign in "/%" if sign in text]
