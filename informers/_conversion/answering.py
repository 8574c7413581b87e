"""From a review to its response, by the converter for each object's group and kind."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

import cachetools

from informers._base.log import log
from informers._conversion.errors import ConversionError, MalformedReviewError
from informers._conversion.review import ConversionRequest, ConversionResponse, ConversionReview, Status
from informers._conversion.rules import Object, describe
from informers._runtime.forks import global_lock

# The server asks again and again. Within this time a message is logged once, and only so many are.
_LOGGED_FOR = 120.0
_MOST_LOGGED = 20
_logging = global_lock()


Convert: TypeAlias = Callable[[Object, str], Object]
"""Gives an object in that API version."""


class Answerer:
    def __init__(self, converters: Mapping[tuple[str, str], Convert]) -> None:
        """The converters are by group and kind."""
        self._converters = converters
        self._logged: cachetools.TTLCache[str, None] = cachetools.TTLCache(_MOST_LOGGED, _LOGGED_FOR)

    def review(self, review: Mapping[str, Any]) -> dict[str, Any]:
        try:
            response = self.answer(review)
        except MalformedReviewError as error:
            self.report(str(error))
            response = ConversionResponse.invalid(Status.from_exception(error))
        return ConversionReview(response=response).to_dict()

    def answer(self, review: Mapping[str, Any]) -> ConversionResponse:
        request = ConversionRequest.from_review(ConversionReview.from_dict(review))
        try:
            converted = [
                self._converter_for(each)(each, request.desired_api_version) for each in request.objects
            ]
            return ConversionResponse.success(request, converted)
        except ConversionError as error:
            self.report(str(error), error.__cause__)
            return ConversionResponse.failure(request, Status.from_exception(error))

    def report(self, message: str, cause: BaseException | None = None) -> None:
        """The server may tell nobody for half a minute."""
        with _logging:
            if message in self._logged or len(self._logged) >= _MOST_LOGGED:
                return
            self._logged[message] = None
        # With the cause's traceback but not its own message, which may quote the object.
        stand_in = cause and ConversionError(message).with_traceback(cause.__traceback__)
        log.error("%s", message, exc_info=stand_in)

    def _converter_for(self, obj: Object) -> Convert:
        group = str(obj.get("apiVersion")).rpartition("/")[0]
        if converter := self._converters.get((group, str(obj.get("kind")))):
            return converter
        known = ", ".join(f"{kind}.{group}" for group, kind in self._converters)
        raise ConversionError(
            f"Cannot convert {describe(obj)}: this webhook has converters only for {known}."
        )
