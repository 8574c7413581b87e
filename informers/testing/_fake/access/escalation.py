"""Nobody grants what they do not hold, unless they may `escalate` or `bind`."""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator

from informers.testing._fake.access.actions import Action
from informers.testing._fake.access.rights import RBAC, Rights, decide, in_quotes, role_of
from informers.testing._fake.errors import Subject
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object
from informers.testing._users import MASTERS, User

_EVERYTHING = (Action("*", "*", "*"), Action("*", path="*"))
# The garbage collector has to change these on any role.
_HARMLESS = ("ownerReferences", "finalizers", "managedFields", "resourceVersion", "uid", "creationTimestamp")


def refuse_escalation(
    storage: Storage, user: User, new: Object, old: Object | None, name_in_path: str
) -> None:
    if new["apiVersion"] != f"{RBAC}/v1" or MASTERS in user.groups or (old and _gist(old) == _gist(new)):
        return
    namespace, reference = new["metadata"].get("namespace", ""), new.get("roleRef")
    subject = Subject(RBAC, f"{new['kind'].lower()}s", new["metadata"].get("name", ""))
    if reference is None:
        licence, role = Action("escalate", RBAC, subject.kind, "", namespace, name_in_path), new
    else:
        licence = Action("bind", RBAC, f"{reference['kind'].lower()}s", "", namespace, reference["name"])
        role = role_of(storage, new) or {}
    if decide(storage, user, licence)[0]:
        return
    if not role:
        raise Subject(
            RBAC, subject.kind, licence.name
        ).not_found()  # the real server names the wrong kind too
    rights = Rights(storage, user, namespace)
    if lacking := [action for action in _actions_in(role["rules"] or ()) if not rights.source_of(action)]:
        lines = [
            f"user {in_quotes(user.name)} (groups={_listed(user.groups)}) is attempting to grant "
            "RBAC permissions not currently held:",
            *_as_rules(lacking),
        ]
        errors = f"; resolution errors: [{rights.error}]" if rights.lost else ""
        raise subject.forbidden("\n".join(lines) + errors)
    if "aggregationRule" in new | (old or {}) and not all(map(rights.source_of, _EVERYTHING)):
        raise subject.forbidden("must have cluster-admin privileges to use the aggregationRule")


def _gist(value: Object) -> Object:
    return value | {"metadata": value["metadata"] | dict.fromkeys(_HARMLESS)}


def _actions_in(rules: Iterable[Object]) -> Iterator[Action]:
    for rule in rules:
        groups, resources, urls, verbs = (
            rule.get(field) or () for field in ("apiGroups", "resources", "nonResourceURLs", "verbs")
        )
        for group, resource, name, verb in itertools.product(
            groups, resources, rule.get("resourceNames") or [""], verbs
        ):
            plural, _, part = resource.partition("/")
            yield Action(verb, group, plural, part, name=name)
        yield from (Action(verb, path=url) for url in urls for verb in verbs)


def _as_rules(actions: Iterable[Action]) -> list[str]:
    verbs, lines = defaultdict(list), set()
    for action in actions:
        if action.path is None:
            names = f", ResourceNames:{_listed([action.name])}" * bool(action.name)
            verbs[
                f"APIGroups:{_listed([action.group])}, Resources:{_listed([action.resource])}{names}"
            ].append(action.verb)
        else:
            lines.add(f"{{NonResourceURLs:{_listed([action.path])}, Verbs:{_listed([action.verb])}}}")
    return sorted(lines | {f"{{{what}, Verbs:{_listed(each)}}}" for what, each in verbs.items()})


def _listed(texts: Iterable[str]) -> str:
    return f"[{' '.join(map(in_quotes, texts))}]"
