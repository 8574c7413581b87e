"""RBAC: the rules that bindings give a user. The caller holds the storage's lock."""

from __future__ import annotations

import json
from collections.abc import Iterator

from informers.testing._fake.access.actions import Action
from informers.testing._fake.errors import StatusError, Subject
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object
from informers.testing._users import ACCOUNT_PREFIX, MASTERS, User

RBAC = "rbac.authorization.k8s.io"


class Rights:
    """Those of one user in one namespace, or with an empty one in the whole cluster."""

    def __init__(self, storage: Storage, user: User, namespace: str) -> None:
        self.grants: list[tuple[Object, str]] = []
        """Each rule, and how the user came by it."""
        lost = []
        for binding, subject in _bindings(storage, user, namespace):
            reference, metadata = binding["roleRef"], binding["metadata"]
            if (role := role_of(storage, binding)) is None:
                lost.append(f'{reference["kind"].lower()}.{RBAC} "{reference["name"]}" not found')
                continue
            name = "/".join(filter(None, (metadata["name"], metadata.get("namespace"))))
            source = f'{binding["kind"]} "{name}" of {reference["kind"]} "{reference["name"]}" to {subject}'
            self.grants += [(rule, source) for rule in role["rules"] or ()]
        self.lost = list(dict.fromkeys(lost))
        """The roles that are bound and do not exist."""

    @property
    def error(self) -> str:
        return f"[{', '.join(self.lost)}]" if len(self.lost) > 1 else "".join(self.lost)

    def source_of(self, action: Action) -> str | None:
        return next((source for rule, source in self.grants if action.is_allowed_by(rule)), None)


def decide(storage: Storage, user: User, action: Action) -> tuple[bool, str]:
    """Whether it is allowed, and what there is to say about that."""
    if MASTERS in user.groups:
        return True, ""
    rights = Rights(storage, user, action.namespace)
    if source := rights.source_of(action):
        return True, f"RBAC: allowed by {source}"
    return False, rights.error and f"RBAC: {rights.error}"


def authorize(storage: Storage, user: User, action: Action) -> None:
    is_allowed, reason = decide(storage, user, action)
    if is_allowed:
        return
    if action.path is not None:
        what = f"path {in_quotes(action.path)}"
    else:
        scope = (
            f"in the namespace {in_quotes(action.namespace)}" if action.namespace else "at the cluster scope"
        )
        what = f"resource {in_quotes(action.resource)} in API group {in_quotes(action.group)} {scope}"
    why = f"User {in_quotes(user.name)} cannot {action.verb} {what}{': ' * bool(reason)}{reason}"
    subject = Subject(action.group, action.plural, action.name)
    opening = f"{str(subject).removesuffix(' ' + in_quotes(''))} is " if action.plural else ""
    raise StatusError(403, "Forbidden", f"{opening}forbidden: {why}", subject.details)


def role_of(storage: Storage, binding: Object) -> Object | None:
    kind, name = binding["roleRef"]["kind"], binding["roleRef"]["name"]
    namespace = binding["metadata"].get("namespace") if kind == "Role" else None
    return storage.get(f"{kind.lower()}s.{RBAC}", namespace, name)


def in_quotes(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _bindings(storage: Storage, user: User, namespace: str) -> Iterator[tuple[Object, str]]:
    """Each with the first of its subjects that the user is."""
    local = storage.all(f"rolebindings.{RBAC}", namespace) if namespace else []
    for binding in storage.all(f"clusterrolebindings.{RBAC}") + local:
        for subject in binding.get("subjects", ()):
            kind, name = subject["kind"], subject["name"]
            if kind == "ServiceAccount":
                home = subject.get("namespace") or binding["metadata"].get("namespace")
                is_the_user, name = user.name == f"{ACCOUNT_PREFIX}{home}:{name}", f"{name}/{home}"
            else:
                is_the_user = name in (user.groups if kind == "Group" else [user.name])
            if is_the_user:
                yield binding, f"{kind} {in_quotes(name)}"
                break
