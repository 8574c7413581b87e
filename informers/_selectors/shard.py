"""One replica's part of a kind's objects, by the scheme that the server uses."""

from __future__ import annotations

import os
import socket
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

from informers._base.arguments import whole_number
from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._objects.identity import Identity
from informers._objects.resource import Resource

_HASHES = 2**64
_FNV_OFFSET, _FNV_PRIME = 0xCBF29CE484222325, 0x100000001B3


@dataclass(frozen=True)
class Shard:
    """The objects whose UID, or namespace, hashes into the `index`-th of `count` equal ranges."""

    index: int
    count: int
    _: KW_ONLY
    by: Literal["uid", "namespace"] = "uid"

    def __post_init__(self) -> None:
        whole_number(self.count, "A shard's count")
        if type(self.index) is not int or not 0 <= self.index < self.count:
            raise ConfigError(
                f"With {self.count} shards the index goes from 0 to {self.count - 1}, and cannot be "
                f"{quoted(self.index)}. The count must equal the number of replicas."
            )
        if self.by not in ("uid", "namespace"):
            raise ConfigError(f"Shards go by 'uid' or by 'namespace', not by {quoted(self.by)}.")

    @classmethod
    def of_this_pod(cls, count: int, *, by: Literal["uid", "namespace"] = "uid") -> Self:
        """Return this pod's shard, from POD_INDEX, JOB_COMPLETION_INDEX or its StatefulSet ordinal."""
        for variable in ("POD_INDEX", "JOB_COMPLETION_INDEX"):
            if value := os.environ.get(variable, "").strip():
                if not value.isdecimal():
                    raise ConfigError(f"{variable} must be a whole number, not {quoted(value)}.")
                return cls(int(value), count, by=by)
        host = (os.environ.get("HOSTNAME") or socket.gethostname()).partition(".")[0]
        name, _, ordinal = host.rpartition("-")
        if not (name and ordinal.isdecimal()):
            raise ConfigError(
                f"Cannot tell which shard this is: the host name {quoted(host)} does not end like a "
                "StatefulSet's web-0, and neither JOB_COMPLETION_INDEX nor POD_INDEX is set."
            )
        return cls(int(ordinal), count, by=by)

    def owns(self, obj: Resource | Mapping[str, Any]) -> bool:
        """Whether the object belongs to this shard."""
        metadata = obj["metadata"] if isinstance(obj, Resource | Mapping) and "metadata" in obj else {}
        value = metadata.get(self.by)
        if not (isinstance(value, str) and value):
            raise ConfigError(f"owns takes an object from the server, or its dict, with metadata.{self.by}.")
        return covers(self, Identity(uid=value, namespace=value))

    def __str__(self) -> str:
        return f"shard {self.index} of {self.count}" + (" by namespace" if self.by == "namespace" else "")


def fnv1a(text: str) -> int:
    value = _FNV_OFFSET
    for byte in text.encode():
        value = (value ^ byte) * _FNV_PRIME & 0xFFFFFFFFFFFFFFFF
    return value


def covers(shard: Shard, identity: Identity) -> bool:
    start, end = _range(shard)
    return start <= fnv1a(getattr(identity, shard.by)) < end


def as_selector(shard: Shard) -> str:
    start, end = _range(shard)
    return f"shardRange(object.metadata.{shard.by}, '0x{start:016x}', '0x{end:016x}')"


def _range(shard: Shard) -> tuple[int, int]:
    return shard.index * _HASHES // shard.count, (shard.index + 1) * _HASHES // shard.count
