"""Fields that are read again and again are kept. They read the same, within a limit on their memory."""

import copy
import gc
import json
import pickle
import sys
import tracemalloc
import weakref
from collections import OrderedDict
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import pytest

from benchmarks import workload
from benchmarks.scans import SCANS, conditions, metadata, requests, requests_by_key
from informers import FieldCutError, kinds
from informers._objects import place
from informers._objects import resource as resource_module
from informers._objects.intake import Intake
from informers._objects.kind_info import KindInfo
from informers._objects.slimming import Slimmer, slimming_for
from informers.kinds import TypedRecord, TypedResource
from tests.support.objects import custom, resource


@pytest.fixture(autouse=True)
def empty_accounts(monkeypatch):
    monkeypatch.setattr(place, "_sizes", OrderedDict())
    monkeypatch.setattr(place, "_used", 0)


@pytest.fixture
def opened(monkeypatch):
    """Has an item for each time that an object was opened."""
    times, root = [], resource_module.Root
    monkeypatch.setattr(resource_module, "Root", lambda *given: times.append(1) or root(*given))
    return times


def pods(count, intake=None):
    def document(number):
        pod = workload.pod(number) | {"status": workload.status(number)}
        pod["metadata"]["creationTimestamp"] = workload.STARTED
        return json.dumps(pod, separators=(",", ":")).encode()

    return (intake or Intake(KindInfo("v1", "Pod"))).decode([*map(document, range(count))])


def slim_pod():
    cut = ["spec.nodeName", "metadata.annotations.prometheus.io/scrape", "status.conditions.type"]
    whole = KindInfo("v1", "Pod")
    return pods(1, Intake(whole, Slimmer(whole, slimming_for("v1", "Pod", False, None, cut, None), print)))[0]


class Part(TypedRecord):
    pod_ip: str
    since: datetime


class WidgetSpec(TypedRecord):
    items: Sequence[Part]
    by_name: Mapping[str, Part]
    spare: Sequence[Part] | None


class Widget(TypedResource, api_version="example.com/v1"):
    spec: WidgetSpec


def widget():
    part = {"podIP": "192.0.2.1", "since": workload.STARTED}
    return custom(spec={"items": [part], "byName": {"a": part}, "empty": {}, "values": {"get": 1}, "keys": 2})


OBJECTS = {
    "pod": lambda: pods(1)[0],
    "slim": slim_pod,
    "custom": widget,
    "declared": lambda: Widget.from_dict(widget()),
    "secret": lambda: resource("v1", "Secret", data={"key": "aHVudGVyMg=="}, type="Opaque"),
    "service": lambda: resource("v1", "Service", spec={"ports": [{"port": 80}]}),
}
ABSENT = ["status", "spare", "node_name", "nodeName", "type", "selector", "misspelt", "prometheus.io/scrape"]
USES = [bool, len, repr, hash, dir, copy.deepcopy, pickle.dumps, dict, lambda value: value.to_json()]
USES += [lambda value: value.items(), lambda value: value.get("spec", 7), lambda value: "nodeName" in value]
USES += [lambda value: setattr(value, "name", 1), lambda value: value.pop(), lambda value: value.clear()]


def outcome(use, *arguments):
    try:
        return use(*arguments)
    except (AttributeError, KeyError, TypeError, ValueError, FieldCutError) as error:
        return type(error), str(error)


def all_about(value, depth=4):
    """What each way of reading it gives or raises, and the same for all below it."""
    if depth == 0 or not isinstance(value, Mapping | list):
        return type(value).__name__, value if isinstance(value, str | int | datetime | tuple) else bool(value)
    keys = [*value, *ABSENT] if isinstance(value, Mapping) else range(len(value))
    below = [outcome(value.__getitem__, key) for key in keys]
    below += [outcome(getattr, value, key) for key in keys if not isinstance(value, dict | list)]
    results = [outcome(use, value) for use in USES]
    results = [
        pickle.loads(each) if use is pickle.dumps else each for use, each in zip(USES, results, strict=True)
    ]
    return type(value).__name__, results, [all_about(each, depth - 1) for each in below]


@pytest.mark.parametrize("make", OBJECTS.values(), ids=OBJECTS)
def test_a_kept_object_reads_as_one_that_is_not(monkeypatch, make):
    monkeypatch.setattr(resource_module, "_LATER", float("inf"))
    expected, kept = all_about(make()), make()
    monkeypatch.setattr(resource_module, "_LATER", 0)
    assert [all_about(kept) for _ in range(2)] == [expected] * 2
    assert "metadata" in vars(kept)


def by_get(pod):
    return pod.get("status", {}).get("phase"), "nodeName" in pod.spec, len(pod.spec), pod.spec.priority


@pytest.mark.parametrize("scan", [*(ours for ours, _ in SCANS.values()), by_get])
def test_from_its_third_pass_on_a_scan_opens_nothing(opened, scan):
    cache = pods(250)
    first, second = ([*map(scan, cache)] for _ in range(2))
    opened.clear()
    assert ([*map(scan, cache)], opened) == (first, [])
    assert second == first
    assert isinstance(cache[0].spec.containers[0], kinds.Container)


def test_a_scan_of_a_custom_resource_opens_nothing_either(opened):
    def scan(each):
        return each.spec.by_name.a.pod_ip, bool(each.spec), bool(each.status), each.status.phase, [*each.spec]

    cache = [widget() for _ in range(250)]
    first, _ = ([*map(scan, cache)] for _ in range(2))
    opened.clear()
    assert ([*map(scan, cache)], opened) == (first, [])


def test_nothing_is_kept_of_objects_that_are_used_once():
    cache = pods(250)
    for pod in cache:
        assert requests(pod) == requests(pod)
    assert [*map(metadata, cache)]
    assert not any(map(vars, cache))


@pytest.mark.parametrize("scan", [requests, metadata, conditions, requests_by_key, by_get])
def test_what_is_kept_stays_within_the_limit(monkeypatch, scan):
    monkeypatch.setattr(place, "_LIMIT", 400_000)
    cache = pods(400)
    expected = [*map(scan, cache)]
    tracemalloc.start()
    try:
        assert all(scan(pod) == each for pod, each in zip(cache, expected, strict=True))
        for pod in pods(len(resource_module._opened)):  # so that none of the cache is still open
            pod._open()
        gc.collect()
        assert 100_000 < tracemalloc.get_traced_memory()[0] - 80_000 < 400_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("share_that_fits", [0.8, 0.5, 0.2])
def test_past_the_limit_about_as_many_are_found_as_fit(monkeypatch, opened, share_that_fits):
    sample, cache = pods(250), pods(500)
    assert [*map(requests, sample * 2)]
    monkeypatch.setattr(place, "_LIMIT", 2 * place._used * share_that_fits)
    del sample
    assert [*map(requests, cache * 2)]
    opened.clear()
    assert [*map(requests, cache * 4)]
    assert 1 - len(opened) / (4 * len(cache)) > 0.75 * share_that_fits


def test_objects_that_are_replaced_make_room_for_their_successors(monkeypatch, opened):
    cache = pods(250)
    assert [*map(requests, cache * 2)]
    monkeypatch.setattr(place, "_LIMIT", 1.1 * place._used)
    for _ in range(2):
        cache[125:] = pods(125)
        assert [*map(requests, cache * 2)]
    opened.clear()
    assert [*map(requests, cache)]
    assert not opened


def test_a_kept_object_is_freed_at_once_and_its_parts_outlive_it():
    cache = pods(250)
    assert [*map(by_get, cache * 2)]
    gc.disable()
    try:
        spec, pod = cache[0].spec, weakref.ref(cache.pop(0))
        twin = weakref.ref(spec._fields.parent.parent)
        assert (pod(), spec.containers[1].name) == (None, "proxy")
        del spec
        assert twin() is None
    finally:
        gc.enable()


def test_an_object_that_is_kept_before_it_is_compressed_lets_go_of_its_json():
    intake = Intake(KindInfo("v1", "Pod"))
    cache = pods(250, intake)
    pod = intake.decode_event(cache[0]._json())
    document = pod._packed
    holders = sys.getrefcount(document)
    assert [*map(requests, [pod, *cache] * 2)]
    for each in cache[:70]:
        intake.decode_event(each._json())
    assert (sys.getrefcount(document), pod.spec.volumes[0].name) == (holders - 1, "config")
    assert len(place._sizes) == 251


def test_threads_read_the_same_while_objects_are_kept_and_released(monkeypatch):
    def scan(cache):
        return [(requests(pod), metadata(pod), by_get(pod)) for pod in cache]

    monkeypatch.setattr(place, "_LIMIT", 300_000)
    cache, expected, interval = pods(100), scan(pods(100)), sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(4) as pool:
            assert [*pool.map(scan, [cache] * 12)] == [expected] * 12
    finally:
        sys.setswitchinterval(interval)
    assert 0 < sum(place._sizes.values()) == place._used <= 300_000
