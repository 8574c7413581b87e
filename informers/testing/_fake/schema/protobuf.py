"""Request bodies in protobuf, which `kubectl create` and Go's typed clients send."""

from __future__ import annotations

import base64
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from informers._schema.model import Schema
from informers.testing._plain import Object

_MAGIC = b"k8s\0"
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def fields_of(message: bytes) -> Iterator[tuple[int, Any]]:
    """Each field's number with its integer or bytes."""
    at = 0
    while at < len(message):
        tag, at = _varint(message, at)
        if tag & 7 == 0:
            number, at = _varint(message, at)
            yield tag >> 3, number - (number >> 63 << 64)
            continue
        size, at = _varint(message, at) if tag & 7 == 2 else ({1: 8, 5: 4}[tag & 7], at)
        if at + size > len(message):
            raise ValueError("the message is cut short")
        yield tag >> 3, message[at : at + size]
        at += size


def from_protobuf(body: bytes, schema: Schema) -> Object:
    try:
        if not body.startswith(_MAGIC):
            raise ValueError("it lacks the Kubernetes prefix")
        envelope = dict(fields_of(body.removeprefix(_MAGIC)))
        named = dict(fields_of(envelope[1]))
        return {"apiVersion": named[1].decode(), "kind": named[2].decode(), **_record(envelope[2], schema)}
    except (LookupError, TypeError, AttributeError, OverflowError, msgspec.DecodeError):
        raise ValueError("it is not the protobuf of this kind") from None


def _varint(message: bytes, at: int) -> tuple[int, int]:
    number = shift = 0
    while message[at] & 0x80:
        number |= (message[at] & 0x7F) << shift
        shift, at = shift + 7, at + 1
    return number | message[at] << shift, at + 1


def _record(message: bytes, schema: Schema, outer: tuple[int, ...] = ()) -> Object:
    by_numbers = {field.numbers: name for name, field in schema.properties.items()}
    record: Object = {}
    for number, raw in fields_of(message):
        numbers = (*outer, number)
        if name := by_numbers.get(numbers):
            field = schema.properties[name]
            if field.items:
                record.setdefault(name, []).append(_value(raw, field.items))
            elif field.values:
                entry = dict(fields_of(raw))
                record.setdefault(name, {})[entry[1].decode()] = _value(entry.get(2, b""), field.values)
            else:
                record[name] = _value(raw, field)
        elif any(known[: len(numbers)] == numbers for known in by_numbers):
            record |= _record(raw, schema, numbers)  # an embedded struct, which JSON shows flat
    return record


def _value(raw: Any, schema: Schema) -> Any:
    if schema.type in ("integer", "boolean"):
        return bool(raw) if schema.type == "boolean" else raw
    if schema.properties:
        return _record(raw, schema)
    if schema.items:  # a list in a map, which has a message around it
        return [_value(item, schema.items) for _, item in fields_of(raw)]
    if schema.format == "byte":
        return base64.b64encode(raw).decode()
    if schema.type == "string" and schema.format not in ("date-time", "micro-time"):
        return raw.decode()
    parts = dict(fields_of(raw))
    if not parts:
        return None
    if schema.type == "string":
        return (_EPOCH + timedelta(seconds=parts[1], microseconds=parts.get(2, 0) // 1000)).isoformat()
    if schema.format == "int-or-string":
        return parts[3].decode() if parts[1] else parts[2]
    return parts[1].decode() if schema.format == "quantity" else msgspec.json.decode(parts[1])
