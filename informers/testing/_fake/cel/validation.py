"""Finding a schema's CEL rules, and checking a CRD or a custom resource by them."""

from __future__ import annotations

import functools
from collections.abc import Iterator
from typing import Any

from informers._schema.fields import same
from informers._schema.model import Schema
from informers.testing._fake.cel.engine import CelError
from informers.testing._fake.cel.rules import Rule
from informers.testing._fake.cel.values import for_cel, in_order_of, key_of
from informers.testing._fake.errors import FieldErrors


class Validator:
    """The rules at one node of a schema and below it. Parts without any are left out."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._rules = [Rule(source, schema) for source in schema.source.get("x-kubernetes-validations", ())]
        fields = {name: _if_any(field) for name, field in schema.properties.items()}
        self._fields = {name: validator for name, validator in fields.items() if validator}
        self._items, self._values = _if_any(schema.items), _if_any(schema.values)

    def __bool__(self) -> bool:
        return bool(self._rules or self._fields or self._items or self._values)

    def rule_problems(self, path: str, *, has_old_value: bool = True) -> FieldErrors:
        """With the rules themselves, for the CRD's own validation."""
        for index, rule in enumerate(self._rules):
            yield from rule.problems(f"{path}.x-kubernetes-validations[{index}]", has_old_value=has_old_value)
        for name, field in self._fields.items():
            yield from field.rule_problems(f"{path}.properties[{name}]", has_old_value=has_old_value)
        if self._values:
            yield from self._values.rule_problems(f"{path}.additionalProperties", has_old_value=has_old_value)
        if self._items:
            is_keyed = self._schema.list_type == "map"
            yield from self._items.rule_problems(f"{path}.items", has_old_value=has_old_value and is_keyed)

    def problems(self, value: Any, old: Any, path: str = "", *, is_unchanged: bool = False) -> FieldErrors:
        """What has not changed may break a rule that came later, unless that is a transition rule."""
        if value is None:
            return
        is_unchanged = is_unchanged or same(value, old)
        if self._rules:
            yield from self._own_problems(value, old, path, is_unchanged)
        for validator, item, earlier, inner in self._parts(value, old, path):
            yield from validator.problems(item, earlier, inner, is_unchanged=is_unchanged)

    def _own_problems(self, value: Any, old: Any, path: str, is_unchanged: bool) -> FieldErrors:
        schema = self._schema
        now, before = for_cel(value, schema), for_cel(in_order_of(old, value, schema), schema)
        for rule in self._rules:
            if rule.is_transition and old is None and not rule.takes_no_old_value:
                continue
            try:
                if not rule.holds(now, before) and (rule.is_transition or not is_unchanged):
                    yield rule.violation(path, now, before)
            except CelError as error:
                yield rule.failure(path, error)

    def _parts(self, value: Any, old: Any, path: str) -> Iterator[tuple[Validator, Any, Any, str]]:
        """Each with its validator, its earlier value and its path."""
        if isinstance(value, dict):
            earlier = old if isinstance(old, dict) else {}
            for name, item in value.items():
                if name in self._fields:
                    yield self._fields[name], item, earlier.get(name), f"{path}.{name}".lstrip(".")
                elif self._values:
                    yield self._values, item, earlier.get(name), f"{path}[{name}]"
        elif isinstance(value, list) and self._items:
            key = functools.partial(key_of, schema=self._schema)
            is_keyed = self._schema.list_type == "map" and isinstance(old, list)
            earlier = {key(item): item for item in old} if is_keyed else {}
            for index, item in enumerate(value):
                yield self._items, item, earlier.get(key(item)) if earlier else None, f"{path}[{index}]"


def _if_any(schema: Schema | None) -> Validator | None:
    return (Validator(schema) or None) if schema and not schema.name else None
