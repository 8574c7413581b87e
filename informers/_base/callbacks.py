"""Checks on the functions that users hand in."""

from __future__ import annotations

import inspect

from informers._base.errors import ConfigError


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
