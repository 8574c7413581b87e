"""`matches`: comparing an object with a part of one."""

from __future__ import annotations

import base64
import contextlib
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any

from informers._base.errors import ConfigError
from informers._base.text import did_you_mean, printable, quoted
from informers._conditions import status
from informers._conditions.condition import Condition, Needs, is_true, ready_made
from informers._conditions.differences import Difference, described
from informers._conditions.source import show
from informers._conditions.verdict import MET, Verdict, unmet
from informers._objects.mapping_methods import is_function
from informers._objects.resource import Resource
from informers._objects.schema import find_key
from informers._schema.fields import Field
from informers._schema.model import ANYTHING, Schema, schema_of_kind
from informers._schema.quantity import amount_of


class _Comparison:
    """Finds where an object lacks what is expected. Fields that are not expected may have any value."""

    def __init__(self, resource: Resource) -> None:
        self._resource = resource

    def verdict(self, expected: Mapping[str, Any], found: Mapping[str, Any]) -> Verdict:
        resource = self._resource
        schema = schema_of_kind(resource.api_version, resource.kind)
        differences = list(self._compare(expected, found, schema, ()))
        return unmet(described(differences, is_secret=resource._kind_info.is_secret)) if differences else MET

    def _compare(self, expected: Any, found: Any, schema: Schema, steps: Field) -> Iterator[Difference]:
        if found is None:
            self._resource._kind_info.shape.require([step[2:] for step in steps if step[0] == "f"])
        if isinstance(expected, Mapping) and (isinstance(found, dict) or (found is None and expected)):
            for key in expected:
                name = self._wire_name(str(key), found or {}, schema)
                inner, place = schema.field(name) or ANYTHING, (*steps, f"f:{name}")
                if schema.values and name not in (found or {}) and expected[key] == "":
                    yield Difference(place, "", None)  # a map keeps its empty values, unlike a struct
                else:
                    yield from self._compare(expected[key], (found or {}).get(name), inner, place)
        elif isinstance(expected, list | tuple) and isinstance(found, list | None):
            yield from self._compare_lists(list(expected), found or [], schema, steps)
        elif not self._agrees(expected, found, schema, steps):
            yield Difference(steps, expected, found)

    def _wire_name(self, key: str, found: dict[str, Any], schema: Schema) -> str:
        if key in found or key in schema.properties or schema.values:
            return key
        if name := find_key(schema.properties, key) or ("_" in key and find_key(found, key)):
            return name
        # One that is like no known field may just be newer than the schema.
        if schema.name and (advice := did_you_mean(key, schema.properties, 0.8)):
            raise ConfigError(f"{schema.name.rpartition('.')[2]} has no field {quoted(key)}.{advice}")
        return key

    def _compare_lists(
        self, expected: list[Any], found: list[Any], schema: Schema, steps: Field
    ) -> Iterator[Difference]:
        items = schema.items or ANYTHING
        if any(isinstance(item, Mapping) for item in expected):
            yield from self._find_each(expected, found, schema, steps)
        elif len(expected) != len(found):
            yield Difference(steps, expected, found or None)
        else:
            for index, pair in enumerate(zip(expected, found, strict=True)):
                yield from self._compare(pair[0], pair[1], items, (*steps, f"i:{index}"))

    def _find_each(
        self, expected: list[Any], found: list[Any], schema: Schema, steps: Field
    ) -> Iterator[Difference]:
        """Each expected item must fit some item. Where none does, the nearest gives the differences."""
        keys = [schema.merge_key, *schema.list_keys, "name", "type"]
        by_key: dict[tuple[str, object], list[Any]] = {}
        for item in found:
            for key in {key for key in keys if _is_key(item, key)}:
                by_key.setdefault((key, item[key]), []).append(item)
        for index, item in enumerate(expected):
            name = next((key for key in keys if _is_key(item, key)), None)
            place = (*steps, f"i:{name}={item[name]}" if name else f"i:{index}")
            candidates = by_key.get((name, item[name]), []) if name else found
            outcomes = ([*self._compare(item, each, schema.items or ANYTHING, place)] for each in candidates)
            yield from min(outcomes, key=len, default=[Difference(place, item, None)])

    def _agrees(self, expected: Any, found: Any, schema: Schema, steps: Field) -> bool:
        if is_function(expected):
            return found is not None and is_true(expected, found)
        if found is None:
            # The server leaves most empty values out of a built-in kind.
            return expected is None or not (expected or schema is ANYTHING or schema.is_pointer)
        if isinstance(expected, bool) != isinstance(found, bool):
            return False
        if expected == found:
            return True
        if normalise := self._normaliser(schema, steps):
            with contextlib.suppress(ValueError):
                return normalise(str(expected)) == normalise(str(found))
        return False

    def _normaliser(self, schema: Schema, steps: Field) -> Callable[[str], object] | None:
        is_a_resource = schema is ANYTHING and steps[-2:-1] in (("f:requests",), ("f:limits",))
        if schema.format == "quantity" or is_a_resource:
            return amount_of
        if schema.format in ("date-time", "micro-time"):
            return datetime.fromisoformat
        return base64.b64decode if schema.format == "byte" else None


def _is_key(item: Any, key: str) -> bool:
    return isinstance(item, Mapping) and isinstance(item.get(key), str | int)


def matches(partial: Mapping[str, Any]) -> Condition:
    def judge(resource: Resource) -> Verdict:
        wire, stale = resource.to_dict(partial=True), None
        if "status" in partial:
            stale = status.remove_stale_parts(resource, wire)
        verdict = _Comparison(resource).verdict(partial, wire)
        if stale is None or verdict is not MET:
            return stale or verdict
        # What was removed may be just why a field is not set, or 0.
        return MET if _asks_only_for_conditions(partial["status"]) else status.staleness(resource) or MET

    def describe() -> str:
        return f"matching {printable(_shown(partial, is_hidden=False), 200)}"

    return ready_made(judge, describe, needs=Needs.USER_CODE if _has_functions(partial) else Needs.NOTHING)


def _asks_only_for_conditions(expected: Any) -> bool:
    return isinstance(expected, Mapping) and list(expected) == ["conditions"] and bool(expected["conditions"])


def _shown(value: Any, *, is_hidden: bool) -> str:
    if isinstance(value, Mapping):
        # A description cannot know the kind, and this is where a Secret has its data.
        hides = {key: is_hidden or key in ("data", "stringData", "string_data") for key in value}
        return "{" + ", ".join(f"{key}: {_shown(value[key], is_hidden=hides[key])}" for key in value) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(_shown(item, is_hidden=is_hidden) for item in value)}]"
    return "<hidden>" if is_hidden else f"`{show(value)}`" if is_function(value) else repr(value)


def _has_functions(value: Any) -> bool:
    if isinstance(value, Mapping):
        return any(_has_functions(value[key]) for key in value)
    return any(map(_has_functions, value)) if isinstance(value, list | tuple) else is_function(value)
