"""Spelling an object's keys as the fields of a caller's class are spelt.

msgspec and pydantic would silently leave `pod_ip` at its default beside `podIP`.
"""

from __future__ import annotations

import math
import typing
from collections.abc import Collection, Mapping
from types import UnionType
from typing import Any

import msgspec.inspect as types

from informers._objects.schema import find_key


def respelt(value: Any, cls: Any) -> Any:
    return _respell(value, _type_of(cls))


def _type_of(hint: Any) -> types.Type:
    """msgspec's description of a type. It refuses some that pydantic takes, such as a union of models."""
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is typing.Annotated:
        return _type_of(arguments[0])
    if origin in (typing.Union, UnionType):
        return types.UnionType(tuple(map(_type_of, arguments)))
    if origin is tuple and ... not in arguments:
        return types.TupleType(tuple(map(_type_of, arguments)))
    if arguments and getattr(origin, "__module__", "") in ("builtins", "collections", "collections.abc"):
        if issubclass(typing.cast(type, origin), Mapping):
            return types.DictType(types.AnyType(), _type_of(arguments[-1]))
        return types.ListType(_type_of(arguments[0]))
    try:
        return types.type_info(hint)
    except TypeError:
        return types.AnyType()


def _fields_of(target: types.Type) -> dict[str, types.Type]:
    """By the key that each is read from. Empty for a type that has none."""
    if isinstance(target, types.DataclassType | types.StructType | types.TypedDictType):
        fields = {field.encode_name: field.type for field in target.fields}
        if isinstance(target, types.StructType) and target.tag_field and target.tag is not None:
            fields[target.tag_field] = types.LiteralType((target.tag,))
        return fields
    declared = getattr(target.cls, "model_fields", {}) if isinstance(target, types.CustomType) else {}
    return {_key_of(name, its.validation_alias): _type_of(its.annotation) for name, its in declared.items()}


def _key_of(name: str, alias: Any) -> str:
    first = getattr(alias, "choices", [alias])[0]
    return first if isinstance(first, str) else name


def _respell(value: Any, target: types.Type) -> Any:
    if not isinstance(value, dict | list):
        return value
    match target:
        case types.Metadata():
            return _respell(value, target.type)
        case types.UnionType():
            return _respell(value, max(target.types, key=lambda option: _fit(value, option)))
        case types.CustomType() if getattr(target.cls, "__pydantic_root_model__", False):
            return _respell(value, _fields_of(target)["root"])
        case types.DictType() if isinstance(value, dict):
            return {key: _respell(item, target.value_type) for key, item in value.items()}
        case types.CollectionType() if isinstance(value, list):
            return [_respell(item, target.item_type) for item in value]
    if isinstance(value, dict):
        return _respell_record(value, target)
    in_order = _positions_of(target)
    return [*map(_respell, value, in_order), *value[len(in_order) :]]


def _positions_of(target: types.Type) -> Collection[types.Type]:
    if isinstance(target, types.TupleType):
        return target.item_types
    if isinstance(target, types.NamedTupleType | types.StructType):
        tag = [types.AnyType()] if getattr(target, "tag_field", None) else []
        return [*tag, *(field.type for field in target.fields)]
    return ()


def _respell_record(value: dict[str, Any], target: types.Type) -> dict[str, Any]:
    fields = _fields_of(target)
    keys = {name: key for name in fields if (key := find_key(value, name))}
    # The JSON names stay too where they do no harm, as a pydantic validator may read them.
    config = getattr(getattr(target, "cls", None), "model_config", {})
    forbids_others = getattr(target, "forbid_unknown_fields", False)
    minds_others = forbids_others or config.get("extra") in ("allow", "forbid")
    others = {key: item for key, item in value.items() if not (minds_others and key in keys.values())}
    return others | {name: _respell(value[key], fields[name]) for name, key in keys.items()}


def _fit(value: dict[str, Any] | list[Any], option: types.Type) -> float:
    """How well a member of a union suits the value: by its tag, and by which of its fields are there."""
    if isinstance(option, types.Metadata):
        return _fit(value, option.type)
    if isinstance(option, types.UnionType):
        return max(_fit(value, each) for each in option.types)
    if isinstance(value, list):
        if isinstance(option, types.StructType):
            return int(option.array_like and (option.tag is None or value[:1] == [option.tag]))
        return int(isinstance(option, types.CollectionType) or bool(_positions_of(option)))
    fields = _fields_of(option)
    found = [(value[key], field) for name, field in fields.items() if (key := find_key(value, name))]
    if any(isinstance(field, types.LiteralType) and item not in field.values for item, field in found):
        return -1
    # pydantic prefers a plain dict, whose keys must then stay as they are.
    if isinstance(option, types.DictType):
        return math.inf
    return len(found) + len(found) / (len(fields) + 1)  # of two that find as many, the one that misses fewer
