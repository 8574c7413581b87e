"""The address of a kind in the API."""

from __future__ import annotations

import re
from dataclasses import dataclass, field

from informers._base.arguments import require_flag
from informers._base.errors import ConfigError
from informers._base.text import quoted

_SEGMENT = re.compile(r"[a-z0-9]([-a-z0-9.]*[a-z0-9])?")


@dataclass(frozen=True, kw_only=True)
class ResourceType:
    """A kind's API group, version and plural. An informer for it skips discovery, and waits for its CRD."""

    group: str
    """Empty for the core group."""
    version: str
    plural: str
    namespaced: bool
    kind: str = field(default="", compare=False, repr=False)
    """Such as "Deployment". It is filled in on those that the library hands out."""
    verbs: tuple[str, ...] = field(default=(), compare=False, repr=False)
    """The verbs that the server supports for it, such as "watch". RBAC may still deny them."""

    def __post_init__(self) -> None:
        for name, example in (("group", "example.com"), ("version", "v1"), ("plural", "widgets")):
            value = getattr(self, name)
            if not (isinstance(value, str) and _SEGMENT.fullmatch(value)) and (name, value) != ("group", ""):
                raise ConfigError(f"{name} must be a lower-case name like {example!r}, not {quoted(value)}.")
        require_flag(self.namespaced, "namespaced")

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version

    def __str__(self) -> str:
        return f"{self.plural}.{self.group}" if self.group else self.plural


def version_path(api_version: str) -> str:
    return f"/apis/{api_version}" if "/" in api_version else f"/api/{api_version}"
