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
