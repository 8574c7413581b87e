"""The checks from which the rules for custom kinds are built. A custom status may have any shape."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

from informers._conditions import status
from informers._conditions.verdict import MET, State, Verdict, unmet, unreported
from informers._objects.resource import Resource
from informers._objects.views import Record

Check: TypeAlias = Callable[[Resource], Verdict]

_WORST_FIRST = (State.FAILED, State.STALE, State.UNMET)


def at(part: Any, path: str) -> Any:
    """The value at a dotted path of wire names, or None."""
    for name in path.split("."):
        part = part[name] if isinstance(part, Resource | Record) else None
    return part


def items_at(part: Any, path: str) -> list[Record]:
    found = at(part, path)
    return [item for item in found if isinstance(item, Record)] if isinstance(found, list) else []


def number_at(part: Any, path: str, default: int = 0) -> int:
    found = at(part, path)
    return found if type(found) is int else default


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """A failure, or else a stale one, or else the first that is not met."""
    problems = [verdict for verdict in verdicts if verdict is not MET]
    return min(problems, key=lambda each: _WORST_FIRST.index(each.state), default=MET)


def true(type_name: str) -> Check:
    """The condition is True."""
    return lambda resource: status.condition_is(resource, type_name)


def unless(type_name: str, bad: str = "True", *reasons: str, is_final: bool = False) -> Check:
    """The condition is absent, or has another status than this, or another reason than those given."""

    def check(resource: Resource) -> Verdict:
        condition = status.has_status(status.find_condition(resource, type_name), bad)
        if not condition or (reasons and condition["reason"] not in reasons):
            return MET
        reason = status.described(condition)
        verdict = status.hopeless(resource, reason) if is_final else unmet(reason)
        return status.staleness(resource, condition) or verdict

    return check


fails_on = functools.partial(unless, is_final=True)


def sound(good: str, bad: str = "", under: str = "status") -> Check:
    """Of the conditions that it has, the `good` types are True and current, and no `bad` one is True."""
    return lambda resource: _sound(resource, at(resource, under), good, bad)


def _sound(resource: Resource, holder: Any, good: str, bad: str, label: str = "") -> Verdict:
    verdicts = []
    for each in items_at(holder, "conditions"):
        is_true, is_good = status.has_status(each, "True"), each["type"] in good.split()
        if is_good or (is_true and each["type"] in bad.split()):
            verdict = MET if is_true and is_good else unmet(label + status.described(each))
            verdicts.append(status.staleness(resource, each) or verdict)
    return worst(verdicts)


def has(path: str) -> Check:
    return lambda each: unreported(f"no status.{path} yet") if at(each, f"status.{path}") is None else MET


def lacks(path: str) -> Check:
    return lambda each: unmet(f"its {path} is {found}") if (found := at(each, f"status.{path}")) else MET


def echoes(path: str, wanted: str) -> Check:
    """Where the status repeats a field of the spec, it has its present value."""

    def check(resource: Resource) -> Verdict:
        found, expected = at(resource, f"status.{path}"), at(resource, f"spec.{wanted}")
        is_old = found and expected and found != expected
        return Verdict(State.STALE, f"its {path} is {found}, not {expected}") if is_old else MET

    return check


def value(path: str, *good: object, fails: tuple[str, ...] = (), why: str = "message") -> Check:
    """The field of the status has a good value. Those in `fails` are final, and the field `why` explains."""

    def check(resource: Resource) -> Verdict:
        found = at(resource, f"status.{path}")
        if stale := status.staleness(resource):
            return stale
        if found in (None, ""):
            return unreported(f"no status.{path} yet")
        if found in good:
            return MET
        detail = status.if_kept(lambda each: at(each, f"status.{why}"), resource)
        reason = f"its {path} is {found}" + (f" ({detail})" if detail else "")
        return status.hopeless(resource, reason) if found in fails else unmet(reason)

    return check


def count(path: str, wanted: str, noun: str) -> Check:
    """The number in the status equals that at the path `wanted`, which in a spec is 1 unless it is given."""

    def check(resource: Resource) -> Verdict:
        found = number_at(resource, f"status.{path}")
        expected = number_at(resource, wanted, int(wanted.startswith("spec.")))
        short = unreported if at(resource, f"status.{path}") is None else unmet
        verdict = MET if found == expected else short(f"{found} of {expected} {noun}")
        return status.staleness(resource) or verdict

    return check


def if_reported(check: Check) -> Check:
    """For what only some versions of a controller write."""
    return lambda resource: MET if (verdict := check(resource)).is_unreported else verdict


def except_at(path: str, exempt: object, check: Check) -> Check:
    """For what is not due when the object has this value at the path."""
    return lambda resource: MET if at(resource, path) == exempt else check(resource)


def either(*checks: Check) -> Check:
    """The first for which the status has what it looks for."""

    def check(resource: Resource) -> Verdict:
        reported = (verdict for each in checks if not (verdict := each(resource)).is_unreported)
        return next(reported, None) or checks[0](resource)

    return check


def entry_staleness(resource: Resource, entry: Record) -> Verdict | None:
    """By the generations of its conditions, or by the host, which is all that an OpenShift router tells."""
    if found := entry["host"]:
        host, subdomain = at(resource, "spec.host"), at(resource, "spec.subdomain")
        if found != host if host else subdomain and not str(found).startswith(f"{subdomain}."):
            return Verdict(State.STALE, f"the status is for the host {found}")
    verdicts = [status.staleness(resource, condition) for condition in items_at(entry, "conditions")]
    return verdicts[0] if verdicts and all(verdicts) else None


def each_entry(path: str, name: str, needs: str = "", good: str = "", bad: str = "") -> Check:
    """`sound` for each parent, listener or router, which the field `name` names and which has `needs`.

    Entries for an older spec are left out, as controllers do not always remove them.
    """

    def judge(resource: Resource, entry: Record) -> Verdict:
        if needs and not any(each["type"] == needs for each in items_at(entry, "conditions")):
            return unmet(f"{at(entry, name)}: no {needs} condition yet")
        return _sound(resource, entry, f"{needs} {good}", bad, f"{at(entry, name)}: ")

    def check(resource: Resource) -> Verdict:
        entries = items_at(resource, f"status.{path}")
        current = [entry for entry in entries if not entry_staleness(resource, entry)]
        if not current:
            stale = entry_staleness(resource, entries[0]) if entries else None
            return stale or unreported(f"no status.{path} yet")
        return worst(judge(resource, entry) for entry in current)

    return check
