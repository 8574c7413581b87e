"""The kinds that hold a pod template."""

from __future__ import annotations

import contextlib
import re
from typing import Any

from informers._base.errors import SelectorError
from informers._selectors.labels import parse_labels
from informers.testing._fake.kinds.defaults import TEMPLATE_GENERATION, fill
from informers.testing._fake.kinds.metadata import immutable, negative, selector_problems, tag_problems
from informers.testing._fake.kinds.names import dns_label, subdomain
from informers.testing._fake.kinds.pod_specs import pod_spec_problems
from informers.testing._fake.kinds.rules import Rules, Scaling, value_at
from informers.testing._fake.messages import Object
from informers.testing._fake.refusals import Problems, bad_value, not_allowed, not_among, required
from informers.testing._fake.storage import Storage

JOB_UID_LABEL = "batch.kubernetes.io/controller-uid"

_STATEFUL_SET_CHANGEABLE = (
    "replicas",
    "ordinals",
    "template",
    "updateStrategy",
    "revisionHistoryLimit",
    "persistentVolumeClaimRetentionPolicy",
    "minReadySeconds",
)
_SCHEDULE = re.compile(
    r"@(yearly|annually|monthly|weekly|daily|midnight|hourly|every \S+)|\s*([\w*?,/-]+\s+){4}[\w*?,/-]+\s*"
)


def template_problems(template: Object, path: str) -> Problems:
    yield from tag_problems(template["metadata"], path)
    yield from pod_spec_problems(template["spec"], f"{path}.spec")


def _selection_problems(selector: Object | None, template: Object) -> Problems:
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

    def problems(self, new: Object, old: Object | None) -> Problems:
        return template_problems(new["template"], "template")


class _Workloads(Rules):
    has_status = has_generation = True
    categories = ("all",)

    def problems(self, new: Object, old: Object | None) -> Problems:
        spec = new["spec"]
        yield from negative(spec, "spec", "replicas", "minReadySeconds", "revisionHistoryLimit")
        yield from _selection_problems(spec["selector"], spec["template"])
        yield from template_problems(spec["template"], "spec.template")
        if (policy := spec["template"]["spec"]["restartPolicy"]) != "Always":
            yield not_among("spec.template.spec.restartPolicy", policy, ["Always"])
        if old:
            yield from self._change_problems(spec, old["spec"])

    def status_problems(self, new: Object, old: Object) -> Problems:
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

    def _change_problems(self, spec: Object, old: Object) -> Problems:
        return immutable(spec, old, "spec", "selector")


class ReplicaSets(_Workloads):
    scaling = Scaling()


class ReplicationControllers(ReplicaSets):
    delete_orphans = True
    selectable = {"status.replicas": "0"}
    unknown_field = "field label not supported: {}"

    def problems(self, new: Object, old: Object | None) -> Problems:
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

    def problems(self, new: Object, old: Object | None) -> Problems:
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


def _pace_problems(strategy: Object, path: str) -> Problems:
    pace = strategy.get("rollingUpdate", {})
    for field, value in pace.items():
        if not re.fullmatch(r"\d+%" if isinstance(value, str) else r"\d+", str(value), re.ASCII):
            yield bad_value(f"{path}.{field}", value, "must be a number from 0, or one followed by '%'")
    if pace and all(value in (0, "0%") for value in pace.values()):
        yield bad_value(f"{path}.maxUnavailable", pace["maxUnavailable"], "may not be 0 when `maxSurge` is 0")


class StatefulSets(_Workloads):
    name_syntax = staticmethod(dns_label)
    scaling = Scaling()

    def problems(self, new: Object, old: Object | None) -> Problems:
        spec = new["spec"]
        claims = [claim["metadata"].get("name", "") for claim in spec.get("volumeClaimTemplates", ())]
        pod = spec["template"]["spec"]
        volumes = [volume for volume in pod.get("volumes", ()) if volume["name"] not in claims]
        pod = pod | {"volumes": volumes + [{"name": name} for name in claims]}
        yield from super().problems({"spec": spec | {"template": spec["template"] | {"spec": pod}}}, old)
        yield from negative(
            spec["updateStrategy"].get("rollingUpdate", {}), "spec.updateStrategy.rollingUpdate", "partition"
        )

    def _change_problems(self, spec: Object, old: Object) -> Problems:
        free = dict.fromkeys(_STATEFUL_SET_CHANGEABLE)
        if spec | free != old | free:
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

    def problems(self, new: Object, old: Object | None) -> Problems:
        yield from super().problems(new, old)
        yield from _pace_problems(new["spec"]["updateStrategy"], "spec.updateStrategy.rollingUpdate")


def _job_spec_problems(spec: Object, path: str) -> Problems:
    yield from negative(
        spec,
        path,
        "parallelism",
        "completions",
        "activeDeadlineSeconds",
        "backoffLimit",
        "ttlSecondsAfterFinished",
    )
    if spec.get("completionMode") == "Indexed" and "completions" not in spec:
        yield required(f"{path}.completions", "when completion mode is Indexed")
    yield from template_problems(spec["template"], f"{path}.template")
    if spec["template"]["spec"]["restartPolicy"] == "Always":
        yield required(f"{path}.template.spec.restartPolicy", 'valid values: "OnFailure", "Never"')


class Jobs(Rules):
    has_status = has_generation = delete_orphans = True
    categories = ("all",)
    selectable = {"status.successful": "0"}
    unknown_field = 'field label "{}" not supported for Job'

    def fill_in(self, new: Object, storage: Storage) -> None:
        spec, metadata = new["spec"], new["metadata"]
        if not spec["manualSelector"]:
            labels = spec["template"]["metadata"].setdefault("labels", {})
            own = {"job-name": metadata.get("name", ""), "controller-uid": metadata["uid"]}
            inherits = metadata.get("labels", {}) == labels
            fill(labels, **own, **{f"batch.kubernetes.io/{key}": value for key, value in own.items()})
            spec.setdefault("selector", {}).setdefault("matchLabels", {}).setdefault(
                JOB_UID_LABEL, metadata["uid"]
            )
            if inherits:
                metadata["labels"] = dict(labels)

    def problems(self, new: Object, old: Object | None) -> Problems:
        spec = new["spec"]
        yield from _job_spec_problems(spec, "spec")
        yield from _selection_problems(spec.get("selector"), spec["template"])
        if old:
            has_started = not old["spec"]["suspend"] or "startTime" in old["status"]
            yield from immutable(
                spec, old["spec"], "spec", "selector", "completionMode", *["template"] * has_started
            )
            if spec["completionMode"] != "Indexed" or spec.get("completions") != spec["parallelism"]:
                yield from immutable(spec, old["spec"], "spec", "completions")

    def status_problems(self, new: Object, old: Object) -> Problems:
        status = new["status"]
        holds = {each["type"] for each in status.get("conditions", ()) if each["status"] == "True"}
        for final, interim in (("Complete", "SuccessCriteriaMet"), ("Failed", "FailureTarget")):
            if final in holds and interim not in holds:
                rule = f"cannot set {final}=True condition without the {interim}=true condition"
                yield bad_value("status.conditions", status["conditions"], rule)
        if "Complete" in holds and "completionTime" not in status:
            yield required("status.completionTime", "completionTime is required for Complete jobs")
        if "Complete" not in holds and "completionTime" in status:
            yield bad_value(
                "status.completionTime",
                status["completionTime"],
                "cannot set completionTime when there is no Complete=True condition",
            )
        if holds & {"Complete", "Failed"}:
            if "startTime" not in status:
                yield required("status.startTime", "startTime is required for finished job")
            if status.get("active"):
                yield bad_value("status.active", status["active"], "active>0 is invalid for finished job")
        if status.get("ready", 0) > status.get("active", 0):
            yield bad_value("status.ready", status["ready"], "cannot set more ready pods than active")
        for counter in ("failed", "succeeded"):
            if status.get(counter, 0) < old["status"].get(counter, 0):
                yield bad_value(
                    f"status.{counter}", status.get(counter, 0), f"cannot decrease the {counter} counter"
                )

    def field_value(self, stored: Object, path: str) -> Any:
        return value_at(stored, "status.succeeded" if path == "status.successful" else path)


class CronJobs(Rules):
    has_status = has_generation = True
    categories = ("all",)

    @staticmethod
    def name_syntax(text: str) -> list[str]:
        return subdomain(text) + ["must be no more than 52 characters"] * (len(text) > 52)

    def problems(self, new: Object, old: Object | None) -> Problems:
        schedule = new["spec"]["schedule"]
        if not schedule:
            yield required("spec.schedule")
        elif not _SCHEDULE.fullmatch(schedule):
            yield bad_value("spec.schedule", schedule, "expected exactly 5 fields")
        yield from _job_spec_problems(new["spec"]["jobTemplate"]["spec"], "spec.jobTemplate.spec")
