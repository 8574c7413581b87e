"""What a request's method and path mean."""

from __future__ import annotations

from typing import Literal, NamedTuple, TypeAlias, get_args
from urllib.parse import unquote

from informers.testing._fake.messages import Request
from informers.testing._fake.options import flag

Verb: TypeAlias = Literal["get", "list", "watch", "create", "update", "patch", "delete", "deletecollection"]
VERBS = get_args(Verb)

_ON_AN_OBJECT = {"GET": "get", "POST": "create", "PUT": "update", "PATCH": "patch", "DELETE": "delete"}
_ON_A_COLLECTION = _ON_AN_OBJECT | {"GET": "list", "DELETE": "deletecollection"}


class Target(NamedTuple):
    verb: str
    api_version: str = ""
    plural: str = ""
    """Empty for paths such as /version and those of discovery."""
    namespace: str | None = None
    name: str = ""
    part: str = ""


def target_of(request: Request) -> Target:
    match [unquote(step) for step in request.path.strip("/").split("/")]:
        case ["api", api_version, *steps] if steps:
            pass
        case ["apis", group, version, *steps] if steps:
            api_version = f"{group}/{version}"
        case _:
            return Target(_ON_AN_OBJECT.get(request.method, request.method.lower()))
    namespace = None
    if steps[0] == "namespaces" and len(steps) > 2 and steps[2] not in ("status", "finalize"):
        _, namespace, *steps = steps
    plural, name, *parts = [*steps, ""] if len(steps) == 1 else steps
    verb = (_ON_AN_OBJECT if name else _ON_A_COLLECTION).get(request.method, request.method.lower())
    if verb == "list" and flag(request.query, "watch"):
        verb = "watch"
    return Target(verb, api_version, plural, namespace, name, "/".join(parts))
