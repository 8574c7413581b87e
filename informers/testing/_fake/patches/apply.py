"""Server-side apply."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterable, Iterator
from typing import Any

from informers._schema.decoding import has_type, json_type
from informers._schema.fields import Field, parts_of, same, step_of
from informers._schema.model import ANYTHING, Schema
from informers.testing._fake.errors import StatusError
from informers.testing._fake.patches.fields import Difference, fields_in, is_declared, spelt
from informers.testing._fake.patches.owners import Manager, Owners
from informers.testing._plain import Object

_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def applied(
    live: Object, wanted: Object, schema: Schema, owners: Owners, applier: Manager, *, force: bool
) -> Object:
    """`live` with `wanted` merged in, less what only the applier had asked for. It updates `owners`."""
    if misfits := list(_misfits(wanted, schema, ())):
        metadata = wanted.get("metadata") or {}
        about = f"{metadata.get('namespace', '')}/{metadata.get('name', '')}; Kind={wanted['kind']}"
        raise StatusError(500, "", f"failed to create typed patch object ({about}): {'; '.join(misfits)}")
    earlier, claimed = owners.fields_of(applier), owners.ownable(fields_in(wanted, schema))
    owners.claim(applier, claimed, wanted["apiVersion"], is_news=False)
    merged: Object = _merged(live, wanted, schema)
    if earlier:
        merged = _pruned(merged, schema, earlier, owners.all_fields() | set(fields_in(wanted, schema)))
    difference = Difference(live, merged, schema)
    changed = owners.ownable(difference.changed)
    from_kubectl = _applied_by_kubectl(live, schema) if applier.name == "kubectl" else None
    if not force:
        owners.check_conflicts(applier, changed - (from_kubectl or set()))
    owners.release(changed | owners.ownable(difference.removed), sparing=applier)
    owners.claim(applier, claimed, wanted["apiVersion"], is_news=not same(live, merged))
    return merged if from_kubectl is None else _noting_last_applied(merged, wanted)


def _misfits(value: Any, schema: Schema, field: Field) -> Iterator[str]:
    if value is None:
        return
    if not has_type(value, schema) and not (schema.type == "integer" and isinstance(value, float)):
        yield f"{spelt(field)}: expected {schema.format or schema.type}, got {json_type(value)}"
    elif isinstance(value, dict):
        for name, item in value.items():
            if inner := schema.field(name):
                yield from _misfits(item, inner, (*field, f"f:{name}"))
            elif not schema.keeps_unknown:
                yield f"{spelt(field)}.{name}: field not declared in schema"
    elif isinstance(value, list) and schema.items:
        is_keyed = schema.list_type in ("map", "set")
        steps = [step_of(item, schema) if is_keyed else f"v:{index}" for index, item in enumerate(value)]
        for index, (step, item) in enumerate(zip(steps, value, strict=True)):
            if step == "k:{}":
                yield f"{spelt(field)}: element {index}: an item of a keyed list omits its keys"
            elif step in steps[:index]:
                yield f"{spelt(field)}: duplicate entries for key {spelt((step,))}"
            yield from _misfits(item, schema.items, (*field, step))


def _merged(live: Any, wanted: Any, schema: Schema) -> Any:
    old, new = parts_of(live, schema), parts_of(wanted, schema)
    if not old or (new is None and wanted is not None):
        return wanted
    if not new:
        return live if wanted is None or type(live) is type(wanted) else wanted
    values = {step: value for step, (value, _) in old.items()}
    values |= {step: _merged(values.get(step), value, inner) for step, (value, inner) in new.items()}
    if isinstance(wanted, dict):
        return {step[2:]: value for step, value in values.items() if step in new or isinstance(live, dict)}
    return [values[step] for step in _interleaved(list(old), list(new))]


def _interleaved(old: list[str], new: list[str]) -> Iterator[str]:
    """The applier's order, with the items of others kept near their old neighbours."""
    waiting = list(new)
    for step in old:
        if step not in new:
            yield step
        elif step == next((each for each in waiting if each in old), None):
            while (given := waiting.pop(0)) != step:
                yield given
            yield step
    yield from waiting


def _pruned(merged: Object, schema: Schema, earlier: set[Field], owned: set[Field]) -> Object:
    """Drop what the applier had set before, unless somebody owns it now.

    The passes are the real server's, as they decide what becomes of a struct that only defaults are left in.
    """

    def reach(value: Object) -> set[Field]:
        return _with_structs(fields_in(value, schema), schema)

    earlier, present = _with_structs(earlier, schema), reach(merged)
    untouched = reach(_without(merged, schema, earlier))
    needed = reach(_without(merged, schema, present - untouched - _with_structs(owned, schema)))
    pruned: Object = _without(merged, schema, (present - needed) & earlier)
    return pruned


def without(fields: set[Field], value: Object, schema: Schema) -> Object:
    """Less a manager's fields, and the structs around them."""
    rest: Object = _without(value, schema, _with_structs(fields, schema) - {("f:metadata",)})
    return rest


def _with_structs(fields: Iterable[Field], root: Schema) -> set[Field]:
    """Owning a field counts as owning the structs around it, but not the entries of maps and lists."""
    found = set(fields)
    for field in list(found):
        schema = root
        for depth, step in enumerate(field[:-1], 1):
            if is_declared(step, schema):
                found.add(field[:depth])
            schema = (schema.field(step[2:]) if step[0] == "f" else schema.items) or ANYTHING
    return found


def _without(value: Any, schema: Schema, fields: set[Field]) -> Any:
    """What is left empty turns into null."""
    parts = parts_of(value, schema)
    if not parts or not fields:
        return value
    kept = {
        step: _without(item, inner, {field[1:] for field in fields if field[:1] == (step,)})
        for step, (item, inner) in parts.items()
        if (step,) not in fields
    }
    return (
        list(kept.values()) if isinstance(value, list) else {step[2:]: item for step, item in kept.items()}
    ) or None


def _applied_by_kubectl(live: Object, schema: Schema) -> set[Field] | None:
    """What a client-side apply set and nobody changed since, which --server-side takes over freely."""
    with contextlib.suppress(KeyError, ValueError):
        last = json.loads(live["metadata"]["annotations"][_LAST_APPLIED])
        return set(fields_in(last, schema)) - Difference(last, live, schema).changed
    return None


def _noting_last_applied(merged: Object, wanted: Object) -> Object:
    note = {
        "metadata": {
            "annotations": {_LAST_APPLIED: json.dumps(wanted, sort_keys=True, separators=(",", ":")) + "\n"}
        }
    }
    noted: Object = _merged(merged, note, ANYTHING)
    return noted
