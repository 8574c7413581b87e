"""The types of apiextensions.k8s.io/v1 that a conversion webhook gets and gives."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import msgspec

from informers._base.text import printable
from informers._conversion.errors import ConversionError, MalformedReviewError, MissingRequestError
from informers._conversion.rules import Object, check_all

_TYPE = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview"}
_SUCCESS, _FAILURE = "Success", "Failure"


@dataclass(frozen=True, kw_only=True)
class Status:
    """A result: a failure, unless `status` says otherwise. The server passes on only the message."""

    message: str = ""
    reason: str = ""
    status: str = _FAILURE

    def __post_init__(self) -> None:
        if not all(isinstance(value, str) for value in vars(self).values()):
            raise TypeError("A Status holds text. For an exception, use Status.from_exception(error).")

    @classmethod
    def from_exception(cls, error: BaseException) -> Self:
        """Create a failure from an exception, with its type in the message, as in `KeyError: 'size'`."""
        name = type(error).__name__
        text = str(error) if isinstance(error, ConversionError) else f"{name}: {error}".removesuffix(": ")
        return cls(message=printable(text, 2000), reason=name)

    def to_dict(self) -> dict[str, Any]:
        """Return it as a dict, with the JSON field names."""
        return {name: value for name, value in vars(self).items() if value}


@dataclass(frozen=True, kw_only=True)
class ConversionRequest:
    """The objects that the server asks to have converted."""

    uid: str
    desired_api_version: str
    objects: list[dict[str, Any]] = field(repr=False)
    """They may be of different versions."""
    _as_they_came: list[Object] = field(init=False, repr=False, compare=False)

    def __post_init__(self) -> None:
        # A response is checked against these, as its maker may have changed `objects` in place.
        heads = [{key: obj[key] for key in ("kind", "metadata") if key in obj} for obj in self.objects]
        object.__setattr__(self, "_as_they_came", copy.deepcopy(heads))

    @classmethod
    def from_review(cls, review: ConversionReview) -> ConversionRequest:
        """Return the review's request, or raise MissingRequestError."""
        if review.request is None:
            raise MissingRequestError("The ConversionReview has no request.")
        return review.request

    def to_dict(self) -> dict[str, Any]:
        """Return it as a dict, with the JSON field names."""
        return {"uid": self.uid, "desiredAPIVersion": self.desired_api_version, "objects": self.objects}


@dataclass(frozen=True, kw_only=True)
class ConversionResponse:
    """Made by `success`, `failure` or `invalid`."""

    uid: str
    result: Status
    converted_objects: list[dict[str, Any]] = field(default_factory=list, repr=False)

    @classmethod
    def success(cls, request: ConversionRequest, objects: Iterable[dict[str, Any]]) -> Self:
        """Create a successful response. Raises ConversionError for what the server would reject or undo."""
        converted = list(objects)
        check_all(request._as_they_came, converted, request.desired_api_version)
        return cls(uid=request.uid, result=Status(status=_SUCCESS), converted_objects=converted)

    @classmethod
    def failure(cls, request: ConversionRequest, status: Status) -> Self:
        """Create a failure response. The server passes the status's message on to its client."""
        return cls(uid=request.uid, result=_failed(status))

    @classmethod
    def invalid(cls, status: Status) -> Self:
        """Create a failure response for input that is malformed, and so has no uid."""
        return cls(uid="", result=_failed(status))

    def to_dict(self) -> dict[str, Any]:
        """Return it as a dict, with the JSON field names."""
        return {"uid": self.uid, "result": self.result.to_dict(), "convertedObjects": self.converted_objects}


@dataclass(frozen=True, kw_only=True)
class ConversionReview:
    """The envelope of both a request and a response."""

    request: ConversionRequest | None = None
    response: ConversionResponse | None = None

    @classmethod
    def from_dict(cls, wire: Mapping[str, Any]) -> Self:
        """Parse a review. The empty response that a server sends with its request becomes None."""
        try:
            review = msgspec.convert(wire, _Review)
        except msgspec.ValidationError as problem:
            raise MalformedReviewError(f"This is not a ConversionReview: {problem}.") from None
        if {"apiVersion": review.api_version, "kind": review.kind} != _TYPE:
            raise MalformedReviewError(
                f"This is a {printable(review.kind, 100)} of {printable(review.api_version, 100)}, not a "
                "ConversionReview of apiextensions.k8s.io/v1. The CRD needs conversionReviewVersions: [v1]."
            )
        request = review.request.read() if review.request else None
        return cls(request=request, response=review.response.read() if review.response else None)

    def to_dict(self) -> dict[str, Any]:
        """Return it as a dict, with the JSON field names."""
        parts = {"request": self.request, "response": self.response}
        return _TYPE | {name: part.to_dict() for name, part in parts.items() if part}


def _failed(status: Status) -> Status:
    if not isinstance(status, Status) or status.status == _SUCCESS:
        raise TypeError("A failure takes Status(message=...) or Status.from_exception(error).")
    return status


class _Request(msgspec.Struct):
    uid: str
    desired: str = msgspec.field(name="desiredAPIVersion")
    objects: list[Object] | None = None

    def read(self) -> ConversionRequest:
        return ConversionRequest(uid=self.uid, desired_api_version=self.desired, objects=self.objects or [])


class _Result(msgspec.Struct):
    status: str = ""
    message: str = ""
    reason: str = ""


class _Response(msgspec.Struct, rename="camel"):
    uid: str = ""
    result: _Result | None = None
    converted_objects: list[Object] | None = None

    def read(self) -> ConversionResponse | None:
        result = Status(**msgspec.structs.asdict(self.result or _Result()))
        response = ConversionResponse(
            uid=self.uid, result=result, converted_objects=self.converted_objects or []
        )
        return response if self.uid or result.status or self.converted_objects else None


class _Review(msgspec.Struct, rename="camel"):
    api_version: str
    kind: str
    request: _Request | None = None
    response: _Response | None = None
