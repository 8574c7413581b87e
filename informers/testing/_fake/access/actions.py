"""What a user asks to do, and whether one rule of a role allows it."""

from __future__ import annotations

import contextlib
from typing import NamedTuple

from informers._base.errors import SelectorError
from informers._selectors.fields import parse_fields
from informers.testing._fake.messages import Request
from informers.testing._fake.targets import Target
from informers.testing._plain import Object, path_segment


class Action(NamedTuple):
    verb: str
    group: str = ""
    plural: str = ""
    part: str = ""
    namespace: str = ""
    name: str = ""
    path: str | None = None
    """In place of all but the verb, for what is no resource."""

    @property
    def resource(self) -> str:
        return f"{self.plural}/{self.part}" if self.part else self.plural

    def is_allowed_by(self, rule: Object) -> bool:
        if not _has(rule, "verbs", self.verb):
            return False
        if self.path is not None:
            return any(
                self.path == url or (url.endswith("*") and self.path.startswith(url.rstrip("*")))
                for url in rule.get("nonResourceURLs") or ()
            )
        return (
            _has(rule, "apiGroups", self.group)
            and _has(rule, "resources", self.resource, *[f"*/{self.part}"] * bool(self.part))
            and self.name in (rule.get("resourceNames") or [self.name])
        )


def action_of(request: Request, target: Target) -> Action:
    if not target.plural:
        return Action(request.method.lower(), path=request.path)
    name = target.name
    if target.verb in ("list", "watch"):
        with contextlib.suppress(SelectorError):
            pinned = parse_fields(request.query.get("fieldSelector")).pinned("metadata.name") or ""
            name = "" if path_segment(pinned) else pinned
    # A Namespace counts as lying in itself, so a Role can allow reading it.
    namespace = target.namespace or (target.name if target.plural == "namespaces" else "")
    group, part = target.api_version.rpartition("/")[0], target.part.partition("/")[0]
    return Action(target.verb, group, target.plural, part, namespace, name)


def _has(rule: Object, field: str, *wanted: str) -> bool:
    return any(each == "*" or each in wanted for each in rule.get(field) or ())
