"""Which objects a manifest, a model or a "kind/name" means."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

from informers._base.errors import ConfigError
from informers._base.log import log
from informers._base.text import SURROGATE_PROBLEM, has_surrogate, printable, some
from informers._manifests.yaml_files import documents_in, read_bounded
from informers._objects.resource import Resource

ObjectsLike: TypeAlias = Any
"""A manifest's path or text, a "kind/name", a dict, a model, a Resource, or iterables of those."""

_SUFFIXES = (".yaml", ".yml", ".json")
_KUSTOMIZATIONS = ("kustomization.yaml", "kustomization.yml", "Kustomization")
_BLANK = b" \t\r\n\0\xef\xbb\xbf\xff\xfe"  # with the bytes of byte order marks
_NAMED_LIKE_FILES = ("cm", "configmap", "secret")


class Reference(NamedTuple):
    resource: str | type[Any]
    name: str
    namespace: str | None
    is_exact: bool = False
    """Whether the kind comes from an object, and not from a person."""
    content: Any = None
    """That object: a mapping or an official model."""
    uid: str = ""
    """Its UID, unless it was read from text, which describes an object even where it was exported."""


class Document(NamedTuple):
    content: Any
    """A mapping or an official model."""
    where: str
    is_text: bool = False


def references(objects: ObjectsLike, recursive: bool | None = None) -> list[Reference]:
    found = contents(objects, recursive=recursive)
    return [each if isinstance(each, Reference) else reference_to(each) for each in found]


def awaited(
    objects: ObjectsLike, recursive: bool | None, say: Callable[[str], None] = log.warning
) -> list[Reference]:
    """The objects to wait for. Helm runs a hook only at certain events, and may delete it afterwards."""
    found = contents(objects, recursive=recursive)
    if hooks := list(filter(None, map(_hook_name, found))):
        text = f"Helm hooks are left out: {printable(some(hooks, 5))}. To wait for one, give its kind/name."
        if len(hooks) == len(found):
            raise ConfigError(f"There is nothing to wait for, as {text}")
        say(text)
    return references(each for each in found if not _hook_name(each))


def _hook_name(found: Reference | Document) -> str:
    """Its kind/name if it is a manifest's Helm hook, and otherwise nothing."""
    annotations = part_of(part_of(found.content, "metadata"), "annotations")
    if isinstance(found, Reference) or part_of(annotations, "helm.sh/hook") is None:
        return ""
    hook = reference_to(found, may_generate_name=True)
    kind = part_of(found.content, "kind") or type(found.content).__name__.removeprefix("V1")
    return "" if hook.uid else f"{kind.lower()}/{hook.name or '(generated)'}"


def contents(
    objects: ObjectsLike, *, partial: bool = True, recursive: bool | None = None
) -> list[Reference | Document]:
    """Without `partial`, a slim object raises, as it must where the documents are to be written."""
    found = list(_walk(objects, partial, recursive))
    if not found:
        raise ConfigError("There are no objects. Is the manifest empty?")
    return found


def is_one_object(objects: ObjectsLike) -> bool:
    """By its type and kind, not by how many objects it happens to hold."""
    if is_model(objects):
        return "items" not in objects.openapi_types
    if _is_dynamic(objects):
        objects = objects.to_dict()
    return isinstance(objects, Resource) or (isinstance(objects, Mapping) and not _is_list(objects))


def is_model(objects: ObjectsLike) -> bool:
    """By its class, as the dynamic client's objects claim to have every attribute."""
    return hasattr(type(objects), "openapi_types")


def _is_dynamic(objects: ObjectsLike) -> bool:
    return not isinstance(objects, Resource) and hasattr(objects, "attributes")


def _walk(objects: ObjectsLike, partial: bool, recursive: bool | None) -> Iterator[Reference | Document]:
    if isinstance(objects, Reference | Document):
        yield objects
    elif isinstance(objects, Resource):
        yield Document(objects.to_dict(partial=partial), "an object")
    elif isinstance(objects, Mapping):
        yield from _in_document(objects, "a dict")
    elif isinstance(objects, os.PathLike):
        yield from _in_path(Path(objects), recursive)
    elif isinstance(objects, bytes) or (
        isinstance(objects, str) and ("\n" in objects or objects.startswith("{"))
    ):
        if isinstance(objects, str) and has_surrogate(objects):
            raise ConfigError(f"The manifest {SURROGATE_PROBLEM}")
        yield from _in_text(objects.encode() if isinstance(objects, str) else objects, "the manifest")
    elif isinstance(objects, str):
        yield from _in_string(objects, recursive)
    elif is_model(objects):
        is_one, name = is_one_object(objects), type(objects).__name__
        yield from [Document(objects, name)] if is_one else _walk(objects.items or (), partial, None)
    elif _is_dynamic(objects):
        yield from _in_document(objects.to_dict(), "an object")
    elif isinstance(objects, Iterable):
        for item in objects:
            if item is not None:  # an empty document from a YAML loader
                yield from _walk(item, partial, recursive)
    else:
        raise ConfigError(f"Cannot use a {type(objects).__name__}. Pass a path, 'kind/name', dict or model.")


def _in_string(text: str, recursive: bool | None) -> Iterator[Reference | Document]:
    kind, _, name = text.partition("/")
    # By its shape alone: "deploy/web" must mean the same beside a folder of that name.
    is_file = text.lower().endswith(_SUFFIXES) and kind.lower() not in _NAMED_LIKE_FILES
    if is_file or text.startswith((".", "/")) or text.endswith(("/", os.sep)):
        yield from _in_path(Path(text), recursive)
    elif kind and name and "/" not in name:
        yield Reference(kind, name, None)
    else:
        shown = printable(text, 100)
        raise ConfigError(f"{shown!r} is neither 'kind/name' nor a .yaml or .json file or ./folder.")


def _in_path(path: Path, recursive: bool | None) -> Iterator[Document]:
    try:
        files = _manifests_in(path, recursive) if path.is_dir() else [path]
        for file in files:  # first, as the patches beside one are no manifests either
            if file.name in _KUSTOMIZATIONS:
                _refuse_kustomization(file)
        for file in files:
            yield from _in_text(_read(file), printable(str(file)), may_be_blank=file is not path)
    except OSError as error:
        name = printable(str(error.filename or path))
        raise ConfigError(f"Cannot read {name}: {error.strerror}.") from None
    except ConfigError:
        raise
    except ValueError:
        raise ConfigError(f"Cannot read {printable(str(path))}: no file can have that name.") from None


def _read(path: Path) -> bytes:
    with path.open("rb") as file:
        return read_bounded(file)


def _manifests_in(folder: Path, recursive: bool | None) -> list[Path]:
    """Unless `recursive` says whether subfolders count, they must hold no other manifest."""
    files = list(_files_in(folder, {folder.resolve()}, recursive))
    own = {os.path.realpath(file) for file in files if file.parent == folder}
    for file in files if recursive is None else ():
        # A mounted ConfigMap's files are links into a subfolder. UTF-16 has zeros between the letters.
        if os.path.realpath(file) not in own and b"apiVersion" in _read(file).replace(b"\0", b""):
            advice = "Give -R or --recursive=false, or in Python recursive=True or False"
            raise ConfigError(f"{printable(str(file))} is in a subfolder. Should those be read? {advice}.")
    if not (files := [file for file in files if recursive or file.parent == folder]):
        raise ConfigError(f"There are no objects in {printable(str(folder))}: it has no .yaml or .json file.")
    return files


def _files_in(folder: Path, seen: set[Path], recursive: bool | None) -> Iterator[Path]:
    """Follows links to folders, each once. A subfolder that nobody asked for need not be readable."""
    for entry in sorted(folder.iterdir()):
        if not entry.is_dir():
            yield from [entry] * (entry.suffix.lower() in _SUFFIXES or entry.name in _KUSTOMIZATIONS)
        elif recursive is not False and entry.resolve() not in seen:
            seen.add(entry.resolve())
            below = _files_in(entry, seen, recursive) if recursive or os.access(entry, os.R_OK) else ()
            yield from (file for file in below if recursive or os.access(file, os.R_OK))


def _refuse_kustomization(file: Path) -> None:
    """Flux's kind of that name is an object like any other, and its files are often named so too."""
    documents = documents_in(_read(file), printable(str(file)), is_manifest=True)
    if any(isinstance(each, Mapping) and _is_kustomization(each, by_default=True) for each in documents):
        raise _kustomization_error(printable(str(file)), printable(str(file.parent)))


def _is_kustomization(document: Mapping[str, Any], *, by_default: bool = False) -> bool:
    api_version = document.get("apiVersion")
    return by_default if api_version is None else str(api_version).startswith("kustomize.config.k8s.io/")


def _kustomization_error(where: str, folder: str) -> ConfigError:
    return ConfigError(
        f"Cannot use {where}: it is a kustomization, which may rename and change its objects. "
        f"Render it first, as in: kubectl kustomize {folder} | informers wait -f -"
    )


def _in_text(content: bytes, source: str, *, may_be_blank: bool = False) -> Iterator[Document]:
    documents = documents_in(content, source, is_manifest=True)
    if not (may_be_blank or content.strip(_BLANK)):  # as when the command that was to write it has failed
        raise ConfigError(f"There are no objects in {source}: it is empty.")
    for number, document in enumerate(documents, 1):
        if document is not None:
            for found in _in_document(document, f"document {number} of {source}"):
                yield found._replace(is_text=True)


def _is_list(document: Mapping[str, Any]) -> bool:
    kind, metadata = document.get("kind"), document.get("metadata")
    if not (isinstance(kind, str) and isinstance(document.get("items", 0), list | None)):
        return False
    # To kubectl all that has items is a list, but a custom resource may have a field of that name.
    is_named = isinstance(metadata, Mapping) and ("name" in metadata or "generateName" in metadata)
    return kind.endswith("List") or not is_named


def _in_document(document: Any, where: str) -> Iterator[Document]:
    if not isinstance(document, Mapping):
        raise ConfigError(f"Cannot use {where}: it is not a Kubernetes object.")
    if _is_kustomization(document):
        raise _kustomization_error(where, "FOLDER")
    if _is_list(document):
        implied = {"apiVersion": document.get("apiVersion"), "kind": document["kind"].removesuffix("List")}
        for number, item in enumerate(document["items"] or (), 1):
            whole = implied | item if isinstance(item, dict) else item
            yield from _in_document(whole, f"item {number} in {where}")
    else:
        yield Document(document, where)


def reference_to(document: Document, *, may_generate_name: bool = False) -> Reference:
    content, where, is_text = document
    # The items of a list, and models built by hand, have no kind of their own.
    resource = _kind_of(content, where) if isinstance(content, Mapping) else type(content)
    metadata = part_of(content, "metadata")
    name, namespace = part_of(metadata, "name"), part_of(metadata, "namespace")
    prefix = part_of(metadata, "generateName", "generate_name")
    if may_generate_name and prefix and not name:
        name = ""
    elif not (isinstance(name, str) and name):
        advice = " With generateName, pass the object that the server returned." * bool(prefix)
        raise ConfigError(f"Cannot use {where}: metadata.name must be text.{advice}")
    if not isinstance(namespace, str | None):
        raise ConfigError(f"Cannot use {where}: metadata.namespace must be text.")
    if any(part in (".", "..") or "/" in part for part in (name, namespace or "")):
        raise ConfigError(f"Cannot use {where}: a name or namespace cannot be a path.")
    uid = "" if is_text else str(part_of(metadata, "uid") or "")
    return Reference(resource, name, namespace or None, is_exact=True, content=content, uid=uid)


def part_of(whole: Any, *spellings: str) -> Any:
    """A field of a dict, a model or any client's object, or None."""
    is_dict = isinstance(whole, Mapping)
    parts = (whole[name] if is_dict and name in whole else getattr(whole, name, None) for name in spellings)
    return next((part for part in parts if part is not None), None)


def _kind_of(content: Mapping[str, Any], where: str) -> str:
    api_version, kind = content.get("apiVersion"), content.get("kind")
    if not (isinstance(api_version, str) and isinstance(kind, str) and api_version and kind):
        raise ConfigError(f"Cannot use {where}: it needs an apiVersion and a kind.")
    group, _, version = api_version.rpartition("/")
    return f"{kind}.{version}.{group}"
