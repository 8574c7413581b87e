"""A work queue that follows an informer."""

import pytest

from informers import StoppedError, WorkQueue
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
