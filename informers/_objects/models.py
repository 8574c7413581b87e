"""Conversion of wire dicts into typed models."""

from __future__ import annotations

import sys
from datetime import date, datetime
from typing import Any

import msgspec

from informers._base.errors import ConfigError
from informers._objects.official import model_named
from informers._objects.respelling import respelt
from informers._objects.schema import LIST_TYPE, MAP_TYPE
from informers._runtime.forks import late_import


def convert(wire: dict[str, Any], cls: Any, what: str) -> Any:
    if cls is None:
        raise ConfigError(
            f"The kubernetes package has no model for {what}. "
            "Pass your own pydantic, dataclass or msgspec type to to_model()."
        )
    if hasattr(cls, "openapi_types"):
        # Newer packages finish a model on its first use, under a lock that a forked child would inherit.
        with late_import():
            return cls.from_dict(wire) if hasattr(cls, "from_dict") else _classic_model(wire, cls)
    fitted = respelt(wire, cls)
    return cls.model_validate(fitted) if hasattr(cls, "model_validate") else msgspec.convert(fitted, cls)


def _classic_model(wire: dict[str, Any], cls: Any) -> Any:
    """Only their own package's client builds these, and kubernetes_asyncio's needs a running event loop."""
    generated = next(each for each in cls.__mro__ if "openapi_types" in vars(each))
    package = sys.modules.get(generated.__module__.rpartition(".")[0] or generated.__module__)
    arguments = {
        attribute: _classic_value(wire[wire_name], cls.openapi_types[attribute], package)
        for attribute, wire_name in cls.attribute_map.items()
        if wire_name in wire
    }
    return cls(**arguments)


def _classic_value(value: Any, type_name: str, package: object) -> Any:
    if isinstance(value, str) and type_name in ("date", "datetime"):
        return (date if type_name == "date" else datetime).fromisoformat(value.upper())
    if isinstance(value, list) and (match := LIST_TYPE.fullmatch(type_name)):
        return [_classic_value(item, match[1], package) for item in value]
    if isinstance(value, dict) and (match := MAP_TYPE.fullmatch(type_name)):
        return {key: _classic_value(item, match[1], package) for key, item in value.items()}
    if isinstance(value, dict) and (model := getattr(package, type_name, None) or model_named(type_name)):
        return convert(value, model, type_name)
    return str(value) if type_name == "str" and value is not None else value
