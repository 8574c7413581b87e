"""Classes whose annotations say what fields an object has, and the shapes that follow from them.

A built-in type is only a name for type checkers and `isinstance`: its objects are the cache's own. For a
user's type, a typed informer hands out instances of that class, which share the cached object's bytes.
"""

from __future__ import annotations

import types
import typing
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, dataclass_transform

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._objects.resource import Resource
from informers._objects.schema import UNKNOWN, Field, Form, Shape, built_in_shape, shape_of
from informers._objects.views import Record
from informers._schema.names import usual_wire_name

_PLAIN_TYPES = (Any, object, str, int, float, bool, type(None))


class _WireName(NamedTuple):
    text: str


def wire_name(name: str) -> Any:
    """Declare a field whose JSON name is not an identifier: `class_: str = wire_name("x-class")`."""
    return _WireName(name)


class _DeclaredType(type):
    """Takes the results of `wire_name` out of a class, where they would hide the fields."""

    _table_name: str
    """Of a built-in type. Empty for a user's, also for one that derives from a built-in type."""
    _wire_names: dict[str, str]
    _own_shape: Shape | None

    def __new__(
        cls, name: str, bases: tuple[type, ...], body: dict[str, Any], /, **options: Any
    ) -> _DeclaredType:
        given = {key: body.pop(key).text for key, value in list(body.items()) if isinstance(value, _WireName)}
        inherited = {key: text for base in bases for key, text in getattr(base, "_wire_names", {}).items()}
        body.update(_table_name=options.pop("built_in", ""), _wire_names=inherited | given, _own_shape=None)
        return super().__new__(cls, name, bases, {"__slots__": ()} | body, **options)

    def __instancecheck__(cls, instance: Any) -> bool:
        if (is_instance := super().__instancecheck__(instance)) or not cls._table_name:
            return is_instance
        if isinstance(instance, Record):
            return instance._shape.table_name == cls._table_name and issubclass(cls, Record)
        return (
            isinstance(instance, Resource)
            and issubclass(cls, DeclaredResource)
            and cls._is_its_kind(instance)
        )

    def _declared(cls) -> Shape:
        if cls._own_shape is None:
            cls._own_shape = _DeclaredRecord(cls)
        return cls._own_shape


@dataclass_transform(
    eq_default=False, frozen_default=True, kw_only_default=True, field_specifiers=(wire_name,)
)
class TypedRecord(Record, metaclass=_DeclaredType):
    """A read-only part of an object. Subclasses annotate its fields."""

    if TYPE_CHECKING:
        # So that a name which is not annotated is an error, and so is any assignment.
        __getattr__: None  # type: ignore[assignment, misc]
        __setattr__: None  # type: ignore[assignment, misc]
        __setitem__: None  # type: ignore[assignment]
        # Once more here, or mypy would compare a field of such a name with Mapping's method.
        get: Any
        items: Any
        keys: Any
        values: Any


@dataclass_transform(
    eq_default=False, frozen_default=True, kw_only_default=True, field_specifiers=(wire_name,)
)
class DeclaredResource(Resource, metaclass=_DeclaredType):
    """`TypedResource` without its metadata, whose type is generated."""

    _api_version: ClassVar[str] = ""
    _kind_name: ClassVar[str] = ""

    if TYPE_CHECKING:
        __getattr__: None  # type: ignore[assignment, misc]
        __setattr__: None  # type: ignore[assignment, misc]
        __setitem__: None  # type: ignore[assignment]

    def __init_subclass__(cls, *, api_version: str = "", kind: str = "", built_in: str = "") -> None:
        """`kind` is by default the name of the class."""
        super().__init_subclass__()
        if api_version:
            cls._api_version, cls._kind_name = api_version, kind or cls._kind_name or cls.__name__

    @classmethod
    def _is_its_kind(cls, resource: Resource) -> bool:
        return (resource.kind, resource.api_version) == (cls._kind_name, cls._api_version)

    @classmethod
    def _typed_view(cls, resource: Resource) -> Self:
        typed: Self = resource._typed
        if type(typed) is cls:
            return typed
        if not cls._is_its_kind(resource):
            raise ConfigError(
                f"{cls.__name__} describes {cls._api_version} {cls._kind_name}, and {resource!r} is of "
                f"{quoted(resource.api_version)}. Use the type for that kind and version."
            )
        if cls._table_name:
            return resource  # type: ignore[return-value]
        typed = resource._copy_as(cls, resource._kind_info.declared_as(cls._declared()))
        object.__setattr__(resource, "_typed", typed)
        return typed


def declared_class(resource: object) -> type[Resource]:
    """The user's own class if `resource` is one, and otherwise Resource.

    It raises now what would otherwise be raised by a read, on some other thread.
    """
    if not (isinstance(resource, type) and issubclass(resource, DeclaredResource)) or resource._table_name:
        return Resource
    if not resource._api_version:
        name = resource.__name__
        raise ConfigError(f'{name} names no kind. Write: class {name}(TypedResource, api_version="a.b/v1").')
    to_check, seen = [resource._declared()], set()
    while to_check:
        if (shape := to_check.pop()) not in seen:
            seen.add(shape)
            is_declared = isinstance(shape, _DeclaredRecord)
            to_check += (
                [field.shape for field in shape.by_attribute.values()] if is_declared else [shape.item]
            )
    return resource


class _DeclaredRecord(Shape):
    def __init__(self, cls: _DeclaredType) -> None:
        super().__init__(Form.RECORD)
        self._class, self.name = cls, cls.__name__
        self.declared = cls if issubclass(cls, TypedRecord) else None

    def find_fields(self) -> Iterator[Field]:
        cls = self._class
        try:
            hints = typing.get_type_hints(cls)
        except NameError as error:
            raise ConfigError(
                f"Cannot read the annotations of {self.name}: {error}. Define it at the top of a module."
            ) from None
        if issubclass(cls, Resource):
            hints |= {"api_version": str, "kind": str}
        for attribute, hint in hints.items():
            if attribute.startswith("_") or typing.get_origin(hint) is ClassVar:
                continue
            if any(attribute in vars(each) for each in cls.__mro__ if isinstance(each, _DeclaredType)):
                raise ConfigError(
                    f"{self.name}.{attribute} has a value, which would hide the field. Remove it."
                )
            exact = cls._wire_names.get(attribute)
            shape = _shape_for(hint, f"{self.name}.{attribute}")
            spelt = usual_wire_name(attribute) if exact is None else exact
            yield Field(attribute, spelt, shape, is_guess=exact is None)


def _shape_for(hint: Any, where: str) -> Shape:
    origin, arguments = typing.get_origin(hint) or hint, typing.get_args(hint)
    if origin in (typing.Union, types.UnionType):
        options = [_shape_for(each, where) for each in arguments if each is not type(None)]
        if len(options) > 1 and any(each is not UNKNOWN for each in options):
            raise ConfigError(f"{where} is a union that cannot be told apart when it is read. Use Any.")
        if options[0].form in (Form.LIST, Form.MAP):
            options[0].is_optional = True
        return options[0]
    if origin in (Sequence, list, Mapping, dict):
        item = _shape_for(arguments[-1] if arguments else Any, where)
        return Shape(Form.LIST if origin in (Sequence, list) else Form.MAP, item)
    if isinstance(hint, _DeclaredType) and issubclass(hint, TypedRecord):
        return built_in_shape(hint._table_name) if hint._table_name else hint._declared()
    if hint is datetime:
        return shape_of("datetime")
    if origin is typing.Literal or hint in _PLAIN_TYPES:
        return UNKNOWN
    raise ConfigError(
        f"{where} cannot be a {getattr(hint, '__name__', hint)}. A field is a str, int, float, bool, "
        "datetime, Literal, TypedRecord or Any, a Sequence or Mapping of those, or any of them | None."
    )
