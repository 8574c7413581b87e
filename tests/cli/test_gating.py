"""Gating a release with `informers wait`."""

import pytest
import yaml

from informers import ConfigError, conditions
from tests.support.cluster import unique
from tests.support.observe import in_background


def settings(name, **data):
    return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, "data": data}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "release/apps").mkdir(parents=True)
    return tmp_path / "release"


@pytest.fixture
def release(cluster, folder):
    """A ConfigMap, a Widget whose controller lags, and a Gadget whose CRD is not installed."""
    cluster.create_crd(group := f"{unique('g')}.example.com")
    widget = cluster.create_custom(group, "a", status={"phase": "Up", "observedGeneration": 0})
    cluster.create("a", size="1")
    gadget = {"apiVersion": "absent.example.com/v1", "kind": "Gadget", "metadata": {"name": "a"}}
    (folder / "all.yaml").write_text(yaml.safe_dump_all([settings("a", size="2"), widget, gadget]))
    return folder / "all.yaml"


@pytest.mark.parametrize(
    ("arguments", "code", "text"),
    [
        ("--skip Gadget --skip widgets", 1, "data.size is '1', not '2'"),
        ("--skip Gadget --skip widgets --any-spec", 0, "configmap/a is ready\n"),
        ("--skip gadgets,cm --for Widget:create", 0, "widget/a is present\n"),
        ("--skip Gadget --for widget:jsonpath={.status.phase}=Up", 1, "is for generation 0"),
        ("--skip Gadget --for widget:jsonpath={..phase}=Up", 1, "is for generation 0"),
        (
            "--skip Gadget --for widget:jsonpath={.status.phase}=Up --ignore-generation --any-spec",
            0,
            "widget/a is at status.phase",
        ),
        ("--skip Gadget --for applied", 1, "data.size is '1', not '2'"),
        (
            "--skip Gadget --for applied --for cm:ready --any-spec",
            0,
            "configmap/a is ready\nwidget/a is applied\n",
        ),
        ("--skip Gadget --at-least 1 --any-spec", 0, "configmap/a is ready\n"),
        ("--skip Gadget,Widget --stable-for 10ms --timeout 1m --any-spec", 0, "configmap/a is ready\n"),
        ("--skip Gadget,Widget,Wigdet --any-spec", 0, "warning: --skip has no effect"),
        ("--skip Gadget --for Wigdet:create", 2, "no resource 'Wigdet'"),
        ("--skip Gadget,Widget,cm", 2, "leaves nothing"),
        ("--for Widget:delete", 2, "not for one kind"),
        ("--for delete --fail-fast", 2, "--fail-fast cannot be combined with"),
        ("--skip Gadget --stable-for 1m", 2, "Give a longer timeout"),
    ],
)
def test_a_mixed_manifest(release, wait, arguments, code, text):
    exited, output, errors = wait("-f", release, "--timeout", "0", *arguments.split())
    assert (exited, text in output + errors) == (code, True), output + errors


@pytest.mark.parametrize(
    ("goal", "code", "text"),
    [
        ("{.data.a}={.data.b}", 0, "is at data.a=data.b"),
        ("{.data.a}={.data.c}", 1, "data.a is '1', and data.c is '2'"),
        ("{.data.x}={.data.y}", 1, "data.x is not set"),
        ("{.data.a}={.data.b}{.data.c}", 2, "is not a single one"),
        ('{.data.json}={"a":1}', 0, ""),
        (".data.a!=2", 2, "compares with = alone"),
    ],
)
def test_a_path_may_be_compared_with_a_path(cluster, wait, goal, code, text):
    cluster.create("a", a="1", b="1", c="2", json='{"a":1}')
    exited, output, errors = wait("cm/a", "--timeout", "0", "--for", f"jsonpath={goal}")
    assert (exited, text in output + errors) == (code, True), output + errors


def test_several_kinds_are_one_selection_that_may_still_be_empty(cluster, wait, proxy):
    call = in_background(wait, "pods,cm,secrets", "-l", "app=web", "--count", "2", "--for", "pod:create")
    proxy.wait_for("watch", 3)
    cluster.create("a", {"app": "web"}), cluster.create("b"), cluster.create_pod("a", {"app": "web"})
    assert call.result()[:2] == (0, "configmap/a is ready\npod/a is present\n")
    assert "  pod/a   Pending   not scheduled yet" in wait("pods,cm", "--timeout", "0")[2]


@pytest.mark.parametrize("server", ["fake"], indirect=True)
@pytest.mark.parametrize("head", ["", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n"])
def test_a_kustomization_gets_advice(wait, folder, factory, head):
    (folder / "a-patch.yaml").write_text("- op: remove\n  path: /spec\n")
    (folder / "kustomization.yaml").write_text(f"{head}resources: [a.yaml]\n")
    for path in (folder, folder / "kustomization.yaml"):
        code, _, errors = wait("-f", path)
        assert (code, f"kubectl kustomize {folder} | informers wait -f -" in errors) == (2, True), errors
    with pytest.raises(ConfigError, match="it is a kustomization"):
        factory.wait_until(conditions.ready, folder)


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_fluxs_kustomization_is_an_object_like_any_other(cluster, wait, folder):
    cluster.create_crd("kustomize.toolkit.fluxcd.io", "Kustomization")
    made = cluster.create_custom("kustomize.toolkit.fluxcd.io", "a", "Kustomization")
    (folder / "kustomization.yaml").write_text(yaml.safe_dump(made))
    assert wait("-f", folder, "--for", "create")[0] == 0


def test_fail_fast(cluster, wait):
    cluster.create_pod("web")
    waiting = {"waiting": {"reason": "ImagePullBackOff"}}
    state = {
        "name": "main",
        "image": "web:1",
        "imageID": "",
        "ready": False,
        "restartCount": 0,
        "state": waiting,
    }
    cluster.set_status("web", containerStatuses=[state])
    code, _, errors = wait("all", "--fail-fast", "--timeout", "-1s")
    assert (code, "Failed after" in errors, "ImagePullBackOff" in errors) == (1, True, True)
