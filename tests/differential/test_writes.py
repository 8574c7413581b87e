"""Creates, updates and deletes, and what is refused."""

import pytest

from tests.differential.samples import CUSTOM, sample, widget
from tests.differential.twins import JSON, JSON_PATCH, STRATEGIC, named
from tests.support.cluster import unique
from tests.support.observe import eventually

APPS = "/apis/apps/v1"
HELD = ["example.com/hold"]


@pytest.fixture(params=["built-in", "custom"])
def kind(request, twins):
    """A collection's path, and a function that makes bodies for it."""
    if request.param == "custom":
        return twins.path(
            "blobs", api=CUSTOM
        ), lambda **metadata: widget(kind="Blob", data={"a": "1"}) | {"metadata": metadata}
    return twins.path(), lambda **metadata: {"metadata": metadata, "data": {"a": "1"}}


def test_create(twins, kind):
    path, body = kind
    twins.post(
        path,
        body(
            name="a",
            uid="mine",
            creationTimestamp="2020-01-01T00:00:00Z",
            deletionTimestamp="2020-01-01T00:00:00Z",
        ),
    )
    twins.post(path, body(name="b", generateName="ignored-", labels={}, annotations=None))
    twins.post(path, body(name="c"), dryRun="All")
    twins.post(path, body(name="a"), dryRun="All", expect=409)
    twins.post(path, body(name="c"), dryRun="Some", expect=422)
    twins.post(path, body(), expect=422)
    twins.post(path, body(name="c", resourceVersion="5"), expect=500)
    twins.post(path, body(name="c", namespace="default"), expect=400)
    twins.post(path.replace(twins.namespace, "absent"), body(name="c"), expect=404)
    twins.post(path.replace(f"/namespaces/{twins.namespace}", ""), body(name="c"), expect=None)
    twins.post(path, body(name="c") | {"apiVersion": "other/v1"}, expect=400, compare="status")
    twins.post(path, body(name="c") | {"kind": "Other"}, expect=None, compare="status")
    twins.post(path, body(name=5), expect=400, compare="status")
    twins.post(path, b"{", expect=400, compare="status")
    twins.post(path, b"[]", expect=400, compare="status")
    twins.post(path, body(name="c"), content_type="text/plain", expect=415, compare="status")
    assert twins.get(path).names == ["a", "b"]


def test_a_generated_name_is_the_cut_prefix_and_five_letters(twins):
    for side in twins.sides:
        created = side.cluster.call("POST", twins.path(), {"metadata": {"generateName": "a" * 70}})
        assert created["metadata"]["name"][:58] == "a" * 58
        assert len(created["metadata"]["name"]) == 63


@pytest.mark.parametrize(
    "metadata",
    [
        {"labels": {"a b": "1"}},
        {"labels": {"a": "-"}},
        {"labels": {"A.com/a": "x" * 64}},
        {"annotations": {"a/b/c": ""}},
        {"annotations": {"big": "x" * 2**18}},
        {"finalizers": ["a b/c"]},
        {"finalizers": ["orphan", "foregroundDeletion"]},
        {"ownerReferences": [{"apiVersion": "v1", "kind": "Pod", "name": "a"}]},
        {
            "ownerReferences": [
                {"apiVersion": "v1", "kind": "Pod", "name": n, "uid": n, "controller": True} for n in "ab"
            ]
        },
        {"generateName": "Upper-"},
    ],
    ids=lambda metadata: str(metadata)[:40],
)
def test_invalid_metadata(twins, kind, metadata):
    path, body = kind
    twins.post(path, body(name="a", **metadata), expect=422)


def test_yaml_bodies(twins):
    twins.post(
        twins.path(),
        b"metadata: {name: a}\ndata: {1: '010', b: 12:30, c: 2020-01-01}",
        content_type="application/yaml",
    )
    twins.post(
        twins.path(),
        b"metadata: {name: b}\ndata: {a: 1}",
        content_type="application/yaml",
        expect=400,
        compare="status",
    )
    text = f"""
        apiVersion: {CUSTOM.removeprefix("/apis/")}
        kind: Blob
        metadata: {{name: a}}
        numbers: [0644, 0o644, 0x1f, 1e3, 1_000, 1.5, 1:30.5]
        words: [y, n, on, No, ~]
    """
    twins.post(twins.path("blobs", api=CUSTOM), text.encode(), content_type="application/yaml")


def test_unknown_fields(twins):
    for path, body in [
        (twins.path("pods"), sample("pod")),
        (twins.path("widgets", api=CUSTOM), widget(spec={})),
    ]:
        body["spec"]["junk"] = body["metadata"]["Name"] = 1
        twins.post(path, body, fieldValidation="Strict", expect=400, compare="status")
        twins.post(path, body, fieldValidation="Loose", expect=422)
        assert not twins.post(path, body, fieldValidation="Ignore", dryRun="All").warnings
        assert len(twins.post(path, body).warnings) == 2
        path += f"/{body['metadata']['name']}"
        assert twins.patch(path, {"spec": {"more": 1}}).warnings
        twins.patch(path, {"spec": {"more": 1}}, fieldValidation="Strict", expect=422)


def test_update(twins, kind):
    path, body = kind
    first = twins.post(path, body(name="a")).body
    path += "/a"
    assert twins.put(path, first).body == first
    second = twins.put(path, first | {"data": {"a": "2"}}).body
    twins.put(path, first, expect=409)
    twins.patch(path, {"metadata": {"resourceVersion": first["metadata"]["resourceVersion"]}}, expect=409)
    twins.put(path, second | {"data": {"a": "3"}}, dryRun="All")
    twins.patch(path, {"data": {"a": "3"}}, dryRun="All")
    twins.put(path, body(name="b"), expect=400)
    twins.patch(path, {"metadata": {"name": "b"}}, expect=400)
    twins.put(
        path, second | {"metadata": second["metadata"] | {"uid": "other"}}, expect=409, compare="details"
    )
    twins.patch(path, {"metadata": {"uid": "other"}}, expect=422)
    twins.patch(path, {"metadata": {"deletionTimestamp": "2020-01-01T00:00:00Z"}}, expect=422)
    twins.patch(path, {"metadata": {"generation": 9, "creationTimestamp": "2020-01-01T00:00:00Z"}})
    twins.patch(path, {"metadata": {"labels": {"a": 1}}}, expect=None, compare="status")
    twins.patch(path, {"metadata": {"resourceVersion": None}}, expect=None)
    twins.patch(path, {}, JSON, expect=415, compare="status")
    twins.patch(path, {}, STRATEGIC, expect=None, compare="status")
    twins.patch(path, {}, force="true", expect=422)
    twins.patch(path, b"{", expect=400, compare="status")
    twins.patch(f"{path}x", {}, expect=404)
    twins.get(f"{path}/status", expect=404)
    twins.get(path)


def test_true_is_not_one(twins):
    path = twins.path("blobs", api=CUSTOM)
    first = twins.post(path, widget(kind="Blob", value=1))
    assert twins.patch(f"{path}/w", {"value": True}).version != first.version


def test_finalizers(twins, kind):
    path, body = kind
    start = twins.post(path, body(name="a", finalizers=HELD)).version
    twins.delete(f"{path}/a")
    twins.delete(f"{path}/a")
    twins.post(path, body(name="a"), expect=409)
    twins.patch(f"{path}/a", {"metadata": {"finalizers": [*HELD, "example.com/more"]}}, expect=422)
    twins.patch(f"{path}/a", {"metadata": {"deletionTimestamp": None}})
    twins.patch(f"{path}/a", {"data": {"a": "2"}})
    twins.patch(f"{path}/a", {"metadata": {"finalizers": None}}, dryRun="All")
    twins.patch(f"{path}/a", {"metadata": {"finalizers": None}, "data": {"a": "3"}})
    events = twins.watch(path, named("a", "DELETED"), resourceVersion=start)
    assert [event["type"] for event in events] == ["MODIFIED", "MODIFIED", "DELETED"]


def test_delete_options(twins, kind):
    path, body = kind
    created = twins.post(path, body(name="a"))["metadata"]
    path += "/a"
    twins.delete(path, {"preconditions": {"uid": "other"}}, expect=409)
    twins.delete(path, {"preconditions": {"resourceVersion": "1"}}, expect=409, compare="details")
    twins.delete(path, {"propagationPolicy": "Sideways"}, expect=422)
    twins.delete(path, {"propagationPolicy": "Orphan", "orphanDependents": True}, expect=422)
    for policy in ("Foreground", "Orphan", "Background"):
        twins.delete(path, propagationPolicy=policy, dryRun="All")
    twins.delete(path, orphanDependents="true", dryRun="All")
    twins.delete(path, {"preconditions": {field: created[field] for field in ("uid", "resourceVersion")}})
    twins.delete(path, expect=404)


def test_delete_collection(twins, kind):
    path, body = kind
    for name, labels in (("a", {"x": "1"}), ("b", {}), ("c", {"x": "1"})):
        twins.post(path, body(name=name, labels=labels, finalizers=HELD * (name == "c")))
    twins.delete(path, dryRun="All")
    assert twins.delete(path, labelSelector="x").names == ["a", "c"]
    assert twins.get(path).names == ["b", "c"]
    twins.delete(path, fieldSelector="metadata.name=b")
    twins.delete(path, labelSelector="nothing")
    twins.delete(path, labelSelector="a in", expect=400, compare="status")
    twins.delete("/api/v1/namespaces", expect=405, compare="status")


@pytest.mark.parametrize("name", ["pod", "full-pod"])
@pytest.mark.parametrize("finalizers", [[], HELD], ids=["free", "held"])
def test_graceful_deletion(twins, name, finalizers):
    start = twins.post(twins.path("pods"), sample(name, finalizers=finalizers)).version
    path = twins.path("pods", name)
    for seconds in (None, None, 60, 10, -5, 0, 0):
        twins.delete(path, {"gracePeriodSeconds": seconds}, expect=None)
    twins.patch(path, {"metadata": {"finalizers": None}}, expect=None)
    twins.watch(twins.path("pods"), named(name, "DELETED"), resourceVersion=start)


def test_a_finished_pod_goes_at_once_and_a_running_one_outlasts_its_finalizer(twins):
    path = twins.path("pods", "full-pod")
    twins.post(twins.path("pods"), sample("full-pod", finalizers=HELD))
    twins.delete(path)
    twins.patch(path, {"metadata": {"finalizers": None}})
    twins.patch(f"{path}/status", {"status": {"phase": "Succeeded"}})
    twins.delete(path)
    twins.get(path, expect=None)
    twins.delete(path, gracePeriodSeconds=0, expect=None)
    twins.post(twins.path("pods"), sample("full-pod"))
    twins.patch(f"{path}/status", {"status": {"phase": "Failed"}})
    twins.delete(path)
    twins.get(path, expect=404)


def test_status_is_kept_apart(twins):
    path = twins.path("pods", "pod")
    twins.post(twins.path("pods"), sample("pod"))
    twins.patch(path, {"status": {"phase": "Running"}})
    ready = {"type": "Ready", "status": "True"}
    status = {
        "phase": "Running",
        "podIP": "192.0.2.1",
        "conditions": [ready],
        "containerStatuses": [{"name": "main"}],
    }
    pod = twins.patch(f"{path}/status", {"status": status, "spec": {"activeDeadlineSeconds": 5}}).body
    twins.put(f"{path}/status", pod | {"status": {"phase": "Running"}})
    twins.put(f"{path}/status", pod, expect=409)
    twins.get(f"{path}/status")
    twins.delete(f"{path}/status", expect=405, compare="status")
    twins.get(f"{path}/junk", expect=404)

    path = twins.path("widgets", "w", CUSTOM)
    twins.post(twins.path("widgets", api=CUSTOM), widget(spec={}))
    twins.patch(f"{path}/status", {"status": {"phase": "New"}, "spec": {"size": 5}})
    twins.patch(f"{path}/status", {"status": {"phase": "Odd"}}, expect=422)
    twins.patch(path, {"status": None, "spec": {"size": 6}})
    twins.patch(f"{path}/status", {"status": None})


@pytest.mark.parametrize(
    ("name", "plural", "api"),
    [
        ("deployment", "deployments", APPS),
        ("replicaset", "replicasets", APPS),
        ("statefulset", "statefulsets", APPS),
        ("controller", "replicationcontrollers", "/api/v1"),
        ("widget", "widgets", CUSTOM),
    ],
)
def test_scale(twins, name, plural, api):
    twins.post(twins.path(plural, api=api), sample(name))
    path = twins.path(plural, name, api)
    scale = twins.get(f"{path}/scale").body
    twins.put(f"{path}/scale", scale | {"spec": {"replicas": 3}}, fieldManager="scaler")
    twins.put(f"{path}/scale", scale, expect=409, compare="status")
    twins.get(path)
    twins.patch(f"{path}/scale", {"spec": {"replicas": 0}})
    twins.patch(
        f"{path}/scale", [{"op": "add", "path": "/spec/replicas", "value": 2}], JSON_PATCH, dryRun="All"
    )
    twins.patch(f"{path}/scale", {"spec": {"replicas": -1}}, expect=422, compare="status")
    twins.get(f"{path}x/scale", expect=404)
    twins.get(path)


def test_binding(twins):
    twins.post(twins.path("pods"), sample("pod"))
    binding = {"metadata": {"name": "pod"}, "target": {"name": "worker-1"}}
    twins.post(twins.path("pods", "pod/binding"), binding)
    twins.post(twins.path("pods", "pod/binding"), binding, expect=409)
    twins.get(twins.path("pods", "pod"))


def test_a_namespace_that_is_terminating(twins):
    name = unique("going")
    path = f"/api/v1/namespaces/{name}"
    twins.post("/api/v1/namespaces", {"metadata": {"name": name}})
    twins.post(f"{path}/configmaps", {"metadata": {"name": "a", "finalizers": HELD}})
    twins.delete(path)
    twins.delete("/api/v1/namespaces/default", expect=403)
    # The real server's admission hears of the deletion a moment later.

    eventually(
        lambda: (
            twins.real.cluster.request(
                "POST", f"{path}/secrets?dryRun=All", {"metadata": {"name": "a"}}
            ).status
            == 403
        )
    )
    twins.post(f"{path}/secrets", {"metadata": {"name": "a"}}, expect=403)
    for side in twins.sides:
        side.cluster.call("PUT", f"{path}/finalize", {"metadata": {"name": name}, "spec": {"finalizers": []}})
    twins.get(path, expect=404)


def test_service_types_change(twins):
    path = twins.path("services", "service")
    twins.post(twins.path("services"), sample("service"))
    for spec in (
        {"type": "NodePort"},
        {"type": "LoadBalancer"},
        {"type": "ClusterIP"},
        {"type": "ExternalName", "externalName": "example.com"},
    ):
        twins.patch(path, {"spec": spec})


def test_second_versions_show_the_same_objects(twins):
    core, new = twins.path("events"), twins.path("events", api="/apis/events.k8s.io/v1")
    about = {"kind": "Pod", "name": "a", "namespace": twins.namespace}
    start = twins.get(new).version
    twins.post(core, sample("event", managedFields=[{}]) | {"involvedObject": about, "message": "hello"})
    assert twins.get(new, fieldSelector="regarding.name=a")["items"][0]["note"] == "hello"
    twins.watch(new, named("event"), resourceVersion=start)

    v1, v2 = (
        twins.path("horizontalpodautoscalers", api=f"/apis/autoscaling/{version}") for version in ("v1", "v2")
    )
    twins.post(v1, sample("old-autoscaler"))
    twins.get(v2)


def test_paths_that_lead_nowhere(twins):
    for path in (
        "/api/v1/junk",
        "/apis/apps/v1/junk",
        "/apis/junk/v1/junk",
        f"{CUSTOM}/junk",
        "/apis/twins.example.com/v1alpha1/widgets",
        "/api/v1/pods/a",
        twins.path("nodes"),
    ):
        twins.get(path, expect=404)
