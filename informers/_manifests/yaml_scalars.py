"""What a YAML scalar means to Kubernetes.

Unlike in PyYAML, dates and 12:30 are strings, y and n are booleans, and 0o644 and 1e3 are numbers.
"""

from __future__ import annotations

import base64
import json
import math
import re
from typing import TypeAlias

Scalar: TypeAlias = str | int | float | bool | None

STANDARD_TAG = "tag:yaml.org,2002:"
_WORDS: dict[str, Scalar] = {
    spelling: value
    for value, words in (
        (True, ("y", "yes", "true", "on")),
        (False, ("n", "no", "false", "off")),
        (None, ("", "~", "null")),
        (math.inf, (".inf", "+.inf")),
        (-math.inf, ("-.inf",)),
        (math.nan, (".nan",)),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
_INTEGER = re.compile(r"[-+]?(?:(0[0-7]*+)|0x[0-9a-f]++|0o[0-7]++|0b[01]++|[1-9][0-9]{0,19})", re.IGNORECASE)
_FLOAT = re.compile(r"[-+]?(?:\.[0-9]++|[0-9]++(?:\.[0-9]*+)?)(?:[eE][-+]?[0-9]++)?")
_TYPES_BY_TAG = {"bool": (bool,), "int": (int,), "float": (int, float), "null": (type(None),)}


def plain_value(text: str) -> Scalar:
    """Of a scalar with neither quotes nor a tag."""
    if text in _WORDS:
        return _WORDS[text]
    if text[0] not in "0123456789+-." or text.startswith("._"):
        return text
    digits = text.replace("_", "")
    if integer := _INTEGER.fullmatch(digits):
        number = int(digits, 8 if integer[1] else 0)
        if -(2**63) <= number < 2**64:
            return number
    return float(digits) if _FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


def tagged_value(text: str, tag: str) -> Scalar:
    """Under a tag that Go does not know, a scalar is text. A ValueError quotes none of it."""
    name = tag.removeprefix(STANDARD_TAG)
    if name == "binary":
        try:
            return base64.b64decode("".join(text.split()), validate=True).decode(errors="replace")
        except ValueError:
            raise ValueError("a !!binary value is not base64") from None
    if name not in _TYPES_BY_TAG:
        return text
    value = plain_value(text)
    if type(value) not in _TYPES_BY_TAG[name]:
        raise ValueError(f"a value does not fit its tag !!{name}")
    return value


def as_key(value: Scalar) -> str:
    """Keys are text in JSON."""
    if isinstance(value, float) and float(short := f"{value:g}") == value:
        return short
    return value if isinstance(value, str) else json.dumps(value)
