"""The status of PodDisruptionBudgets."""

from __future__ import annotations

from collections.abc import Iterator

from informers._selectors.labels import parse_labels
from informers.testing._clock import age_of
from informers.testing._infrastructure.controller import SimulatedController
from informers.testing._plain import Object, controller_of, holds, is_deleted, share_of, with_condition

_SCALED = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")
_EVICTION_TIMEOUT = 120.0


class Budgets(SimulatedController):
    kind = "PodDisruptionBudget"
    depends_on = ("Pod", *_SCALED)
    real_names = ("disruption", "disruption-controller")

    def affected_by(self, other: Object) -> Iterator[Object]:
        metadata = other["metadata"]
        for budget in self.objects.all(self.kind, metadata["namespace"]):
            selector = parse_labels(budget["spec"].get("selector"))
            if other["kind"] != "Pod" or selector.matches(metadata.get("labels")):
                yield budget

    def reconcile(self, subject: Object) -> float | None:
        spec, generation = subject["spec"], subject["metadata"]["generation"]
        pods = self.selected_pods(subject, spec["selector"]) if "selector" in spec else []
        least, most_down = spec.get("minAvailable"), spec.get("maxUnavailable")
        expected = desired = 0
        if isinstance(least, int):
            expected, desired = len(pods), least
        elif least is not None:
            desired = share_of(least, expected := self._scale(pods), round_up=True)
        elif most_down is not None:
            expected = self._scale(pods)
            desired = max(expected - share_of(most_down, expected, round_up=True), 0)
        # The server notes an eviction before it deletes the pod, which must not count as healthy in between.
        noted, living = (
            subject["status"].get("disruptedPods", {}),
            [pod for pod in pods if not is_deleted(pod)],
        )
        going = {
            name: noted[name]
            for pod in living
            if (name := pod["metadata"]["name"]) in noted and age_of(noted[name]) < _EVICTION_TIMEOUT
        }
        healthy = sum(holds(pod, "Ready") and pod["metadata"]["name"] not in going for pod in living)
        allowed = max(healthy - desired, 0) if expected else 0
        status = {
            "observedGeneration": generation,
            "expectedPods": expected,
            "desiredHealthy": desired,
            "currentHealthy": healthy,
            "disruptionsAllowed": allowed,
            "disruptedPods": dict.fromkeys(noted) | going if going else None,
            "conditions": with_condition(
                subject["status"].get("conditions"),
                "DisruptionAllowed",
                allowed > 0,
                reason="SufficientPods" if allowed else "InsufficientPods",
                message="",
                observedGeneration=generation,
            ),
        }
        self.objects.patch(subject, {"status": status}, "status")
        return _EVICTION_TIMEOUT if going else None

    def _scale(self, pods: list[Object]) -> int:
        """What the pods' workloads ask for. A pod whose controller has no replica count stands for itself."""
        workloads = (self._workload_of(pod) for pod in pods if controller_of(pod))
        return sum({each["metadata"]["uid"]: each["spec"].get("replicas", 1) for each in workloads}.values())

    def _workload_of(self, dependent: Object) -> Object:
        reference = controller_of(dependent)
        if (
            reference is None
            or reference["kind"] not in _SCALED
            or dependent["kind"] not in ("Pod", "ReplicaSet")
        ):
            return dependent
        owner = self.objects.get(reference["kind"], dependent["metadata"]["namespace"], reference["name"])
        if owner is None:
            return dependent
        return self._workload_of(owner) if dependent["kind"] == "Pod" else owner
