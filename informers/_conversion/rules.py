"""What the server demands of converted objects, and what it would undo without a word."""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeAlias

from informers._base import names
from informers._base.text import printable
from informers._conversion.errors import ConversionError
from informers._objects.identity import key_of

Object: TypeAlias = dict[str, Any]

_IDENTITY = ("name", "namespace", "uid")
_TAGS = ("labels", "annotations")


def plain(obj: Mapping[str, Any], failure: str) -> Object:
    """A copy. For what is not JSON, it raises an error that starts with `failure`."""
    try:
        # Not msgspec, which would turn NaN into null and bytes into base64 without a word.
        copy: Object = json.loads(json.dumps(dict(obj), allow_nan=False, ensure_ascii=False).encode())
    except (TypeError, ValueError, RecursionError) as problem:
        raise ConversionError(f"{failure}: {problem}.") from None
    return copy


def metadata_of(obj: Mapping[str, Any]) -> Mapping[str, Any]:
    metadata = obj.get("metadata")
    return metadata if isinstance(metadata, Mapping) else {}


def describe(obj: Mapping[str, Any]) -> str:
    metadata = metadata_of(obj)
    name = metadata.get("name") or f"{metadata.get('generateName', '')}..."
    return printable(f"{obj.get('kind', 'object')} {key_of(metadata.get('namespace'), str(name))}", 400)


def check_all(originals: Sequence[Object], converted: Sequence[Object], api_version: str) -> None:
    if len(converted) != len(originals):
        raise ConversionError(
            f"A reply needs one object for each of the {len(originals)} in the request, "
            f"and has {len(converted)}."
        )
    for number, (original, result) in enumerate(zip(originals, converted, strict=True)):
        if problem := broken_rule(original, result, api_version):
            is_moved = isinstance(result, Mapping) and _identity(result) != _identity(original)
            if is_moved and any(_identity(result) == _identity(other) for other in originals):
                problem = f"the reply has another object at index {number}, and must keep the request's order"
            raise ConversionError(f"Cannot convert {describe(original)}: {problem}.")
        plain(result, f"Cannot convert {describe(original)}: it is not JSON")


def broken_rule(original: Object, converted: object, api_version: str) -> str | None:
    return next((printable(problem) for problem in _broken_rules(original, converted, api_version)), None)


def _identity(obj: Any) -> list[object]:
    return [metadata_of(obj).get(field) or None for field in _IDENTITY]


def _broken_rules(original: Object, converted: object, api_version: str) -> Iterator[str]:
    if not isinstance(converted, Mapping):
        yield f"the result must be a dict, not {type(converted).__name__}"
        return
    for field, wanted in (("apiVersion", api_version), ("kind", original.get("kind"))):
        if converted.get(field) != wanted:
            yield f"{field} must be {wanted!r}, not {converted.get(field)!r}"
    if not isinstance(converted.get("metadata"), Mapping):
        yield "the result must have the object's metadata"
    before, after = metadata_of(original), metadata_of(converted)
    for field, old, new in zip(_IDENTITY, _identity(original), _identity(converted), strict=True):
        if old != new:
            yield f"metadata.{field} must stay {old!r}, and became {new!r}"
    # Models write out as null or empty what the wire leaves out.
    for field in dict.fromkeys([*before, *after]):
        if field in _TAGS and not isinstance(after.get(field), Mapping | None):
            yield f"metadata.{field} must be a dict, not {type(after[field]).__name__}"
        elif (before.get(field) or None) != (after.get(field) or None):
            if field in _TAGS:
                yield from _invalid_tags(field, after.get(field) or {})
            else:
                rule = "Of the metadata, only labels and annotations may change"
                yield f"metadata.{field} was changed, which the server would silently undo. {rule}"


def _invalid_tags(field: str, tags: Mapping[Any, Any]) -> Iterator[str]:
    for key, value in tags.items():
        if not (isinstance(key, str) and isinstance(value, str)):
            yield f"metadata.{field} must map strings to strings, and has {type(value).__name__} at {key!r}"
            return
        for wrong in names.qualified_name(key if field == "labels" else key.lower()):
            yield f"the key {key!r} in metadata.{field} is not valid: {wrong}"
        for wrong in names.label_value(value) if field == "labels" else ():
            yield f"the value of the label {key!r} is not valid: {wrong}"
    if field == "annotations" and names.annotations_are_too_large(tags):
        yield f"metadata.annotations must not be over {names.ANNOTATION_BYTES:,} bytes"
