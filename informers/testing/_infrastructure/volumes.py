"""Binding claims to volumes, provisioning the volumes, and releasing them."""

from __future__ import annotations

from collections.abc import Iterator
from fractions import Fraction

from informers._schema.quantity import amount_of
from informers._selectors.labels import parse_labels
from informers.testing._infrastructure.controller import SimulatedController
from informers.testing._plain import Object, claims_of, is_deleted, value_at

CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"

_PROVISIONED_BY = "pv.kubernetes.io/provisioned-by"
_BIND_COMPLETED = "pv.kubernetes.io/bind-completed"


def _size(volume: Object) -> Fraction:
    return amount_of(volume["spec"]["capacity"].get("storage", "0"))


def _request(claim: Object) -> str:
    return str(claim["spec"]["resources"]["requests"]["storage"])


def _is_reserved_for(volume: Object, claim: Object) -> bool:
    reference = volume["spec"].get("claimRef", {})
    named = {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    return {field: reference.get(field) for field in named} in (named, named | {"uid": None})


def _fits(volume: Object, claim: Object) -> bool:
    offered, asked = volume["spec"], claim["spec"]
    is_named = asked.get("volumeName") == volume["metadata"]["name"]
    return (
        "claimRef" not in offered
        and not is_deleted(volume)
        and (is_named or "volumeName" not in asked)
        and (is_named or parse_labels(asked.get("selector")).matches(volume["metadata"].get("labels")))
        and offered.get("storageClassName", "") == asked.get("storageClassName", "")
        and offered["volumeMode"] == asked["volumeMode"]
        and set(asked["accessModes"]) <= set(offered["accessModes"])
        and _size(volume) >= amount_of(_request(claim))
    )


class Claims(SimulatedController):
    """A class that does not exist counts as one that provisions at once, as charts name their cloud's."""

    kind = CLAIM
    depends_on = (VOLUME, "StorageClass", "Pod")

    def affected_by(self, other: Object) -> Iterator[Object]:
        if other["kind"] == "Pod":
            namespace = other["metadata"]["namespace"]
            yield from filter(None, (self.objects.get(CLAIM, namespace, name) for name in claims_of(other)))
        else:
            yield from (claim for claim in self.objects.all(CLAIM) if claim["status"]["phase"] == "Pending")

    def reconcile(self, subject: Object) -> None:
        storage_class = (
            self.objects.get("StorageClass", None, subject["spec"].get("storageClassName", "")) or {}
        )
        if is_deleted(subject):
            return
        if subject["status"]["phase"] == "Bound":
            attributes = subject["spec"].get("volumeAttributesClassName") or None
            change = {"status": {"currentVolumeAttributesClassName": attributes}}
            self._expand(self.objects.patch(subject, change, "status"))
        elif volume := self._volume_for(subject, storage_class):
            self._bind(subject, volume)

    def _volume_for(self, claim: Object, storage_class: Object) -> Object | None:
        spec, volumes = claim["spec"], self.objects.all(VOLUME)
        if reserved := next((each for each in volumes if _is_reserved_for(each, claim)), None):
            return reserved if spec.get("volumeName") in (None, reserved["metadata"]["name"]) else None
        is_late = (
            storage_class.get("volumeBindingMode") == "WaitForFirstConsumer" and "volumeName" not in spec
        )
        pods = self.objects.all("Pod", claim["metadata"]["namespace"]) if is_late else []
        # It is the scheduler that asks for such a volume, and it never sees a pod that names its node.
        wanted = {name for pod in pods if "nodeName" not in pod["spec"] for name in claims_of(pod)}
        if is_late and claim["metadata"]["name"] not in wanted:
            return None
        if smallest := min((each for each in volumes if _fits(each, claim)), key=_size, default=None):
            return smallest
        is_static = storage_class.get("provisioner") == "kubernetes.io/no-provisioner"
        if is_static or spec.get("storageClassName") == "" or spec.keys() & {"volumeName", "selector"}:
            return None
        return self.objects.create(_provisioned(claim, storage_class))

    def _bind(self, claim: Object, volume: Object) -> None:
        volume = self.objects.patch(volume, {"spec": {"claimRef": _reference(claim)}})
        self.objects.patch(volume, {"status": {"phase": "Bound"}}, "status")
        change = {"metadata": {"annotations": {_BIND_COMPLETED: "yes"}}}
        claim = self.objects.patch(claim, change | {"spec": {"volumeName": volume["metadata"]["name"]}})
        status = {field: volume["spec"][field] for field in ("accessModes", "capacity")}
        self.objects.patch(claim, {"status": status | {"phase": "Bound"}}, "status")

    def _expand(self, claim: Object) -> None:
        capacity = {"capacity": {"storage": _request(claim)}}
        if amount_of(value_at(claim, "status.capacity.storage") or "0") < amount_of(_request(claim)):
            if volume := self.objects.get(VOLUME, None, claim["spec"].get("volumeName", "")):
                self.objects.patch(volume, {"spec": capacity})
            self.objects.patch(claim, {"status": capacity}, "status")


def _reference(claim: Object) -> Object:
    named = {field: claim["metadata"][field] for field in ("namespace", "name", "uid")}
    return {"apiVersion": "v1", "kind": CLAIM} | named


def _provisioned(claim: Object, storage_class: Object) -> Object:
    name, fields = f"pvc-{claim['metadata']['uid']}", ("accessModes", "storageClassName", "volumeMode")
    provisioner = storage_class.get("provisioner", "informers.testing")
    return {
        "apiVersion": "v1",
        "kind": VOLUME,
        "metadata": {"name": name, "annotations": {_PROVISIONED_BY: provisioner}},
        "spec": {field: claim["spec"][field] for field in fields if field in claim["spec"]}
        | {
            "capacity": {"storage": _request(claim)},
            "claimRef": _reference(claim),
            # Not hostPath, which a real controller manager would delete from this machine's disk.
            "csi": {"driver": "informers.testing", "volumeHandle": name},
            "persistentVolumeReclaimPolicy": storage_class.get("reclaimPolicy", "Delete"),
        },
    }


class Volumes(SimulatedController):
    kind = VOLUME
    depends_on = (CLAIM,)

    def affected_by(self, other: Object) -> Iterator[Object]:
        return (volume for volume in self.objects.all(VOLUME) if _is_reserved_for(volume, other))

    def reconcile(self, subject: Object) -> None:
        spec = subject["spec"]
        if "uid" not in (reference := spec.get("claimRef", {})):
            self.objects.patch(subject, {"status": {"phase": "Available"}}, "status")
            return
        claim = self.objects.get(CLAIM, reference.get("namespace"), reference.get("name", ""))
        if claim is None or claim["metadata"]["uid"] != reference["uid"]:
            released = self.objects.patch(subject, {"status": {"phase": "Released"}}, "status")
            if spec["persistentVolumeReclaimPolicy"] == "Delete" and not is_deleted(released):
                self.objects.delete(released)
