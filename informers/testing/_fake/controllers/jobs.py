"""Jobs."""

from __future__ import annotations

import itertools
import time
from collections.abc import Iterable, Iterator, MutableMapping

import cachetools

from informers.testing._clock import age_of, stamp
from informers.testing._fake.controllers.client import ControllerClient, Place
from informers.testing._fake.controllers.failure_policies import action_for
from informers.testing._fake.controllers.manager import Controller
from informers.testing._fake.controllers.pod_owners import Owner, pod_for
from informers.testing._fake.controllers.pod_states import (
    is_active,
    is_finished,
    is_ready,
    least_useful_first,
)
from informers.testing._fake.controllers.replica_sets import BURST
from informers.testing._fake.storage import HISTORY, Write
from informers.testing._plain import Object, condition_of, holds, is_deleted, owners_of, with_condition

# A pod keeps it until its end is counted in the Job's status.
_TRACKING = "batch.kubernetes.io/job-tracking"
_INDEX = "batch.kubernetes.io/job-completion-index"
_CONTROLLER = "kubernetes.io/job-controller"
# The real controller starts at 10 s. Ours is only there so that a Job that keeps failing cannot fill memory.
_FIRST_BACKOFF, _LONGEST_BACKOFF = 0.002, 60.0
_FINAL = {"SuccessCriteriaMet": "Complete", "FailureTarget": "Failed"}


def _is_tracked(pod: Object) -> bool:
    return _TRACKING in pod["metadata"].get("finalizers", ())


def _index_of(pod: Object) -> int:
    given = pod["metadata"].get("annotations", {}).get(_INDEX, "")
    return int(given) if given.isdecimal() else -1


def _indexes_in(text: str) -> set[int]:
    spans = (span.split("-") for span in text.split(",") if span)
    return {index for span in spans for index in range(int(span[0]), int(span[-1]) + 1)}


def _as_spans(indexes: Iterable[int]) -> str:
    runs = (
        [index for _, index in run]
        for _, run in itertools.groupby(enumerate(sorted(indexes)), lambda at: at[1] - at[0])
    )
    return ",".join(f"{run[0]}-{run[-1]}" if len(run) > 2 else ",".join(map(str, run)) for run in runs)


class Jobs(Owner):
    kind = "Job"

    def __init__(self, client: ControllerClient) -> None:
        super().__init__(client)
        self._held_until: MutableMapping[str, float] = cachetools.TTLCache(HISTORY, _LONGEST_BACKOFF)

    def reconcile(self, stored: Object) -> float | None:
        spec = stored["spec"]
        if spec.get("managedBy", _CONTROLLER) != _CONTROLLER or is_deleted(stored):
            return None
        if ending := _holding(stored, _FINAL.values()):
            return self._expire(stored, ending)
        pods = self.claim(stored)
        status, active = self._count(stored, pods), list(filter(is_active, pods))
        verdict = _holding({"status": status}, _FINAL) or _verdict(spec, status, active)
        stopping = sum(is_deleted(pod) and not is_finished(pod) for pod in pods)
        if verdict:
            kinds = [verdict["type"]] if active or stopping else [verdict["type"], _FINAL[verdict["type"]]]
            for kind in kinds:
                _set_condition(status, kind, True, verdict.get("reason"), verdict.get("message"))
            status["completionTime"] = stamp() if "Complete" in kinds else None
        status |= {"active": len(active), "ready": sum(map(is_ready, active)), "terminating": stopping}
        zeros = {"ready": 0, "terminating": 0, "uncountedTerminatedPods": {}}
        updated = self.client.patch(
            stored,
            {"status": {field: value or zeros.get(field) for field, value in (zeros | status).items()}},
            "status",
        )
        self._announce(stored, updated)
        if verdict:
            for pod in active:
                self.delete_pod(stored, pod)
            return None
        if (pause := self._held_until.get(stored["metadata"]["uid"], 0) - time.monotonic()) > 0:
            return pause
        self._fill(stored, status, active, stopping if spec["podReplacementPolicy"] == "Failed" else 0)
        return _time_left(spec, status)

    def _announce(self, before: Object, job: Object) -> None:
        if holds(job, "Suspended") != holds(before, "Suspended"):
            reason = "Suspended" if holds(job, "Suspended") else "Resumed"
            self.record(job, "Normal", reason, f"Job {reason.lower()}")
        if holds(job, "Complete"):
            self.record(job, "Normal", "Completed", "Job completed")
        elif failure := _holding(job, ["Failed"]):
            self.record(job, "Warning", failure.get("reason", ""), failure.get("message", ""))

    def _count(self, job: Object, pods: list[Object]) -> Object:
        spec = job["spec"]
        status: Object = {"succeeded": 0, "failed": 0, "conditions": []} | job["status"]
        done = _indexes_in(status.get("completedIndexes", ""))
        for pod in filter(_is_tracked, pods):
            is_written_off = is_deleted(pod) and (
                spec["podReplacementPolicy"] != "Failed" or "nodeName" not in pod["spec"]
            )
            if pod["status"].get("phase") == "Succeeded":
                status["succeeded"] += 1
                done.add(_index_of(pod))
            elif is_finished(pod) or is_written_off:
                action, why = action_for(job, pod)
                if action == "FailJob" and not _holding({"status": status}, _FINAL):
                    _set_condition(status, "FailureTarget", True, "PodFailurePolicy", why)
                status["failed"] += action != "Ignore"
                failures = sum(each["status"].get("phase") == "Failed" for each in pods)
                pause = min(
                    _FIRST_BACKOFF * 2 ** min(max(status["failed"], failures) - 1, 30), _LONGEST_BACKOFF
                )
                self._held_until[job["metadata"]["uid"]] = time.monotonic() + pause
            else:
                continue
            self.client.remove_finalizer(pod, _TRACKING)
        if spec["completionMode"] == "Indexed":
            done = {index for index in done if 0 <= index < spec["completions"]}
            status |= {"succeeded": len(done), "completedIndexes": _as_spans(done)}
        if spec["suspend"]:
            _set_condition(status, "Suspended", True, "JobSuspended", "Job suspended")
        elif holds(job, "Suspended"):
            _set_condition(status, "Suspended", False, "JobResumed", "Job resumed")
            status["startTime"] = stamp()
        else:
            status.setdefault("startTime", stamp())
        return status

    def _fill(self, job: Object, status: Object, active: list[Object], awaited: int) -> None:
        spec, is_indexed = job["spec"], job["spec"]["completionMode"] == "Indexed"
        if spec["suspend"]:
            wanted = 0
        elif "completions" in spec:
            wanted = min(spec["parallelism"], spec["completions"] - status["succeeded"])
        else:
            wanted = len(active) if status["succeeded"] else spec["parallelism"]
        in_range = least_useful_first(
            pod for pod in active if not is_indexed or _index_of(pod) < spec["completions"]
        )
        kept = in_range[max(len(in_range) - wanted, 0) :]
        for pod in active:
            if pod not in kept:
                self.client.remove_finalizer(pod, _TRACKING)  # it has not failed
                self.delete_pod(job, pod)
        taken = _indexes_in(status.get("completedIndexes", "")) | set(map(_index_of, kept))
        free = (index for index in itertools.count() if index not in taken)
        for _ in range(min(wanted - len(kept) - awaited, BURST)):
            finalizers = [*spec["template"]["metadata"].get("finalizers", ()), _TRACKING]
            pod = pod_for(job, spec["template"], finalizers=finalizers)
            self.create_pod(job, _indexed(pod, job, next(free)) if is_indexed else pod)

    def _expire(self, job: Object, ending: Object) -> float | None:
        if "ttlSecondsAfterFinished" not in job["spec"]:
            return None
        left: float = job["spec"]["ttlSecondsAfterFinished"] - age_of(ending["lastTransitionTime"] or stamp())
        if left <= 0:
            self.client.delete(job, "Foreground")
        return left if left > 0 else None


class JobPodReleaser(Controller):
    """Takes the finalizer off pods that no Job will count."""

    def concerned(self, write: Write) -> Iterator[Place]:
        if write.resource == "pods" and write.new and _is_tracked(write.new):
            yield write.resource, write.key
        elif write.resource == "jobs.batch" and write.old:
            yield from self.client.dependent_places(write.old["metadata"]["uid"])

    def reconcile(self, stored: Object) -> None:
        jobs = [
            self.client.at(self.client.places.get(owner["uid"]))
            for owner in owners_of(stored)
            if owner["kind"] == "Job"
        ]
        if not any(job and not is_deleted(job) and not _holding(job, _FINAL.values()) for job in jobs):
            self.client.remove_finalizer(stored, _TRACKING)


def _holding(job: Object, kinds: Iterable[str]) -> Object | None:
    return next((condition_of(job, kind) for kind in kinds if holds(job, kind)), None)


def _set_condition(status: Object, kind: str, is_met: bool, reason: str | None, message: str | None) -> None:
    if condition_of({"status": status}, kind).get("status") != str(is_met):
        status["conditions"] = with_condition(
            status["conditions"], kind, is_met, reason=reason, message=message, lastProbeTime=stamp()
        )


def _time_left(spec: Object, status: Object) -> float | None:
    if "activeDeadlineSeconds" not in spec or spec["suspend"]:
        return None
    return max(float(spec["activeDeadlineSeconds"] - age_of(status["startTime"])), 0.0)


def _verdict(spec: Object, status: Object, active: list[Object]) -> Object | None:
    restarts = sum(
        each["restartCount"] for pod in active for each in pod["status"].get("containerStatuses", ())
    )
    if status["failed"] > spec["backoffLimit"] or restarts >= max(spec["backoffLimit"], 1):
        parts = "FailureTarget", "BackoffLimitExceeded", "Job has reached the specified backoff limit"
    elif _time_left(spec, status) == 0:
        parts = "FailureTarget", "DeadlineExceeded", "Job was active longer than specified deadline"
    elif status["succeeded"] >= spec.get("completions", 1) and not active:
        parts = "SuccessCriteriaMet", "CompletionsReached", "Reached expected number of succeeded pods"
    else:
        return None
    return dict(zip(("type", "reason", "message"), parts, strict=True))


def _indexed(pod: Object, job: Object, index: int) -> Object:
    metadata, name, tag = pod["metadata"], f"{job['metadata']['name']}-{index}", {_INDEX: str(index)}
    variable = {
        "name": "JOB_COMPLETION_INDEX",
        "valueFrom": {"fieldRef": {"fieldPath": f"metadata.labels['{_INDEX}']"}},
    }

    def with_variable(container: Object) -> Object:
        given = container.get("env", [])
        return (
            container
            if any(each["name"] == variable["name"] for each in given)
            else container | {"env": [*given, variable]}
        )

    containers = {
        part: [*map(with_variable, pod["spec"].get(part, ()))] for part in ("containers", "initContainers")
    }
    tags = {field: (metadata[field] or {}) | tag for field in ("labels", "annotations")}
    return pod | {
        "metadata": metadata | tags | {"generateName": f"{name}-"},
        "spec": pod["spec"] | {"hostname": name} | containers,
    }
