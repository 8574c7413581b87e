"""Streaming lists and real compactions, on a server without a watch cache."""

import contextlib
import json

import pytest

from informers import CursorExpiredError, InformerConfig, InformerFactory, ListSemantic
from informers._client import watch
from informers.testing import FakeCluster
from tests.differential.twins import Twins, named
from tests.support.observe import anything, in_background, names, record, synced_cursor, versions
from tests.support.planes import UNCACHED, OperatedPlane
from tests.support.proxy import status_body

pytestmark = pytest.mark.needs_kubernetes(27)


@pytest.fixture(scope="module")
def server(start_control_plane):
    with start_control_plane(OperatedPlane, flags=UNCACHED) as plane:
        yield plane


@pytest.fixture
def three(cluster):
    for name in "abc":
        cluster.create(name)


@pytest.mark.parametrize("semantic", ListSemantic)
def test_a_streaming_list_loads_and_reloads_without_pages(
    server, cluster, three, start, proxy, monkeypatch, semantic
):
    monkeypatch.setattr(watch, "_STREAM_BATCH", 2)
    maps = start(streaming_list=True, list_semantic=semantic)
    recorder = record(maps)
    assert [(event.object.kind, event.initial) for event in recorder.take(3)] == [("ConfigMap", True)] * 3
    unchanged = maps.get("a")
    with proxy.events_lost():
        cluster.delete("b")
    assert recorder.next(1) == ["DELETED b"]
    cluster.create("marker")
    assert recorder.until("marker") == []
    assert (versions(maps.list()), maps.get("a") is unchanged) == (cluster.versions(), True)
    assert (len(proxy.seen("stream")), proxy.seen("list")) == (2, [])


def test_an_empty_collection_streams(start, proxy):
    assert (start(streaming_list=True).list(), proxy.seen("list")) == ([], [])


def test_only_the_annotated_bookmark_ends_it(cluster, three, start, proxy, gate):
    def with_more_before_the_end(exchange):
        def send(line):
            if b"initial-events-end" in line:
                plain = json.loads(line)
                del plain["object"]["metadata"]["annotations"]
                exchange.send(plain)
                exchange.send(
                    {"type": "DELETED", "object": {"metadata": {"name": "b", "namespace": cluster.namespace}}}
                )
                gate()
            exchange.send(line)

        exchange.forward(each_line=send)

    proxy.on("stream", with_more_before_the_end)
    maps = start(streaming_list=True)
    read = in_background(maps.list)
    gate.wait_until_reached()
    assert not maps.has_synced
    gate.open()
    assert names(read.result()) == ["a", "c"]


def without_the_end(exchange):
    exchange.forward(each_line=lambda line: b"initial-events-end" in line or exchange.send(line))


def chattering(exchange):
    exchange.start()
    while True:
        exchange.send({"type": "BOOKMARK", "object": {"metadata": {"resourceVersion": "1"}}})


NO_STREAMING = {
    "422": lambda exchange: exchange.refuse(422, "Invalid", "sendInitialEvents is forbidden"),
    "an ERROR in a 200": lambda exchange: exchange.stream({"type": "ERROR", "object": status_body(500)}),
    "no end": without_the_end,
    "no end and no silence": chattering,
    "an early EOF": lambda exchange: exchange.stream(),
    "no headers": lambda exchange: exchange.hang(),
}


@pytest.mark.parametrize("how", NO_STREAMING)
def test_it_falls_back_to_pages_for_good(cluster, three, start, proxy, how, caplog):
    proxy.always("stream", NO_STREAMING[how])
    maps = start(streaming_list=True, sync_timeout=2)
    assert names(maps.wait_until(anything)) == ["a", "b", "c"]
    assert (maps.status.errors, caplog.text) == (0, "")
    with proxy.events_lost():
        cluster.delete("a")
    maps.wait_until(anything, count=2)
    assert (len(proxy.seen("stream")), len(proxy.seen("list"))) == (1, 2)


def test_a_stream_that_is_cut_leaves_no_partial_list(three, start, proxy):
    proxy.on("stream", lambda e: e.forward(each_line=lambda line: (e.send(line), e.reset())))
    assert names(start(streaming_list=True).inform_on_condition(anything, fresh=False).result(60)) == [
        "a",
        "b",
        "c",
    ]


def test_a_server_that_really_refuses_gets_asked_for_pages(control_plane):
    with InformerFactory(
        kubeconfig=control_plane.kubeconfig, config=InformerConfig(streaming_list=True)
    ) as factory:
        assert factory.informer("namespaces").get("default")


def test_a_real_compaction_under_a_watch(server, cluster, maps, proxy):
    recorder = record(maps)
    watch = proxy.open_watch()
    watch.muted = True
    cluster.create("a"), cluster.create("brief"), cluster.delete("brief")
    server.compact()
    watch.reset()
    assert recorder.next(1) == ["ADDED a"]
    cluster.create("marker")
    assert (recorder.until("marker"), maps.status.lists) == ([], 2)


def test_a_real_compaction_between_pages(server, cluster, three, start, proxy):
    proxy.on("page", lambda e: (cluster.delete("a"), cluster.create("d"), server.compact(), e.forward()))
    assert names(start(page_size=1).inform_on_condition(anything, fresh=False).result(60)) == ["b", "c", "d"]
    assert len(proxy.seen("list")) == 2


def test_a_cursor_from_before_a_compaction_or_a_restore_is_an_error(server, cluster):
    def with_informer(use):
        with InformerFactory(kubeconfig=server.kubeconfig) as factory:
            return use(factory.informer("configmaps", namespace=cluster.namespace))

    cluster.create("a")
    early = with_informer(synced_cursor)
    server.back_up()
    cluster.create("lost")
    late = with_informer(synced_cursor)
    server.restore()
    for number in range(50):
        cluster.patch("a", n=str(number))
    with pytest.raises(CursorExpiredError, match="as after a restore"):
        with_informer(lambda maps: next(maps.events(since=late)))
    assert with_informer(lambda maps: next(maps.events(since=early))).object.data == {"n": "0"}
    server.compact()
    with pytest.raises(CursorExpiredError, match="no longer has the changes"):
        with_informer(lambda maps: next(maps.events(since=early)))


@pytest.fixture
def twins(server):
    with FakeCluster() as fake, contextlib.closing(Twins(fake, server)) as twins:
        yield twins


@pytest.mark.needs_kubernetes(34)
def test_the_fake_streams_and_compacts_alike(server, twins):
    path, streaming = twins.path(), {"sendInitialEvents": "true", "resourceVersionMatch": "NotOlderThan"}
    old, *_ = (twins.post(path, {"metadata": {"name": name}}).version for name in "bac")

    def is_the_end(event):
        # Its version is the whole server's, which the real one moves by itself.
        return event["type"] == "BOOKMARK" and event["object"]["metadata"].pop("resourceVersion")

    twins.watch(path, named("c"), **streaming)
    twins.get(path, watch="true", sendInitialEvents="true", expect=422)
    token = {"continue": twins.get(path, limit=1)["metadata"]["continue"]}
    server.compact(), twins.fake.cluster.server.faults.compact()
    twins.get(path, resourceVersion=old, resourceVersionMatch="Exact", expect=410)
    twins.get(path, resourceVersion=old, resourceVersionMatch="NotOlderThan")
    replacement = twins.get(path, expect=410, compare="details", **token)["metadata"]["continue"]
    assert twins.get(path, **{"continue": replacement}).names == ["b", "c"]
    twins.watch(
        path,
        lambda event: event["object"].pop("message") and event["type"] == "ERROR",
        resourceVersion=old,
    )
    for query in (streaming, streaming | {"resourceVersion": old}, {}):
        assert len(twins.watch(path, is_the_end, allowWatchBookmarks="true", **query)) == 4
