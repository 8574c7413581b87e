"""Pod templates, and the kinds that keep pods running from one."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from informers._base.errors import SelectorError
from informers._base.names import dns_label
from informers._schema.defaults import TEMPLATE_GENERATION
from informers._selectors.labels import parse_labels
from informers.testing._fake.errors import FieldErrors, bad_value, not_allowed, not_among, required
from informers.testing._fake.kinds.amounts import by_amount
from informers.testing._fake.kinds.metadata import immutable, negative, selector_problems, tag_problems
from informers.testing._fake.kinds.pod_specs import pod_spec_problems
from informers.testing._fake.kinds.rules import Rules, Scaling
from informers.testing._fake.kinds.volumes import claim_problems
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object

_STATEFUL_SET_CHANGEABLE = (
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
)


def template_problems(template: Object, path: str) -> FieldErrors:
    yield from tag_problems(template["metadata"], path)
    yield from pod_spec_problems(template["spec"], f"{path}.spec")


def selection_problems(selector: Object | None, template: Object) -> FieldErrors:
    if selector is None:
        yield required("spec.selector")
    elif not selector:
        yield bad_value("spec.selector", selector, "empty selector is invalid")
    else:
        yield from selector_problems(selector, "spec.selector")
    labels = template["metadata"].get("labels")
    with contextlib.suppress(SelectorError):  # reported above
        if selector is None or not parse_labels(selector).matches(labels):
            yield bad_value(
                "spec.template.metadata.labels", labels, "`selector` does not match template `labels`"
            )


class Templates(Rules):
    has_generation = delete_returns_object = True

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        return template_problems(new["template"], "template")


class _Workloads(Rules):
    has_status = has_generation = True
    categories = ("all",)

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        yield from negative(spec, "spec", "replicas", "minReadySeconds", "revisionHistoryLimit")
        yield from selection_problems(spec["selector"], spec["template"])
        yield from template_problems(spec["template"], "spec.template")
        if (policy := spec["template"]["spec"]["restartPolicy"]) != "Always":
            yield not_among("spec.template.spec.restartPolicy", policy, ["Always"])
        if "activeDeadlineSeconds" in spec["template"]["spec"]:
            yield not_allowed(
                "spec.template.spec.activeDeadlineSeconds", "is not supported for pods that are replaced"
            )
        if old:
            yield from self._change_problems(spec, old["spec"])

    def status_problems(self, new: Object, old: Object) -> FieldErrors:
        status = new["status"]
        yield from negative(status, "status", *(field for field in status if isinstance(status[field], int)))
        for part, whole in (
            ("updatedReplicas", "replicas"),
            ("readyReplicas", "replicas"),
            ("availableReplicas", "replicas"),
            ("availableReplicas", "readyReplicas"),
        ):
            if status.get(part, 0) > status.get(whole, 0):
                yield bad_value(f"status.{part}", status[part], f"cannot be greater than status.{whole}")

    def _change_problems(self, spec: Object, old: Object) -> FieldErrors:
        return immutable(spec, old, "spec", "selector")


class ReplicaSets(_Workloads):
    scaling = Scaling()


class ReplicationControllers(ReplicaSets):
    delete_orphans = True
    selectable = {"status.replicas": "0"}

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        if "template" not in spec:
            return iter([required("spec.template")])
        selector = {"matchLabels": spec["selector"]} if "selector" in spec else None
        return super().problems({"spec": spec | {"selector": selector}}, None)


class Deployments(_Workloads):
    scaling = Scaling()
    fixed_by_status = ("labels",)

    def counted(self, value: Object) -> Any:
        return value["spec"], value["metadata"].get("annotations")

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from super().problems(new, old)
        spec = new["spec"]
        if spec["progressDeadlineSeconds"] <= spec.get("minReadySeconds", 0):
            yield bad_value(
                "spec.progressDeadlineSeconds",
                spec["progressDeadlineSeconds"],
                "must be greater than minReadySeconds",
            )
        if spec["strategy"]["type"] == "Recreate" and "rollingUpdate" in spec["strategy"]:
            yield not_allowed(
                "spec.strategy.rollingUpdate", "may not be specified when strategy `type` is 'Recreate'"
            )
        else:
            yield from _pace_problems(spec["strategy"], "spec.strategy.rollingUpdate")


def _pace_problems(strategy: Object, path: str) -> FieldErrors:
    pace = strategy["rollingUpdate"] if strategy["type"] == "RollingUpdate" else {}
    for field, value in pace.items():
        if not re.fullmatch(r"\d+%" if isinstance(value, str) else r"\d+", str(value), re.ASCII):
            yield bad_value(f"{path}.{field}", value, "must be a number from 0, or one followed by '%'")
        elif field == "maxUnavailable" and isinstance(value, str) and int(value[:-1]) > 100:
            yield bad_value(f"{path}.{field}", value, "must not be greater than 100%")
    if pace and all(value in (0, "0%") for value in pace.values()):
        yield bad_value(f"{path}.maxUnavailable", pace["maxUnavailable"], "may not be 0 when `maxSurge` is 0")


class StatefulSets(_Workloads):
    name_syntax = staticmethod(dns_label)
    scaling = Scaling()

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        claims = [claim["metadata"].get("name", "") for claim in spec.get("volumeClaimTemplates", ())]
        pod = spec["template"]["spec"]
        volumes = [volume for volume in pod.get("volumes", ()) if volume["name"] not in claims]
        pod = pod | {"volumes": volumes + [{"name": name} for name in claims]}
        yield from super().problems({"spec": spec | {"template": spec["template"] | {"spec": pod}}}, old)
        yield from negative(
            spec["updateStrategy"].get("rollingUpdate", {}), "spec.updateStrategy.rollingUpdate", "partition"
        )

        if spec["updateStrategy"]["type"] == "OnDelete" and "rollingUpdate" in spec["updateStrategy"]:
            rule = "only allowed for updateStrategy 'RollingUpdate'"
            yield bad_value(
                "spec.updateStrategy.rollingUpdate", spec["updateStrategy"]["rollingUpdate"], rule
            )
        for index, claim in enumerate(spec.get("volumeClaimTemplates", ())):
            yield from claim_problems(claim["spec"], f"spec.volumeClaimTemplates[{index}].spec")

    def _change_problems(self, spec: Object, old: Object) -> FieldErrors:
        free = dict.fromkeys(_STATEFUL_SET_CHANGEABLE)
        if by_amount(spec | free) != by_amount(old | free):
            listed = ", ".join(map(repr, _STATEFUL_SET_CHANGEABLE))
            yield not_allowed(
                "spec", f"updates to statefulset spec for fields other than {listed} are forbidden"
            )


class DaemonSets(_Workloads):
    def fill_in(self, new: Object, storage: Storage) -> None:
        new["metadata"]["annotations"][TEMPLATE_GENERATION] = "1"

    def carry_over(self, new: Object, old: Object, storage: Storage) -> None:
        generation = int(old["metadata"]["annotations"][TEMPLATE_GENERATION])
        generation += new["spec"]["template"] != old["spec"]["template"]
        new["metadata"]["annotations"][TEMPLATE_GENERATION] = str(generation)

    def carry_over_status(self, new: Object, old: Object) -> None:
        new["metadata"]["annotations"][TEMPLATE_GENERATION] = old["metadata"]["annotations"][
            TEMPLATE_GENERATION
        ]

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from super().problems(new, old)
        strategy, path = new["spec"]["updateStrategy"], "spec.updateStrategy.rollingUpdate"
        yield from _pace_problems(strategy, path)
        if strategy["type"] == "RollingUpdate" and not {0, "0%"} & {*strategy["rollingUpdate"].values()}:
            yield bad_value(
                f"{path}.maxSurge",
                strategy["rollingUpdate"]["maxSurge"],
                "may not be set when maxUnavailable is non-zero",
            )
