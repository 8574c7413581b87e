"""Dynamic resource allocation, which is stored and allocates nothing."""

from __future__ import annotations

from informers.testing._fake.errors import FieldErrors
from informers.testing._fake.kinds.metadata import immutable
from informers.testing._fake.kinds.rules import Rules
from informers.testing._plain import Object


class _Devices(Rules):
    delete_returns_object = True


class DeviceClasses(_Devices):
    has_generation = True


class Slices(_Devices):
    has_generation = True
    selectable = {"spec.nodeName": "", "spec.driver": ""}


class ClaimTemplates(_Devices):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from immutable(new, old, "", "spec") if old else ()


class Claims(ClaimTemplates):
    has_status = status_owns_metadata = True
    fixed_by_status = None
