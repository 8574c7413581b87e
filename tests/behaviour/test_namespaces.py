"""Several namespaces as one informer."""

import threading

import pytest

from informers import (
    AmbiguousNameError,
    ApiError,
    ConfigError,
    InformerFactory,
    StoppedError,
    WaitTimeoutError,
)
from tests.support.cluster import unique, write_kubeconfig
from tests.support.observe import anything, eventually, record, running


def keys(resources):
    return [f"{each.metadata.namespace}/{each.metadata.name}" for each in resources]


@pytest.fixture
def places(cluster):
    """In the server's order, which is not that of their names: "-" sorts before "/"."""
    stem = unique("ns")
    return [cluster.new_namespace(f"{stem}-b"), cluster.new_namespace(stem)]


@pytest.fixture
def both(factory, places):
    return factory.informer("configmaps", namespace=places[::-1])


def test_lookups_see_one_cache_in_the_servers_order(cluster, factory, places, both, proxy):
    first, second = places
    for place, name in [(first, "twin"), (second, "twin"), (second, "alone"), (cluster.namespace, "other")]:
        cluster.create(name, {"app": "web"}, namespace=place, colour="red")
    both.catch_up()
    both.add_index("colour", "data.colour")
    everywhere = keys(factory.list_once("configmaps", label_selector="app=web"))
    expected = [key for key in everywhere if key.partition("/")[0] in places]
    assert len(expected) == 3
    assert keys(both.list()) == keys(both.by_index("colour", "red")) == expected
    assert keys(both.list(namespace=first)) == keys([both.get(f"{first}/twin")]) == [f"{first}/twin"]
    assert both.get("alone").metadata.namespace == second
    assert both.get("other") is None
    with pytest.raises(AmbiguousNameError):
        both.get("twin")
    with pytest.raises(AmbiguousNameError):
        both.wait_until(anything, name="twin")
    with pytest.raises(ConfigError, match=f"holds only configmaps in {first}, {second}"):
        both.get("other", namespace=cluster.namespace)
    assert all("/namespaces/" in exchange.target for exchange in proxy.seen("watch") + proxy.seen("fresh"))


def test_a_handler_gets_each_namespace_in_order_and_a_resync_of_all(cluster, places, both):
    for place in places:
        cluster.create("a", namespace=place)
    both.catch_up()
    recorder = record(both, resync=0.01)
    assert [(event.initial, event.object.metadata.namespace) for event in recorder.take(2)] == [
        (True, place) for place in places
    ]
    assert [(event.resync, event.object.metadata.namespace) for event in recorder.take(2)] == [
        (True, place) for place in places
    ]
    with both.events(timeout=60) as events:
        for number in range(10):
            cluster.patch("a", namespace=places[number % 2], n=str(number))
        seen = [next(events).object for _ in range(12)][2:]
    for start, place in enumerate(places):
        assert [int(each.data["n"]) for each in seen if each.metadata.namespace == place] == [
            *range(start, 10, 2)
        ]


def test_a_wait_is_fresh_in_every_namespace(cluster, places, both, proxy):
    for place in places:
        cluster.create("a", namespace=place, state="old")
    both.wait_until(anything, count=2)
    assert len(both.wait_until(anything, count=2, fresh=False, timeout=0)) == 2
    proxy.wait_for("watch", 2)
    with proxy.events_held():
        cluster.patch("a", namespace=places[1], state="new")
        future = both.inform_on_condition(lambda items: [item.data["state"] for item in items])
        with pytest.raises(WaitTimeoutError):
            both.wait_until(lambda item: item.data["state"] == "old", timeout=0.3)
    assert [item.data["state"] for item in future.result(60)] == ["old", "new"]


def test_a_wait_misses_no_state_of_any_namespace(cluster, places, both):
    sizes = []
    future = both.inform_on_condition(lambda items: sizes.append(len(items)) or sizes.count(1) == 3)
    future.wait_armed()
    for place in [*places, places[0]]:
        cluster.create("brief", namespace=place)
        both.catch_up(cluster.delete("brief", namespace=place))
    future.result(60)
    assert sizes == [0, 1, 0, 1, 0, 1]


def test_a_report_names_objects_with_their_namespace(cluster, places, both):
    cluster.create("a", namespace=places[1])
    both.catch_up()
    with pytest.raises(WaitTimeoutError, match=f"configmaps in {places[0]}, {places[1]}(?s:.*){places[1]}/a"):
        both.wait_until_gone(fresh=False, timeout=0)


def test_each_namespace_is_shared_with_other_informers_and_closes_with_its_last(
    cluster, factory, places, both, proxy
):
    one = factory.informer("configmaps", namespace=[places[0], places[0]])
    factory.wait_for_sync()
    assert (len(proxy.seen("list")), both.status.lists, list(both.status.namespaces)) == (2, 2, places)
    future = both.inform_on_condition(bool)
    both.close()
    with pytest.raises(StoppedError):
        future.result(60)
    one.catch_up(cluster.create("a", namespace=places[0]))
    assert one.get("a")
    assert [each.status.subject for each in running(factory)] == [f"configmaps in {places[0]}"]


@pytest.mark.parametrize("server", ["real"], indirect=True)
def test_it_needs_no_wider_rights_and_names_a_forbidden_namespace(cluster, places, tmp_path, quick_retries):
    (allowed, forbidden), user = places, unique("user")
    cluster.namespace = allowed
    cluster.grant(user, ["list", "watch"])
    cluster.create("a")
    login = {"token": cluster.token, "as": user}
    path = write_kubeconfig(
        tmp_path / "config", {"server": cluster.url, "certificate-authority": cluster.ca}, login
    )
    with InformerFactory(kubeconfig=path) as factory:
        both = factory.informer("configmaps", namespace=places)
        recorder = record(both)
        for call in (both.list, both.wait_for_sync, both.wait_until_gone, both.catch_up):
            with pytest.raises(ApiError, match=f"Cannot list configmaps in {forbidden}: 403"):
                call()
        assert both.get(f"{allowed}/a") == both.wait_until(anything, name="a", namespace=allowed)
        assert recorder.next(1) == ["ADDED a"]
        status = both.status
        assert (status.synced, status.namespaces[allowed].synced) == (False, True)
        assert status.last_error.namespace == forbidden
        assert not factory.healthy()

        cluster.namespace = forbidden
        cluster.grant(user, ["list", "watch"])
        cluster.create("b")
        assert recorder.next(1) == ["ADDED b"]
        eventually(factory.healthy)


@pytest.mark.parametrize(
    ("resource", "namespace", "message"),
    [
        ("pods", [], "empty"),
        ("pods", ["a", None], "None is not a namespace"),
        ("pods", ["a", "b/../c"], "not a namespace"),
        ("pods", "a,b", "not a namespace"),
        ("nodes", ["a", "b"], "cluster-scoped"),
    ],
)
@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_bad_namespaces_are_refused(factory, resource, namespace, message):
    with pytest.raises(ConfigError, match=message):
        factory.informer(resource, namespace=namespace)
    assert not running(factory)


def test_an_interrupt_while_they_start_leaves_no_informer_without_a_thread(factory, places, monkeypatch):
    start, interrupts = threading.Thread.start, [KeyboardInterrupt]

    def interrupted(thread):
        start(thread)
        if "watch-" in thread.name and interrupts:
            raise interrupts.pop()

    monkeypatch.setattr(threading.Thread, "start", interrupted)
    with pytest.raises(KeyboardInterrupt):
        factory.informer("configmaps", namespace=places)
    assert running(factory) == []
    factory.informer("configmaps", namespace=places).wait_for_sync(timeout=10)
