"""The options of a request, checked as the real server checks them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from informers.testing._fake.errors import (
    FieldError,
    FieldErrors,
    Subject,
    bad_request,
    bad_value,
    not_allowed,
    not_among,
    required,
)
from informers.testing._fake.messages import Request
from informers.testing._plain import Object
from informers.testing._users import ADMIN, User

APPLY = "application/apply-patch+yaml"

_FOR_ALL = {"pretty", "timeout", "includeObject"}
_FOR_LISTS = {
    "labelSelector",
    "fieldSelector",
    "resourceVersion",
    "resourceVersionMatch",
    "limit",
    "continue",
    "watch",
    "timeoutSeconds",
    "allowWatchBookmarks",
    "sendInitialEvents",
}
_FOR_WRITES = {"dryRun", "fieldManager", "fieldValidation"}
_FOR_DELETES = {"dryRun", "gracePeriodSeconds", "propagationPolicy", "orphanDependents"}
_FOR_LOGS = {
    *("container", "follow", "previous", "tailLines", "limitBytes", "timestamps"),
    *("sinceSeconds", "sinceTime", "insecureSkipTLSVerifyBackend"),
}
_KNOWN = {
    "get": {"resourceVersion"},
    "list": _FOR_LISTS,
    "watch": _FOR_LISTS,
    "create": _FOR_WRITES,
    "update": _FOR_WRITES,
    "patch": _FOR_WRITES | {"force"},
    "delete": _FOR_DELETES,
    "deletecollection": _FOR_DELETES | _FOR_LISTS,
}
_POLICIES = ["Foreground", "Background", "Orphan"]
_VALIDATIONS = ["", "Ignore", "Strict", "Warn"]


def unknown_options(verb: str, part: str, query: Mapping[str, str]) -> list[str]:
    return sorted(query.keys() - (_FOR_LOGS if part == "log" else _KNOWN[verb]) - _FOR_ALL)


def flag(query: Mapping[str, str], name: str) -> bool | None:
    return query[name].lower() not in ("0", "false") if name in query else None


def number(query: Mapping[str, str], name: str) -> int | None:
    if name not in query:
        return None
    if not re.fullmatch(r"[+-]?[0-9]{1,18}", query[name]):
        raise bad_request(f'strconv.ParseInt: parsing "{query[name]}": invalid syntax')
    return int(query[name])


def _check(kind: str, problems: FieldErrors) -> None:
    Subject("meta.k8s.io", f"{kind}Options").check(problems)


def _dry_run_problems(values: list[str]) -> FieldErrors:
    if set(values) - {"All"}:
        yield not_among("dryRun", values, ["All"])


@dataclass(frozen=True)
class WriteOptions:
    manager: str
    dry_run: bool = False
    validation: str = "Warn"
    force: bool = False
    warnings: list[str] = field(default_factory=list)
    user: User = ADMIN
    verb: str = "create"

    @classmethod
    def of(cls, request: Request, verb: str, warnings: list[str]) -> WriteOptions:
        query = request.query
        _check(verb.title(), _write_problems(request, verb))
        manager = query.get("fieldManager") or request.user_agent.partition("/")[0][:128] or "unknown"
        return cls(
            manager,
            "dryRun" in query,
            query.get("fieldValidation") or "Warn",
            bool(flag(query, "force")),
            warnings,
            request.user,
            verb,
        )


def _write_problems(request: Request, verb: str) -> FieldErrors:
    query = request.query
    if verb == "patch" and request.content_type == APPLY:
        if not query.get("fieldManager"):
            yield required("fieldManager", "is required for apply patch")
    elif verb == "patch" and "force" in query:
        yield not_allowed("force", "may not be specified for non-apply patch")
    yield from _dry_run_problems([query["dryRun"]] if "dryRun" in query else [])
    if query.get("fieldValidation", "") not in _VALIDATIONS:
        yield not_among("fieldValidation", query["fieldValidation"], _VALIDATIONS)


@dataclass(frozen=True)
class DeleteOptions:
    policy: str | None = None
    grace_period: int | None = None
    preconditions: Object = field(default_factory=dict)
    dry_run: bool = False
    warnings: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, query: Mapping[str, str], body: Object | None, warnings: list[str]) -> DeleteOptions:
        """With a body, the real server does not look at the query."""
        if body is None:
            body = {
                "propagationPolicy": query.get("propagationPolicy"),
                "orphanDependents": flag(query, "orphanDependents"),
                "gracePeriodSeconds": number(query, "gracePeriodSeconds"),
                "dryRun": [query["dryRun"]] if "dryRun" in query else [],
            }
        _check("Delete", _delete_problems(body))
        policy = body.get("propagationPolicy") or {True: "Orphan", False: "Background"}.get(
            body.get("orphanDependents", "")
        )
        return cls(
            policy,
            body.get("gracePeriodSeconds"),
            body.get("preconditions", {}),
            bool(body.get("dryRun")),
            warnings,
        )


def _delete_problems(options: Object) -> FieldErrors:
    if (policy := options.get("propagationPolicy")) is not None:
        if options.get("orphanDependents") is not None:
            yield bad_value(
                "propagationPolicy", policy, "orphanDependents and deletionPropagation cannot be both set"
            )
        if policy not in _POLICIES:
            yield not_among("propagationPolicy", policy, [*_POLICIES, "nil"])
    yield from _dry_run_problems(options.get("dryRun", []))


@dataclass(frozen=True)
class ListOptions:
    version: str = ""
    match: str = ""
    token: str = ""
    limit: int = 0
    timeout: int = 0
    bookmarks: bool = False
    initial_events: bool | None = None

    @classmethod
    def of(cls, query: Mapping[str, str], *, watch: bool) -> ListOptions:
        options = cls(
            query.get("resourceVersion", ""),
            query.get("resourceVersionMatch", ""),
            query.get("continue", ""),
            max(number(query, "limit") or 0, 0),
            max(number(query, "timeoutSeconds") or 0, 0),
            bool(flag(query, "allowWatchBookmarks")),
            flag(query, "sendInitialEvents"),
        )
        _check("List", options._watch_problems() if watch else options._list_problems())
        return options

    def _list_problems(self) -> FieldErrors:
        if self.match:
            if not self.version:
                yield _bad_match("is forbidden unless resourceVersion is provided")
            if self.token:
                yield _bad_match("is forbidden when continue is provided")
            if self.match not in ("Exact", "NotOlderThan"):
                yield not_among("resourceVersionMatch", self.match, ["Exact", "NotOlderThan", ""])
            if (self.match, self.version) == ("Exact", "0"):
                yield _bad_match('"exact" is forbidden for resourceVersion "0"')
        if self.initial_events is not None:
            yield not_allowed("sendInitialEvents", "sendInitialEvents is forbidden for list")

    def _watch_problems(self) -> FieldErrors:
        if self.initial_events is not None and self.match != "NotOlderThan":
            yield not_allowed(
                "resourceVersionMatch",
                "sendInitialEvents requires setting resourceVersionMatch to NotOlderThan",
            )
        if self.match:
            if self.initial_events is None:
                yield _bad_match("is forbidden for watch unless sendInitialEvents is provided")
            if self.match != "NotOlderThan":
                yield not_among("resourceVersionMatch", self.match, ["NotOlderThan"])
            if self.token:
                yield _bad_match("is forbidden when continue is provided")


def _bad_match(rule: str) -> FieldError:
    return not_allowed("resourceVersionMatch", f"resourceVersionMatch {rule}")
