"""The checks on a write that depend on the cluster's options."""

from __future__ import annotations

from informers._schema.model import custom
from informers.testing._fake.cel_loading import validator_for
from informers.testing._fake.errors import unsupported
from informers.testing._fake.kinds.definitions import DEFINITIONS, schemas_of
from informers.testing._fake.served import ServedResource
from informers.testing._plain import Object


def check_cel_rules(served: ServedResource, new: Object) -> None:
    for path, schema in schemas_of(new) if served.resource == DEFINITIONS else ():
        if validator := validator_for(custom(schema or {}), path):
            served.kind_subject(new["metadata"]["name"]).check(validator.rule_problems(path))


def refuse_unsimulated_jobs(served: ServedResource, new: Object) -> None:
    for field in ("successPolicy", "backoffLimitPerIndex") if served.resource == "jobs.batch" else ():
        if field in new["spec"]:
            raise unsupported(f"spec.{field} of a Job", "Use ControlPlane(workloads=True).")


def refuse_device_claims(served: ServedResource, new: Object) -> None:
    """No device is ever allocated, so it is unknown whether a real scheduler would place such a pod."""
    if served.resource == "pods" and "resourceClaims" in new["spec"]:
        raise unsupported(
            "scheduling a pod that has spec.resourceClaims",
            "Leave them out, or use a cluster that has their driver.",
        )
