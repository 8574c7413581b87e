"""Conversion of wire dicts into typed models."""

from __future__ import annotations

from types import SimpleNamespace
from typing import Any

import msgspec
import msgspec.inspect as types

from informers._base.errors import ConfigError
from informers._base.forks import late_import
from informers._objects.views import find_key


def convert(wire: dict[str, Any], cls: Any) -> Any:
    if cls is None:
        raise ConfigError(
            f"The kubernetes package has no model for {wire['apiVersion']} {wire['kind']}. "
            "Pass your own pydantic, dataclass or msgspec type to to_model()."
        )
    if hasattr(cls, "openapi_types"):
        return _official(wire, cls)
    if hasattr(cls, "model_validate"):
        return cls.model_validate(wire)
    return msgspec.convert(_respell(wire, types.type_info(cls)), cls)


def _official(wire: dict[str, Any], cls: Any) -> Any:
    if hasattr(cls, "from_dict"):
        return cls.from_dict(wire)
    with late_import():
        from kubernetes.client import ApiClient, Configuration

    # The classic models can only be built by a client, from a response.
    with ApiClient(Configuration()) as client:
        return client.deserialize(SimpleNamespace(data=msgspec.json.encode(wire)), cls)


def _respell(value: Any, target: types.Type) -> Any:
    """Rename keys to the target's fields. msgspec would leave `pod_ip` at its default beside `podIP`."""
    if isinstance(target, types.UnionType):
        options = [option for option in target.types if not isinstance(option, types.NoneType)]
        return _respell(value, options[0]) if len(options) == 1 else value
    if isinstance(value, list) and isinstance(target, types.CollectionType):
        return [_respell(item, target.item_type) for item in value]
    if isinstance(value, dict) and isinstance(target, types.DictType):
        return {key: _respell(item, target.value_type) for key, item in value.items()}
    if isinstance(value, dict) and isinstance(target, types.DataclassType | types.StructType):
        respelt = dict(value)
        for field in target.fields:
            if key := find_key(respelt, field.encode_name):
                respelt[field.encode_name] = _respell(respelt.pop(key), field.type)
        return respelt
    return value
