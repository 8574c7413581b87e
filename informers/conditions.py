"""Ready-made conditions for `wait_until`. They combine with `&`, `|` and `~`, also with plain functions.

None of them counts a status that describes an older generation, and neither does its `~`. Given a manifest,
`ready`, `rolled_out`, `completed` and the choices of `by_kind` also require `applied`.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._client.kinds import BUILT_IN_KINDS
from informers._conditions import applied as manifests
from informers._conditions import fields, matching, pods, readiness, status, workloads
from informers._conditions.by_kind import ByKind, KindPattern
from informers._conditions.condition import (
    Condition,
    ConditionLike,
    Needs,
    as_condition,
    once_applied,
    ready_made,
)
from informers._conditions.verdict import MET, State, Verdict
from informers._objects.resource import Resource

__all__ = [
    "Condition",
    "applied",
    "by_kind",
    "completed",
    "crash_looping",
    "exists",
    "field",
    "has_condition",
    "image_pull_failed",
    "matches",
    "phase",
    "ready",
    "rolled_out",
    "unschedulable",
]


def _about_pods(name: str, judge: Callable[[Resource], Verdict], description: str) -> Condition:
    def checked(resource: Resource) -> Verdict:
        if status.kind_of(resource) != pods.POD:
            raise ConfigError(f"{name} is for pods. For those of {resource!r}, pass it as fail_if_pod.")
        return status.staleness(resource) or judge(resource)

    return ready_made(checked, lambda: description)


ready: Condition = once_applied(ready_made(readiness.ready, lambda: "ready", needs=Needs.SCHEMA))
"""The object has reached its desired state, by a rule for its kind."""

rolled_out: Condition = once_applied(ready_made(readiness.rolled_out, lambda: "rolled out"))
"""The rollout is complete, as `kubectl rollout status` would report."""

completed: Condition = once_applied(ready_made(readiness.completed, lambda: "completed"))
"""A Job is complete, or a Pod or a custom resource has succeeded."""

exists: Condition = ready_made(lambda resource: MET, lambda: "present")
"""True of every object."""

applied: Condition = ready_made(manifests.applied, lambda: "applied", needs=Needs.MANIFEST)
"""Applying its manifest would not change the object. It is for the factory's waits, given that manifest."""

image_pull_failed: Condition = _about_pods(
    "image_pull_failed", pods.image_pull_failed, "unable to pull an image"
)
"""A container of the pod is waiting because its image could not be pulled."""

unschedulable: Condition = _about_pods("unschedulable", pods.unschedulable, "unschedulable")
"""The scheduler has found no node for the pod."""


def crash_looping(restarts: int = 3) -> Condition:
    """A container of the pod has restarted this often or more, and has crashed again."""
    if type(restarts) is not int or restarts < 0:
        raise ConfigError("crash_looping() takes a number of restarts. Pass what it returns to the wait.")
    return _about_pods("crash_looping", lambda pod: pods.crash_looping(pod, restarts), "crash-looping")


def by_kind(conditions: Mapping[str, ConditionLike[Any]], default: ConditionLike = ready) -> Condition:
    """The condition for the object's kind, or else `default`. A key is "Kind" or "Kind.group"."""
    if not isinstance(conditions, Mapping) or not all(isinstance(key, str) and key for key in conditions):
        raise ConfigError("by_kind() takes a dict from kinds to conditions, like {'Widget': exists}.")
    choices = [
        (key, _kind_pattern(key), as_condition(condition, f"The condition for {quoted(key)}"))
        for key, condition in conditions.items()
    ]
    return ByKind(choices, as_condition(default, "default")).condition()


def matches(partial_object: Mapping[str, Any], /) -> Condition:
    """The object has the given fields. None means not set, and a function must accept the value.

    Each dict in a list must match some item. A list of plain values must be equal.
    """
    if not isinstance(partial_object, Mapping) or not partial_object:
        raise ConfigError("matches() takes a part of an object, like {'status': {'phase': 'Running'}}.")
    return matching.matches(partial_object)


def has_condition(type: str, status: str | bool = "True", reason: str | None = None) -> Condition:
    """`status.conditions` has this entry. Type and status match in any letter case, as in kubectl."""
    _require_text("has_condition", "a condition's type, like 'Ready'", type)
    wanted = str(status)
    described = f"in condition {type}={wanted}" + (f" for reason {reason}" if reason else "")
    return ready_made(lambda resource: _has_condition(resource, type, wanted, reason), lambda: described)


def phase(*names: str) -> Condition:
    """`status.phase` is one of these."""
    _require_text("phase", "one or more names, like 'Running'", *names)

    def judge(resource: Resource) -> Verdict:
        verdict = readiness.in_phase(resource, *names)
        if status.kind_of(resource) != pods.POD:
            return status.staleness(resource) or verdict
        if unknown := set(names) - {"Pending", "Running", "Succeeded", "Failed", "Unknown"}:
            raise ConfigError(
                f"A pod is Pending, Running, Succeeded, Failed or Unknown, and never {quoted(min(unknown))}."
            )
        if finished := pods.finished(resource):
            return verdict if verdict is MET else finished
        hint = verdict is not MET and readiness.hint(resource)
        return status.staleness(resource) or (Verdict(State.UNMET, hint) if hint else verdict)

    return ready_made(judge, lambda: f"in phase {'/'.join(names)}")


def field(path: str, expected: object) -> Condition:
    """The value at a dotted path is `expected`, or passes it if that is a function. None means not set.

    Where the path leads through a list all values must fit, unless `expected` is a list too.
    """
    _require_text("field", "a dotted path, like 'status.readyReplicas'", path)
    return fields.on_values(path, fields.dotted(path, fill_zeroes=expected is not None), expected)


def _kind_pattern(text: str) -> KindPattern:
    pattern = KindPattern.of(text)
    if "/" in text or not pattern.name:
        raise ConfigError(f"A kind is written like 'Widget' or 'Widget.example.com', not {quoted(text)}.")
    for kind in BUILT_IN_KINDS:
        if pattern.name in kind.aliases and pattern.group in (None, kind.type.group):
            return KindPattern(kind.name.lower(), kind.type.group)
    return pattern


def _require_text(function: str, what: str, *values: object) -> None:
    if not values or not all(isinstance(value, str) and value for value in values):
        raise ConfigError(f"{function}() takes {what}. Pass what it returns to wait_until.")


def _has_condition(resource: Resource, type_name: str, wanted: str, reason: str | None) -> Verdict:
    verdict = status.condition_is(resource, type_name, wanted, reason)
    if verdict is MET or wanted.lower() != "true":
        return verdict
    awaited = *status.kind_of(resource), type_name.lower()
    if awaited in ((*pods.POD, "ready"), (*pods.POD, "containersready")):
        explained = status.if_kept(pods.ready, resource)
        return verdict if explained is None or explained is MET else explained
    if awaited == (*workloads.JOB, "complete"):
        return workloads.job_failed(resource) or verdict
    if awaited == (*workloads.JOB, "failed") and status.is_set(resource, "Complete"):
        return status.hopeless(resource, "the Job has completed")
    return verdict
