"""metadata.managedFields: which manager owns which fields of one object."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from informers._schema.fields import Field, from_wire
from informers.testing._clock import stamp
from informers.testing._fake.errors import StatusError
from informers.testing._fake.patches.fields import Difference, spelt, to_wire
from informers.testing._plain import Object

_OWNED_BY_NOBODY = {
    (),
    ("f:apiVersion",),
    ("f:kind",),
    ("f:metadata",),
    *(
        ("f:metadata", f"f:{name}")
        for name in (
            "name",
            "namespace",
            "uid",
            "resourceVersion",
            "generation",
            "creationTimestamp",
            "selfLink",
        )
    ),
}


class Manager(NamedTuple):
    operation: str
    name: str
    api_version: str
    """Empty for one who applies, who is the same manager in every version."""
    subresource: str

    def __str__(self) -> str:
        part = f' with subresource "{self.subresource}"' if self.subresource else ""
        return f'"{self.name}"{part}' + (f" using {self.api_version}" if self.api_version else "")


@dataclass
class _Claim:
    fields: set[Field]
    api_version: str
    time: str


class Owners:
    def __init__(self, entries: Iterable[Object], ignored: tuple[Field, ...]) -> None:
        """`ignored` are the parts of the object that this request cannot change."""
        self._ignored = ignored
        self._claims: dict[Manager, _Claim] = {}
        for entry in entries:
            operation, version = entry["operation"], entry["apiVersion"]
            manager = Manager(
                operation,
                entry.get("manager", ""),
                "" if operation == "Apply" else version,
                entry.get("subresource", ""),
            )
            self._claims[manager] = _Claim(set(from_wire(entry["fieldsV1"])), version, entry.get("time", ""))

    def fields_of(self, manager: Manager) -> set[Field]:
        return self._claims[manager].fields if manager in self._claims else set()

    def version_of(self, manager: Manager) -> str:
        return self._claims[manager].api_version if manager in self._claims else ""

    def versions(self) -> set[str]:
        return {claim.api_version for claim in self._claims.values()}

    def all_fields(self) -> set[Field]:
        return set().union(*(claim.fields for claim in self._claims.values()))

    def ownable(self, fields: Iterable[Field]) -> set[Field]:
        return {
            field
            for field in fields
            if field not in _OWNED_BY_NOBODY
            and field[:1] not in self._ignored
            and field[:2] not in self._ignored
        }

    def claim(self, manager: Manager, fields: set[Field], api_version: str, *, is_news: bool = True) -> None:
        earlier = self._claims.get(manager)
        self._claims[manager] = _Claim(
            fields, api_version, stamp() if is_news else earlier.time if earlier else ""
        )

    def release(self, fields: set[Field], *, sparing: Manager | None = None) -> None:
        for manager, claim in self._claims.items():
            if manager != sparing:
                claim.fields -= fields

    def record_update(self, manager: Manager, difference: Difference) -> None:
        changed = self.ownable(difference.changed)
        self.release(changed | self.ownable(difference.removed))
        if changed:
            self.claim(manager, self.fields_of(manager) | changed, manager.api_version)

    def check_conflicts(self, applier: Manager, changed: set[Field]) -> None:
        conflicts = {
            manager: [spelt(field) for field in sorted(claim.fields & changed, key=_leaves_first)]
            for manager, claim in self._claims.items()
            if manager != applier and claim.fields & changed
        }
        causes = [
            {"reason": "FieldManagerConflict", "message": f"conflict with {manager}", "field": field}
            for manager, fields in conflicts.items()
            for field in fields
        ]
        if len(causes) == 1:
            message = f"1 conflict: {causes[0]['message']}: {causes[0]['field']}"
        else:
            lists = (
                "\n- ".join([f"conflicts with {by}:", *conflicts[by]]) for by in sorted(conflicts, key=str)
            )
            message = f"{len(causes)} conflicts: " + "\n".join(lists)
        if causes:
            raise StatusError(409, "Conflict", f"Apply failed with {message}", {"causes": causes})

    def write_into(self, new: Object) -> None:
        entries = [
            {
                "manager": manager.name,
                "operation": manager.operation,
                "apiVersion": claim.api_version,
                **({"time": claim.time} if claim.time else {}),
                "fieldsType": "FieldsV1",
                "fieldsV1": to_wire(claim.fields),
                **({"subresource": manager.subresource} if manager.subresource else {}),
            }
            for manager, claim in sorted(
                self._claims.items(), key=lambda it: (it[0].operation, it[1].time, it[0])
            )
            if claim.fields
        ]
        new["metadata"].pop("managedFields", None)
        if entries:
            new["metadata"]["managedFields"] = entries


def are_readable(entries: list[Object]) -> bool:
    def is_tree(node: object) -> bool:
        return isinstance(node, dict) and all(
            (step == "." or step[:2] in ("f:", "k:", "v:")) and is_tree(inner) for step, inner in node.items()
        )

    return all(
        entry.get("operation") in ("Apply", "Update")
        and entry.get("apiVersion")
        and is_tree(entry.get("fieldsV1"))
        for entry in entries
    )


def _leaves_first(field: Field) -> list[tuple[bool, str]]:
    return [(depth < len(field), step) for depth, step in enumerate(field, 1)]
