"""Objects where other libraries expect plain data."""

import json
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from decimal import Decimal

import jinja2
import pydantic
import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from kubernetes import client
from kubernetes_asyncio import client as asyncio_client

from informers import ConfigError, Resource, conditions, kinds, quantity, to_plain
from informers._manifests.yaml_files import documents_in
from informers._objects.intake import Intake
from informers._objects.kind_info import KindInfo
from tests.support.objects import custom, resource


@pytest.fixture
def pod():
    volume = {"name": "v", "configMap": {"name": "c", "items": [{"key": "k", "path": "p"}]}}
    return resource(
        metadata={"labels": {"app": "wéb"}, "creationTimestamp": "2026-01-05T10:00:00Z"},
        spec={"containers": [{"name": "main", "resources": {"limits": {"cpu": "1"}}}], "volumes": [volume]},
        status={"phase": "Failed"},
    )


def test_match_statements(pod):
    match pod:
        case {"status": {"reason": _}} | {"data": _}:
            pytest.fail("an absent field matched")
        case {"status": {"phase": "Failed"}, "spec": {"volumes": [{"configMap": {"items": [item]}}]}, **rest}:
            assert (item.key, sorted(rest)) == ("k", ["apiVersion", "kind", "metadata"])
        case _:
            pytest.fail("nothing matched")


def test_they_are_mappings_and_stay_true_and_hashable(pod):
    assert all(isinstance(each, Mapping) for each in (pod, pod.metadata, pod.status))
    assert (len(pod), dict(pod), {**pod.status}) == (5, pod.to_dict(), {"phase": "Failed"})
    fresh = resource()
    assert (bool(fresh), fresh._root, len({fresh, resource()})) == (True, None, 1)


@pytest.mark.parametrize("name", ["get", "items", "keys", "values"])
@pytest.mark.parametrize("value", [[1], {"a": 1}], ids=str)
def test_a_field_named_like_a_method_is_still_the_field_and_its_record_still_a_mapping(name, value):
    item = custom(spec={name: value, "other": 2})
    spec, plain = item.spec, item.to_dict()["spec"]
    assert getattr(spec, name) == value
    assert (dict(spec), dict(spec.items()), list(spec.values()), spec.get("other")) == (
        plain,
        plain,
        [value, 2],
        2,
    )
    assert pydantic.TypeAdapter(dict[str, object]).validate_python(spec) == plain
    assert conditions.field(f"spec.{name}", getattr(spec, name))(item)


def test_pydantic_takes_them_and_fills_in_its_defaults(pod):
    class Status(pydantic.BaseModel, extra="forbid"):
        phase: str
        reason: str = "none given"

    class Pod(pydantic.BaseModel):
        status: Status

    assert Pod.model_validate(pod).status == Status(phase="Failed")


@pytest.mark.parametrize("dumper", ["Dumper", "SafeDumper", "CDumper", "CSafeDumper"])
def test_yaml(pod, dumper):
    parts = [
        pod,
        pod.metadata,
        pod.metadata.labels,
        pod.spec.containers,
        pod.spec.volumes[0].config_map.items,
    ]
    wire = pod.to_dict()
    metadata, spec = wire["metadata"], wire["spec"]
    expected = [
        wire,
        metadata,
        metadata["labels"],
        spec["containers"],
        spec["volumes"][0]["configMap"]["items"],
    ]
    assert yaml.safe_load(yaml.dump(parts, Dumper=getattr(yaml, dumper))) == expected


def test_to_json_has_the_kind_once_and_opens_nothing(pod):
    (listed,) = Intake(KindInfo("v1", "Pod")).decode([b'{"metadata":{"name":"a"},"spec":{"n":1.50}}'])
    assert listed.to_json() == b'{"apiVersion":"v1","kind":"Pod","metadata":{"name":"a"},"spec":{"n":1.50}}'
    assert (listed._root, pod.to_json().count(b'"kind"')) == (None, 1)
    for part in (pod, pod.metadata, pod.spec.containers[0]):
        assert json.loads(part.to_json()) == part.to_dict()


@pytest.mark.parametrize("package", [client, asyncio_client], ids=["kubernetes", "kubernetes_asyncio"])
def test_to_model(pod, package):
    model = pod.to_model(package.V1Pod)
    container = model.spec.containers[0]
    assert (type(container), container.resources.limits) == (package.V1Container, {"cpu": "1"})
    assert model.metadata.creation_timestamp == datetime(2026, 1, 5, 10, tzinfo=UTC)
    assert pod.spec.to_model(package.V1PodSpec) == model.spec


def test_a_part_knows_its_official_model(pod):
    assert (type(pod.spec.to_model()), pod.metadata.to_model().name) == (client.V1PodSpec, "a")
    with pytest.raises(ConfigError, match="Pass your own"):
        custom(spec={}).spec.to_model()


def test_parts_can_go_into_a_new_object(pod):
    assert Resource.from_dict({**pod, "status": {}}).spec == pod.spec


def test_jinjas_default_needs_its_second_argument(pod):
    template = jinja2.Template(
        "{{ pod.status.reason | default('-') }} {{ pod.status.reason | default('-', true) }}"
    )
    assert template.render(pod=pod) == "None -"


NAMED = {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
ENDLESS = []
ENDLESS.append(ENDLESS)


@pytest.mark.parametrize(
    "value",
    [
        float("nan"),
        -float("inf"),
        b"a",
        {1},
        Decimal(1),
        timedelta(1),
        object(),
        "\ud800",
        {None: 1},
        ENDLESS,
    ],
    ids=lambda value: type(value).__name__,
)
def test_from_dict_refuses_what_json_cannot_hold(value):
    with pytest.raises(ConfigError, match="JSON values"):
        Resource.from_dict(NAMED | {"data": {"a": [value]}})


def test_from_dict_takes_what_pyyaml_makes_of_a_manifest():
    made = Resource.from_dict(NAMED | yaml.safe_load("data: {80: 2030-01-02T03:04:05Z, a: 2030-01-02}"))
    assert made.data == {"80": "2030-01-02T03:04:05Z", "a": "2030-01-02"}


@given(st.text("0189_.+-:eExXobyYnN~<=\\', \n\x85\u2028", max_size=5) | st.text(max_size=5))
def test_any_text_reads_back_from_yaml(text):
    item = custom(metadata={"finalizers": [text], "labels": {text: text}}, spec={text: [text]})
    parts = [item, item.spec, item.metadata.labels, item.metadata.finalizers]
    expected = [item.to_dict(), {text: [text]}, {text: text}, [text]]
    for dumper in (yaml.SafeDumper, yaml.CSafeDumper):
        dumped = yaml.dump(parts, Dumper=dumper)
        assert documents_in(dumped.encode(), "a dump") == [yaml.safe_load(dumped)] == [expected]


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_kubectl_reads_a_dump_back(run_kubectl, tmp_path):
    texts = "08 y N 0o7 1e3 -.5 +1_0 0X1F 0B1 1. 1e999 12:30 2030-01-02 .NaN ~ << = 1__ _1 0_8".split()  # noqa: SIM905
    data = {text: text for text in texts}
    (path := tmp_path / "a.yaml").write_text(yaml.safe_dump(Resource.from_dict(NAMED | {"data": data})))
    done = run_kubectl("label", "--local", "-f", path, "a=b", "-o", "json")
    assert json.loads(done.stdout)["data"] == data


def test_get_takes_the_name_of_an_attribute():
    metadata, status = {"name": "a"}, {"podIP": "10.0.0.1", "MY_KEY": "x"}
    for api_version, kind in (("v1", "Pod"), ("example.com/v1", "Widget")):
        item = Resource.from_dict(
            {"apiVersion": api_version, "kind": kind, "metadata": metadata, "status": status}
        )
        assert item.status.get("pod_ip") == item.status.get("podIP") == "10.0.0.1"
        assert item.get("api_version") == api_version
        assert item.status.get("host_ip", "none") == item.status.get("my_key", "none") == "none"


def test_to_plain_takes_any_part():
    condition = {"type": "Ready", "lastTransitionTime": "2026-01-02T03:04:05Z", "keys": "a field"}
    metadata = {"name": "a", "labels": {"a": "b"}, "creationTimestamp": "2026-01-02T03:04:05Z"}
    wire = {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "status": {"conditions": [condition]}}
    for pod in (Resource.from_dict(wire), kinds.Pod.from_dict(wire)):
        for part, expected in [
            (pod, wire),
            ([pod], [wire]),
            (pod.metadata, metadata),
            (pod.metadata.labels, {"a": "b"}),
            (pod.metadata.creation_timestamp, "2026-01-02T03:04:05Z"),
            (pod.status.conditions, [condition]),
            ({"found": pod.status.conditions[0]}, {"found": condition}),
            (pod.spec, None),
        ]:
            plain = to_plain(part)
            assert (json.loads(json.dumps(plain)), type(plain)) == (expected, type(expected))


def test_quantities_are_exact():
    given = {
        "500m": "0.5",
        "1.5Gi": "1610612736",
        "1e3": "1000",
        " 2 ": "2",
        "100n": "1E-7",
        3: "3",
        0.1: "0.1",
    }
    assert {text: str(quantity(text)) for text in given} == given
    assert sum(map(quantity, ["100m"] * 3)) == Decimal("0.3")
    for bad in ("", "m", "1 Gi", "1gb", None, True, float("nan"), ["1"]):
        with pytest.raises(ConfigError, match="is not a quantity like 500m"):
            quantity(bad)
