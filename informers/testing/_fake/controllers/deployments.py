"""Deployments: one ReplicaSet for each template, and the pace from one to the next."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from informers._objects.identity import key_of
from informers.testing._clock import age_of, stamp
from informers.testing._fake.controllers.client import Place
from informers.testing._fake.controllers.pod_owners import Owner, hash_of, owned_by
from informers.testing._fake.controllers.pod_states import (
    is_finished,
)
from informers.testing._fake.controllers.replica_sets import FAILURE
from informers.testing._fake.errors import StatusError
from informers.testing._fake.storage import Write
from informers.testing._plain import (
    Object,
    condition_of,
    controller_of,
    is_deleted,
    merge_patch,
    owners_of,
    share_of,
    value_at,
    with_condition,
)

_HASH, _REVISION = "pod-template-hash", "deployment.kubernetes.io/revision"
_NOT_COPIED = ("kubectl.kubernetes.io/last-applied-configuration", _REVISION)
_NO_DEADLINE = 2**31 - 1
_COUNTS = ("replicas", "readyReplicas", "availableReplicas")


def _revision(replica_set: Object) -> int:
    given = replica_set["metadata"].get("annotations", {}).get(_REVISION, "")
    return int(given) if given.isdecimal() else 0


def _next_name(deployment: Object) -> str:
    digest = hash_of(deployment["spec"]["template"], deployment["status"].get("collisionCount"))
    return f"{deployment['metadata']['name'][: 252 - len(digest)]}-{digest}"


def _total(replica_sets: Iterable[Object | None], path: str) -> int:
    return sum(value_at(each, path) or 0 for each in replica_sets)


def _bounds(spec: Object) -> tuple[int, int]:
    """How many pods there may be over the wanted number, and how many may be missing."""
    pace = spec["strategy"].get("rollingUpdate")
    if not pace or not spec["replicas"]:
        return 0, 0
    surge = share_of(pace["maxSurge"], spec["replicas"], round_up=True)
    unavailable = share_of(pace["maxUnavailable"], spec["replicas"], round_up=False)
    return surge, min(unavailable if surge or unavailable else 1, spec["replicas"])


class Deployments(Owner):
    kind, makes = "Deployment", "ReplicaSet"

    def concerned(self, write: Write) -> Iterator[Place]:
        yield from super().concerned(write)
        if write.resource == "pods" and write.old and (write.new is None or is_finished(write.new)):
            # Recreate waits for pods that their ReplicaSet no longer counts.
            for parent in owners_of(write.old):
                for owner in owners_of(self.client.at(self.client.places.get(parent["uid"]))):
                    yield "deployments.apps", key_of(write.old["metadata"]["namespace"], owner["name"])

    def reconcile(self, stored: Object) -> float | None:
        spec, template = stored["spec"], stored["spec"]["template"]
        sets = sorted(self.claim(stored), key=_revision)
        unhashed = {"metadata": {"labels": {_HASH: None}}}
        new = next(
            (
                s
                for s in sets
                if merge_patch(s["spec"]["template"], unhashed) == merge_patch(template, unhashed)
            ),
            None,
        )
        old, is_fresh = [each for each in sets if each is not new], new is None
        if is_deleted(stored):
            pass
        elif spec.get("paused"):
            self._resize([each for each in sets if each["spec"]["replicas"]] or sets[-1:], spec)
        elif spec["strategy"]["type"] == "RollingUpdate" or self._has_stopped(old):
            if new is None and self.client.storage.get(
                "replicasets.apps", stored["metadata"]["namespace"], _next_name(stored)
            ):
                self.client.set_status(
                    stored, {"collisionCount": stored["status"].get("collisionCount", 0) + 1}
                )
                return None
            new = self._current_set(stored, new, old)
            # By way of /status, where an annotation does not raise the generation.
            stored = self.client.patch(
                stored, {"metadata": {"annotations": {_REVISION: str(_revision(new))}}}, "status"
            )
            self._roll(spec, new, old)
        return self._report(stored, new, old, is_fresh=is_fresh and new is not None)

    def _scale(self, replica_set: Object, replicas: int) -> None:
        self.client.patch(replica_set, {"spec": {"replicas": replicas}})
        self._note_scaling(replica_set, replica_set["spec"]["replicas"], replicas)

    def _note_scaling(self, replica_set: Object, before: int, after: int) -> None:
        owner = controller_of(replica_set) or {}
        if before != after and (deployment := self.client.at(self.client.places.get(owner.get("uid", "")))):
            way, name = "up" if after > before else "down", replica_set["metadata"]["name"]
            message = f"Scaled {way} replica set {name} from {before} to {after}"
            self.record(deployment, "Normal", "ScalingReplicaSet", message)

    def _resize(self, active: list[Object], spec: Object) -> None:
        """Without rolling. The newest takes up any difference, as far as it can."""
        allowed = spec["replicas"] + (_bounds(spec)[0] if len(active) > 1 else 0)
        difference = allowed - _total(active, "spec.replicas")
        for replica_set in reversed(active):
            change = max(difference, -replica_set["spec"]["replicas"])
            self._scale(replica_set, replica_set["spec"]["replicas"] + change)
            difference -= change

    def _has_stopped(self, old: list[Object]) -> bool:
        for replica_set in old:
            self._scale(replica_set, 0)
        return all(
            is_finished(pod) for replica_set in old for pod in self.client.dependents(replica_set, "Pod")
        )

    def _current_set(self, deployment: Object, new: Object | None, old: list[Object]) -> Object:
        spec, metadata = deployment["spec"], deployment["metadata"]
        revision = max([*(_revision(each) + 1 for each in old), _revision(new) if new else 0, 1])
        annotations = {
            key: value for key, value in metadata.get("annotations", {}).items() if key not in _NOT_COPIED
        }
        annotations[_REVISION] = str(revision)
        shared = {"minReadySeconds": spec.get("minReadySeconds")}
        if new:
            return self.client.patch(new, {"metadata": {"annotations": annotations}, "spec": shared})
        name = _next_name(deployment)
        digest = name.rpartition("-")[2]
        template = merge_patch(spec["template"], {"metadata": {"labels": {_HASH: digest}}})
        selector = merge_patch(spec["selector"], {"matchLabels": {_HASH: digest}})
        body = owned_by(
            deployment,
            "ReplicaSet",
            name=name,
            labels=template["metadata"]["labels"],
            annotations=annotations,
        )
        room = spec["replicas"] + _bounds(spec)[0] - _total(old, "spec.replicas")
        replicas = max(min(room, spec["replicas"]), 0)
        body["spec"] = shared | {"replicas": replicas, "selector": selector, "template": template}
        try:
            created = self.client.create(body)
        except StatusError as error:
            why = {
                "reason": "ReplicaSetCreateError",
                "message": f'Failed to create new replica set "{name}": {error}',
            }
            self.record(deployment, "Warning", why["reason"], why["message"])
            if condition_of(deployment, "Progressing").get("reason") != why["reason"]:
                conditions = deployment["status"].get("conditions")
                conditions = with_condition(conditions, "Progressing", False, lastUpdateTime=stamp(), **why)
                self.client.set_status(deployment, {"conditions": conditions})
            raise
        self._note_scaling(created, 0, replicas)
        return created

    def _roll(self, spec: Object, new: Object, old: list[Object]) -> None:
        (surge, unavailable), size = _bounds(spec), new["spec"]["replicas"]
        total = size + _total(old, "spec.replicas")
        wanted = min(size + max(spec["replicas"] + surge - total, 0), spec["replicas"])
        if wanted != size:
            self._scale(new, wanted)
            return
        # Old pods may go as long as enough others are available. Those that are not available go first.
        spare = (
            total
            - (spec["replicas"] - unavailable)
            - max(size - _total([new], "status.availableReplicas"), 0)
        )
        sizes = [each["spec"]["replicas"] for each in old]
        for floors in ([_total([each], "status.availableReplicas") for each in old], [0] * len(old)):
            for index, floor in enumerate(floors):
                cut = max(min(sizes[index] - floor, spare), 0)
                sizes[index], spare = sizes[index] - cut, spare - cut
        for replica_set, replicas in zip(old, sizes, strict=True):
            self._scale(replica_set, replicas)

    def _report(
        self, deployment: Object, new: Object | None, old: list[Object], *, is_fresh: bool
    ) -> float | None:
        spec, before = deployment["spec"], deployment["status"]
        status: Object = {count: _total([new, *old], f"status.{count}") for count in _COUNTS}
        status["updatedReplicas"] = _total([new], "status.replicas")
        status["unavailableReplicas"] = max(
            _total([new, *old], "spec.replicas") - status["availableReplicas"], 0
        )
        is_available = status["availableReplicas"] >= spec["replicas"] - _bounds(spec)[1]
        reason, verb = ("Available", "has") if is_available else ("Unavailable", "does not have")
        available = str(is_available), f"MinimumReplicas{reason}", f"Deployment {verb} minimum availability."
        is_complete = all(
            status[count] == spec["replicas"]
            for count in ("replicas", "updatedReplicas", "availableReplicas")
        )
        news = {
            "Progressing": _progress(deployment, status, new, is_fresh=is_fresh, is_complete=is_complete),
            "Available": available,
        }
        failure = next(filter(None, (condition_of(each, FAILURE) for each in (new, *old) if each)), None)
        if failure:
            news[FAILURE] = failure["status"], failure.get("reason", ""), failure.get("message", "")
        conditions = [each for each in before.get("conditions", ()) if failure or each["type"] != FAILURE]
        for kind, (state, reason, message) in ((kind, parts) for kind, parts in news.items() if parts):
            # The deadline runs from the last sign of progress.
            if reason == "ReplicaSetUpdated" or reason != condition_of(deployment, kind).get("reason"):
                conditions = with_condition(
                    conditions, kind, state, reason=reason, message=message, lastUpdateTime=stamp()
                )
        status |= {"conditions": conditions, "observedGeneration": deployment["metadata"]["generation"]}
        progressing = condition_of(self.client.set_status(deployment, status), "Progressing")
        if is_complete:
            for replica_set in old[: max(len(old) - spec["revisionHistoryLimit"], 0)]:
                if not (replica_set["spec"]["replicas"] or replica_set["status"]["replicas"]):
                    self.client.delete(replica_set)
        return _time_left(spec, progressing)


def _time_left(spec: Object, progressing: Object) -> float | None:
    if progressing.get("reason") not in ("NewReplicaSetCreated", "ReplicaSetUpdated", "DeploymentResumed"):
        return None
    # One more, as the timestamp was cut to whole seconds.
    return max(
        float(spec["progressDeadlineSeconds"] + 1 - age_of(progressing["lastUpdateTime"] or stamp())), 0.0
    )


def _progress(
    deployment: Object, status: Object, new: Object | None, *, is_fresh: bool, is_complete: bool
) -> tuple[str, str, str] | None:
    """The status, reason and message of the Progressing condition, where there is news."""
    before, progressing = deployment["status"], condition_of(deployment, "Progressing")
    reason = progressing.get("reason")
    if deployment["spec"]["progressDeadlineSeconds"] == _NO_DEADLINE:
        return None
    subject = (
        f'ReplicaSet "{new["metadata"]["name"]}"' if new else f'Deployment "{deployment["metadata"]["name"]}"'
    )
    if deployment["spec"].get("paused"):
        return (
            None
            if reason == "ProgressDeadlineExceeded"
            else ("Unknown", "DeploymentPaused", "Deployment is paused")
        )
    if reason == "DeploymentPaused":
        return "Unknown", "DeploymentResumed", "Deployment is resumed"
    if is_fresh:
        return (
            "True",
            "NewReplicaSetCreated",
            f"Created new {subject.replace('ReplicaSet', 'replica set', 1)}",
        )
    if reason == "NewReplicaSetAvailable" and status["replicas"] == status["updatedReplicas"]:
        return None
    if is_complete:
        return "True", "NewReplicaSetAvailable", f"{subject} has successfully progressed."
    old_pods, old_pods_before = (
        each.get("replicas", 0) - each.get("updatedReplicas", 0) for each in (status, before)
    )
    has_grown = any(
        status[count] > before.get(count, 0)
        for count in ("updatedReplicas", "readyReplicas", "availableReplicas")
    )
    if has_grown or old_pods < old_pods_before or reason is None:
        return "True", "ReplicaSetUpdated", f"{subject} is progressing."
    if _time_left(deployment["spec"], progressing) == 0:
        return "False", "ProgressDeadlineExceeded", f"{subject} has timed out progressing."
    return None
