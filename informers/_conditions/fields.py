"""Conditions on the values at a path."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from informers._base.errors import ConfigError
from informers._conditions import status
from informers._conditions.condition import Condition, is_true
from informers._conditions.source import show
from informers._conditions.verdict import MET, Verdict, unmet
from informers._objects.paths import Path, PathError, as_text
from informers._objects.resource import Resource
from informers._objects.schema import Form, Shape

ANY_VALUE = object()
# The server leaves these values of built-in kinds out.
_ZERO = {Form.BOOLEAN: False, Form.NUMBER: 0}


def on_values(path: str, values_of: Callable[[Resource], Sequence[Any]], expected: object) -> Condition:
    def describe() -> str:
        if expected is ANY_VALUE or expected is None:
            return f"{'without' if expected is None else 'with'} {path}"
        if callable(expected):
            return f"accepted at {path} by `{show(expected)}`"
        # A description cannot know the kind, and this is where a Secret has its data.
        may_be_secret = any(word in path.lower() for word in ("data.", "data[")) and "metadata" not in path
        return f"at {path}={'<hidden>' if may_be_secret else repr(expected)}"

    def judge(resource: Resource) -> Verdict:
        if path.lstrip(".['\"").startswith("status") and (stale := status.staleness(resource)):
            return stale
        values = values_of(resource)
        if _fit(values, expected):
            return MET
        if not values:
            return unmet(f"{path} is not set")
        return unmet(
            f"{path} differs" if resource._codec.is_secret else f"{path} is {', '.join(map(repr, values))}"
        )

    return Condition(judge, describe)


def _fit(values: Sequence[Any], expected: object) -> bool:
    if expected is ANY_VALUE:
        return bool(values)
    if callable(expected):
        return bool(values) and all(is_true(expected, value) for value in values)
    if expected is None or isinstance(expected, list):
        return list(values) == (expected or [])
    return bool(values) and all(value == expected or as_text([value]) == [expected] for value in values)


def dotted(path: str) -> Callable[[Resource], Sequence[Any]]:
    @functools.cache
    def compiled(shape: Shape | None) -> Path:
        try:
            return Path(path, shape) if shape else Path(path)
        except PathError as problem:
            raise ConfigError(f"Cannot use the field {path!r}: {problem}") from None

    def values_of(resource: Resource) -> Sequence[Any]:
        route = compiled(resource._codec.shape)
        return route.values(resource) or (
            [_ZERO[route.form]] if route.form in _ZERO and not route.repeats else []
        )

    compiled(None)  # bad syntax is refused now, and unknown fields once the kind is known
    return values_of
