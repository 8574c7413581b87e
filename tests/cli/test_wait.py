import io
import sys

import pytest
import yaml

from informers._cli.arguments import duration
from tests.support.observe import in_background

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}


@pytest.fixture
def web(cluster):
    for name in ("web-1", "web-2"):
        cluster.create_pod(name, {"app": "web", "a.io/ns": cluster.namespace})
        cluster.set_status(name, **READY)


def test_it_waits_for_a_count_of_ready_pods(cluster, web, wait, proxy):
    cluster.create_pod("web-3", {"app": "web"})
    call = in_background(
        wait, "pods", "-l", "app=web", "--for", "ready", "--count", "3", "--timeout", "1m30s"
    )
    proxy.open_watch()
    cluster.set_status("web-3", **READY)
    assert call.result()[:2] == (0, "pod/web-1 is ready\npod/web-2 is ready\npod/web-3 is ready\n")


@pytest.mark.parametrize(
    "arguments",
    [
        "pod/web-1",
        "pods web-1 --for create web-2",
        "pod/web-1 ns/default --for=create",
        "ns default",
        "pods --all --for condition=ready --for create",
        "pod/web-1 --for condition=Ready=true --timeout 0",
        "pod/web-1 pod/web-2 --timeout 0",
        "pods --field-selector status.phase=Running,spec.containers.name=main",
        "pod/web-1 --for jsonpath={.status.phase}=Running",
        "pod/web-1 --for jsonpath='{.status.conditions[?(@.type==\"Ready\")].status}'=True",
        "pod/web-1 --for jsonpath=.spec.containers[0].name=main",
        "pod/web-1 --for jsonpath={.spec.containers[*].image}",
        r"pod/web-1 --for jsonpath={.metadata.labels.a\.io/ns}",
        "pod/web-1 --for jsonpath={.metadata.labels['app']}=web",
        "pod/absent --for delete",
        "pod/absent cm/absent --for delete",
    ],
)
def test_forms_that_are_met(web, wait, arguments):
    code, _, errors = wait(*arguments.split())
    assert code == 0, errors


def test_all_namespaces(cluster, web, wait):
    assert wait("pods", "-A", "-l", f"a.io/ns={cluster.namespace}")[1].startswith(
        f"pod/{cluster.namespace}/web-1 is"
    )


@pytest.mark.parametrize("source", ["file", "stdin"])
def test_a_manifest(web, wait, tmp_path, monkeypatch, source):
    text = yaml.safe_dump_all(
        {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": f"web-{n}"}} for n in (2, 1)
    )
    (tmp_path / "web").write_text(text)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    assert wait("-f", "-" if source == "stdin" else str(tmp_path / "web"))[:2] == (
        0,
        "pod/web-2 is ready\npod/web-1 is ready\n",
    )


@pytest.mark.parametrize(
    ("arguments", "report"),
    [
        ("pod/web-1 --for complete --timeout 0", "  web-1   Running   still running"),
        ("pod/web-1 --for jsonpath={.status.phase}=Failed --timeout 0", "status.phase is 'Running'"),
        ("pod/web-1 --for jsonpath={.status.conditions[?(@.type!='Ready')]} --timeout 0", "is not set"),
        ("pods -l app=web --for delete --timeout 0", "there are still 2 pods"),
        ("pod/absent --timeout 200ms", "Timed out after 0.2 s"),
        ("pod/dead --timeout 1h", "nothing will replace it"),
    ],
)
def test_a_timeout_or_failure_exits_1_with_the_report(cluster, web, wait, arguments, report):
    cluster.create_pod("dead", phase="Failed")
    code, output, errors = wait(*arguments.split())
    assert (code, output, report in errors) == (1, "", True), errors


def test_a_refusal_exits_1(wait, proxy):
    proxy.always("list", lambda exchange: exchange.refuse(403, "Forbidden", "no \x1b[2J"))
    code, _, errors = wait("pods")
    assert (code, errors.endswith("403 Forbidden: no \\x1b[2J\n")) == (1, True)


@pytest.mark.parametrize("server", ["fake"], indirect=True)
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "Name the objects"),
        ("pod/", "Name the objects"),
        ("pods pod/a", "Name the objects"),
        ("podz", "Did you mean"),
        ("pods --for redy", "Did you mean 'ready'"),
        ("pods --for delete --for ready", "cannot be combined with"),
        ("pods --for delete --count 1", "cannot be combined with"),
        ("pods --for jsonpath={.a[x]}", "Cannot read the JSONPath"),
        ("pods --for jsonpath={.a[?(@.b==)]}", "Cannot read the JSONPath"),
        ("pods --for jsonpath={.a}=", "takes a path"),
        ("pods --for jsonpath={.a}==True", "takes a path"),
        ("pod/a/b", "Name the objects"),
        ("pods --for rollout", "use ready"),
        ("pods --count 0", "count must be"),
        ("pods --timeout soon", "not a duration"),
        ("pods -l a=b=c", "Bad label selector"),
        ("pods --field-selector status.phse=x", "Did you mean 'phase'"),
        ("pod/a pod/b -l a", "-l needs a single kind"),
        ("pods -f a.yaml", "not both"),
        ("-f absent.yaml", "Cannot read absent.yaml"),
        ("pods --context absent", "no context 'absent'"),
    ],
)
def test_bad_usage_exits_2_without_a_traceback(web, wait, arguments, message):
    code, output, errors = wait(*arguments.split())
    assert (code, output, message in errors, "Traceback" in errors) == (2, "", True, False), errors


def test_an_ambiguous_name_gets_the_commands_own_advice(cluster, wait):
    cluster.create(cluster.namespace), cluster.create(cluster.namespace, namespace=cluster.new_namespace())
    code, _, errors = wait(f"cm/{cluster.namespace}", "-A")
    assert (code, errors.endswith("Choose one with -n.\n")) == (2, True)


def test_durations():
    assert [duration(text) for text in ("90", "90s", "1m30s", "1.5m", "500ms", "1h")] == [
        90,
        90,
        90,
        90,
        0.5,
        3600,
    ]
