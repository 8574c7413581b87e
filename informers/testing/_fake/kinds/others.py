"""Built-in kinds with few rules of their own."""

from __future__ import annotations

from typing import Any

from informers.testing._clock import stamp
from informers.testing._fake.kinds.defaults import fill
from informers.testing._fake.kinds.metadata import immutable, selector_problems
from informers.testing._fake.kinds.names import dns_label, path_segment
from informers.testing._fake.kinds.rules import Rules, value_at
from informers.testing._fake.messages import Object
from informers.testing._fake.refusals import Problems, Subject, bad_value, not_allowed, not_among, required
from informers.testing._fake.schema.quantity import amount_of
from informers.testing._fake.storage import Storage

CLAIM_PROTECTION, VOLUME_PROTECTION = "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"
NOT_READY_TAINT = {"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}

_NOT_SUPPORTED = "field label not supported: {}"
_REFERENCE_FIELDS = ("kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath")


def _add(values: Object, field: str, item: Any) -> None:
    if item not in values.setdefault(field, []):
        values[field].append(item)


class Namespaces(Rules):
    name_syntax = staticmethod(dns_label)
    has_status = delete_returns_object = True
    other_subresources = ("finalize",)
    selectable = {"status.phase": ""}
    unknown_field = _NOT_SUPPORTED

    def fill_in(self, new: Object, storage: Storage) -> None:
        _add(new["spec"], "finalizers", "kubernetes")
        new["metadata"].setdefault("labels", {})["kubernetes.io/metadata.name"] = new["metadata"].get(
            "name", ""
        )

    def carry_over(self, new: Object, old: Object, storage: Storage) -> None:
        new["spec"] = old["spec"]

    def status_problems(self, new: Object, old: Object) -> Problems:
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
    unknown_field = _NOT_SUPPORTED

    def fill_in(self, new: Object, storage: Storage) -> None:
        _add(new["spec"], "taints", NOT_READY_TAINT)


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
    unknown_field = _NOT_SUPPORTED

    def problems(self, new: Object, old: Object | None) -> Problems:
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
    unknown_field = _NOT_SUPPORTED

    def problems(self, new: Object, old: Object | None) -> Problems:
        fields = ("eventTime", "reportingController", "reportingInstance", "action", "reason", "type")
        if old:
            yield from immutable(new, old, "", *fields, "note", "regarding", "related")
        else:
            yield from (required(field) for field in fields if not new.get(field))


class Claims(Rules):
    has_status = delete_returns_object = True

    def fill_in(self, new: Object, storage: Storage) -> None:
        _add(new["metadata"], "finalizers", CLAIM_PROTECTION)
        for each in storage.all("storageclasses.storage.k8s.io"):
            if value_at(each, "metadata.annotations.storageclass.kubernetes.io/is-default-class") == "true":
                fill(new["spec"], storageClassName=each["metadata"]["name"])

    def problems(self, new: Object, old: Object | None) -> Problems:
        spec = new["spec"]
        size = value_at(spec, "resources.requests.storage")
        if "accessModes" not in spec:
            yield required("spec.accessModes", "at least 1 access mode is required")
        if size is None:
            yield required("spec.resources[storage]")
        elif amount_of(size) <= 0:
            yield bad_value("spec.resources[storage]", size, "must be greater than zero")
        if old:
            free = [field for field in ("volumeName", "storageClassName") if field not in old["spec"]]
            free += ["resources", "volumeAttributesClassName"] if old["status"]["phase"] == "Bound" else []
            if spec | dict.fromkeys(free) != old["spec"] | dict.fromkeys(free):
                yield not_allowed(
                    "spec",
                    "spec is immutable after creation except resources.requests for bound claims",
                )


class Volumes(Rules):
    has_status = delete_returns_object = True

    def fill_in(self, new: Object, storage: Storage) -> None:
        _add(new["metadata"], "finalizers", VOLUME_PROTECTION)
        new["status"]["lastPhaseTransitionTime"] = stamp()

    def problems(self, new: Object, old: Object | None) -> Problems:
        yield from (
            required(f"spec.{field}") for field in ("accessModes", "capacity") if field not in new["spec"]
        )


class Accounts(Rules):
    delete_returns_object = True
    other_subresources = ("token",)


class Endpoints(Rules):
    update_creates = True


class LimitRanges(Rules):
    update_creates = True
    is_enforced = False


class Quotas(Rules):
    has_status = delete_returns_object = True
    is_enforced = False


class Leases(Rules):
    update_needs_version = update_creates = takes_plain_finalizers = True

    def problems(self, new: Object, old: Object | None) -> Problems:
        if (seconds := new["spec"].get("leaseDurationSeconds", 1)) <= 0:
            yield bad_value("spec.leaseDurationSeconds", seconds, "must be greater than 0")


class Roles(Rules):
    name_syntax = staticmethod(path_segment)
    update_creates = True

    def problems(self, new: Object, old: Object | None) -> Problems:
        for index, rule in enumerate(new["rules"] or ()):
            needed = ["verbs"] if "nonResourceURLs" in rule else ["verbs", "apiGroups", "resources"]
            yield from (required(f"rules[{index}].{field}") for field in needed if not rule.get(field))


class Bindings(Rules):
    name_syntax = staticmethod(path_segment)
    update_creates = True

    def problems(self, new: Object, old: Object | None) -> Problems:
        role, is_namespaced = new["roleRef"], "namespace" in new["metadata"]
        if role["kind"] not in (kinds := ["Role", "ClusterRole"] if is_namespaced else ["ClusterRole"]):
            yield not_among("roleRef.kind", role["kind"], kinds)
        if not role["name"]:
            yield required("roleRef.name")
        for index, subject in enumerate(new.get("subjects", ())):
            if not subject["name"]:
                yield required(f"subjects[{index}].name")
            if subject["kind"] not in (kinds := ["ServiceAccount", "User", "Group"]):
                yield not_among(f"subjects[{index}].kind", subject["kind"], kinds)
            elif subject["kind"] == "ServiceAccount" and not is_namespaced and "namespace" not in subject:
                yield required(f"subjects[{index}].namespace")
        if old and role != old["roleRef"]:
            yield bad_value("roleRef", role, "cannot change roleRef")


class Autoscalers(Rules):
    has_status = True
    categories = ("all",)

    def problems(self, new: Object, old: Object | None) -> Problems:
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

    def problems(self, new: Object, old: Object | None) -> Problems:
        spec = new["spec"]
        if "minAvailable" in spec and "maxUnavailable" in spec:
            yield bad_value("spec", spec, "minAvailable and maxUnavailable cannot be both set")
        yield from selector_problems(spec.get("selector", {}), "spec.selector")


class Ingresses(Rules):
    has_status = has_generation = True

    def problems(self, new: Object, old: Object | None) -> Problems:
        spec = new["spec"]
        if "rules" not in spec and "defaultBackend" not in spec:
            yield bad_value("spec", None, "either `defaultBackend` or `rules` must be specified")
        for index, rule in enumerate(spec.get("rules", ())):
            for at, path in enumerate(value_at(rule, "http.paths") or ()):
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
    def problems(self, new: Object, old: Object | None) -> Problems:
        if "data" not in new:
            yield required("data", "data is mandatory")
        elif old:
            yield from immutable(new, old, "", "data")


class PriorityClasses(Generational):
    def counted(self, value: Object) -> Any:
        return None

    def problems(self, new: Object, old: Object | None) -> Problems:
        if old and new["value"] != old["value"]:
            yield not_allowed("value", "may not be changed in an update.")


class StorageClasses(Rules):
    delete_returns_object = True

    def problems(self, new: Object, old: Object | None) -> Problems:
        if not new["provisioner"]:
            yield required("provisioner")
        for field in ("parameters", "provisioner", "reclaimPolicy"):
            if old and new.get(field) != old.get(field):
                yield not_allowed(field, f"updates to {field} are forbidden.")


class ApiServices(Rules):
    has_status = update_needs_version = takes_plain_finalizers = True
    categories = ("api-extensions",)
    is_enforced = False
