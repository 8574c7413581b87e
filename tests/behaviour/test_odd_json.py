"""JSON that a server returns as it was sent, and that msgspec refuses, spoils no list or watch."""

import json
import pickle

import pytest

from informers import FieldCutError, InformerConfig, Shard
from informers._client.framing import Framer
from informers._objects.intake import Intake
from informers._objects.kind_info import KindInfo
from informers._objects.slimming import Slimmer, slimming_for
from tests.support.observe import anything, names

ODD = {
    rb'"cut \ud83d"': "cut \ufffd",
    rb'"\uDC00\ud83d\ud83d\ude00\ud83d\u0041 \\ud83d"': "\ufffd\ufffd😀\ufffdA \\ud83d",
    b'"caf\xe9 \xe2\x82 \xed\xa0\x80 \xc3\xa9"': "caf\ufffd \ufffd\ufffd \ufffd\ufffd\ufffd é",
    b'{"\xe9\\ud83d":1}': {"\ufffd\ufffd": 1},
    b'{"\xe9":1}': {"\ufffd": 1},
    b'{"a":{"x":1},"a":{"y":2}}': {"a": {"y": 2}},
    b"1" + b"0" * 30: 10**30,
}
OPTIONS = [
    {},
    {"config": InformerConfig(page_size=2)},
    {"config": InformerConfig(streaming_list=True)},
    {"shard": Shard(0, 1)},
    {"drop": "data.v.other"},
    {"transform": lambda obj: obj},
]


@pytest.fixture
def write(cluster):
    def write(name, value):
        body = b'{"metadata":{"name":"%b"},"revision":1,"data":{"v":%b}}' % (name.encode(), value)
        path = cluster.path("controllerrevisions", api="/apis/apps/v1")
        assert cluster.raw("POST", path, body, {"Content-Type": "application/json"}).status == 201

    return write


def views_of(direct, cluster, write_all, count):
    """The objects as they come from watches, from lists, from the history and from `list_once`."""

    def informers(**more):
        return [direct.informer(**where, **options, **more) for options in OPTIONS]

    where = {"resource": "controllerrevisions", "namespace": cluster.namespace}
    watching = informers()
    direct.wait_for_sync()
    registration = watching[0].add_handler(on_add=anything)
    registration.wait_for_sync()
    cursor = registration.cursor
    write_all()
    for informer in [*watching, *informers(label_selector="!other")]:
        yield informer.wait_until(anything, count=count)
        assert (informer.status.errors, informer.status.callback_errors) == (0, 0)
    with watching[0].events(since=cursor, timeout=20) as events:
        yield [next(events).object for _ in range(count)]
    yield direct.list_once(**where)


@pytest.mark.needs_kubernetes(32)
def test_odd_text_reads_as_in_go(direct, cluster, server, write):
    def write_all():
        for number, value in enumerate(ODD):
            write(f"r{number}", value)

    for found in views_of(direct, cluster, write_all, len(ODD)):
        for revision, value in zip(found, ODD.values(), strict=True):
            wire = revision.to_dict(partial=True)
            assert json.loads(revision.to_json().decode()) == wire
            assert revision.data.v == pickle.loads(pickle.dumps(revision)).data.v == value
            assert wire["data"] == revision.data.to_dict() == {"v": value}
    assert server.get("controllerrevision/r0", namespace=cluster.namespace).data.v == "cut \ufffd"


@pytest.mark.needs_kubernetes(32)
@pytest.mark.parametrize("server", ["real"], indirect=True)
def test_a_part_that_is_nested_too_deeply_for_python_is_cut(direct, cluster, write):
    def write_all():
        write("deep", b"[" * 9900 + b'"]"' + b"]" * 9900)
        write("plain", b"1")

    for deep, plain in views_of(direct, cluster, write_all, 2):
        assert (deep.revision, plain.data.v) == (1, 1)
        if b"[" * 9900 not in deep.to_json():  # newer Pythons can decode all of it
            for needs in (lambda: deep.data.v, deep.to_dict):  # noqa: B023
                with pytest.raises(FieldCutError):
                    needs()


@pytest.mark.parametrize("options", [(None, None), ("data.other", None), (None, lambda obj: obj)])
def test_no_depth_or_number_stops_the_intake(options):
    whole = KindInfo("example.com/v1", "Widget")
    slimming = slimming_for(whole.api_version, whole.kind, False, None, *options)
    intake = Intake(whole, Slimmer(whole, slimming, lambda *_: None))
    nested = [b'{"a":' * depth + b"1" + b"}" * depth for depth in range(850, 1010)]
    for value in [*nested, b"[" * 600 + b"]" * 600, b"1e999", b"9" * 5000]:
        (frame,) = Framer().feed(b'{"type":"ADDED","object":{"data":%b,"metadata":{"name":"a"}}}\n' % value)
        assert names([intake.decode_event(frame.object)]) == ["a"]


@pytest.mark.parametrize("ending", [b"\n", b""])
def test_an_odd_event_is_not_taken_for_an_unfinished_one(ending):
    frames = Framer().feed((rb'{"type":"ADDED","object":{"a":"\ud83d"}}' + ending) * 2)
    assert [json.loads(bytes(frame.object)) for frame in frames] == [{"a": "\ufffd"}] * 2
