"""Applying manifests, and reading, patching and deleting objects, alike on any cluster."""

from __future__ import annotations

import itertools
import re
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple, TypeAlias

import msgspec

from informers._base.errors import ApiError, ConfigError, UnknownResourceError
from informers._base.text import quoted
from informers._client.kinds import Kind
from informers._client.removed import removal_of
from informers._manifests.references import (
    Document,
    ObjectsLike,
    Reference,
    contents,
    is_model,
    reference_to,
    references,
)
from informers._objects.resource import Resource
from informers._objects.schema import is_built_in
from informers._schema.model import built_in_table
from informers.testing._plain import Object
from informers.testing._setup_client import APPLY_PATCH, MERGE_PATCH, SetupClient
from informers.testing._statuses import with_status
from informers.testing._webhook_probe import WEBHOOK_KINDS

PatchType: TypeAlias = Literal["json", "merge", "strategic"]

POLICY_KINDS = ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")

_PATCH_TYPES = {
    "json": "application/json-patch+json",
    "merge": MERGE_PATCH,
    "strategic": "application/strategic-merge-patch+json",
}
_OPTIONS = {"fieldManager": "informers.testing", "fieldValidation": "Strict"}
# What `kubectl get -o yaml` adds, and a server would refuse.
_OF_THE_SERVER = ("uid", "resourceVersion", "generation", "creationTimestamp", "managedFields", "selfLink")
# Others need these, so they go first. Their status is the server's alone.
_FOUNDATIONS = ("Namespace", "CustomResourceDefinition")
# Objects are applied stage by stage. Pods are admitted by what is in the second, and the webhooks of the last
# would judge a chart's own objects before anything serves them.
_OTHERS = 2
_STAGES = {
    **dict.fromkeys(_FOUNDATIONS, 0),
    **dict.fromkeys(("LimitRange", "ResourceQuota", "ServiceAccount"), 1),
    **dict.fromkeys(WEBHOOK_KINDS, 3),
}


class _Manifest(NamedTuple):
    reference: Reference
    body: Object

    @property
    def kind(self) -> str:
        model = getattr(self.reference.resource, "__name__", "")
        return str(self.body.get("kind", model.removeprefix("V1")))


class ManifestWriter:
    def __init__(
        self,
        setup_client: SetupClient,
        serialize_model: Callable[[Any], Any],
        take_effect: Callable[[list[Object]], None],
    ) -> None:
        self._take_effect = take_effect
        self._setup_client = setup_client
        self._serialize_model = serialize_model

    def apply(
        self, objects: ObjectsLike, namespace: str, created: list[Resource] | None, recursive: bool | None
    ) -> list[Resource]:
        """Those that are new are added to `created`, if that is given."""
        # All are read before any is sent, so that a bad file changes nothing.
        manifests = [self._manifest(found) for found in contents(objects, partial=False, recursive=recursive)]
        by_old_uid = {
            uid: index for index, each in enumerate(manifests) if (uid := each.body["metadata"].get("uid"))
        }
        results: dict[int, Resource] = {}

        def applied(index: int, dependents: tuple[int, ...] = ()) -> Resource:
            """An owner that was exported along with it goes first, and is then known by its new UID."""
            if index not in results:
                owners = manifests[index].body["metadata"].get("ownerReferences")
                for owner in owners if isinstance(owners, list) else ():
                    if isinstance(owner, dict) and (at := by_old_uid.get(owner.get("uid"), index)) not in (
                        index,
                        *dependents,
                    ):
                        owner["uid"] = applied(at, (index, *dependents)).metadata.uid
                results[index] = self._apply(manifests[index], namespace, created)
            return results[index]

        # A policy judges what follows it in the manifest, so a run of policies takes effect on its own.
        steps = [(_STAGES.get(each.kind, _OTHERS), each.kind in POLICY_KINDS) for each in manifests]
        in_order = sorted(range(len(manifests)), key=lambda index: steps[index][0])
        for _, run in itertools.groupby(in_order, key=steps.__getitem__):
            self._take_effect([applied(index).to_dict() for index in run])
        return [results[index] for index in range(len(manifests))]

    def get(self, target: ObjectsLike, namespace: str, *, missing_ok: bool) -> Resource | None:
        address = self._address(target, namespace, "get")
        found = self._find(address) if missing_ok else self._setup_client.send("get", *address)
        return None if found is None else Resource.from_dict(found)

    def patch(
        self, target: ObjectsLike, namespace: str, patch: object, patch_type: PatchType | None, part: str
    ) -> Resource:
        if not isinstance(patch, Mapping | list | tuple):
            raise ConfigError(f"A patch is a dict, or a list for a JSON patch, not {type(patch).__name__}.")
        if patch_type not in (None, *_PATCH_TYPES):
            raise ConfigError(f"type must be 'json', 'merge' or 'strategic', not {quoted(patch_type)}.")
        if isinstance(patch, Mapping) and "status" in patch and not part:
            raise ConfigError("Most kinds would ignore this patch's status. Use set_status.")
        address = self._address(target, namespace, "patch")
        for_a_dict = "strategic" if is_built_in(address[0].type.group) else "merge"
        content_type = _PATCH_TYPES[patch_type or (for_a_dict if isinstance(patch, Mapping) else "json")]
        body = self._plain(patch, "the patch")
        result = self._setup_client.send(
            "patch", *address, part, body=body, content_type=content_type, query=_OPTIONS
        )
        self._take_effect([] if part else [result])
        return Resource.from_dict(result)

    def set_status(
        self, target: ObjectsLike, namespace: str, status: object, fields: Mapping[str, Any]
    ) -> Resource:
        if not (status is None or isinstance(status, Mapping) or is_model(status)):
            raise ConfigError(
                f"status must be a dict or model, not {type(status).__name__}. Name objects as 'kind/name'."
            )
        address = self._address(target, namespace, "set_status")
        exact, loose = (self._plain(part or {}, "the status") for part in (status, fields))
        while True:
            current = self._setup_client.send("get", *address)
            try:
                return Resource.from_dict(self._write_status(address, with_status(current, exact, loose)))
            except ApiError as error:
                if error.status != 409:
                    raise

    def delete(
        self,
        objects: ObjectsLike,
        namespace: str,
        options: Object,
        recursive: bool | None,
        *,
        missing_ok: bool,
    ) -> None:
        named = [(self._kind(reference), reference) for reference in references(objects, recursive)]
        for kind, reference in sorted(named, key=lambda pair: -_STAGES.get(pair[0].name, _OTHERS)):
            try:
                self._setup_client.send(
                    "delete", kind, reference.namespace or namespace, reference.name, body=options
                )
            except ApiError as error:
                if not (missing_ok and error.status == 404):
                    raise
        self._take_effect([{"kind": kind.name} for kind, _ in named])

    def _address(self, target: ObjectsLike, namespace: str, method: str) -> tuple[Kind, str, str]:
        reference, *others = references(target)
        if others:
            raise ConfigError(f"{method} takes one object, but was given {len(others) + 1}.")
        return self._kind(reference), reference.namespace or namespace, reference.name

    def _find(self, address: tuple[Kind, str, str]) -> Object | None:
        try:
            return self._setup_client.send("get", *address)
        except ApiError as error:
            if error.status != 404:
                raise
        return None

    def _kind(self, reference: Reference) -> Kind:
        try:
            return self._setup_client.kind(reference.resource)
        except UnknownResourceError as error:
            text = getattr(reference.resource, "__name__", str(reference.resource))
            if removal_of(text):
                raise
            lacking = (kind for kinds in built_in_table()["others"].values() for kind in kinds.values())
            is_lacking = any(re.fullmatch(rf"(V1)?{kind}(\.v1\.(\S+\.k8s\.io)?)?", text) for kind in lacking)
            advice = (
                "FakeCluster lacks this kind. Leave it out, or use ControlPlane."
                if is_lacking
                else "Is its CRD applied?"
            )
            raise UnknownResourceError(f"{error} {advice}") from None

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
            raise ConfigError(f"Cannot use {where}: {error}.") from None
        return plain

    def _apply(self, manifest: _Manifest, namespace: str, created: list[Resource] | None) -> Resource:
        reference, body = manifest
        kind = self._kind(reference)
        metadata = {field: value for field, value in body["metadata"].items() if field not in _OF_THE_SERVER}
        body = body | {"apiVersion": kind.type.api_version, "kind": kind.name, "metadata": metadata}
        place = reference.namespace or namespace
        is_noted = created is not None and not (reference.name and self._find((kind, place, reference.name)))
        if reference.name:
            query = _OPTIONS | {"force": "true"}
            result = self._setup_client.send(
                "patch", kind, place, reference.name, body=body, content_type=APPLY_PATCH, query=query
            )
        else:
            result = self._setup_client.send("create", kind, place, body=body, query=_OPTIONS)
        if created is not None and is_noted:
            created.append(Resource.from_dict(result))
        if kind.name == "CustomResourceDefinition":
            return self._setup_client.established(result)
        if body.get("status") and body["status"] != result.get("status") and kind.name not in _FOUNDATIONS:
            try:
                return self.set_status(result, place, body["status"], {})
            except ApiError as error:
                if error.status != 404:  # collected already, as its owner does not exist
                    raise
        return Resource.from_dict(result)

    def _write_status(self, address: tuple[Kind, str, str], body: Object) -> Object:
        # Not a patch, whose error would quote the whole object before it got to the cause.
        try:
            return self._setup_client.send("update", *address, "status", body=body, query=_OPTIONS)
        except ApiError as error:
            if error.status != 404:
                raise
        # Where a kind has no such subresource, its status is a field like any other.
        return self._setup_client.send("update", *address, body=body, query=_OPTIONS)
