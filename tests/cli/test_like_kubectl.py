"""What people type for `kubectl wait`, given to both commands."""

import json

import pytest

from informers._objects.jsonpath import compile_path

pytestmark = pytest.mark.parametrize("server", ["real"], indirect=True)

CONTAINERS = [
    {"name": "main", "image": "web:1", "ports": [{"containerPort": 80}], "args": ["a)b", "c"]},
    {
        "name": "proxy",
        "image": "proxy:1",
        "ports": [{"containerPort": 8080, "hostPort": 8080}],
        "stdin": True,
    },
    {"name": "logs", "image": "logs:1", "ports": [{"containerPort": 514}], "workingDir": "/a]b"},
]
PATHS = r"""
    .spec.containers[-1:].name
    .spec.containers[-2].name
    .spec.containers[:2].name
    .spec.containers[0:3:2].name
    .spec.containers[1:1].name
    .spec.containers[0,2].name
    .spec.containers[*]['name','image']
    ['spec']['containers'][0]['name']
    ['spec.nodeName']
    .metadata.labels.a\.io/b
    .metadata.labels['a\.io/b']
    .metadata.labels.*
    .spec..containerPort
    ..hostPort
    .spec..ports[0].containerPort
    .spec.containers[?(@.ports[0].containerPort>80)].name
    .spec.containers[?(@.ports[0].containerPort>=514)].name
    .spec.containers[?(@.ports[0].containerPort<514)].name
    .spec.containers[?(@.ports[0].containerPort<=514)].name
    .spec.containers[?(@.name>'m')].name
    .spec.containers[?(@.name != "main")].name
    .spec.containers[?(@.stdin==true)].name
    .spec.containers[?(@.stdin)].name
    .spec.containers[?(@.workingDir=="/a]b")].name
    .spec.containers[0].args[?(@=='a)b')]
    .spec.containers[*].ports[?(@.hostPort==@.containerPort)].hostPort
    .spec.absent[0].name
"""


@pytest.fixture
def pod(cluster):
    return cluster.create_pod("web", {"a.io/b": "c"}, containers=CONTAINERS, nodeName="worker")


def test_paths_give_the_values_that_kubectl_gives(pod, cluster, run_kubectl):
    paths = [line.strip() for line in PATHS.strip().splitlines()]
    template = '{"\\n"}'.join(f"{{{path}}}" for path in paths)
    said = run_kubectl("get", "pod/web", "-n", cluster.namespace, "-o", f"jsonpath={template}")
    assert said.returncode == 0, said.stderr
    ours = [" ".join(map(str, compile_path(path)(pod))) for path in paths]
    assert dict(zip(paths, ours, strict=True)) == dict(zip(paths, said.stdout.split("\n"), strict=True))
    assert ours.count("") == 2


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        ("pod/web --for=jsonpath={.spec.containers[?(@.ports[0].containerPort>1000)].name}=proxy", 0),
        ("pod/web --for=jsonpath={.spec.containers[-1:].name}=logs", 0),
        ("pod/web --for=jsonpath={.spec.containers[-1:].name}=main", 1),
        ("pod/web --for=jsonpath={.spec.containers[].name}=main", 0),
        ("pod/web --for=jsonpath=.spec.containers[].name=logs", 1),
        ("pod/web --for=jsonpath={..hostPort}=8080", 0),
        ("pod/web --for=jsonpath=spec.nodeName=worker --timeout -1s", 0),
        ("pod/web --for=jsonpath={.spec.containers}=x --timeout=-1m", 1),
        ("pods,cm --all=true --for=jsonpath={.metadata.name}=web", 0),
        ("pods,cm web --for=jsonpath={.metadata.name}=web", 0),
        ("pods,cm -l a.io/b --for=jsonpath={.kind}=Pod", 0),
        ("pods,cm --all --for=jsonpath={.kind}=Pod", 1),
        ("pods,cm -l absent --for=jsonpath={.kind}", 1),
        ("pods,cm -l absent --for=delete", 0),
        ("all --all --for=jsonpath={.kind}=Pod", 0),
    ],
)
def test_both_exit_alike(pod, cluster, run_kubectl, wait, arguments, code):
    cluster.create("web")
    arguments = ["--timeout=0", *arguments.split()]
    theirs, ours = run_kubectl("wait", "-n", cluster.namespace, *arguments), wait(*arguments)
    assert (theirs.returncode, ours[0]) == (code, code), (theirs.stderr, ours)


@pytest.mark.parametrize("output", ["json", "name"])
def test_both_print_alike(pod, cluster, run_kubectl, wait, tmp_path, output):
    (tmp_path / "apps").mkdir()
    for path, made in ((tmp_path / "apps/a.json", pod), (tmp_path / "b.json", cluster.create("web"))):
        path.write_text(json.dumps(made))
    arguments = [
        "-f",
        str(tmp_path / "apps"),
        "-R",
        "-f",
        str(tmp_path / "b.json"),
        "--for=jsonpath={.kind}",
        "-o",
        output,
    ]
    theirs, ours = run_kubectl("wait", "-n", cluster.namespace, *arguments).stdout, wait(*arguments)[1]

    def parsed(text):
        return json.loads("[" + text.replace("\n}\n{", "},{") + "]") if output == "json" else text.split()

    assert parsed(ours) == parsed(theirs)
    assert len(parsed(ours)) == 2
