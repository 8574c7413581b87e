"""Typed informers: built-in kinds, generated types and types written by hand."""

import asyncio
import collections.abc
import copy
import functools
import pickle
import subprocess
import sys
import types
import typing
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
import yaml

from informers import ConfigError, FieldCutError, InformerFactory, Resource, WorkQueue, kinds
from informers._objects import schema
from informers._schema.python_types import module_for
from informers.conditions import has_condition, ready, rolled_out
from informers.kinds import NamespacedResource, Pod, TypedRecord, TypedResource, wire_name
from tests.differential.samples import SAMPLES, sample
from tests.support.observe import record, running
from tools import builtin_kinds

DEFINITION = yaml.safe_load((Path(__file__).parents[1] / "data/typed_widgets.yaml").read_text())
GENERATED = {"__name__": "widgets"}
exec(module_for([DEFINITION]), GENERATED)
Widget = GENERATED["Widget"]
BUILT_IN = [each for each in vars(kinds).values() if getattr(each, "_kind_name", "")]
NOON = "2026-01-05T12:00:00Z"


class ShortSpec(TypedRecord):
    size: int
    base_url: str | None
    values: collections.abc.Mapping[str, Any] | None
    ratio: float | None = wire_name("x-ratio")

    @property
    def double(self):
        return 2 * self.size


class Short(NamespacedResource, api_version="typed.example.com/v1", kind="Widget"):
    spec: ShortSpec


def widget(name="a", status=None, **spec):
    named = {"apiVersion": "typed.example.com/v1", "kind": "Widget", "metadata": {"name": name}}
    return named | {"spec": {"size": 1} | spec} | ({"status": status} if status else {})


@pytest.fixture
def put(server, cluster):
    server.apply(DEFINITION)
    return functools.partial(server.apply, namespace=cluster.namespace)


def lies(value, hint, path):
    """Where a value, or anything in it, is not of its declared type."""
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        yield from min((list(lies(value, each, path)) for each in arguments), key=len)
    elif origin is typing.Literal:
        yield from [path] * (value not in arguments)
    elif hint is Any:
        pass
    elif not isinstance(value, (int, float) if origin is float else origin):
        yield f"{path} is {value!r}, and no {hint}"
    elif arguments:
        items = value.values() if isinstance(value, dict) else value
        yield from (lie for item in items for lie in lies(item, arguments[-1], f"{path}[]"))
    elif issubclass(origin, TypedRecord | TypedResource):
        for name, inner in fields_of(origin).items():
            yield from lies(getattr(value, name), inner, f"{path}.{name}")


@functools.cache
def fields_of(cls):
    return {name: hint for name, hint in typing.get_type_hints(cls).items() if not name.startswith("_")}


def test_the_comparison_notices_a_wrong_type():
    pod = Pod.from_dict(sample("pod") | {"spec": {"containers": [{"name": 1}]}})
    assert any("containers[].name is 1" in lie for lie in lies(pod, Pod, "pod"))


@pytest.mark.needs_kubernetes(34)
def test_the_types_tell_the_truth_about_a_real_servers_objects(start_control_plane):
    listed = {each._kind_name for each in BUILT_IN}
    with (
        start_control_plane(workloads=True, infrastructure=True, controllers=True) as plane,
        InformerFactory(kubeconfig=plane.kubeconfig) as factory,
    ):
        # These would be dialled, or would stand in the way of the other samples.
        unfit = ("Webhook", "AdmissionPolicy", "Quota", "LimitRange")
        bodies = [
            each for each in SAMPLES if each["kind"] in listed and not any(w in each["kind"] for w in unfit)
        ]
        plane.apply([DEFINITION, *yaml.safe_load(yaml.safe_dump(bodies).replace("NAMESPACE", "default"))])
        factory.wait_until(rolled_out, ["deploy/deployment", "sts/statefulset", "ds/daemonset"])
        # The server would ask a scheduler and a controller manager on their usual ports for their health.
        found = {cls: factory.list_once(cls) for cls in BUILT_IN if cls is not kinds.ComponentStatus}
    assert sum(map(bool, found.values())) > 45
    assert not {
        lie for cls, items in found.items() for item in items for lie in lies(item, cls, cls.__name__)
    }


def test_every_declared_field_can_be_read_also_where_the_installed_models_lack_it(monkeypatch):
    def shape_without_models(name):
        with monkeypatch.context() as patch:
            patch.setattr(schema, "model_fields", lambda _: None)
            patch.setattr(schema, "shape_of", functools.cache(schema.shape_of.__wrapped__))
            return schema.built_in_shape(name).fields

    for cls in (each for each in vars(kinds).values() if getattr(each, "_table_name", "")):
        for known in (schema.built_in_shape(cls._table_name).fields, shape_without_models(cls._table_name)):
            for name, hint in fields_of(cls).items():
                form = known[schema.fold(name)].shape.form
                assert (form is schema.Form.LIST) == (typing.get_origin(hint) is collections.abc.Sequence)
                is_map = typing.get_origin(hint) is collections.abc.Mapping
                assert (form is schema.Form.MAP) == is_map or (name, hint) == ("fields_v1", Any)
                assert (form is schema.Form.TIME) == (datetime in (hint, *typing.get_args(hint)[:1]))


def test_the_generated_module_is_up_to_date_and_not_imported_with_the_package():
    assert builtin_kinds.source() == builtin_kinds.MODULE.read_text(), "Run: python -m tools.builtin_kinds"
    program = "import sys, informers; sys.exit('informers.kinds' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_built_in_type_gives_the_same_objects_as_a_name(cluster, direct):
    cluster.create_pod("a")
    typed, untyped = (direct.informer(each, namespace=cluster.namespace) for each in (Pod, "pods"))
    pod = untyped.get("a")
    assert (typed.get("a") is pod, len(running(direct))) == (True, 1)
    assert [isinstance(pod, each) for each in (Pod, Resource, kinds.Node, kinds.PodSpec)] == [1, 1, 0, 0]
    assert [isinstance(each, kinds.PodSpec) for each in (pod.spec, pod.status, {}, None)] == [1, 0, 0, 0]
    assert isinstance(pod.metadata, kinds.ObjectMeta)
    assert not isinstance(Resource.from_dict(pod.to_dict() | {"apiVersion": "example.com/v1"}), Pod)


def test_a_declared_type_settles_what_untyped_access_cannot(put, cluster, direct):
    spec = {"from": "x", "max_size": 2, "baseURL": "u", "x-ratio": 0.5, "toJson": "j", "str": "s"}
    put([widget("bare"), widget("full", {"seenAt": NOON}, items=[{"name": "n", "dates": [NOON]}], **spec)])
    typed, untyped = (
        direct.informer(each, namespace=cluster.namespace) for each in (Widget, "widgets.typed")
    )
    bare, full = typed.list()
    assert not [*lies(bare, Widget, "bare"), *lies(full, Widget, "full")]
    assert (bare.spec.items, bare.spec.tags, bare.status.conditions, bare.spec.mode) == ([], {}, [], "safe")
    assert bare.spec.values is bare.spec.keys is bare.status.seen_at is full.spec.max_size is None
    assert full.status.seen_at == full.spec.items[0].dates[0] == datetime(2026, 1, 5, 12, tzinfo=UTC)
    names = ("from_", "max_size_2", "base_url", "x_ratio", "to_json_", "str_")
    assert [getattr(full.spec, name) for name in names] == list(spec.values())
    with pytest.raises(AttributeError, match=r"WidgetSpec has no field 'szie'\. Did you mean 'size'"):
        _ = bare.spec.szie
    plain = untyped.get("bare")
    assert plain.spec.tags is plain.spec.szie is None
    assert (plain == bare, typed.get("bare") is bare, len(running(direct))) == (True, True, 1)


def test_the_type_reaches_every_callback_and_result(put, cluster, direct):
    put(widget(status={"seenAt": NOON, "conditions": [{"type": "Ready", "status": "True"}]}))
    widgets, seen = direct.informer(Short, namespace=cluster.namespace), []

    def note(item):
        seen.append(item)
        return item.spec.double

    widgets.add_index("double", note)
    events = record(widgets)
    with WorkQueue() as queue, widgets.events() as stream:
        queue.follow(widgets, key=note)
        assert queue.get() == 2
        seen.append(next(stream).object)
    seen += [
        widgets.get("a"),
        widgets.get("a", namespace=cluster.namespace),
        *widgets.list(field_selector="spec.mode=safe"),
        *widgets.by_index("double", 2),
        # Short has no status, which the ready-made conditions read all the same.
        widgets.wait_until(ready & note & has_condition("Ready"), name="a", fail_if=lambda w: not note(w)),
        *widgets.wait_until(lambda item: ready(item) and note(item)),
        *widgets.inform_on_condition(lambda items: all(map(note, items))).result(),
        *direct.list_once(Short, namespace=cluster.namespace),
        *asyncio.run(widgets.aio.list()),
    ]
    put(widget(size=2))
    update = events.take(2)[1]
    assert {type(each) for each in (*seen, update.old, update.object)} == {Short}
    assert (widgets.status.callback_errors, direct.wait_until(ready, update.object)) == (0, [update.object])


def test_a_slim_cache_says_what_it_has_cut(put, cluster, direct):
    put(widget())
    (item,) = direct.informer(Widget, namespace=cluster.namespace, keep=["spec.size"]).list()
    assert item.spec.size == 1
    with pytest.raises(FieldCutError):
        _ = item.spec.items


def test_each_version_has_its_own_type(put, cluster, direct):
    put(widget())
    (old,) = direct.informer(GENERATED["WidgetV1beta1"], namespace=cluster.namespace).list()
    assert (old.api_version, old.spec.size) == ("typed.example.com/v1beta1", 1)
    with pytest.raises(ConfigError, match=r"describes typed\.example\.com/v1 Widget"):
        Widget.from_dict(old)


def test_a_type_written_by_hand_finds_fields_in_any_spelling_and_survives_copying():
    item = Short.from_dict(widget(baseURL="u", mode="undeclared", **{"x-ratio": 2}))
    for each in (item, copy.deepcopy(item), pickle.loads(pickle.dumps(item))):
        spec = pickle.loads(pickle.dumps(each.spec))
        assert (type(each), spec.base_url, spec["baseURL"], spec.ratio, spec.values) == (
            Short,
            "u",
            "u",
            2,
            None,
        )
        assert (spec.double, spec.mode) == (2, "undeclared")
    with pytest.raises(TypeError, match="read-only"):
        item.spec.size = 2


@pytest.mark.parametrize(
    ("body", "options", "words"),
    [
        ({}, {}, "names no kind"),
        ({"__annotations__": {"spec": "Missing"}}, {"api_version": "a.b/v1"}, "'Missing' is not defined"),
        ({"__annotations__": {"size": int}, "size": 3}, {"api_version": "a.b/v1"}, "would hide the field"),
        (
            {"__annotations__": {"tags": list[set[str]]}},
            {"api_version": "a.b/v1"},
            r"Bad\.tags cannot be a set",
        ),
        ({"__annotations__": {"at": datetime | int}}, {"api_version": "a.b/v1"}, "union"),
    ],
)
def test_a_mistake_in_a_declaration_is_raised_at_once(informer_factory, body, options, words):
    with pytest.raises(ConfigError, match=words):
        informer_factory.informer(
            types.new_class("Bad", (TypedResource,), options, lambda ns: ns.update(body))
        )
