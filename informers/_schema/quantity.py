"""Quantities, which the server rewrites: 0.5 is stored as "500m", and 1024Mi as "1Gi"."""

from __future__ import annotations

import functools
import math
import re
from fractions import Fraction

_QUANTITY = re.compile(
    r"([+-]?)(\d{0,99})(?:\.(\d{0,99}))?(?:([KMGTPE]i)|([numkMGTPE])|[eE]([+-]?\d{1,3}))?", re.ASCII
)
_BINARY = ["", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"]
_DECIMAL = dict(zip(range(-9, 19, 3), ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"], strict=True))
_EXPONENTS = {suffix: exponent for exponent, suffix in _DECIMAL.items()}


def _parts(text: str) -> re.Match[str]:
    parts = _QUANTITY.fullmatch(text.strip())
    if not parts or not text.strip():
        raise ValueError(
            "quantities must match the regular expression '^([+-]?[0-9.]+)([eEinumkKMGTP]*[-+]?[0-9]*)$'"
        )
    return parts


@functools.lru_cache(maxsize=1024)
def amount_of(text: str) -> Fraction:
    sign, whole, fraction, binary, decimal, exponent = _parts(text).groups("")
    unit: Fraction = 1024 ** _BINARY.index(binary) * Fraction(10) ** int(exponent or _EXPONENTS[decimal])
    return Fraction(f"{sign}{whole or 0}.{fraction or 0}") * unit


@functools.lru_cache(maxsize=1024)
def canonical(text: str, finest: int = -9) -> str:
    """Rounded up to 10 ** finest."""
    parts, amount = _parts(text), amount_of(text)
    sign, digits = "-" * (amount < 0), math.ceil(abs(amount) * 10**-finest)
    if not digits:
        return "0"
    # The server keeps a text that looks canonical at a glance, such as 12.345k.
    figures = (parts[2] or "0") + (parts[3] or "")
    scale = int(parts[6] or _EXPONENTS[parts[5] or ""]) - len(parts[3] or "")
    has_usual_scale = not parts[4] and scale >= finest and scale % 3 == 0
    if has_usual_scale and re.fullmatch(r"[1-9]\d{0,17}(?<!000)", figures):
        return parts[0]
    whole, rest = divmod(digits, 10**-finest)
    if parts[4] and not rest and whole >= 1024:
        power = max(power for power in range(len(_BINARY)) if whole % 1024**power == 0)
        return f"{sign}{whole // 1024**power}{_BINARY[power]}"
    exponent = finest
    while digits % 1000 == 0 and (parts[6] or exponent < max(_DECIMAL)):
        digits, exponent = digits // 1000, exponent + 3
    return f"{sign}{digits}" + (f"e{exponent}" if parts[6] and exponent else _DECIMAL[exponent])
