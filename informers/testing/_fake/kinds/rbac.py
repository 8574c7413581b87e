"""Roles, their bindings, and the reviews that ask about access."""

from __future__ import annotations

from informers.testing._fake.errors import FieldErrors, bad_value, not_among, required
from informers.testing._fake.kinds.rules import Rules
from informers.testing._plain import Object, path_segment


class Reviews(Rules):
    is_review = True


class Roles(Rules):
    name_syntax = staticmethod(path_segment)
    update_creates = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        for index, rule in enumerate(new["rules"] or ()):
            needed = ["verbs"] if "nonResourceURLs" in rule else ["verbs", "apiGroups", "resources"]
            yield from (required(f"rules[{index}].{field}") for field in needed if not rule.get(field))
            if (urls := rule.get("nonResourceURLs")) and (
                "namespace" in new["metadata"] or rule.keys() & {"apiGroups", "resources", "resourceNames"}
            ):
                yield bad_value(
                    f"rules[{index}].nonResourceURLs", urls, "need a rule of their own, in a ClusterRole"
                )
        if "aggregationRule" in new and not new["aggregationRule"].get("clusterRoleSelectors"):
            yield required("aggregationRule.clusterRoleSelectors")


class Bindings(Rules):
    name_syntax = staticmethod(path_segment)
    update_creates = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        role, is_namespaced = new["roleRef"], "namespace" in new["metadata"]
        if role["kind"] not in (kinds := ["Role", "ClusterRole"] if is_namespaced else ["ClusterRole"]):
            yield not_among("roleRef.kind", role["kind"], kinds)
        if not role["name"]:
            yield required("roleRef.name")
        for index, subject in enumerate(new.get("subjects", ())):
            if not subject["name"]:
                yield required(f"subjects[{index}].name")
            if subject["kind"] not in (kinds := ["ServiceAccount", "User", "Group"]):
                yield not_among(f"subjects[{index}].kind", subject["kind"], kinds)
            elif subject["kind"] == "ServiceAccount" and not is_namespaced and "namespace" not in subject:
                yield required(f"subjects[{index}].namespace")
        if old and role != old["roleRef"]:
            yield bad_value("roleRef", role, "cannot change roleRef")
