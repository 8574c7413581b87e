"""The little of an object that is decoded as it arrives."""

from __future__ import annotations

import sys

import msgspec


class Identity(msgspec.Struct, rename="camel", gc=False):
    """Which object this is, in which version, with which labels. Empty where the server gave nothing."""

    name: str = ""
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    labels: dict[str, str | None] | None = None
    key: str = ""

    def __post_init__(self) -> None:
        self.namespace = sys.intern(self.namespace)
        self.key = key_of(self.namespace, self.name)

    def same_version(self, other: Identity) -> bool:
        return self.resource_version == other.resource_version and self.uid == other.uid


def key_of(namespace: str | None, name: str) -> str:
    """Keys sort in the order in which the server lists."""
    return f"{namespace}/{name}" if namespace else name


def version_number(resource_version: str) -> int | None:
    """Versions of one resource compare as integers, except on some aggregated APIs."""
    is_number = resource_version.isascii() and resource_version.isdigit() and len(resource_version) < 100
    return int(resource_version) if is_number else None


def is_older(version: str, than: str) -> bool:
    """False where either is not a number."""
    first, second = version_number(version), version_number(than)
    return first is not None and second is not None and first < second


class _Head(msgspec.Struct, gc=False):
    metadata: Identity


_decode_head = msgspec.json.Decoder(_Head).decode


def identity_of(encoded: bytes | msgspec.Raw) -> Identity:
    return _decode_head(encoded).metadata
