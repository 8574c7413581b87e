"""Who deployed an object, and which of its fields that deployer set.

The server records in `managedFields` who set each field, in one of two ways. For a server-side apply the
record is exactly the manifest. For any other write it also has the defaults that the server filled in, so
where `kubectl apply` has left its copy of the manifest in an annotation, that is the better record.
"""

from __future__ import annotations

import contextlib
import itertools
from collections.abc import Iterator
from typing import Any

import msgspec

from informers._schema.fields import Field, from_wire, parts_of
from informers._schema.model import Object, Schema

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
_HAS_THE_COPY = ("f:metadata", "f:annotations", f"f:{LAST_APPLIED}")
_FINALIZERS = ("f:metadata", "f:finalizers")
_REPLICAS = ("f:spec", "f:replicas")
# A manifest with little more than a name shares no field with anybody, so then the deployer goes by its name.
_TOOLS = ("helm", "argocd", "kustomize-controller", "kubectl-create", "kubectl-client-side-apply")


class _Entry:
    """What one manager has written. In managedFields it has an entry for each API version that it used."""

    def __init__(self, writer: tuple[str, str, bool], wires: list[Object]) -> None:
        (self.name, self.part, self.is_apply), self.time = writer, max(each.get("time", "") for each in wires)
        self.fields = {field for each in wires for field in from_wire(each.get("fieldsV1") or {})}
        self.is_known_tool = self.name.startswith(_TOOLS) or self.name == "kubectl"


def _writer(wire: Object) -> tuple[str, str, bool]:
    name = wire.get("manager", "").replace("kubectl-replace", "kubectl-create")
    return name, wire.get("subresource", ""), wire.get("operation") == "Apply"


class Deployer:
    """The manager that owns most of a manifest's fields."""

    def __init__(self, manifest: Object, live: Object, schema: Schema) -> None:
        wires = sorted(live["metadata"].get("managedFields") or (), key=_writer)
        entries = [_Entry(writer, [*each]) for writer, each in itertools.groupby(wires, _writer)]
        best = _deployer_among(entries, {field for field, _ in _leaves(manifest, schema)})
        self.name, self.is_apply = (best.name, best.is_apply) if best else ("", False)
        self.written = best.fields if best else set()
        """What it has set. The server records that before it drops any field."""
        self.is_first_spec = live["metadata"].get("generation") == 1
        self.scaled = {field for each in entries if each.part == "scale" for field in each.fields}
        self.others = {field for each in entries if each is not best for field in each.fields}
        if schema.name and entries and _REPLICAS not in self.written | self.others:
            # Scaling to zero takes the field from its owner, and gives it to nobody.
            self.scaled |= {_REPLICAS} if live.get("spec", {}).get("replicas") == 0 else set()
        since = best.time if best and best.is_apply else ""  # an apply puts back what was dropped before it
        later = (e for e in entries if e is not best and not (e.is_apply or e.part) and e.time >= since)
        self.rewritten = {field[0] for e in later if not e.name.startswith("kubectl") for field in e.fields}
        """The top-level fields in which a program such as an operator may have used its own spelling."""
        self.last_manifest: dict[Field, Any] = {}
        copier = next((each for each in entries if _HAS_THE_COPY in each.fields), None)
        if not best or (not best.is_apply and (not copier or copier.time >= best.time)):
            with contextlib.suppress(KeyError, msgspec.DecodeError):
                copy = msgspec.json.decode(live["metadata"]["annotations"][LAST_APPLIED], type=Object)
                self.last_manifest = dict(_leaves(copy, schema))
        self.is_exact = bool(self.last_manifest) or self.is_apply
        """Whether `fields` has no defaults among them."""
        # What two managers have applied stays when one of them takes it back.
        self.fields = set(self.last_manifest) or self.written - self.others
        self.fields |= {("f:data", *field[1:]) for field in self.fields if field[0] == "f:stringData"}


def _deployer_among(entries: list[_Entry], given: set[Field]) -> _Entry | None:
    # An operator that writes a whole object takes over each list in which it has filled something in.
    operators = {each.name for each in entries if each.part == "status" or _FINALIZERS in each.fields}
    writers = [each for each in entries if not each.part]

    def rank(entry: _Entry) -> tuple[int, bool, bool, str]:
        is_likely = entry.is_known_tool or (entry.is_apply and len(writers) == 1)
        return len(given & entry.fields), is_likely, entry.is_apply, entry.time

    candidates = (
        each for each in writers if each.is_apply or each.is_known_tool or each.name not in operators
    )
    return max((each for each in candidates if any(rank(each)[:2])), key=rank, default=None)


def _leaves(value: Any, schema: Schema, field: Field = ()) -> Iterator[tuple[Field, Any]]:
    parts = parts_of(value, schema)
    if not parts and value is not None:
        yield field, value
    for step, (item, inner) in (parts or {}).items():
        yield from _leaves(item, inner, (*field, step))
