"""What a test can tell the simulated infrastructure."""

from __future__ import annotations

from collections.abc import Callable, Collection

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._client.kinds import BUILT_IN_KINDS
from informers._selectors.labels import LabelSelectorLike
from informers.testing._fault import Fault
from informers.testing._infrastructure.addresses import Ingresses, LoadBalancers
from informers.testing._infrastructure.autoscalers import Autoscalers
from informers.testing._infrastructure.budgets import Budgets
from informers.testing._infrastructure.controller import SimulatedController
from informers.testing._infrastructure.endpoints import ApiServices, EndpointSlices
from informers.testing._infrastructure.legacy_endpoints import Endpoints, LeftoverEndpoints
from informers.testing._infrastructure.volumes import Claims, Volumes
from informers.testing._object_rules import ObjectRules
from informers.testing._plain import Object

CONTROLLERS: dict[str, type[SimulatedController]] = {
    "APIService": ApiServices,
    "EndpointSlice": EndpointSlices,
    "Endpoints": Endpoints,
    "Ingress": Ingresses,
    "LeftoverEndpoints": LeftoverEndpoints,
    "PersistentVolume": Volumes,
    "PersistentVolumeClaim": Claims,
    "PodDisruptionBudget": Budgets,
    "Service": LoadBalancers,
}
"""By the kind that `hang` names."""
FOR_WORKLOADS: dict[str, type[SimulatedController]] = {Autoscalers.kind: Autoscalers}


class Infrastructure:
    """Holds back what `infrastructure=True` does, for chosen objects that exist and for those to come."""

    def __init__(self, kinds: Collection[str], on_change: Callable[[], object]) -> None:
        self._kinds = [kind for kind in BUILT_IN_KINDS if kind.name in kinds]
        self._rules = ObjectRules[str](on_change)

    def hang(
        self,
        resource: str,
        *,
        name: str | None = None,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        times: int | None = None,
    ) -> Fault:
        """Leave objects as they are: a Service without an address, a claim unbound, and so on.

        `resource` is what kubectl takes, such as "pvc". For "endpoints" and "endpointslices", the other
        arguments choose Services. `times` limits it to the first so many objects.
        """
        kind = next((each for each in self._kinds if each.answers_to(str(resource).lower())), None)
        if kind is None:
            known = ", ".join(sorted(each.type.plural for each in self._kinds))
            raise ConfigError(f"This cluster cannot hold back {quoted(resource)}, but only: {known}.")
        return self._rules.add(kind.name, name, namespace, label_selector, times)

    def clear(self) -> None:
        """Remove all rules."""
        self._rules.clear()

    def _holds(self, kind: str, subject: Object) -> bool:
        return self._rules.effect_on(subject, lambda effect: effect == kind) is not None
