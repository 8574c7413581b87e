"""What a CRD's schema takes from a custom resource, and what it adds."""

from __future__ import annotations

from typing import Any

from informers._schema.decoding import Decoder
from informers._schema.model import ANYTHING, Schema


class Pruner(Decoder):
    def __init__(self, *, defaults: bool, keeps_nulls: bool = False) -> None:
        super().__init__()
        self._sets_defaults = defaults
        self._keeps_nulls = keeps_nulls

    def prune(self, value: Any, schema: Schema, path: str = "") -> Any:
        if value is None and self._sets_defaults and not _takes_null(schema):
            value = schema.source.get("default")
        if isinstance(value, list):
            items = schema.items or ANYTHING
            return [self.prune(item, items, f"{path}[{at}]") for at, item in enumerate(value)]
        if isinstance(value, float) and value.is_integer() and abs(value) < 2**63:
            return int(value)
        if not isinstance(value, dict):
            return value
        result = {}
        for name, item in sorted(((schema.defaults if self._sets_defaults else {}) | value).items()):
            field = schema.field(name) or (ANYTHING if schema.keeps_unknown else None)
            inner = f"{path}.{name}" if path else name
            if field is None:
                self.unknown.append(inner)
            elif field.name:
                result[name] = self.decode(item, field, inner)
            else:
                pruned = self.prune(item, field, inner)
                if pruned is not None or self._keeps_nulls or _takes_null(field):
                    result[name] = pruned
        return result


def _takes_null(schema: Schema) -> bool:
    return schema is ANYTHING or bool(schema.source.get("nullable"))
