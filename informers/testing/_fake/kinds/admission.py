"""The objects that configure admission: webhooks, policies and their bindings."""

from __future__ import annotations

from informers._base.names import subdomain
from informers.testing._fake.errors import FieldErrors, bad_value, not_among, required
from informers.testing._fake.kinds.conversions import client_problems
from informers.testing._fake.kinds.metadata import selector_problems
from informers.testing._fake.kinds.names import name_problems
from informers.testing._fake.kinds.rules import Rules
from informers.testing._plain import Object

_SIDE_EFFECTS = ["None", "NoneOnDryRun"]


class _Admission(Rules):
    has_generation = update_needs_version = takes_plain_finalizers = True
    categories = ("api-extensions",)


class WebhookConfigurations(_Admission):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        webhooks = new.get("webhooks", [])
        for index, webhook in enumerate(webhooks):
            path, taken = f"webhooks[{index}]", [each["name"] for each in webhooks[:index]]
            yield from name_problems(f"{path}.name", webhook["name"], _webhook_name, taken)
            yield from client_problems(webhook["clientConfig"], f"{path}.clientConfig")
            yield from _rule_problems(webhook.get("rules", []), f"{path}.rules")
            yield from _selector_problems(webhook, path)
            if not (effects := webhook.get("sideEffects")):
                yield required(f"{path}.sideEffects", f"must specify one of {', '.join(_SIDE_EFFECTS)}")
            elif effects not in _SIDE_EFFECTS:
                yield not_among(f"{path}.sideEffects", effects, _SIDE_EFFECTS)
            if not webhook.get("admissionReviewVersions"):
                yield required(f"{path}.admissionReviewVersions", "must specify one of v1, v1beta1")
            if not 1 <= (seconds := webhook["timeoutSeconds"]) <= 30:
                yield bad_value(f"{path}.timeoutSeconds", seconds, "must be between 1 and 30 seconds")


class Policies(_Admission):
    has_status = True
    fixed_by_status = None

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        if "matchConstraints" not in spec:
            yield required("spec.matchConstraints")
        elif rules := spec["matchConstraints"].get("resourceRules"):
            yield from _rule_problems(rules, "spec.matchConstraints.resourceRules")
        else:
            yield required("spec.matchConstraints.resourceRules")
        yield from _selector_problems(spec.get("matchConstraints", {}), "spec.matchConstraints")
        if not spec.keys() & (fields := ("validations", "auditAnnotations")):
            rule = "validations or auditAnnotations must contain at least one item"
            yield from (required(f"spec.{field}", rule) for field in fields)


class PolicyBindings(_Admission):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        fields = ("policyName", "validationActions")
        yield from (required(f"spec.{field}") for field in fields if field not in new["spec"])
        yield from _selector_problems(new["spec"].get("matchResources", {}), "spec.matchResources")
        yield from _selector_problems(new["spec"].get("paramRef", {}), "spec.paramRef")


def _selector_problems(holder: Object, path: str) -> FieldErrors:
    for field in ("namespaceSelector", "objectSelector", "selector"):
        yield from selector_problems(holder.get(field, {}), f"{path}.{field}")


def _webhook_name(name: str) -> list[str]:
    too_short = ["should be a domain with at least three segments separated by dots"]
    return subdomain(name) or too_short * (name.count(".") < 2)


def _rule_problems(rules: list[Object], path: str) -> FieldErrors:
    for index, rule in enumerate(rules):
        fields = ("operations", "apiGroups", "apiVersions", "resources")
        yield from (required(f"{path}[{index}].{field}") for field in fields if field not in rule)
