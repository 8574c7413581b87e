"""`informers types`: a Python module with types for custom resources."""

from __future__ import annotations

import argparse
import sys
from typing import Any, Literal

import msgspec

from informers import ConfigError
from informers._base.text import quoted
from informers._cli.arguments import files
from informers._cli.cluster import connect
from informers._manifests.references import Document, contents
from informers._schema.model import Object
from informers._schema.python_types import module_for

_API_VERSION = "apiextensions.k8s.io/v1"


class _Schema(msgspec.Struct, rename="camel"):
    """What `module_for` relies on. A file, unlike a cluster's CRD, has not been validated."""

    type: str = ""
    required: list[str] | None = None
    enum: list[Any] | None = None
    properties: dict[str, _Schema] = {}
    items: _Schema | msgspec.UnsetType = msgspec.UNSET
    additional_properties: _Schema | bool = False


class _Version(msgspec.Struct):
    name: str
    served: bool
    storage: bool
    schema: dict[Literal["openAPIV3Schema"], _Schema] | None = None


class _Names(msgspec.Struct):
    kind: str


class _Spec(msgspec.Struct):
    group: str
    names: _Names
    scope: Literal["Cluster", "Namespaced"]
    versions: list[_Version]
    conversion: dict[str, Any] | None = None


class _Status(msgspec.Struct, rename="camel"):
    stored_versions: list[str] | None = None


class _Definition(msgspec.Struct):
    spec: _Spec
    status: _Status | None = None


def run(options: argparse.Namespace) -> None:
    if bool(options.filename) == bool(options.kinds):
        raise ConfigError("Give either -f with a file of CRDs, or the names of kinds on the cluster.")
    definitions = _in_files(options) if options.filename else _on_the_cluster(options)
    latest = {(each["spec"]["group"], each["spec"]["names"]["kind"]): each for each in definitions}
    # Python reads source as UTF-8, whatever the terminal's encoding is.
    sys.stdout.buffer.write(module_for(list(latest.values())).encode())


def _in_files(options: argparse.Namespace) -> list[Object]:
    found = contents(files(options), recursive=options.recursive)
    documents = [each for each in found if isinstance(each, Document)]
    definitions = [
        _checked(each) for each in documents if each.content.get("kind") == "CustomResourceDefinition"
    ]
    if not definitions:
        raise ConfigError(f"None of the {len(documents):,} objects there is a CustomResourceDefinition.")
    return definitions


def _checked(document: Document) -> Object:
    content: Object = document.content
    if content.get("apiVersion") != _API_VERSION:
        raise ConfigError(f"Cannot use {document.where}: its apiVersion must be {_API_VERSION}.")
    try:
        spec = msgspec.convert(content, _Definition).spec
    except msgspec.ValidationError as problem:
        raise ConfigError(f"Cannot use {document.where}, which is malformed: {problem}.") from None
    if not any(version.served for version in spec.versions):
        raise ConfigError(f"Cannot use {document.where}: none of its versions is served.")
    return content


def _on_the_cluster(options: argparse.Namespace) -> list[Object]:
    definitions = []
    with connect(options) as factory:
        for text in options.kinds:
            name = str(factory._registry.resolver.resolve(text).type)
            if not (found := factory.list_once("crds", field_selector={"metadata.name": name})):
                raise ConfigError(
                    f"{quoted(text)} has no CRD. The types of built-in kinds are in informers.kinds."
                )
            definitions.append(found[0].to_dict())
    return definitions
