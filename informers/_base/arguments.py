"""Checks on what callers hand in: functions, counts, flags and names."""

from __future__ import annotations

import inspect
from types import UnionType

from informers._base.errors import ConfigError
from informers._base.text import quoted


def require_plain_function(function: object, role: str, *parameters: str) -> None:
    """Refuse now what could only fail later on another thread, or be silently true like a coroutine."""
    if is_async(function):
        raise ConfigError(f"{role} is an async function, which nothing would await. Use a plain def.")
    require_function(function, role, *parameters)


def require_function(function: object, role: str, *parameters: str) -> None:
    if not callable(function):
        raise ConfigError(f"{role} must be a function, not {type(function).__name__}.")
    try:
        signature = inspect.signature(function, follow_wrapped=False)
    except (TypeError, ValueError):
        return  # many built-ins have no signature to check
    try:
        signature.bind(*parameters)
    except TypeError as problem:
        raise ConfigError(f"{role} is called with ({', '.join(parameters)}): {problem}.") from None


def is_async(function: object) -> bool:
    return inspect.iscoroutinefunction(function) or inspect.iscoroutinefunction(type(function).__call__)


def name_of(function: object) -> str:
    return getattr(function, "__name__", type(function).__name__)


def whole_number(value: int, name: str, *, least: int = 1, most: int | None = None, advice: str = "") -> int:
    if type(value) is not int or value < least or (most and value > most):
        span = f"from {least}" + (f" to {most:,}" if most else "")
        raise ConfigError(f"{name} must be a whole number {span}, not {quoted(value)}. {advice}".strip())
    return value


def check_name(name: str | None, role: str = "name", example: str = "'prod-eu'", longest: int = 253) -> None:
    """Of a factory, a queue or a replica, which goes into logs and metrics."""
    is_a_line = isinstance(name, str) and name.isprintable() and name.strip() and len(name) <= longest
    if not (name is None or is_a_line):
        raise ConfigError(f"{role} must be one short line, such as {example}, not {quoted(name)}.")


def require_flag(value: object, name: str) -> None:
    if not isinstance(value, bool):
        raise ConfigError(f"{name} must be True or False, not {quoted(value)}.")


def require_type(value: object, allowed: type | UnionType, rule: str) -> None:
    """The error has the value's type alone, as what was given by mistake may be a secret."""
    if not isinstance(value, allowed):
        raise ConfigError(f"{rule}, not {type(value).__name__}.")
