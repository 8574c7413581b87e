"""The roles and bindings that a real server starts with, as tools/default_roles.py wrote them down."""

from __future__ import annotations

import functools
import uuid
from collections import defaultdict
from importlib import resources

import msgspec

from informers._objects.identity import key_of
from informers.testing._clock import stamp
from informers.testing._fake.access.rights import RBAC
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object


def add_default_roles(storage: Storage) -> None:
    """They are there before the first version. Creating them one by one would take many times a start."""
    for resource, objects in _by_resource().items():
        storage.kind_stores[resource].objects |= objects


@functools.cache
def _by_resource() -> dict[str, dict[str, Object]]:
    """All clusters share these, as a stored object is never changed in place."""
    found: dict[str, dict[str, Object]] = defaultdict(dict)
    stamped = {"resourceVersion": "1", "creationTimestamp": stamp()}
    for each in msgspec.json.decode((resources.files(__package__) / "default_roles.json").read_bytes()):
        metadata = each["metadata"] = each["metadata"] | stamped | {"uid": str(uuid.uuid4())}
        key = key_of(metadata.get("namespace"), metadata["name"])
        found[f"{each['kind'].lower()}s.{RBAC}"][key] = each | {"apiVersion": f"{RBAC}/v1"}
    return found
