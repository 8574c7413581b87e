"""Lists, watches, selectors and discovery."""

import contextlib
import itertools
import json

import pytest

from informers.testing._fake import lists
from tests.differential.samples import CUSTOM, GROUP, widget
from tests.differential.test_kinds import placed
from tests.differential.twins import JSON, named

FUTURE = 10**9


def form(name):
    return f"{JSON};as={name};g=meta.k8s.io;v=v1"


@pytest.fixture(params=["configmaps", "blobs"])
def path(request, twins):
    return twins.path(request.param, api=CUSTOM if request.param == "blobs" else "/api/v1")


def create(twins, path, name, **labels):
    body = widget(kind="Blob") if "blobs" in path else {}
    return twins.post(path, body | {"metadata": {"name": name, "labels": labels}})


def catch_up(twins, path, written):
    """So that the real server's cache, from which it answers version 0, has the write."""
    twins.get(path, resourceVersion=written.version, resourceVersionMatch="NotOlderThan")


def test_the_matrix_of_version_match_and_limit(twins, path):
    old, current = [create(twins, path, name) for name in "abcde"][2::2]
    catch_up(twins, path, current)
    versions = (
        {},
        *({"resourceVersion": each} for each in ("", "0", old.version, current.version, "abc", "-1")),
    )
    matches = ({}, *({"resourceVersionMatch": each} for each in ("Exact", "NotOlderThan", "junk")))
    for version, match, limit in itertools.product(versions, matches, ({}, {"limit": 2})):
        twins.get(path, expect=None, **version, **match, **limit)
    for limit in (0, -1, 5, "x"):
        twins.get(path, limit=limit, expect=None)
    twins.get(path, sendInitialEvents="true", expect=422)


def test_a_version_from_the_future(twins, monkeypatch):
    monkeypatch.setattr(lists, "CATCH_UP_TIME", 0)
    future = {"resourceVersion": FUTURE, "expect": 504}
    twins.get(twins.path(), resourceVersionMatch="NotOlderThan", compare="details", **future)
    # With etcd 3.5 the watch cache answers these too, and adds retryAfterSeconds.
    for query in ({"resourceVersionMatch": "Exact"}, {"limit": 1}):
        twins.get(twins.path(), compare="status", **query, **future)


def test_pages_come_from_one_snapshot(twins, path):
    for name in ("a", "a-b", "a.b", "a10", "a2", "b"):
        create(twins, path, name, short=str(len(name) < 3))
    token = {"continue": twins.get(path, limit=2)["metadata"]["continue"]}
    twins.delete(f"{path}/a2")
    twins.patch(f"{path}/b", {"metadata": {"labels": {"new": "1"}}})
    create(twins, path, "c")
    assert twins.get(path, **token).names == ["a.b", "a10", "a2", "b"]
    twins.get(path, limit=2, **token)
    twins.get(path, limit=2, resourceVersion="0", **token)
    twins.get(path, resourceVersion="5", expect=400, **token)
    twins.get(path, resourceVersion="0", resourceVersionMatch="NotOlderThan", expect=422, **token)
    twins.get(path, expect=400, compare="details", **{"continue": "junk"})
    token = {"continue": twins.get(path, limit=2, labelSelector="short=True")["metadata"]["continue"]}
    assert twins.get(path, limit=2, labelSelector="short=True", **token).names == []
    twins.get(path.replace(twins.namespace, "absent"))
    twins.get(path, limit=1, fieldSelector="metadata.name=a")


def test_a_watch_follows_objects_in_and_out_of_its_selector(twins, path):
    start = create(twins, path, "a").version
    for labels in ({"app": "web"}, {"n": "1"}, {"app": "db"}, {"app": "web"}):
        twins.patch(f"{path}/a", {"metadata": {"labels": labels}})
    twins.delete(f"{path}/a")
    last = create(twins, path, "z", app="web")
    events = twins.watch(path, named("z"), resourceVersion=start, labelSelector="app=web", limit=1)
    assert [event["type"] for event in events] == [
        "ADDED",
        "MODIFIED",
        "DELETED",
        "ADDED",
        "DELETED",
        "ADDED",
    ]
    catch_up(twins, path, create(twins, path, "b"))
    assert len(twins.watch(path, named("z"), resourceVersion="0")) == 2
    twins.watch(path, named("b"), resourceVersion=last.version, accept=form("PartialObjectMetadata"))


def test_watches_that_are_refused(twins, path):
    twins.get(path, watch="true", resourceVersion="abc", expect=500)
    twins.get(path, watch="true", labelSelector="a in", expect=400, compare="details")
    twins.get(path, watch="true", resourceVersion="1", resourceVersionMatch="NotOlderThan", expect=422)
    create(twins, path, "a")
    twins.get(f"{path}/a", watch="true")
    twins.get(path, watch="false")


def test_a_watch_gets_a_bookmark_before_its_timeout(twins):
    version = create(twins, twins.path(), "a").version
    for side in twins.sides:
        query = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": 4,
            "labelSelector": "none",
        }
        with contextlib.closing(
            side.send("GET", twins.path(), None, query, {}, preload_content=False)
        ) as response:
            side.cluster.create("b")  # a bookmark comes only if the version moved while the watch was open
            event = side.renamed(json.loads(next(iter(response))))
        assert (event["type"], event["object"].keys()) == ("BOOKMARK", {"apiVersion", "kind", "metadata"})


def test_metadata_alone(twins, path):
    twins.get(path, accept=form("PartialObjectMetadataList"))
    create(twins, path, "a")
    twins.get(path, accept=form("PartialObjectMetadataList"))
    twins.get(f"{path}/a", accept=form("PartialObjectMetadata"))
    twins.patch(f"{path}/a", {}, accept=form("PartialObjectMetadata"))
    twins.get(path, accept=form("PartialObjectMetadata"), expect=406, compare="status")
    twins.get(path, accept=f"{form('Junk')},{JSON}")
    twins.get(path, accept="text/html", expect=406, compare="status")


def test_a_custom_resource_is_converted_between_its_versions(twins):
    v1, v2 = (twins.path("widgets", api=f"/apis/{GROUP}/{version}") for version in ("v1", "v2beta1"))
    start = twins.get(v2).version
    twins.post(v1, widget("a", spec={"size": 2, "colour": "red"}))
    twins.post(v2, widget("b", version="v2beta1", spec={"colour": "red"}))
    twins.post(v2, widget("c"), expect=400)
    twins.get(v1)
    assert twins.get(v2)["items"][0]["spec"] == {"size": 2}
    twins.watch(v2, named("b"), resourceVersion=start)
    twins.get(f"{v2}/a/status", expect=404)


_REFERENCE = ("kind", "namespace", "name", "uid", "apiVersion", "resourceVersion", "fieldPath")
FIELDS = [
    *(
        "metadata.name",
        "metadata.namespace",
        "metadata.uid",
        "type",
        "reason",
        "source",
        "reportingComponent",
        "reportingController",
    ),
    *(
        f"spec.{field}"
        for field in (
            "nodeName",
            "host",
            "restartPolicy",
            "schedulerName",
            "serviceAccountName",
            "hostNetwork",
        )
    ),
    *(f"spec.{field}" for field in ("unschedulable", "clusterIP", "type", "colour", "size", "lit")),
    *(
        f"status.{field}"
        for field in ("phase", "podIP", "podIPs", "nominatedNodeName", "successful", "succeeded", "replicas")
    ),
    *(f"{owner}.{field}" for owner in ("involvedObject", "regarding") for field in _REFERENCE),
]


@pytest.mark.parametrize(
    "name",
    [
        "full-pod",
        "node",
        "namespace",
        "secret",
        "event",
        "new-event",
        "job",
        "service",
        "controller",
        "configmap",
        "replicaset",
        "volume",
        "widget",
        "region",
    ],
)
def test_field_selectors(twins, name):
    body, collection, _ = placed(twins, name)
    twins.post(collection, body)
    for field in FIELDS:
        for term in ("=", "=false", "=0", "=1", "=worker-1", "!=Pending", "==red"):
            selector = f"metadata.name={body['metadata']['name']},{field}{term}"
            if twins.get(collection, fieldSelector=selector, expect=None).status != 200:
                break


def test_aggregated_and_plain_discovery_describe_the_same_kinds(twins):
    def resources(side, path):
        entries = side.cluster.call("GET", path)["resources"]
        return {
            entry["name"]: entry | {"verbs": sorted(entry["verbs"]), "storageVersionHash": ""}
            for entry in entries
        }

    def aggregated(side, path):
        accept = {"Accept": f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"}
        return {
            (group["metadata"].get("name"), rank, version["version"], entry["resource"]): entry
            | {"verbs": sorted(entry["verbs"])}
            for group in side.send("GET", path, None, {}, accept).json()["items"]
            for rank, version in enumerate(group["versions"])
            for entry in version["resources"]
        }

    twins.get(twins.path("blobs", api=CUSTOM))  # This gives the fake its custom kinds.
    groups = twins.fake.cluster.call("GET", "/apis")["groups"]
    assert GROUP in [group["name"] for group in groups]
    for path in [
        "/api/v1",
        *(f"/apis/{version['groupVersion']}" for group in groups for version in group["versions"]),
    ]:
        fake, real = (resources(side, path) for side in twins.sides)
        assert fake == {name: real[name] for name in fake}
    for group in groups:
        twins.get(f"/apis/{group['name']}")
    for path in ("/api", "/apis"):
        fake, real = (aggregated(side, path) for side in twins.sides)
        for key, entry in fake.items():
            assert all(part in real[key]["subresources"] for part in entry.pop("subresources", ())), key
            assert entry == {field: value for field, value in real[key].items() if field != "subresources"}
    assert (
        len(
            {side.cluster.call("GET", "/version")["gitVersion"].removesuffix("+fake") for side in twins.sides}
        )
        == 1
    )
