"""A work queue that follows an informer."""

import asyncio

import pytest

from informers import ApiError, ConfigError, StoppedError, WorkQueue, generation_changed
from tests.support.observe import eventually, in_background, record, subscriptions
from tests.support.proxy import PATIENCE


def take(queue):
    key = queue.get(timeout=PATIENCE)
    queue.done(key)
    return key


def test_what_exists_changes_and_goes_gives_a_key_that_get_takes(cluster, start):
    cluster.create("a")
    maps = start()
    with WorkQueue() as queue:
        queue.follow(maps)
        assert maps.get(take(queue)).metadata.name == "a"
        cluster.delete("a")
        assert maps.get(key := take(queue)) is None
        assert key == f"{cluster.namespace}/a"
    with pytest.raises(StoppedError):
        queue.follow(maps)


def test_both_states_of_an_update_are_asked_for_their_keys(cluster, maps):
    with WorkQueue() as queue:
        queue.follow(maps, key=lambda item: item.data["owners"].split() or None, label_selector="app=web")
        cluster.create("other", owners="nobody")
        cluster.create("a", {"app": "web"}, owners="")
        cluster.patch("a", owners="first")
        assert take(queue) == "first"
        cluster.patch("a", owners="second third")
        assert [take(queue) for _ in range(3)] == ["first", "second", "third"]


def test_any_collection_but_a_tuple_is_several_keys(cluster, maps):
    maps.catch_up(cluster.create("a", x="1", y="2"))
    with WorkQueue() as queue:
        queue.follow(maps, key=lambda item: item.data.keys()).wait_for_sync()
        queue.follow(maps, key=lambda item: ("one", "key")).wait_for_sync()
        assert [queue.get(timeout=0) for _ in range(3)] == ["x", "y", ("one", "key")]


def test_generation_changed_leaves_out_updates_of_the_status_alone(cluster, start):
    jobs, api = start("jobs"), "/apis/batch/v1"
    path = cluster.path("jobs", "a", api=api)
    events = record(jobs, when=generation_changed)
    jobs.wait_for_sync()
    pod = {"containers": [{"name": "main", "image": "web:1"}], "restartPolicy": "Never"}
    job = {"metadata": {"name": "a"}, "spec": {"template": {"spec": pod}}}
    cluster.call("POST", cluster.path("jobs", api=api), job)
    cluster.call("PATCH", path + "/status", {"status": {"active": 1}})
    cluster.call("PATCH", path, {"spec": {"parallelism": 2}})
    cluster.call("DELETE", path, {"propagationPolicy": "Background"})
    seen = [(event.type, event.object.metadata.generation) for event in events.take(3)]
    assert seen == [("ADDED", 1), ("MODIFIED", 2), ("DELETED", 2)]


def test_when_filters_keys_and_an_error_in_it_is_reported(cluster, maps):
    with WorkQueue() as queue:
        queue.follow(maps, when=lambda event: event.object.data["wanted"] == "yes")
        cluster.create("no", wanted="no"), cluster.create("broken"), cluster.create("yes", wanted="yes")
        assert take(queue).endswith("/yes")
        assert isinstance(maps.status.last_callback_error, KeyError)
        with pytest.raises(ConfigError, match="when"):
            queue.follow(maps, when=True)


def test_kinds_without_a_generation_pass_and_with_removes_the_handler(cluster, maps):
    seen = []
    with maps.add_handler(on_event=seen.append, when=generation_changed):
        cluster.create("a"), cluster.patch("a", n="1")
        eventually(lambda: len(seen) == 2)
    assert subscriptions(maps) == 0


@pytest.mark.parametrize("how", ["threads", "tasks", "get", "leader", "standby"])
def test_an_informer_that_is_forbidden_from_the_start_is_raised(cluster, factory, start, proxy, how):
    proxy.always("list", lambda it: it.refuse(403) if "configmaps" in it.target else it.forward())
    elections = [
        factory.leader_election("lock", namespace=cluster.namespace) for _ in range(how == "standby")
    ]
    for election in elections:
        election.wait_for_leadership()
    leader = (
        factory.leader_election("lock", namespace=cluster.namespace) if how in ("leader", "standby") else None
    )
    with WorkQueue() as queue:
        call = {"get": queue.get, "tasks": lambda: asyncio.run(queue.aio.run(print, workers=2))}
        running = in_background(call.get(how, lambda: queue.run(print, workers=2, leader=leader)))
        queue.follow(start())
        with pytest.raises(ApiError, match="list configmaps"):
            running.result()


def test_with_one_namespace_that_can_be_read_it_goes_on(cluster, factory, proxy, gate, caplog):
    forbidden = cluster.new_namespace()
    proxy.always("list", lambda it: it.refuse(403) if forbidden in it.target else (gate(), it.forward()))
    cluster.create("a")
    with WorkQueue() as queue:
        queue.follow(factory.informer("configmaps", namespace=[forbidden, cluster.namespace]))
        running = in_background(queue.run, lambda key: queue.close())
        eventually(lambda: forbidden in caplog.text)
        gate.open()
        assert running.result() is None
