"""Turning responses into values or errors."""

from __future__ import annotations

import contextlib
import email.utils
import time
from collections.abc import Container, Iterator
from dataclasses import dataclass

import msgspec

from informers._base.errors import ApiError, TransportError, drop_traceback
from informers._base.text import on_cluster
from informers._client.body import Body
from informers._client.transport import Response
from informers._runtime.runtime import Runtime

JSON = "application/json"
MAX_ERROR_BYTES = 64 * 1024
# A gateway that asks for hours would otherwise leave the cache stale for hours.
_LONGEST_RETRY_AFTER = 300.0


class InvalidResponse(TransportError):
    """A response came, and cannot be understood."""


class LimitExceeded(InvalidResponse):
    """A response is too large or too slow, and would be again."""


class _Details(msgspec.Struct, rename="camel"):
    retry_after_seconds: float | None = None


class _Status(msgspec.Struct):
    message: str | None = None
    reason: str | None = None
    code: int | None = None
    details: _Details | None = None


@dataclass(frozen=True)
class RequestInfo:
    """The verb and resource of a request. It reads the response, and names them in any error."""

    runtime: Runtime
    verb: str
    resource: str
    namespace: str | None = None

    def check(self, response: Response) -> None:
        if response.status != 200:
            body, deadline = b"", self.runtime.deadline(self.runtime.timings.error_body)
            response.set_timeout(deadline.timeout)
            with contextlib.suppress(TransportError):  # the status matters more than a body that broke off
                body = bytes(response.read(MAX_ERROR_BYTES, deadline)[:MAX_ERROR_BYTES])
            raise self.api_error(body, response)

    def api_error(self, body: bytes, response: Response | None = None) -> ApiError:
        """From an HTTP error or, without `response`, from a watch's ERROR event."""
        try:
            status = msgspec.json.decode(body, type=_Status)
        except (msgspec.DecodeError, ValueError, RecursionError):
            status = _Status()
        delay = _retry_after(response.headers.get("Retry-After", "")) if response else None
        delay = delay or (status.details.retry_after_seconds if status.details else None)
        text = " ".join(body[:300].decode(errors="replace").split())
        return ApiError(
            (status.message or text or "no details")[:MAX_ERROR_BYTES],
            status=response.status if response else status.code or 500,
            reason=status.reason or (response.reason if response else ""),
            verb=self.verb,
            resource=self.resource,
            namespace=self.namespace,
            retry_after=min(delay, _LONGEST_RETRY_AFTER) if delay and delay > 0 else None,
            cluster=self.runtime.cluster,
        )

    def body(
        self, response: Response, successes: Container[int] = (200,), into: Body | None = None
    ) -> memoryview:
        if response.status not in successes:
            self.check(response)
        if "html" in response.headers.get("Content-Type", ""):
            raise self.invalid_response("it is a web page. Is a login page or another service in the way?")
        deadline = self.runtime.deadline(self.runtime.timings.whole_list)
        limit = self.runtime.limits.response_bytes
        body = response.read(limit, deadline, into)
        if deadline.passed:
            raise self.limit_exceeded(
                f"it was still coming after {deadline.timeout:g} s. Set a smaller page_size."
            )
        if len(body) > limit:
            raise self.limit_exceeded(f"it is over {limit:,} bytes. Set a smaller page_size.")
        return body

    def limit_exceeded(self, problem: str) -> LimitExceeded:
        return LimitExceeded(*self.invalid_response(problem).args)

    def invalid_response(self, problem: str) -> InvalidResponse:
        request = f"{self.verb} {self.resource}{on_cluster(self.runtime.cluster)}"
        return InvalidResponse(f"Cannot use the reply to {request}: {problem}")

    @contextlib.contextmanager
    def decoding(self) -> Iterator[None]:
        try:
            yield
        except RecursionError as error:
            drop_traceback(error)
            raise self.invalid_response(
                "an object is nested too deeply. Leave it out with a selector."
            ) from None
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            drop_traceback(error)
            # Not chained: a UnicodeDecodeError holds the bytes, which may be a Secret's.
            raise self.invalid_response(f"it is not what the Kubernetes API sends ({error}).") from None


def _retry_after(header: str) -> float | None:
    with contextlib.suppress(ValueError):
        return float(header)
    with contextlib.suppress(ValueError, OverflowError):
        return email.utils.parsedate_to_datetime(header).timestamp() - time.time()
    return None


def is_not_found(error: BaseException | None) -> bool:
    return isinstance(error, ApiError) and error.status == 404


def is_outage(error: BaseException | None) -> bool:
    """Whether any request would have failed so, whatever it was for."""
    is_refused = isinstance(error, ApiError) and error.status in (401, 407, 429, 502, 503, 504)
    return is_refused or isinstance(error, TransportError)


def is_expired(error: BaseException | None) -> bool:
    return isinstance(error, ApiError) and error.status == 410


def is_too_new(error: BaseException | None) -> bool:
    """Whether the server has not reached the version that was asked for."""
    message = error.message.lower() if isinstance(error, ApiError) else ""
    # Servers up to 1.31 pass on etcd's own words, with status 500.
    return "too large resource version" in message or "required revision is a future revision" in message
