"""A write, as the steps of admission see it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, TypeAlias

from informers.testing._fake.errors import StatusError
from informers.testing._fake.options import DeleteOptions, WriteOptions
from informers.testing._fake.registry import Registry
from informers.testing._fake.served import ServedResource
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object


@dataclass(frozen=True)
class Attempt:
    storage: Storage
    registry: Registry
    served: ServedResource
    options: WriteOptions | DeleteOptions
    new: Object | None
    old: Object | None
    part: str

    @property
    def operation(self) -> Literal["CREATE", "UPDATE", "DELETE"]:
        return "CREATE" if self.old is None else "DELETE" if self.new is None else "UPDATE"

    @property
    def metadata(self) -> Object:
        metadata: Object = (self.new or self.old or {})["metadata"]
        return metadata

    @property
    def namespace(self) -> str | None:
        return self.metadata.get("namespace")

    def written(self, resource: str) -> Object | None:
        """The new state, if this creates or updates an object of that resource and not one of its parts."""
        return self.new if self.served.resource == resource and not self.part else None

    def created(self, resource: str) -> Object | None:
        return None if self.old else self.written(resource)

    def forbidden(self, why: str) -> StatusError:
        name = self.metadata.get("name") or self.metadata.get("generateName", "Unknown")
        return self.served.subject(name).forbidden(why)


Step: TypeAlias = Callable[[Attempt], None]
"""Raises to refuse. One that runs before validation may also change `new`."""
