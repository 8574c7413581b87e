"""`namespace_selector`: namespaces that come and go."""

import sys

import pytest

from informers import ApiError, ConfigError, CursorExpiredError, InformerFactory, WaitTimeoutError, WorkQueue
from tests.support.cluster import unique
from tests.support.observe import (
    Recorder,
    anything,
    eventually,
    in_background,
    lines,
    names,
    on_a_loop,
    record,
    running,
    subscriptions,
)
from tests.support.proxy import PATIENCE, status_body

fake_only = pytest.mark.parametrize("server", ["fake"], indirect=True)


@pytest.fixture
def team():
    return unique("team")


@pytest.fixture
def space(cluster, team):
    """A namespace with ConfigMaps, which joins once it has them."""

    def space(*maps):
        name = cluster.new_namespace()
        for each in maps:
            cluster.create(each, namespace=name, colour=each)
        cluster.label_namespace(name, team=team)
        return name

    return space


@pytest.fixture
def selected(factory, team):
    return lambda on=factory: on.informer("configmaps", namespace_selector={"team": team})


def test_objects_of_one_that_joins_are_adds_and_of_one_that_leaves_deletes(cluster, factory, space, selected):
    first = space("a")
    cluster.create("unselected")
    maps = selected()
    maps.add_index("colour", "data.colour")
    events = record(maps)
    assert events.take(1)[0].initial
    second = space("b")
    (joined,) = events.take(1)
    assert (lines([joined]), joined.initial, maps.index_values("colour")) == (["ADDED b"], False, ["a", "b"])
    assert maps.get("b", namespace=second) == joined.object
    cluster.label_namespace(first, team=None)
    (left,) = events.take(1)
    assert (lines([left]), left.inferred) == (["DELETED a"], True)
    assert (names(maps.list()), maps.by_index("colour", "a"), maps.get("a", namespace=first)) == (
        ["b"],
        [],
        None,
    )
    assert (list(maps.status.namespaces), maps.status.objects) == ([second], 1)
    eventually(lambda: len(running(factory)) == 2)
    maps.close()
    assert running(factory) == []


def test_with_no_namespace_it_is_empty_and_healthy(factory, selected):
    maps = selected()
    factory.wait_for_sync()
    assert (maps.list(), maps.has_synced, factory.healthy(grace=0)) == ([], True, True)


@pytest.mark.parametrize("joins", [True, False])
def test_a_wait_is_fresh_about_the_set_of_namespaces(cluster, proxy, space, selected, joins):
    space("a")
    leaving, maps = space("b"), selected()
    maps.wait_until(anything, count=2)
    with proxy.events_held():
        space("c") if joins else cluster.label_namespace(leaving, team=None)
        with pytest.raises(WaitTimeoutError):
            maps.wait_until(anything, count=2, timeout=0.2)
        future = maps.inform_on_condition(anything)
    assert sorted(names(future.result(PATIENCE))) == (["a", "b", "c"] if joins else ["a"])


def test_a_pending_wait_follows_the_namespaces(cluster, space, selected):
    maps = selected()
    future = maps.inform_on_condition(lambda items: names(items) == ["b"])
    future.wait_armed()
    first = space("a")
    maps.wait_until(anything, name="a")
    gone = in_background(maps.wait_until_gone, field_selector="metadata.name=a")
    space("b")
    cluster.label_namespace(first, team=None)
    assert (names(future.result(PATIENCE)), gone.result()) == (["b"], None)


def test_catch_up_waits_for_a_new_namespace_too(cluster, team, selected):
    maps = selected()
    maps.wait_for_sync()
    name = cluster.new_namespace(team=team)
    maps.catch_up(cluster.create("a", namespace=name))
    assert names(maps.list()) == ["a"]


def test_a_namespace_that_comes_and_goes_quickly_leaves_a_handler_right(cluster, team, space, selected):
    name, maps = space("a"), selected()
    events = record(maps)
    for value in [None, team] * 15:
        cluster.label_namespace(name, team=value)
    maps.catch_up(cluster.create("z", namespace=name))
    seen = events.until("z")
    assert seen == (["ADDED a", "DELETED a"] * 16)[: len(seen)]
    assert maps.get("a", namespace=name)


def test_a_forbidden_newcomer_stops_neither_lookups_nor_events(
    cluster, factory, proxy, team, space, selected, clock
):
    first, maps = space("a"), selected()
    with maps.events(timeout=PATIENCE) as events:
        next(events)
        proxy.always("list", lambda exchange: exchange.refuse(403))
        cluster.new_namespace(team=team)
        eventually(lambda: maps.status.last_error)
        cluster.create("b", namespace=first)
        assert (lines([next(events)]), names(maps.list(namespace=first))) == (["ADDED b"], ["a", "b"])
    with pytest.raises(ApiError, match="403"):
        maps.wait_until(anything)
    assert factory.healthy(grace=60)
    clock.ahead += 60
    assert not factory.healthy(grace=60)


def test_the_right_to_list_namespaces_is_named(factory, proxy, selected):
    proxy.always("list fresh", lambda exchange: exchange.refuse(403))
    maps = selected()
    for read in (maps.list, maps.events().__next__, factory.wait_for_sync, lambda: maps.wait_until(anything)):
        with pytest.raises(ApiError, match="namespaces"):
            read()
    assert not factory.healthy()


def test_a_cursor_covers_namespaces_that_joined_or_left_meanwhile(cluster, direct, space, selected):
    leaving, staying, maps = space("a"), space("b"), selected()
    with maps.add_handler(on_event=id) as registration:
        registration.wait_for_sync()
    cluster.patch("a", namespace=leaving, n="1"), cluster.label_namespace(leaving, team=None)
    cluster.delete("b", namespace=staying)
    cluster.delete("c", namespace=space("c"))
    seen = record(selected(direct), since=registration.cursor).next(5)
    assert sorted(seen, key=lambda line: line[-1]) == [
        "MODIFIED a",
        "DELETED a",
        "DELETED b",
        "ADDED c",
        "DELETED c",
    ]


def cursor_of(informer):
    with informer.add_handler(on_event=id) as registration:
        registration.wait_for_sync()
        return registration.cursor


def forbid(proxy, namespace):
    proxy.always("list", lambda it: it.refuse(403) if namespace in it.target else it.forward())


def test_a_cursor_from_halfway_through_a_departure_repeats_the_adds_if_it_returns(
    cluster, direct, team, space, selected
):
    name = space("a", "b")
    events = record(selected())
    events.take(2)
    cluster.label_namespace(name, team=None)
    halfway, _ = events.take(2)
    cluster.label_namespace(name, team=team)
    resumed = record(selected(direct), since=halfway.cursor)
    cluster.create("z", namespace=name)
    assert resumed.until("z") == ["ADDED a", "ADDED b"]


def test_without_any_namespace_there_is_still_a_cursor(cluster, direct, space, selected):
    cursor = cursor_of(selected())
    cluster.delete("a", namespace=(name := space("a")))
    cluster.create("z", namespace=name)
    assert record(selected(direct), since=cursor).until("z") == ["ADDED a", "DELETED a"]


def test_a_namespace_that_cannot_be_resumed_yet_holds_up_no_other_and_keeps_its_place(
    cluster, direct, proxy, space, selected
):
    first = space()
    cursor = cursor_of(selected(direct))
    cluster.delete("missed", namespace=(forbidden := space("missed")))
    forbid(proxy, forbidden)
    maps = selected()
    events = record(maps, since=cursor)
    cluster.create("a", namespace=first)
    (event,) = events.take(1)
    space("b")
    assert events.next(1) == ["ADDED b"]
    assert {"ADDED missed", "DELETED missed"} < set(record(selected(direct), since=event.cursor).next(3))
    cluster.label_namespace(forbidden, team=None)
    eventually(lambda: forbidden not in maps.status.namespaces)
    cluster.create("c", namespace=first)
    assert events.next(1) == ["ADDED c"]


def test_one_that_leaves_before_its_history_could_be_read_is_an_error(
    cluster, direct, proxy, space, selected
):
    name = space("a")
    cursor = cursor_of(selected(direct))
    forbid(proxy, name)
    maps = selected()
    registration = maps.add_handler(on_event=id, since=cursor)
    eventually(lambda: maps.status.last_error)
    cluster.label_namespace(name, team=None)
    eventually(lambda: not registration._is_active)
    with pytest.raises(CursorExpiredError, match="cannot be read any more"):
        registration.wait_for_sync()


def test_a_forbidden_newcomer_does_not_keep_a_new_leader_from_working(
    cluster, factory, proxy, team, space, selected
):
    name, maps = space("a"), selected()
    maps.wait_for_sync()
    forbid(proxy, forbidden := cluster.new_namespace())
    cluster.label_namespace(forbidden, team=team)
    eventually(lambda: maps.status.last_error)
    election, seen = factory.leader_election("lock", namespace=name), []
    with WorkQueue() as queue:
        queue.follow(maps)
        in_background(queue.run, lambda key: (seen.append(key), queue.close())[1], leader=election).result()
    assert seen == [f"{name}/a"]


@fake_only
@pytest.mark.parametrize(
    ("resource", "options", "message"),
    [
        ("nodes", {}, "namespace"),
        ("pods", {"namespace": "shop"}, "not both"),
        ("pods", {"namespace_selector": "team in a"}, "team in a"),
    ],
)
def test_what_makes_no_sense_is_refused(factory, resource, options, message):
    with pytest.raises(ConfigError, match=message):
        factory.informer(resource, **{"namespace_selector": "team=a"} | options)


@on_a_loop
async def test_on_an_event_loop(factory, team, space):
    maps = await factory.aio.informer("configmaps", namespace_selector=f"team={team}")
    await maps.aio.add_index("colour", "data.colour")
    space("a")
    assert names(await maps.aio.wait_until(anything)) == await maps.aio.index_values("colour") == ["a"]


@fake_only
def test_a_future_that_is_cancelled_while_it_subscribes_is_released(factory, space, selected, caplog):
    for _ in range(30):
        space()
    maps, interval = selected(), sys.getswitchinterval()
    maps.wait_for_sync()
    sys.setswitchinterval(1e-5)  # so that the cancelling thread gets in between
    try:
        for followed in range(1, 30, 3):
            future = maps.inform_on_condition(len)
            while subscriptions(maps) < followed:
                pass
            assert future.cancel()
            eventually(lambda: subscriptions(maps) == 0, patience=5)
    finally:
        sys.setswitchinterval(interval)
    assert caplog.text == ""


def revoke(proxy, namespace):
    """As when its RoleBinding goes: a watch that is open stays open."""
    return proxy.always(
        "list fresh probe watch", lambda it: it.refuse(403) if namespace in it.target else it.forward()
    )


def cut_watch(proxy, namespace):
    def find():
        return [each for each in proxy.seen("watch") if namespace in each.target and each.started]

    for watch in proxy.wait(find):
        watch.reset()


@pytest.mark.parametrize("watch", ["open", "cut"])
def test_a_namespace_that_has_turned_forbidden_does_not_keep_a_new_leader_from_working(
    cluster, kubeconfig, proxy, space, selected, watch
):
    name, forbidden, errors = space("a"), space(), []
    with InformerFactory(kubeconfig=kubeconfig, on_error=errors.append) as factory, WorkQueue() as queue:
        maps, seen = selected(factory), []
        eventually(lambda: maps.status.connected and maps.has_synced)
        revoke(proxy, forbidden)
        if watch == "cut":
            cut_watch(proxy, forbidden)
            eventually(lambda: maps.status.last_error)
        election = factory.leader_election("lock", namespace=name)
        queue.follow(maps)
        in_background(queue.run, lambda key: (seen.append(key), queue.close())[1], leader=election).result(20)
        assert seen == [f"{name}/a"]
        eventually(lambda: [error for error in errors if forbidden in str(error) and "403" in str(error)])


def compact(proxy, written):
    """From now on the server has no history from before this write."""
    oldest = int(written["metadata"]["resourceVersion"])

    def answer(exchange):
        if int(exchange.query.get("resourceVersion") or oldest) >= oldest:
            exchange.forward()
        elif exchange.kind == "watch":
            exchange.stream({"type": "ERROR", "object": status_body(410, "Expired")})
        else:
            exchange.refuse(410, "Expired")

    proxy.always("list watch", answer)


def test_the_cursor_advances_while_no_namespace_matches(cluster, factory, proxy, space, selected):
    maps = selected()
    registration = maps.add_handler(on_event=id)
    registration.wait_for_sync()
    watch = proxy.open_watch()
    compact(proxy, written := cluster.create("later"))
    version = written["metadata"]["resourceVersion"]
    watch.send({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": version}}})
    eventually(lambda: maps.status.resource_version == version)
    cursor = registration.cursor
    maps.close()
    cluster.delete("a", namespace=space("a"))
    with selected().events(since=cursor, timeout=PATIENCE) as events:
        assert lines([next(events), next(events)]) == ["ADDED a", "DELETED a"]


@pytest.mark.parametrize("since_when", ["ever", "later"])
def test_a_forbidden_namespace_does_not_make_the_cursor_expire_for_the_others(
    cluster, direct, proxy, team, space, selected, since_when
):
    readable = space()
    first_cursor = cursor_of(selected(direct))
    forbidden = space("known")
    if since_when == "ever":
        refusal = revoke(proxy, forbidden)
    maps = selected()
    registration = maps.add_handler(on_event=(events := Recorder()), since=first_cursor)
    if since_when == "later":
        registration.wait_for_sync()
        assert events.next(1) == ["ADDED known"]
        refusal = revoke(proxy, forbidden)
        cut_watch(proxy, forbidden)
    eventually(lambda: maps.status.last_error)
    last = cluster.create("a", namespace=readable)
    assert events.next(1) == ["ADDED a"]
    cluster.patch("a", namespace=readable, n="1")
    assert events.next(1) == ["MODIFIED a"]  # so the add has been dealt with
    cursor = registration.cursor
    maps.close()
    refusal.remove()
    compact(proxy, last)
    space("newcomer")
    resumed = selected().add_handler(on_event=events, since=cursor)
    resumed.wait_for_sync()
    cluster.create("z", namespace=forbidden)
    expected = {"ADDED newcomer", "ADDED known"} if since_when == "ever" else {"ADDED newcomer"}
    assert set(events.until("z")) - {"MODIFIED a"} == expected
