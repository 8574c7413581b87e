"""JSON patches, strategic patches and server-side apply."""

import pytest

from tests.differential.samples import CUSTOM, sample, widget
from tests.differential.twins import APPLY, JSON_PATCH, STRATEGIC

APPS = "/apis/apps/v1"


@pytest.mark.parametrize(
    "operations",
    [
        [{"op": "add", "path": "/spec/list/1", "value": 9}],
        [{"op": "add", "path": "/spec/list/-", "value": 9}],
        [{"op": "add", "path": "/spec/list/-1", "value": 9}],
        [{"op": "add", "path": "/spec/list/4", "value": 9}],
        [{"op": "add", "path": "/spec/a~1b~0c", "value": None}],
        [{"op": "add", "path": "/spec/absent/a", "value": 1}],
        [{"op": "add", "path": "spec", "value": 1}],
        [{"op": "remove", "path": "/spec/list/0"}],
        [{"op": "remove", "path": "/spec/list/-1"}],
        [{"op": "remove", "path": "/spec/list/3"}],
        [{"op": "remove", "path": "/spec/absent"}],
        [{"op": "replace", "path": "/spec/absent", "value": 1}],
        [{"op": "replace", "path": "/spec/list/2", "value": {}}],
        [{"op": "replace", "path": "/spec/list/3", "value": 1}],
        [{"op": "replace", "path": "/spec/map/a/b", "value": 1}],
        [{"op": "move", "from": "/spec/map/a", "path": "/spec/moved"}],
        [{"op": "move", "from": "/spec/absent", "path": "/spec/moved"}],
        [{"op": "copy", "from": "/spec/map", "path": "/spec/list/0"}],
        [{"op": "test", "path": "/spec/map", "value": {"a": 1}}, {"op": "remove", "path": "/spec/map"}],
        [{"op": "remove", "path": "/spec/map"}, {"op": "test", "path": "/spec/list/0", "value": True}],
        [{"op": "test", "path": "/spec/absent", "value": None}],
        [{"op": "test", "path": "/metadata/resourceVersion", "value": "1"}],
        [{"op": "junk", "path": "/spec"}],
        [],
        {"op": "add"},
    ],
    ids=str,
)
def test_json_patch(twins, operations):
    path = twins.path("blobs", api=CUSTOM)
    twins.post(path, widget(kind="Blob", spec={"list": [1, 2, 3], "map": {"a": 1}}))
    twins.patch(f"{path}/w", operations, JSON_PATCH, expect=None, compare="details")
    twins.get(f"{path}/w")


def box(name, **fields):
    return {"name": name, "image": "i", **fields}


def keys(*names):
    return [{"name": name} for name in names]


@pytest.mark.parametrize(
    "change",
    [
        {"containers": [box("new")]},
        {"containers": [{"name": "b", "image": "changed"}]},
        {"containers": [box("c"), box("new"), box("a")]},
        {"containers": [{"name": "b", "$patch": "delete"}]},
        {"containers": [{"name": "absent", "$patch": "delete"}]},
        {"containers": [box("only"), {"$patch": "replace"}]},
        {"containers": [{"image": "nameless"}]},
        {"containers": [{"name": "a", "$patch": "junk"}]},
        {"containers": []},
        {
            "containers": [
                {
                    "name": "a",
                    "args": ["z"],
                    "env": [{"name": "X", "value": None}, {"name": "Z", "value": "3"}],
                }
            ]
        },
        {"containers": [{"name": "a", "env": None, "ports": [{"containerPort": 80, "name": "http"}]}]},
        {"containers": [box("new", env=[{"name": "A", "value": None}])]},
        {"$setElementOrder/containers": keys("c", "b", "a")},
        {"$setElementOrder/containers": keys("c", "new", "a"), "containers": [box("new")]},
        {"$setElementOrder/containers": keys("a", "c"), "containers": [{"name": "b", "$patch": "delete"}]},
        {"volumes": [{"name": "v", "$retainKeys": ["name", "secret"], "secret": {"secretName": "s"}}]},
        {"volumes": [{"name": "v", "$retainKeys": ["name"], "secret": {"secretName": "s"}}]},
        {"nodeSelector": {"$patch": "replace", "z": "1"}},
        {"nodeSelector": {"$patch": "delete"}},
        {"nodeSelector": {"x": None, "z": "1"}},
        {"tolerations": [{"key": "other", "operator": "Exists"}]},
        {"initContainers": [box("first"), {"name": "absent", "$patch": "delete"}]},
    ],
    ids=str,
)
def test_strategic_patch(twins, change):
    body = sample("deployment")
    first = box(
        "a", args=["x", "y"], env=[{"name": "X", "value": "1"}, {"name": "Y"}], ports=[{"containerPort": 80}]
    )
    body["spec"]["template"]["spec"] = {
        "containers": [first, box("b"), box("c")],
        "volumes": [{"name": "v"}],
        "nodeSelector": {"x": "1", "y": "2"},
        "tolerations": [{"key": "k", "operator": "Exists"}],
    }
    twins.post(twins.path("deployments", api=APPS), body)
    patch = {"spec": {"template": {"spec": change}}}
    twins.patch(
        twins.path("deployments", "deployment", APPS), patch, STRATEGIC, expect=None, compare="status"
    )


def test_strategic_patch_of_plain_lists_and_conditions(twins):
    path = twins.path("pods", "pod")
    twins.post(twins.path("pods"), sample("pod", finalizers=["x/a", "x/b"]))
    twins.patch(path, {"metadata": {"finalizers": ["x/c", "x/a"]}}, STRATEGIC)
    twins.patch(path, {"metadata": {"$deleteFromPrimitiveList/finalizers": ["x/a"]}}, STRATEGIC)
    twins.patch(path, {"metadata": {"$setElementOrder/finalizers": ["x/b", "x/c"]}}, STRATEGIC)
    for kind, holds in (("Ready", "False"), ("Other", "True"), ("Ready", "True")):
        twins.patch(
            f"{path}/status", {"status": {"conditions": [{"type": kind, "status": holds}]}}, STRATEGIC
        )


class Applier:
    def __init__(self, twins, path, base):
        self.twins, self.path, self.base = twins, path, base

    def __call__(self, manager, expect=200, part="", query=(), **fields):
        return self.twins.patch(
            self.path + part, self.base | fields, APPLY, expect=expect, fieldManager=manager, **dict(query)
        )


@pytest.fixture
def apply_map(twins):
    return Applier(
        twins, twins.path(name="a"), {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}
    )


def test_apply_shares_takes_and_removes(twins, apply_map):
    first = apply_map("one", 201, data={"a": "1", "b": "1"})
    assert apply_map("one", data={"a": "1", "b": "1"}).version == first.version
    assert apply_map("two", data={"a": "1"}).version != first.version
    apply_map("two", 409, data={"a": "2"})
    twins.patch(apply_map.path, {"data": {"c": "1"}})
    apply_map("three", 409, data={"a": "2", "b": "2", "c": "2"})
    assert apply_map("one", data={})["data"] == {"a": "1", "c": "1"}
    apply_map("three", query={"force": "true"}, data={"a": "2", "c": "2"})
    apply_map("three", query={"dryRun": "All"})
    assert "data" not in apply_map("three").body


def test_apply_mistakes(twins, apply_map):
    path, base = apply_map.path, apply_map.base
    twins.patch(path, base, APPLY, expect=422)
    for body, expected in [
        ({"metadata": {"name": "a"}}, 400),
        (base | {"junk": 1}, 500),
        (base | {"data": {"a": 1}}, 500),
        (base | {"metadata": {"name": "b"}}, 400),
        (base | {"metadata": {}}, 400),
        (base | {"metadata": {"name": "a", "uid": "other"}}, 409),
        (base | {"metadata": {"name": "a", "managedFields": [{"manager": "me"}]}}, 400),
        (base | {"metadata": {"name": "a", "finalizers": ["x/a", "x/a"]}}, 500),
    ]:
        twins.patch(path, body, APPLY, expect=expected, fieldManager="one", compare="details")
    apply_map("one", 201)
    apply_map("one", 409, metadata={"name": "a", "resourceVersion": "1"})


def test_apply_to_an_object_that_had_no_managers(twins, apply_map):
    twins.post(twins.path(), apply_map.base | {"data": {"a": "1"}})
    assert (
        "managedFields" not in twins.patch(apply_map.path, {"metadata": {"managedFields": [{}]}})["metadata"]
    )
    twins.patch(apply_map.path, {"data": {"b": "1"}})
    apply_map("one", 409, data={"a": "2"})
    apply_map("one", data={"c": "1"})


def test_apply_merges_keyed_lists_and_keeps_defaults(twins):
    body = sample("deployment")
    apply = Applier(twins, twins.path("deployments", "deployment", APPS), body)

    def spec(*containers, **fields):
        return (
            body["spec"]
            | {"template": body["spec"]["template"] | {"spec": {"containers": containers}}}
            | fields
        )

    apply("one", 201, spec=spec(box("a", ports=[{"containerPort": 80}]), box("b"), replicas=2))
    apply("two", spec={"template": {"spec": {"containers": [box("side"), {"name": "b", "args": ["x"]}]}}})
    apply("one", spec=spec(box("b"), box("c"), box("a"), replicas=2))
    twins.patch(f"{apply.path}/scale", {"spec": {"replicas": 5}}, fieldManager="scaler")
    apply("one", 409, spec=spec(box("a"), replicas=2))
    apply("one", 422, spec=spec(box("a")))  # it would leave b without an image
    apply("one", spec=spec(box("a"), box("b")))
    apply("two", spec={})
    apply("reporter", part="/status", status={"replicas": 1, "conditions": [{"type": "A", "status": "True"}]})
    apply("other", 409, part="/status", status={"replicas": 2})


def test_apply_follows_a_custom_schema(twins):
    apply = Applier(twins, twins.path("widgets", "w", CUSTOM), widget())
    apply(
        "one",
        201,
        spec={"tags": ["a"], "steps": ["a"], "sealed": {"a": "1"}, "options": {"a": "1"}, "parts": keys("a")},
    )
    apply("two", spec={"tags": ["b"], "options": {"b": "1"}, "parts": keys("b"), "extra": {"a": {"b": 1}}})
    apply("two", 409, spec={"steps": ["b"], "sealed": {"b": "1"}})
    apply("one", spec={"size": 3, "parts": [{"name": "b", "kind": "k"}]}, expect=None)
    apply("two", spec={"colour": "red"})
    apply("two", 422, spec={"colour": "green"})
    apply("two", 422, spec={"lit": None})
    apply("one", spec={"options": {"a": "1"}})
    apply("two", spec={"options": {}})
    apply("one", 422, spec={"size": 3})  # what is left of the options is null


def test_a_whole_float_is_an_integer_where_the_server_encodes_the_body_again(cluster):
    path = cluster.path("leases", api="/apis/coordination.k8s.io/v1")
    named = {"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": {"name": "a"}}
    for method, target, content_type, seconds, status in [
        ("POST", "", "application/json", 15.0, 400),
        ("POST", "", "application/yaml", 15.5, 400),
        ("POST", "", "application/yaml", 15.0, 201),
        ("PATCH", "/a", "application/merge-patch+json", 16.0, 422),
        ("PATCH", "/a", STRATEGIC, 17.0, 200),
        ("PATCH", "/a?fieldManager=a&force=true", APPLY, 18.0, 200),
    ]:
        body = named | {"spec": {"leaseDurationSeconds": seconds}}
        reply = cluster.request(method, path + target, body, content_type)
        assert reply.status == status
        assert status >= 400 or repr(reply.json()["spec"]["leaseDurationSeconds"]) == f"{seconds:.0f}"
