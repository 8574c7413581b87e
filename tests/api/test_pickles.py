"""Pickles of each release still load. Those of the first name private paths, and new ones do not."""

import functools
import pickle
import pickletools
import subprocess
import sys
import typing
from datetime import datetime
from pathlib import Path

import pytest

from informers import (
    EventType,
    FieldCutError,
    InformerConfig,
    InformerError,
    InformerStatus,
    Shard,
    TransportError,
    VersionMatch,
)
from informers.conversion import Status
from informers.kinds import PodSpec
from tests.support.releases import Release

FIRST, MORE, SECOND = (
    Path(__file__).with_name(f"release_{part}.pickle") for part in ("0_1", "0_1_more", "0_2")
)


@pytest.fixture(params=["as released", "pickled again"])
def load(request):
    def load(path):
        stored = pickle.loads(path.read_bytes())
        return stored if request.param == "as released" else pickle.loads(pickle.dumps(stored))

    return load


def test_objects_and_their_parts(load):
    pod, spec, containers, labels, secret_data, slim, event, error, shard, config, address, listed = load(
        FIRST
    )
    assert (pod.spec, spec.node_name, containers[0].name, labels) == (spec, "n", "main", {"app": "web"})
    assert (secret_data, "dg==" in repr(secret_data)) == ({"k": "dg=="}, False)
    with pytest.raises(FieldCutError):
        slim["data"]
    for change in (containers.clear, labels.clear):
        with pytest.raises(TypeError):
            change()
    assert (event.type, event.old, error.status) == (EventType.MODIFIED, pod, 403)
    assert (shard, config, address.plural) == (Shard(1, 2), InformerConfig(page_size=7), "pods")
    assert (listed, listed.resource_version.isdecimal()) == ([], True)


def test_statuses_reports_and_errors(load):
    status, progress, timeout, *errors, metadata, match, result, request = load(MORE)
    assert (status.namespaces["default"].objects, str(progress)) == (1, "s\nd")
    assert (timeout.objects[0].data, metadata.name) == ({"k": "v"}, "a")
    assert [(isinstance(error, TransportError), str(error)) for error in errors] == [
        (True, text) for text in "usm"
    ]
    assert (match, result, request.resource) == (VersionMatch.EXACT, Status(message="m"), "configmaps")


@pytest.mark.parametrize("path", [FIRST, MORE, SECOND], ids=lambda path: path.stem)
def test_new_pickles_name_no_private_path(path):
    new = pickle.dumps(pickle.loads(path.read_bytes()), protocol=2)
    named = {argument for opcode, argument, _ in pickletools.genops(new) if opcode.name == "GLOBAL"}
    ours = {name for name in named if name.startswith("informers")}
    assert len(ours) > 5
    assert not {name for name in ours if "._" in name or " _" in name}


def test_the_second_releases_slim_objects_know_what_they_lack(load):
    stored = load(SECOND)
    for slim in stored["slim"]:
        for needs in (slim.to_dict, functools.partial(getattr, slim, "data")):
            with pytest.raises(FieldCutError):
                needs()
        assert slim.to_dict(partial=True)["metadata"]["name"] == "a"
    assert [each.to_dict()["data"] for each in stored["whole"]] == [{"k": "dg=="}] * 2


def test_the_second_releases_types_statuses_and_errors(load):
    stored = load(SECOND)
    release, event, (timeout, _, refusal, *_, round_trip) = map(stored.get, ("release", "event", "errors"))
    assert (type(release), release.spec, stored["release_spec"].chart_url) == (
        Release,
        {"chartURL": "u"},
        "u",
    )
    assert isinstance(stored["pod_spec"], PodSpec)
    assert (event.initial, [event.object], timeout.objects) == (True, stored["listed"], stored["listed"])
    assert (stored["status"].namespaces["default"].objects, str(stored["progress"])) == (1, "s\nd")
    assert (stored["config"], stored["shard"]) == (InformerConfig(page_size=7), Shard(1, 2))
    assert (refusal.status, round_trip.fields) == (404, ["a"])
    assert {(isinstance(each, InformerError), str(each)) for each in stored["private_errors"]} == {
        (True, "m")
    }


def test_a_path_that_has_moved_loads_before_the_library_is_imported():
    program = "import pickle, sys; print(pickle.load(open(sys.argv[1], 'rb'))[0].synced)"
    assert (
        subprocess.run([sys.executable, "-c", program, MORE], capture_output=True).stdout.strip() == b"True"
    )


def test_the_annotations_of_published_classes_still_resolve():
    assert typing.get_type_hints(InformerStatus)["last_contact"] == datetime | None
