"""`wait_until_gone` passes when the server no longer has the object, and for no other reason."""

import pytest

from informers import ConfigError, Resource, ResourceType, SelectorError, Shard, WaitTimeoutError
from informers._cli.main import main
from tests.support.cluster import unique
from tests.support.observe import Reports, in_background, running


@pytest.mark.parametrize("by", ["name", "uid"])
@pytest.mark.parametrize("when", ["before", "during"])
@pytest.mark.parametrize("hidden_by", ["label", "field", "namespace"])
def test_an_object_that_the_cache_no_longer_holds_is_not_gone(cluster, factory, hidden_by, when, by):
    team, reports = unique("team"), Reports()
    cluster.label_namespace(cluster.namespace, team=team)
    metadata = cluster.create_pod("web", {"app": "web"})["metadata"]
    scope, hide = {
        "label": (
            {"namespace": cluster.namespace, "label_selector": "app=web"},
            lambda: cluster.call("PATCH", cluster.path("pods", "web"), {"metadata": {"labels": None}}),
        ),
        "field": (
            {"namespace": cluster.namespace, "field_selector": "status.phase=Pending"},
            lambda: cluster.set_status("web", phase="Running"),
        ),
        "namespace": (
            {"namespace_selector": {"team": team}},
            lambda: cluster.label_namespace(cluster.namespace, team=None),
        ),
    }[hidden_by]
    pods = factory.informer("pods", **scope)
    assert pods.get("web")
    if when == "during":
        call = in_background(pods.wait_until_gone, on_progress=reports, **{by: metadata[by]})
        reports.until("still 1")
    hide()
    pods.wait_until_gone()  # a selection is gone once it is empty
    with pytest.raises(WaitTimeoutError, match="still 1"):
        pods.wait_until_gone(timeout=0, **{by: metadata[by]})
    assert when == "before" or not call.done()
    cluster.delete("web", "pods")
    assert when == "before" or call.result() is None
    pods.wait_until_gone(**{by: metadata[by]})
    assert all(each.scope.selection.fields.pinned("metadata.name") is None for each in running(factory))


def test_nor_is_one_of_another_shard(cluster, factory):
    index = int(Shard(0, 2).owns(Resource.from_dict(cluster.create("a"))))
    maps = factory.informer("configmaps", namespace=cluster.namespace, shard=Shard(index, 2))
    with pytest.raises(WaitTimeoutError, match="still 1"):
        maps.wait_until_gone(name="a", timeout=0)


@pytest.mark.parametrize("selector", ["metadata.namespace={here}", "metadata.namespace!={there}"])
def test_a_namesake_in_a_namespace_that_is_left_out_does_not_count(cluster, factory, selector):
    cluster.create(name := unique("a"), namespace=(there := cluster.new_namespace()))
    maps = factory.informer("configmaps", field_selector=selector.format(here=cluster.namespace, there=there))
    maps.wait_until_gone(name=name, timeout=0)
    with pytest.raises(WaitTimeoutError, match="still 1"):
        maps.wait_until_gone(name=name, namespace=there, timeout=0)


def test_the_selectors_of_the_call_itself_still_narrow_it(cluster, factory):
    cluster.create_pod("web", {"app": "web"})
    pods = factory.informer("pods", namespace=cluster.namespace, label_selector="app")
    assert pods.wait_until_gone(name="web", field_selector="status.phase=Running", timeout=0) is None


@pytest.mark.parametrize("name", ["pod/web", "pods/web", "po/web", "deploy/web"])
def test_a_kind_is_not_taken_for_a_namespace(factory, name):
    with pytest.raises(ConfigError, match="name='web'"):
        factory.informer("pods").wait_until_gone(name=name)


def test_a_namespace_may_be_named_like_a_kind(cluster, factory):
    cluster.create("a", namespace=cluster.new_namespace("secrets"))
    maps = factory.informer("configmaps")
    with pytest.raises(WaitTimeoutError, match="still 1"):
        maps.wait_until_gone(name="secrets/a", timeout=0)
    maps.wait_until_gone(name="secrets/b")
    maps.wait_until_gone(name="pod/a", namespace="pod")


@pytest.mark.parametrize("form", [dict, Resource.from_dict, lambda pod: Resource.from_dict(pod).to_model()])
def test_an_object_with_a_uid_means_that_one(cluster, factory, form):
    first = cluster.create_pod("db-0")
    with pytest.raises(WaitTimeoutError):
        factory.wait_until_gone(form(first), timeout=0)
    cluster.delete("db-0", "pods")
    second = cluster.create_pod("db-0")
    factory.wait_until_gone(form(first))
    assert factory.wait_until(bool, form(first))[0].metadata.uid == second["metadata"]["uid"]
    for by_name in (
        Resource.from_dict(first).to_json(),
        [form(first), form(second)],
        [form(first), "po/db-0"],
    ):
        with pytest.raises(WaitTimeoutError):
            factory.wait_until_gone(by_name, namespace=cluster.namespace, timeout=0)


def record_of(**properties):
    return {"type": "object", "properties": properties}


TEXT = {"type": "string"}
SCHEMA = record_of(
    spec=record_of(
        parts={"type": "array", "items": record_of(name=TEXT)},
        tags={"type": "object", "additionalProperties": TEXT},
        values={"type": "object", "x-kubernetes-preserve-unknown-fields": True},
    ),
    status=record_of(phase=TEXT),
)


def test_the_paths_of_a_custom_kind_are_checked_against_its_schema(cluster, factory, proxy, timings, capsys):
    cluster.create_crd(group := f"{unique('g')}.example.com", schema=SCHEMA)
    cluster.create_custom(group, "a", status={"phase": "Up"})
    widgets = factory.informer(kind := f"widgets.{group}", namespace=cluster.namespace)
    assert widgets.list(field_selector="status.phase=Up,metadata.name=a")
    assert not proxy.seen("openapi")  # as the object shows that the path exists
    for path in (
        "spec.parts.name",
        "spec.parts.0.name",
        "spec.tags.a.b/c",
        "spec.values.a.b",
        "metadata.labels.a",
    ):
        widgets.wait_until_gone(field_selector={path: "x"})
    timings.schema_lag = 0
    for path in ("status.phse", "spec.parts.nme", "metadata.nme", "stats.phase", "status.phase.x", "spec"):
        with pytest.raises(SelectorError, match=r"has no field|not a single value"):
            widgets.wait_until_gone(field_selector={path: "Up"})
    for call in (
        lambda: widgets.list(field_selector="status.phse=Up"),
        lambda: widgets.inform_on_condition(
            lambda items: not items, field_selector="status.phse=Up"
        ).result(),
        lambda: widgets.add_index("phase", "status.phse"),
        lambda: factory.informer(kind, drop=["status.phse"]),
    ):
        with pytest.raises(ConfigError, match="Did you mean 'phase'"):
            call()
    flags = ["--kubeconfig", str(cluster.server.kubeconfig), "-n", cluster.namespace, "--for", "delete"]
    for kinds in (kind, f"{kind},{kind}"):
        assert main(["wait", kinds, "--field-selector", "status.phse=Up", *flags]) == 2
        assert "no field 'phse'" in capsys.readouterr().err


def test_nor_does_a_resource_type_without_a_kind_escape_that(cluster, factory, timings):
    cluster.create_crd(group := f"{unique('g')}.example.com", schema=SCHEMA)
    address = ResourceType(group=group, version="v1", plural="widgets", namespaced=True)
    widgets = factory.informer(address, keep=["spec", "status"])
    timings.schema_lag = 0
    for path in ("status.phse", "spec"):
        with pytest.raises(SelectorError, match=r"has no field|not a single value"):
            widgets.wait_until_gone(field_selector={path: "Up"})
