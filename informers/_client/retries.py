"""Which errors are transient, and retrying a single request."""

from __future__ import annotations

from collections.abc import Callable
from typing import TypeVar

from informers._base.errors import ApiError, InformerError, TransportError, is_permanent, without_frames
from informers._client.responses import LimitExceeded, is_expired, is_too_new
from informers._client.transport import ReadTimeout
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.runtime import Runtime

Value = TypeVar("Value")

ATTEMPTS = 5


def is_transient(error: BaseException) -> bool:
    """Whether the very same request may succeed a moment later."""
    if not isinstance(error, ApiError | TransportError) or isinstance(error, LimitExceeded):
        return False
    return not (is_permanent(error) or is_expired(error) or is_too_new(error))


def is_unreachable(error: BaseException) -> bool:
    if isinstance(error, ApiError):
        return error.status == 502
    return type(error) in (TransportError, ReadTimeout)


def requested_delay(error: BaseException | None) -> float:
    return (error.retry_after or 0.0) if isinstance(error, ApiError) else 0.0


def with_retries(
    request: Callable[[], Value],
    runtime: Runtime,
    token: CancelToken,
    *,
    when: Callable[[BaseException], bool] = is_transient,
    time_limit: float | None = None,
    on_retry: Callable[[InformerError], object] | None = None,
) -> Value:
    """Up to five attempts, with backoff or the delay that the server asks for. The last error is raised."""
    deadline = Deadline(time_limit)
    for attempt in range(1, ATTEMPTS):
        try:
            return request()
        except InformerError as error:
            delay = max(runtime.timings.backoff(attempt), requested_delay(error))
            if not when(error) or delay >= deadline.remaining:
                raise
            if on_retry is not None:
                on_retry(without_frames(error))
        runtime.clock.sleep(delay, token)
    return request()
