"""JSON that Go takes and msgspec refuses.

A server returns some parts as they were sent, such as a ControllerRevision's data or the keys in
managedFields. One such object must not spoil the page or the watch that it is in. Text is mended only after
it has been refused, so ordinary objects cost nothing.
"""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec

_Value = TypeVar("_Value")

REFUSALS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)
# msgspec recurses, and Python stops it at about a thousand levels.
DEEPEST = 512
TOO_DEEP = b'"\x7fnested too deeply"'
"""Takes the place of a deeper part. `Intake` finds it, and records the part as cut."""
# Go allows 10,000 levels in an object, and a page or an event adds a few.
_DEEPEST_IN_GO = 10_010

_ESCAPE = re.compile(rb"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f][0-9a-f]{2}", re.IGNORECASE)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_STRING_OR_BRACKET = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|([\[{])|([\]}])')
_decode = msgspec.json.Decoder().decode
split_record = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
"""Decodes the keys of a JSON object, and leaves its values encoded."""


def decode_value(text: bytes | bytearray | memoryview | msgspec.Raw) -> Any:
    try:
        return _decode(text)
    except (msgspec.DecodeError, UnicodeDecodeError):
        return _decode(as_utf8(_without_lone_surrogates(bytes(text))))


def leniently(decode: Callable[[Any], _Value], text: bytes | bytearray | memoryview | msgspec.Raw) -> _Value:
    """For a decoder that leaves the parts encoded. It mends no more than that decoder needs."""
    try:
        return decode(text)
    except REFUSALS as error:
        given = bytes(text)
        if isinstance(error, RecursionError):
            mended = _without_deep_parts(given)
        elif (mended := _without_lone_surrogates(given)) == given:
            mended = as_utf8(given)
        if mended == given:
            raise
    return leniently(decode, mended)


def as_utf8(text: bytes) -> bytes:
    """As in Go, each stray byte becomes U+FFFD. Python's "replace" would give one for a run of them."""
    try:
        text.decode()
    except UnicodeDecodeError:
        return _STRAY_BYTE.sub("\ufffd", text.decode(errors="surrogateescape")).encode()
    return text


def _without_lone_surrogates(text: bytes) -> bytes:
    return _ESCAPE.sub(lambda escape: escape[1] or rb"\ufffd", text)


def _without_deep_parts(text: bytes) -> bytes:
    kept, kept_from, cut_from, depth = [], 0, 0, 0
    for token in _STRING_OR_BRACKET.finditer(text):
        if token[1]:
            depth += 1
            if depth == DEEPEST + 1:
                cut_from = token.start()
            elif depth > _DEEPEST_IN_GO:
                return text
        elif token[2]:
            depth -= 1
            if depth == DEEPEST:
                kept.append(text[kept_from:cut_from])
                kept_from = token.end()
    return TOO_DEEP.join([*kept, text[kept_from:]])
