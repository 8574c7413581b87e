"""The conditions of HorizontalPodAutoscalers."""

from __future__ import annotations

from informers.testing._infrastructure.controller import SimulatedController
from informers.testing._plain import Object, with_condition

# As the real controller does, it looks again after a while, since the target may be of any kind.
_WITH_TARGET, _WITHOUT_TARGET = 15.0, 0.2


class Autoscalers(SimulatedController):
    """Says what the real controller says on a cluster without metrics. It never scales."""

    kind = "HorizontalPodAutoscaler"
    real_names = ("horizontalpodautoscaling", "horizontal-pod-autoscaler-controller")

    def reconcile(self, subject: Object) -> float:
        target = subject["spec"]["scaleTargetRef"]
        group = target.get("apiVersion", "").rpartition("/")[0]
        is_found = self.objects.has_scale(
            group, target["kind"], subject["metadata"]["namespace"], target["name"]
        )
        conditions = with_condition(
            subject["status"].get("conditions"),
            "AbleToScale",
            is_found,
            reason="SucceededGetScale" if is_found else "FailedGetScale",
            message=f"{target['kind']} {target['name']} "
            + ("can be scaled" if is_found else "was not found, or has no scale"),
        )
        if is_found:
            conditions = with_condition(
                conditions,
                "ScalingActive",
                False,
                reason="FailedGetResourceMetric",
                message="there are no metrics",
            )
        self.objects.patch(subject, {"status": {"conditions": conditions}}, "status")
        return _WITH_TARGET if is_found else _WITHOUT_TARGET
