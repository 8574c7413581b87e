"""get, list and indexes."""

import json
from pathlib import Path

import pytest

from informers import ConfigError, PartialResultError, SelectorError, indexes, kinds
from informers._objects import paths
from tests.support.cluster import unique
from tests.support.observe import anything, in_background, names
from tests.support.owners import reference_to

SELECTORS = json.loads((Path(__file__).parents[1] / "data" / "selector-cases.json").read_text())


def test_get_takes_every_form_of_a_name(cluster, factory):
    label = {"test": unique("t")}
    cluster.create("a", label)
    maps = factory.informer("configmaps", label_selector=label)
    found = maps.get("a")
    assert found.metadata.namespace == cluster.namespace
    assert found is maps.get(f"{cluster.namespace}/a") is maps.get("a", namespace=cluster.namespace)
    assert maps.get("b") is maps.get("a", namespace="default") is None


def test_cluster_scoped_kinds_have_no_namespace(cluster, direct):
    namespace = direct.informer("namespaces").wait_until(anything, name=cluster.namespace)
    assert (namespace.kind, namespace.api_version, namespace.metadata.namespace) == ("Namespace", "v1", None)


def test_lists_come_in_the_servers_order(cluster, factory):
    label, prefix = {"test": unique("t")}, unique("o")
    maps = factory.informer("configmaps", label_selector=label)
    for namespace in (prefix, f"{prefix}0", f"{prefix}-b"):
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": namespace}})
        for name in ("a2", "a10", "a.b", "a-b"):
            cluster.create(name, label, namespace)
    maps.wait_until(anything, count=12)
    assert maps.list() == factory.list_once("configmaps", label_selector=label)
    assert names(maps.list(namespace=prefix)) == ["a-b", "a.b", "a10", "a2"]


def test_every_recorded_label_selector_means_the_same_in_the_cache_and_on_the_server(cluster, direct):
    for item in SELECTORS["objects"]:
        cluster.create(item["name"], item["labels"])
    maps = direct.informer("configmaps", namespace=cluster.namespace)
    assert len(SELECTORS["cases"]) == 132
    for case in SELECTORS["cases"]:
        selector = case["selector"]
        if case.get("error"):
            with pytest.raises(SelectorError):
                maps.list(label_selector=selector)
        else:
            assert names(maps.list(label_selector=selector)) == case["matches"], selector
            # This sends our own spelling of the selector.
            listed = direct.list_once("configmaps", namespace=cluster.namespace, label_selector=selector)
            assert names(listed) == case["matches"], selector


@pytest.mark.needs_kubernetes(28)
def test_field_selectors_mean_the_same_in_the_cache_and_on_the_server(cluster, direct):
    cluster.create_pod("a", phase="Running", nodeName="n1", hostNetwork=True)
    cluster.create_pod("b", nodeName="n2")
    cluster.create_pod("c")
    pods = direct.informer("pods", namespace=cluster.namespace)
    for selector, expected in [
        ("spec.nodeName=n1", "a"),
        ("spec.nodeName==", "c"),
        ("spec.nodeName!=", "ab"),
        ("spec.hostNetwork=false", "bc"),
        ("spec.hostNetwork=True", ""),
        ({"spec.hostNetwork": True}, "a"),
        ("status.phase!=Running,metadata.name!=c,", "b"),
        (r"metadata.name!=a\,b\=c", "abc"),
        ("metadata.name= a", ""),
        ("=", "abc"),
    ]:
        listed = direct.list_once("pods", namespace=cluster.namespace, field_selector=selector)
        assert names(pods.list(field_selector=selector)) == names(listed) == list(expected), selector


def test_the_label_index_follows_changes(cluster, maps):
    cluster.create("a", {"app": "web"})
    cluster.create("b", {"app": "web"})
    cluster.patch("a", {"app": "db"})
    cluster.delete("b")
    maps.wait_until(anything, count=1)
    assert maps.list(label_selector="app=web") == []
    assert names(maps.list(label_selector="app in (web,db)")) == ["a"]


def test_indexes_by_path_and_by_function_follow_changes(cluster, maps):
    maps.add_index("colour", "data.colour")
    cluster.create("a", colour="red", tags="x y")
    cluster.create("b", colour="red", tags="y")
    cluster.create("c")
    maps.wait_until(anything, count=3)
    maps.add_index("tag", lambda item: item.data["tags"].split() if item.data else None)
    assert [names(maps.by_index("tag", tag)) for tag in "xyz"] == [["a"], ["a", "b"], []]
    cluster.patch("a", colour="blue", tags="z")
    cluster.delete("b")
    maps.wait_until(anything, count=2)
    assert [names(maps.by_index("colour", colour)) for colour in ("red", "blue")] == [[], ["a"]]
    assert [names(maps.by_index("tag", tag)) for tag in "xyz"] == [[], [], ["a"]]


def test_an_index_function_that_raises_is_reported(cluster, maps, caplog):
    maps.add_index("colour", lambda item: item.data["colour"])
    cluster.create("a", colour="red")
    cluster.patch("a", colour=None)
    cluster.create("b", colour="red")
    assert names(maps.wait_until(anything, count=2)) == ["a", "b"]
    assert isinstance(maps.status.last_callback_error, KeyError)
    assert "index 'colour' raised" in caplog.text


def test_a_slow_index_function_keeps_no_reader_waiting(cluster, maps, gate):
    maps.add_index("slow", gate)
    cluster.create("a")
    gate.wait_until_reached()
    assert in_background(maps.list).result() == []
    gate.open()


def test_index_names_belong_to_the_handle(cluster, start):
    cluster.create("a", x="1", y="2")
    first, second = start(), start()
    first.add_index("value", "data.x")
    first.add_index("value", "data.x")
    with pytest.raises(ConfigError, match="no index named 'value'"):
        second.by_index("value", "1")
    second.add_index("value", "data.y")
    assert names(first.by_index("value", "1")) == names(second.by_index("value", 2)) == ["a"]
    with pytest.raises(ConfigError, match="already has a different index"):
        first.add_index("value", "data.y")


def test_an_index_is_looked_up_in_one_namespace(cluster, factory):
    ours, other, label = cluster.namespace, cluster.new_namespace(), {"of": cluster.namespace}
    cluster.create("a", label, colour="red")
    cluster.create("b", label, other, colour="red")
    cluster.create("odd", label, other)
    for namespaces in ([ours, other], None):
        maps = factory.informer("configmaps", namespace=namespaces, label_selector=label)
        maps.add_index("colour", lambda each: each.data["colour"])
        assert names(maps.by_index("colour", "red", namespace=ours)) == ["a"]
        with pytest.raises(PartialResultError) as caught:
            maps.by_index("colour", "red", namespace=other)
        assert names(caught.value.partial) == ["b"]
    with pytest.raises(ConfigError, match="would never see the namespace"):
        factory.informer("configmaps", namespace=ours).by_index("colour", "red", namespace=other)


def test_ready_made_indexes(cluster, start):
    owners = [
        {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web", "uid": "1", "controller": True},
        {"apiVersion": "v1", "kind": "ConfigMap", "name": "notes", "uid": "2"},
    ]
    cluster.create_pod("owned", nodeName="worker-1")
    cluster.create_pod("free")
    cluster.create_pod("static")
    node = reference_to(cluster.call("POST", "/api/v1/nodes", {"metadata": {"name": cluster.namespace}}))
    cluster.call("PATCH", cluster.path("pods", "static"), {"metadata": {"ownerReferences": [node]}})
    cluster.call("PATCH", cluster.path("pods", "owned"), {"metadata": {"ownerReferences": owners}})
    pods, place = start("pods"), cluster.namespace
    for by, value, expected in [
        (indexes.node, "worker-1", ["owned"]),
        (indexes.node, "", []),
        (indexes.owner, "1", ["owned"]),
        (indexes.owner, "2", ["owned"]),
        (indexes.controller("ReplicaSet"), f"{place}/web", ["owned"]),
        *(
            (indexes.controller(kind), f"{place}/web", ["owned"])
            for kind in (kinds.ReplicaSet, "Replicaset", "ReplicaSets", "ReplicaSet.v1.apps")
        ),
        (indexes.controller(kinds.Deployment), f"{place}/web", []),
        (indexes.controller("Node"), place, ["static"]),
        (indexes.controller(kinds.Node), place, ["static"]),
        (indexes.controller("ReplicaSet.apps", namespaced=False), "web", ["owned"]),
        (indexes.controller("ReplicaSet.example.com"), f"{place}/web", []),
        (indexes.controller("ConfigMap"), f"{place}/notes", []),
    ]:
        pods.add_index(name := repr(by), by)
        assert names(pods.by_index(name, value)) == expected
    with pytest.raises(ConfigError, match="no field 'spec'"):
        start().add_index("node", indexes.node)
    with pytest.raises(ConfigError, match="takes the owner's kind"):
        indexes.controller("ReplicaSet.apps/v1")


def test_a_field_selector_uses_an_index_on_its_path(cluster, start, monkeypatch):
    for number in range(12):
        cluster.create_pod(
            f"p{number:02}", {"odd": str(number % 2)}, nodeName=f"n{number // 2}" * (number < 10)
        )
    pods, decoded, values = start("pods"), [], paths.Path.values
    pods.add_index("node", "spec.node_name"), pods.wait_for_sync()
    monkeypatch.setattr(
        paths.Path, "values", lambda path, pod, **more: decoded.append(pod) or values(path, pod, **more)
    )
    assert names(pods.list(field_selector="spec.nodeName=n1")) == ["p02", "p03"]
    assert names(pods.list(field_selector="spec.nodeName=n1", label_selector="odd=1")) == ["p03"]
    assert not decoded
    assert pods.list(field_selector="spec.nodeName=n1,status.phase=Running") == []
    assert names(pods.wait_until(anything, field_selector="spec.nodeName=n1")) == ["p02", "p03"]
    assert set(names(decoded)) == {"p02", "p03"}
    assert names(pods.list(field_selector="spec.nodeName=")) == ["p10", "p11"]
    assert len(pods.list(field_selector="spec.nodeName!=n1")) == 10


def test_a_wait_by_an_indexed_field_that_the_server_refuses_is_still_fresh(cluster, maps):
    maps.add_index("size", "data.size")
    cluster.create("a", size="1"), cluster.create("b", size="2"), cluster.create_pod("moves-the-version-on")
    assert names(maps.wait_until(anything, field_selector="data.size=1")) == ["a"]
    call = in_background(maps.wait_until, anything, field_selector="data.size=1", count=2)
    cluster.patch("b", size="1")
    assert (names(call.result()), maps.status.lists, maps.status.watches) == (["a", "b"], 1, 1)
