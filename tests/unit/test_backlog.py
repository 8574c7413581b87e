"""Merged events still lead to the right state."""

from hypothesis import example, given, settings
from hypothesis import strategies as st

from informers._cache.changes import Cause, Change
from informers._handlers.backlog import Backlog, Run
from informers._handlers.cursor import Marks
from informers._runtime.tuning import Limits
from tests.support.objects import versioned
from tests.support.observe import replay

MOVES = st.lists(
    st.tuples(st.sampled_from(["write", "delete", "leave", "take"]), st.sampled_from("abc")), max_size=60
)


def empty(limit):
    return Backlog(limit, Limits(), Marks(("pods", "scope"), {}))


def event(name, old, new):
    return Run([Change(name, old, new, final=old)], Cause.WATCH, "", ("1", 0))


@settings(max_examples=500)
@example([(move, "a") for move in ("write", "take", "write", "leave", "write")], 1)
@given(MOVES, st.integers(1, 5))
def test_whatever_is_merged_the_handler_sees_a_consistent_story_with_the_right_end(moves, limit):
    backlog, truth, handlers_view, uids = empty(limit), {}, {}, {}
    for version, (move, name) in enumerate(moves):
        if move == "take" and backlog:
            replay(handlers_view, backlog.take())
        elif move == "write":
            old, truth[name] = (
                truth.get(name),
                versioned(name, version, uids.setdefault(name, f"uid-{version}")),
            )
            backlog.add(event(name, old, truth[name]))
        elif move != "take" and name in truth:
            backlog.add(event(name, truth.pop(name), None))
            if move == "delete":
                del uids[name]  # one that only left the selector comes back with its UID
        assert len(backlog) <= max(limit, len(truth) + len(handlers_view))
    while backlog:
        replay(handlers_view, backlog.take())
    assert handlers_view == truth


def test_the_replay_does_not_count_towards_the_limit():
    backlog = empty(2)
    adds = [Change(name, None, versioned(name, 1)) for name in "abcde"]
    backlog.add(Run(adds, Cause.SNAPSHOT, None, None, is_replay=True))
    for version in (2, 3):
        backlog.add(event("a", versioned("a", version - 1), versioned("a", version)))
    assert len(backlog) == 7
