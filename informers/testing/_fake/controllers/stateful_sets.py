"""StatefulSets."""

from __future__ import annotations

import re
from collections.abc import Callable

from informers.testing._fake.controllers.pod_owners import REVISION_LABEL, Owner, pod_for, revision_of
from informers.testing._fake.controllers.pod_states import (
    is_available,
    is_finished,
    is_ready,
    next_availability,
)
from informers.testing._fake.controllers.replica_sets import BURST
from informers.testing._fake.registry import BUILT_IN
from informers.testing._plain import Object, is_deleted, owners_of, reference_to, value_at


class StatefulSets(Owner):
    kind = "StatefulSet"

    def may_own(self, owner: Object, dependent: Object) -> bool:
        return bool(re.fullmatch(rf"{owner['metadata']['name']}-\d+", dependent["metadata"]["name"]))

    def create_pod(self, owner: Object, pod: Object) -> None:
        self._act(owner, pod, "create", self.client.create)

    def delete_pod(self, owner: Object, pod: Object) -> None:
        if not is_deleted(pod):
            self._act(owner, pod, "delete", self.client.delete)

    def _act(self, owner: Object, pod: Object, verb: str, write: Callable[[Object], object]) -> None:
        """This controller has its own words for its Events."""
        deed = f"{verb} Pod {pod['metadata']['name']} in StatefulSet {owner['metadata']['name']}"
        with self.noting_refusal(owner, f"Failed{verb.title()}", f"{deed} failed error: "):
            write(pod)
        self.record(owner, "Normal", f"Successful{verb.title()}", f"{deed} successful")

    def reconcile(self, stored: Object) -> float | None:
        if is_deleted(stored):
            return None
        pods = {int(pod["metadata"]["name"].rpartition("-")[2]): pod for pod in self.claim(stored)}
        history = self.record_revision(stored)
        latest = list(history)[-1]
        current = stored["status"].get("currentRevision")
        living = [revision_of(pod) for pod in pods.values() if not is_deleted(pod)]
        ready = sum(map(is_ready, pods.values()))
        is_rolled_out = living.count(latest) == ready == len(pods) == stored["spec"]["replicas"]
        if current not in history or (
            is_rolled_out and stored["spec"]["updateStrategy"]["type"] == "RollingUpdate"
        ):
            current = latest
        status = {
            "replicas": len(pods),
            "readyReplicas": ready,
            "availableReplicas": sum(is_available(pod, stored) for pod in pods.values()),
            "currentReplicas": living.count(current),
            "updatedReplicas": living.count(latest),
            "currentRevision": current,
            "updateRevision": latest,
            "observedGeneration": stored["metadata"]["generation"],
        }
        self.client.patch(stored, {"status": {"collisionCount": 0}}, "status")
        self.client.set_status(stored, status)
        self._own_claims(stored, pods)
        self._step(stored, pods, history[current], history[latest])
        return next_availability(pods.values(), stored)

    def _own_claims(self, owner: Object, pods: dict[int, Object]) -> None:
        """The retention policy works by owner references: to the set, or to a pod that is scaled away."""
        spec, metadata = owner["spec"], owner["metadata"]
        policy, first = spec["persistentVolumeClaimRetentionPolicy"], value_at(spec, "ordinals.start") or 0
        for ordinal, pod in pods.items():
            is_surplus = ordinal not in range(first, first + spec["replicas"])
            wanted = [reference_to(owner)] if policy["whenDeleted"] == "Delete" else []
            wanted = [reference_to(pod)] if is_surplus and policy["whenScaled"] == "Delete" else wanted
            for template in spec.get("volumeClaimTemplates", ()):
                name = f"{template['metadata']['name']}-{pod['metadata']['name']}"
                if claim := self.client.storage.get("persistentvolumeclaims", metadata["namespace"], name):
                    ours = (metadata["uid"], pod["metadata"]["uid"])
                    others = [each for each in owners_of(claim) if each["uid"] not in ours]
                    self.client.set_metadata(claim, ownerReferences=[*others, *wanted] or None)

    def _step(self, owner: Object, pods: dict[int, Object], current: Object, latest: Object) -> None:
        spec = owner["spec"]
        first = value_at(spec, "ordinals.start") or 0
        wanted, in_order = (
            range(first, first + spec["replicas"]),
            spec["podManagementPolicy"] == "OrderedReady",
        )
        updated_from = first + (value_at(spec, "updateStrategy.rollingUpdate.partition") or 0)

        def is_settled(ordinal: int) -> bool:
            return ordinal in pods and not is_deleted(pods[ordinal]) and is_available(pods[ordinal], owner)

        for ordinal in wanted[: len(pods) + BURST]:
            if ordinal not in pods:
                self._create(owner, ordinal, latest if ordinal >= updated_from else current)
            elif is_finished(pods[ordinal]):
                self.delete_pod(owner, pods[ordinal])
            if in_order and not is_settled(ordinal):
                return
        for ordinal in sorted((each for each in pods if each not in wanted), reverse=True):
            self.delete_pod(owner, pods[ordinal])
            if in_order:
                return
        for ordinal in (
            reversed(range(updated_from, wanted.stop))
            if spec["updateStrategy"]["type"] == "RollingUpdate"
            else ()
        ):
            is_outdated = ordinal in pods and revision_of(pods[ordinal]) != latest["metadata"]["name"]
            if is_outdated:
                self.delete_pod(owner, pods[ordinal])
            if is_outdated or not is_settled(ordinal):
                return

    def _create(self, owner: Object, ordinal: int, revision: Object) -> None:
        name, template = f"{owner['metadata']['name']}-{ordinal}", revision["data"]["spec"]["template"]
        labels = {
            REVISION_LABEL: revision["metadata"]["name"],
            "statefulset.kubernetes.io/pod-name": name,
            "apps.kubernetes.io/pod-index": str(ordinal),
        }
        volumes = {
            claim["metadata"]["name"]: {
                "persistentVolumeClaim": {"claimName": self._claim(owner, claim, name)}
            }
            for claim in owner["spec"].get("volumeClaimTemplates", ())
        }
        others = [volume for volume in template["spec"].get("volumes", ()) if volume["name"] not in volumes]
        spec = {
            "hostname": name,
            "subdomain": owner["spec"]["serviceName"],
            "volumes": [*({"name": key} | volumes[key] for key in volumes), *others],
        }
        self.create_pod(
            owner, pod_for(owner, template, labels, name=name) | {"spec": template["spec"] | spec}
        )

    def _claim(self, owner: Object, template: Object, pod_name: str) -> str:
        served, namespace = BUILT_IN["PersistentVolumeClaim"], owner["metadata"]["namespace"]
        name = f"{template['metadata']['name']}-{pod_name}"
        if not self.client.storage.get(served.resource, namespace, name):
            labels = template["metadata"].get("labels", {}) | owner["spec"]["selector"].get("matchLabels", {})
            metadata = template["metadata"] | {"name": name, "namespace": namespace, "labels": labels}
            deed = f"create Claim {name} {{}}Pod {pod_name} in StatefulSet {owner['metadata']['name']}"
            with self.noting_refusal(owner, "FailedCreate", f"{deed.format('for ')} failed error: "):
                self.client.create(template | served.type_fields | {"metadata": metadata})
            self.record(owner, "Normal", "SuccessfulCreate", f"{deed.format('')} success")
        return name
