"""Which writes a webhook or a policy is for, and what its expressions see of them."""

from __future__ import annotations

from typing import Any

from informers._selectors.labels import parse_labels
from informers.testing._fake.attempts import Attempt
from informers.testing._fake.served import ServedResource
from informers.testing._fake.subresources import scale_of
from informers.testing._plain import Object, value_at

GROUP = "admissionregistration.k8s.io"


def is_selected(attempt: Attempt, selectors: Object) -> bool:
    """By `namespaceSelector` and `objectSelector`."""
    is_namespace = attempt.served.resource == "namespaces"
    namespace = (attempt.new or attempt.old) if is_namespace else _namespace_of(attempt)
    objects = filter(None, (_seen(attempt, attempt.served, each) for each in (attempt.new, attempt.old)))
    return (namespace is None or _has_labels(namespace, selectors.get("namespaceSelector"))) and any(
        _has_labels(each, selectors.get("objectSelector")) for each in objects
    )


def matching_version(attempt: Attempt, rules: list[Object], match_policy: str) -> ServedResource | None:
    """The version of the resource that a rule names. The request's own goes first."""
    versions = [attempt.served]
    if match_policy == "Equivalent":
        versions += [each for each in attempt.registry if each.resource == attempt.served.resource]
    return next((each for each in versions if any(_fits(attempt, each, rule) for rule in rules)), None)


def variables_of(attempt: Attempt, version: ServedResource) -> dict[str, Any]:
    new, old = (_seen(attempt, version, each) for each in (attempt.new, attempt.old))
    request: Object = {"operation": attempt.operation, "dryRun": attempt.options.dry_run}
    request |= {
        field: attempt.metadata[field] for field in ("name", "namespace") if field in attempt.metadata
    }
    if attempt.served.resource == "namespaces" and attempt.old:
        request["namespace"] = request["name"]
    for served, kind, resource, part in (
        (version, "kind", "resource", "subResource"),
        (attempt.served, "requestKind", "requestResource", "requestSubResource"),
    ):
        sent, address = _seen(attempt, served, attempt.new or attempt.old) or {}, served.kind.type
        group, _, number = sent["apiVersion"].rpartition("/")
        request[kind] = {"group": group, "version": number, "kind": sent["kind"]}
        request[resource] = {"group": address.group, "version": address.version, "resource": address.plural}
        request |= {part: attempt.part} if attempt.part else {}
    return {"object": new, "oldObject": old, "request": request, "namespaceObject": _namespace_of(attempt)}


def _namespace_of(attempt: Attempt) -> Object | None:
    return attempt.storage.get("namespaces", None, attempt.namespace) if attempt.namespace else None


def _has_labels(subject: Object, selector: Object | None) -> bool:
    return parse_labels(selector).matches(value_at(subject, "metadata.labels"))


def _seen(attempt: Attempt, version: ServedResource, state: Object | None) -> Object | None:
    if state and attempt.part == "scale" and version.rules.scaling:
        return scale_of(state, version.rules.scaling)
    return (
        state if state is None or version is attempt.served else version.shown(attempt.served.stored(state))
    )


def _fits(attempt: Attempt, served: ServedResource, rule: Object) -> bool:
    address = served.kind.type
    wanted = {"operations": attempt.operation, "apiGroups": address.group, "apiVersions": address.version}
    paths = (each.partition("/") for each in rule.get("resources", ()))
    return (
        all({"*", value} & set(rule.get(field, ())) for field, value in wanted.items())
        and any(plural in ("*", address.plural) and part in ("*", attempt.part) for plural, _, part in paths)
        and rule["scope"] in ("*", "Namespaced" if address.namespaced else "Cluster")
        and attempt.metadata.get("name") in rule.get("resourceNames", [attempt.metadata.get("name")])
    )
