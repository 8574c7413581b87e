"""Values for libraries that know nothing of ours."""

from __future__ import annotations

from collections.abc import Mapping
from decimal import Context, Decimal
from typing import Any

import msgspec

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._objects.resource import Resource
from informers._objects.views import Record
from informers._schema.quantity import amount_of


def to_plain(part: Any, *, partial: bool = False) -> Any:
    """Return a copy of an object, any part of one, or a list of those, as dicts, lists and JSON values.

    A whole slim object needs `partial`, as for `to_dict`.
    """

    def plain(inner: Any) -> Any:
        if hasattr(type(inner), "openapi_types"):
            return {name: getattr(inner, attribute) for attribute, name in inner.attribute_map.items()}
        if isinstance(inner, Resource):
            return inner.to_dict(partial=partial)
        if isinstance(inner, Record | Mapping):
            return inner.to_dict() if isinstance(inner, Record) else dict(inner)
        raise ConfigError(f"An object holds a {type(inner).__name__}, which is not JSON.")

    return msgspec.to_builtins(part, enc_hook=plain, str_keys=True)


def quantity(text: str | int | float) -> Decimal:
    """Return the exact amount of a Kubernetes quantity: 0.5 for "500m", and 1024 for "1Ki"."""
    try:
        # Without a digit the server's parser gives 0, which here would hide a mistake.
        amount = amount_of(str(text) if any(map(str.isdigit, str(text))) else "")
    except ValueError:
        raise ConfigError(f"{quoted(text)} is not a quantity like 500m, 2 or 1.5Gi.") from None
    return Context(prec=2_000).divide(amount.numerator, amount.denominator)
