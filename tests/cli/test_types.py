"""`informers types`."""

import ast
import copy
import inspect
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest
import yaml
from hypothesis import example, given, settings
from hypothesis import strategies as st

from informers._schema.python_types import module_for
from tests.support.cluster import unique

FILE = Path(__file__).parents[1] / "data/typed_widgets.yaml"
DEFINITION = yaml.safe_load(FILE.read_text())


def types(*arguments, text=""):
    command = [sys.executable, "-m", "informers", "types", *map(str, arguments)]
    return subprocess.run(command, input=text, capture_output=True, encoding="utf-8")


def definition(spec, kind="Widget", group="a.example.com"):
    changed = copy.deepcopy(DEFINITION)
    root = {"type": "object", "properties": {"spec": {"type": "object", **spec}}}
    version = {"name": "v1", "served": True, "storage": True, "schema": {"openAPIV3Schema": root}}
    changed["spec"] |= {"versions": [version], "names": {"kind": kind}, "group": group}
    return changed


def load(*definitions):
    exec(source := module_for(definitions), module := {"__name__": "generated"})
    return source, module


def read(cls, **spec):
    named = {"apiVersion": cls._api_version, "kind": cls._kind_name, "metadata": {"name": "a"}}
    return cls.from_dict(named | {"spec": spec}).spec


def test_a_kind_on_a_cluster_gives_the_types_that_its_file_does(server):
    server.apply(DEFINITION)
    on_cluster = types("widgets.typed.example.com", "--kubeconfig", server.kubeconfig).stdout
    assert "class Widget(" in on_cluster
    assert sorted(on_cluster.splitlines()) == sorted(types("-f", FILE).stdout.splitlines())
    assert "informers.kinds" in types("pods", "--kubeconfig", server.kubeconfig).stderr


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ({"apiVersion": "v1", "kind": "Pod"}, "is a CustomResourceDefinition"),
        (DEFINITION | {"apiVersion": "apiextensions.k8s.io/v1beta1"}, "must be apiextensions.k8s.io/v1"),
        (definition({"properties": {"a": "string"}}), "malformed"),
    ],
    ids=["no CRD", "old", "malformed"],
)
def test_bad_input_is_named(document, words):
    done = types("-f", "-", text=yaml.safe_dump(document))
    assert (done.returncode, done.stdout, words in done.stderr) == (2, "", True)


ODD_TEXT = st.text(st.sampled_from("\"'\\\n\r {}#\0\x1b\u202eéa"), max_size=12) | st.text(max_size=8)


@settings(max_examples=150)
@given(ODD_TEXT)
@example('"""\nraise SystemExit\n"""')
def test_descriptions_and_enum_values_stay_text(text):
    field = {"type": "string", "description": text, "enum": [text]}
    source, module = load(definition({"properties": {"a": field}}))
    assert all(line.isprintable() for line in source.split("\n"))
    annotated, *rest = next(node for node in ast.parse(source).body if isinstance(node, ast.ClassDef)).body
    assert annotated.annotation.left.slice.value == read(module["Widget"], a=text).a == text
    assert [word for node in rest for word in node.value.value.split()] == text.split()


@settings(max_examples=100)
@given(
    st.lists(
        st.sampled_from(["class", "None", "a-b", "a_b", "aB", "3d", "_x", "$ref", "int"]) | ODD_TEXT,
        unique=True,
    )
)
def test_every_field_gets_an_attribute_of_its_own(names):
    _, module = load(definition({"properties": {name: {"type": "integer"} for name in names}}))
    spec = read(module["Widget"], **{name: number for number, name in enumerate(names)})
    assert [getattr(spec, name) for name in inspect.get_annotations(type(spec))] == list(range(len(names)))


def test_kinds_may_be_named_like_imports_and_like_each_other():
    spec = {"properties": {"a": {"type": "array", "items": {"type": "object", "additionalProperties": True}}}}
    names = [
        ("Mapping", "a.io"),
        ("Sequence", "a.io"),
        ("Sequence", "b.io"),
        ("None", "a.io"),
        ("my-kind", "a.io"),
    ]
    _, module = load(*(definition(spec, *each) for each in names))
    for name in ("Mapping", "Sequence", "BSequence", "KindNone", "MyKind"):
        assert read(module[name], a=[{"b": 1}]).a == [{"b": 1}]


def two_versions(group="a.example.com"):
    """Only the one that is not stored has a default for `late`, and requires `needed`."""
    text, filled = {"type": "string"}, {"type": "string", "default": "x"}
    old = {"both": filled, "late": text, "needed": text, "at": text | {"format": "date-time"}}
    first = definition({"properties": old}, group=group)
    second = definition({"properties": old | {"late": filled}, "required": ["needed"]})["spec"]["versions"][0]
    first["spec"]["versions"].append(second | {"name": "v2", "storage": False})
    first["spec"]["names"]["plural"], first["metadata"]["name"] = "widgets", f"widgets.{group}"
    return first


def never_none(cls):
    spec, _ = inspect.get_annotations(cls)["spec"].__args__
    return {name for name, hint in inspect.get_annotations(spec).items() if hint is str}


def test_types_promise_only_what_a_read_gives(server, cluster, direct):
    server.apply(crd := two_versions(group := f"{unique('versions')}.example.com"))
    cluster.create_custom(group, "a", spec={"at": "2030-01-02t03:04:05z"})
    cls = load(crd)[1]["WidgetV2"]
    spec = direct.informer(cls, namespace=cluster.namespace).get("a").spec
    assert (spec.both, spec.late, spec.needed, never_none(cls)) == ("x", None, None, {"both"})
    assert spec.at == datetime(2030, 1, 2, 3, 4, 5, tzinfo=UTC)


def test_a_webhook_and_a_version_that_was_once_stored_count_too():
    crd = two_versions()
    first, second = crd["spec"]["versions"]
    first["storage"], second["storage"] = False, True
    assert never_none(load(crd)[1]["Widget"]) == {"both", "late", "needed"}
    crd["status"] = {"storedVersions": ["v1", "v2"]}
    assert never_none(load(crd)[1]["Widget"]) == {"both"}
    crd["spec"]["conversion"] = {"strategy": "Webhook"}
    assert never_none(load(crd)[1]["Widget"]) == {"needed"}
