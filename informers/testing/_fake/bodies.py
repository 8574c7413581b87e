"""From the bytes of a request to JSON values."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import msgspec

from informers._base.errors import ConfigError
from informers._manifests.yaml_files import documents_in
from informers._objects.odd_json import decode_value
from informers._schema.model import Schema
from informers.testing._fake.errors import StatusError, bad_request
from informers.testing._fake.messages import JSON, Request
from informers.testing._fake.schema.protobuf import from_protobuf
from informers.testing._plain import Object

YAML, PROTOBUF = "application/yaml", "application/vnd.kubernetes.protobuf"


def unknown_format(accepted: Sequence[str]) -> StatusError:
    message = "the body of the request was in an unknown format - accepted media types include: "
    return StatusError(415, "UnsupportedMediaType", message + ", ".join(accepted), {})


def parse(request: Request, schema: Schema) -> Any:
    try:
        if request.content_type == PROTOBUF:
            return from_protobuf(request.body, schema)
        if request.content_type.endswith("yaml"):
            first, *_ = [*documents_in(request.body, "the body"), None]
            return _encoded_again(first)
        body = decode_value(request.body)
        return _encoded_again(body) if "strategic" in request.content_type else body
    except (msgspec.MsgspecError, ConfigError, ValueError, TypeError) as error:
        raise bad_request(f"the body of the request cannot be read: {error}") from None


def _encoded_again(value: Any) -> Any:
    """A server turns YAML, and what a strategic patch gives, into JSON. Go then writes 15.0 as 15."""
    return msgspec.json.Decoder(float_hook=_number).decode(msgspec.json.encode(value))


def _number(text: str) -> float:
    number = float(text)
    return int(number) if number.is_integer() and abs(number) < 2**63 else number


def parse_object(request: Request, schema: Schema) -> Object:
    accepted = [JSON, YAML, PROTOBUF] if schema.name else [JSON, YAML]
    if (request.content_type or JSON) not in accepted:
        raise unknown_format(accepted)
    return as_object(parse(request, schema))


def as_object(body: Any) -> Object:
    if not isinstance(body, dict):
        raise bad_request("the body of the request must be an object")
    return body
