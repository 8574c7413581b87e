"""The subresources that have a type of their own: a workload's scale, and a pod's binding."""

from __future__ import annotations

from informers._objects.identity import key_of
from informers._schema.decoding import Decoder, Undecodable
from informers._schema.model import Schema, built_in
from informers._selectors.labels import parse_labels
from informers.testing._fake.bodies import parse_object
from informers.testing._fake.errors import StatusError, Subject, bad_request, required, unsupported
from informers.testing._fake.kinds.metadata import negative
from informers.testing._fake.kinds.rules import Rules, Scaling
from informers.testing._fake.messages import Request
from informers.testing._fake.options import APPLY
from informers.testing._fake.patches.owners import Manager
from informers.testing._fake.patching import patched
from informers.testing._fake.storage import Storage
from informers.testing._fake.writes import Writer
from informers.testing._plain import Object, merge_patch, nested, value_at, with_condition

_SHARED_METADATA = ("name", "namespace", "uid", "resourceVersion", "creationTimestamp")


def decoded(body: Object, schema: Schema) -> Object:
    try:
        value: Object = Decoder().decode(body, schema)
    except Undecodable as error:
        raise bad_request(str(error)) from None
    return value


def scale_of(owner: Object, scaling: Scaling) -> Object:
    selector = value_at(owner, scaling.selector) if scaling.selector else None
    scale = {
        "kind": "Scale",
        "apiVersion": "autoscaling/v1",
        "metadata": {field: owner["metadata"].get(field) for field in _SHARED_METADATA},
        "spec": {"replicas": value_at(owner, scaling.wanted)},
        "status": {
            "replicas": value_at(owner, scaling.present),
            "selector": selector if isinstance(selector, str) else str(parse_labels(selector)),
        },
    }
    return decoded(scale, built_in("autoscaling.v1.Scale"))


def read_scale(owner: Object, scaling: Scaling) -> Object:
    if value_at(owner, scaling.wanted) is None:
        cause = f'the spec replicas field ".{scaling.wanted}" does not exist'
        raise StatusError(
            500, "InternalError", f"Internal error occurred: {cause}", {"causes": [{"message": cause}]}
        )
    return scale_of(owner, scaling)


def write_scale(writer: Writer, name: str, request: Request, scaling: Scaling) -> Object:
    if request.content_type == APPLY:
        raise unsupported("server-side apply to /scale", "Send a merge patch, or apply the whole object.")
    old, schema = writer.get(name), built_in("autoscaling.v1.Scale")
    is_patch = request.method == "PATCH"
    scale = decoded(
        patched(scale_of(old, scaling), request, schema) if is_patch else parse_object(request, schema),
        schema,
    )
    Subject("autoscaling", "Scale", name).check(negative(scale["spec"], "spec", "replicas"))
    change = nested(scaling.wanted, scale["spec"].get("replicas", 0))
    change["metadata"] = {"name": None} | {
        field: scale["metadata"][field] for field in ("name", "resourceVersion") if field in scale["metadata"]
    }
    new = writer.read(merge_patch(old, change), name)
    _pass_ownership(writer, old, new, scaling.wanted)
    return scale_of(writer.update(old, new), scaling)


def _pass_ownership(writer: Writer, old: Object, new: Object, path: str) -> None:
    """The real server goes by the Scale alone. There 0 is absent, and with no owner nobody is followed."""
    owners, field = (
        writer.owners(old["metadata"].get("managedFields", [])),
        {tuple(f"f:{step}" for step in path.split("."))},
    )
    if value_at(old, path) != value_at(new, path) and field <= owners.all_fields():
        owners.release(field)
        if value_at(new, path):
            scaler = Manager("Update", writer.options.manager, writer.served.api_version, "scale")
            owners.claim(scaler, field, scaler.api_version, is_news=False)
    owners.write_into(new)


def bind(storage: Storage, pod: Object, node: str, *, dry_run: bool = False) -> None:
    metadata, name = pod["metadata"], pod["metadata"]["name"]
    subject = Subject("", "pods/binding", name)
    if not node:
        raise Subject("", "Binding", name).invalid([required("target.name")])
    if "deletionTimestamp" in metadata:
        raise subject.conflict(f"pod {name} is being deleted, cannot be assigned to a host")
    if "nodeName" in pod["spec"]:
        raise subject.conflict(f'pod {name} is already assigned to node "{pod["spec"]["nodeName"]}"')
    if "schedulingGates" in pod["spec"]:
        raise subject.conflict(f"pod {name} has non-empty .spec.schedulingGates")
    conditions = with_condition(pod["status"].get("conditions"), "PodScheduled", True, lastProbeTime=None)
    bound = pod | {
        "metadata": dict(metadata),
        "spec": pod["spec"] | {"nodeName": node},
        "status": pod["status"] | {"conditions": conditions},
    }
    if not dry_run:
        storage.write("pods", key_of(metadata["namespace"], name), bound)


def subresources_of(rules: Rules) -> list[str]:
    return sorted(
        [*["scale"] * bool(rules.scaling), *["status"] * rules.has_status, *rules.other_subresources]
    )
