"""The reflector's rules as tables. The nth delay in a row is n seconds here."""

import pytest

from informers import ApiError, InformerConfig, ListSemantic, TransportError
from informers._cache.list_watch import (
    CheckVersion,
    Diverged,
    Ending,
    Failed,
    List,
    ListWatchState,
    Plan,
    Succeeded,
    VerifyCache,
    Watch,
    Watched,
)
from informers._runtime.tuning import Timings

BROKEN = TransportError("reset")
EXPIRED = ApiError("too old", status=410)
NOT_FOUND = ApiError("no", status=404)
FORBIDDEN = ApiError("no", status=403)
TOO_NEW = ApiError("Timeout: Too large resource version: 9, current: 1", status=504)
BUSY = ApiError("busy", status=429, retry_after=7)
SYNCED = (Succeeded("10"), Plan(Watch("10", first=True)))


def ended(error=None, ending=Ending.EARLY, worked=False, at="10"):
    return Watched(at, ending, worked, error)


OUTAGE = [
    SYNCED,
    (ended(BROKEN, worked=True), Plan(CheckVersion())),
    (Failed(BROKEN), Plan(CheckVersion(1), 2)),
    (Succeeded("99"), Plan(VerifyCache("10"))),
]
STORIES = {
    "a watch that ran its term continues where it was": [
        SYNCED,
        (ended(None, Ending.TIMEOUT, True, "15"), Plan(Watch("15"))),
    ],
    "a broken watch resumes after a probe, from its own version": [
        SYNCED,
        (ended(BROKEN, worked=True, at="15"), Plan(CheckVersion())),
        (Succeeded("99"), Plan(Watch("15"))),
    ],
    "silence is no failure, however often": [
        SYNCED,
        *[(ended(None, Ending.SILENT), Plan(CheckVersion())), (Succeeded("10"), Plan(Watch("10")))] * 5,
    ],
    "a cache that is in doubt is compared with the present": [
        SYNCED,
        (Watched("10", Ending.IDLE, True, is_in_doubt=True), Plan(CheckVersion())),
        (Succeeded("20"), Plan(VerifyCache(None))),
        (Succeeded("20"), Plan(Watch("10"))),
        (Watched("10", Ending.TIMEOUT, True, is_in_doubt=True), Plan(VerifyCache(None))),
        (Succeeded("30"), Plan(Watch("10"))),
    ],
    "one that is behind gets a trial watch, and then a list": [
        SYNCED,
        (Watched("10", Ending.IDLE, True, is_in_doubt=True), Plan(CheckVersion())),
        (Succeeded("20"), Plan(VerifyCache(None))),
        (Succeeded("20", is_behind=True), Plan(VerifyCache("10"))),
        (Succeeded("10"), Plan(Watch("10", is_trial=True))),
        (ended(BROKEN, Ending.STALLED), Plan(List(), 1)),
        (Succeeded("20"), Plan(Watch("20"))),
    ],
    "an expired version means one relist, at once": [
        SYNCED,
        (ended(EXPIRED), Plan(List())),
        (Succeeded("50"), Plan(Watch("50"))),
    ],
    "lists that work do not reset the delays of watches that do not": [
        SYNCED,
        (ended(EXPIRED), Plan(List())),
        (Succeeded("10"), Plan(Watch("10"))),
        (ended(EXPIRED), Plan(List(), 2)),
        (Succeeded("10"), Plan(Watch("10"))),
        (ended(EXPIRED), Plan(List(), 3)),
    ],
    "every third fruitless watch is followed by a list": [
        SYNCED,
        (ended(FORBIDDEN), Plan(CheckVersion(), 1)),
        (Succeeded("10"), Plan(Watch("10"))),
        (ended(FORBIDDEN), Plan(CheckVersion(), 2)),
        (Succeeded("10"), Plan(Watch("10"))),
        (ended(FORBIDDEN), Plan(List(), 3)),
    ],
    "an overloaded server is given its time, and no list": [
        SYNCED,
        *[(ended(BUSY), Plan(CheckVersion(), 7)), (Succeeded("10"), Plan(Watch("10")))] * 4,
    ],
    "progress resets the delays": [
        (Failed(BROKEN), Plan(List(), 1)),
        (Failed(BROKEN), Plan(List(), 2)),
        SYNCED,
        (ended(BROKEN, worked=True), Plan(CheckVersion())),
        (Failed(BROKEN), Plan(CheckVersion(1), 2)),
    ],
    "a server that is behind us is listed again": [
        SYNCED,
        (ended(BROKEN), Plan(CheckVersion(), 1)),
        (Succeeded("9"), Plan(List(new_epoch=True))),
        (Failed(BROKEN), Plan(List(new_epoch=True), 2)),
        (Succeeded("9"), Plan(Watch("9"))),
    ],
    "a server that was away is audited, once": [
        *OUTAGE,
        (Succeeded("10"), Plan(Watch("10"))),
        (ended(BROKEN, worked=True), Plan(CheckVersion())),
        (Succeeded("99"), Plan(Watch("10"))),
    ],
    "so is one that turned a probe away, or let a connection die": [
        SYNCED,
        (ended(None, Ending.IDLE, True), Plan(CheckVersion())),
        (Succeeded("99"), Plan(VerifyCache("10"))),
        (Succeeded("10"), Plan(Watch("10"))),
        (ended(BROKEN, worked=True), Plan(CheckVersion())),
        (Failed(BUSY), Plan(CheckVersion(1), 7)),
        (Succeeded("99"), Plan(VerifyCache("10"))),
    ],
    "one that differs is listed again": [*OUTAGE, (Diverged(), Plan(List(new_epoch=True)))],
    "so is one that has forgotten": [*OUTAGE, (Failed(EXPIRED), Plan(List()))],
    "or that ignores the version asked for": [*OUTAGE, (Succeeded("99"), Plan(List()))],
    "a server that is behind us may say so": [SYNCED, (ended(TOO_NEW), Plan(List(new_epoch=True), 1))],
    "or when a wait finds out": [SYNCED, (Diverged(), Plan(List(new_epoch=True)))],
    "versions compare as numbers": [
        SYNCED,
        (ended(BROKEN), Plan(CheckVersion(), 1)),
        (Succeeded("100"), Plan(Watch("10"))),
    ],
    "a kind that went away is listed when it is back": [
        SYNCED,
        (ended(None, worked=True), Plan(CheckVersion())),
        (Failed(NOT_FOUND), Plan(List(), 2)),
    ],
    "events out of order are settled by a list": [
        SYNCED,
        (ended(BROKEN, Ending.OUT_OF_ORDER, True), Plan(List())),
    ],
}
CHEAP_STORIES = {
    "a relist never goes back": [
        SYNCED,
        (ended(EXPIRED, at="15"), Plan(List("15"))),
        (Succeeded("12"), Plan(List())),
    ],
    "a server that lacks our version is read consistently": [
        SYNCED,
        (ended(EXPIRED), Plan(List("10"))),
        (Failed(TOO_NEW), Plan(List())),
    ],
    "the first list stays cheap while it fails": [(Failed(BROKEN), Plan(List("0"), 1))],
}
STREAMING_STORIES = {
    "a relist streams too": [SYNCED, (ended(EXPIRED), Plan(List(streamed=True)))],
    "a refusal is remembered": [
        (Failed(ApiError("forbidden", status=422)), Plan(List())),
        SYNCED,
        (ended(EXPIRED), Plan(List())),
    ],
    "a mishap is not": [(Failed(BUSY), Plan(List(), 7)), SYNCED, (ended(EXPIRED), Plan(List(streamed=True)))],
}


@pytest.mark.parametrize("story", [*STORIES, *CHEAP_STORIES, *STREAMING_STORIES])
def test_rules(story):
    cheap, streams = story in CHEAP_STORIES, story in STREAMING_STORIES
    semantic = ListSemantic.ANY if cheap else ListSemantic.MOST_RECENT
    reflector = ListWatchState(InformerConfig(list_semantic=semantic, streaming_list=streams), float)
    assert reflector.plan == Plan(List("0" if cheap else None, streamed=streams))
    outcomes, plans = zip(*(STORIES | CHEAP_STORIES | STREAMING_STORIES)[story], strict=True)
    assert tuple(map(reflector.advance, outcomes)) == plans


@pytest.mark.parametrize(
    ("failures", "least", "most"), [(1, 0.125, 0.25), (4, 1, 2), (9, 15, 30), (10**6, 15, 30)]
)
def test_delays_grow_with_jitter_up_to_thirty_seconds(failures, least, most):
    delays = {Timings().backoff(failures) for _ in range(50)}
    assert least <= min(delays) < max(delays) <= most
