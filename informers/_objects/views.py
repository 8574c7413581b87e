"""Read-only views of decoded JSON, by model attribute and by wire name."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from datetime import datetime
from operator import getitem
from sys import getsizeof, version_info
from typing import Any, TypeVar, overload

import msgspec

from informers._base.text import did_you_mean, quoted
from informers._objects.frozen import CutMap, FrozenList, FrozenMap, NoSelector, SecretMap, refuse_change
from informers._objects.mapping_methods import METHODS, AbsentField, ReadOnlyMapping, callable_subclass
from informers._objects.models import convert
from informers._objects.odd_json import as_utf8, decode_value
from informers._objects.official import model_named
from informers._objects.place import Place
from informers._objects.schema import SERVICE_SELECTOR, UNKNOWN, Field, Form, Shape, find_key, shape_of

Model = TypeVar("Model")

_LIST, _MAP, _TIME = Form.LIST, Form.MAP, Form.TIME  # looking an enum's member up is slow
_RAW, _AS_THEY_ARE = msgspec.Raw, (str, int, bool)
NO_STATUS: dict[str, Any] = {}
COPY_METHODS = ("to_dict", "to_json", "to_model")
# At most, with its place and a dict. A name in that dict adds the other, as the dict grows in steps.
# That dict is much larger on Python 3.13 than before or after.
_KEPT_RECORD_BYTES, _KEPT_NAME_BYTES = 520 if version_info[:2] == (3, 13) else 340, 40


class Record(ReadOnlyMapping):
    """A JSON object with named fields."""

    # Attributes that have been read are kept in __dict__, where Python finds them without our help.
    __slots__ = ("__dict__", "_fields", "_secret", "_shape")
    _fields: Any
    """A dict, or the `Place` at which to find it."""
    _secret: bool
    _shape: Shape

    def __init__(self, fields: dict[str, Any] | Place, shape: Shape, secret: bool) -> None:
        _set_fields(self, fields)
        _set_shape(self, shape)
        _set_secret(self, secret)

    __setattr__ = __delattr__ = __setitem__ = __delitem__ = refuse_change

    def _value(self, wire_name: str) -> Any:
        """A field may still be encoded, and is then decoded when it is first read."""
        value = self._fields.get(wire_name)
        if type(value) is _RAW:
            value = self._fields[wire_name] = decode_value(value)
        if value is None and self._shape.is_cut:
            self._shape.require([wire_name])
        return value

    def _whole(self) -> dict[str, Any]:
        opened = self._opened()
        return {name: opened._value(name) for name in opened._fields}

    def _opened(self) -> Record:
        """The same part of the object, with its fields at hand."""
        return self._fields.find()._opened() if type(self._fields) is Place else self

    def _keep(self, name: str, read: Callable[[Any, str], Any], key: str) -> Any:
        """Read a field of the record at its place, and if the object is kept, remember it under the name."""
        above = self._fields
        value = read(above.find(), key)
        if above.account is not None:
            # The names of attributes are shared, but those of items are made for each record.
            sizes = [_KEPT_NAME_BYTES + (getsizeof(name) if read is getitem else 0)]
            value = _kept(value, Place(above, above.account, read, key), sizes)
            if callable(value):
                sizes.append(2 * _KEPT_RECORD_BYTES)
                self._give_method(name, value)
            object.__setattr__(self, name, value)  # which, unlike a use of __dict__, makes no dict
            above.account.charge(sum(sizes))
        return value

    def __getattr__(self, name: str) -> Any:
        shape, fields = self._shape, self._fields
        if type(fields) is Place:
            return self._keep(name, getattr, name)
        if shape is UNKNOWN and name in fields:
            wire_name, inner, field = name, UNKNOWN, None
        elif name.startswith("__"):
            raise AttributeError(name)
        elif field := shape.by_attribute.get(name) or shape.field(name):
            wire_name, inner = self._key_of(field), field.shape
        elif key := find_key(fields, name):
            wire_name, inner = key, shape.inside(key)
        else:
            return self._absent(name)
        value = fields.get(wire_name)
        if value is None or type(value) is _RAW:
            value = self._value(wire_name)
        if type(value) is not str or inner.form is _TIME:
            value = view(value, inner, self._secret, times=field is not None)
            if name in METHODS:
                value = self._with_method(name, value)
        self.__dict__[name] = value
        return value

    def _key_of(self, field: Field) -> str:
        if not field.is_guess or field.wire_name in self._fields:
            return field.wire_name
        return next((key for key in self._fields if self._shape.field(key) is field), field.wire_name)

    def _with_method(self, name: str, value: Any) -> Any:
        if isinstance(value, Record):
            arguments: tuple[Any, ...] = value._fields, value._shape, value._secret
        elif type(value) in (FrozenList, FrozenMap):
            arguments = (value,)
        else:
            return value
        cls: type = type(value)
        return self._give_method(name, callable_subclass(cls)(*arguments))

    def _give_method(self, name: str, value: Any) -> Any:
        # Of a twin, or the value and this record would refer to each other.
        vars(value).update(_method=METHODS[name], _record=Record(self._fields, self._shape, self._secret))
        return value

    def _absent(self, name: str) -> Any:
        if name in METHODS:
            return self._give_method(name, callable_subclass(AbsentField)())
        if self._shape.name:
            advice = did_you_mean(name, self._shape.by_attribute)
            raise AttributeError(f"{self._shape.name} has no field {quoted(name)}.{advice}")
        if name.startswith("_"):
            raise AttributeError(name)  # debuggers and notebooks probe for hooks such as _repr_html_
        self._shape.require([name])
        return None

    def __getitem__(self, wire_name: str) -> Any:
        if not isinstance(wire_name, str):
            raise TypeError(f"Fields are read by name, not by {type(wire_name).__name__}.")
        name, known = f"[{wire_name}", self.__dict__  # it is remembered beside the attributes
        if name in known:
            return known[name]
        if type(fields := self._fields) is Place:
            return self._keep(name, getitem, wire_name)
        field = self._shape.field(wire_name)
        if field and field.wire_name != wire_name and not field.is_guess and wire_name not in fields:
            raise KeyError(f"{wire_name} is spelt {field.wire_name} on the wire")
        shape = field.shape if field else self._shape.inside(wire_name)
        return known.setdefault(name, view(self._value(wire_name), shape, self._secret))

    def __contains__(self, wire_name: object) -> bool:
        if wire_name in self._fields:
            return True
        self._shape.require([str(wire_name)])
        return False

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)  # type: ignore[no-any-return]

    def __len__(self) -> int:
        return len(self._fields)

    def __bool__(self) -> bool:
        # As with the models, where `emptyDir: {}` is something. Custom resources read more like dicts.
        return (bool(self._shape.name) and self._fields is not NO_STATUS) or bool(self._fields)

    def __dir__(self) -> list[str]:
        return [*(self._shape.by_attribute if self._shape.name else self._fields), *COPY_METHODS]

    def __eq__(self, other: object) -> bool:
        return self._whole() == (other._whole() if isinstance(other, Record) else other)

    def __hash__(self) -> int:
        return hash(frozenset(self._fields))

    def __reduce__(self) -> tuple[Any, ...]:
        shape = self._shape
        schema = shape.declared or shape.table_name
        return load_record, (self._whole(), shape.model_name, self._secret, schema)

    def __repr__(self) -> str:
        return repr(SecretMap(dict.fromkeys(self)) if self._secret else self._whole())

    def to_dict(self) -> dict[str, Any]:
        """Return a mutable copy as a dict, with the JSON field names."""
        return dict(decode_value(self.to_json()))

    def to_json(self) -> bytes:
        """Return it as JSON in UTF-8."""
        return as_utf8(msgspec.json.encode(self._opened()._fields))

    @overload
    def to_model(self, cls: None = None) -> Any: ...
    @overload
    def to_model(self, cls: type[Model]) -> Model: ...
    def to_model(self, cls: type[Any] | None = None) -> Any:
        """Return a mutable copy as the official model, or as your pydantic, dataclass or msgspec type."""
        return convert(self.to_dict(), cls or model_named(self._shape.model_name), "this part of an object")


# Past the __setattr__ that refuses everyone, and in half the time of object.__setattr__.
_set_fields, _set_shape, _set_secret = (
    vars(Record)[slot].__set__ for slot in ("_fields", "_shape", "_secret")
)


class _Attribute:
    """Reads a known field for the first time. Python calls `__getattr__` only after making an exception."""

    def __init__(self, field: Field) -> None:
        self.name, self.wire_name, self.shape, _ = field

    def __get__(self, record: Record | None, owner: object = None) -> Any:
        if record is None:
            return self
        if type(fields := record._fields) is Place:
            return record._keep(self.name, getattr, self.name)
        if type(value := fields.get(self.wire_name)) is _RAW:
            value = fields[self.wire_name] = decode_value(value)
        if type(value) not in _AS_THEY_ARE or self.shape.form is _TIME:
            value = view(value, self.shape, record._secret, times=True)
        record.__dict__[self.name] = value
        return value


def class_for(shape: Shape) -> type[Record]:
    """The instances of a class share one table of names, which halves their size and the time of a scan."""
    if shape.declared or shape.is_cut:
        return shape.declared or Record
    fields = (field for name, field in shape.by_attribute.items() if not (field.is_guess or name in METHODS))
    body = {field.attribute: _Attribute(field) for field in fields}
    shape.record_class = cls = type("Record", (Record,), {"__slots__": (), **body})
    return cls


def load_record(fields: dict[str, Any], type_name: str, secret: bool, schema: Any = "") -> Any:
    """Makes a part of an object from its pickle. `schema` is a built-in type's name, or a declared class."""
    shape = shape_of(type_name, schema) if isinstance(schema, str) else schema._declared()
    return view(fields, shape, secret)


def view(value: Any, shape: Shape, secret: bool, *, times: bool = False) -> Any:
    """`value` as users see it. With `times`, timestamps are datetimes, as in the official models."""
    form = shape.form
    if type(value) is dict and form is not _MAP:
        return (shape.record_class or class_for(shape))(value, shape, secret)
    if isinstance(value, str):
        return _timestamp(value) if times and form is _TIME else value
    if value is None and shape.is_optional:
        return None
    if form is _MAP and (value is None or isinstance(value, dict)):
        items = dict(value or ())
        for key, item in items.items():
            if type(item) is not str or shape.item.form is _TIME:
                items[key] = view(item, shape.inside(key), secret, times=times)
        if shape.is_cut:
            return CutMap(items, shape, secret)
        if shape is SERVICE_SELECTOR and not items:
            return NoSelector()
        return SecretMap(items) if secret else FrozenMap(items)
    if isinstance(value, list) or (value is None and form is _LIST):
        return FrozenList([view(item, shape.item, secret, times=times) for item in value or ()])
    return value


def _kept(value: Any, place: Place, sizes: list[int]) -> Any:
    """A copy of a view, whose records hold nothing until it is read. What it takes is added to `sizes`."""
    if isinstance(value, Record):
        sizes.append(_KEPT_RECORD_BYTES)
        return type(value)(place if value._fields else value._fields, value._shape, value._secret)
    sizes.append(getsizeof(value))
    if not (value and isinstance(value, (list, dict))):
        return value
    pairs: Any = enumerate(value) if isinstance(value, list) else value.items()
    items = {key: _kept(item, Place(place, place.account, getitem, key), sizes) for key, item in pairs}
    if isinstance(value, list):
        return type(value)(items.values())
    sizes += map(getsizeof, value)
    return CutMap(items, value._shape, value._secret) if type(value) is CutMap else type(value)(items)


def _timestamp(text: str) -> datetime | str:
    try:
        return datetime.fromisoformat(text.upper())  # RFC 3339 allows a t and a z
    except ValueError:
        return text
