"""Dotted paths into objects, for indexes and field selectors."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from informers._base.text import SURROGATE_PROBLEM, did_you_mean, has_surrogate, quoted
from informers._objects.resource import Resource
from informers._objects.schema import UNKNOWN, Form, Shape, find_key, fold

# A label's key has up to 317. Finding keys with dots in them takes time in the square of the length.
_MAX_LENGTH = 1024


class PathError(Exception):
    """The callers know whether the path was a selector's or an index's, and say so."""


class Path:
    """`spec.nodeName`, `spec.containers.image` (every one), `spec.containers.0.image` (the first),
    `metadata.labels.app.kubernetes.io/name` (a key with dots in it)."""

    def __init__(self, text: str, root: Shape = UNKNOWN, *, to_any_part: bool = False) -> None:
        if len(text) > _MAX_LENGTH:
            raise PathError(f"the path has {len(text):,} characters, and the limit is {_MAX_LENGTH:,}.")
        if has_surrogate(text):
            raise PathError(f"the path {SURROGATE_PROBLEM}")
        steps = text.removeprefix(".").split(".")
        if not all(steps) or any(c.isspace() or c in "[]{}" for c in text):
            raise PathError(
                f"{quoted(text)} is not a dotted path like spec.nodeName or spec.containers.0.image."
            )
        self.steps: list[str] = []
        self._exact_from = len(steps)
        self.repeats = False
        """Whether the path is known to lead through a list."""
        self.form = self._follow(steps, root.whole)
        if self.form in (Form.RECORD, Form.MAP) and not to_any_part:
            raise PathError(f"{'.'.join(self.steps)} is not a single value. Name a field inside it.")

    @property
    def picks_an_item(self) -> bool:
        return any(step.isdecimal() for step in self.steps[: self._exact_from])

    def values(self, resource: Resource, *, with_gaps: bool = False) -> list[Any]:
        """The plain JSON values at the path. `with_gaps` gives None for each item of a list that has none."""
        root = resource._open()
        key = find_key(root._fields, self.steps[0])
        found = [*self._walk(root._value(key), 1, False)] if key else []
        if root._shape.is_cut and all(value is None for value in found):
            root._shape.require(self.steps)
        return [value for value in found if with_gaps or value is not None]

    def _follow(self, steps: list[str], shape: Shape) -> Form:
        """Spell the steps as the wire does, as far as the schema knows them."""
        while steps or shape.form is Form.LIST:
            if shape.form is Form.LIST:
                shape = shape.item
                if steps and steps[0].isdecimal():
                    self.steps.append(steps.pop(0))
                else:
                    self.repeats = True
            elif shape.form is Form.MAP:
                self._exact_from = len(self.steps)
                self.steps += steps
                return shape.item.form if shape.item.form is Form.TEXT else Form.UNKNOWN
            elif field := shape.fields.get(fold(steps[0])):
                self.steps.append(field.wire_name)
                steps, shape = steps[1:], field.shape
            elif shape.form is Form.UNKNOWN:
                self.steps += steps
                return Form.UNKNOWN
            else:
                known = (field.wire_name for field in shape.fields.values())
                owner = ".".join(self.steps) or "This kind"
                raise PathError(f"{owner} has no field {quoted(steps[0])}.{did_you_mean(steps[0], known)}")
        return shape.form

    def _walk(self, value: Any, at: int, in_list: bool) -> Iterator[Any]:
        steps = self.steps
        if isinstance(value, list):
            if at < len(steps) and steps[at].isdecimal():
                value, at = value[int(steps[at]) :][:1], at + 1
            for item in value:
                yield from self._walk(item, at, True)
            return
        if at == len(steps) and value is not None:
            yield value
            return
        if isinstance(value, dict):
            for end in range(len(steps), at, -1):
                key: str | None = ".".join(steps[at:end])
                if key not in value:
                    key = find_key(value, steps[at]) if end == at + 1 and at < self._exact_from else None
                if key:
                    yield from self._walk(value[key], end, in_list)
                    return
        if in_list:
            yield None


def as_text(values: Sequence[Any]) -> list[str]:
    """Scalars as the server writes them in field selectors."""
    scalars = (value for value in values if not isinstance(value, dict))
    return [str(value).lower() if isinstance(value, bool) else str(value) for value in scalars]
