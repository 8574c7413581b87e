"""How objects read, and guarantee 7: they are read-only."""

import copy
import dataclasses
import json
import operator
import pickle
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import msgspec
import pydantic
import pytest
from kubernetes import client

from informers import ConfigError, Resource
from informers._objects import resource as resource_module
from informers._objects.intake import Intake
from informers._objects.kind_info import KindInfo
from tests.support.objects import custom, resource

STARTED = "2026-01-05T10:00:00Z"


@pytest.fixture
def pod():
    return resource(
        metadata={"labels": {"app": "web", "items": "3"}, "creationTimestamp": STARTED, "finalizers": ["a"]},
        spec={
            "containers": [
                {"name": "main", "image": "web:1", "livenessProbe": {"exec": {"command": ["true"]}}}
            ],
            "volumes": [{"name": "v", "configMap": {"name": "c", "items": [{"key": "k", "path": "p"}]}}],
        },
        status={"phase": "Running", "podIP": "10.0.0.1", "startTime": STARTED},
    )


def test_it_reads_like_the_models_and_like_the_wire(pod):
    assert pod.status.pod_ip == pod["status"]["podIP"] == pod.status["podIP"] == "10.0.0.1"
    assert pod.status.start_time == pod.metadata.creation_timestamp == datetime(2026, 1, 5, 10, tzinfo=UTC)
    assert pod["status"]["startTime"] == STARTED
    assert (pod.kind, pod.api_version, pod["kind"], pod["apiVersion"]) == ("Pod", "v1", "Pod", "v1")
    probe = pod.spec.containers[0].liveness_probe
    assert probe._exec.command == probe.exec.command == ["true"]
    assert pod.metadata == pod["metadata"] == pod.to_dict()["metadata"]
    assert ("status" in pod, "data" in pod, "podIP" in pod.status) == (True, False, True)


def test_every_field_reads_as_the_official_model_has_it(pod):
    def compare(ours, theirs):
        if hasattr(theirs, "openapi_types"):
            for attribute in theirs.openapi_types:
                compare(getattr(ours, attribute), getattr(theirs, attribute))
        elif isinstance(theirs, list):
            for pair in zip(ours, theirs, strict=True):
                compare(*pair)
        else:
            assert ours == theirs or (theirs is None and ours in ([], {}))

    assert isinstance(pod.to_model(), client.V1Pod)
    compare(pod, pod.to_model())


def test_absent_fields_are_none_and_absent_collections_empty():
    bare = resource(spec={})
    assert bare.spec.node_name is bare["spec"]["nodeName"] is bare.spec.affinity is bare.status.phase is None
    assert bare.status.conditions == bare["status"]["conditions"] == bare.metadata.owner_references == []
    assert bare.metadata.labels == bare.metadata.annotations == bare.spec.node_selector == bare.status == {}
    assert custom().status == custom()["status"] == custom().metadata.annotations == {}
    assert custom().spec is custom().status.conditions is None


def test_a_misspelt_field_of_a_built_in_kind_raises(pod):
    with pytest.raises(AttributeError, match=r"V1PodStatus has no field 'phse'\. Did you mean 'phase'"):
        _ = pod.status.phse
    with pytest.raises(AttributeError, match="'spec'"):
        _ = pod.spek
    with pytest.raises(AttributeError, match="'labels'"):
        _ = custom().metadata.lables
    with pytest.raises(KeyError, match="podIP"):
        pod["status"]["pod_ip"]


def test_what_the_models_do_not_expect_is_kept():
    odd = resource(
        spec={"fromTheFuture": 1, "containers": None, "restartPolicy": "Sometimes"}, status={"startTime": "?"}
    )
    assert (odd.spec.from_the_future, odd.spec.containers, odd.spec.restart_policy) == (1, [], "Sometimes")
    assert odd.status.start_time == "?"


def test_custom_fields_match_ignoring_case_and_underscores():
    spec = custom(spec={"apiURL": 1, "max_size": 2, "maxSize": 3, "nested": [{"podIP": 4}]}).spec
    assert (spec.api_url, spec.max_size, spec.maxSize, spec.nested[0].pod_ip, spec.nothing) == (
        1,
        2,
        3,
        4,
        None,
    )


def test_a_custom_kind_may_share_its_name_with_a_built_in_one():
    assert resource("serving.knative.dev/v1", "Service", spec={}).spec.traffic is None


def test_methods_win_on_known_maps_and_fields_elsewhere(pod):
    labels = pod.metadata.labels
    assert isinstance(labels, Mapping)
    assert dict(labels.items()) == json.loads(json.dumps(labels)) == {"app": "web", "items": "3"}
    with pytest.raises(KeyError):
        labels["absent"]
    assert pod.spec.volumes[0].config_map.items[0].key == "k"
    spec = custom(spec={"items": [1], "keys": 2, "values": {"a": 3}}).spec
    assert (spec.items, spec.keys, spec.values) == ([1], 2, {"a": 3})
    assert dict(spec.values) == dict(spec.values.items()) == {"a": 3}
    assert (spec.values.get("a"), spec.values.get("b", 4), spec.values.values()) == (3, 4, [3])
    assert not spec.values.items


@pytest.mark.parametrize(
    "change",
    [
        lambda pod: setattr(pod, "status", None),
        lambda pod: delattr(pod, "spec"),
        lambda pod: operator.setitem(pod, "status", {}),
        lambda pod: setattr(pod.status, "phase", "Failed"),
        lambda pod: setattr(pod.metadata, "name", "b"),
        lambda pod: operator.setitem(pod["status"], "phase", "Failed"),
        lambda pod: operator.setitem(pod.metadata.labels, "app", "db"),
        lambda pod: operator.ior(pod["metadata"]["labels"], {"a": "b"}),
        lambda pod: pod.metadata.annotations.update(a="b"),
        lambda pod: pod.metadata.finalizers.append("b"),
        lambda pod: operator.iadd(pod.spec.containers, [1]),
        lambda pod: pod.spec.containers.sort(),
        lambda pod: setattr(pod.spec.containers[0], "image", "evil"),
    ],
)
def test_nothing_can_be_changed(pod, change):
    with pytest.raises(TypeError, match="read-only"):
        change(pod)


def test_copies_are_the_callers_own(pod):
    pod.to_dict()["status"]["phase"] = "Failed"
    pod.spec.to_dict()["containers"].clear()
    pod.to_model().status.phase = "Failed"
    assert (pod.status.phase, len(pod["spec"]["containers"])) == ("Running", 1)


def test_objects_compare_hash_and_pickle(pod):
    for twin in (pickle.loads(pickle.dumps(pod)), copy.deepcopy(pod)):
        assert (twin, hash(twin), twin.status.start_time) == (pod, hash(pod), pod.status.start_time)
    assert len({pod, resource(), resource(metadata={"resourceVersion": "2"}), resource()}) == 3
    for part in (pod.metadata, pod.status, pod.spec.containers, pod.metadata.labels):
        twin = pickle.loads(pickle.dumps(part))
        assert (twin, hash(twin)) == (part, hash(part))


def test_no_repr_shows_a_secrets_data():
    secret = resource(
        "v1", "Secret", metadata={"annotations": {"applied": "aHVudGVyMg=="}}, data={"key": "aHVudGVyMg=="}
    )
    shown = repr([secret, secret.data, secret["data"], secret.metadata, secret.metadata.annotations])
    assert "aHVudGVy" not in shown
    assert secret.data["key"] == "aHVudGVyMg=="


def test_a_repr_shows_control_characters_as_text():
    assert repr(resource(metadata={"name": "\x1b[2J\n"})) == r"<Pod shop/\x1b[2J\n at 1>"


@dataclasses.dataclass
class Status:
    pod_ip: str = "unset"


@dataclasses.dataclass
class AsDataclass:
    status: Status | None = None


class AsStruct(msgspec.Struct):
    status: Status


class PydanticStatus(pydantic.BaseModel):
    pod_ip: str = pydantic.Field(alias="podIP")


class AsPydantic(pydantic.BaseModel):
    status: PydanticStatus


@pytest.mark.parametrize("cls", [AsDataclass, AsStruct, AsPydantic, client.V1Pod])
def test_to_model_takes_the_callers_type(pod, cls):
    model = pod.to_model(cls)
    assert (type(model), model.status.pod_ip) == (cls, "10.0.0.1")


def test_a_custom_resource_has_no_official_model():
    with pytest.raises(ConfigError, match="Pass your own"):
        custom().to_model()


def documents(count):
    return [
        json.dumps(
            {"metadata": {"name": f"m{n}"}, "data": {"n": str(n), "text": f"text {n} " * 500}}
        ).encode()
        for n in range(count)
    ]


def test_identity_and_labels_are_read_without_decoding(pod):
    assert (pod.metadata.name, pod.metadata.labels["app"], pod.kind, pod._root) == ("a", "web", "Pod", None)
    assert pod.status.phase == "Running"
    assert isinstance(pod._root._fields["spec"], msgspec.Raw)


def test_a_large_cache_is_compressed_and_only_a_bounded_part_stays_decoded():
    texts = documents(1000)
    intake = Intake(KindInfo("v1", "ConfigMap"))
    maps = intake.decode(texts[:10]) + intake.decode(texts[10:999]) + intake.decode(texts[999:])
    assert sum(len(item._packed) for item in maps) < sum(map(len, texts)) / 10
    with ThreadPoolExecutor(4) as pool:
        for numbers in pool.map(lambda _: [item.data["n"] for item in maps], range(4)):
            assert numbers == [str(n) for n in range(1000)]
    assert sum(item._root is not None for item in maps) <= len(resource_module._opened)


def test_a_field_set_is_dicts_as_in_the_models():
    owned = {"f:spec": {"f:ports": {'k:{"port":80}': {".": {}}}}}
    first, second = resource(metadata={"managedFields": [{"fieldsV1": owned}, {}]}).metadata.managed_fields
    assert (json.dumps(first.fields_v1), second.fields_v1) == (json.dumps(owned), None)
    with pytest.raises(TypeError, match="read-only"):
        first.fields_v1["f:spec"].clear()


def test_an_object_is_reused_only_if_it_is_the_same_to_the_byte():
    intake = Intake(KindInfo("v1", "Pod"))
    (held,) = intake.decode([b'{"kind":"Pod","apiVersion":"v1","metadata":{"name":"a"},"spec":1}'])
    same, defaulted = intake.decode(
        [b'{"metadata":{"name":"a"},"spec":%d}' % n for n in (1, 2)], lambda key: held
    )
    assert (same is held, defaulted.spec) == (True, 2)


def test_an_empty_record_is_true_where_the_model_would_be():
    volume = resource(spec={"volumes": [{"name": "v", "emptyDir": {}}]}).spec.volumes[0]
    assert (bool(volume.empty_dir), bool(volume.host_path)) == (True, False)
    assert not resource().status
    assert not custom().status


def test_one_can_be_made_from_a_dict(pod):
    assert Resource.from_dict(pod.to_dict()) == pod
    with pytest.raises(ConfigError, match=r"apiVersion, kind and metadata\.name"):
        Resource.from_dict({"metadata": {"name": "a"}})
