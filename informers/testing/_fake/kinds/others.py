"""Built-in kinds with few rules of their own."""

from __future__ import annotations

import re
from typing import Any

from informers._base.names import dns_label
from informers.testing._fake.errors import FieldErrors, Subject, bad_value, not_allowed, required
from informers.testing._fake.kinds.metadata import immutable, selector_problems
from informers.testing._fake.kinds.names import syntax_problems
from informers.testing._fake.kinds.rules import Rules
from informers.testing._fake.storage import Storage
from informers.testing._nodes.scheduling import NOT_READY_TAINT
from informers.testing._plain import Object, add_once, path_segment, value_at


class Namespaces(Rules):
    name_syntax = staticmethod(dns_label)
    has_status = delete_returns_object = True
    other_subresources = ("finalize",)
    selectable = {"status.phase": ""}

    def fill_in(self, new: Object, storage: Storage) -> None:
        add_once(new["spec"], "finalizers", "kubernetes")
        new["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = new["metadata"].get(
            "name", ""
        )

    def carry_over(self, new: Object, old: Object, storage: Storage) -> None:
        new["spec"] = old["spec"]

    def status_problems(self, new: Object, old: Object) -> FieldErrors:
        phase = "Terminating" if "deletionTimestamp" in old["metadata"] else "Active"
        if new["status"]["phase"] != phase:
            yield bad_value("status.Phase", new["status"]["phase"], f"may only be '{phase}' now")

    def is_held(self, stored: Object) -> bool:
        return "finalizers" in stored["spec"] or super().is_held(stored)

    def condemned(self, stored: Object) -> Object:
        if (name := stored["metadata"]["name"]) in ("default", "kube-system", "kube-public"):
            raise Subject("", "namespaces", name).forbidden("this namespace may not be deleted")
        return stored | {"status": stored["status"] | {"phase": "Terminating"}}


class Nodes(Rules):
    has_status = starts_with_given_status = True
    other_subresources = ("proxy",)
    selectable = {"spec.unschedulable": "false"}

    def fill_in(self, new: Object, storage: Storage) -> None:
        add_once(new["spec"], "taints", NOT_READY_TAINT)


class Accounts(Rules):
    delete_returns_object = True
    other_subresources = ("token",)


class Endpoints(Rules):
    update_creates = True


class Leases(Rules):
    update_needs_version = update_creates = takes_plain_finalizers = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        if (seconds := new["spec"].get("leaseDurationSeconds", 1)) <= 0:
            yield bad_value("spec.leaseDurationSeconds", seconds, "must be greater than 0")


class Autoscalers(Rules):
    has_status = True
    categories = ("all",)

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        if spec["minReplicas"] < 1:
            yield bad_value("spec.minReplicas", spec["minReplicas"], "must be greater than or equal to 1")
        if spec["maxReplicas"] < spec["minReplicas"]:
            yield bad_value(
                "spec.maxReplicas", spec["maxReplicas"], "must be greater than or equal to `minReplicas`"
            )
        yield from (
            required(f"spec.scaleTargetRef.{field}")
            for field in ("kind", "name")
            if not spec["scaleTargetRef"][field]
        )


class Budgets(Rules):
    name_syntax = staticmethod(path_segment)
    has_status = has_generation = update_needs_version = takes_plain_finalizers = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        if "minAvailable" in spec and "maxUnavailable" in spec:
            yield bad_value("spec", spec, "minAvailable and maxUnavailable cannot be both set")
        for field in ("minAvailable", "maxUnavailable"):
            amount = spec.get(field, 0)
            if not (re.fullmatch("0*([0-9]{1,2}|100)%", amount) if isinstance(amount, str) else amount >= 0):
                yield bad_value(
                    f"spec.{field}", amount, "must be a number from 0, or a percentage up to 100%"
                )
        yield from selector_problems(spec.get("selector", {}), "spec.selector")


def _backend_problems(backend: Object, path: str) -> FieldErrors:
    if "service" in backend and not backend["service"]["port"]:
        yield required(path, "port name or number is required")


class Ingresses(Rules):
    has_status = has_generation = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        if "rules" not in spec and "defaultBackend" not in spec:
            yield bad_value("spec", None, "either `defaultBackend` or `rules` must be specified")
        yield from _backend_problems(spec.get("defaultBackend", {}), "spec.defaultBackend")
        for index, rule in enumerate(spec.get("rules", ())):
            for at, path in enumerate(value_at(rule, "http.paths") or ()):
                yield from _backend_problems(path["backend"], f"spec.rules[{index}].http.paths[{at}].backend")
                if not path["pathType"]:
                    yield required(
                        f"spec.rules[{index}].http.paths[{at}].pathType", "pathType must be specified"
                    )


class Generational(Rules):
    has_generation = True


class EndpointSlices(Generational):
    def counted(self, value: Object) -> Any:
        return super().counted(value), value["metadata"].get("labels")


class Revisions(Rules):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        if "data" not in new:
            yield required("data", "data is mandatory")
        elif old:
            yield from immutable(new, old, "", "data")


class PriorityClasses(Generational):
    def counted(self, value: Object) -> Any:
        return None

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        if old and new["value"] != old["value"]:
            yield not_allowed("value", "may not be changed in an update.")


class ApiServices(Rules):
    has_status = update_needs_version = takes_plain_finalizers = True
    categories = ("api-extensions",)


class RuntimeClasses(Rules):
    update_needs_version = update_creates = takes_plain_finalizers = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from syntax_problems("handler", new["handler"], dns_label)
        yield from immutable(new, old, "", "handler") if old else ()
