"""Conversion webhooks for custom resources that have several versions."""

from informers._conversion.converter import Converter
from informers._conversion.errors import (
    ConversionError,
    MalformedReviewError,
    MissingRequestError,
    RoundTripError,
)
from informers._conversion.review import ConversionRequest, ConversionResponse, ConversionReview, Status
from informers._conversion.serving import AsgiApplication, WsgiApplication
from informers._conversion.webhook import Webhook

__all__ = [
    "AsgiApplication",
    "ConversionError",
    "ConversionRequest",
    "ConversionResponse",
    "ConversionReview",
    "Converter",
    "MalformedReviewError",
    "MissingRequestError",
    "RoundTripError",
    "Status",
    "Webhook",
    "WsgiApplication",
]

# Tracebacks then name the module that the errors are imported from.
for _error in (ConversionError, MalformedReviewError, MissingRequestError, RoundTripError):
    _error.__module__ = __name__
