"""The check on counts that callers give."""

from __future__ import annotations

from informers._base.errors import ConfigError
from informers._base.text import quoted


def whole_number(value: int, name: str, *, least: int = 1, most: int | None = None, advice: str = "") -> int:
    if type(value) is not int or value < least or (most and value > most):
        span = f"from {least}" + (f" to {most:,}" if most else "")
        raise ConfigError(f"{name} must be a whole number {span}, not {quoted(value)}. {advice}".strip())
    return value
