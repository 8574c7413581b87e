"""The points at which a kind can depart from the common handling of writes."""

from __future__ import annotations

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from informers._base.names import Syntax, subdomain
from informers.testing._fake.errors import FieldErrors
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object, value_at


class Scaling(NamedTuple):
    """Where the scale subresource finds its values."""

    wanted: str = "spec.replicas"
    present: str = "status.replicas"
    selector: str = "spec.selector"


class Rules:
    """Methods may change `new`, but not `old` nor the parts of `new` that they took from it."""

    name_syntax: Syntax = staticmethod(subdomain)
    is_review = False
    """Whether it is a question, which can only be created and is not stored."""
    takes_plain_finalizers = False
    has_status = False
    starts_with_given_status = False
    has_generation = False
    scaling: Scaling | None = None
    other_subresources: tuple[str, ...] = ()
    """The real server's, of which the fake has few."""
    categories: tuple[str, ...] = ()
    selectable: Mapping[str, str] = MappingProxyType({})
    """Fields for selectors, each with the value that it selects as when absent."""
    update_needs_version = False
    update_creates = False
    delete_returns_object = False
    delete_orphans = False
    fixed_by_status: tuple[str, ...] | None = ()
    """The metadata that a write to /status cannot change. None is all of it."""
    status_owns_metadata = False
    """Whether managedFields name a writer of /status for the metadata that it could not change."""

    def fill_in(self, new: Object, storage: Storage) -> None:
        """On create, when the name and UID are known."""

    def carry_over(self, new: Object, old: Object, storage: Storage) -> None:
        """On update."""

    def carry_over_status(self, new: Object, old: Object) -> None:
        """On a write to /status."""

    def counted(self, value: Object) -> Any:
        """The part in which a change raises the generation."""
        return {key: part for key, part in value.items() if key not in ("metadata", "status")}

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from ()

    def status_problems(self, new: Object, old: Object) -> FieldErrors:
        yield from ()

    def is_held(self, stored: Object) -> bool:
        """Whether something keeps an object that was deleted from going."""
        return bool(stored["metadata"].get("finalizers"))

    def grace_period(self, stored: Object, asked: int | None) -> int | None:
        """None for a kind that has no graceful deletion."""
        return None

    def condemned(self, stored: Object) -> Object | None:
        """For kinds with contents: the object as its first delete leaves it."""
        return None

    def unknown_field(self, path: str) -> str:
        if self.selectable:
            return f"field label not supported: {path}"
        return f'"{path}" is not a known field selector: only "metadata.name", "metadata.namespace"'

    def field_value(self, stored: Object, path: str) -> Any:
        return value_at(stored, path)
