"""Who a request comes from, as a server sees it after authentication."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from informers._base.errors import ConfigError
from informers._base.names import dns_label, subdomain
from informers._base.text import quoted
from informers.testing._plain import Object

MASTERS = "system:masters"
ACCOUNT_PREFIX = "system:serviceaccount:"
ISSUER = "https://kubernetes.default.svc"
"""Of the tokens of service accounts."""

_AUTHENTICATED, _UNAUTHENTICATED = "system:authenticated", "system:unauthenticated"


@dataclass(frozen=True)
class User:
    name: str
    groups: tuple[str, ...]
    uid: str = ""
    extra: Mapping[str, Sequence[str]] = field(default_factory=dict, compare=False)

    @property
    def info(self) -> Object:
        """In the API's form."""
        fields = {"username": self.name, "uid": self.uid, "groups": [*self.groups], "extra": {**self.extra}}
        return {name: value for name, value in fields.items() if value}


ADMIN = User("admin", (MASTERS, _AUTHENTICATED), "admin")


def account_of(name: str) -> tuple[str, str] | None:
    """The namespace and name of a service account, if this user is one."""
    namespace, _, account = name.removeprefix(ACCOUNT_PREFIX).partition(":")
    is_one = name.startswith(ACCOUNT_PREFIX) and not dns_label(namespace) and not subdomain(account)
    return (namespace, account) if is_one else None


def account_groups(name: str) -> list[str]:
    account = account_of(name)
    return ["system:serviceaccounts", f"system:serviceaccounts:{account[0]}"] if account else []


def with_login_group(name: str, groups: Iterable[str]) -> tuple[str, ...]:
    """Each user is also in one of two groups, which say whether it has logged in."""
    given, added = tuple(groups), _UNAUTHENTICATED if name == "system:anonymous" else _AUTHENTICATED
    return given if {added, _UNAUTHENTICATED} & set(given) else (*given, added)


def checked_user(name: str, groups: Iterable[str]) -> User:
    """The one that a test asks for, with the groups that a cluster would add."""
    if not isinstance(name, str) or not name or not name.isprintable():
        raise ConfigError(
            f"user must be a name, like 'jane' or '{ACCOUNT_PREFIX}shop:operator', not {quoted(name)}."
        )
    if name.startswith(ACCOUNT_PREFIX[:-1]) and not account_of(name):
        raise ConfigError(f"{quoted(name)} is no service account. Write '{ACCOUNT_PREFIX}NAMESPACE:NAME'.")
    given = list(groups) if isinstance(groups, Iterable) and not isinstance(groups, str) else [None]
    if not all(isinstance(group, str) and group and group.isprintable() for group in given):
        raise ConfigError(f"groups must be a list of names, like ['developers'], not {quoted(groups)}.")
    return User(name, with_login_group(name, dict.fromkeys([*account_groups(name), *map(str, given)])))
