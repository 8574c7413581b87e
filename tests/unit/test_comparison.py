"""The freshness decision as a table.

Each story has a read, and then the states of the cache with the verdict on each. "a1" is the object a at
resourceVersion 1, and "10:" the position.
"""

import pytest

from informers._cache.changes import Batch, Cause, Change, Position
from informers._cache.comparison import Comparison
from informers._selectors.selection import EVERYTHING
from tests.support.objects import versioned

STORIES = {
    "a cache at the read's position": ("10: a1", {"10: a1": "FRESH"}),
    "a cache that is ahead of the read": ("10: a1", {"12: a12": "FRESH"}),
    "a stale state is not fresh": ("10: a9", {"5: a1": "BEHIND", "9: a9": "FRESH"}),
    "nor is the absence of what was just created": ("10: a10", {"5:": "BEHIND", "10: a10": "FRESH"}),
    "nor what was just deleted": ("10:", {"5: a1": "BEHIND", "9:": "FRESH"}),
    "writes to other kinds need no event": ("99: a1", {"5: a1": "FRESH"}),
    "an event past the read may differ from it": ("10: a9 b2", {"5: a1 b2": "BEHIND", "11: a11 b2": "FRESH"}),
    "but only in its own object": ("10: a1", {"5: a1 b2": "BEHIND", "11: a11 b2": "CONTRADICTED"}),
    "a delete that the watch left out": ("10:", {"5: a1": "BEHIND", "10: a1": "CONTRADICTED"}),
    "a later event does not mend that": ("10:", {"10: a1": "CONTRADICTED", "11: a11": "CONTRADICTED"}),
    "a relist past the read may differ in anything": (
        "10: a9",
        {"5: a1": "BEHIND", "relist 12: b11": "FRESH"},
    ),
    "another epoch proves nothing, even if equal": ("10: a1", {"restored 50: a1": "OUTDATED"}),
    "opaque versions go by equality": ("x: a2", {"y: a1": "BEHIND", "z: a2": "FRESH"}),
    "so do lists without any": (": a2", {": a1": "BEHIND", ": a2": "FRESH"}),
}


def parse(text):
    place, _, objects = text.partition(":")
    *words, resource_version = place.split(" ")
    position = Position(int("restored" in words), resource_version)
    return position, {f"shop/{each[0]}": versioned(each[0], each[1:]) for each in objects.split()}


def read_of(text, matches_fields=lambda _: True):
    position, objects = parse(text)
    return Comparison(position, [each._identity for each in objects.values()], EVERYTHING, matches_fields)


def walk(comparison, states):
    before, verdicts = None, []
    for text in states:
        position, now = parse(text)
        cause = Cause.SNAPSHOT if before is None else Cause.RELIST if "relist" in text else Cause.WATCH
        old = before or {}
        changes = [
            Change(key, old.get(key), now.get(key)) for key in {*old, *now} if old.get(key) != now.get(key)
        ]
        comparison.apply(Batch(position, cause, changes))
        before = now
        verdicts.append(comparison.verdict(None).name)
    return verdicts


@pytest.mark.parametrize("story", STORIES)
def test_story(story):
    read, steps = STORIES[story]
    assert walk(read_of(read), steps) == list(steps.values())


def test_a_cache_that_has_had_its_relist_is_believed():
    comparison = read_of("10:")
    comparison.is_suspicious = False
    assert walk(comparison, ["10: a1"]) == ["FRESH"]


@pytest.mark.parametrize(("matching", "verdict"), [("a", "FRESH"), ("ab", "BEHIND")])
def test_a_read_by_fields_lacks_what_does_not_match_them(matching, verdict):
    comparison = read_of("10: a1", lambda each: each.metadata.name in matching)
    assert walk(comparison, ["5: a1 b2"]) == [verdict]


@pytest.mark.parametrize(
    ("equal_from", "verdicts"),
    [
        (None, "BEHIND BEHIND BEHIND FRESH"),
        ("7", "BEHIND BEHIND FRESH FRESH"),
        ("", "FRESH BEHIND FRESH FRESH"),
    ],
)
def test_equal_contents_confirm_a_period_only_from_the_last_event_on(equal_from, verdicts):
    comparison = read_of("10:")
    comparison.equal_from = equal_from
    assert walk(comparison, ["5:", "6: a6", "7:", "10:"]) == verdicts.split()


@pytest.mark.parametrize(
    ("version", "cause", "verdict"),
    [("11", Cause.WATCH, "FRESH"), ("10", Cause.WATCH, "BEHIND"), ("11", Cause.RELIST, "BEHIND")],
)
def test_for_a_position_alone_the_state_before_a_later_event_is_fresh(version, cause, verdict):
    comparison = Comparison(Position(0, "10"))
    assert walk(comparison, ["5: a1"]) == ["BEHIND"]
    assert comparison.verdict(Batch(Position(0, version), cause)).name == verdict
