"""What becomes of JSON on its way through the Go type of a built-in kind.

Unknown fields go, as do the zero values of most fields. Others appear although they were not set.
"""

from __future__ import annotations

import base64
import re
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from typing import Any, TypeAlias

from informers._schema.model import Object, Schema
from informers._schema.quantity import canonical

Defaulters: TypeAlias = Mapping[str, Callable[[Object], None]]
"""By the name of a type, a function that fills in its defaults."""

_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)
_PYTHON_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "boolean": (bool,),
    "integer": (int,),
    "number": (int, float),
    "array": (list,),
    "object": (dict,),
}
_EITHER = {"int-or-string": (int, str), "quantity": (int, float, str)}
_ZEROS = {"string": "", "boolean": False, "integer": 0, "number": 0}


class Undecodable(Exception):
    pass


def json_type(value: Any) -> str:
    return next((name for name, types in _PYTHON_TYPES.items() if type(value) in types), "null")


def has_type(value: Any, schema: Schema) -> bool:
    allowed = _PYTHON_TYPES.get(schema.type) or _EITHER.get(schema.format)
    return allowed is None or type(value) in allowed


class Decoder:
    """Its results share nothing with its input but free-form values, so they can be changed."""

    def __init__(self, defaulters: Defaulters | None = None, *, keeps_unknown: bool = False) -> None:
        """`keeps_unknown` is for a server that may be newer than our table."""
        self._defaulters, self._keeps_unknown = defaulters or {}, keeps_unknown
        self.unknown: list[str] = []

    def decode(self, value: Any, schema: Schema, path: str = "") -> Any:
        if value is None:
            return self._zero(schema)
        if not has_type(value, schema):
            raise _mismatch(json_type(value), schema, path)
        if type(value) is dict:
            if schema.properties:
                return self._record(value, schema, path)
            if values := schema.values:
                found = {key: self.decode(value[key], values, path) for key in sorted(value)}
                is_rounded = self._defaulters and values.format == "quantity"  # as every list of resources is
                return {key: canonical(found[key], finest=-3) for key in found} if is_rounded else found
        elif type(value) is list and (items := schema.items):
            return [self.decode(item, items, f"{path}[{index}]") for index, item in enumerate(value)]
        return _formatted(value, schema, path) if schema.format else value

    def _record(self, given: Object, schema: Schema, path: str) -> Object:
        record, properties = dict[str, Any](), schema.properties
        for name, value in given.items():
            field = properties.get(name)
            inner = f"{path}.{name}" if path else name
            if field is None:
                self.unknown.append(inner)
                record |= {name: value} if self._keeps_unknown and value else {}
            elif value is not None:
                value = self.decode(value, field, inner)
                if value or field.is_pointer or field.keeps_unknown:
                    record[name] = value
        if self._defaulters:
            record = schema.defaults | record
        for name, field in schema.always_shown.items():
            if name not in record:
                record[name] = None if field.is_pointer else self._zero(field)
        if fill := self._defaulters.get(schema.name):
            fill(record)
        return record

    def _zero(self, schema: Schema) -> Any:
        if schema.properties:
            return self._record({}, schema, "")
        if schema.format in _EITHER:
            return "0" if schema.format == "quantity" else 0
        return None if schema.format.endswith("time") else _ZEROS.get(schema.type)


def _mismatch(what: str, schema: Schema, path: str) -> Undecodable:
    wanted = schema.name.rpartition(".")[2] or schema.format or schema.type
    return Undecodable(f"json: cannot unmarshal {what} into Go struct field {path} of type {wanted}")


def _formatted(value: Any, schema: Schema, path: str) -> Any:
    try:
        match schema.format:
            case "int32" | "int64" | "int-or-string" if isinstance(value, int):
                limit = 2**63 if schema.format == "int64" else 2**31
                if not -limit <= value < limit:
                    raise _mismatch(f"number {value}", schema, path)
            case "quantity":
                return canonical(str(value))
            case "byte":
                return base64.b64encode(base64.b64decode(re.sub("[\r\n]", "", value), validate=True)).decode()
            case "date-time" | "micro-time":
                return _time(value, micro=schema.format == "micro-time")
    except (ValueError, OverflowError) as error:
        raise Undecodable(f"{path}: {'illegal base64 data' if schema.format == 'byte' else error}") from None
    return value


def _time(text: str, *, micro: bool) -> str:
    parts = _TIME.fullmatch(text)
    if not parts or (micro and len(parts[1] or "") != 7):
        raise ValueError(f'parsing time "{text}" as "2006-01-02T15:04:05{".000000" * micro}Z07:00"')
    moment = datetime.fromisoformat(text).astimezone(UTC).replace(tzinfo=None)
    return moment.isoformat(timespec="microseconds" if micro else "seconds") + "Z"
