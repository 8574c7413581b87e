"""Comparing an object with a part of one: `matches`, and `applied` with the object's manifest."""

from __future__ import annotations

import base64
import contextlib
import re
from collections.abc import Callable, Iterator, Mapping
from datetime import datetime
from typing import Any, NamedTuple, TypeAlias

from informers._base.errors import ConfigError
from informers._base.text import did_you_mean, printable, quoted
from informers._conditions import context, status
from informers._conditions.condition import Condition, Needs, is_true, ready_made
from informers._conditions.source import show
from informers._conditions.verdict import MET, Verdict, unmet
from informers._objects.mapping_methods import is_function
from informers._objects.resource import Resource
from informers._objects.schema import find_key
from informers._schema.model import ANYTHING, Schema, schema_of_kind
from informers._schema.quantity import amount_of

Steps: TypeAlias = tuple[str, ...]

NO_MANIFEST = (
    "applied compares an object with its manifest. Give factory.wait_until the manifest, or informers wait "
    "the flag -f. For an object that has only a name, use matches."
)

_SHOWN = 3
_DURATION = re.compile(r"(\d+(?:\.\d+)?)(ms|s|m|h)")
_SECONDS = {"ms": 0.001, "s": 1, "m": 60, "h": 3600}
# Others write these, so a manifest that was exported from a cluster has outdated ones.
_NOT_THE_USERS = (
    "kubectl.kubernetes.io/last-applied-configuration",
    "deployment.kubernetes.io/revision",
    "deprecated.daemonset.template.generation",
)
# Given as empty or 0, these are filled in. So is every field with an enum or a default.
_FILLED_IN = re.compile(
    r"api(Group|Version)|caBundle|clusterIPs?|(node|target|healthCheckNode)Port|(node|scheduler|volume)Name"
    r"|serviceAccount(Name)?|(timeout|period)Seconds|(success|failure)Threshold|(terminationMessageP|p)ath|type"
)
# Lists that are replaced whole, but to which admission or a controller adds.
_ADDED_TO = {("Pod", "tolerations"), ("Node", "taints")}


class _Difference(NamedTuple):
    steps: Steps
    expected: Any
    found: Any

    def text(self, *, is_secret: bool) -> str:
        path = printable(".".join(self.steps).replace(".[", "["), 150)
        if self.found is None:
            return f"{path} is not set"
        if is_secret:
            return f"{path} differs"
        if is_function(self.expected):
            return f"{path} is {quoted(self.found, 60)}, which `{show(self.expected)}` does not accept"
        wanted = "unset" if self.expected is None else quoted(self.expected, 60)
        return f"{path} is {quoted(self.found, 60)}, not {wanted}"


class _Comparison:
    """Finds where an object lacks what is expected. Fields that are not expected may have any value."""

    def __init__(self, resource: Resource) -> None:
        self._resource = resource

    def verdict(self, expected: Mapping[str, Any], found: Mapping[str, Any]) -> Verdict:
        resource = self._resource
        differences = list(
            self._compare(expected, found, schema_of_kind(resource.api_version, resource.kind), ())
        )
        if not differences:
            return MET
        shown = [each.text(is_secret=resource._kind_info.is_secret) for each in differences[:_SHOWN]]
        more = len(differences) - len(shown)
        return unmet("; ".join(shown) + (f"; and {more:,} more" if more else ""))

    def _compare(self, expected: Any, found: Any, schema: Schema, steps: Steps) -> Iterator[_Difference]:
        if found is None:
            self._resource._kind_info.shape.require([step for step in steps if not step.startswith("[")])
        if (
            isinstance(expected, Mapping)
            and isinstance(found, dict | None)
            and (expected or found is not None)
        ):
            for key in expected:
                name = self._wire_name(str(key), found or {}, schema)
                yield from self._compare(
                    expected[key], (found or {}).get(name), schema.field(name) or ANYTHING, (*steps, name)
                )
        elif isinstance(expected, list | tuple) and isinstance(found, list | None):
            yield from self._compare_lists(list(expected), found or [], schema, steps)
        elif not self._agrees(expected, found, schema, steps):
            yield _Difference(steps, expected, found)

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
        self, expected: list[Any], found: list[Any], schema: Schema, steps: Steps
    ) -> Iterator[_Difference]:
        items = schema.items or ANYTHING
        if self._may_have_more(expected, schema, steps):
            yield from self._find_each(expected, found, schema, steps)
        elif len(expected) != len(found):
            yield _Difference(steps, expected, found or None)
        else:
            for index, pair in enumerate(zip(expected, found, strict=True)):
                yield from self._compare(pair[0], pair[1], items, (*steps, f"[{index}]"))

    def _may_have_more(self, expected: list[Any], schema: Schema, steps: Steps) -> bool:
        return any(isinstance(item, Mapping) for item in expected)

    def _find_each(
        self, expected: list[Any], found: list[Any], schema: Schema, steps: Steps
    ) -> Iterator[_Difference]:
        """Each expected item must fit some item. Where none does, the nearest gives the differences."""
        keys = [schema.merge_key, *schema.list_keys, "name", "type"]
        by_key: dict[tuple[str, object], list[Any]] = {}
        for item in found:
            for key in {key for key in keys if _is_key(item, key)}:
                by_key.setdefault((key, item[key]), []).append(item)
        for index, item in enumerate(expected):
            name = next((key for key in keys if _is_key(item, key)), None)
            place = (*steps, f"[{name}={item[name]}]" if name else f"[{index}]")
            candidates = by_key.get((name, item[name]), []) if name else found
            outcomes = (
                list(self._compare(item, each, schema.items or ANYTHING, place)) for each in candidates
            )
            yield from min(outcomes, key=len, default=[_Difference(place, item, None)])

    def _agrees(self, expected: Any, found: Any, schema: Schema, steps: Steps) -> bool:
        if is_function(expected):
            return found is not None and is_true(expected, found)
        if found is None:
            return expected is None or (not expected and self._is_left_out(expected, schema))
        if isinstance(expected, bool) != isinstance(found, bool):
            return False
        if expected == found:
            return True
        if normalise := self._normaliser(schema, steps):
            with contextlib.suppress(ValueError):
                return normalise(str(expected)) == normalise(str(found))
        return False

    def _is_left_out(self, zero: Any, schema: Schema) -> bool:
        """Whether the server leaves this empty value out."""
        return schema is not ANYTHING and not schema.is_pointer

    def _normaliser(self, schema: Schema, steps: Steps) -> Callable[[str], object] | None:
        if schema.format == "quantity" or (
            schema is ANYTHING and steps[-2:-1] in (("requests",), ("limits",))
        ):
            return amount_of
        if schema.format in ("date-time", "micro-time"):
            return datetime.fromisoformat
        return base64.b64decode if schema.format == "byte" else None


class _ManifestComparison(_Comparison):
    """Allows for what the server, admission and controllers do to a manifest."""

    def _compare(self, expected: Any, found: Any, schema: Schema, steps: Steps) -> Iterator[_Difference]:
        if expected is None:
            return
        is_filled_in = (
            "enum" in schema.source
            or "default" in schema.source
            or (steps and _FILLED_IN.fullmatch(steps[-1]))
        )
        if expected in ("", 0, []) and is_filled_in and not schema.is_pointer:
            return
        yield from super()._compare(expected, found, schema, steps)

    def _wire_name(self, key: str, found: dict[str, Any], schema: Schema) -> str:
        return key

    def _may_have_more(self, expected: list[Any], schema: Schema, steps: Steps) -> bool:
        if schema is ANYTHING:
            return bool(expected) and all(_is_key(item, "name") for item in expected)
        return schema.list_type in ("map", "set") or (self._resource.kind, steps[-1]) in _ADDED_TO

    def _is_left_out(self, zero: Any, schema: Schema) -> bool:
        # Without a schema there is no telling, and an operator's own write drops most empty values.
        return not schema.is_pointer

    def _normaliser(self, schema: Schema, steps: Steps) -> Callable[[str], object] | None:
        # An operator's own write turns 1h into 1h0m0s.
        return super()._normaliser(schema, steps) or (_seconds if schema is ANYTHING else None)


def _is_key(item: Any, key: str) -> bool:
    return isinstance(item, Mapping) and isinstance(item.get(key), str | int)


def _seconds(text: str) -> float:
    if not text or _DURATION.sub("", text):
        raise ValueError
    return sum(float(number) * _SECONDS[unit] for number, unit in _DURATION.findall(text))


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


def applied(resource: Resource) -> Verdict:
    if (manifest := context.current().manifest) is None:
        raise ConfigError(NO_MANIFEST)
    expected = {key: value for key, value in manifest.items() if key not in ("apiVersion", "kind", "status")}
    given = manifest["metadata"]
    annotations = {
        key: value for key, value in (given.get("annotations") or {}).items() if key not in _NOT_THE_USERS
    }
    expected["metadata"] = {"labels": given.get("labels") or None, "annotations": annotations or None}
    if resource._kind_info.is_secret and (texts := expected.pop("stringData", None)):
        encoded = {key: base64.b64encode(str(text or "").encode()).decode() for key, text in texts.items()}
        expected["data"] = (expected.get("data") or {}) | encoded
    if resource.kind == "ClusterRole" and expected.get("aggregationRule"):
        expected.pop("rules", None)
    verdict = _ManifestComparison(resource).verdict(expected, resource.to_dict(partial=True))
    return status.being_deleted(resource) or verdict
