"""ValidatingAdmissionPolicies, with their bindings and parameters."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

from informers._selectors.labels import parse_labels
from informers.testing._fake.admission.matching import GROUP, is_selected, matching_version, variables_of
from informers.testing._fake.attempts import Attempt
from informers.testing._fake.cel_loading import admission_expressions
from informers.testing._fake.errors import FieldErrors, StatusError, bad_value
from informers.testing._fake.served import ServedResource
from informers.testing._plain import Object

_POLICIES, _BINDINGS = f"validatingadmissionpolicies.{GROUP}", f"validatingadmissionpolicybindings.{GROUP}"
_CODES = {"Unauthorized": 401, "Forbidden": 403, "RequestEntityTooLarge": 413, "Invalid": 422}


class _Misconfigured(Exception):
    """A binding's parameters cannot be found. That denies the write, whatever the binding's actions."""


def check_policies(attempt: Attempt) -> None:
    if policy := attempt.written(_POLICIES):
        attempt.served.kind_subject(policy["metadata"]["name"]).check(_expression_problems(policy["spec"]))
    for binding in (
        attempt.storage.all(_BINDINGS) if attempt.served.resource not in (_POLICIES, _BINDINGS) else ()
    ):
        policy = attempt.storage.get(_POLICIES, None, binding["spec"]["policyName"])
        if (
            policy
            and (version := _match(attempt, policy["spec"]["matchConstraints"]))
            and (
                "matchResources" not in binding["spec"] or _match(attempt, binding["spec"]["matchResources"])
            )
        ):
            _enforce(attempt, policy, binding, variables_of(attempt, version))


def _expression_problems(spec: Object) -> FieldErrors:
    for section in ("matchConditions", "variables", "validations"):
        for index, each in enumerate(spec.get(section, ())):
            for field in sorted(each.keys() & {"expression", "messageExpression"}):
                if wrong := admission_expressions().problem_with(each[field]):
                    yield bad_value(f"spec.{section}[{index}].{field}", each[field], wrong)


def _match(attempt: Attempt, constraints: Object) -> ServedResource | None:
    how = constraints["matchPolicy"]
    if not is_selected(attempt, constraints) or matching_version(
        attempt, constraints.get("excludeResourceRules", []), how
    ):
        return None
    rules = constraints.get("resourceRules")
    return matching_version(attempt, rules, how) if rules else attempt.served


def _enforce(attempt: Attempt, policy: Object, binding: Object, variables: dict[str, Any]) -> None:
    spec, actions = policy["spec"], binding["spec"]["validationActions"]
    policy_name, binding_name = policy["metadata"]["name"], binding["metadata"]["name"]
    who = f"ValidatingAdmissionPolicy '{policy_name}' with binding '{binding_name}'"
    try:
        every = _parameters(attempt, spec.get("paramKind"), binding["spec"].get("paramRef"))
    except _Misconfigured as error:
        if spec["failurePolicy"] == "Fail":
            raise _denial(attempt, f"{who} denied request: {error}", "Invalid") from None
        return
    for parameters in every:
        for message, reason in _failures(spec, variables | {"params": parameters}):
            if "Deny" in actions:
                raise _denial(attempt, f"{who} denied request: {message}", reason)
            if "Warn" in actions:
                attempt.options.warnings.append(f"Validation failed for {who}: {message}")


def _denial(attempt: Attempt, message: str, reason: str) -> StatusError:
    forbidden = attempt.forbidden(message)
    details = forbidden.status["details"] | {"causes": [{"message": message}]}
    return StatusError(_CODES.get(reason, 422), reason, str(forbidden), details)


def _parameters(attempt: Attempt, kind: Object | None, reference: Object | None) -> list[Object | None]:
    if kind is None or reference is None:
        return [None]
    if (served := attempt.registry.of_kind(kind.get("apiVersion", ""), kind.get("kind", ""))) is None:
        raise _Misconfigured(
            "failed to configure policy: failed to find resource referenced by paramKind: "
            f"'{kind.get('apiVersion')}, Kind={kind.get('kind')}'"
        )
    namespace = reference.get("namespace", attempt.namespace if served.kind.type.namespaced else None)
    if bool(namespace) != served.kind.type.namespaced:
        raise _Misconfigured(
            "failed to configure binding: "
            "paramRef.namespace must not be provided for a cluster-scoped `paramKind`"
            if namespace
            else "failed to configure binding: cannot use namespaced paramRef in policy binding "
            "that matches cluster-scoped resources"
        )
    selector = parse_labels(reference.get("selector"))
    found: list[Object | None] = [
        served.shown(each)
        for each in attempt.storage.all(served.resource, namespace)
        if reference.get("name") in (None, each["metadata"]["name"])
        and selector.matches(each["metadata"].get("labels"))
    ]
    if not found and reference.get("parameterNotFoundAction") == "Deny":
        raise _Misconfigured(
            "failed to configure binding: "
            "no params found for policy binding with `Deny` parameterNotFoundAction"
        )
    return found


def _failures(spec: Object, given: dict[str, Any]) -> Iterator[tuple[str, str]]:
    """Each with its message and its reason."""
    evaluate = admission_expressions().evaluate
    variables: dict[str, Any] = given | {"variables": {}}

    def outcomes(checks: list[Object]) -> Iterator[tuple[Object, str | None]]:
        """The checks that do not hold, each with its error if it had one."""
        for check in checks:
            try:
                if evaluate(check["expression"], variables) is not True:
                    yield check, None
            except ValueError as error:
                yield check, f"expression '{check['expression']}' resulted in error: {error}"

    unmet = list(outcomes(spec.get("matchConditions", [])))
    if any(error is None for _, error in unmet):
        return
    for variable in spec.get("variables", ()):
        # One that fails is left out, and so fails only the expressions that read it.
        with contextlib.suppress(ValueError):
            variables["variables"][variable["name"]] = evaluate(variable["expression"], variables)
    for check, error in unmet or outcomes(spec.get("validations", [])):
        if error is None:
            message = ""
            with contextlib.suppress(ValueError):
                message = str(evaluate(check.get("messageExpression", "''"), variables)).strip()
            usual = check.get("message", "").strip() or f"failed expression: {check['expression'].strip()}"
            yield message if message and "\n" not in message else usual, check.get("reason", "Invalid")
        elif spec["failurePolicy"] == "Fail":
            yield error, "Invalid"
