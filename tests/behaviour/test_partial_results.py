"""A lookup gives the whole answer, or raises."""

import copy
import pickle

import pytest

from informers import ApiError, NotSyncedError, PartialResultError
from informers.kinds import NamespacedResource
from tests.support.cluster import CRDS, unique
from tests.support.observe import eventually, names, on_a_loop


def partial(call, *arguments, **options):
    with pytest.raises(PartialResultError) as raised:
        call(*arguments, **options)
    return raised.value


def test_a_newly_selected_namespace_that_cannot_be_listed(cluster, factory, proxy, gate, quick_retries):
    cluster.label_namespace(cluster.namespace, team=(team := unique("team")))
    cluster.create("a", size="1"), cluster.create("b", namespace=(late := cluster.new_namespace()), size="1")
    maps = factory.informer("configmaps", namespace_selector={"team": team})
    maps.add_index("size", "data.size"), maps.wait_for_sync()
    rule = proxy.always("list", lambda exchange: (gate(), exchange.refuse(403)))
    cluster.label_namespace(late, team=team)
    gate.wait_until_reached()
    assert names(maps.list()) == ["a"]  # so far it is only lag
    gate.open()
    eventually(lambda: maps.status.last_error)
    error = partial(maps.list)
    assert (names(error.partial), [each.status for each in error.errors]) == (["a"], [403])
    assert late in str(error)
    assert names(pickle.loads(pickle.dumps(error)).partial) == ["a"]
    assert names(partial(maps.by_index, "size", 1).partial) == ["a"]
    assert partial(maps.index_values, "size").partial == ["1"]
    assert partial(maps.get, "b").partial is None
    assert maps.get(f"{cluster.namespace}/b") is None
    assert names(maps.list(field_selector={"metadata.namespace": cluster.namespace})) == ["a"]
    cluster.label_namespace(cluster.namespace, team=None)
    eventually(lambda: len(maps.status.namespaces) == 1)
    with pytest.raises(ApiError, match="403"):
        maps.list()
    rule.remove()
    eventually(lambda: maps.status.objects)
    assert names(maps.list()) == ["b"]


def test_a_field_selector_for_one_namespace_needs_no_other(cluster, factory, proxy):
    cluster.create("a")
    proxy.always("list", lambda it: it.refuse(403) if "/forbidden/" in it.target else it.forward())
    maps = factory.informer("configmaps", namespace=[cluster.namespace, "forbidden"])
    assert names(maps.list(field_selector={"metadata.namespace": cluster.namespace})) == ["a"]


def test_a_lookup_does_not_ask_a_failing_server_for_a_schema(cluster, start, proxy):
    cluster.create_crd(group := f"{unique('g')}.example.com")
    proxy.always("watch", lambda exchange: exchange.refuse(503))
    widgets = start(f"widgets.{group}")
    eventually(lambda: widgets.status.last_error)
    assert widgets.list(field_selector="spec.size=1") == []
    assert not proxy.seen("openapi")


@pytest.mark.parametrize("optional", [True, False])
def test_a_kind_that_is_installed_and_stays_forbidden(
    cluster, factory, proxy, timings, quick_retries, optional
):
    timings.optional_kind, timings.crd_change, group = 0.05, 0, f"{unique('g')}.example.com"
    if not optional:
        cluster.create_crd(group), cluster.create_custom(group, "a")
    widgets = factory.informer(f"widgets.{group}", namespace=cluster.namespace, optional=optional)
    if widgets.list():
        cluster.call("DELETE", f"{CRDS}/widgets.{group}")
        eventually(lambda: "404" in str(widgets.status.last_error) and len(proxy.seen("list")) > 2)
    assert widgets.list() == []
    rule = proxy.always("list", lambda exchange: exchange.refuse(403))
    if not optional:  # an earlier list may still be on its way
        proxy.wait_for("list", len(proxy.seen("list")) + 1)
    cluster.create_crd(group), cluster.create_custom(group, "a")
    eventually(lambda: "403" in str(widgets.status.last_error))
    for call in (widgets.list, lambda: widgets.get("a")):
        with pytest.raises(ApiError, match="403"):
            call()
    rule.remove()
    eventually(lambda: widgets.status.objects)
    assert widgets.get("a")


def test_an_outage_leaves_a_missing_kind_empty(factory, proxy, timings):
    timings.optional_kind = 0.05
    widgets = factory.informer(f"widgets.{unique('g')}.example.com", optional=True)
    assert widgets.list() == []
    with proxy.down():
        eventually(lambda: widgets.status.last_error)
        assert widgets.list() == []


def test_an_object_for_which_an_index_function_raised(cluster, maps):
    cluster.create("a", size="1"), maps.catch_up(cluster.create("b", size="many"))
    maps.add_index("size", lambda each: int(each.data["size"]))
    error = partial(maps.by_index, "size", 1)
    assert (names(error.partial), [type(each) for each in error.errors]) == (["a"], [ValueError])
    assert f"{cluster.namespace}/b" in str(error)
    assert "many" not in str(error)  # which might have been a Secret's
    assert partial(maps.index_values, "size").partial == ["1"]
    assert names(maps.list()) == ["a", "b"]
    maps.catch_up(cluster.patch("b", size="1"))
    assert names(maps.by_index("size", 1)) == ["a", "b"]
    maps.catch_up(cluster.create("c")), partial(maps.by_index, "size", 1), maps.catch_up(cluster.delete("c"))
    assert maps.index_values("size") == ["1"]


def test_an_object_for_which_the_transform_raised(cluster, factory):
    cluster.create("a", {"app": "a"}, size="1"), cluster.create("b", {"app": "b"})
    maps = factory.informer("configmaps", namespace=cluster.namespace, transform=lambda it: it["data"] and it)
    maps.add_index("size", "data.size"), maps.add_index("app", "metadata.labels.app")
    assert names(partial(maps.list, field_selector="data.size=1").partial) == ["a"]
    assert "transform" in str(error := partial(maps.by_index, "size", 1))
    assert names(error.partial) == ["a"]
    assert names(maps.by_index("app", "b")) == ["b"]
    assert names(maps.list(label_selector="app=a", field_selector="data.size=1")) == ["a"]
    assert names(maps.list(field_selector="data.size=1,metadata.name!=b")) == ["a"]
    maps.catch_up(cluster.patch("b", size="1"))
    assert names(maps.list(field_selector="data.size=1")) == names(maps.by_index("size", 1)) == ["a", "b"]


def test_the_part_has_the_informers_type(cluster, factory):
    cluster.create_crd(group := f"{unique('g')}.example.com")

    class Widget(NamespacedResource, api_version=f"{group}/v1"):
        size: int

    cluster.create_custom(group, "a", size=1), cluster.create_custom(group, "b", size=0)
    widgets = factory.informer(Widget, namespace=cluster.namespace)
    widgets.add_index("inverse", lambda widget: 1 // widget.size)
    assert [type(each) for each in partial(widgets.by_index, "inverse", 1).partial] == [Widget]


@pytest.mark.parametrize("aggregated", [True, False])
def test_kinds_while_a_group_does_not_answer(factory, proxy, aggregated):
    def answer(exchange):
        if exchange.target.endswith("/apis/apps/v1"):
            return exchange.refuse(503)
        if not aggregated:
            del exchange.headers["Accept"]
        found = exchange.fetch()
        for group in found.get("items", ()):
            if group["metadata"].get("name") == "apps":
                group["versions"] = [{"version": "v1", "freshness": "Stale"}]
        return exchange.respond(200, found)

    proxy.always("discovery list", answer)
    error = partial(factory.kinds)
    assert {"Pod", "Deployment"} & {kind.kind for kind in error.partial} == {"Pod"}
    assert ("apps/v1" in str(error), [each.status for each in error.errors]) == (True, [503])


def test_a_service_without_a_selector_has_no_pods(cluster, factory, start):
    cluster.create_pod("web", {"app": "web"})
    for name, spec in {"with": {"selector": {"app": "web"}}, "without": {}}.items():
        body = {"metadata": {"name": name}, "spec": {"ports": [{"port": 80}], **spec}}
        cluster.call("POST", cluster.path("services"), body)
    pods, services = start("pods"), start("services")
    spec = services.get("without").spec
    assert spec.selector == {}
    for selector in (spec.selector, spec["selector"], copy.deepcopy(spec.selector)):
        assert pods.list(label_selector=selector) == []
    assert factory.list_once("pods", label_selector=spec.selector) == []
    assert factory.informer("pods", label_selector=spec.selector).list() == []
    for selector in ({}, services.get("with").spec.selector, pods.get("web").spec.node_selector):
        assert names(pods.list(label_selector=selector)) == ["web"]


@on_a_loop
async def test_each_lookup_takes_a_timeout(start, proxy):
    proxy.always("list", lambda exchange: exchange.hang())
    maps = start()
    maps.add_index("size", "data.size")
    for method, arguments in {
        "get": "a",
        "list": "",
        "by_index": ["size", 1],
        "index_values": ["size"],
    }.items():
        with pytest.raises(NotSyncedError, match="after 0 s"):
            getattr(maps, method)(*arguments, timeout=0)
        with pytest.raises(NotSyncedError, match=r"after 0\.01 s"):
            await getattr(maps.aio, method)(*arguments, timeout=0.01)
