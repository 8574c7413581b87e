"""`-o json` after a failure, and `--junit`."""

import json
import re
from xml.etree import ElementTree

import pytest
import yaml

pytestmark = pytest.mark.parametrize("server", ["fake"], indirect=True)
HOSTILE = 'a <b> & "c" ]]> \x1b[31m \x00 \ufffe'


def cases(path):
    suite = ElementTree.parse(path).getroot()
    found = {case.get("name"): [(each.tag, each.text) for each in case] for case in suite}
    tags = [tag for each in found.values() for tag, _ in each]
    totals = [int(suite.get(name)) for name in ("tests", "failures", "errors")]
    assert totals == [len(found), tags.count("failure"), tags.count("error")]
    return found


def test_a_failure_has_each_objects_state_and_no_secret(wait, cluster, tmp_path, clock, timings, monkeypatch):
    def time_out_once_all_are_checked(_, progress):
        clock.ahead += 100 * (
            progress.total == 4 and not re.search("checked|confirmed|arrived", str(progress))
        )

    monkeypatch.setattr("informers._cli.progress._PlainLines.__call__", time_out_once_all_are_checked)
    timings.diagnostics = 30
    secret = {"apiVersion": "v1", "kind": "Secret", "metadata": {"name": "login"}}
    cluster.call("POST", cluster.path("secrets"), secret | {"stringData": {"password": "old-hunter2"}})
    cluster.warn(cluster.create_pod("stuck"), "Odd", HOSTILE)
    cluster.create("settings")
    named = [
        {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}}
        for name in ("settings", "absent")
    ]
    named += [
        secret | {"stringData": {"password": "new-hunter2"}},
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "stuck"}},
    ]
    (manifest := tmp_path / "release.yaml").write_text(yaml.safe_dump_all(named))
    options = "--for", "Pod:condition=Ready", "-o", "json", "--junit", tmp_path / "out.xml"
    code, output, errors = wait("-f", manifest, *options)
    outcome = json.loads(output)
    assert (code, outcome["outcome"]) == (1, "timeout")
    assert outcome["message"] in errors
    objects = {each["name"]: each for each in outcome["objects"]}
    states = {name: each["state"] for name, each in objects.items()}
    assert states == {"settings": "met", "absent": "unmet", "login": "unmet", "stuck": "unmet"}
    assert objects["absent"] == {
        "apiVersion": "v1",
        "kind": "ConfigMap",
        "namespace": cluster.namespace,
        "name": "absent",
        "state": "unmet",
        "reason": f"does not exist in {cluster.namespace}",
        "notes": [],
    }
    assert objects["stuck"]["notes"] == [f"Warning Odd: {HOSTILE}"]
    found = cases(tmp_path / "out.xml")
    assert [name for name, problems in found.items() if not problems] == ["configmap/settings"]
    assert 'a <b> & "c" ]]> \\x1b[31m \\x00 \\ufffe' in found["pod/stuck"][0][1]
    for text in (output, errors, (tmp_path / "out.xml").read_text()):
        assert not any(each in text for each in ("hunter2", "aHVudGVy", "1odW50ZXIy"))


def test_each_way_to_end_is_told_apart(wait, cluster, tmp_path):
    cluster.create("a")
    cluster.create_pod("dead", phase="Failed")
    path = tmp_path / "out.xml"

    def run(*arguments):
        code, output, _ = wait(*arguments, "-o", "json", "--junit", path, "--timeout", "0")
        printed = json.loads(output or "{}")
        states = [each["state"] for each in printed.get("objects", ())]
        return (
            code,
            printed.get("outcome"),
            states,
            {name: [tag for tag, _ in each] for name, each in cases(path).items()},
        )

    assert run("cm") == (0, None, [], {"configmap/a": []})
    assert run("cm/b", "--for", "delete") == (0, None, [], {"wait": []})
    assert run("cm/a", "--for", "delete") == (1, "timeout", ["unmet"], {"configmap/a": ["failure"]})
    assert run("cm", "--count", "2") == (1, "timeout", ["met"], {"configmap/a": [], "wait": ["failure"]})
    assert run("pod/dead") == (1, "failed", ["failed"], {"pod/dead": ["failure"]})
    assert run("cm", "-l", "a b") == (2, "error", [], {"wait": ["error"]})


def test_a_file_that_cannot_be_written_is_refused_before_the_wait(wait, proxy, tmp_path):
    code, _, errors = wait("cm/absent", "--junit", tmp_path / "missing/out.xml")
    assert (code, proxy.seen("list")) == (2, [])
    assert "--junit cannot write" in errors
