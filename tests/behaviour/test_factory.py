"""Sharing, kinds, list_once, and the three ways to name a cluster."""

import pytest
from kubernetes import client

from informers import (
    ApiError,
    InformerFactory,
    ResourceType,
    StoppedError,
    UnknownResourceError,
    VersionMatch,
)
from informers._client.kinds import BUILT_IN_KINDS
from tests.support.cluster import unique
from tests.support.observe import anything, eventually, names, record


def test_equal_arguments_share_one_list_and_watch(cluster, factory, proxy):
    cluster.create("a", {"app": "web", "tier": "1"})
    forms = [
        ("configmaps", "app=web,tier=1"),
        ("CM", "tier in (1), app == web"),
        (client.V1ConfigMap, {"tier": "1", "app": "web"}),
    ]
    handles = [
        factory.informer(kind, namespace=cluster.namespace, label_selector=labels) for kind, labels in forms
    ]
    factory.wait_for_sync()
    proxy.open_watch()
    assert handles[0].get("a") is handles[1].get("a") is handles[2].get("a")
    assert [exchange.kind for exchange in proxy.exchanges] == ["list", "watch"]


def test_another_config_gets_another_informer(start, factory, proxy):
    start(), start(page_size=7)
    factory.wait_for_sync()
    assert sorted(exchange.query["limit"] for exchange in proxy.seen("list")) == ["500", "7"]


def test_the_last_handle_to_close_stops_the_watch(cluster, start, proxy):
    first, second = start(), start()
    watch = proxy.open_watch()
    closed_handler, recorder = first.add_handler(on_add=print), record(second)
    first.close()
    first.close()
    for call in (first.list, closed_handler.wait_for_sync):
        with pytest.raises(StoppedError):
            call()
    cluster.create("a")
    assert recorder.next(1) == ["ADDED a"]
    second.close()
    proxy.wait(lambda: watch.done)
    assert names(start().list()) == ["a"]


@pytest.mark.parametrize(
    "resource",
    ["deployments", "Deployment", "DEPLOY", "deployments.apps", "deploy.v1.apps", client.V1Deployment],
)
def test_common_kinds_need_no_discovery(start, proxy, resource):
    assert start(resource).list() == []
    assert "/apis/apps/v1/namespaces/" in proxy.wait_for("list").target
    assert proxy.seen("discovery") == []


@pytest.mark.needs_kubernetes(29)
def test_the_built_in_table_agrees_with_a_real_server(control_plane):
    from informers._client.discovery import discover
    from informers._runtime.cancel import CancelToken

    with InformerFactory(kubeconfig=control_plane.kubeconfig) as factory:
        served = {
            kind.type: kind
            for kind in discover(factory._registry.runtime, factory._registry.transport, CancelToken()).kinds
        }
        for kind in BUILT_IN_KINDS:
            assert (served[kind.type].name, served[kind.type].names) == (kind.name, kind.names)
        events = factory.informer(client.EventsV1Event), factory.informer(client.CoreV1Event)
        assert [repr(informer) for informer in events] == [
            "<Informer for events.events.k8s.io>",
            "<Informer for events>",
        ]
        assert (
            factory.informer(client.V1FlowSchema).get("exempt").spec.priority_level_configuration.name
            == "exempt"
        )
        with pytest.raises(UnknownResourceError, match=r"cannot be watched.*list_once"):
            factory.informer("componentstatuses")


def test_custom_resources_are_found_by_any_of_their_names(cluster, direct):
    group, kind = f"{unique('g')}.example.com", unique("Widget").replace("-", "")
    plural, short = f"{kind.lower()}s", unique("w")
    cluster.create_crd(group, kind, versions=("v1", "v2"), shortNames=[short])
    cluster.create_custom(group, "a", kind, spec={"replicaCount": 2})
    for name, version in [
        (kind, "v2"),
        (short, "v2"),
        (f"{plural}.{group}", "v2"),
        (f"{plural}.v1.{group}", "v1"),
    ]:
        widget = direct.informer(name, namespace=cluster.namespace).wait_until(anything, name="a")
        assert (widget.kind, widget.api_version, widget.spec.replica_count) == (kind, f"{group}/{version}", 2)
    with pytest.raises(UnknownResourceError, match=rf"Did you mean '{plural}\.v"):
        direct.informer(f"{plural}.v3.{group}")


def test_a_cluster_scoped_custom_resource_is_followed(cluster, direct):
    group = f"{unique('g')}.example.com"
    cluster.create_crd(group, "Zone", scope="Cluster")
    zones = direct.informer(f"zones.{group}")
    recorder = record(zones)
    cluster.create_custom(group, "north", "Zone", namespaced=False)
    assert recorder.next(1) == ["ADDED north"]
    assert zones.get("north").metadata.namespace is None


def test_a_name_that_two_groups_have_is_refused(cluster, direct):
    groups, kind = sorted(f"{unique('g')}.example.com" for _ in range(2)), unique("Twin").replace("-", "")
    for group in groups:
        cluster.create_crd(group, kind)
        direct.list_once(f"{kind}.{group}")
    with pytest.raises(UnknownResourceError, match=rf"ambiguous.*s\.{groups[0]}, .*s\.{groups[1]}"):
        direct.informer(kind)


def test_a_resource_type_skips_discovery_and_waits_for_its_crd(cluster, start, proxy):
    group = f"{unique('g')}.example.com"
    widgets = start(ResourceType(group=group, version="v1", plural="widgets", namespaced=True))
    future = widgets.inform_on_condition(len)
    assert eventually(lambda: widgets.status.last_error).status == 404
    cluster.create_crd(group, listKind="Bunch")
    cluster.create_custom(group, "a")
    assert [(widget.kind, widget.metadata.name) for widget in future.result(60)] == [("Widget", "a")]
    assert proxy.seen("discovery") == []


@pytest.mark.needs_kubernetes(32)
def test_list_once_reads_now_or_at_a_version(cluster, factory, proxy):
    cluster.create("a")
    then = factory.list_once("configmaps", namespace=cluster.namespace)
    cluster.create("b")

    def list_at(version, **options):
        return factory.list_once(
            "configmaps", namespace=cluster.namespace, resource_version=version, **options
        )

    now = list_at(None)
    assert (names(then), names(now)) == (["a"], ["a", "b"])
    exact = list_at(then.resource_version, version_match=VersionMatch.EXACT)
    assert (exact, exact.resource_version) == (then, then.resource_version)
    list_at(now.resource_version)  # and now the server's cache has b too
    # With a limit and no match, the server would read the version as exact.
    assert names(list_at(then.resource_version)) == ["a", "b"]
    with pytest.raises(ApiError, match="Too large resource version") as caught:
        list_at("99999999", version_match=VersionMatch.EXACT)
    error = caught.value
    assert (error.status, error.verb, error.resource, error.namespace) == (
        504,
        "list",
        "configmaps",
        cluster.namespace,
    )
    assert proxy.seen("watch") == []


def test_list_once_rides_out_a_hiccup(cluster, factory, proxy):
    cluster.create("a")
    proxy.on("list", lambda exchange: exchange.refuse(503))
    assert names(factory.list_once("configmaps", namespace=cluster.namespace)) == ["a"]


def test_the_users_own_client_works_and_is_left_as_it_was(cluster, server):
    api_client = server.api_client

    def settings():
        own = vars(api_client.configuration) | {"refresh_api_key_hook": "which replaces itself when it runs"}
        return own, dict(api_client.default_headers), client.Configuration._default

    before = settings()
    cluster.create("a")
    with InformerFactory(api_client) as factory:
        assert names(factory.informer("configmaps", namespace=cluster.namespace).list()) == ["a"]
    assert settings() == before


def test_the_kubeconfig_variable_is_read_at_the_call(cluster, server, monkeypatch):
    monkeypatch.setenv("KUBECONFIG", str(server.kubeconfig))
    with InformerFactory() as factory:
        assert factory.informer("namespaces").get(cluster.namespace)
