"""`owners`, `owned_by` and `selecting`."""

import pytest
from kubernetes.client import V1ObjectMeta, V1Pod

from informers import ApiError, ConfigError, InformerFactory, PartialResultError, StoppedError, kinds
from informers._cache.store import Store
from tests.support.cluster import unique
from tests.support.observe import names, on_a_loop, running
from tests.support.owners import Family

on_the_fake = pytest.mark.parametrize("server", ["fake"], indirect=True)


@pytest.fixture
def family(cluster):
    return Family(cluster)


def labelled(resources):
    return [f"{each.kind}/{each.metadata.name}" for each in resources]


def test_the_way_up_and_down_through_a_custom_resource(cluster, family, factory, proxy):
    cluster.create_crd(group := f"{unique('g')}.example.com", scope="Cluster")
    widget = cluster.create_custom(group, "shop", namespaced=False)
    deployment = family.workload("Deployment", "web", widget)
    for revision in "12":
        replica_set = family.workload("ReplicaSet", f"web-{revision}", deployment)
        family.pod(f"web-{revision}-a", replica_set)
    family.pod("other", family.workload("ReplicaSet", "other"))
    family.pod("alone")
    pods = factory.informer(kinds.Pod, namespace=cluster.namespace)
    for _ in range(2):
        lists = len(proxy.seen("list"))
        assert labelled(pods.owners(pods.get("web-2-a"))) == [
            "ReplicaSet/web-2",
            "Deployment/web",
            "Widget/shop",
        ]
        assert pods.owners(pods.get("alone")) == []
        assert names(pods.owned_by(widget)) == names(pods.owned_by(deployment)) == ["web-1-a", "web-2-a"]
        assert pods.owned_by(replica_set) == [pods.get("web-2-a")]
    assert len(proxy.seen("list")) == lists == 4


def test_a_change_of_any_owner_shows_at_once(cluster, family, start):
    first, second = family.workload("Deployment", "first"), family.workload("Deployment", "second")
    pod = family.pod("pod", replica_set := family.workload("ReplicaSet", "set", first))
    pods, replica_sets = start("pods"), start("replicasets")
    assert (names(pods.owners(pod)), names(pods.owned_by(first))) == (["set", "first"], ["pod"])
    replica_sets.catch_up(family.give(replica_set, second))
    assert (names(pods.owners(pod)), pods.owned_by(first)) == (["set", "second"], [])
    assert names(pods.owned_by(second)) == ["pod"]


@pytest.mark.parametrize("server", ["real"], indirect=True)  # where no garbage collector runs
def test_an_owner_that_is_gone_ends_the_way_although_its_name_is_back(cluster, family, start):
    top = family.workload("Deployment", "web")
    pod, pods = family.pod("pod", family.workload("ReplicaSet", "set", top)), start("pods")
    assert names(pods.owners(pod)) == ["set", "web"]
    cluster.call("DELETE", family.path_of(top))
    start("deployments").catch_up(namesake := family.workload("Deployment", "web"))
    assert (names(pods.owners(pod)), pods.owned_by(namesake)) == (["set"], [])


@on_the_fake
def test_cycles_end_and_only_controllers_are_owners(cluster, family, start):
    a, b = cluster.create("a"), cluster.create("b")
    a, _ = family.give(a, b), family.give(b, a)
    family.pod("controlled", b)
    loose = family.give(family.pod("loose"), b, controller=False)
    pods, maps = start("pods"), start("configmaps")
    assert (names(pods.owners(pods.get("controlled"))), pods.owners(loose)) == (["b", "a"], [])
    assert (names(maps.owners(a)), names(maps.owned_by(a))) == (["b"], ["b"])
    assert names(pods.owned_by(a)) == ["controlled", "loose"]


@on_the_fake
def test_an_owner_whose_kind_is_gone_is_gone(family, start, factory):
    ghost = {"apiVersion": "gone.example.com/v1", "kind": "Ghost", "metadata": {"name": "a", "uid": "1"}}
    pod, pods = family.pod("pod", ghost), start("pods")
    assert (pods.owners(pod), names(pods.owned_by(ghost)), factory.healthy()) == ([], ["pod"], True)


@on_the_fake
def test_the_informers_are_shared_and_closed_with_the_one_that_asked(cluster, family, factory, proxy):
    pod = family.pod("pod", family.workload("ReplicaSet", "set"))
    asking = [
        factory.informer("pods", namespace=cluster.namespace, **options)
        for options in ({"metadata_only": True}, {"label_selector": "app"})
    ]
    assert [names(pods.owners(pod)) for pods in asking] == [["set"], ["set"]]
    assert len([each for each in proxy.seen("list") if "replicasets" in each.target]) == 1
    asking[0].close()
    assert (names(asking[1].owners(pod)), len(running(factory))) == (["set"], 2)
    asking[1].close()
    assert not running(factory)
    with pytest.raises(StoppedError):
        asking[1].owners(pod)


@on_the_fake
def test_they_follow_the_namespaces_of_the_informer(cluster, family, factory):
    pods = factory.informer("pods", namespace_selector="team=a")
    pod = family.pod("pod", family.workload("ReplicaSet", "set", top := family.workload("Deployment", "web")))
    with pytest.raises(ConfigError, match="is not in a namespace of the pods"):
        pods.owners(pod)
    assert pods.owned_by(top) == []
    cluster.label_namespace(cluster.namespace, team="a")
    pods.catch_up()
    assert (names(pods.owners(pod)), names(pods.owned_by(top))) == (["set", "web"], ["pod"])


def test_a_kind_that_may_not_be_read_makes_the_answer_partial(cluster, family, server):
    top = cluster.create("top")
    deployment = family.workload("Deployment", "web", top)
    pod = family.pod("deep", family.workload("ReplicaSet", "set", deployment))
    family.pod("direct", top)
    cluster.grant(user := unique("user"), ["list", "watch"], resource="pods")
    cluster.grant(user, ["list", "watch"], resource="replicasets", group="apps")
    cluster.grant(user, ["list", "watch"], resource="configmaps")
    with InformerFactory(kubeconfig=server.kubeconfig_for(user)) as factory:
        pods = factory.informer("pods", namespace=cluster.namespace)
        for ask, known in ((lambda: pods.owners(pod), ["set"]), (lambda: pods.owned_by(top), ["direct"])) * 2:
            with pytest.raises(PartialResultError, match="deployments") as caught:
                ask()
            assert names(caught.value.partial) == known
            assert [(type(each), each.status) for each in caught.value.errors] == [(ApiError, 403)]
        assert names(pods.owned_by(deployment)) == ["deep"]
        factory.wait_for_sync()
        assert factory.healthy()
        cluster.grant(user, ["list", "watch"], resource="deployments", group="apps")
        factory.informer("deployments", namespace=cluster.namespace).wait_for_sync()
        assert names(pods.owned_by(top)) == ["deep", "direct"]


def test_a_kind_that_is_only_above_the_owner_need_not_be_readable(cluster, family, server):
    deployment = family.workload("Deployment", "web", cluster.create("forbidden"))
    family.pod("pod", replica_set := family.workload("ReplicaSet", "set", deployment))
    cluster.grant(user := unique("user"), ["list", "watch"], resource="pods")
    for resource in ("replicasets", "deployments"):
        cluster.grant(user, ["list", "watch"], resource=resource, group="apps")
    with InformerFactory(kubeconfig=server.kubeconfig_for(user)) as factory:
        pods = factory.informer("pods", namespace=cluster.namespace)
        assert names(pods.owned_by(deployment)) == names(pods.owned_by(replica_set)) == ["pod"]
        pods.catch_up(family.pod("maybe", cluster.create("between")))
        with pytest.raises(PartialResultError, match="configmaps"):
            pods.owned_by(deployment)


@on_the_fake
def test_a_forbidden_kind_in_another_namespace_costs_nothing(cluster, family, server, monkeypatch):
    family.pod("pod", top := family.workload("ReplicaSet", "set"))
    cluster.namespace = cluster.new_namespace()
    family.pod("elsewhere", cluster.create("forbidden"))
    rule = {"apiGroups": ["", "apps"], "resources": ["pods", "replicasets"], "verbs": ["list", "watch"]}
    named = {"apiVersion": "rbac.authorization.k8s.io/v1", "metadata": {"name": (user := unique("user"))}}
    binding = {"roleRef": {"kind": "ClusterRole", "name": user}, "subjects": [{"kind": "User", "name": user}]}
    server.apply(named | {"kind": "ClusterRole", "rules": [rule]})
    server.apply(named | {"kind": "ClusterRoleBinding"} | binding)
    touched = touched_by_index(monkeypatch)
    with InformerFactory(kubeconfig=server.kubeconfig_for(user)) as factory:
        assert names(factory.informer("pods").owned_by(top)) == names(touched) == ["pod"]


def touched_by_index(monkeypatch):
    touched, by_index = [], Store.by_index

    def counting(*arguments):
        touched.extend((answer := by_index(*arguments))[0])
        return answer

    monkeypatch.setattr(Store, "by_index", counting)
    return touched


def test_each_kind_selects_as_its_controller_does(cluster, family, start):
    web, expression = {"app": "web"}, {"key": "app", "operator": "In", "values": ["db", "web"]}
    family.service("none", None)
    for name, selector in {"app": web, "both": web | {"tier": "front"}, "other": web | {"tier": "x"}}.items():
        family.service(name, selector)
    budgets, policies = "/apis/policy/v1", "/apis/networking.k8s.io/v1"
    for name, selector in {
        "absent": None,
        "empty": {},
        "exists": {"matchExpressions": [{"key": "tier", "operator": "Exists"}]},
        "in": {"matchExpressions": [expression]},
        "not-in": {"matchLabels": web, "matchExpressions": [expression | {"operator": "NotIn"}]},
    }.items():
        body = {"metadata": {"name": name}}
        cluster.call(
            "POST", cluster.path("poddisruptionbudgets", api=budgets), body | {"spec": {"selector": selector}}
        )
        cluster.call(
            "POST", cluster.path("networkpolicies", api=policies), body | {"spec": {"podSelector": selector}}
        )
    family.workload("Deployment", "web")
    pod, bare = cluster.create_pod("pod", web | {"tier": "front"}), cluster.create_pod("bare")
    assert names(start(kinds.Service).selecting(pod)) == ["app", "both"]
    assert start("services").selecting(bare) == []
    assert names(start("pdb").selecting(pod)) == ["empty", "exists", "in"]
    assert names(start("netpol").selecting(bare)) == ["absent", "empty"]
    assert names(start("deployments").selecting(pod)) == ["web"]
    with pytest.raises(ConfigError, match="configmaps have no selector"):
        start("configmaps").selecting(pod)


@on_the_fake
def test_selectors_of_custom_kinds_in_one_namespace(cluster, factory):
    cluster.create_crd(group := "selecting.example.com")
    cluster.create_custom(group, "a", spec={"selector": {"matchLabels": {"app": "web"}}})
    cluster.create_custom(group, "b", spec={"podSelector": {"app": "web"}})
    cluster.create_custom(group, "none", spec={})
    widgets = factory.informer(f"widgets.{group}")
    pod = V1Pod(metadata=V1ObjectMeta(name="pod", namespace=cluster.namespace, labels={"app": "web"}))
    assert names(widgets.selecting(pod)) == ["a", "b"]
    widgets.catch_up(cluster.create_custom(group, "odd", spec={"selector": {"app": 1}}))
    with pytest.raises(PartialResultError, match="odd") as caught:
        widgets.selecting(pod)
    assert names(caught.value.partial) == ["a", "b"]
    pod.metadata.namespace = "default"
    assert widgets.selecting(pod) == []


@on_the_fake
def test_the_work_follows_the_answer_and_not_the_cache(cluster, family, start, monkeypatch):
    for number in range(30):
        top = family.workload("Deployment", f"app-{number}")
        pod = family.pod(f"pod-{number}", family.workload("ReplicaSet", f"set-{number}", top))
        family.service(f"service-{number}", {"a-common": "label", "app": f"pod-{number}"})
    pod["metadata"]["labels"]["a-common"] = "label"
    pods, services, touched = start("pods"), start("services"), touched_by_index(monkeypatch)
    assert (names(pods.owned_by(top)), names(services.selecting(pod))) == (["pod-29"], ["service-29"])
    assert names(touched) == ["set-29", "pod-29", "service-29"]


@on_the_fake
def test_an_index_function_may_not_read_an_informer(cluster, family, start):
    family.pod("pod", family.workload("ReplicaSet", "set"))
    pods, replica_sets = start("pods"), start("replicasets")
    replica_sets.wait_for_sync()
    for number, read in enumerate(
        [lambda _: replica_sets.get("set").kind, lambda _: len(replica_sets.list()), pods.owners]
    ):
        pods.add_index(f"index {number}", read)
        with pytest.raises(ConfigError, match=r"read an informer.*owners\(\), owned_by\(\)"):
            pods.by_index(f"index {number}", "web")
    assert replica_sets.get("set") is not None


@on_the_fake
def test_what_is_no_object_is_refused(cluster, start):
    pods = start("pods")
    for given in ("web", None, [cluster.create("a")]):
        with pytest.raises(ConfigError, match="one object"):
            pods.owners(given)
    with pytest.raises(ConfigError, match="matched by UID"):
        pods.owned_by({"kind": "Deployment", "metadata": {"name": "web"}})
    with pytest.raises(ConfigError, match="would never see the namespace"):
        pods.owners({"metadata": {"name": "web", "namespace": "elsewhere"}})


@on_the_fake
@on_a_loop
async def test_on_an_event_loop(family, start):
    pod, pods = family.pod("pod", top := family.workload("ReplicaSet", "set")), start("pods")
    family.service("web", {"app": "pod"})
    assert (names(await pods.aio.owners(pod)), names(await pods.aio.owned_by(top))) == (["set"], ["pod"])
    assert names(await start("services").aio.selecting(pod)) == ["web"]
