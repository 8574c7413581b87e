"""The little of an object that is decoded as it arrives."""

from __future__ import annotations

import sys

import msgspec

from informers._objects.odd_json import REFUSALS, leniently

_MOST_DIGITS = 100


class Identity(msgspec.Struct, rename="camel", gc=False):
    """Which object this is, in which version, with which labels. Empty where the server gave nothing."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str | None] | None = None
    key: str = ""

    def __post_init__(self) -> None:
        namespace = self.namespace = sys.intern(self.namespace)
        self.key = f"{namespace}/{self.name}" if namespace else self.name  # as key_of, less a call

    def same_version(self, other: Identity) -> bool:
        return self.resource_version == other.resource_version and self.uid == other.uid


def key_of(namespace: str | None, name: str) -> str:
    """Keys sort in the order in which the server lists."""
    return f"{namespace}/{name}" if namespace else name


def version_number(resource_version: str) -> int | None:
    """Versions of one resource compare as integers, except on some aggregated APIs."""
    has_only_digits = resource_version.isascii() and resource_version.isdigit()
    is_number = has_only_digits and len(resource_version) < _MOST_DIGITS
    return int(resource_version) if is_number else None


def version_order(resource_version: str) -> int:
    """A key for sorting, by which all that are no numbers come first."""
    return version_number(resource_version) or 0


def is_older(version: str, than: str) -> bool:
    """False where either is not a number."""
    if len(version) == len(than):  # the usual case, and asked for each event
        both = version + than
        return version < than and both.isdigit() and both.isascii() and len(version) < _MOST_DIGITS
    first, second = version_number(version), version_number(than)
    return first is not None and second is not None and first < second


class _Head(msgspec.Struct, gc=False):
    metadata: Identity


_decode_head = msgspec.json.Decoder(_Head).decode


def identity_of(encoded: bytes | msgspec.Raw) -> Identity:
    """Of a document that is known to be JSON. Nearly all of it comes after what is wanted here."""
    text = bytes(encoded)
    # Only built-in kinds start so. Custom ones sort their keys, which puts the name after the cut.
    if text.startswith(b'{"metadata":{"name":') and (end := text.find(b',"managedFields":[')) > 0:
        try:
            found = _decode_head(text[:end] + b"}}").metadata
        except REFUSALS:
            pass
        else:
            # Only a field that was seen is sure not to follow the cut.
            is_identified = found.name and found.namespace and found.uid and found.resource_version
            if is_identified and found.labels is not None:
                return found
    return leniently(_decode_head, text).metadata
