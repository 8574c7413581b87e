"""ResourceQuotas: what an object counts for, and whether there is room for it."""

from __future__ import annotations

from collections.abc import Iterator

from informers._schema.quantity import amount_of
from informers.testing._amounts import Amounts, of_pod, plus, total
from informers.testing._fake.attempts import Attempt
from informers.testing._fake.errors import unsupported
from informers.testing._fake.storage import Storage
from informers.testing._nodes.pod_status import FINAL_PHASES
from informers.testing._plain import Object, containers_in, value_at

_CLAIMS = "persistentvolumeclaims"
_COUNTED_BY_NAME = ("configmaps", _CLAIMS, "replicationcontrollers", "resourcequotas", "secrets", "services")
# A quota on one of these makes every container state it.
_MANDATORY = {
    f"{prefix}{name}": (prefix[:-1] or "requests", name)
    for prefix in ("", "requests.", "limits.")
    for name in ("cpu", "memory")
}


def check_quotas(attempt: Attempt) -> None:
    resource, new, old = attempt.served.resource, attempt.new, attempt.old
    if new is None or attempt.part or not attempt.namespace or resource == "events":
        return
    if old and resource not in ("services", _CLAIMS):
        return
    quotas = [each for each in attempt.storage.all("resourcequotas", attempt.namespace) if _covers(each, new)]
    for quota in quotas:
        if resource == "pods" and (unstated := "; ".join(_unstated(quota, new["spec"]))):
            raise attempt.forbidden(f"failed quota: {quota['metadata']['name']}: must specify {unstated}")
    for quota in quotas:
        hard, before = quota["spec"].get("hard", {}), _usage(resource, old) if old else {}
        if new["kind"] == "ResourceClaim" and any(name.endswith("/devices") for name in hard):
            raise unsupported("quotas on devices", "Use ControlPlane(workloads=True) for this test.")
        asked = {
            name: plus(amount, before.get(name, "0"), sign=-1)
            for name, amount in _usage(resource, new).items()
            if name in hard and amount_of(amount) > amount_of(before.get(name, "0"))
        }
        used = used_of(quota, attempt.storage) if asked else {}
        if over := sorted(
            name for name in asked if amount_of(plus(used[name], asked[name])) > amount_of(hard[name])
        ):
            figures = (
                f"{word}: {','.join(f'{name}={amounts[name]}' for name in over)}"
                for word, amounts in (("requested", asked), ("used", used), ("limited", hard))
            )
            raise attempt.forbidden(f"exceeded quota: {quota['metadata']['name']}, {', '.join(figures)}")


def used_of(quota: Object, storage: Storage) -> Amounts:
    """Counted from the objects themselves, so that a quota holds from the moment that it is stored."""
    hard = quota["spec"].get("hard", {})
    counted = {name.removeprefix("count/") for name in hard if name.startswith("count/")}
    used = total(
        *(
            {name: amount for name, amount in _usage(resource, each).items() if name in hard}
            for resource in {"pods", *_COUNTED_BY_NAME, *counted} & storage.kind_stores.keys()
            for each in storage.all(resource, quota["metadata"]["namespace"])
            if _covers(quota, each)
        )
    )
    return dict.fromkeys(hard, "0") | used


def _usage(resource: str, stored: Object) -> Amounts:
    usage = {f"count/{resource}": "1"} | ({resource: "1"} if resource in _COUNTED_BY_NAME else {})
    if resource == "pods" and stored["status"].get("phase") not in FINAL_PHASES:
        spec, overhead = stored["spec"], stored["spec"].get("overhead", {})
        requests, limits = total(of_pod(spec, "requests"), overhead), of_pod(spec, "limits")
        limits = total(limits, {name: amount for name, amount in overhead.items() if name in limits})
        usage |= {"pods": "1"} | {f"requests.{name}": amount for name, amount in requests.items()}
        usage |= {name: amount for name, amount in requests.items() if "/" not in name}
        usage |= {
            f"limits.{name}": limits[name] for name in limits.keys() & {"cpu", "memory", "ephemeral-storage"}
        }
    elif resource == "services":
        usage["services.nodeports"] = str(sum("nodePort" in port for port in stored["spec"].get("ports", ())))
        usage["services.loadbalancers"] = str(int(stored["spec"]["type"] == "LoadBalancer"))
    elif resource == _CLAIMS:
        own = {_CLAIMS: "1", "requests.storage": stored["spec"]["resources"]["requests"]["storage"]}
        prefix = f"{stored['spec'].get('storageClassName', '')}.storageclass.storage.k8s.io/"
        usage |= own | {prefix + name: amount for name, amount in own.items()}
    return usage


def _unstated(quota: Object, spec: Object) -> Iterator[str]:
    for key in () if spec.get("resources") else sorted(_MANDATORY.keys() & quota["spec"].get("hard", {})):
        section, name = _MANDATORY[key]
        lacking = [
            each["name"] for each in containers_in(spec) if name not in each["resources"].get(section, ())
        ]
        if lacking:
            yield f"{key} for: {','.join(sorted(lacking))}"


def _covers(quota: Object, stored: Object) -> bool:
    terms = [{"scopeName": name, "operator": "Exists"} for name in quota["spec"].get("scopes", ())]
    terms += value_at(quota, "spec.scopeSelector.matchExpressions") or ()
    return all(_is_in_scope(term, stored) for term in terms)


def _is_in_scope(term: Object, stored: Object) -> bool:
    match stored["kind"], (scope := term["scopeName"]):
        case "Pod", "Terminating" | "NotTerminating":
            return ("activeDeadlineSeconds" in stored["spec"]) == bool(scope == "Terminating")
        case "Pod", "BestEffort" | "NotBestEffort":
            return bool((stored["status"]["qosClass"] == "BestEffort") == (scope == "BestEffort"))
        case "Pod", "CrossNamespacePodAffinity":
            return any(
                each.get("podAffinityTerm", each).keys() & {"namespaces", "namespaceSelector"}
                for side in ("podAffinity", "podAntiAffinity")
                for terms in (value_at(stored, f"spec.affinity.{side}") or {}).values()
                for each in terms
            )
        case ("Pod", "PriorityClass") | ("PersistentVolumeClaim", "VolumeAttributesClass"):
            name = stored["spec"].get(f"{scope[0].lower()}{scope[1:]}Name")
            is_met = name in term.get("values", ()) if term["operator"].endswith("In") else bool(name)
            return is_met == (term["operator"] in ("In", "Exists"))
    return False
