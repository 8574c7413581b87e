"""LimitRanges: defaults for containers, and bounds for containers, pods and claims."""

from __future__ import annotations

from collections.abc import Iterator

from informers._schema.quantity import amount_of
from informers.testing._amounts import Amounts, of_pod
from informers.testing._fake.attempts import Attempt
from informers.testing._plain import Object, containers_in, is_deleted

_CLAIM = "PersistentVolumeClaim"


def add_default_resources(attempt: Attempt) -> None:
    pod = attempt.created("pods")
    for limit_range in attempt.storage.all("limitranges", attempt.namespace) if pod else ():
        assert pod is not None
        if notes := list(_fill_in(pod["spec"], limit_range["spec"]["limits"] or [])):
            annotations = pod["metadata"].setdefault("annotations", {})
            annotations["kubernetes.io/limit-ranger"] = f"LimitRanger plugin set: {'; '.join(notes)}"


def check_limits(attempt: Attempt) -> None:
    new = attempt.created("pods") or attempt.written("persistentvolumeclaims")
    if new is None or is_deleted(new):
        return
    for limit_range in attempt.storage.all("limitranges", attempt.namespace):
        breaches = dict.fromkeys(
            breach
            for item in limit_range["spec"]["limits"] or ()
            for requests, limits in _bounded(new, item["type"])
            for breach in _breaches(item, requests, limits)
        )
        if breaches:
            listed = ", ".join(breaches)
            raise attempt.forbidden(f"[{listed}]" if len(breaches) > 1 else listed)


def _fill_in(spec: Object, items: list[Object]) -> Iterator[str]:
    """Yields a note on each change."""
    for field, word in (("containers", "container"), ("initContainers", "init container")):
        for container in spec.get(field) or ():
            for section, source in (("request", "defaultRequest"), ("limit", "default")):
                given = container["resources"].get(f"{section}s", {})
                added = {
                    name: amount
                    for item in items
                    for name, amount in item.get(source, {}).items()
                    if item["type"] == "Container" and name not in given
                }
                if added:
                    container["resources"][f"{section}s"] = given | added
                    yield f"{', '.join(sorted(added))} {section} for {word} {container['name']}"


def _bounded(new: Object, kind: str) -> list[tuple[Amounts, Amounts]]:
    """The requests and limits of each thing in the object that is of this kind."""
    spec = new["spec"]
    if new["kind"] == kind == _CLAIM:
        return [(spec["resources"]["requests"], {})]
    if new["kind"] == kind == "Pod":
        return [(of_pod(spec, "requests"), of_pod(spec, "limits"))]
    containers = containers_in(spec) if (new["kind"], kind) == ("Pod", "Container") else []
    return [
        (each["resources"].get("requests", {}), each["resources"].get("limits", {})) for each in containers
    ]


def _breaches(item: Object, requests: Amounts, limits: Amounts) -> Iterator[str]:
    kind, given = item["type"], {"request": requests, "limit": limits}
    for bound, word, sign, sides in (
        ("min", "minimum", -1, ["request", "limit"]),
        ("max", "maximum", 1, ["request"] if kind == _CLAIM else ["limit", "request"]),
    ):
        for name, edge in item.get(bound, {}).items():
            rule = f"{word} {name} usage per {kind} is {edge}"
            beyond = [
                side
                for side in sides
                if sign * (amount_of(given[side].get(name, edge)) - amount_of(edge)) > 0
            ]
            if name not in given[sides[0]]:
                yield f"{rule}.  No {sides[0]} is specified"
            elif beyond:
                yield f"{rule}, but {beyond[0]} is {given[beyond[0]][name]}"
    for name, most in item.get("maxLimitRequestRatio", {}).items() if kind != _CLAIM else ():
        rule = f"{name} max limit to request ratio per {kind} is {most}, but"
        request, limit = (amount_of(each.get(name, "0")) for each in (requests, limits))
        if not (request and limit):
            side = "limit" if request else "request"
            yield f"{rule} no {side} is specified or {side} is 0"
        elif limit / request > amount_of(most):
            yield f"{rule} provided ratio is {float(limit / request):f}"
