"""What a pod's status means."""

from __future__ import annotations

from typing import Any

from informers._conditions import status
from informers._conditions.verdict import MET, State, Verdict, first_unmet, unmet
from informers._objects.resource import Resource

POD = "", "Pod"
# Other controllers, such as a StatefulSet's, may bring a pod back under its name.
_GENERATE_NAMES = {"ReplicaSet", "ReplicationController", "DaemonSet", "Job"}
_MESSAGE = 160
_START_FAILURES = {"CreateContainerConfigError", "CreateContainerError"}
_PULL_FAILURES = {
    *("ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName"),
    *("ImageInspectError", "RegistryUnavailable", "SignatureValidationFailed"),
}


def finished(pod: Resource, *, leave_out: bool = False) -> Verdict | None:
    """For a pod that will never run again, whatever generation its status is for.

    Only readiness leaves one out. A failed Job's pods would otherwise pass as all completed.
    """
    if pod.status.phase not in ("Succeeded", "Failed"):
        return None
    reason = status.if_kept(_how_it_ended, pod) or f"its phase is {pod.status.phase}"
    controller = next((owner for owner in pod.metadata.owner_references if owner.controller), None)
    if controller is None:
        return status.hopeless(pod, f"{reason}, and nothing will replace it")
    state = State.REPLACED if leave_out else State.UNMET
    return Verdict(state, reason, is_finished=True, name_is_spent=controller.kind in _GENERATE_NAMES)


def ready(pod: Resource) -> Verdict:
    verdict = finished(pod, leave_out=True) or status.being_deleted(pod) or status.condition_is(pod, "Ready")
    problem = status.if_kept(_problem, pod) if verdict.state is State.UNMET and _is_live(pod) else None
    return unmet(problem) if problem else verdict


def completed(pod: Resource) -> Verdict:
    if pod.status.phase == "Succeeded":
        return MET
    return finished(pod) or unmet(status.if_kept(_why_not_completed, pod) or "it has not finished")


def crash_looping(pod: Resource, restarts: int) -> Verdict:
    def loops(container: Any) -> bool:
        # Between two back-offs it shows as terminated.
        terminated = container.state and container.state.terminated
        has_crashed = _waiting_for(container) == "CrashLoopBackOff" or (terminated and terminated.exit_code)
        return bool(has_crashed) and (container.restart_count or 0) >= restarts

    is_looping = pod.status.phase != "Succeeded" and any(loops(each) for _, each in _containers(pod))
    return first_unmet((is_looping, f"no container is crashing after {restarts} restarts"))


def image_pull_failed(pod: Resource) -> Verdict:
    has_failed = any(_waiting_for(container) in _PULL_FAILURES for _, container in _containers(pod))
    return first_unmet((has_failed, "no image has failed to pull"))


def cannot_start(pod: Resource) -> bool:
    """As for a Secret that is missing. The kubelet keeps trying."""
    return any(_waiting_for(container) in _START_FAILURES for _, container in _containers(pod))


def crashed_container(pod: Resource) -> tuple[str, bool] | None:
    """The name of one that has failed and is not ready, and whether that was in the run before this one."""
    for _, container in _containers(pod):
        for state, is_previous in ((container.state, False), (container.last_state, True)):
            if state and state.terminated and state.terminated.exit_code and not container.ready:
                return container.name, is_previous
    return None


def unschedulable(pod: Resource) -> Verdict:
    return status.condition_is(pod, "PodScheduled", "False", "Unschedulable")


def _waiting_for(container: Any) -> str | None:
    return container.state.waiting.reason if container.state and container.state.waiting else None


def _why_not_completed(pod: Resource) -> str:
    return "still running" if status.is_set(pod, "Ready") else ready(pod).reason


def _is_live(pod: Resource) -> bool:
    return not pod.metadata.deletion_timestamp and finished(pod) is None


def _containers(pod: Resource) -> list[tuple[str, Any]]:
    """Init containers first, as the others only wait for them."""
    first = [(f"init container {each.name}", each) for each in pod.status.init_container_statuses]
    return first + [(f"container {each.name}", each) for each in pod.status.container_statuses]


def _exit(terminated: Any) -> str:
    # The message may be the end of a log, which has the error last.
    message = " ".join((status.if_kept(lambda each: each.message, terminated) or "").split())
    said = f": {'...' * (len(message) > _MESSAGE)}{message[-_MESSAGE:]}" if message else ""
    return f"{terminated.reason or 'terminated'}, exit code {terminated.exit_code}{said}"


def _how_it_ended(pod: Resource) -> str:
    if pod.status.reason:
        return str(pod.status.reason) + (f" ({pod.status.message})" if pod.status.message else "")
    for label, container in _containers(pod):
        if container.state and (terminated := container.state.terminated) and terminated.exit_code:
            return f"{label}: {_exit(terminated)}"
    return "it has finished" if pod.status.phase == "Succeeded" else "it has failed"


def _problem(pod: Resource) -> str | None:
    scheduled = status.find_condition(pod, "PodScheduled")
    if scheduled is not None and scheduled.status == "False":
        return status.with_details("not scheduled", scheduled)
    problems = [f"{label}: {text}" for label, each in _containers(pod) if (text := _container_problem(each))]
    # One that is merely starting, or waiting for its turn, tells least.
    dull = ("PodInitializing", "ContainerCreating", "not ready")
    if problems:
        return min(problems, key=lambda text: text.endswith(dull))
    for gate in pod.spec.readiness_gates if pod.spec else ():
        if not status.is_set(pod, gate.condition_type):
            return f"readiness gate {gate.condition_type} is not True"
    if not pod.status.conditions:
        return "not started yet" if pod.spec and pod.spec.node_name else "not scheduled yet"
    return None


def _container_problem(container: Any) -> str | None:
    state, before = container.state, container.last_state and container.last_state.terminated
    if container.ready or not state:
        return None
    if state.terminated:
        return _exit(state.terminated) if state.terminated.exit_code else None
    if not state.waiting:
        return "running but not ready" + (f" (it restarted after {_exit(before)})" if before else "")
    if before and state.waiting.reason == "CrashLoopBackOff":
        return f"CrashLoopBackOff ({_exit(before)}, {container.restart_count or 0} restarts)"
    reason, message = state.waiting.reason or "waiting", state.waiting.message
    return f"{reason} ({message})" if message else str(reason)
