"""One endpoint, for the converters of one or more kinds."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from informers._base.errors import ConfigError
from informers._base.log import Throttle, log
from informers._conversion.errors import ConversionError, MalformedReviewError
from informers._conversion.review import ConversionRequest, ConversionResponse, ConversionReview, Status
from informers._conversion.rules import Object, describe
from informers._conversion.serving import Answerer, AsgiApplication, WsgiApplication

if TYPE_CHECKING:
    from informers._conversion.converter import Converter

# The server was seen to send one object a call, and etcd stores none over 1.5 MiB by default.
MAX_BODY_BYTES = 32 * 1024 * 1024


class Webhook:
    """Hands each object to the converter for its group and kind."""

    def __init__(self, *converters: Converter, max_body_bytes: int = MAX_BODY_BYTES) -> None:
        if not converters or not all(hasattr(converter, "spoke") for converter in converters):
            raise ConfigError("A Webhook takes one or more Converters, each as an argument of its own.")
        if type(max_body_bytes) is not int or max_body_bytes < 1:
            raise ConfigError(f"max_body_bytes must be a whole number from 1, not {max_body_bytes!r}.")
        self._converters: dict[tuple[str, str], Converter] = {}
        for each in converters:
            if self._converters.setdefault((each.group, each.kind), each) is not each:
                raise ConfigError(f"There are two converters for {each.kind}.{each.group}.")
        answerer = Answerer(self._answer, max_body_bytes)
        self.wsgi = WsgiApplication(answerer)
        self.asgi = AsgiApplication(answerer)
        self._throttle = Throttle()

    def review(self, review: Mapping[str, Any]) -> dict[str, Any]:
        """The reply to a ConversionReview, both in wire form. Whatever goes wrong is a Failure in it."""
        try:
            response = self._answer(review)
        except MalformedReviewError as error:
            response = ConversionResponse.invalid(Status.from_exception(error))
        return ConversionReview(response=response).to_dict()

    def _answer(self, review: Mapping[str, Any]) -> ConversionResponse:
        request = ConversionRequest.from_review(ConversionReview.from_dict(review))
        try:
            converted = [
                self._converter_for(obj).convert(obj, request.desired_api_version) for obj in request.objects
            ]
            return ConversionResponse.success(request, converted)
        except ConversionError as error:
            # The server may tell nobody for half a minute, and asks again and again.
            if self._throttle.allows():
                log.error("%s", error, exc_info=error.__cause__)
            return ConversionResponse.failure(request, Status.from_exception(error))

    def _converter_for(self, obj: Object) -> Converter:
        group = str(obj.get("apiVersion")).rpartition("/")[0]
        if converter := self._converters.get((group, str(obj.get("kind")))):
            return converter
        known = ", ".join(f"{kind}.{group}" for group, kind in self._converters)
        raise ConversionError(
            f"Cannot convert {describe(obj)}: this webhook has converters only for {known}."
        )
