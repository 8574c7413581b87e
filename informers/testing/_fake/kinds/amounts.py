"""Comparing specs that have quantities in them."""

from __future__ import annotations

from typing import Any

from informers._schema.quantity import amount_of


def by_amount(value: Any) -> Any:
    """For comparing specs, in which 1Gi and 1073741824 are the same."""
    if isinstance(value, list):
        return list(map(by_amount, value))
    if not isinstance(value, dict):
        return value
    return {
        name: {key: amount_of(text) for key, text in item.items()}
        if name in ("limits", "requests") and isinstance(item, dict)
        else by_amount(item)
        for name, item in value.items()
    }
