"""Whether a pod may run on a node, by its selector, required affinity and taints. See also `room`."""

from __future__ import annotations

import contextlib

from informers._base.errors import SelectorError
from informers._selectors.labels import parse_labels
from informers.testing._plain import Object, value_at

NODE_TERMS = "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution.nodeSelectorTerms"
NOT_READY_TAINT = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}
_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}


def fits(spec: Object, node: Object, *, is_there: bool = False) -> bool:
    taints = [*node["spec"].get("taints", ()), *[_CORDON] * bool(node["spec"].get("unschedulable"))]
    effects = ("NoExecute",) if is_there else ("NoExecute", "NoSchedule")
    return selects(spec, node) and all(_tolerates(spec, each) for each in taints if each["effect"] in effects)


def selects(spec: Object, node: Object) -> bool:
    terms = value_at(spec, NODE_TERMS)
    return (
        spec.get("nodeName") in (None, node["metadata"]["name"])
        and spec.get("nodeSelector", {}).items() <= node["metadata"].get("labels", {}).items()
        and (not terms or any(_holds(term, node["metadata"]) for term in terms))
    )


def _holds(term: Object, metadata: Object) -> bool:
    for section, values in (
        ("matchExpressions", metadata.get("labels")),
        ("matchFields", {"metadata.name": metadata["name"]}),
    ):
        if not all(_matches(expression, values) for expression in term.get(section, ())):
            return False
    return bool(term)


def _matches(expression: Object, values: Object | None) -> bool:
    sign = {"Gt": ">", "Lt": "<"}.get(expression["operator"])
    selector = (
        f"{expression['key']}{sign}{''.join(expression.get('values', ()))}"
        if sign
        else {"matchExpressions": [expression]}
    )
    with contextlib.suppress(SelectorError):
        return parse_labels(selector).matches(values)
    return False


def _tolerates(spec: Object, taint: Object) -> bool:
    return any(
        all(toleration.get(field, taint[field]) == taint[field] for field in ("key", "effect"))
        and (toleration.get("operator") == "Exists" or toleration.get("value") == taint.get("value"))
        for toleration in spec.get("tolerations", ())
    )
