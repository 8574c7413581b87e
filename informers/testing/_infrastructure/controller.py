"""What a simulated infrastructure controller is, and what it needs of a cluster."""

from __future__ import annotations

import abc
from collections.abc import Iterable
from typing import Protocol

from informers._selectors.labels import parse_labels
from informers.testing._plain import Object


class Objects(Protocol):
    """A cluster's objects by kind. A write to one that has changed since it was read fails."""

    def get(self, kind: str, namespace: str | None, name: str) -> Object | None: ...
    def all(self, kind: str, namespace: str | None = None) -> list[Object]: ...
    def has_scale(self, group: str, kind: str, namespace: str, name: str) -> bool: ...
    def create(self, body: Object) -> Object: ...
    def patch(self, current: Object, change: Object, part: str = "") -> Object: ...
    def delete(self, current: Object) -> None: ...


class SimulatedController(abc.ABC):
    kind: str
    """Of the objects that it reconciles."""
    depends_on: tuple[str, ...] = ()
    """The other kinds that it reads."""
    real_names: tuple[str, ...] = ()
    """Of the controller in kube-controller-manager that does the same."""

    def __init__(self, objects: Objects) -> None:
        self.objects = objects

    def affected_by(self, other: Object) -> Iterable[Object]:
        """What to reconcile when an object of another kind was, or now is, in this state."""
        return ()

    @abc.abstractmethod
    def reconcile(self, subject: Object) -> float | None:
        """Returns in how many seconds to look again, if it should."""

    def selected_pods(self, owner: Object, selector: Object) -> list[Object]:
        labels = parse_labels(selector)
        pods = self.objects.all("Pod", owner["metadata"]["namespace"])
        return [pod for pod in pods if labels.matches(pod["metadata"].get("labels"))]
