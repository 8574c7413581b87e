"""What proxies and gateways do to requests, replies and the framing of a stream."""

import json
import zlib

import pytest

from informers import ApiError, NotSyncedError, TransportError, UnknownResourceError
from tests.support.cluster import unique
from tests.support.observe import anything, eventually, names, record, versions


def gzipped(exchange):
    packer = zlib.compressobj(wbits=31)
    exchange.start(Content_Encoding="gzip")
    return lambda line: exchange.send(packer.compress(line) + packer.flush(zlib.Z_SYNC_FLUSH))


def unchunked(exchange):
    exchange.client.sendall(b"HTTP/1.0 200 OK\r\n\r\n")
    exchange.started = True
    exchange.proxy.notify()
    return exchange.client.sendall


def rewriting(rewrite):
    return lambda exchange: lambda line: [exchange.send(part) for part in rewrite(line)]


FRAMINGS = {
    "byte by byte": rewriting(lambda line: [bytes([byte]) for byte in line]),
    "CRLF and blank lines": rewriting(lambda line: [b"\r\n", line.rstrip() + b"\r\n\r\n"]),
    "no line breaks": rewriting(lambda line: [line.rstrip()]),
    "indented": rewriting(lambda line: [json.dumps(json.loads(line), indent=2).encode() + b"\n"]),
    "keys reordered": rewriting(lambda line: [json.dumps(json.loads(line), sort_keys=True).encode() + b"\n"]),
    "compressed": gzipped,
    "HTTP 1.0": unchunked,
}


@pytest.mark.parametrize("framing", FRAMINGS)
def test_events_arrive_promptly_whatever_the_framing(cluster, start, proxy, framing):
    proxy.on("watch", lambda exchange: exchange.forward(each_line=FRAMINGS[framing](exchange)))
    maps = start()
    recorder = record(maps)
    proxy.open_watch()
    text = 'é 💥 \u2028 "}\n{" \\'
    for name in "ab":
        cluster.create(name, text=text)
        assert recorder.take(1)[0].object.data["text"] == text
    assert (maps.status.watches, maps.status.errors) == (1, 0)


@pytest.mark.parametrize(
    "junk",
    [
        b"<html>502 Bad Gateway</html>\n",
        b'{"type":"ADDED","object":{"metadata":{"name":"cut\n',
        b'{"type":"ADDED","object":{"metadata":{\n',
        b'{"type":"SURPRISE","object":{}}\n',
        b'{"type":"ADDED","object":{"kind":"Status","metadata":{}}}\n',
        b'{"type":"ADDED","object":null}\n',
        b'{"type":"ERROR","object":"text"}\n',
        b'{"type":"ADDED","object":{"metadata":{"name":"\xff"}}}\n',
    ],
)
def test_junk_in_a_stream_never_enters_the_cache_or_hides_events(cluster, start, proxy, junk):
    proxy.on("watch", lambda exchange: exchange.forward(each_line=lambda line: exchange.send(junk + line)))
    maps = start()
    recorder = record(maps)
    proxy.open_watch()
    cluster.create("a")
    assert recorder.next(1) == ["ADDED a"]
    assert (versions(maps.list()), maps.status.errors) == (cluster.versions(), 1)


def test_an_event_that_is_damaged_every_time_is_got_past_by_a_list(cluster, start, proxy, quick_retries):
    proxy.always(
        "watch", lambda e: e.forward(each_line=lambda line: e.send(line.replace(b'"poison"', b"poison")))
    )
    recorder = record(start())
    proxy.open_watch()
    cluster.create("poison")
    assert recorder.next(1) == ["ADDED poison"]
    cluster.create("next")
    assert recorder.next(1) == ["ADDED next"]


NOT_LISTS = {
    "a login page": (
        lambda e: e.respond(200, b"<html>Sign in</html>", Content_Type="text/html"),
        "a web page",
    ),
    "an empty object": (lambda e: e.respond(200, {}), "not a list of objects"),
    "a Status": (lambda e: e.respond(200, {"kind": "Status", "code": 500}), "not a list of objects"),
    "nothing": (lambda e: e.respond(200), "not what the Kubernetes API sends"),
    "half a list": (
        lambda e: e.stream(b'{"kind":"ConfigMapList","items":['),
        "not what the Kubernetes API sends",
    ),
    "no version": (lambda e: e.respond(200, {"kind": "ConfigMapList", "items": []}), "no resourceVersion"),
    "no content": (lambda e: e.respond(204), "204"),
    "false gzip": (lambda e: e.respond(200, b"plain", Content_Encoding="gzip"), "cannot be decompressed"),
    "not HTTP": (lambda e: (e.client.sendall(b"SSH-2.0\r\n"), e.hang()), "SSH-2.0"),
}


@pytest.mark.parametrize("reply", NOT_LISTS)
def test_what_is_not_a_list_never_empties_the_cache(cluster, maps, proxy, reply):
    action, complaint = NOT_LISTS[reply]
    cluster.create("a")
    maps.wait_until(anything)
    rule = proxy.always("list", action)
    with proxy.events_lost():
        cluster.create("b")
    eventually(lambda: complaint in str(maps.status.last_error))
    assert names(maps.list()) == ["a"]
    rule.remove()
    maps.wait_until(anything, count=2)


def test_a_gateway_that_drops_the_page_token_cannot_loop_the_list(cluster, start, proxy):
    for name in "abc":
        cluster.create(name)
    proxy.always("page", lambda exchange: exchange.forward(exchange.target.partition("&continue")[0]))
    assert names(start(page_size=1).list()) == ["a", "b", "c"]
    assert [exchange.query.get("limit") for exchange in proxy.seen("list")] == ["1", "1", None]
    # Any write in between gives the repeated page a new token, and that page is asked for ahead.
    assert 2 <= len(proxy.seen("page")) <= 4


def test_an_empty_page_is_not_the_end(cluster, start, proxy):
    for name in "ab":
        cluster.create(name)
    proxy.on("list", lambda exchange: exchange.respond(200, exchange.fetch() | {"items": None}))
    assert names(start(page_size=1).list()) == ["b"]


def test_a_gateway_that_drops_the_watch_option_leaves_a_cache_that_polls(
    cluster, start, proxy, quick_retries
):
    proxy.always("watch", lambda exchange: exchange.respond(200, exchange.fetch(cluster.path())))
    maps = start()
    recorder = record(maps)
    assert isinstance(eventually(lambda: maps.status.last_error), TransportError)
    cluster.create("a")
    assert recorder.next(1) == ["ADDED a"]


def test_waits_work_where_metadata_only_replies_are_unknown(cluster, maps, proxy):
    def whole_objects(exchange):
        assert exchange.headers["Accept"].endswith(",application/json")
        exchange.headers.replace_header("Accept", "application/json")
        exchange.forward()

    proxy.always("fresh", whole_objects)
    cluster.create("a")
    assert maps.wait_until(anything, name="a")


def test_interim_replies_are_not_taken_for_the_answer(cluster, start, proxy):
    def with_hints(exchange):
        for status in (b"103 Early Hints\r\nLink: </a>", b"100 Continue", b"102 Processing"):
            exchange.client.sendall(b"HTTP/1.1 %b\r\n\r\n" % status)
        exchange.forward()

    proxy.always("list watch", with_hints)
    maps = start()
    maps.wait_for_sync(timeout=10)
    cluster.create("a")
    assert maps.wait_until(anything, name="a", fresh=False)
    assert maps.status.errors == 0


def test_interim_replies_cannot_hold_a_request_for_ever(start, proxy):
    def processing(exchange):
        while True:
            exchange.client.sendall(b"HTTP/1.1 102 Processing\r\n\r\n")

    proxy.always("list", processing)
    maps = start()
    assert "interim replies" in str(eventually(lambda: maps.status.last_error))


def test_a_redirect_within_the_server_is_followed(cluster, start, proxy):
    cluster.create("a")
    proxy.on("list", lambda exchange: exchange.respond(307, Location=exchange.target + "&moved=1"))
    maps = start()
    assert (names(maps.list()), maps.status.errors, proxy.seen("list")[1].query["moved"]) == (["a"], 0, "1")


@pytest.mark.parametrize(
    ("location", "complaint"),
    [("http://127.0.0.1:1/login?secret=1", r"redirects to http://127\.0\.0\.1:1, and"), ("", "in a circle")],
)
def test_other_redirects_are_named_and_not_followed(start, proxy, location, complaint):
    proxy.always("list", lambda exchange: exchange.respond(302, Location=location or exchange.target))
    maps = start()
    eventually(lambda: maps.status.last_error)
    with pytest.raises(NotSyncedError, match=complaint):
        maps.wait_for_sync(timeout=0)


def test_discovery_works_in_its_older_form_with_an_aggregated_api_down(cluster, factory, proxy):
    def older(exchange):
        exchange.headers.replace_header("Accept", "application/json")
        exchange.refuse(503) if exchange.target == "/apis/node.k8s.io/v1" else exchange.forward()

    proxy.always("discovery", older)
    assert "exempt" in names(factory.list_once("FlowSchema"))
    with pytest.raises(UnknownResourceError, match=r"did not answer: node\.k8s\.io/v1"):
        factory.informer("runtimeclasses")


def test_a_real_aggregated_api_that_is_down_spoils_only_its_own_kinds(cluster, direct):
    group, path = f"{unique('down')}.example.com", "/apis/apiregistration.k8s.io/v1/apiservices"
    spec = {"group": group, "version": "v1", "groupPriorityMinimum": 1, "versionPriority": 1}
    spec["service"] = {"namespace": cluster.namespace, "name": "absent"}
    cluster.call("POST", path, {"metadata": {"name": f"v1.{group}"}, "spec": spec})
    try:
        direct.informer("apiservices").wait_until(lambda api: api.status.conditions, name=f"v1.{group}")
        with pytest.raises(UnknownResourceError, match=f"did not answer: {group}/v1"):
            direct.informer(f"things.{group}")
        assert direct.list_once("flowschemas")
    finally:
        cluster.call("DELETE", f"{path}/v1.{group}")


def test_a_gateways_own_error_is_quoted_as_text(factory, proxy):
    proxy.always("list", lambda e: e.respond(403, b"blocked\x1b[2J by\r\npolicy", Content_Type="text/plain"))
    with pytest.raises(ApiError, match=r"403 Forbidden: blocked\\x1b\[2J by policy$"):
        factory.list_once("pods")


def test_new_tokens_for_the_same_page_cannot_loop_the_list_either(cluster, start, proxy):
    for name in "ab":
        cluster.create(name)

    def first_page_again(exchange):
        page = exchange.fetch(f"{cluster.path()}?limit=1")
        exchange.respond(200, page | {"metadata": {"resourceVersion": "5", "continue": unique("token")}})

    proxy.always("list page", lambda e: first_page_again(e) if "limit" in e.query else e.forward())
    assert names(start(page_size=1, sync_timeout=10).list()) == ["a", "b"]
