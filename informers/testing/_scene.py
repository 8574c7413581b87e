"""Applying manifests and setting status, alike on any cluster."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeAlias

import msgspec

from informers._base.errors import ApiError, ConfigError
from informers._manifests import (
    Document,
    ObjectsLike,
    Reference,
    contents,
    is_model,
    reference_to,
    references,
)
from informers._objects.resource import Resource
from informers._objects.schema import fold, shape_of_kind
from informers._wire.kinds import Kind
from informers.testing._backstage import APPLY_PATCH, Backstage
from informers.testing._clock import stamp
from informers.testing._fake.patches.merge import merge_patch

Object: TypeAlias = dict[str, Any]

_OPTIONS = {"fieldManager": "informers.testing", "fieldValidation": "Strict"}
# What `kubectl get -o yaml` adds, and a server would refuse.
_OF_THE_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
# Others need these, so they go first. Their status is the server's alone.
_FOUNDATIONS = ("Namespace", "CustomResourceDefinition")


class _Manifest(NamedTuple):
    reference: Reference
    body: Object

    @property
    def is_foundation(self) -> bool:
        return (
            str(getattr(self.reference.resource, "__name__", f"V1{self.body.get('kind')}"))[2:]
            in _FOUNDATIONS
        )


class Scene:
    def __init__(self, backstage: Backstage, serialize_model: Callable[[Any], Any]) -> None:
        self._backstage = backstage
        self._serialize_model = serialize_model

    def apply(self, objects: ObjectsLike, namespace: str) -> list[Resource]:
        # All are read before any is sent, so that a bad file changes nothing.
        manifests = [self._manifest(found) for found in contents(objects)]
        order = sorted(range(len(manifests)), key=lambda index: not manifests[index].is_foundation)
        results = {index: self._apply(manifests[index], namespace) for index in order}
        return [results[index] for index in range(len(manifests))]

    def set_status(
        self, target: ObjectsLike, namespace: str, status: Mapping[str, Any], fields: Mapping[str, Any]
    ) -> Resource:
        reference, *others = references(target)
        if others:
            raise ConfigError(f"set_status takes one object, but was given {len(others) + 1}.")
        kind = self._backstage.kind(reference.resource)
        address = kind, reference.namespace or namespace, reference.name
        change = self._plain(
            {**status, **{_wire_name(kind, name): value for name, value in fields.items()}}, "the status"
        )
        while True:
            current = self._backstage.send("get", *address)
            try:
                return Resource.from_dict(self._write_status(address, current, change))
            except ApiError as error:
                if error.status != 409:
                    raise

    def delete(self, objects: ObjectsLike, namespace: str, options: Object) -> None:
        named = [(self._backstage.kind(reference.resource), reference) for reference in references(objects)]
        for kind, reference in sorted(named, key=lambda pair: pair[0].name in _FOUNDATIONS):
            self._backstage.send(
                "delete", kind, reference.namespace or namespace, reference.name, body=options
            )

    def _manifest(self, found: Reference | Document) -> _Manifest:
        if isinstance(found, Reference):
            raise ConfigError(
                f"Cannot apply {found.resource}/{found.name}. Pass a dict, a model, YAML text or a file."
            )
        return _Manifest(reference_to(found, may_generate_name=True), self._plain(found.content, found.where))

    def _plain(self, value: Any, where: str) -> Object:
        def encode(other: Any) -> Any:
            if is_model(other):
                return self._serialize_model(other)
            if isinstance(other, Mapping | Resource):
                return other.to_dict() if hasattr(other, "to_dict") else dict(other)
            raise TypeError(f"a {type(other).__name__} is not a JSON value")

        try:
            plain: Object = msgspec.to_builtins(value, enc_hook=encode, str_keys=True)
        except (TypeError, RecursionError) as error:
            raise ConfigError(
                f"Cannot use {where}: {error}. In YAML, put such a value or key in quotes."
            ) from None
        return plain

    def _apply(self, manifest: _Manifest, namespace: str) -> Resource:
        reference, body = manifest
        kind = self._backstage.kind(reference.resource)
        metadata = {field: value for field, value in body["metadata"].items() if field not in _OF_THE_SERVER}
        body = body | {"apiVersion": kind.type.api_version, "kind": kind.name, "metadata": metadata}
        place = reference.namespace or namespace
        if reference.name:
            query = _OPTIONS | {"force": "true"}
            result = self._backstage.send(
                "patch", kind, place, reference.name, body=body, content_type=APPLY_PATCH, query=query
            )
        else:
            result = self._backstage.send("create", kind, place, body=body, query=_OPTIONS)
        if kind.name == "CustomResourceDefinition":
            return self._backstage.established(result)
        if body.get("status") and body["status"] != result.get("status") and not manifest.is_foundation:
            return self.set_status(result, place, body["status"], {})
        return Resource.from_dict(result)

    def _write_status(self, address: tuple[Kind, str, str], current: Object, change: Object) -> Object:
        if isinstance(change.get("conditions"), dict):
            change = change | {
                "conditions": _merged(current.get("status", {}).get("conditions") or [], change["conditions"])
            }
        # Not a patch, whose refusal would quote the whole object before it got to the cause.
        body = merge_patch(current, {"status": change})
        try:
            return self._backstage.send("update", *address, "status", body=body, query=_OPTIONS)
        except ApiError as error:
            if error.status != 404:
                raise
        # Where a kind has no such subresource, its status is a field like any other.
        return self._backstage.send("update", *address, body=body, query=_OPTIONS)


def _wire_name(kind: Kind, name: str) -> str:
    if "_" not in name:
        return name
    status = shape_of_kind(kind.type.api_version, kind.name).fields.get("status")
    field = status.shape.fields.get(fold(name)) if status else None
    return field.wire_name if field else re.sub(r"_(.)", lambda letter: letter[1].upper(), name)


def _merged(conditions: list[Object], wanted: Object) -> list[Object]:
    by_type = {condition["type"]: condition for condition in conditions}
    for name, value in wanted.items():
        given = value if isinstance(value, dict) else {"status": value}
        status = str(given.get("status", True))
        if value is None:
            by_type.pop(name, None)
            continue
        if status not in ("True", "False", "Unknown"):
            raise ConfigError(
                f"The condition {name} must be True, False, 'Unknown', None or a dict, not {status!r}."
            )
        if by_type.get(name, {}).get("status") != status:
            # metav1.Condition, which most CRDs use, requires all of these.
            by_type[name] = {
                "type": name,
                "lastTransitionTime": stamp(),
                "reason": "SetByTest",
                "message": "",
            }
        by_type[name] = by_type[name] | given | {"status": status}
    return list(by_type.values())
