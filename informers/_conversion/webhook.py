"""One endpoint, for the converters of one or more kinds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from informers._base.errors import ConfigError
from informers._base.numbers import whole_number
from informers._conversion.answering import Answerer
from informers._conversion.converter import Converter
from informers._conversion.serving import MAX_BODY_BYTES, AsgiApplication, Gateway, WsgiApplication


class Webhook:
    """Hands each object to the converter for its group and kind."""

    def __init__(self, *converters: Converter, max_body_bytes: int = MAX_BODY_BYTES) -> None:
        if not converters or not all(isinstance(converter, Converter) for converter in converters):
            raise ConfigError("A Webhook takes one or more Converters, each as an argument of its own.")
        whole_number(max_body_bytes, "max_body_bytes")
        self._gateway = Gateway(Answerer(converters), max_body_bytes)

    def review(self, review: Mapping[str, Any]) -> dict[str, Any]:
        """Answer a ConversionReview, as dicts. Any error becomes a Failure response."""
        return self._gateway.answerer.review(review)

    @property
    def wsgi(self) -> WsgiApplication:
        return WsgiApplication(self._gateway)

    @property
    def asgi(self) -> AsgiApplication:
        return AsgiApplication(self._gateway)
