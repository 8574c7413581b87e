"""Conditions on the values at a path."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Sequence
from typing import Any, TypeAlias

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._conditions import status
from informers._conditions.condition import Condition, Needs, is_true, ready_made
from informers._conditions.source import show
from informers._conditions.verdict import MET, Verdict, unmet
from informers._objects.jsonpath import is_equal
from informers._objects.mapping_methods import is_function
from informers._objects.paths import Path, PathError, as_text
from informers._objects.resource import Resource
from informers._objects.schema import Form, Shape, fold

_Lookup: TypeAlias = Callable[[Resource], Sequence[Any]]

ANY_VALUE = object()
# The server leaves these values of built-in kinds out.
_ZERO = {Form.BOOLEAN: False, Form.NUMBER: 0}


def on_values(path: str, values_of: _Lookup, expected: object) -> Condition:
    def describe() -> str:
        if expected is ANY_VALUE or expected is None:
            return f"{'without' if expected is None else 'with'} {path}"
        if is_function(expected):
            return f"accepted at {path} by `{show(expected)}`"
        # A description cannot know the kind, and this is where a Secret has its data.
        may_be_secret = _first_step(path) in ("data", "stringdata", "")
        return f"at {path}={'<hidden>' if may_be_secret else repr(expected)}"

    def judge(resource: Resource) -> Verdict:
        values = _current_values(resource, path, values_of)
        if isinstance(values, Verdict):
            return values
        if _fit(values, expected):
            return MET
        hint = " (for a false or 0 that the server leaves out, expect None)" * (not values and expected == 0)
        return unmet(_said(resource, path, values) + hint)

    return ready_made(judge, describe, needs=Needs.USER_CODE if is_function(expected) else Needs.NOTHING)


def equal_at(paths: dict[str, _Lookup]) -> Condition:
    """Every path has a value, and all of those are equal."""

    def judge(resource: Resource) -> Verdict:
        found = {}
        for path, values_of in paths.items():
            values = _current_values(resource, path, values_of)
            if isinstance(values, Verdict):
                return values
            found[path] = values
        first, *others = [value for values in found.values() for value in values] or [None]
        if all(found.values()) and all(is_equal(first, other) for other in others):
            return MET
        return unmet(", and ".join(_said(resource, path, values) for path, values in found.items()))

    return ready_made(judge, lambda: f"at {'='.join(paths)}")


def _said(resource: Resource, path: str, values: Sequence[Any]) -> str:
    if not values:
        return f"{path} is not set"
    return f"{path} differs" if resource._kind_info.is_secret else f"{path} is {', '.join(map(repr, values))}"


def _first_step(path: str) -> str:
    """Empty for a path that may lead into several parts, such as ..phase."""
    first = re.match(r"""(?:\.?|\[['"])(\w++)(?!['"]\s*,)""", path)
    return fold(first[1]) if first else ""


def _current_values(resource: Resource, path: str, values_of: _Lookup) -> Sequence[Any] | Verdict:
    """The values at the path, or why they do not count."""
    part = _first_step(path)
    if part not in ("status", ""):
        return values_of(resource)
    stale_status = status.staleness(resource)
    if part and "conditions" not in path:
        return stale_status or values_of(resource)
    # Whatever the path's syntax: would it give something else without the stale parts of the status?
    values, wire = values_of(resource), resource.to_dict(partial=True)
    stale = status.remove_stale_parts(resource, wire)
    if stale and ((stale_status and not values) or values_of(Resource.from_dict(wire)) != values):
        return stale
    return values


def _fit(values: Sequence[Any], expected: object) -> bool:
    if expected is ANY_VALUE:
        return bool(values)
    if is_function(expected):
        return bool(values) and all(value is not None and is_true(expected, value) for value in values)
    if expected is None or isinstance(expected, list):
        return list(values) == (expected or [])
    return bool(values) and all(value == expected or as_text([value]) == [expected] for value in values)


def dotted(path: str, *, fill_zeroes: bool) -> Callable[[Resource], Sequence[Any]]:
    # Elsewhere an absent field may well mean another default, as with automountServiceAccountToken.
    zeroes = _ZERO if fill_zeroes and _first_step(path) == "status" else {}

    @functools.cache
    def compiled(shape: Shape | None) -> Path:
        try:
            return Path(path, shape) if shape else Path(path)
        except PathError as problem:
            raise ConfigError(f"Cannot use the field {quoted(path)}: {problem}") from None

    def values_of(resource: Resource) -> Sequence[Any]:
        route = compiled(resource._kind_info.shape.whole)
        zero = zeroes.get(route.form)
        values = [zero if value is None else value for value in route.values(resource, with_gaps=True)]
        if all(value is None for value in values):
            return [] if zero is None or route.repeats else [zero]
        return values

    compiled(None)  # bad syntax is refused now, and unknown fields once the kind is known
    return values_of
