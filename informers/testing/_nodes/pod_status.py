"""The next status that a kubelet reports for a pod on its node."""

from __future__ import annotations

from informers.testing._clock import stamp
from informers.testing._nodes.configuration import Configuration
from informers.testing._nodes.kubelet import KILLED, PodBehavior
from informers.testing._plain import (
    Object,
    containers_of,
    holds,
    is_deleted,
    owners_of,
    statuses_of,
    with_condition,
)

FINAL_PHASES = ("Succeeded", "Failed")

# A crash loop stops counting here, which is past a Job's default backoffLimit. Else it would write for ever.
_MOST_RESTARTS = 10
# How much of its log can stand in for a container's termination message.
_MESSAGE_LINES, _MESSAGE_SIZE = 80, 2048


def next_status(
    pod: Object, behavior: PodBehavior, configuration: Configuration, address: str, node_address: str
) -> Object:
    """The fields to set. They may be those that the pod has already."""
    status, spec, has_sandbox = pod["status"], pod["spec"], has_started(pod)
    if is_deleted(pod):
        phase, containers = _stopped(pod)
    elif status.get("phase") == "Running":
        phase, containers = _running(pod, behavior)
    elif "containerStatuses" not in status or (
        not has_sandbox and (behavior.hangs_at == "pending" or any(configuration.mount_failures()))
    ):
        phase, containers = "Pending", [_container(pod, each, _starting(pod)) for each in containers_of(pod)]
    else:
        (phase, containers), has_sandbox = _started(pod, behavior, configuration), True
    first, main = containers[: -len(spec["containers"])], containers[-len(spec["containers"]) :]
    result = {
        "phase": phase,
        "conditions": _conditions(pod, phase, first, main, has_sandbox),
        "containerStatuses": main,
        **({"initContainerStatuses": first} if first else {}),
        "observedGeneration": pod["metadata"].get("generation"),
        "startTime": status.get("startTime") or stamp(),
        "hostIP": node_address,
        "hostIPs": [{"ip": node_address}],
    }
    if has_sandbox and "podIP" not in status:
        address = node_address if spec.get("hostNetwork") else address
        result |= {"podIP": address, "podIPs": [{"ip": address}]}
    return result


def has_started(pod: Object) -> bool:
    """Whether it has its volumes and its network, which come before any container."""
    return "podIP" in pod["status"] or pod["status"].get("phase") == "Running"


def _started(pod: Object, behavior: PodBehavior, configuration: Configuration) -> tuple[str, list[Object]]:
    """Each container starts unless something is in its way. An init container holds back all after it."""
    earlier, containers, is_held = statuses_of(pod["status"]), [], False
    for container in containers_of(pod):
        before = earlier.get(container["name"], {}).get("state") or _starting(pod)
        obstacle = "waiting" in before and (
            _pull_failure(container, before["waiting"], behavior)
            or _configuration_failure(container, configuration)
        )
        if is_held or obstacle:
            state = {"waiting": obstacle} if obstacle and not is_held else _starting(pod)
            containers.append(_container(pod, container, state))
            is_held = is_held or container not in pod["spec"]["containers"]
        else:
            containers.append(_at_work(pod, container, behavior))
    return "Pending" if any("waiting" in each["state"] for each in containers) else "Running", containers


def _pull_failure(container: Object, waiting: Object, behavior: PodBehavior) -> Object | None:
    if behavior.hangs_at != "image-pull" or behavior.image not in (None, container["image"]):
        return None
    image = container["image"]
    if waiting.get("reason") in ("ErrImagePull", "ImagePullBackOff"):
        return {"reason": "ImagePullBackOff", "message": f'Back-off pulling image "{image}"'}
    return {"reason": "ErrImagePull", "message": f'failed to pull image "{image}": not found'}


def _configuration_failure(container: Object, configuration: Configuration) -> Object | None:
    why = configuration.environment_failure(container) or configuration.root_failure(container)
    return {"reason": "CreateContainerConfigError", "message": why} if why else None


def _running(pod: Object, behavior: PodBehavior) -> tuple[str, list[Object]]:
    spec, code = pod["spec"], behavior.exit_code
    if code is None and behavior.hangs_at in (None, "image-pull") and _is_a_task(pod):
        code = 0
    if code is None:
        return "Running", [_at_work(pod, each, behavior) for each in containers_of(pod)]
    is_over = spec["restartPolicy"] == "Never" or (spec["restartPolicy"] == "OnFailure" and not code)
    first = [
        _container(pod, each, _exited(0), is_ready=True) if is_over else _at_work(pod, each, PodBehavior())
        for each in spec.get("initContainers", ())
    ]
    ends = [
        (each, _exited(code, behavior.reason, _last_words(each, behavior))) for each in spec["containers"]
    ]
    if is_over:
        return "Failed" if code else "Succeeded", first + [_container(pod, *end) for end in ends]
    return "Running", first + [_crashed(pod, *end) for end in ends]


def _stopped(pod: Object) -> tuple[str, list[Object]]:
    is_clean = pod["status"].get("phase") == "Running" and not _is_a_task(pod)
    state = _exited(0 if is_clean else KILLED)
    return "Succeeded" if is_clean else "Failed", [
        _container(pod, each, state) for each in containers_of(pod)
    ]


def _is_a_task(pod: Object) -> bool:
    """Whether it is meant to finish."""
    is_a_hook = "helm.sh/hook" in pod["metadata"].get("annotations", ())
    return (is_a_hook and pod["spec"]["restartPolicy"] != "Always") or any(
        owner["kind"] == "Job" for owner in owners_of(pod)
    )


def _starting(pod: Object) -> Object:
    return {
        "waiting": {"reason": "PodInitializing" if "initContainers" in pod["spec"] else "ContainerCreating"}
    }


def _exited(code: int, reason: str | None = None, message: str = "") -> Object:
    why = {
        "reason": reason or ("Error" if code else "Completed"),
        **({"message": message} if message else {}),
    }
    return {"terminated": {"exitCode": code, **why, "startedAt": stamp(), "finishedAt": stamp()}}


def _last_words(container: Object, behavior: PodBehavior) -> str:
    if behavior.message or container.get("terminationMessagePolicy") != "FallbackToLogsOnError":
        return behavior.message
    return "".join(behavior.logs.splitlines(keepends=True)[-_MESSAGE_LINES:])[-_MESSAGE_SIZE:]


def _at_work(pod: Object, container: Object, behavior: PodBehavior) -> Object:
    """Running, or for an init container that is no sidecar, done."""
    is_main = container in pod["spec"]["containers"]
    if not is_main and container.get("restartPolicy") != "Always":
        return _container(pod, container, _exited(0), is_ready=True)
    is_ready = not is_main or (behavior.exit_code is None and behavior.hangs_at not in ("unready", "pending"))
    return _container(pod, container, {"running": {"startedAt": stamp()}}, is_ready=is_ready)


def _crashed(pod: Object, container: Object, end: Object) -> Object:
    waiting = {"reason": "CrashLoopBackOff", "message": "back-off restarting failed container"}
    status = _container(pod, container, {"waiting": waiting})
    if status["restartCount"] < _MOST_RESTARTS or _timeless(status["lastState"]) != _timeless(end):
        status |= {"restartCount": status["restartCount"] + 1, "lastState": end}
    return status


def _timeless(state: Object) -> Object:
    return {key: value for key, value in state.get("terminated", {}).items() if not key.endswith("At")}


def _container(pod: Object, container: Object, state: Object, *, is_ready: bool = False) -> Object:
    """Its status. One that was running or had ended already keeps its times."""
    before = statuses_of(pod["status"]).get(container["name"], {})
    if "waiting" not in state and before.get("state", {}).keys() == state.keys():
        state = before["state"]
    return {
        "name": container["name"],
        "image": container["image"],
        "imageID": "",
        "state": state,
        "lastState": before.get("lastState", {}),
        "ready": is_ready,
        "started": "running" in state,
        "restartCount": before.get("restartCount", 0),
    }


def _conditions(
    pod: Object, phase: str, first: list[Object], main: list[Object], has_sandbox: bool
) -> list[Object]:
    unready = " ".join(each["name"] for each in main if not each["ready"])
    why: Object = {"reason": "ContainersNotReady", "message": f"containers with unready status: [{unready}]"}
    why = {"Succeeded": {"reason": "PodCompleted"}, "Failed": {"reason": "PodFailed"}}.get(phase, why)
    are_gates_open = all(holds(pod, gate["conditionType"]) for gate in pod["spec"].get("readinessGates", ()))
    conditions: list[Object] = pod["status"].get("conditions", [])
    for kind, is_met, why_not in (
        ("PodReadyToStartContainers", has_sandbox and phase not in FINAL_PHASES, {}),
        (
            "Initialized",
            not any("waiting" in each["state"] for each in first),
            {"reason": "ContainersNotInitialized"},
        ),
        ("Ready", not unready and are_gates_open, why if unready else {"reason": "ReadinessGatesNotReady"}),
        ("ContainersReady", not unready, why),
        ("PodScheduled", True, {}),
    ):
        conditions = with_condition(
            conditions, kind, is_met, lastProbeTime=None, **({} if is_met else why_not)
        )
    return conditions
