"""ClusterRoles that collect the rules of others."""

from __future__ import annotations

import contextlib
from collections.abc import Collection

from informers._base.errors import SelectorError
from informers._selectors.labels import parse_labels
from informers.testing._plain import Object

CLUSTER_ROLES = "clusterroles.rbac.authorization.k8s.io"


def depends_on_aggregation(written: Object) -> bool:
    reference = written.get("roleRef") if written["kind"].endswith("RoleBinding") else None
    if reference:
        return reference["kind"] == "ClusterRole" and reference["name"] in ("admin", "edit", "view")
    return written["kind"] == "ClusterRole" and "aggregationRule" in written


def due_rules(role: Object, roles: Collection[Object]) -> list[Object] | None:
    """The rules that an aggregated role should have, unless it has them in some order."""
    if "aggregationRule" not in role:
        return None
    name, present, rules = role["metadata"]["name"], role.get("rules") or [], []
    for selector in role["aggregationRule"].get("clusterRoleSelectors", ()):
        with contextlib.suppress(SelectorError):
            labels = parse_labels(selector)
            chosen = {
                each["metadata"]["name"]: each
                for each in roles
                if labels.matches(each["metadata"].get("labels"))
            }
            for rule in (
                rule for other in sorted(chosen.keys() - {name}) for rule in chosen[other].get("rules") or ()
            ):
                if rule not in rules:
                    rules.append(rule)
    return (
        None if all(rule in present for rule in rules) and all(rule in rules for rule in present) else rules
    )
