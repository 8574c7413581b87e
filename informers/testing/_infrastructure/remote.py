"""Runs the simulated infrastructure against a real server."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Collection, Iterable, Mapping

from informers._base.errors import ApiError, ConfigError, StoppedError, TransportError, UnknownResourceError
from informers._handlers.event import Event
from informers._queues.queue import WorkQueue
from informers._runtime.threads import daemon
from informers.testing._infrastructure.controller import SimulatedController
from informers.testing._infrastructure.infrastructure import Infrastructure
from informers.testing._plain import Object, merge_patch
from informers.testing._setup_client import MERGE_PATCH, SetupClient

_RETRY_AFTER = 0.2
# The server itself keeps their status, by dialling them.
_LEFT_TO_THE_SERVER = ("APIService",)


class _RemoteObjects:
    def __init__(self, setup_client: SetupClient) -> None:
        self._setup_client = setup_client
        self.informer = functools.cache(setup_client.factory.informer)

    def get(self, kind: str, namespace: str | None, name: str) -> Object | None:
        found = self.informer(kind).get(name, namespace=namespace) if name else None
        return None if found is None else found.to_dict()

    def all(self, kind: str, namespace: str | None = None) -> list[Object]:
        return [each.to_dict() for each in self.informer(kind).list(namespace=namespace)]

    def has_scale(self, group: str, kind: str, namespace: str, name: str) -> bool:
        try:
            found = self._setup_client.kind(f"{kind}.{group}".rstrip("."))
            self._setup_client.send("get", found, namespace, name, "scale")
        except (ApiError, ConfigError, UnknownResourceError):
            return False
        # The library also takes plurals and short names, and the real controller does not.
        return found.type.group == group and kind in (found.name, found.name.lower())

    def create(self, body: Object) -> Object:
        kind = self._setup_client.kind(body["kind"])
        return self._setup_client.send("create", kind, body["metadata"].get("namespace"), body=body)

    def patch(self, current: Object, change: Object, part: str = "") -> Object:
        if merge_patch(current, change) == merge_patch(current, {key: current.get(key) for key in change}):
            return current
        metadata = change.get("metadata", {}) | {"resourceVersion": current["metadata"]["resourceVersion"]}
        return self._send("patch", current, part, change | {"metadata": metadata}, MERGE_PATCH)

    def delete(self, current: Object) -> None:
        same = {"resourceVersion": current["metadata"]["resourceVersion"]}
        self._send("delete", current, "", {"preconditions": same}, "application/json")

    def _send(self, verb: str, current: Object, part: str, body: Object, content_type: str) -> Object:
        kind, metadata = self._setup_client.kind(current["kind"]), current["metadata"]
        address = kind, metadata.get("namespace"), metadata["name"], part
        return self._setup_client.send(verb, *address, body=body, content_type=content_type)


class RemoteInfrastructure:
    """It leaves out what one of the `real` controllers of kube-controller-manager does."""

    def __init__(
        self,
        setup_client: SetupClient,
        simulated: Mapping[str, type[SimulatedController]],
        real: Collection[str],
    ) -> None:
        self._objects = _RemoteObjects(setup_client)
        self._controllers = {
            name: controller(self._objects)
            for name, controller in simulated.items()
            if name not in _LEFT_TO_THE_SERVER and not _is_running(controller.real_names, real)
        }
        self.infrastructure = Infrastructure(self._controllers, self._look_at_all)
        self._queue = WorkQueue[tuple[str, str | None, str]]()
        for name, controller in self._controllers.items():
            for kind in (controller.kind, *controller.depends_on):
                self._objects.informer(kind).add_handler(on_event=functools.partial(self._on_event, name))
        setup_client.factory.wait_for_sync()
        self._thread = daemon(functools.partial(self._queue.run, self._reconcile), "infrastructure")
        self._thread.start()

    def close(self) -> None:
        self._queue.close()
        self._thread.join()

    def _on_event(self, name: str, event: Event) -> None:
        controller = self._controllers[name]
        with contextlib.suppress(StoppedError):
            for state in (each.to_dict() for each in (event.old, event.object) if each is not None):
                self._add(
                    name, [state] if state["kind"] == controller.kind else controller.affected_by(state)
                )

    def _look_at_all(self) -> None:
        with contextlib.suppress(StoppedError):
            for name, controller in self._controllers.items():
                self._add(name, self._objects.all(controller.kind))

    def _add(self, name: str, subjects: Iterable[Object]) -> None:
        for each in subjects:
            self._queue.add((name, each["metadata"].get("namespace"), each["metadata"]["name"]))

    def _reconcile(self, key: tuple[str, str | None, str]) -> float | None:
        controller = self._controllers[key[0]]
        subject = self._objects.get(controller.kind, *key[1:])
        try:
            if subject and not self.infrastructure._holds(key[0], subject):
                return controller.reconcile(subject)
        except (ApiError, TransportError):  # mostly a conflict, as the caches are a moment behind
            return _RETRY_AFTER
        return None


def _is_running(names: tuple[str, ...], real: Collection[str]) -> bool:
    is_off = any(f"-{name}" in real for name in names)
    return not is_off and any(name in real or "*" in real for name in names)
