"""What is known about the fields of a kind, from the official models and our table of built-in types."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from informers._base.remembered import remembered
from informers._objects.official import client_files, model_fields
from informers._schema.model import Schema, built_in, built_in_table
from informers._schema.names import attribute_name

# Those that have no suffix, and one that is newer than both our table and the oldest official client.
_BUILT_IN_GROUPS = frozenset({"", "apps", "autoscaling", "batch", "policy", "lifecycle.k8s.io"})

LIST_TYPE = re.compile(r"list\[(.+)]", re.IGNORECASE)
MAP_TYPE = re.compile(r"dict[\[(]str, (.+)[])]", re.IGNORECASE)
_NOT_IN_A_NAME = str.maketrans("", "", "_-$")


@functools.lru_cache(maxsize=1024)
def is_built_in(group: str) -> bool:
    """Whether the group is Kubernetes's own. Custom resources use *.k8s.io too."""
    if group in _BUILT_IN_GROUPS or not group.endswith(".k8s.io"):
        return group in _BUILT_IN_GROUPS
    has_module = group.removesuffix(".k8s.io").replace(".", "") + "api" in client_files("api")
    return has_module or any(kind.startswith(f"{group}/") for kind in built_in_table()["kinds"])


@functools.lru_cache(maxsize=1024)
def fold(name: str) -> str:
    """The spelling that `pod_ip` and `podIP` have in common."""
    return name.translate(_NOT_IN_A_NAME).lower()


def find_key(fields: Collection[str], name: str) -> str | None:
    """The key that `name` stands for, ignoring case and underscores unless one is spelt exactly so."""
    if name in fields:
        return name
    folded = fold(name)
    return next((key for key in fields if fold(key) == folded), None)


class Form(enum.Enum):
    UNKNOWN = enum.auto()
    RECORD = enum.auto()
    MAP = enum.auto()
    LIST = enum.auto()
    TEXT = enum.auto()
    TIME = enum.auto()
    BOOLEAN = enum.auto()
    NUMBER = enum.auto()


class Field(NamedTuple):
    attribute: str
    wire_name: str
    shape: Shape
    is_guess: bool = False
    """Its wire name was derived from the attribute, and may differ in case: podIp for podIP."""


class Shape:
    """What is known about the values at one place in an object."""

    is_cut = False
    name = ""
    """Of a record whose fields are all known, so that reading another is a mistake."""
    model_name = "object"
    """Of the official model, if there is one."""
    table_name = ""
    """Its key in the table of built-in types."""
    declared: Any = None
    """The user's class, of which its views are instances."""
    record_class: Any = None
    """Where `views` remembers the class that it has made for its records."""
    is_optional = False
    """A list or map that reads as None where it is absent, and not as empty."""

    def __init__(self, form: Form, item: Shape | None = None) -> None:
        self.form = form
        self.item: Shape = item or self
        self.whole = self

    def field(self, name: str) -> Field | None:
        """By any spelling."""
        return self._spellings.get(name) or self.fields.get(fold(name))

    def inside(self, key: str) -> Shape:
        if self.form is Form.MAP:
            return self.item
        field = self.field(key)
        return field.shape if field else UNKNOWN

    def require(self, steps: Sequence[str]) -> None:
        """Raises if a slim cache has cut the path."""

    def find_fields(self) -> Iterable[Field]:
        """Called on first use, as types refer to themselves."""
        return ()

    @remembered
    def by_attribute(self) -> dict[str, Field]:
        return {field.attribute: field for field in self.find_fields()}

    @remembered
    def fields(self) -> dict[str, Field]:
        """By folded name."""
        return {fold(field.wire_name): field for field in self.by_attribute.values()}

    @remembered
    def _spellings(self) -> dict[str, Field]:
        return self.by_attribute | {field.wire_name: field for field in self.by_attribute.values()}


class _BuiltInRecord(Shape):
    """It has the model's fields, and those of the table that an older `kubernetes` package lacks."""

    def __init__(self, model_name: str, table_name: str) -> None:
        super().__init__(Form.RECORD)
        self.model_name, self.table_name = model_name, table_name
        self.name = table_name.rpartition(".")[2] if model_name == "object" else model_name

    def find_fields(self) -> Iterator[Field]:
        nodes = dict(built_in(self.table_name).properties) if self.table_name else {}
        for attribute, wire_name, type_name in model_fields(self.model_name) or ():
            node = nodes.pop(wire_name, None)
            # To the models, what is a record only sometimes is an "object".
            table_name = _described(node)[1] if node and "object" not in type_name else ""
            shape = _OWN_SHAPES.get((self.name, wire_name)) or shape_of(type_name, table_name)
            yield Field(attribute, wire_name, shape)
        for wire_name, node in nodes.items():
            yield Field(attribute_name(wire_name), wire_name, shape_of(*_described(node)))


class _CustomResource(Shape):
    def find_fields(self) -> Iterator[Field]:
        yield Field("metadata", "metadata", shape_of("V1ObjectMeta", "meta.v1.ObjectMeta"))


UNKNOWN = Shape(Form.UNKNOWN)
SERVICE_SELECTOR = Shape(Form.MAP, Shape(Form.TEXT))
# The keys of a fieldsV1 are paths and not names, so it is maps all the way down, as in the models.
_FIELD_SET = Shape(Form.MAP)
_FIELD_SET.is_optional = True
_OWN_SHAPES = {
    ("V1ServiceSpec", "selector"): SERVICE_SELECTOR,
    ("V1ManagedFieldsEntry", "fieldsV1"): _FIELD_SET,
}
_CUSTOM_RESOURCE = _CustomResource(Form.UNKNOWN)
_SCALARS = {
    "str": Form.TEXT,
    "bytes": Form.TEXT,
    "datetime": Form.TIME,
    "bool": Form.BOOLEAN,
    "int": Form.NUMBER,
    "float": Form.NUMBER,
}


def _described(node: Schema) -> tuple[str, str]:
    """A node of the table as the arguments of `shape_of`."""
    if inner := node.items or node.values:
        type_name, table_name = _described(inner)
        return f"list[{type_name}]" if node.items else f"dict[str, {type_name}]", table_name
    scalars = {"string": "str", "boolean": "bool", "integer": "int", "number": "float"}
    by_format = {"date-time": "datetime", "micro-time": "datetime", "quantity": "str"}
    return by_format.get(node.format) or scalars.get(node.type, "object"), node.name


@functools.cache
def shape_of(type_name: str, table_name: str = "") -> Shape:
    """For a type as `openapi_types` spells it. `table_name` is that of the record in it, if there is one."""
    if type_name in _SCALARS:
        return Shape(_SCALARS[type_name])
    if match := LIST_TYPE.fullmatch(type_name):
        return Shape(Form.LIST, shape_of(match[1], table_name))
    if match := MAP_TYPE.fullmatch(type_name):
        return Shape(Form.MAP, shape_of(match[1], table_name))
    if model_fields(type_name) is not None:
        return _BuiltInRecord(type_name, table_name)
    return _BuiltInRecord("object", table_name) if table_name else UNKNOWN


def _model_name(group: str, version: str, name: str) -> str:
    """A name that two groups have is prefixed with its group: CoreV1Event, EventsV1Event."""
    # To a package from before the other group had the name, V1ResourceClaim is the core group's.
    is_taken = group != "core" and f"core.{version}.{name}" in built_in_table()["types"]
    prefixes = [group.capitalize()] if is_taken else [group.capitalize(), ""]
    names = (f"{prefix}{version.capitalize()}{name}" for prefix in prefixes)
    return next((each for each in names if model_fields(each) is not None), "object")


def built_in_shape(table_name: str) -> Shape:
    return shape_of(_model_name(*table_name.split(".")), table_name)


def shape_of_kind(api_version: str, kind: str) -> Shape:
    group, _, version = api_version.rpartition("/")
    if not is_built_in(group):
        return _CUSTOM_RESOURCE
    type_name = _model_name(group.partition(".")[0] or "core", version, kind)
    shape = shape_of(type_name, built_in_table()["kinds"].get(f"{api_version} {kind}", ""))
    return shape if shape.name else _CUSTOM_RESOURCE
