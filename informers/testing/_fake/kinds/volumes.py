"""Claims, volumes, storage classes, and what CSI drivers install."""

from __future__ import annotations

from informers._schema.defaults import fill
from informers._schema.quantity import amount_of
from informers.testing._clock import stamp
from informers.testing._fake.errors import FieldErrors, Subject, bad_value, not_allowed, required
from informers.testing._fake.kinds.amounts import by_amount
from informers.testing._fake.kinds.metadata import immutable
from informers.testing._fake.kinds.rules import Rules
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object, add_once, value_at

CLAIM_PROTECTION, VOLUME_PROTECTION = "kubernetes.io/pvc-protection", "kubernetes.io/pv-protection"
ATTRIBUTES_PROTECTION = "kubernetes.io/vac-protection"

_CLASSES = "storageclasses.storage.k8s.io"


def claim_problems(spec: Object, path: str) -> FieldErrors:
    size = value_at(spec, "resources.requests.storage")
    if "accessModes" not in spec:
        yield required(f"{path}.accessModes", "at least 1 access mode is required")
    if size is None:
        yield required(f"{path}.resources[storage]")
    elif amount_of(size) <= 0:
        yield bad_value(f"{path}.resources[storage]", size, "must be greater than zero")


def _mirror_source(spec: Object) -> None:
    if source := spec.get("dataSource") or spec.get("dataSourceRef"):
        fill(spec, dataSource=source, dataSourceRef=source)


class Claims(Rules):
    has_status = delete_returns_object = True

    def fill_in(self, new: Object, storage: Storage) -> None:
        add_once(new["metadata"], "finalizers", CLAIM_PROTECTION)
        _mirror_source(new["spec"])
        for each in storage.all(_CLASSES):
            if value_at(each, "metadata.annotations.storageclass.kubernetes.io/is-default-class") == "true":
                fill(new["spec"], storageClassName=each["metadata"]["name"])

    def carry_over(self, new: Object, old: Object, storage: Storage) -> None:
        _mirror_source(new["spec"])
        size, before = (value_at(each, "spec.resources.requests.storage") or "0" for each in (new, old))
        if old["status"]["phase"] == "Bound" and amount_of(size) > amount_of(before):
            kind = storage.get(_CLASSES, None, old["spec"].get("storageClassName", "")) or {}
            if not kind.get("allowVolumeExpansion"):
                rule = "only a claim whose storage class allows volume expansion can be resized"
                raise Subject("", "persistentvolumeclaims", old["metadata"]["name"]).forbidden(rule)

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        yield from claim_problems(spec, "spec")
        if old:
            free = [field for field in ("volumeName", "storageClassName") if field not in old["spec"]]
            free += ["resources", "volumeAttributesClassName"] if old["status"]["phase"] == "Bound" else []
            if by_amount(spec | dict.fromkeys(free)) != by_amount(old["spec"] | dict.fromkeys(free)):
                yield not_allowed(
                    "spec", "spec is immutable after creation except resources.requests for bound claims"
                )
            size, capacity = (
                value_at(spec, "resources.requests.storage"),
                value_at(old, "status.capacity.storage"),
            )
            if (
                size
                and capacity
                and spec["resources"] != old["spec"]["resources"]
                and amount_of(size) < amount_of(capacity)
            ):
                yield not_allowed(
                    "spec.resources.requests.storage", "field can not be less than status.capacity"
                )


class Volumes(Rules):
    has_status = delete_returns_object = True

    def fill_in(self, new: Object, storage: Storage) -> None:
        add_once(new["metadata"], "finalizers", VOLUME_PROTECTION)
        new["status"]["lastPhaseTransitionTime"] = stamp()

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from (
            required(f"spec.{field}") for field in ("accessModes", "capacity") if field not in new["spec"]
        )


class StorageClasses(Rules):
    delete_returns_object = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        if not new["provisioner"]:
            yield required("provisioner")
        for field in ("parameters", "provisioner", "reclaimPolicy"):
            if old and new.get(field) != old.get(field):
                yield not_allowed(field, f"updates to {field} are forbidden.")


class _ForDrivers(Rules):
    update_needs_version = delete_returns_object = True


class Drivers(_ForDrivers):
    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        if old and new["spec"]["attachRequired"] != old["spec"]["attachRequired"]:
            # The server's own spelling.
            yield bad_value("spec.attachedRequired", new["spec"]["attachRequired"], "field is immutable")


class DriverNodes(_ForDrivers):
    pass


class Capacities(_ForDrivers):
    delete_returns_object = False

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from immutable(new, old, "", "storageClassName", "nodeTopology") if old else ()


class Attachments(_ForDrivers):
    has_status = True
    fixed_by_status = None

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from immutable(new, old, "", "spec") if old else ()


class AttributesClasses(_ForDrivers):
    update_needs_version = False

    def fill_in(self, new: Object, storage: Storage) -> None:
        add_once(new["metadata"], "finalizers", ATTRIBUTES_PROTECTION)

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        for field in ("driverName", "parameters"):
            if not new.get(field):
                yield required(field)
            elif old and new[field] != old[field]:
                yield not_allowed(field, f"updates to {field} are forbidden.")
