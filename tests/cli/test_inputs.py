"""No object of a release is left out, except Helm's hooks."""

import io
import sys

import pytest
import yaml
from kubernetes import client

from informers import ConfigError, WaitTimeoutError
from informers._cli.main import main
from informers._manifests.references import awaited, references
from informers.conditions import ready
from informers.testing import FakeCluster
from tests.support.cluster import unique
from tests.support.observe import in_background


def manifest(name, kind="ConfigMap", api_version="v1", **metadata):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}}


def hook(name, events="pre-install", **metadata):
    return manifest(name, "Job", "batch/v1", annotations={"helm.sh/hook": events}, **metadata)


@pytest.fixture
def write(tmp_path):
    def write(name, *objects, encoding="utf-8"):
        path = tmp_path / "release" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(yaml.safe_dump_all(objects), encoding)
        return path

    return write


def names(objects, recursive=None):
    return [each.name for each in references(objects, recursive)]


def test_n_must_be_where_some_object_is(cluster, wait, write):
    elsewhere = manifest("a", namespace="staging")
    role = manifest("a", "ClusterRole", "rbac.authorization.k8s.io/v1")
    stamped = {**role, "metadata": {"name": "a", "namespace": cluster.namespace}}
    for others in ([], [role], [stamped], [hook("test")]):
        for goal in ("ready", "delete"):
            code, _, errors = wait("-f", write("a.yaml", elsewhere, *others), "--for", goal, "--timeout=0")
            assert (code, f"-n says {cluster.namespace}, but" in errors, "in staging" in errors) == (2, 1, 1)
    for objects in (
        [elsewhere, manifest("b")],
        [elsewhere, manifest("b", namespace=cluster.namespace)],
        [elsewhere, manifest("b", "Gadget", "absent.example.com/v1")],
        [role],
        [{**role, "metadata": {"name": "a", "namespace": "staging"}}],
    ):
        assert wait("-f", write("a.yaml", *objects), "--for", "delete")[0] == 0


def test_n_is_checked_again_once_a_late_crd_has_shown_its_scope(cluster, wait, write, proxy, factory):
    group = f"{unique('g')}.example.com"
    elsewhere = manifest("default", "Namespace"), manifest(unique("a"), namespace="default")
    path = write("a.yaml", *elsewhere, manifest("a", "Widget", f"{group}/v1"))
    call = in_background(wait, "-f", path, "--for", "create", "--at-least", "1")
    proxy.wait_for("discovery")
    cluster.create_crd(group, scope="Cluster")
    code, _, errors = call.result()
    assert (code, "puts its objects in default" in errors) == (2, True), errors


def test_the_librarys_namespace_is_only_a_default(cluster, factory):
    cluster.create("a")
    assert factory.wait_until(ready, manifest("a", namespace=cluster.namespace), namespace="prod")


def test_subfolders_need_a_decision(cluster, wait, write, factory):
    cluster.create("a")
    folder, inner = write("a.yaml", manifest("a")).parent, write("apps/b.yaml", manifest("b"))
    code, _, errors = wait("-f", folder)
    assert (code, f"{inner} is in a subfolder" in errors, "-R or --recursive=false" in errors) == (2, 1, 1)
    for flag in ("-R", "--recursive=true"):
        code, _, errors = wait("-f", folder, flag, "--timeout=0")
        assert (code, "configmap/b   does not exist" in errors) == (1, True)
    for flag in ("--recursive=false", "-R=false"):
        assert wait(flag, "-f", folder)[:2] == (0, "configmap/a is ready\n")

    place = {"namespace": cluster.namespace}
    for call in (
        lambda **options: factory.wait_until(ready, folder, **place, **options),
        lambda **options: factory.assert_stays(ready, folder, duration=0.01, **place, **options),
        lambda **options: factory.wait_until_gone(folder, namespace="default", **options),
    ):
        with pytest.raises(ConfigError, match="recursive=True or False"):
            call()
        call(recursive=False)
    with pytest.raises(WaitTimeoutError, match="configmap/b"):
        factory.wait_until(ready, folder, recursive=True, timeout=0.1, **place)


def test_clusters_and_the_other_commands_need_that_decision_too(write, capsys):
    folder = write("a.yaml", manifest("a")).parent
    write("apps/b.yaml", manifest("b"))
    with FakeCluster() as cluster:
        for call in (cluster.apply, cluster.delete):
            with pytest.raises(ConfigError, match="in a subfolder"):
                call(folder)
        assert [len(cluster.apply(folder, recursive=each)) for each in (False, True)] == [1, 2]
        cluster.delete(folder, recursive=True)
        assert cluster.get("cm/b", missing_ok=True) is None
    for flags, text in (([], "subfolder"), (["-R"], "the 2 objects"), (["--recursive=false"], "the 1 obj")):
        assert (main(["types", "-f", str(folder), *flags]), text in capsys.readouterr().err) == (2, True)


@pytest.mark.parametrize("name", ["apps/b.YML", ".hidden/b.yaml", "deep/er/b.json", "../linked/b.yaml"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_no_subfolder_hides_a_manifest(write, name, encoding):
    folder = write("web.YAML", manifest("a")).parent
    (folder / "link").symlink_to(write(name, manifest("b"), encoding=encoding).parent)
    (folder / "loop").symlink_to(folder)
    with pytest.raises(ConfigError, match="in a subfolder"):
        names(folder)
    assert (names(folder, True), names(folder, False)) == (["b", "a"], ["a"])


def test_subfolders_without_other_manifests_need_no_decision(write):
    folder = write(".github/ci.yml", {"jobs": {}}).parent.parent
    (folder / "a.yaml").symlink_to(write("..data/a.yaml", manifest("a")))
    (folder / ".github/broken.yaml").symlink_to("absent")
    write("blank.yaml")
    (folder / "off.yaml").write_text("# Nothing is enabled.\n")
    assert names(folder) == names([folder / "off.yaml", folder / "a.yaml"]) == ["a"]


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_an_empty_source_is_refused_among_others(cluster, wait, write, monkeypatch):
    cluster.create("a")
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"\n")))
    for source, cause in (
        ("-", "it is empty"),
        (write("blank.yaml"), "it is empty"),
        (write("notes/a.txt").parent, "no .yaml or .json file"),
        ("", "no name"),
    ):
        code, _, errors = wait("-f", write("a.yaml", manifest("a")), "-f", source)
        assert (code, cause in errors) == (2, True), errors


def test_helm_hooks_are_left_out_and_that_is_said(cluster, wait, write, factory, caplog):
    cluster.create("a")
    hooks = [hook("migrate", "pre-install,pre-upgrade"), hook("check", "test"), hook(None, generateName="x-")]
    path, said = write("a.yaml", *hooks, manifest("a")), "hooks are left out: job/migrate, job/check"
    code, output, errors = wait("-f", path)
    assert (code, output, errors.count(said)) == (0, "configmap/a is ready\n", 1)
    assert len(factory.wait_until(ready, path, namespace=cluster.namespace)) == 1
    assert caplog.text.count(said) == 1
    code, _, errors = wait("-f", write("a.yaml", *hooks))
    assert (code, "nothing to wait for" in errors, said in errors) == (2, True, True)


def test_a_hook_that_is_named_or_has_a_uid_is_waited_for():
    model = client.V1Job(metadata=client.V1ObjectMeta(name="model", annotations={"helm.sh/hook": "test"}))
    exported, said = yaml.safe_dump(hook("exported", uid="1")), []
    kept = awaited([hook("a"), "job/a", hook("live", uid="1"), model, exported], None, said.append)
    assert [each.name for each in kept] == ["a", "live"]
    assert ["job/a, job/model" in each and "job/exported" in each for each in said] == [True]
