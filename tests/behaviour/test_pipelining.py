"""Pages are fetched ahead, and events are taken in bursts."""

import functools
import json
import threading

import pytest

from informers import StoppedError
from informers._client.collection import Collection
from informers._runtime.cancel import CancelToken
from tests.support.observe import in_background, names, record, running
from tests.support.proxy import PATIENCE, shut_down


@pytest.fixture
def four(cluster):
    for name in "abcd":
        cluster.create(name)


def test_the_next_page_is_asked_for_while_this_one_is_worked_on(four, start, proxy, gate, monkeypatch):
    decode = Collection.decode
    monkeypatch.setattr(Collection, "decode", lambda *arguments: gate() or decode(*arguments))
    maps = start(page_size=2)
    gate.wait_until_reached()
    proxy.wait_for("page")
    gate.open()
    assert names(maps.list()) == list("abcd")


def stop_halfway(gate):
    def action(exchange):
        with exchange.upstream() as (_, response):
            body = response.read()
        exchange.start()
        exchange.send(body[:-10])
        gate()
        exchange.send(body[-10:])
        exchange.end()

    return action


def test_and_as_soon_as_its_token_has_come_but_never_further_ahead(four, start, proxy, gate):
    proxy.on("page", stop_halfway(gate))
    maps = start(page_size=1)
    proxy.wait_for("page", count=2, done=False)
    assert (len(proxy.seen("page")), maps.has_synced) == (2, False)
    gate.open()
    assert (names(maps.list()), len(proxy.seen("page"))) == (list("abcd"), 3)


def test_closing_ends_the_pages_that_are_on_their_way(four, factory, start, proxy, gate):
    proxy.on("page", stop_halfway(gate), times=2)
    reading = in_background(start(page_size=1).list)
    gate.wait_until_reached(2)
    factory.close()
    with pytest.raises(StoppedError):
        reading.result()
    assert not [thread for thread in threading.enumerate() if "next-page" in thread.name]


def test_pages_come_one_by_one_where_no_thread_can_be_had(four, start, monkeypatch):
    begin = threading.Thread.start

    def refuse(thread):
        if "next-page" in thread.name:
            raise RuntimeError("can't start new thread")
        begin(thread)

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert names(start(page_size=1).list()) == list("abcd")


@pytest.mark.parametrize(
    "fault", [b'{"type":"ADDED","object":{"metadata":{}}}\n', b"junk\n", b'{"type":"ODD","object":{}}\n']
)
def test_events_in_a_burst_count_up_to_the_one_that_cannot_be_read(cluster, start, proxy, gate, fault):
    def burst(exchange):
        exchange.start()
        gate()
        lines = [
            json.dumps({"type": "ADDED", "object": cluster.create(name)}).encode() + b"\n" for name in "ab"
        ]
        exchange.send(b"".join(lines) + fault)
        exchange.hang()

    proxy.on("watch", burst)
    proxy.always(
        "probe list", lambda exchange: exchange.hang() if proxy.seen("watch") else exchange.forward()
    )
    recorder = record(start())
    gate.open()
    assert recorder.next(2) == ["ADDED a", "ADDED b"]


def test_a_burst_straight_from_the_server_arrives_whole_and_in_order(cluster, direct, gate):
    maps = direct.informer("configmaps", namespace=cluster.namespace)
    maps.wait_for_sync()
    maps.add_index("slow", gate)  # holds the watch's thread, so that events pile up in the socket
    recorder = record(maps)
    for number in range(60):
        cluster.create(f"n{number}", text=str(number) * 5000)
    gate.open()
    assert [event.object.data["text"] for event in recorder.take(60)] == [
        str(number) * 5000 for number in range(60)
    ]
    assert (maps.status.watches, maps.status.errors) == (1, 0)


def test_a_server_that_takes_one_page_at_a_time_gets_them_so(four, factory, start, proxy, gate):
    proxy.on("page", stop_halfway(gate))
    refused = threading.Event()
    proxy.on("page", lambda exchange: (exchange.refuse(429), refused.set()))
    maps = start(page_size=1)
    assert refused.wait(PATIENCE)
    gate.open()
    assert (names(maps.list()), len(proxy.seen("list")), maps.status.errors) == (list("abcd"), 1, 0)
    assert not running(factory)[0].collection.takes_two_pages_at_once


def test_a_list_may_end_without_the_line_after_its_last_chunk(four, start, proxy):
    def abrupt(exchange):
        exchange.start()
        exchange.send(exchange.fetch())
        exchange.client.sendall(b"0\r\n")
        shut_down(exchange.client)

    proxy.on("list", abrupt)
    maps = start()
    assert (names(maps.list()), maps.status.errors) == (list("abcd"), 0)


def test_cancelling_spares_a_connection_that_is_back_in_the_pool(factory, proxy):
    def at_once(exchange):
        exchange.client.sendall(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2\r\n{}\r\n0\r\n\r\n")

    proxy.on("discovery", at_once)
    token, request = (
        CancelToken(),
        functools.partial(factory._registry.transport.request, "/api", {}, accept="*/*", timeout=PATIENCE),
    )
    with request(token=token) as response:
        assert next(response.blocks()) == b"{}"
        token.cancel()
    with request(token=CancelToken()):
        assert len({exchange.client for exchange in proxy.exchanges}) == 1


def test_an_event_for_a_version_that_the_list_had_already_is_dropped(cluster, start, proxy):
    first = cluster.create("a")
    ahead = cluster.patch("a", n="1")
    listing = {
        "kind": "ConfigMapList",
        "metadata": {"resourceVersion": first["metadata"]["resourceVersion"]},
        "items": [ahead],
    }
    proxy.on("list", lambda exchange: exchange.respond(200, listing))
    with proxy.events_held():
        recorder = record(start())
        cluster.create("marker")
    assert recorder.until("marker") == ["ADDED a"]
