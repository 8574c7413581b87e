"""Events, in both their groups."""

from __future__ import annotations

from typing import Any

from informers.testing._fake.errors import FieldErrors, bad_value, required
from informers.testing._fake.kinds.metadata import immutable
from informers.testing._fake.kinds.rules import Rules
from informers.testing._plain import Object, path_segment, value_at

_REFERENCE_FIELDS = ("kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath")


class Events(Rules):
    name_syntax = staticmethod(path_segment)
    update_creates = takes_plain_finalizers = True
    selectable = dict.fromkeys(
        (
            *(f"involvedObject.{field}" for field in _REFERENCE_FIELDS),
            "reason",
            "type",
            "reportingComponent",
            "source",
        ),
        "",
    )

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        about = new["involvedObject"].get("namespace", "")
        if new["eventTime"] is None and (about or "default") != new["metadata"]["namespace"]:
            yield bad_value("involvedObject.namespace", about, "does not match event.namespace")

    def field_value(self, stored: Object, path: str) -> Any:
        if path == "source":
            return stored["source"].get("component") or stored["reportingComponent"]
        return value_at(stored, path)


class NewEvents(Rules):
    update_creates = True
    selectable = dict.fromkeys(
        (*(f"regarding.{field}" for field in _REFERENCE_FIELDS), "reason", "type", "reportingController"), ""
    )

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        fields = ("eventTime", "reportingController", "reportingInstance", "action", "reason", "type")
        if old:
            yield from immutable(new, old, "", *fields, "note", "regarding", "related")
        else:
            yield from (required(field) for field in fields if not new.get(field))
