"""One endpoint, for the converters of one or more kinds."""

from __future__ import annotations

from informers._base.arguments import whole_number
from informers._base.errors import ConfigError
from informers._conversion.answering import Answerer
from informers._conversion.converter import Converter
from informers._conversion.serving import MAX_BODY_BYTES, Gateway, Serving


class Webhook(Serving):
    """Hands each object to the converter for its group and kind."""

    def __init__(self, *converters: Converter, max_body_bytes: int = MAX_BODY_BYTES) -> None:
        if not converters or not all(isinstance(converter, Converter) for converter in converters):
            raise ConfigError("A Webhook takes one or more Converters, each as an argument of its own.")
        whole_number(max_body_bytes, "max_body_bytes")
        by_kind = {(each.group, each.kind): each.convert for each in converters}
        for each in converters:
            if by_kind[each.group, each.kind] != each.convert:
                raise ConfigError(f"There are two converters for {each.kind}.{each.group}.")
        self._gateway = Gateway(Answerer(by_kind), max_body_bytes)
