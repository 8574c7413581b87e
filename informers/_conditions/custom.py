"""`ready` and `completed` for custom resources: a kind's own rule, or else the common conventions."""

from __future__ import annotations

import dataclasses

from informers._conditions import context, status
from informers._conditions.checks import Check, items_at, sound, worst
from informers._conditions.ecosystem import Rule, rule_for
from informers._conditions.verdict import MET, State, Verdict
from informers._objects.resource import Resource
from informers._objects.schema import is_built_in

_NO_RULE = Rule(())
_CONVENTIONS = sound("Synced", "Reconciling")
_CONDITIONS_SHOWN = 6


def ready(resource: Resource) -> Verdict:
    rule = rule_for(*status.kind_of(resource))
    own = _by_rule(resource, rule.ready, "Ready") if rule else [_by_convention(resource)]
    # What a controller reports against it explains more than what it has yet to report.
    verdicts = [*own, (rule or _NO_RULE).stalled(resource), _CONVENTIONS(resource)]
    return worst(sorted(verdicts, key=lambda verdict: verdict.is_unreported))


def completed(resource: Resource) -> Verdict:
    rule = rule_for(*status.kind_of(resource))
    if rule and rule.completed:
        verdict = worst(_by_rule(resource, rule.completed, "Complete"))
    else:
        verdict = _with_what_it_has(resource, status.condition_is(resource, "Complete"))
    return verdict if verdict is MET else worst([verdict, (rule or _NO_RULE).stalled(resource)])


def depends_on_schema(resource: Resource) -> bool:
    """Whether it is ready if, and only if, its kind never has a status."""
    group, kind = status.kind_of(resource)
    has_no_rule = not is_built_in(group) and rule_for(group, kind) is None
    return has_no_rule and status.if_kept(lambda each: not each["status"], resource) is True


def _by_rule(resource: Resource, checks: tuple[Check, ...], conventional: str) -> list[Verdict]:
    verdicts = [check(resource) for check in checks]
    # A stand-in for the controller in a test may write only the usual condition. Beside other fields, a
    # missing count is a zero.
    is_bare = set(status.status_of(resource)) <= {"conditions", "observedGeneration"}
    if is_bare and status.condition_is(resource, conventional) is MET:
        return [each for each in verdicts if not each.is_unreported]
    return verdicts


def _by_convention(resource: Resource) -> Verdict:
    if context.current().awaits_schema:
        return Verdict(State.STALE, "no status yet")
    if resource._kind_info.never_has_status and not resource["status"]:
        return MET
    return _with_what_it_has(resource, status.condition_is(resource, "Ready"))


def _with_what_it_has(resource: Resource, verdict: Verdict) -> Verdict:
    """Where the usual condition is missing, say what else there is, and how to wait for that."""
    if not verdict.is_unreported:
        return verdict
    conditions, phase = items_at(resource, "status.conditions"), status.phase_of(resource)
    has = [f"{each['type']}={each['status']}" for each in conditions[:_CONDITIONS_SHOWN]]
    has += [f"the phase {phase}"] if phase else []
    if conditions:
        true = next((each for each in conditions if status.has_status(each, "True")), conditions[0])
        code, flag = f'has_condition("{true["type"]}")', f"condition={true['type']}"
    elif phase:
        code, flag = f'phase("{phase}")', f"jsonpath={{.status.phase}}={phase}"
    elif len(status.status_of(resource)):
        has = [f"the status fields {', '.join(list(status.status_of(resource))[:_CONDITIONS_SHOWN])}"]
        code, flag = 'field("status.NAME", VALUE)', "jsonpath={.status.NAME}=VALUE"
    else:
        code, flag = "exists", "create"
    kind = resource.kind
    examples = f'by_kind({{"{kind}": {code}}}), or --for {kind}:{flag}'
    # With no status at all, the likelier cause is a controller that does not work.
    when = f"To give {kind} a rule" if has else f"Is {kind}'s controller working? If it writes no status"
    reason = verdict.reason + (f"; it has {', '.join(has)}" if has else "")
    advice = f"{when}, use for example {examples}. It replaces other conditions."
    return dataclasses.replace(verdict, reason=reason, advice=advice)
