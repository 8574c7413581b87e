"""The kinds that are questions: creating one stores nothing, and its status is the answer."""

from __future__ import annotations

from informers.testing._clock import stamp
from informers.testing._fake.access.actions import Action
from informers.testing._fake.access.rights import Rights, decide
from informers.testing._fake.access.tokens import BadToken, Tokens
from informers.testing._fake.errors import FieldErrors, Subject, bad_request, bad_value
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object
from informers.testing._users import ISSUER, User

_ACTION_FIELDS = ("verb", "group", "resource", "subresource", "namespace", "name")


def answered(storage: Storage, tokens: Tokens, user: User, review: Object) -> Object:
    match review["kind"]:
        case "SelfSubjectReview":
            return review | {"metadata": {"creationTimestamp": stamp()}, "status": {"userInfo": user.info}}
        case "TokenReview":
            return review | {"status": _token_status(tokens, review["spec"])}
        case "SelfSubjectRulesReview":
            return review | {
                "metadata": {},
                "spec": {},
                "status": _rules_status(storage, user, review["spec"]),
            }
    return review | {"status": _access_status(storage, user, review)}


def _token_status(tokens: Tokens, spec: Object) -> Object:
    if "token" not in spec:
        raise bad_request("token is required for TokenReview in authentication")
    try:
        user, audiences = tokens.user_of(spec["token"], spec.get("audiences") or [ISSUER])
    except BadToken as why:
        return {"user": {}, "error": f"invalid bearer token: {why}"}
    return {"authenticated": True, "user": user.info, "audiences": audiences}


def _rules_status(storage: Storage, user: User, spec: Object) -> Object:
    if "namespace" not in spec:
        raise bad_request("no namespace on request")
    rights = Rights(storage, user, spec["namespace"])
    return {
        "resourceRules": [rule for rule, _ in rights.grants if "resources" in rule],
        "nonResourceRules": [rule for rule, _ in rights.grants if "nonResourceURLs" in rule],
        "incomplete": False,
        **({"evaluationError": rights.error} if rights.lost else {}),
    }


def _access_status(storage: Storage, user: User, review: Object) -> Object:
    spec = review["spec"]
    Subject("authorization.k8s.io", "").check(_problems(review))
    if review["kind"] != "SelfSubjectAccessReview":
        user = User(spec.get("user", ""), tuple(spec.get("groups", ())))
    if (asked := spec.get("nonResourceAttributes")) is not None:
        action = Action(asked.get("verb", ""), path=asked.get("path", ""))
    else:
        action = Action(*(spec["resourceAttributes"].get(field, "") for field in _ACTION_FIELDS))
    is_allowed, reason = decide(storage, user, action)
    return {"allowed": is_allowed, **({"reason": reason} if reason else {})}


def _problems(review: Object) -> FieldErrors:
    spec, metadata = review["spec"], review["metadata"]
    resource, other = spec.get("resourceAttributes"), spec.get("nonResourceAttributes")
    if (resource is None) == (other is None):
        field = "spec.resourceAttributes" if other is None else "spec.nonResourceAttributes"
        yield bad_value(
            field, other, "exactly one of nonResourceAttributes or resourceAttributes must be specified"
        )
    if review["kind"] != "SelfSubjectAccessReview" and not spec.keys() & {"user", "groups"}:
        yield bad_value("spec.user", "", "at least one of user or group must be specified")
    if any(value for field, value in metadata.items() if field not in ("namespace", "managedFields")):
        yield bad_value("metadata", "...", "must be empty")
    if review["kind"] == "LocalSubjectAccessReview":
        if resource is not None and resource.get("namespace") != metadata["namespace"]:
            yield bad_value(
                "spec.resourceAttributes.namespace",
                resource.get("namespace", ""),
                "must match metadata.namespace",
            )
        if other is not None:
            yield bad_value("spec.nonResourceAttributes", other, "disallowed on this kind of request")
