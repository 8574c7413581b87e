"""The life of an object of each kind: defaults, owners, versions, generations, and how it goes."""

import json

import pytest

from informers._client.resource_type import version_path
from informers.testing._fake.registry import BUILT_IN
from informers.testing._plain import merge_patch
from tests.differential.samples import SAMPLES, sample
from tests.differential.twins import APPLY, named
from tests.support.cluster import unique

NAMES = [each["metadata"]["name"] for each in SAMPLES]
_TYPES = {name: served.kind.type for name, served in BUILT_IN.items()}
# The fake's controllers act on these, and this real server runs none.
_CLEANED_UP = (
    "Job",
    "Namespace",
    "PersistentVolume",
    "PersistentVolumeClaim",
    "ReplicationController",
    "VolumeAttributesClass",
)


def placed(twins, name):
    """A sample under a name that is free, with the paths of its collection and of itself."""
    body = json.loads(json.dumps(sample(name)).replace("NAMESPACE", twins.namespace))
    known, api = _TYPES.get(body["kind"]), version_path(body["apiVersion"])
    plural = known.plural if known else f"{body['kind'].lower()}s"
    collection = twins.path(plural, api=api)
    if body["kind"] == "Region" or (known and not known.namespaced):
        collection, body["metadata"]["name"] = f"{api}/{plural}", unique(name)
    return body, collection, f"{collection}/{body['metadata']['name']}"


def test_every_built_in_kind_has_a_sample():
    assert _TYPES.keys() - {each["kind"] for each in SAMPLES} == {"APIService", "CustomResourceDefinition"}


@pytest.mark.parametrize("name", NAMES)
def test_names_apply_and_life(twins, name):
    compare_names(twins, name)
    # The real API server writes the status of a FlowSchema itself, at a moment of its own.
    if name != "flow":
        compare_apply(twins, name)
        compare_life(twins, name)


def compare_life(twins, name):
    body, collection, path = placed(twins, name)
    selector = {"fieldSelector": f"metadata.name={body['metadata']['name']}"}
    created = twins.post(collection, body)
    twins.post(collection, body, expect=409)
    twins.get(collection, **selector)
    labelled = twins.patch(path, {"metadata": {"labels": {"a": "1"}}})
    assert twins.patch(path, {}).version == labelled.version
    twins.patch(path, {"metadata": {"annotations": {"a": "1"}}})
    twins.patch(path, {"metadata": {"finalizers": ["plain"]}}, expect=None, dryRun="All")
    twins.patch(
        f"{path}/status", {"metadata": {"labels": {"b": "1"}, "annotations": {"b": "1"}}}, expect=None
    )
    twins.put(path, body, expect=None)
    twins.put(
        f"{path}x", body | {"metadata": {"name": f"{body['metadata']['name']}x"}}, expect=None, dryRun="All"
    )
    twins.delete(path, {"dryRun": ["All"]})
    last = twins.patch(path, {"metadata": {"labels": {"last": "1"}}})
    is_last = lambda event: event["object"]["metadata"]["resourceVersion"] == last.version  # noqa: E731
    twins.watch(collection, is_last, resourceVersion=created.version, **selector)
    twins.delete(path, {"gracePeriodSeconds": 0})
    if body["kind"] not in _CLEANED_UP:
        twins.watch(
            collection, named(body["metadata"]["name"], "DELETED"), resourceVersion=last.version, **selector
        )
        twins.get(path, expect=404)


def compare_apply(twins, name):
    body, collection, _ = placed(twins, name)
    body["metadata"]["name"] += "-2"
    path = f"{collection}/{body['metadata']['name']}"
    twins.patch(path, body, APPLY, expect=201, fieldManager="one")
    twins.patch(path, body, APPLY, fieldManager="two", expect=None, compare="details")


def compare_names(twins, name):
    body, collection, _ = placed(twins, name)
    if body["kind"] != "Service":  # a dry run gives the real one an address that it does not hold
        for odd in ("a.b", "A", "a:b", "1a", "a" * 64, "a/b"):
            twins.post(
                collection, body | {"metadata": {"name": odd}}, expect=None, compare="status", dryRun="All"
            )


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("validator", {"webhooks": [{"name": "a", "timeoutSeconds": 31, "rules": [{}]}]}),
        ("mutator", {"webhooks": [sample("mutator")["webhooks"][0] | {"sideEffects": "Some"}]}),
        ("admission-policy", {"spec": None}),
        ("policy-binding", {"spec": None}),
        ("flow", {"spec": None}),
        ("level", {"spec": {"limited": None}}),
        ("runtime", {"handler": "Not a label"}),
        ("attributes", {"driverName": None, "parameters": None}),
        ("budget", {"spec": {"minAvailable": "half"}}),
    ],
)
def test_mistakes_in_what_charts_install(twins, name, change):
    body, collection, _ = placed(twins, name)
    twins.post(collection, merge_patch(body, change), expect=422)


@pytest.mark.parametrize(
    ("name", "change"),
    [
        ("runtime", {"handler": "other"}),
        ("driver", {"spec": {"attachRequired": True}}),
        ("capacity", {"storageClassName": "slow"}),
        ("attachment", {"spec": {"nodeName": "b"}}),
        ("attributes", {"parameters": {"iops": "1"}}),
        ("device-claim", {"spec": {"devices": None}}),
        ("device-template", {"spec": {"spec": None}}),
    ],
)
def test_immutable_fields_of_what_charts_install(twins, name, change):
    body, collection, path = placed(twins, name)
    twins.post(collection, body)
    twins.patch(path, change, expect=422)


def test_a_flow_schema_gets_its_defaults(twins):
    body, collection, _ = placed(twins, "flow")
    assert twins.post(collection, body)["spec"]["matchingPrecedence"] == 1000


def test_a_pod_takes_on_its_runtime_class(twins):
    body, collection, _ = placed(twins, "runtime")
    twins.post(collection, body)
    pod = merge_patch(sample("pod"), {"spec": {"runtimeClassName": body["metadata"]["name"]}})
    assert twins.post(twins.path("pods"), pod)["spec"]["overhead"] == {"cpu": "250m"}
    twins.post(
        twins.path("pods"), merge_patch(pod, {"spec": {"nodeSelector": {"sandbox": "no"}}}), expect=403
    )


def test_a_privileged_container_is_taken(twins):
    container = {"name": "main", "image": "driver:1", "securityContext": {"privileged": True}}
    twins.post(twins.path("pods"), {"metadata": {"name": "a"}, "spec": {"containers": [container]}})


def test_quantities_are_rewritten(twins):
    spelt = [
        f"{number}{unit}"
        for number in ("1", "1000", "1024", "0.5", "1.5", "2048", "0.001", "12.345", "1500")
        for unit in ("", "m", "k", "G", "Ki", "Mi", "e3", "e-2", "E2", "u")
    ]
    body = {
        "metadata": {"name": "a"},
        "spec": {"scaleTargetRef": {"kind": "K", "name": "n", "apiVersion": "g/v"}, "maxReplicas": 1},
    }
    body["spec"]["metrics"] = [
        {
            "type": "Pods",
            "pods": {"metric": {"name": "m"}, "target": {"type": "AverageValue", "averageValue": text}},
        }
        for text in spelt
    ]
    twins.post(twins.path("horizontalpodautoscalers", api="/apis/autoscaling/v2"), body)
