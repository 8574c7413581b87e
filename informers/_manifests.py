"""Which objects a manifest, a model or a "kind/name" means."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._base.yaml_files import documents_in
from informers._objects.resource import Resource
from informers._wire.resolver import ResourceLike

ObjectsLike: TypeAlias = Any
"""A manifest's path or text, a "kind/name", a dict, a model, a Resource, or iterables of those."""

_SUFFIXES = (".yaml", ".yml", ".json")
_NAMED_LIKE_FILES = ("cm", "configmap", "secret")


class Reference(NamedTuple):
    resource: ResourceLike
    name: str
    namespace: str | None
    is_exact: bool = False
    """Whether the kind comes from an object, and not from a person."""


def references(objects: ObjectsLike) -> list[Reference]:
    found = list(_walk(objects))
    if not found:
        raise ConfigError("There are no objects to wait for. Is the manifest empty?")
    return found


def _walk(objects: ObjectsLike) -> Iterator[Reference]:
    if isinstance(objects, Reference):
        yield objects
    elif isinstance(objects, Resource):
        yield _reference(objects.api_version, objects.kind, objects.metadata, "an object")
    elif isinstance(objects, Mapping):
        yield from _in_document(objects, "a dict")
    elif isinstance(objects, os.PathLike):
        yield from _in_path(Path(objects))
    elif isinstance(objects, bytes) or (
        isinstance(objects, str) and ("\n" in objects or objects.startswith("{"))
    ):
        yield from _in_text(objects.encode() if isinstance(objects, str) else objects, "the manifest")
    elif isinstance(objects, str):
        yield from _in_string(objects)
    elif hasattr(objects, "openapi_types") or hasattr(objects, "attributes"):
        yield from _in_model(objects)
    elif isinstance(objects, Iterable):
        for item in objects:
            yield from _walk(item)
    else:
        raise ConfigError(
            f"Cannot wait for a {type(objects).__name__}. Pass a path, 'kind/name', dict or model."
        )


def _in_string(text: str) -> Iterator[Reference]:
    kind, _, name = text.partition("/")
    # By its shape alone: "deploy/web" must mean the same beside a folder of that name.
    is_file = text.lower().endswith(_SUFFIXES) and kind.lower() not in _NAMED_LIKE_FILES
    if is_file or text.startswith((".", "/")) or text.endswith(("/", os.sep)):
        yield from _in_path(Path(text))
    elif kind and name and "/" not in name:
        yield Reference(kind, name, None)
    else:
        raise ConfigError(
            f"{printable(text, 100)!r} is neither 'kind/name' nor a .yaml or .json file or ./folder."
        )


def _in_model(model: Any) -> Iterator[Reference]:
    if not hasattr(model, "openapi_types"):
        yield from _in_document(model.to_dict(), "an object")  # from the dynamic client
    elif "items" in model.openapi_types:
        yield from _walk(model.items or ())
    else:
        metadata = getattr(model, "metadata", None)
        # The items of a list, and models built by hand, have no kind of their own.
        yield _named(
            type(model),
            getattr(metadata, "name", None),
            getattr(metadata, "namespace", None),
            type(model).__name__,
        )


def _in_path(path: Path) -> Iterator[Reference]:
    try:
        files = (
            sorted(file for file in path.iterdir() if file.suffix in _SUFFIXES) if path.is_dir() else [path]
        )
        for file in files:
            yield from _in_text(file.read_bytes(), str(file))
    except OSError as error:
        raise ConfigError(f"Cannot read {error.filename or path}: {error.strerror}.") from None


def _in_text(content: bytes, source: str) -> Iterator[Reference]:
    for number, document in enumerate(documents_in(content, source), 1):
        if document is not None:
            yield from _in_document(document, f"document {number} of {source}")


def _in_document(document: Any, where: str) -> Iterator[Reference]:
    if not isinstance(document, Mapping):
        raise ConfigError(f"Cannot use {where}: it is not a Kubernetes object.")
    kind = document.get("kind")
    if isinstance(kind, str) and kind.endswith("List") and isinstance(document.get("items", 0), list | None):
        implied = {"apiVersion": document.get("apiVersion"), "kind": kind.removesuffix("List")}
        for number, item in enumerate(document["items"] or (), 1):
            yield from _in_document(
                implied | item if isinstance(item, dict) else item, f"item {number} in {where}"
            )
    else:
        metadata = document.get("metadata")
        yield _reference(
            document.get("apiVersion"), kind, metadata if isinstance(metadata, Mapping) else {}, where
        )


def _reference(api_version: object, kind: object, metadata: Any, where: str) -> Reference:
    if not (isinstance(api_version, str) and isinstance(kind, str) and api_version and kind):
        raise ConfigError(f"Cannot use {where}: it needs an apiVersion and a kind.")
    group, _, version = api_version.rpartition("/")
    return _named(f"{kind}.{version}.{group}", metadata.get("name"), metadata.get("namespace"), where)


def _named(resource: ResourceLike, name: object, namespace: object, where: str) -> Reference:
    if not (isinstance(name, str) and name and isinstance(namespace, str | None)):
        advice = "With generateName, pass the object that the server returned."
        raise ConfigError(f"Cannot use {where}: metadata.name and any namespace must be text. {advice}")
    return Reference(resource, name, namespace or None, is_exact=True)
