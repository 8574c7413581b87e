"""Starting and stopping the test servers, and the demo."""

import multiprocessing
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import psutil
import pytest
import urllib3

from informers import ApiError, ConfigError, InformerError, InformerFactory, StoppedError
from informers.testing import ControlPlane, FakeCluster
from informers.testing._programs import Process, Program
from tests.differential.samples import sample
from tests.support.cluster import Cluster
from tests.support.observe import eventually

NO_SECRETS = {"hard": {"secrets": "0", "count/serviceaccounts": "5", "count/jobs.batch": "1", "cpu": "1"}}


def test_the_fake_wants_its_secret_and_leaves_nothing_behind():
    with FakeCluster() as fake, urllib3.connection_from_url(fake.url) as pool:
        assert pool.request("GET", "/api/v1/namespaces").status == 401
        kubeconfig = fake.kubeconfig
        with InformerFactory(fake.api_client) as factory:
            assert fake.url.rpartition("/")[2] not in repr(factory)
    assert not kubeconfig.exists()
    with pytest.raises(StoppedError):
        _ = fake.api_client


def test_a_control_plane_is_closed_to_other_users_and_keeps_its_data_over_a_restart(
    start_control_plane, tmp_path, monkeypatch
):
    deep = tmp_path / ("longer than the path of a socket may be " * 3).strip()
    deep.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(deep))
    before = set(psutil.Process().children())
    with start_control_plane() as plane, InformerFactory(plane.api_client) as factory:
        uid = factory.list_once("namespaces")[0].metadata.uid
        (apiserver,) = (each for each in set(psutil.Process().children()) - before if "apis" in each.name())
        apiserver.kill()
        eventually(lambda: os.waitid(os.P_PID, apiserver.pid, os.WEXITED | os.WNOHANG | os.WNOWAIT))
        with pytest.raises(InformerError, match=r"kube-apiserver exited with -9\. Its log ends"):
            plane.get("ns/default")
        plane.restart()
        assert factory.list_once("namespaces")[0].metadata.uid == uid
        # These need the keeper, and a controller that starts only for a quota.
        other = Cluster(plane)
        made = other.call(
            "POST", other.path("resourcequotas"), {"metadata": {"name": "a"}, "spec": NO_SECRETS}
        )
        (first,) = factory.wait_until(lambda quota: quota.status.hard, made)
        assert [first.status.used[name] for name in ("count/jobs.batch", "cpu")] == ["0", "0"]
        assert (
            "exceeded quota"
            in other.request("POST", other.path("secrets"), sample("secret")).json()["message"]
        )
        factory.wait_until(lambda quota: quota.status.used.get("count/serviceaccounts") == "1", made)
        other.close()
        one_pod = sample("quota") | {"spec": {"hard": {"pods": "1"}}}
        # The sample's own status is Failed, and such a pod gives its share of a quota back.
        pods = [sample("pod", name=name) | {"status": {}} for name in ("first", "second")]
        with pytest.raises(ApiError, match=r"second.*exceeded quota"):
            plane.apply([sample("namespace"), *pods, one_pod], namespace="namespace")
        programs = set(psutil.Process().children()) - before
        listening = [
            f"https://{c.laddr.ip}:{c.laddr.port}"
            for program in programs
            for c in program.net_connections()
            if c.status == "LISTEN"
        ]
        assert (len(programs), listening) == (5, [plane.url])
        (etcd,) = (program for program in programs if program.name() == "etcd")
        sockets = {Path(etcd.cwd(), c.laddr) for c in etcd.net_connections("unix") if c.laddr}
        assert [path.is_socket() for path in sockets] == [True, True]
        folders = {plane.kubeconfig.parent, *(path.parent for path in sockets)}
        assert {folder.stat().st_mode & 0o777 for folder in folders} == {0o700}
    assert not any(program.is_running() for program in programs)
    assert not any(folder.exists() for folder in folders)


def test_a_control_plane_that_cannot_start_shows_its_log(start_control_plane):
    before = psutil.Process().children()
    with pytest.raises(InformerError, match=r"(?s)kube-apiserver exited.*unknown flag: --nonsense"):
        start_control_plane(flags=["--nonsense"])
    assert psutil.Process().children() == before


@pytest.mark.parametrize("cause", ["panic: nil map", "fatal error: concurrent map writes"])
def test_a_crash_is_shown_by_its_cause_although_a_long_stack_follows(tmp_path, cause):
    (process := Process(tmp_path / "server.log")).start(["sh", "-c", f"echo '{cause}'; seq 100; exit 2"])
    with pytest.raises(InformerError, match=f"(?s)server exited with 2.*{cause}.*100$"):
        eventually(process.check)


@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_a_forked_child_does_not_take_a_running_program_for_crashed(tmp_path):
    (process := Process(tmp_path / "server.log")).start(["tail", "-f", os.devnull])
    (child := multiprocessing.get_context("fork").Process(target=process.check)).start()
    child.join()
    process.stop()
    assert child.exitcode == 0


def test_missing_programs_come_with_instructions(monkeypatch, tmp_path):
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    with pytest.raises(ConfigError, match=r"KUBEBUILDER_ASSETS.*micromamba create"):
        ControlPlane()


def test_the_demo_does_the_three_jobs():
    demo = subprocess.run(
        [sys.executable, "-m", "informers", "demo"], capture_output=True, text=True, check=True
    )
    assert demo.stderr == ""
    assert demo.stdout.count("  DELETED   web-") == 2
    assert "The index has 2 pods of web:2." in demo.stdout
    assert "| panic: no database" in demo.stdout.partition("Timed out after 2 s")[2]


def test_get_and_patch(server, cluster):
    where = {"namespace": cluster.namespace}
    made = server.apply(sample("deployment") | {"status": None}, **where)
    (first,) = made.spec.template.spec.containers
    sidecar = {"spec": {"template": {"spec": {"containers": [{"name": "sidecar", "image": "proxy"}]}}}}
    merged = server.patch(made, sidecar)
    assert {each.name for each in merged.spec.template.spec.containers} == {first.name, "sidecar"}
    assert len(server.patch(made, sidecar, type="merge").spec.template.spec.containers) == 1
    server.patch("deploy/deployment", [{"op": "replace", "path": "/spec/replicas", "value": 7}], **where)
    assert server.get(made).spec.replicas == 7
    server.patch(made, {"spec": {"replicas": 5}}, subresource="scale")
    assert server.get("deploy/deployment", **where).spec.replicas == 5
    assert server.get("deploy/other", missing_ok=True, **where) is None
    with pytest.raises(ApiError, match="404"):
        server.get("deploy/other", **where)


@pytest.mark.parametrize(
    ("help_text", "takes_unlisted", "offered"),
    [
        ("--new", False, ["--new=1"]),
        ("--old --newer", False, ["--old=1"]),
        ("", True, ["--old=1", "--new=1"]),
    ],
)
def test_flags_are_chosen_by_what_a_program_offers(tmp_path, monkeypatch, help_text, takes_unlisted, offered):
    script = f'#!/bin/sh\n[ "$1" = --help ] && echo " {help_text}" && exit\nexit {int(not takes_unlisted)}\n'
    (tmp_path / "etcd").write_text(script)
    (tmp_path / "etcd").chmod(0o755)
    monkeypatch.setenv("KUBEBUILDER_ASSETS", str(tmp_path))
    assert Program("etcd").offered("--old=1", "--new=1") == offered
