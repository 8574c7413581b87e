"""The conventions that most kinds' statuses follow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from informers._base.errors import FieldCutError
from informers._base.text import printable
from informers._conditions import context
from informers._conditions.verdict import MET, State, Verdict, unmet, unreported
from informers._objects.resource import Resource
from informers._objects.schema import UNKNOWN
from informers._objects.views import Record

Detail = TypeVar("Detail")

# Their controllers always write observedGeneration, so without it the status is about no spec at all.
_ALWAYS_OBSERVED = {
    *(("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet", "ReplicaSet")),
    ("", "ReplicationController"),
    ("policy", "PodDisruptionBudget"),
}


def kind_of(resource: Resource) -> tuple[str, str]:
    """With its group, as custom resources reuse the names of built-in kinds."""
    return resource.api_version.rpartition("/")[0], resource.kind


def status_of(resource: Resource) -> Any:
    """By wire name, as some kinds have no status, and a custom one's may be anything."""
    status = resource["status"]
    return status if isinstance(status, Record) else _NOTHING


def if_kept(explain: Callable[[Resource], Detail], resource: Resource) -> Detail | None:
    """For words that only add to a verdict, and that a slim cache may not have."""
    try:
        return explain(resource)
    except FieldCutError:
        return None


def phase_of(resource: Resource) -> str:
    """Empty if it has none."""
    phase = if_kept(lambda resource: status_of(resource)["phase"], resource)
    return phase if isinstance(phase, str) else ""


def conditions_of(resource: Resource) -> list[Any]:
    conditions = status_of(resource)["conditions"]
    return conditions if isinstance(conditions, list) else []


def find_condition(resource: Resource, type_name: str) -> Any:
    listed = (item for item in conditions_of(resource) if isinstance(item, Record))
    return next((item for item in listed if str(item["type"]).lower() == type_name.lower()), None)


def is_set(resource: Resource, type_name: str) -> Any:
    """The condition of that type, if it is True."""
    condition = find_condition(resource, type_name)
    return condition if condition is not None and condition["status"] == "True" else None


def has_status(condition: Any, status: str) -> Any:
    """The condition, if there is one and it has this status in any letter case."""
    return condition if condition is not None and str(condition["status"]).lower() == status.lower() else None


def described(condition: Any) -> str:
    return with_details(f"{condition['type']}={condition['status']}", condition)


def with_details(text: str, condition: Any) -> str:
    reason, message = condition["reason"], condition["message"]
    return text + (f": {reason}" if reason else "") + (f" ({message})" if message else "")


def naming(resource: Resource) -> str:
    """A note for an exception from a condition."""
    return f"The wait was checking {printable(f'{resource.kind} {resource._identity.key}')}."


def staleness(resource: Resource, condition: Any = None) -> Verdict | None:
    """A STALE verdict if the status is about an older spec. A condition's own generation takes precedence."""
    generation = resource.metadata.generation
    if not generation or context.current().ignores_generation:
        return None
    observed = _observed_generation(condition) if condition is not None else None
    if observed is None:
        observed = _observed_generation(status_of(resource))
    if observed is None and kind_of(resource) in _ALWAYS_OBSERVED:
        return Verdict(State.STALE, "its controller has not seen it yet")
    if observed is not None and observed < generation:
        reason = f"the status is for generation {observed}, and the spec is at {generation}"
        return Verdict(State.STALE, reason)
    return None


def remove_stale_parts(resource: Resource, wire: dict[str, Any]) -> Verdict | None:
    """Take out of `wire`, a copy of the object, what the status says of an older spec. Returns why."""
    stale_status, entries = staleness(resource), conditions_of(resource)
    verdicts = [staleness(resource, each if isinstance(each, Record) else None) for each in entries]
    stale = stale_status or next(filter(None, verdicts), None)
    if stale:
        listed = wire["status"]["conditions"] if entries else []
        current: list[Any] = [{} if is_old else each for each, is_old in zip(listed, verdicts, strict=True)]
        wire["status"] = ({} if stale_status else wire["status"]) | {"conditions": current}
    return stale


def _observed_generation(record: Any) -> int | None:
    value = record["observedGeneration"]
    # Some controllers write the number as a string.
    number = int(value) if isinstance(value, str) and value.isdecimal() else value
    return number if isinstance(number, int) else None


def condition_is(
    resource: Resource, type_name: str, status: str = "True", reason: str | None = None
) -> Verdict:
    condition = find_condition(resource, type_name)
    if stale := staleness(resource, condition):
        return stale
    if condition is None:
        return unreported(f"no {type_name} condition yet" if len(status_of(resource)) else "no status yet")
    if has_status(condition, status) and reason in (None, condition["reason"]):
        return MET
    return unmet(described(condition))


def hopeless(resource: Resource, reason: str) -> Verdict:
    """An object that is being deleted never fails a wait, as another may take its place."""
    is_deleted = resource.metadata.deletion_timestamp
    return unmet(f"being deleted, {reason}") if is_deleted else Verdict(State.FAILED, reason)


def being_deleted(resource: Resource) -> Verdict | None:
    if not (metadata := resource.metadata).deletion_timestamp:
        return None
    holders = ", ".join(metadata.finalizers)
    return unmet(f"being deleted, held by {holders}" if holders else "being deleted")


_NOTHING = Record({}, UNKNOWN, secret=False)
