"""What the store tells those who follow it."""

from __future__ import annotations

import enum
from collections.abc import Sequence
from typing import NamedTuple

import msgspec

from informers._objects.identity import is_older, version_number
from informers._objects.resource import Resource


class Position(msgspec.Struct, frozen=True, gc=False):
    """A point in a collection's history. The epoch rises when that history breaks, as at a restore."""

    epoch: int
    version: str

    def is_before(self, other: Position) -> bool:
        return self.epoch < other.epoch or (
            self.epoch == other.epoch and is_older(self.version, other.version)
        )

    def has_reached(self, other: Position) -> bool:
        return self == other or other.is_before(self)

    @property
    def is_ordered(self) -> bool:
        return version_number(self.version) is not None


class Change(NamedTuple):
    """`old` is None for an add and `new` for a delete. Where both are set they have one UID."""

    key: str
    old: Resource | None
    new: Resource | None
    final: Resource | None = None
    """A deleted object as the watch last saw it. None if the delete was inferred."""


class Cause(enum.Enum):
    SNAPSHOT = enum.auto()
    """All that exists, as a subscriber's first step."""
    WATCH = enum.auto()
    RELIST = enum.auto()
    REWIND = enum.auto()
    """A relist of a server that went back, and so may have given a version that we know to another state."""
    RESYNC = enum.auto()


class Step(msgspec.Struct, frozen=True):
    """Changes that happened at once: there is no state between them."""

    position: Position
    cause: Cause
    changes: Sequence[Change]
