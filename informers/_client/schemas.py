"""The schemas of custom kinds, from the server's OpenAPI. Every user may read that, unlike a CRD."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable, Iterator
from urllib.parse import quote

import msgspec

from informers._base.errors import FieldCutError, InformerError, SelectorError, is_forbidden
from informers._base.text import quoted
from informers._client.kinds import Kind
from informers._client.resolver import Resolver
from informers._client.resource_type import version_path
from informers._client.responses import JSON, RequestInfo
from informers._client.transport import Transport
from informers._objects.paths import Path, PathError
from informers._objects.resource import Resource
from informers._objects.schema import UNKNOWN, Field, Form, Shape, built_in_shape, is_built_in
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.runtime import Runtime
from informers._schema.model import Object, Schema, custom

_PATHS_REMEMBERED = 1000
_ASK_AGAIN_AFTER = 60.0


class _Head(msgspec.Struct):
    properties: dict[str, msgspec.Raw] = {}
    kinds: list[dict[str, str]] = msgspec.field(default=[], name="x-kubernetes-group-version-kind")


class _Components(msgspec.Struct):
    schemas: dict[str, msgspec.Raw] = {}


class _Document(msgspec.Struct):
    components: _Components


class Published:
    """The schemas of one API version, which are decoded only when they are asked for."""

    def __init__(self, runtime: Runtime, transport: Transport, api_version: str, token: CancelToken) -> None:
        path, timeout = quote(f"/openapi/v3{version_path(api_version)}"), runtime.timings.first_read_timeout
        request_info = RequestInfo(runtime, "read", f"the schema of {api_version}")
        with transport.request(path, {}, accept=JSON, timeout=timeout, token=token) as response:
            body = request_info.body(response)
        with request_info.decoding():
            texts = msgspec.json.decode(body, type=_Document).components.schemas
            self._heads = {
                name: (msgspec.json.decode(each, type=_Head), each) for name, each in texts.items()
            }

    def of_kind(self, kind: str) -> Object | None:
        for head, text in self._heads.values():
            if any(each.get("kind") == kind for each in head.kinds):
                # `Schema` would look a reference up among the built-in types. Renamed, it allows anything.
                return msgspec.json.decode(bytes(text).replace(b'"$ref":', b'"x-ref":'), type=Object)
        return None

    def lacks(self, type_name: str, field: str, or_is_alpha: bool) -> bool:
        """Whether this release of a built-in type, such as core.v1.Container, is without the field."""
        ending = type_name[type_name.index(".") :]
        heads = (head for name, (head, _) in self._heads.items() if name.endswith(ending))
        found = [head.properties.get(field) for head in heads]
        return bool(found) and all(not each or (or_is_alpha and b" alpha" in bytes(each)) for each in found)


class PublishedSchemas:
    """What a factory asks of those schemas. One that cannot be had in a few seconds is done without."""

    def __init__(self, runtime: Runtime, transport: Transport, resolver: Resolver) -> None:
        self._runtime, self._transport, self._resolver = runtime, transport, resolver
        self._accepted: dict[tuple[Kind, str, bool], Deadline] = {}

    def require_paths(
        self, kind: Kind, paths: Iterable[str], examples: Iterable[Resource] = (), *, of_parts: bool = False
    ) -> None:
        """Refuse a path that no object of a custom kind can have, as the models do for built-in kinds.

        It asks the server once for a path, and not at all if one of the examples has a value there.
        """
        for text in () if kind.unresolved or is_built_in(kind.type.group) else paths:
            if not (accepted := self._accepted.get(key := (kind, text, of_parts))) or accepted.passed:
                path = Path(text, to_any_part=True)
                is_known = any(_has(each, path) for each in examples) or self._ask(kind, text, of_parts)
                if len(self._accepted) >= _PATHS_REMEMBERED:
                    self._accepted = {}
                self._accepted[key] = self._runtime.deadline(None if is_known else _ASK_AGAIN_AFTER)

    def current(self, api_version: str, kind: str) -> Published | None:
        return next((each for each in self._attempts(api_version) if each.of_kind(kind)), None)

    def _ask(self, kind: Kind, text: str, of_parts: bool) -> bool:
        """False where there is no schema to be had."""
        name, problem = kind.name or kind.type.kind, None
        with contextlib.suppress(InformerError):
            in_full = f"{kind.type.plural}.{kind.type.version}.{kind.type.group}"
            deadline = self._runtime.deadline(self._runtime.timings.schema)
            name = name or self._resolver.resolve(in_full, deadline).name
        attempts = self._attempts(kind.type.api_version) if name else ()
        for schema in filter(None, (each.of_kind(name) for each in attempts)):
            try:
                return bool(Path(text, _shape_of(custom(schema)), to_any_part=of_parts))
            except PathError as error:
                problem = str(error)
        if problem:
            raise SelectorError(f"The schema of {kind.type} rules out the path {quoted(text)}: {problem}")
        return False

    def _attempts(self, api_version: str) -> Iterator[Published]:
        """The schemas, again and again for as long as a change of a CRD might take to show in them."""
        runtime, timings = self._runtime, self._runtime.timings
        settled = runtime.deadline(timings.schema_lag)
        with contextlib.suppress(InformerError), runtime.call(runtime.deadline(timings.schema)) as token:
            while True:
                try:
                    yield Published(runtime, self._transport, api_version, token)
                except InformerError as error:
                    if is_forbidden(error):
                        return
                if settled.passed:
                    return
                token.sleep(timings.schema_lag / 4)


def _has(resource: Resource, path: Path) -> bool:
    with contextlib.suppress(FieldCutError):
        return any(not isinstance(value, dict) for value in path.values(resource))
    return False


class _Properties(Shape):
    def __init__(self, form: Form, schema: Schema) -> None:
        super().__init__(form)
        self._schema = schema

    def find_fields(self) -> Iterator[Field]:
        return (Field(name, name, _shape_of(node)) for name, node in self._schema.properties.items())


def _shape_of(schema: Schema) -> Shape:
    if schema.name:
        return built_in_shape(schema.name)
    if inner := schema.items or schema.values:
        return Shape(Form.LIST if schema.items else Form.MAP, _shape_of(inner))
    if schema.type != "object":
        return Shape(Form.TEXT) if schema.type else UNKNOWN
    # A path is split at its dots, so a name with one in it would look like a mistake.
    own = schema.source.get("properties")
    is_open = schema.keeps_unknown or not own or any("." in name for name in own)
    return _Properties(Form.UNKNOWN if is_open else Form.RECORD, schema)
