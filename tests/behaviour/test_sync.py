"""Guarantees 1 to 3: complete or nothing, never absent before sync, a relist is a diff."""

import pytest

from informers import InformerConfig, InformerFactory, ListSemantic, NotSyncedError
from tests.support.observe import anything, eventually, in_background, names, record, versions

SEVEN = [f"map-{index}" for index in range(7)]


@pytest.fixture
def seven(cluster):
    for name in SEVEN:
        cluster.create(name, {"app": "web"})


def pausing(gate):
    return lambda exchange: (gate(), exchange.forward())


def test_nobody_sees_part_of_the_first_list(seven, start, proxy, gate):
    proxy.on("page", lambda exchange: exchange.forward(), times=2)
    proxy.on("page", pausing(gate))
    maps = start(page_size=2)
    maps.add_index("app", "metadata.labels.app")
    sizes_in_handler, sizes_in_predicate = [], []
    handler = maps.add_handler(
        on_add=lambda _: sizes_in_handler.append((len(maps.list()), len(maps.by_index("app", "web"))))
    )
    future = maps.inform_on_condition(
        lambda items: sizes_in_predicate.append(len(items)) or items, fresh=False
    )
    reader = in_background(maps.list)

    gate.wait_until_reached()  # six of the seven have arrived
    assert (maps.has_synced, sizes_in_handler, sizes_in_predicate, reader.done()) == (False, [], [], False)
    gate.open()

    handler.wait_for_sync()
    assert names(future.result(60)) == names(reader.result()) == SEVEN
    assert sizes_in_handler == [(7, 7)] * 7
    assert sizes_in_predicate == [7]
    assert [exchange.query["limit"] for exchange in proxy.seen("list") + proxy.seen("page")] == ["2"] * 4


def test_nobody_sees_part_of_a_relist(cluster, start, proxy, gate):
    maps = start(page_size=2)
    sizes_in_handler, sizes_in_predicate = [], []
    maps.add_handler(on_add=lambda _: sizes_in_handler.append(len(maps.list())))
    recorder = record(maps)
    future = maps.inform_on_condition(lambda items: sizes_in_predicate.append(len(items)) or items)
    future.wait_armed()
    proxy.on("page", pausing(gate))
    with proxy.events_lost():
        for name in SEVEN:
            cluster.create(name)

    gate.wait_until_reached()
    assert maps.list() == []
    gate.open()

    assert names(future.result(60)) == SEVEN
    assert recorder.next(7) == [f"ADDED {name}" for name in SEVEN]
    eventually(lambda: sizes_in_handler == [7] * 7)
    assert sizes_in_predicate == [0, 7]


def test_writes_between_pages_arrive_after_the_snapshot(seven, cluster, start, proxy, gate):
    proxy.on("page", pausing(gate))
    recorder = record(start(page_size=2))
    gate.wait_until_reached()
    cluster.delete("map-6")
    cluster.create("map-9")
    gate.open()
    assert recorder.next(9) == [*(f"ADDED {name}" for name in SEVEN), "DELETED map-6", "ADDED map-9"]


def test_a_read_before_sync_waits_instead_of_answering_absent(cluster, start, proxy, gate):
    cluster.create("there")
    proxy.on("list", pausing(gate))
    maps = start()
    read = in_background(maps.get, "there")
    gate.wait_until_reached()
    assert not read.done()
    gate.open()
    assert read.result().metadata.name == "there"


@pytest.mark.parametrize(
    "read",
    [
        lambda maps: maps.get("a"),
        lambda maps: maps.list(),
        lambda maps: (maps.add_index("a", "data.a"), maps.by_index("a", "b")),
        lambda maps: maps.wait_for_sync(),
        lambda maps: maps.add_handler(on_add=print).wait_for_sync(),
    ],
)
def test_a_read_that_outlasts_sync_timeout_raises_with_the_cause(start, proxy, read):
    proxy.always("list", lambda exchange: exchange.refuse(500, message="etcd is on fire"))
    maps = start(sync_timeout=0.05)
    eventually(lambda: maps.status.last_error)
    with pytest.raises(NotSyncedError, match="etcd is on fire") as caught:
        read(maps)
    assert caught.value.__cause__.status == 500


def test_a_relist_delivers_exactly_the_difference(cluster, maps, proxy):
    for name in ("changed", "deleted", "recreated", "same"):
        cluster.create(name, state="before")
    maps.wait_until(anything, count=4)
    same, old_uid = maps.get("same"), maps.get("recreated").metadata.uid
    recorder = record(maps)
    recorder.take(4)
    with proxy.events_lost():
        cluster.patch("changed", state="after")
        cluster.patch("deleted", state="never seen")
        cluster.delete("deleted")
        cluster.delete("recreated")
        cluster.create("recreated", state="after")
        cluster.create("new", state="after")

    events = recorder.take(5)
    assert [(e.type, e.object.metadata.name, e.object.data["state"], e.inferred) for e in events] == [
        ("DELETED", "deleted", "before", True),
        ("MODIFIED", "changed", "after", False),
        ("ADDED", "new", "after", False),
        ("DELETED", "recreated", "before", True),
        ("ADDED", "recreated", "after", False),
    ]
    assert events[1].old.data == {"state": "before"}
    assert events[3].object.metadata.uid == old_uid != events[4].object.metadata.uid
    assert not any(event.initial for event in events)
    cluster.create("marker")
    assert recorder.until("marker") == []
    assert versions(maps.list()) == cluster.versions()
    assert maps.get("same") is same
    assert len(proxy.seen("list")) == 2


def test_the_default_list_is_consistent_and_the_watch_continues_from_it(maps, proxy):
    assert proxy.wait_for("list").query == {"limit": "500"}
    watch = proxy.open_watch().query
    assert 0 < int(watch["resourceVersion"]) <= int(maps.status.resource_version)
    assert watch["allowWatchBookmarks"] == "true"
    assert 261 <= int(watch["timeoutSeconds"]) <= 290


def test_no_page_size_lists_in_one_request(seven, start, proxy):
    assert len(start(page_size=None).list()) == 7
    assert (proxy.wait_for("list").query, proxy.seen("page")) == ({}, [])


def test_list_semantic_any_starts_from_zero_and_never_goes_back(seven, cluster, start, proxy):
    maps = start(list_semantic=ListSemantic.ANY, page_size=2)
    maps.wait_until(anything, count=7)
    reached = int(maps.status.resource_version)
    with proxy.events_lost():
        cluster.create("later")
    maps.wait_until(anything, name="later")
    first, second = (exchange.query for exchange in proxy.seen("list")[:2])
    assert (first["resourceVersion"], first["limit"]) == ("0", "2")
    assert int(second["resourceVersion"]) >= reached
    assert second["resourceVersionMatch"] == "NotOlderThan"


def test_a_watch_that_ran_its_term_resumes_without_another_request(cluster, start, proxy):
    recorder = record(start(watch_timeout=1))
    proxy.wait_for("watch", 2)
    cluster.create("after")
    assert recorder.next(1) == ["ADDED after"]
    assert [exchange.kind for exchange in proxy.exchanges[:3]] == ["list", "watch", "watch"]


def test_only_the_first_watch_is_held_to_first_watch_timeout(cluster, start, proxy):
    proxy.always("watch", lambda exchange: exchange.forward(hold_headers=True))
    maps = start(first_watch_timeout=0.1)
    maps.wait_for_sync()
    second = proxy.wait_for("watch", 2)
    with pytest.raises(TimeoutError):
        next(maps.events(timeout=0.4))
    assert not second.done
    cluster.create("first-event")
    maps.wait_until(anything, name="first-event")
    assert maps.status.errors == 0


def test_a_large_list_arrives_whole_over_a_direct_connection(cluster, server):
    for index in range(40):
        cluster.create(f"big-{index:02}", text=f"<{index}> é " * 2000)
    with InformerFactory(kubeconfig=server.kubeconfig, config=InformerConfig(page_size=25)) as factory:
        maps = factory.informer("cm", namespace=cluster.namespace)
        assert [item.data["text"] for item in maps.list()] == [f"<{index}> é " * 2000 for index in range(40)]
        cluster.patch("big-00", text="x" * 900_000)
        assert maps.wait_until(lambda item: len(item.data["text"]) == 900_000, name="big-00")


def test_status_follows_the_informer(cluster, maps):
    written = cluster.create("one")["metadata"]["resourceVersion"]
    status = eventually(lambda: maps.status.events and maps.status)
    assert (status.synced, status.connected, status.last_error) == (True, True, None)
    assert (status.lists, status.watches, status.events, status.errors) == (1, 1, 1, 0)
    assert int(status.resource_version) >= int(written)
    assert status.last_contact.tzinfo is not None
