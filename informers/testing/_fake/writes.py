"""Create, update and delete."""

from __future__ import annotations

import copy
import random
import uuid
from datetime import UTC, datetime
from typing import Any

from informers._objects.identity import key_of
from informers.testing._fake.messages import Object, Refusal, bad_request, invalid, unsupported
from informers.testing._fake.registry import CRDS, Served, defined_by
from informers.testing._fake.storage import Storage

_SET_BY_THE_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "deletionTimestamp")
_FIRST_STATUS = {"Pod": {"phase": "Pending"}, "Namespace": {"phase": "Active"}}


class Writer:
    """Writes to the objects of one kind in one namespace. The caller holds the storage's lock."""

    def __init__(self, storage: Storage, served: Served, namespace: str | None) -> None:
        self._storage = storage
        self._served = served
        self._resource = served.resource
        self._namespace = namespace

    def get(self, name: str) -> Object:
        stored = self._storage.objects[self._resource].get(key_of(self._namespace, name))
        if stored is None:
            raise Refusal(404, "NotFound", f'{self._resource} "{name}" not found')
        return stored

    def create(self, body: Any) -> Object:
        new = self._admit(body)
        metadata = new["metadata"]
        if self._namespace and self._namespace not in self._storage.objects["namespaces"]:
            raise Refusal(404, "NotFound", f'namespaces "{self._namespace}" not found')
        if not metadata.get("name") and metadata.get("generateName"):
            metadata["name"] = metadata["generateName"][:58] + "".join(
                random.choices("bcdfghjklmnpqrstvwxz", k=5)
            )
        name = metadata.get("name")
        if not isinstance(name, str) or name in ("", ".", "..") or "/" in name:
            raise invalid("metadata.name: Required value: a valid name or generateName is required")
        if metadata.get("resourceVersion"):
            raise Refusal(500, "", "resourceVersion should not be set on objects to be created")
        if key_of(self._namespace, name) in self._storage.objects[self._resource]:
            raise Refusal(409, "AlreadyExists", f'{self._resource} "{name}" already exists')
        metadata.pop("deletionTimestamp", None)
        metadata |= {"uid": str(uuid.uuid4()), "creationTimestamp": _now()}
        if self._served.custom or ("spec" in new and self._served.kind.name not in ("Namespace", "Service")):
            metadata["generation"] = 1
        if self._served.has_status:
            new.pop("status", None)
            if not self._served.custom:
                new["status"] = _FIRST_STATUS.get(self._served.kind.name, {})
        if self._resource == CRDS:
            new["status"] = {
                "conditions": [{"type": t, "status": "True"} for t in ("NamesAccepted", "Established")]
            }
        return self._store(name, new)

    def update(self, name: str, body: Any, *, status: bool) -> Object:
        old, given = self.get(name), self._admit(body)
        if given["metadata"].get("name") != name:
            raise bad_request(f"the name of the object does not match the name on the URL ({name})")
        self._check_preconditions(old, given["metadata"])
        content, status_source = (
            (old, given) if status else (given, old if self._served.has_status else given)
        )
        new = _without(content, "metadata", "status")
        new |= {"status": status_source["status"]} if "status" in status_source else {}
        kept = {field: old["metadata"][field] for field in _SET_BY_THE_SERVER if field in old["metadata"]}
        metadata = new["metadata"] = _without(content["metadata"], *_SET_BY_THE_SERVER) | kept
        if new == old:
            return old
        uncounted = ("metadata", "status") if self._served.has_status else ("metadata",)
        if "generation" in metadata and _without(new, *uncounted) != _without(old, *uncounted):
            metadata["generation"] += 1
        if "deletionTimestamp" in metadata and not metadata.get("finalizers"):
            self._remove(name)
            return new
        return self._store(name, new)

    def delete(self, name: str, options: Object) -> Object | None:
        """The object, if finalizers still hold it."""
        old = self.get(name)
        if self._resource == "namespaces":
            raise unsupported("deleting namespaces")
        self._check_preconditions(old, options.get("preconditions") or {})
        if not old["metadata"].get("finalizers"):
            self._remove(name)
            return None
        if "deletionTimestamp" in old["metadata"]:
            return old
        metadata = old["metadata"] | {"deletionTimestamp": _now(), "deletionGracePeriodSeconds": 0}
        if "generation" in metadata:
            metadata["generation"] += 1
        return self._store(name, old | {"metadata": metadata})

    def _admit(self, body: Any) -> Object:
        if not isinstance(body, dict) or not isinstance(body.get("metadata"), dict):
            raise bad_request("the body must be an object with metadata")
        new = copy.deepcopy(_without(body, "kind", "apiVersion"))
        metadata = new["metadata"]
        for field in ("labels", "annotations"):
            values = metadata.pop(field, None) or {}
            if not isinstance(values, dict) or not all(isinstance(value, str) for value in values.values()):
                raise bad_request(f"metadata.{field} must map strings to strings")
            metadata |= {field: values} if values else {}
        if (metadata.pop("namespace", None) or self._namespace) != self._namespace and self._namespace:
            raise bad_request(
                "the namespace of the provided object does not match the namespace sent on the request"
            )
        metadata |= {"namespace": self._namespace} if self._namespace else {}
        if self._resource == CRDS and any(
            served.resource != metadata.get("name") for served in defined_by(new)
        ):
            raise invalid('metadata.name: Invalid value: must be spec.names.plural+"."+spec.group')
        return new

    def _check_preconditions(self, stored: Object, expected: Object) -> None:
        metadata = stored["metadata"]
        for field in ("uid", "resourceVersion"):
            if expected.get(field) not in (None, "", metadata[field]):
                subject = f'{self._resource} "{metadata["name"]}"'
                raise Refusal(
                    409,
                    "Conflict",
                    f"Operation cannot be fulfilled on {subject}: the object has been modified",
                )

    def _store(self, name: str, new: Object) -> Object:
        self._storage.write(self._resource, key_of(self._namespace, name), new)
        return new

    def _remove(self, name: str) -> None:
        if self._resource == CRDS:
            for key in list(self._storage.objects[name]):
                self._storage.write(name, key, None)
        self._storage.write(self._resource, key_of(self._namespace, name), None)


def merge_patch(target: Any, patch: Any) -> Any:
    """RFC 7386."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(target) if isinstance(target, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = merge_patch(merged.get(key), value)
    return merged


def merges_plainly(target: Any, patch: Any) -> bool:
    """Whether a strategic patch means what a merge patch would: no directive, and no list meets a list."""
    if isinstance(patch, list):
        return not target and all(merges_plainly(None, item) for item in patch)
    fields = target if isinstance(target, dict) else {}
    return not isinstance(patch, dict) or all(
        not key.startswith("$") and merges_plainly(fields.get(key), value) for key, value in patch.items()
    )


def _without(fields: Object, *names: str) -> Object:
    return {name: value for name, value in fields.items() if name not in names}


def _now() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
