"""Each fast path gives what the plain way would, however the document is laid out."""

import itertools
import json

import msgspec
from hypothesis import example, given, settings
from hypothesis import strategies as st

from informers._client.chunks import Unchunker
from informers._objects.identity import _decode_head, identity_of, is_older, version_number
from informers._objects.intake import Intake
from informers._objects.kind_info import KindInfo

TRAPS = st.sampled_from(
    [
        "a",
        "spec",
        "status",
        "managedFields",
        "labels",
        "metadata",
        ',"spec":{',
        ',"status":{',
        ',"managedFields":[',
    ]
)
VALUES = st.recursive(
    TRAPS | st.integers(0, 1) | st.none(),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(TRAPS, inner, max_size=3),
    max_leaves=6,
)


def shuffled(**fields):
    """Some of them, in any order."""
    return (
        st.fixed_dictionaries({}, optional=fields)
        .flatmap(lambda some: st.permutations(list(some.items())))
        .map(dict)
    )


WORD = st.sampled_from(["a", "b"])
FIELDS = {
    "namespace": WORD,
    "uid": WORD,
    "resourceVersion": WORD,
    "labels": st.dictionaries(TRAPS, TRAPS, max_size=2),
}
METADATA = st.fixed_dictionaries(
    {"name": WORD, "managedFields": st.lists(VALUES, max_size=1), **FIELDS}
).flatmap(lambda fields: st.permutations(list(fields.items())).map(dict))
DOCUMENTS = st.tuples(shuffled(spec=VALUES, status=VALUES, zone=VALUES), METADATA, st.integers(0, 3)).map(
    lambda parts: dict(
        [*[*parts[0].items()][: parts[2]], ("metadata", parts[1]), *[*parts[0].items()][parts[2] :]]
    )
)


@settings(max_examples=400)
@given(DOCUMENTS)
@example({"metadata": {"name": "a"}, "status": {"a": 1}, "zone": {"a": 1, "status": {"a": 2}}})
@example({"metadata": {"name": "a"}, "zone": {"a": 1, "spec": {"a": 2}}, "spec": {"a": 1}})
@example({"metadata": {"name": "a"}, "zone": {"a": 1, "spec": {"a": 2}}})
@example({"metadata": {"name": "a"}, "status": {"a": 1, "status": {"a": 2}}})
@example(
    {
        "metadata": {
            "name": "a",
            "namespace": "a",
            "uid": "a",
            "resourceVersion": "a",
            "managedFields": [],
            "labels": {"a": "a"},
        }
    }
)
def test_identity_spec_and_status_are_those_of_the_whole_document(document):
    text = msgspec.json.encode(document)
    as_built_in = {"metadata": None} | document | {"metadata": {"name": None} | document["metadata"]}
    assert identity_of(text) == identity_of(msgspec.json.encode(as_built_in)) == _decode_head(text).metadata
    (resource,) = Intake(KindInfo("example.com/v1", "Widget")).decode([text])
    assert resource.spec == resource["spec"] == document.get("spec")
    expected = {} if document.get("status") is None else document["status"]
    assert resource.status == resource["status"] == expected
    if isinstance(expected, dict):
        assert (resource.status.to_dict(), repr(resource.status)) == (expected, repr(expected))


@given(st.text("019a ²", max_size=3), st.text("019a ²", max_size=3))
def test_versions_compare_as_numbers_or_not_at_all(first, second):
    numbers = version_number(first), version_number(second)
    assert is_older(first, second) == (None not in numbers and numbers[0] < numbers[1])


def cut_up(data, stream):
    cuts = sorted(data.draw(st.sets(st.integers(0, len(stream)), max_size=10)) | {0, len(stream)})
    return [stream[start:end] for start, end in itertools.pairwise(cuts)]


CHUNKS = st.lists(st.binary(min_size=1, max_size=20) | st.sampled_from([b"\r\n", b"0\r\n\r\n"]), max_size=5)


@given(CHUNKS, st.sampled_from([b"", b";note=1"]), st.sampled_from([b"", b"Trailer: 1\r\n"]), st.data())
def test_chunks_come_out_whole_and_the_end_is_seen_only_at_the_end(chunks, extension, trailer, data):
    stream = (
        b"".join(b"%X%b\r\n%b\r\n" % (len(chunk), extension, chunk) for chunk in chunks)
        + b"0\r\n"
        + trailer
        + b"\r\n"
    )
    unchunker, parts = Unchunker(), []
    for block in cut_up(data, stream):
        assert not unchunker.is_finished
        unchunker.feed(block, parts)
    assert (b"".join(parts), unchunker.is_finished, unchunker.is_broken) == (b"".join(chunks), True, False)


@given(st.sampled_from([b"zz\r\n", b"-1\r\n", b"\r\n", b"1\r\nxy\r\n", b"9" * 5000]), st.data())
def test_broken_framing_keeps_what_came_before_it(junk, data):
    unchunker, parts = Unchunker(), []
    for block in cut_up(data, b"2\r\nok\r\n" + junk + b"2\r\nno\r\n"):
        unchunker.feed(block, parts)
    assert (b"".join(parts).removesuffix(b"x"), unchunker.is_broken) == (b"ok", True)


def test_a_relist_reuses_objects_from_before_and_after_compression_began():
    def texts(version):
        return [
            json.dumps(
                {
                    "metadata": {"name": f"n{n}", "resourceVersion": "1"},
                    "data": f"{n}" * 3000,
                    "new": version * (n == 7),
                }
            ).encode()
            for n in range(200)
        ]

    intake = Intake(KindInfo("v1", "ConfigMap"))
    plain, *_ = held = (
        intake.decode(texts(0)[:5]) + intake.decode(texts(0)[5:199]) + intake.decode(texts(0)[199:])
    )
    assert len(held[-1]._packed) < 200 < len(plain._packed)
    again = intake.decode(texts(1), {each.metadata.name: each for each in held}.get)
    assert [n for n in range(200) if again[n] is not held[n]] == [7]
