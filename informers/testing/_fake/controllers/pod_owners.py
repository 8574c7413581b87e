"""What the controllers that make pods have in common."""

from __future__ import annotations

import contextlib
import zlib
from collections.abc import Iterator
from typing import Any

import msgspec

from informers._objects.identity import key_of
from informers._selectors.labels import parse_labels
from informers.testing._fake.controllers.client import ControllerClient, Place
from informers.testing._fake.controllers.manager import Controller
from informers.testing._fake.controllers.recorder import Recorder
from informers.testing._fake.errors import StatusError
from informers.testing._fake.registry import BUILT_IN
from informers.testing._fake.storage import Write
from informers.testing._fake.writes import NAME_LETTERS
from informers.testing._plain import Object, controller_of, is_deleted, owners_of, reference_to

REVISION_LABEL = "controller-revision-hash"


def revision_of(pod: Object) -> str | None:
    labels: dict[str, str] = pod["metadata"].get("labels", {})
    return labels.get(REVISION_LABEL)


def hash_of(*parts: object) -> str:
    digits = str(zlib.crc32(msgspec.json.encode(parts, order="sorted")))
    return "".join(NAME_LETTERS[ord(digit) % len(NAME_LETTERS)] for digit in digits)


def owned_by(owner: Object, kind: str, **metadata: Any) -> Object:
    own = {"namespace": owner["metadata"]["namespace"], "ownerReferences": [reference_to(owner)]}
    return BUILT_IN[kind].type_fields | {"metadata": own | metadata}


def pod_for(owner: Object, template: Object, labels: Object | None = None, **metadata: Any) -> Object:
    given = {field: template["metadata"].get(field) for field in ("annotations", "finalizers")}
    given |= {
        "generateName": f"{owner['metadata']['name']}-",
        "labels": template["metadata"].get("labels", {}) | (labels or {}),
    }
    return owned_by(owner, "Pod", **(given | metadata)) | {"spec": template["spec"]}


class Owner(Controller):
    kind: str
    makes = "Pod"

    def __init__(self, client: ControllerClient) -> None:
        super().__init__(client)
        component = f"{self.kind.removesuffix('Controller').lower()}-controller"
        self.record = Recorder(client, component).record

    def create_pod(self, owner: Object, pod: Object) -> None:
        with self.noting_refusal(owner, "FailedCreate", "Error creating: "):
            name = self.client.create(pod)["metadata"]["name"]
        self.record(owner, "Normal", "SuccessfulCreate", f"Created pod: {name}")

    def delete_pod(self, owner: Object, pod: Object) -> None:
        if not is_deleted(pod):
            with self.noting_refusal(owner, "FailedDelete", "Error deleting: "):
                self.client.delete(pod)
            self.record(owner, "Normal", "SuccessfulDelete", f"Deleted pod: {pod['metadata']['name']}")

    @contextlib.contextmanager
    def noting_refusal(self, owner: Object, reason: str, prefix: str) -> Iterator[None]:
        """A write that is refused gets a Warning Event, and still raises, so that it is tried again."""
        try:
            yield
        except StatusError as error:
            self.record(owner, "Warning", reason, f"{prefix}{error}")
            raise

    def concerned(self, write: Write) -> Iterator[Place]:
        resource = BUILT_IN[self.kind].resource
        if write.resource == resource:
            yield resource, write.key
        elif write.resource == BUILT_IN[self.makes].resource or (
            write.resource == BUILT_IN["ControllerRevision"].resource and not write.new
        ):
            namespace = write.key.partition("/")[0]
            for owner in map(controller_of, (write.old, write.new)):
                if owner and owner["kind"] == self.kind:
                    yield resource, key_of(namespace, owner["name"])
            if write.new and not controller_of(write.new):
                yield from (
                    (resource, key_of(namespace, each["metadata"]["name"]))
                    for each in self.client.storage.all(resource, namespace)
                )

    def claim(self, owner: Object) -> list[Object]:
        """Its dependents, once it has let go of those that left its selector and adopted strays."""
        selector, uid = parse_labels(self.selector_of(owner)), owner["metadata"]["uid"]
        claimed = []
        for each in self.client.storage.all(BUILT_IN[self.makes].resource, owner["metadata"]["namespace"]):
            controller = controller_of(each)
            if controller and controller["uid"] != uid:
                continue
            fits = selector.matches(each["metadata"].get("labels")) and self.may_own(owner, each)
            if controller and fits:
                claimed.append(each)
            elif controller and not is_deleted(owner):
                self.client.set_metadata(
                    each, ownerReferences=[other for other in owners_of(each) if other["uid"] != uid]
                )
            elif fits and not is_deleted(owner) and not is_deleted(each):
                others = [other for other in owners_of(each) if other["uid"] != uid]
                claimed.append(self.client.set_metadata(each, ownerReferences=[*others, reference_to(owner)]))
        return claimed

    def selector_of(self, owner: Object) -> Object:
        selector: Object = owner["spec"]["selector"]
        return selector

    def may_own(self, owner: Object, dependent: Object) -> bool:
        return True

    def record_revision(self, owner: Object) -> dict[str, Object]:
        """The ControllerRevisions of a StatefulSet or DaemonSet by name, the present one last."""
        template = owner["spec"]["template"]
        digest = hash_of(template, self.kind)
        name = f"{owner['metadata']['name']}-{digest}"
        history = sorted(
            self.client.dependents(owner, "ControllerRevision"), key=lambda each: each["revision"]
        )
        if not history or history[-1]["metadata"]["name"] != name:
            number = {"revision": history[-1]["revision"] + 1 if history else 1}
            labels = template["metadata"].get("labels", {}) | {REVISION_LABEL: digest}
            body = owned_by(owner, "ControllerRevision", name=name, labels=labels) | number
            earlier = self.client.storage.get(
                BUILT_IN["ControllerRevision"].resource, owner["metadata"]["namespace"], name
            )
            data = {"data": {"spec": {"template": template | {"$patch": "replace"}}}}
            history = [each for each in history if each is not earlier]
            history.append(self.client.patch(earlier, body) if earlier else self.client.create(body | data))
        return {each["metadata"]["name"]: each for each in history}
