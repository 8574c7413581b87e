"""The specs of ResourceQuotas and LimitRanges."""

from __future__ import annotations

import itertools
import re

from informers._base.names import qualified_name
from informers._schema.quantity import amount_of
from informers.testing._fake.errors import FieldErrors, bad_value, duplicate, not_allowed, required
from informers.testing._fake.kinds.names import syntax_problems
from informers.testing._fake.kinds.rules import Rules
from informers.testing._plain import Object, value_at

_COUNTED = (
    "pods|secrets|configmaps|persistentvolumeclaims|replicationcontrollers|resourcequotas"
    r"|services(\.nodeports|\.loadbalancers)?"
)
_OF_CONTAINERS = "cpu|memory|ephemeral-storage|hugepages-.*"
_STANDARD = (
    rf"{_COUNTED}|(requests\.)?({_OF_CONTAINERS})|limits\.(cpu|memory|ephemeral-storage)|requests\.storage"
)
_EXTENDED = r"(?!requests\.|.*kubernetes\.io/).+/.+"
_OF_PODS = r"pods|(requests\.|limits\.)?(cpu|memory)"
# The standard resources that each scope may limit.
_SCOPES = {
    **dict.fromkeys(("Terminating", "NotTerminating", "NotBestEffort"), _OF_PODS),
    **dict.fromkeys(("PriorityClass", "CrossNamespacePodAffinity"), _OF_PODS),
    "BestEffort": "pods",
    "VolumeAttributesClass": r"persistentvolumeclaims|requests\.storage",
}
_RISING = ("min", "defaultRequest", "default", "max")


class Quotas(Rules):
    has_status = delete_returns_object = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec, path = new["spec"], "spec.scopeSelector.matchExpressions"
        hard, scopes, terms = spec.get("hard", {}), spec.get("scopes", []), value_at(new, path) or ()
        for name, text in hard.items():
            yield from _name_problems(field := f"spec.hard[{name}]", name, _STANDARD, "resource for quota")
            if amount_of(text) < 0:
                yield bad_value(field, text, "must be greater than or equal to 0")
            if re.fullmatch(f"{_COUNTED}|{_EXTENDED}", name) and amount_of(text) % 1:
                yield bad_value(field, text, "must be an integer")
        yield from _scope_problems("spec.scopes", scopes, hard)
        yield from _scope_problems(path, [term["scopeName"] for term in terms], hard)
        for term in terms:
            if term["operator"] != "Exists" and not term["scopeName"].endswith("Class"):
                yield bad_value(f"{path}.operator", term["operator"], "must be 'Exists' for this scope")
            if term["operator"].endswith("In") and "values" not in term:
                yield required(f"{path}.values", "'In' and 'NotIn' need at least one value")
            if not term["operator"].endswith("In") and "values" in term:
                yield bad_value(f"{path}.values", term["values"], "only 'In' and 'NotIn' take values")
        if old and set(scopes) != set(old["spec"].get("scopes", ())):
            yield bad_value("spec.scopes", scopes, "field is immutable")


class LimitRanges(Rules):
    update_creates = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        items = new["spec"]["limits"] or []
        for index, item in enumerate(items):
            path, kind = f"spec.limits[{index}]", item["type"]
            yield from _name_problems(
                f"{path}.type", kind, "Pod|Container|PersistentVolumeClaim", "limit type"
            )
            if any(earlier["type"] == kind for earlier in items[:index]):
                yield duplicate(f"{path}.type", kind)
            if kind == "PersistentVolumeClaim" and "storage" not in item.get("min", {}) | item.get("max", {}):
                yield required(f"{path}.limits", "either minimum or maximum storage value is required")
            known = _OF_CONTAINERS if kind in ("Pod", "Container") else f"{_STANDARD}|storage"
            for bound in (*_RISING, "maxLimitRequestRatio"):
                if kind == "Pod" and bound.startswith("default") and bound in item:
                    yield not_allowed(f"{path}.{bound}", "may not be specified when `type` is 'Pod'")
                for name in item.get(bound, ()):
                    yield from _name_problems(f"{path}.{bound}[{name}]", name, known, "resource")
            yield from _order_problems(item, path)


def _name_problems(field: str, name: str, standard: str, what: str) -> FieldErrors:
    yield from syntax_problems(field, name, qualified_name)
    if "/" not in name and not re.fullmatch(standard, name):
        yield bad_value(field, name, f"must be a standard {what} or fully qualified")


def _scope_problems(field: str, scopes: list[str], hard: Object) -> FieldErrors:
    standard = [name for name in hard if re.fullmatch(_STANDARD, name)]
    for scope in scopes:
        if not all(re.fullmatch(_SCOPES.get(scope, ".*"), name) for name in standard):
            yield bad_value(field, scopes, "unsupported scope applied to resource")
        if f"Not{scope}" in scopes:
            yield bad_value(field, scopes, "conflicting scopes")


def _order_problems(item: Object, path: str) -> FieldErrors:
    for low, high in itertools.combinations(_RISING, 2):
        blamed = next(bound for bound in ("defaultRequest", "default", "min") if bound in (low, high))
        for name in sorted(item.get(low, {}).keys() & item.get(high, {})):
            least, most = item[low][name], item[high][name]
            field, given = f"{path}.{blamed}[{name}]", item[blamed][name]
            cannot_be_overcommitted = re.fullmatch(f"hugepages-.*|{_EXTENDED}", name)
            if amount_of(least) > amount_of(most):
                yield bad_value(field, given, f"{low} value {least} is greater than {high} value {most}")
            elif (
                (low, high) == _RISING[1:3] and cannot_be_overcommitted and amount_of(least) < amount_of(most)
            ):
                yield bad_value(field, given, f"must equal the default value {most}")
    for name, ratio in item.get("maxLimitRequestRatio", {}).items():
        floor, ceiling = (item.get(bound, {}).get(name) for bound in ("min", "max"))
        is_out_of_reach = floor and ceiling and amount_of(ratio) * amount_of(floor) > amount_of(ceiling)
        if amount_of(ratio) < 1 or is_out_of_reach:
            yield bad_value(f"{path}.maxLimitRequestRatio[{name}]", ratio, "must be between 1 and max/min")
