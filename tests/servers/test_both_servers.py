"""What the fake does, it does as the real server does."""

import json

import pytest
from kubernetes import client

from tests.support.cluster import POD_SPEC


def version(body):
    return int(body["metadata"]["resourceVersion"])


def watch(cluster, **query):
    options = "&".join(f"{name}={value}" for name, value in query.items())
    reply = cluster.request("GET", f"{cluster.path()}?watch=true&timeoutSeconds=1&{options}")
    return [json.loads(line) for line in reply.data.splitlines()]


def test_one_version_counter_serves_all_kinds_and_moves_only_on_change(cluster):
    written = [cluster.create("a"), cluster.create_pod("b"), cluster.patch("a", x="1")]
    assert version(written[0]) < version(written[1]) < version(written[2])
    assert version(cluster.patch("a", x="1")) == version(written[2])


def test_pages_come_from_one_snapshot(cluster):
    for name in "abc":
        cluster.create(name, n="1")
    first = cluster.call("GET", f"{cluster.path()}?limit=1")
    cluster.delete("b"), cluster.patch("c", n="2"), cluster.create("d")
    rest = cluster.call("GET", f"{cluster.path()}?continue={first['metadata']['continue']}")
    assert [(item["metadata"]["name"], item["data"]["n"]) for item in rest["items"]] == [
        ("b", "1"),
        ("c", "1"),
    ]
    assert version(rest) == version(first)
    assert "kind" not in rest["items"][0]


def test_a_watch_replays_history_through_its_selector(cluster):
    start = version(cluster.create("a"))
    cluster.patch("a", {"app": "web"})
    cluster.patch("a", n="1")
    left = version(cluster.patch("a", {"app": "db"}))
    events = watch(cluster, resourceVersion=start, labelSelector="app%3Dweb")
    assert [event["type"] for event in events] == ["ADDED", "MODIFIED", "DELETED"]
    last = events[-1]["object"]
    assert (last["kind"], last["metadata"]["labels"], version(last)) == ("ConfigMap", {"app": "web"}, left)


def test_mistakes_get_the_same_status(cluster):
    stale = cluster.create("a")
    cluster.patch("a", n="1")
    for method, path, body, expected in [
        ("POST", cluster.path(), {"metadata": {"name": "a"}}, (409, "AlreadyExists")),
        ("POST", cluster.path(), {"metadata": {}}, (422, "Invalid")),
        ("POST", cluster.path(namespace="absent"), {"metadata": {"name": "a"}}, (404, "NotFound")),
        ("POST", cluster.path(), {"metadata": {"name": "b", "namespace": "default"}}, (400, "BadRequest")),
        ("PUT", cluster.path(name="a"), stale, (409, "Conflict")),
        ("DELETE", cluster.path(name="a"), {"preconditions": {"uid": "other"}}, (409, "Conflict")),
        ("GET", cluster.path(name="absent"), None, (404, "NotFound")),
        ("GET", cluster.path() + "?labelSelector=a+in", None, (400, "BadRequest")),
        ("GET", cluster.path() + "?fieldSelector=data.n%3D1", None, (400, "BadRequest")),
        ("GET", cluster.path() + "?continue=junk", None, (400, "BadRequest")),
        ("GET", cluster.path() + "?resourceVersion=abc", None, (400, "BadRequest")),
        ("GET", cluster.path() + "?resourceVersionMatch=Exact", None, (422, "Invalid")),
    ]:
        reply = cluster.request(method, path, body)
        assert (reply.status, reply.json()["reason"]) == expected, (method, path)


def test_the_official_client_writes_and_status_is_kept_apart(cluster, server):
    with client.ApiClient(server.api_client.configuration) as api_client:
        core, namespace = client.CoreV1Api(api_client), cluster.namespace
        body = {"metadata": {"generateName": "web-"}, "spec": POD_SPEC, "status": {"phase": "Failed"}}
        pod = core.create_namespaced_pod(namespace, body)
        name = pod.metadata.name
        assert (len(name), pod.status.phase) == (9, "Pending")
        assert (
            core.patch_namespaced_pod(name, namespace, {"status": {"phase": "Failed"}}).status.phase
            == "Pending"
        )
        assert (
            core.patch_namespaced_pod_status(name, namespace, {"status": {"phase": "Running"}}).status.phase
            == "Running"
        )
        assert core.delete_namespaced_pod(name, namespace).metadata.uid == pod.metadata.uid
        assert core.read_namespace_status(namespace).status.phase == "Active"
        api_client.rest_client.pool_manager.connection_from_url(server.url).close()


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_the_fake_refuses_what_it_cannot_do(cluster):
    cluster.create_pod("a")
    for method, path, body, content_type in [
        ("POST", cluster.path() + "?dryRun=All", {"metadata": {"name": "a"}}, "application/json"),
        ("PATCH", cluster.path("pods", "a"), [], "application/json-patch+json"),
        ("PATCH", cluster.path("pods", "a"), {"spec": POD_SPEC}, "application/strategic-merge-patch+json"),
        ("DELETE", cluster.path(), None, "application/json"),
    ]:
        reply = cluster.request(method, path, body, content_type)
        assert (reply.status, "does not support" in reply.json()["message"]) == (501, True)
