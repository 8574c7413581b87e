"""The tokens of service accounts: JWTs that only the cluster which signed them can check."""

from __future__ import annotations

import base64
import hmac
import secrets
import time
import uuid
from collections.abc import Sequence

import msgspec

from informers.testing._clock import stamp_of
from informers.testing._fake.errors import Subject, bad_request, bad_value
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object
from informers.testing._users import ACCOUNT_PREFIX, ISSUER, User, account_groups, with_login_group

_USUAL_LIFE, _SHORTEST_LIFE, _LONGEST_LIFE = 3600, 600, 2**32
_BINDABLE = {"Pod": "pod", "Secret": "secret", "Node": "node"}
_EXTRA = "authentication.kubernetes.io/"


class BadToken(Exception):
    """Says why, and never quotes the token."""


class Tokens:
    def __init__(self, storage: Storage) -> None:
        self._storage = storage
        self._key = secrets.token_bytes()

    def issue(self, account: Object, request: Object) -> Object:
        """The answer to a TokenRequest."""
        namespace, name = account["metadata"]["namespace"], account["metadata"]["name"]
        spec = request["spec"] | {"audiences": request["spec"].get("audiences") or [ISSUER]}
        if spec.get("expirationSeconds") is None:
            spec["expirationSeconds"] = _USUAL_LIFE
        if not _SHORTEST_LIFE <= (life := spec["expirationSeconds"]) <= _LONGEST_LIFE:
            limit = "less than 10 minutes" if life < _SHORTEST_LIFE else "larger than 2^32 seconds"
            problem = bad_value("spec.expirationSeconds", life, f"may not specify a duration {limit}")
            raise Subject("authentication.k8s.io", "TokenRequest").invalid([problem])
        holders = {"serviceaccount": account} | self._bound(account, spec.get("boundObjectRef"))
        named = {
            kind: {field: each["metadata"][field] for field in ("name", "uid")}
            for kind, each in holders.items()
        }
        now = int(time.time())
        claims = {
            "iss": ISSUER,
            "sub": f"{ACCOUNT_PREFIX}{namespace}:{name}",
            "aud": spec["audiences"],
            "iat": now,
            "nbf": now,
            "exp": now + life,
            "jti": str(uuid.uuid4()),
            "kubernetes.io": {"namespace": namespace, **named},
        }
        text = ".".join(_encoded(msgspec.json.encode(part)) for part in ({"alg": "HS256"}, claims))
        return request | {
            "metadata": {"name": name, "namespace": namespace, "creationTimestamp": stamp_of(now)},
            "spec": spec,
            "status": {
                "token": f"{text}.{self._signature(text)}",
                "expirationTimestamp": stamp_of(now + life),
            },
        }

    def user_of(self, token: str, audiences: Sequence[str] = (ISSUER,)) -> tuple[User, list[str]]:
        """With those of the audiences that the token is for."""
        text, _, signature = token.rpartition(".")
        if not secrets.compare_digest(signature.encode(), self._signature(text).encode()):
            raise BadToken("this cluster did not issue the token")
        claims = msgspec.json.decode(base64.urlsafe_b64decode(text.partition(".")[2] + "=="))
        if claims["exp"] < time.time():
            raise BadToken("the token has expired")
        if not (shared := [each for each in audiences if each in claims["aud"]]):
            raise BadToken("the token is for another audience")
        holders = claims["kubernetes.io"]
        namespace, extra = holders.pop("namespace"), {f"{_EXTRA}credential-id": [f"JTI={claims['jti']}"]}
        for kind, named in holders.items():
            holder = self._find(kind, namespace, named["name"])
            if holder is None or holder["metadata"]["uid"] != named["uid"]:
                raise BadToken(f"the token's {kind} has been deleted")
            if kind in ("pod", "node"):
                extra |= {f"{_EXTRA}{kind}-{field}": [value] for field, value in named.items()}
        name = claims["sub"]
        return User(
            name, with_login_group(name, account_groups(name)), holders["serviceaccount"]["uid"], extra
        ), shared

    def _bound(self, account: Object, reference: Object | None) -> dict[str, Object]:
        if reference is None:
            return {}
        kind, name, metadata = (
            _BINDABLE.get(reference.get("kind", "")),
            reference.get("name", ""),
            account["metadata"],
        )
        if kind is None or reference.get("apiVersion", "v1") != "v1":
            raise bad_request("a token can be bound only to a Pod, a Secret or a Node")
        if (holder := self._find(kind, metadata["namespace"], name)) is None:
            raise Subject("", f"{kind}s", name).not_found()
        if kind == "pod" and holder["spec"].get("serviceAccountName") != metadata["name"]:
            raise bad_request(f'the pod does not run as the service account "{metadata["name"]}"')
        if reference.get("uid") not in (None, holder["metadata"]["uid"]):
            raise Subject("", reference["kind"], name).conflict("its UID is not that in boundObjectRef")
        return {kind: holder}

    def _find(self, kind: str, namespace: str, name: str) -> Object | None:
        return self._storage.get(f"{kind}s", None if kind == "node" else namespace, name)

    def _signature(self, text: str) -> str:
        return _encoded(hmac.digest(self._key, text.encode(), "sha256"))


def _encoded(data: bytes) -> str:
    return base64.urlsafe_b64encode(data).decode().rstrip("=")
