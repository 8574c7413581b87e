"""Checking values against a CRD's schema."""

from __future__ import annotations

import base64
import ipaddress
import math
import re
import uuid
from collections.abc import Callable
from datetime import date, datetime
from typing import Any

from informers._schema.decoding import has_type, json_type
from informers._schema.model import Schema
from informers.testing._fake.errors import (
    FieldError,
    FieldErrors,
    bad_value,
    duplicate,
    not_among,
    problem,
    required,
)
from informers.testing._fake.schema.patterns import compile_pattern
from informers.testing._plain import Object

_ABSENT: Any = object()
# Each raises ValueError, or returns something false.
FORMATS: dict[str, Callable[[str], object]] = {
    "byte": lambda text: [base64.b64decode(text, validate=True)],
    "cidr": lambda text: "/" in text and [ipaddress.ip_network(text, strict=False)],
    "date": lambda text: "-" in text and date.fromisoformat(text),
    "date-time": lambda text: "T" in text.upper() and datetime.fromisoformat(text.upper()).tzinfo,
    "duration": re.compile(r".*\d\s*[A-Za-zµ]|0$").match,
    "email": re.compile(r".+@[^@\s]+").fullmatch,
    "hostname": re.compile(r"(?!-)[\w-]{1,63}(\.[\w-]{1,63})*").fullmatch,
    "ipv4": lambda text: [ipaddress.IPv4Address(text)],
    "ipv6": lambda text: [ipaddress.IPv6Address(text)],
    "uri": re.compile(r"[A-Za-z][-+.\w]*:|/").match,
    "uuid": uuid.UUID,
}
FORMATS["datetime"] = FORMATS["date-time"]


def schema_problems(value: Any, schema: Schema, path: str = "", old: Any = _ABSENT) -> FieldErrors:
    """What has not changed since `old` passes, as a stricter schema must not lock objects up."""
    rules = schema.source
    if (
        schema.name
        or (value == old and type(value) is type(old))
        or (value is None and rules.get("nullable"))
    ):
        return
    is_either = rules.get("x-kubernetes-int-or-string")
    if not has_type(value, schema) or (is_either and type(value) not in (int, str)):
        yield _wrong_type(path, json_type(value), "integer,string" if is_either else schema.type)
        return
    if "enum" in rules and value not in rules["enum"]:
        yield not_among(path, value, rules["enum"])
    if isinstance(value, dict):
        yield from _in_object(value, schema, path, old if isinstance(old, dict) else {})
    elif isinstance(value, list):
        yield from _in_array(value, schema, path, old if isinstance(old, list) else [])
    elif isinstance(value, str):
        yield from _in_string(value, schema, path)
    elif type(value) in (int, float):
        yield from (bad_value(path, value, f"{path} in body {broken}") for broken in _broken_by(value, rules))
    yield from _in_combinations(value, rules, path)


def _wrong_type(path: str, found: str, wanted: str) -> FieldError:
    found = bad_value(path, found, f'{path} in body must be of type {wanted}: "{found}"').message
    return FieldError(path, "FieldValueTypeInvalid", found)


def _in_object(value: Object, schema: Schema, path: str, old: Object) -> FieldErrors:
    prefix = f"{path}." if path else ""
    yield from _in_size(len(value), schema.source, "Properties", path)
    for name, item in value.items():
        if field := schema.field(name):
            yield from schema_problems(item, field, prefix + name, old.get(name, _ABSENT))
    needed = [*schema.source.get("required", ()), *(("apiVersion", "kind") if schema.is_resource else ())]
    yield from (required(prefix + name) for name in needed if name not in value)


def _in_array(value: list[Any], schema: Schema, path: str, old: list[Any]) -> FieldErrors:
    def identity(item: Any) -> Any:
        is_keyed = schema.list_keys and isinstance(item, dict)
        return {key: item.get(key) for key in schema.list_keys} if is_keyed else item

    yield from _in_size(len(value), schema.source, "Items", path)
    identities, earlier = list(map(identity, value)), old if schema.list_keys else []
    for index, item in enumerate(value):
        if schema.items:
            before = next((each for each in earlier if identity(each) == identities[index]), _ABSENT)
            yield from schema_problems(item, schema.items, f"{path}[{index}]", before)
        if schema.list_type in ("set", "map") and identities[:index].count(identities[index]) == 1:
            yield duplicate(f"{path}[{index}]", identities[index])


def _in_size(size: int, rules: Object, unit: str, path: str) -> FieldErrors:
    if size < (least := rules.get(f"min{unit}", 0)):
        yield bad_value(path, size, f"{path} in body should have at least {least} {unit.lower()}")
    if size > (most := rules.get(f"max{unit}", math.inf)):
        yield problem(path, "Too many", f"must have at most {most} item{'s' * (most != 1)}", size)


def _in_string(value: str, schema: Schema, path: str) -> FieldErrors:
    rules = schema.source
    if len(value) > (most := rules.get("maxLength", math.inf)):
        yield problem(path, "Too long", f"may not be more than {most} byte{'s' * (most != 1)}")
    elif len(value) < (least := rules.get("minLength", 0)):
        yield bad_value(path, value, f"{path} in body should be at least {least} chars long")
    elif "pattern" in rules and not compile_pattern(rules["pattern"]).search(value):
        yield bad_value(path, value, f"{path} in body should match '{rules['pattern']}'")
    if not has_format(value, schema.format):
        yield _wrong_type(path, value, schema.format)


def has_format(text: str, name: str) -> bool:
    try:
        return name not in FORMATS or bool(FORMATS[name](text))
    except ValueError:
        return False


def _broken_by(number: float, rules: Object) -> list[str]:
    broken = []
    for rule, sign, word in (("minimum", 1, "greater"), ("maximum", -1, "less")):
        is_strict = rules.get(f"exclusive{rule.title()}")
        if rule in rules and ((number - rules[rule]) * sign < 0 or (is_strict and number == rules[rule])):
            broken.append(f"should be {word} than {'' if is_strict else 'or equal to '}{rules[rule]}")
    if (factor := rules.get("multipleOf")) and not math.isclose(number / factor, round(number / factor)):
        broken.append(f"should be a multiple of {factor}")
    return broken


def _in_combinations(value: Any, rules: Object, path: str) -> FieldErrors:
    def passing(options: list[Object]) -> int:
        return sum(not any(schema_problems(value, Schema(option), path)) for option in options)

    for part in rules.get("allOf", ()):
        yield from schema_problems(value, Schema(part), path)
    if "anyOf" in rules and not passing(rules["anyOf"]):
        yield bad_value(path, "", f'"{path}" must validate at least one schema (anyOf)')
    if "oneOf" in rules and passing(rules["oneOf"]) != 1:
        yield bad_value(path, "", f'"{path}" must validate one and only one schema (oneOf)')
    if "not" in rules and passing([rules["not"]]):
        yield bad_value(path, "", f'"{path}" must not validate the schema (not)')
