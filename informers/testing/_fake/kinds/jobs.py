"""Jobs and CronJobs."""

from __future__ import annotations

import re
from typing import Any

from informers._base.names import dns_label, subdomain
from informers._schema.defaults import fill
from informers.testing._fake.errors import FieldErrors, bad_value, required
from informers.testing._fake.kinds.amounts import by_amount
from informers.testing._fake.kinds.metadata import immutable, negative
from informers.testing._fake.kinds.rules import Rules
from informers.testing._fake.kinds.schedules import schedule_problems
from informers.testing._fake.kinds.workloads import selection_problems, template_problems
from informers.testing._fake.storage import Storage
from informers.testing._plain import Object, value_at

JOB_UID_LABEL = "batch.kubernetes.io/controller-uid"


def _job_spec_problems(spec: Object, path: str) -> FieldErrors:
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


def _generated_selector_problems(spec: Object, uid: str) -> FieldErrors:
    labels = spec["template"]["metadata"]["labels"]
    for key in ("controller-uid", JOB_UID_LABEL):
        if labels[key] != uid:
            yield bad_value(f"spec.template.metadata.labels[{key}]", labels, f"must be '{uid}'")
    if not spec["selector"]["matchLabels"].items() <= {
        (key, labels[key]) for key in labels if key.endswith(("controller-uid", "job-name"))
    }:
        yield bad_value("spec.selector", spec["selector"], "`selector` not auto-generated")


def _unscheduled(template: Object) -> Object:
    """The part of a suspended Job's template that cannot change."""
    return {
        **template["spec"],
        **dict.fromkeys(("affinity", "nodeSelector", "tolerations", "schedulingGates")),
    }


class Jobs(Rules):
    has_status = has_generation = delete_orphans = True
    categories = ("all",)
    selectable = {"status.successful": "0"}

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

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        spec = new["spec"]
        yield from _job_spec_problems(spec, "spec")
        yield from selection_problems(spec.get("selector"), spec["template"])
        if spec["completionMode"] == "Indexed" and dns_label(host := f"{new['metadata'].get('name', 'a')}-0"):
            yield bad_value(
                "metadata.name", host[:-2], f"will not able to create pod with invalid DNS label: {host}"
            )
        if old is None and not spec["manualSelector"]:
            yield from _generated_selector_problems(spec, new["metadata"]["uid"])
        if old:
            yield from immutable(spec, old["spec"], "spec", "selector", "completionMode")
            is_unstarted = old["spec"]["suspend"] and "startTime" not in old["status"]
            part, before = (
                _unscheduled(each["spec"]["template"]) if is_unstarted else each["spec"]["template"]
                for each in (new, old)
            )
            yield from (
                [bad_value("spec.template", "...", "field is immutable")]
                if by_amount(part) != by_amount(before)
                else ()
            )
            if spec["completionMode"] != "Indexed" or spec.get("completions") != spec["parallelism"]:
                yield from immutable(spec, old["spec"], "spec", "completions")

    def status_problems(self, new: Object, old: Object) -> FieldErrors:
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
        if not re.fullmatch(
            r"(\d{1,9}(-\d{1,9})?(,|$))*", indexes := status.get("completedIndexes", ""), re.ASCII
        ):
            yield bad_value("status.completedIndexes", indexes, "must be numbers and ranges, as in 0,2-4")
        for counter in ("failed",) if old["spec"]["completionMode"] == "Indexed" else ("failed", "succeeded"):
            if status.get(counter, 0) < old["status"].get(counter, 0):
                yield bad_value(
                    f"status.{counter}", status.get(counter, 0), f"cannot decrease the {counter} counter"
                )

    def unknown_field(self, path: str) -> str:
        return f'field label "{path}" not supported for Job'

    def field_value(self, stored: Object, path: str) -> Any:
        return value_at(stored, "status.succeeded" if path == "status.successful" else path)


class CronJobs(Rules):
    has_status = has_generation = True
    categories = ("all",)

    @staticmethod
    def name_syntax(text: str) -> list[str]:
        return subdomain(text) + ["must be no more than 52 characters"] * (len(text) > 52)

    def problems(self, new: Object, old: Object | None) -> FieldErrors:
        yield from schedule_problems(new["spec"])
        yield from _job_spec_problems(new["spec"]["jobTemplate"]["spec"], "spec.jobTemplate.spec")
