"""The Events that a scheduler and a kubelet record about a pod."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Literal, NamedTuple

from informers.testing._events import event_about
from informers.testing._nodes.configuration import Configuration
from informers.testing._nodes.pod_status import has_started
from informers.testing._plain import Object, containers_of, is_deleted, statuses_of


class Note(NamedTuple):
    type: Literal["Normal", "Warning"]
    reason: str
    message: str
    field_path: str = ""

    def event(self, pod: Object) -> Object:
        node = pod["spec"].get("nodeName")
        event = event_about(
            pod, self.type, self.reason, self.message, "kubelet" if node else "default-scheduler"
        )
        if node:
            event["source"]["host"] = event["reportingInstance"] = node
        if self.field_path:
            event["involvedObject"]["fieldPath"] = self.field_path
        return event


def scheduled(pod: Object, node: str) -> Note:
    metadata = pod["metadata"]
    return Note(
        "Normal", "Scheduled", f"Successfully assigned {metadata['namespace']}/{metadata['name']} to {node}"
    )


def kubelet_notes(pod: Object, status: Object, configuration: Configuration) -> Iterator[Note]:
    """All that `status` stands for, also what has been recorded before."""
    if not has_started(pod) and not is_deleted(pod):
        yield from (Note("Warning", "FailedMount", why) for why in configuration.mount_failures())
        if names := ", ".join(configuration.missing_pull_secrets()):
            why = (
                f"Unable to retrieve some image pull secrets ({names}); "
                "attempting to pull the image may not succeed."
            )
            yield Note("Warning", "FailedToRetrieveImagePullSecret", why)
    statuses = statuses_of(pod["status"] if is_deleted(pod) else status)
    for container in containers_of(pod):
        name, field = (
            container["name"],
            "containers" if container in pod["spec"]["containers"] else "initContainers",
        )
        if name not in statuses:
            continue
        if not is_deleted(pod):
            notes = _container_notes(pod, container, statuses[name])
            yield from (note._replace(field_path=f"spec.{field}{{{name}}}") for note in notes)
        elif "running" in statuses[name].get("state", ()):
            yield Note("Normal", "Killing", f"Stopping container {name}", f"spec.{field}{{{name}}}")


def _container_notes(pod: Object, container: Object, status: Object) -> Iterator[Note]:
    name, image, waiting = container["name"], container["image"], status["state"].get("waiting", {})
    reason = waiting.get("reason")
    if reason in ("ContainerCreating", "PodInitializing"):
        return
    if reason == "ImagePullBackOff":
        yield Note("Normal", "BackOff", waiting["message"])
        yield Note("Warning", "Failed", f"Error: {reason}")
        return
    if reason == "ErrImagePull" or container.get("imagePullPolicy") == "Always":
        yield Note("Normal", "Pulling", f'Pulling image "{image}"')
        if reason == "ErrImagePull":
            yield Note("Warning", "Failed", f'Failed to pull image "{image}": not found')
            yield Note("Warning", "Failed", f"Error: {reason}")
            return
        yield Note("Normal", "Pulled", f'Successfully pulled image "{image}"')
    else:
        yield Note("Normal", "Pulled", f'Container image "{image}" already present on machine')
    if reason == "CreateContainerConfigError":
        yield Note("Warning", "Failed", f"Error: {waiting['message']}")
        return
    yield Note("Normal", "Created", f"Created container: {name}")
    yield Note("Normal", "Started", f"Started container {name}")
    if reason == "CrashLoopBackOff":
        where = "{name}_{namespace}({uid})".format_map(pod["metadata"])
        yield Note("Warning", "BackOff", f"Back-off restarting failed container {name} in pod {where}")
