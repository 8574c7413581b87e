"""Caches that hold part of each object."""

import dataclasses
import functools
import json
import pickle

import pytest
import yaml
from kubernetes import client
from kubernetes_asyncio import client as asyncio_client

from informers import (
    ConfigError,
    FieldCutError,
    InformerConfig,
    Resource,
    ResourceType,
    WaitTimeoutError,
    conditions,
    indexes,
)
from informers.kinds import NamespacedResource
from tests.support.cluster import unique
from tests.support.observe import anything, names, record, running

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


@pytest.fixture
def pods(factory, cluster):
    cluster.create_pod("a", {"app": "web"}, nodeName="worker-1")
    cluster.set_status("a", **READY)
    annotations = {"example.com/big": "x" * 100, "example.com/small": "y"}
    cluster.call("PATCH", cluster.path("pods", "a"), {"metadata": {"annotations": annotations}})
    return functools.partial(factory.informer, "pods", namespace=cluster.namespace)


@pytest.mark.parametrize("streaming_list", [False, True])
def test_metadata_alone_is_asked_of_the_server_and_keeps_its_kind(pods, cluster, proxy, streaming_list):
    slim = pods(metadata_only=True, config=InformerConfig(streaming_list=streaming_list))
    recorder = record(slim)
    slim.wait_for_sync()
    written = cluster.set_status("a", podIP="10.0.0.1")
    listed, watched = recorder.take(2)
    assert listed.initial
    assert watched.object.to_dict(partial=True) == {
        key: written[key] for key in ("apiVersion", "kind", "metadata")
    }
    assert (listed.object.kind, listed.object.to_model(partial=True).kind) == ("Pod", "Pod")
    assert all("as=PartialObjectMetadata" in exchange.headers["Accept"] for exchange in proxy.exchanges)


def test_metadata_alone_where_the_server_sends_everything(pods, proxy):
    def without_accept(exchange):
        del exchange.headers["Accept"]
        exchange.forward()

    proxy.default = without_accept
    assert pods(metadata_only=True).get("a").to_dict(partial=True).keys() == {
        "apiVersion",
        "kind",
        "metadata",
    }


@pytest.mark.parametrize("exists_at_first", [False, True])
def test_a_kind_given_in_full_keeps_its_name_too(factory, cluster, exists_at_first):
    group = f"{unique('slim')}.example.com"
    cluster.create_crd(group, listKind="Box")
    if exists_at_first:
        cluster.create_custom(group, "first", spec={"size": 1})
    address = ResourceType(group=group, version="v1", plural="widgets", namespaced=True)
    widgets = factory.informer(address, metadata_only=True)
    widgets.wait_for_sync()
    cluster.create_custom(group, "second", spec={"size": 2})
    for widget in widgets.wait_until(anything, count=1 + exists_at_first):
        assert (widget.kind, widget.api_version) == ("Widget", f"{group}/v1")
        with pytest.raises(FieldCutError):
            _ = widget.spec


def test_keep_leaves_those_paths_and_the_small_metadata(pods):
    pod = pods(keep=["status.phase", "spec.containers.image", "metadata.annotations.example.com/small"]).get(
        "a"
    )
    wire = pod.to_dict(partial=True)
    assert (wire["spec"], wire["status"]) == ({"containers": [{"image": "web:1"}]}, {"phase": "Running"})
    assert wire["metadata"]["annotations"] == {"example.com/small": "y"}
    assert "managedFields" not in wire["metadata"]
    assert (pod.metadata.labels, pod.metadata.deletion_timestamp) == ({"app": "web"}, None)


def test_drop_leaves_all_else(pods):
    whole = pods().get("a").to_dict()
    del whole["metadata"]["managedFields"], whole["metadata"]["annotations"]["example.com/big"]
    del whole["spec"]["containers"][0]["image"]
    dropped = ["metadata.managed_fields", "metadata.annotations.example.com/big", "spec.containers.image"]
    pod = pods(drop=dropped).get("a")
    assert pod.to_dict(partial=True) == whole
    assert (pod.spec.hostname, pod.metadata.annotations.get("other")) == (None, None)


def without_parts(pod):
    del pod["spec"]["nodeName"], pod["status"], pod["spec"]["containers"][0]["image"]
    del pod["metadata"]["annotations"]["example.com/big"]
    return pod


CUTS = {
    "keep": {"keep": ["spec.containers.name", "metadata.annotations.example.com/small"]},
    "drop": {
        "drop": ["spec.nodeName", "status", "spec.containers.image", "metadata.annotations.example.com/big"]
    },
    "transform": {"transform": without_parts},
}


@pytest.mark.parametrize("option", CUTS)
def test_whatever_needs_a_cut_part_says_so(pods, option):
    slim = pods(**CUTS[option])
    pod = slim.get("a")
    assert (pod.spec.containers[0].name, pod.metadata.annotations["example.com/small"]) == ("main", "y")
    for needs, path in [
        (lambda: pod.status, "status"),
        (lambda: pod["status"], "status"),
        (lambda: "status" in pod, "status"),
        (lambda: getattr(pod.spec, "node_name", None), "spec.nodeName"),
        (lambda: pod.spec.get("nodeName"), "spec.nodeName"),
        (lambda: pod.spec.containers[0].image, "spec.containers.image"),
        (lambda: pod.metadata.annotations.get("example.com/big"), "metadata.annotations.example.com/big"),
        (lambda: pod.metadata.annotations["example.com/big"], "metadata.annotations.example.com/big"),
        (lambda: pickle.loads(pickle.dumps(pod)).status, "status"),
        (lambda: slim.list(field_selector="spec.nodeName=worker-1"), "spec.nodeName"),
        (lambda: slim.wait_until_gone(field_selector="status.phase=Running"), "status.phase"),
        (lambda: slim.wait_until(conditions.ready), "status"),
        (
            lambda: slim.wait_until(conditions.field("spec.containers.0.image", "web:1")),
            "spec.containers.image",
        ),
        (lambda: (slim.add_index("node", indexes.node), slim.by_index("node", "worker-1")), "spec.nodeName"),
        (lambda: (slim.add_index("own", lambda pod: pod.status.phase), slim.by_index("own", "x")), "status"),
    ]:
        with pytest.raises(
            FieldCutError, match=f"^{path} is not in the cache, as the informer's {option} cut it"
        ):
            needs()
    with pytest.raises(AttributeError, match="node_name"):
        _ = pod.spec.node_nmae


def test_a_condition_needs_only_what_it_judges_by(pods, cluster):
    slim = pods(keep=["status.phase"])
    assert slim.wait_until(conditions.phase("Running"), name="a")
    assert pods(keep=["status.phase", "status.conditions"]).wait_until(conditions.ready, name="a")
    with pytest.raises(WaitTimeoutError, match="its phase is Running"):
        slim.wait_until(conditions.phase("Succeeded"), fresh=False, timeout=0)
    bare = pods(metadata_only=True)
    bare.wait_for_sync()
    with pytest.raises(WaitTimeoutError, match="not being deleted"):
        bare.wait_until_gone(fresh=False, timeout=0)


def test_custom_fields_are_cut_by_either_spelling(factory, cluster):
    group = f"{unique('slim')}.example.com"
    cluster.create_crd(group)
    spec = {"maxSize": 1, "other": 2, "parts": [{"a.b": 1, "a": 2}], "flat": 3}
    cluster.create_custom(group, "a", spec=spec, status={"ok": True})
    widget = factory.informer(
        f"widgets.{group}", keep=["spec.max_size", "spec.parts.a.b", "spec.absent"]
    ).get("a")
    assert (widget.spec.max_size, widget.spec.parts[0]["a.b"], widget.spec.absent) == (1, 1, None)
    for needs in (lambda: widget.spec.other, lambda: widget.spec["flat"], lambda: widget.status):
        with pytest.raises(FieldCutError):
            needs()


def test_a_transform_cannot_touch_identity_and_labels(pods):
    def summary(pod):
        pod["metadata"]["labels"].clear()
        return {
            "metadata": {"name": "other"},
            "images": [each["image"] for each in pod["spec"]["containers"]],
        }

    whole, slim = pods().get("a"), pods(transform=summary)
    (pod,) = slim.wait_until(anything, label_selector="app=web")
    assert (pod.images, pod.kind, repr(pod)) == (["web:1"], "Pod", repr(whole))
    assert pod.to_dict(partial=True)["metadata"]["labels"] == {"app": "web"}


@pytest.mark.parametrize("failure", [lambda pod: 1 / 0, lambda pod: None, lambda pod: {"x": object()}])
def test_a_transform_that_fails_costs_that_object_its_content_and_nothing_else(pods, cluster, failure):
    slim = pods(transform=lambda pod: failure(pod) if pod["metadata"]["name"] == "a" else pod)
    slim.add_index("node", indexes.node)
    slim.catch_up(cluster.create_pod("b", nodeName="worker-1"))
    assert slim.get("a").to_dict(partial=True)["metadata"].keys() == {
        "name",
        "namespace",
        "uid",
        "resourceVersion",
        "labels",
    }
    with pytest.raises(FieldCutError, match="the transform raised for this object"):
        _ = slim.get("a").spec
    assert slim.get("b").spec.node_name == "worker-1"
    assert (slim.status.callback_errors, slim.status.last_error) == (1, None)


def test_adds_wait_for_the_last_page(pods, cluster, proxy, gate):
    cluster.create_pod("b")
    proxy.on("page", lambda exchange: gate() or exchange.forward())
    slim = pods(transform=lambda pod: pod, drop=["status"], config=InformerConfig(page_size=1))
    registration = slim.add_handler(on_add=lambda pod: sizes.append(len(slim.list())))
    sizes = []
    gate.wait_until_reached()
    assert (slim.has_synced, registration.backlog, sizes) == (False, 0, [])
    gate.open()
    registration.wait_for_sync()
    assert sizes == [2, 2]


def test_equal_options_share_a_cache_and_others_do_not(pods, factory):
    for options in [
        {"keep": ["spec.nodeName", "status"]},
        {"keep": ("status", "spec.node_name")},
        {"transform": without_parts},
        {"transform": without_parts},
        {"transform": lambda pod: pod},
        {"drop": []},
        {},
    ]:
        pods(**options)
    assert len(running(factory)) == 4


def test_a_secrets_cut_map_stays_hidden(factory, cluster):
    secret = {"metadata": {"name": "a"}, "stringData": {"kept": "hunter2", "cut": "x"}}
    cluster.call("POST", cluster.path("secrets"), secret)
    data = factory.informer("secrets", namespace=cluster.namespace, keep="data.kept").get("a").data
    assert repr(data) == repr(pickle.loads(pickle.dumps(data))) == "{'kept': '<hidden>'}"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"keep": ["spec.nodName"]}, "Did you mean 'nodeName'"),
        ({"keep": ["spec.containers.0.image"]}, "Leave the number out"),
        ({"keep": [5]}, "dotted paths"),
        ({"drop": ["metadata"]}, "always stay"),
        ({"drop": ["metadata.labels.app"]}, "always stay"),
        ({"keep": ["spec.nodeName"], "drop": ["spec"]}, "both keep"),
        ({"keep": ["spec"], "metadata_only": True}, "Use keep alone"),
        ({"metadata_only": "yes"}, "True or False"),
        ({"transform": "strip"}, "must be a function"),
    ],
)
@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_options_that_make_no_sense_are_refused(factory, options, message):
    with pytest.raises(ConfigError, match=message):
        factory.informer("pods", **options)


APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


@pytest.fixture
def secrets(factory, cluster):
    metadata = {"name": "a", "annotations": {APPLIED: '{"data":{"tls":"a2V5"}}', "other": "x"}}
    cluster.call(
        "POST", cluster.path("secrets"), {"metadata": metadata, "data": {"tls": "a2V5", "tls.crt": ""}}
    )
    return functools.partial(factory.informer, "secrets", namespace=cluster.namespace)


@pytest.mark.parametrize(
    "options",
    [
        {"metadata_only": True},
        {"drop": "data"},
        {"drop": "data.tls"},
        {"keep": ["data.tls.crt", "metadata.annotations"]},
        {"transform": lambda secret: secret | {"data": {}}},
    ],
)
def test_a_secrets_data_that_was_cut_does_not_stay_in_kubectls_copy(secrets, options):
    secret = secrets(**options).get("a")
    assert "a2V5" not in str(secret.to_dict(partial=True))
    assert secret.metadata.annotations["other"] == "x"
    with pytest.raises(FieldCutError):
        secret.metadata.annotations.get(APPLIED)


def test_kubectls_copy_stays_with_the_data_or_when_it_is_named(secrets):
    for options in ({"drop": "type"}, {"keep": f"metadata.annotations.{APPLIED}"}):
        assert APPLIED in secrets(**options).get("a").metadata.annotations


def test_a_part_that_a_transform_sets_to_none_or_leaves_out_of_a_new_list_is_cut(pods):
    def transform(pod):
        pod["status"] = pod["spec"]["nodeName"] = None
        pod["spec"]["containers"] = [{"name": "one"}, {"name": "two"}]
        return pod

    pod = pods(transform=transform).get("a")
    for read in (lambda: pod.status, lambda: pod.spec.node_name, lambda: pod.spec.containers[0].image):
        with pytest.raises(FieldCutError):
            read()


class OwnSecret(NamespacedResource, api_version="v1", kind="Secret"):
    type: str


@dataclasses.dataclass
class Named:
    metadata: dict


def with_metadata(**fields):
    return lambda obj: obj | {"metadata": obj["metadata"] | fields}


LOSSY = [
    {"metadata_only": True},
    {"keep": "type"},
    {"drop": "data.tls"},
    {"drop": ["metadata.managedFields", "metadata.annotations"]},
    {"drop": "metadata.managedFields.fieldsV1"},
    {"transform": lambda obj: {"type": obj["type"]}},
    {"transform": lambda obj: obj | {"type": "changed"}},
    {"transform": lambda obj: obj | {"type": "changed"}, "drop": "metadata.managedFields"},
    {"transform": lambda obj: obj, "drop": "type"},
    {"transform": with_metadata(finalizers=["example.com/added"])},
    {"transform": with_metadata(managedFields=[])},
    {"transform": lambda obj: 1 / 0},
]


def test_a_slim_object_is_not_copied_for_writing_by_accident(secrets, server, factory):
    for options in LOSSY:
        slim = secrets(**options).get("a")
        kept, typed = json.loads(slim.to_json()), OwnSecret.from_dict(slim)
        for each in (slim, typed, Resource.from_dict(typed), *pickle.loads(pickle.dumps([slim, typed]))):
            for copy in (
                each.to_dict,
                each.to_model,
                functools.partial(each.to_model, asyncio_client.V1Secret),
            ):
                with pytest.raises(FieldCutError, match=r"would lose data.*partial=True"):
                    copy()
            assert each.to_dict(partial=True) == yaml.safe_load(yaml.safe_dump(each)) == kept
            assert each.to_model(Named).metadata == each.metadata.to_dict() == kept["metadata"]
            assert (each, type(each.to_model(partial=True))) == (slim, client.V1Secret)
        for write in (server.apply, lambda obj: server.apply([obj])):
            with pytest.raises(FieldCutError):
                write(slim)
        # Older releases of the official client take only dicts and their own models as a body.
        with pytest.raises((FieldCutError, AttributeError), match=r"would lose data|openapi_types"):
            client.ApiClient().sanitize_for_serialization(slim)
        assert names(factory.wait_until(conditions.exists, slim)) == ["a"]
    assert secrets().get("a").data["tls"] == "a2V5"


def test_one_that_lacks_only_managed_fields_can_be_written_back(secrets, cluster):
    def popping(obj):
        del obj["metadata"]["managedFields"]
        return obj

    for options in [
        {"drop": "metadata.managed_fields"},
        {"transform": popping},
        {"transform": with_metadata(managedFields=None)},
        {"transform": lambda obj: obj},
    ]:
        secret = secrets(**options).get("a")
        written = cluster.call("PUT", cluster.path("secrets", "a"), secret.to_dict())
        assert (written["data"], bool(written["metadata"]["managedFields"])) == (secret.to_model().data, True)


def test_conditions_that_copy_the_object_take_a_slim_one(pods):
    slim = pods(drop="spec")
    ready = conditions.matches({"status": {"phase": "Running"}})
    assert slim.wait_until(ready & conditions.field("status.conditions.0.status", "True"), name="a")
