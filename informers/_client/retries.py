"""Which errors are transient, and retrying a single request."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TypeVar

import tenacity

from informers._base.errors import ApiError, InformerError, TransportError, is_permanent, without_frames
from informers._client.responses import LimitExceeded, is_expired, is_too_new
from informers._client.transport import ReadTimeout
from informers._runtime.cancel import CancelToken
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

    def error_of(state: tenacity.RetryCallState) -> InformerError:
        error = state.outcome.exception() if state.outcome else None
        assert isinstance(error, InformerError)
        return error

    def before_sleep(state: tenacity.RetryCallState) -> None:
        error = without_frames(error_of(state))
        if on_retry is not None:
            on_retry(error)

    too_late = tenacity.stop_never if time_limit is None else tenacity.stop_before_delay(time_limit)
    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(when),
        wait=lambda state: max(
            runtime.timings.backoff(state.attempt_number), requested_delay(error_of(state))
        ),
        stop=tenacity.stop_after_attempt(ATTEMPTS) | too_late,
        before_sleep=before_sleep,
        sleep=functools.partial(runtime.clock.sleep, token=token),
        reraise=True,
    )(request)
