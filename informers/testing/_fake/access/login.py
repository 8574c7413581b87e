"""Whom a request counts as: the user of its URL, or of its token, or the one whom that user impersonates."""

from __future__ import annotations

from collections import defaultdict
from urllib.parse import unquote

from informers.testing._fake.access.actions import Action
from informers.testing._fake.access.rights import authorize
from informers.testing._fake.access.tokens import BadToken, Tokens
from informers.testing._fake.errors import StatusError, bad_request
from informers.testing._fake.messages import Request
from informers.testing._fake.storage import Storage
from informers.testing._users import User, account_groups, account_of, with_login_group

_AUTHENTICATION = "authentication.k8s.io"


def authenticated(tokens: Tokens, request: Request) -> User:
    if not request.token:
        return request.user
    try:
        return tokens.user_of(request.token)[0]
    except BadToken as why:
        raise StatusError(
            401, "Unauthorized", f"Unauthorized: {why}. FakeCluster's kubeconfigs need no token."
        ) from None


def impersonated(storage: Storage, request: Request) -> User:
    asked = defaultdict(list)
    for header, value in request.impersonation:
        asked[header].append(value)
    name, uid, groups = "".join(asked["user"][:1]), "".join(asked["uid"][:1]), asked["group"]
    extra = {unquote(key.removeprefix("extra-")): asked[key] for key in asked if key.startswith("extra-")}
    if not name:
        if uid or groups or extra:
            raise bad_request("groups, a UID or extras can be impersonated only together with a user")
        return request.user
    namespace, account = account_of(name) or ("", "")
    for action in (
        Action("impersonate", "", "serviceaccounts" if account else "users", "", namespace, account or name),
        *(Action("impersonate", "", "groups", name=group) for group in groups),
        *(
            Action("impersonate", _AUTHENTICATION, "userextras", key, name=value)
            for key in extra
            for value in extra[key]
        ),
        *[Action("impersonate", _AUTHENTICATION, "uids", name=uid)] * bool(uid),
    ):
        authorize(storage, request.user, action)
    return User(name, with_login_group(name, groups or account_groups(name)), uid, extra)
