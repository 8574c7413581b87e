"""API priority and fairness, which is stored and limits nothing."""

from __future__ import annotations

from informers.testing._fake.errors import FieldErrors, not_among, required
from informers.testing._fake.kinds.rules import Rules
from informers.testing._plain import Object


class _FlowControl(Rules):
    has_status = has_generation = True
    fixed_by_status = None


class FlowSchemas(_FlowControl):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        if not new["spec"]["priorityLevelConfiguration"]["name"]:
            yield required("spec.priorityLevelConfiguration.name", "must reference a priority level")


class PriorityLevels(_FlowControl):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        if spec["type"] not in ("Exempt", "Limited"):
            yield not_among("spec.type", spec["type"], ["Exempt", "Limited"])
        elif spec["type"] == "Limited" and "limited" not in spec:
            yield required("spec.limited", "must not be empty when type is Limited")
