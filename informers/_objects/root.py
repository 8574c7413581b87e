"""The top level of an object that has been opened."""

from typing import Any

import msgspec

from informers._base.remembered import remembered
from informers._objects.kind_info import KindInfo
from informers._objects.odd_json import REFUSALS, split_record
from informers._objects.schema import Form
from informers._objects.views import NO_STATUS, Record, class_for, view

_MAP = Form.MAP
_METADATA, _SPEC, _STATUS = b'{"metadata":', b',"spec":{', b',"status":'


class _Tail(msgspec.Struct, gc=False):
    spec: Any


_decode_tail = msgspec.json.Decoder(_Tail).decode


class Root(Record):
    """The top level of an object, whose parts are decoded one by one as they are touched."""

    def __init__(self, document: bytes, kind_info: KindInfo) -> None:
        super().__init__({}, kind_info.shape, kind_info.is_secret)
        self.__dict__["_source"] = document, kind_info

    @remembered
    def _fields(self) -> dict[str, Any]:
        document, kind_info = self._source
        return {"apiVersion": kind_info.api_version, "kind": kind_info.kind, **split_record(document)}

    @remembered
    def metadata(self) -> Any:
        """Built-in kinds have it first, before their spec. Most of it is managedFields, which few read."""
        document = self._source[0]
        end = document.rfind(_SPEC) if document.startswith(_METADATA) else -1
        return self._part("metadata", document[len(_METADATA) : end] if end > 0 else self._fields["metadata"])

    @remembered
    def spec(self) -> Any:
        """If the rest of the text is an object on its own, the metadata before it need not be scanned."""
        document, shape = self._source[0], self._shape
        if (start := document.find(_SPEC)) > 0 and (shape.field("spec") or not shape.name):
            try:
                spec = _decode_tail(b"{" + document[start + 1 :]).spec
                return view(spec, shape.inside("spec"), self._secret)
            except REFUSALS:
                pass
        return super().__getattr__("spec")

    @remembered
    def status(self) -> Any:
        """It is the part most read, and servers write it last, so the rest need not even be scanned."""
        document = self._source[0]
        start = document.rfind(_STATUS + b"{") if document.endswith(b"}") else -1
        return self._part("status", document[start + len(_STATUS) : -1] if start > 0 else b"")

    def _part(self, name: str, text: bytes) -> Any:
        """The text begins or ends at the top level. So if it is one JSON value, it can only be that part."""
        if (shape := self._shape.inside(name)).form is not _MAP:
            try:
                return (shape.record_class or class_for(shape))(split_record(text), shape, self._secret)
            except (msgspec.DecodeError, ValueError, TypeError):
                pass
        return super().__getattr__(name)

    def _value(self, wire_name: str) -> Any:
        value = super()._value(wire_name)
        return NO_STATUS if value is None and wire_name == "status" else value

    def _absent(self, name: str) -> Any:
        return self["status"] if name == "status" and not self._shape.name else super()._absent(name)
