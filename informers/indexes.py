"""Ready-made indexes, for `add_index`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Final

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._client.kinds import BUILT_IN_KINDS
from informers._objects.declared import DeclaredResource
from informers._objects.identity import key_of
from informers._objects.resource import Resource

__all__ = ["controller", "node", "owner"]

node: Final = "spec.nodeName"
"""By the name of the node. A pod that is not scheduled yet is left out."""

owner: Final = "metadata.ownerReferences.uid"
"""By the UID of each owner."""


def controller(
    kind: str | type[Resource], *, namespaced: bool | None = None
) -> Callable[[Resource], str | None]:
    """By the "namespace/name" of the owner that controls the object, if it is of this kind.

    That is the owner's key in a `WorkQueue`, so it also serves as `follow`'s `key`. `kind` is a typed class,
    or a name that may have its group, as in "Greeting.example.com". For a custom kind without namespaces,
    pass `namespaced=False`.
    """
    if isinstance(kind, type) and issubclass(kind, DeclaredResource) and kind._api_version:
        name, group = kind._kind_name, kind._api_version.rpartition("/")[0] or "v1"
    elif isinstance(kind, str) and kind[:1].isupper() and "/" not in kind:
        name, _, group = kind.partition(".")
    else:
        raise ConfigError(f"controller() takes the owner's kind, like 'ReplicaSet', not {quoted(kind)}.")
    in_full = f"{name}.{group}".strip(".").lower()
    known = next((each for each in BUILT_IN_KINDS if each.answers_to(in_full)), None)
    names, group = {name.lower(), (known.name if known else name).lower()}, group.lower()
    namespaced = (not known or known.type.namespaced) if namespaced is None else namespaced

    def controller_of(obj: Resource) -> str | None:
        for each in obj.metadata.owner_references:
            if each.controller and each.kind.lower() in names and _is_in(each.api_version, group):
                return key_of(obj.metadata.namespace if namespaced else None, each.name)
        return None

    return controller_of


def _is_in(api_version: str, written: str) -> bool:
    group, _, version = api_version.rpartition("/")
    return written in ("", group, f"{version}.{group}".strip("."))
