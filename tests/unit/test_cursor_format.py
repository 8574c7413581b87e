"""Cursors as users have stored them. A sample here is never changed or removed."""

import pytest

from informers import ConfigError, InformerFactory, Shard
from informers._cache.changes import checksum_of
from informers._handlers import cursor
from informers.testing import FakeCluster
from tests.support.objects import versioned

OF_M = 2089509532
SAMPLES = [
    ({}, "1.WyJjb25maWdtYXBzIiwiNDNiNzJlZGIzZmEyIix7IiI6WyIxMSIsMjA4OTUwOTUzMl19XQ", {"": ("11", OF_M)}),
    (
        {"namespace": "a", "label_selector": "app in (web,db),!canary", "field_selector": "metadata.name!=x"},
        "1.WyJjb25maWdtYXBzIiwiNjJiMDEwZDc5MDljIix7ImEiOlsiMTEiLDBdfV0",
        {"a": ("11", 0)},
    ),
    (
        {"namespace": ["a", "b"], "shard": Shard(0, 2)},
        "1.WyJjb25maWdtYXBzIiwiNDQyZDk5ZTI5NDQ3Iix7ImEiOlsiMTEiLDIwODk1MDk1MzJdLCJiIjpbIjExIiwwXX1d",
        {"a": ("11", OF_M), "b": ("11", 0)},
    ),
    (
        {"namespace_selector": "team=x"},
        "1.WyJjb25maWdtYXBzIiwiZTUzYWRkY2UxZjljIix7ImEiOlsiMTEiLDIwODk1MDk1MzJdLCJiIjpbIjExIiwwXX1d",
        {"a": ("11", OF_M), "b": ("11", 0)},
    ),
    # Written by release 0.2.
    (
        {"namespace": "a", "metadata_only": True},
        "1.WyJjb25maWdtYXBzIiwiMzMxMGFmMDJhOTQyIix7ImEiOlsiMTIiLDE5NTU1NTUwMDVdfV0",
        {"a": ("12", 1955555005)},
    ),
    (
        {"namespace_selector": {"team": "x"}, "label_selector": {"app": "web"}, "keep": "data"},
        "1.WyJjb25maWdtYXBzIiwiNDJhZDk0NWM5ZmIwIix7ImEiOlsiMTIiLDE5NTU1NTUwMDVdfV0",
        {"a": ("12", 1955555005)},
    ),
]
PLAIN = SAMPLES[0][1]


@pytest.fixture
def factory():
    with FakeCluster() as fake, InformerFactory(kubeconfig=fake.kubeconfig) as factory:
        yield factory


@pytest.mark.parametrize(("scope", "text", "marks"), SAMPLES)
def test_version_1_is_read_and_written_as_it_was(factory, scope, text, marks):
    with factory.informer("configmaps", **scope).events(since=text) as events:
        listener = events._listener
        assert listener._since == marks
        assert cursor.encode((listener._marks._owner, marks, [], 0)) == text


def test_the_checksum_of_an_object_stays():
    assert checksum_of(versioned("m", 11, uid="29a59734-342b-47fc-93c5-92fd69900aec")) == OF_M


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "since is empty"),
        (PLAIN.encode(), "not bytes"),
        ("2" + PLAIN[1:], "format '2'. Upgrade"),
        (PLAIN[:-5], "only part of one"),
        (f'"{PLAIN}"', "not a cursor"),
        ("12345", "not a cursor"),
        ("1.é", "not a cursor"),
        (cursor.encode((("configmaps", "43b72edb3fa2"), {"../x": ("1", 0)}, [], 0)), "not a cursor"),
    ],
)
def test_what_is_not_a_cursor_is_refused(factory, text, message):
    with pytest.raises(ConfigError, match=message):
        factory.informer("configmaps").events(since=text)
