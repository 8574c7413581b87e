"""Every exception that the library raises."""

from __future__ import annotations

import contextlib
import re
import traceback
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, NoReturn, TypeVar

from informers._base.text import on_cluster, printable

Error = TypeVar("Error", bound=BaseException)


class InformerError(Exception):
    """The base class of the library's errors."""

    def __reduce__(self) -> tuple[Any, ...]:
        # The default would call __init__ with args alone, and lose the keyword arguments.
        # A private subclass is stored as its public base.
        cls = next(each for each in type(self).__mro__ if not re.match(r"informers\b.*\._", each.__module__))
        state = {name: each for name, each in vars(self).items() if name not in ("_met", "_rows")}
        return load_error, (cls, self.args, state)


def load_error(
    error_type: type[InformerError], args: tuple[Any, ...], state: dict[str, Any]
) -> InformerError:
    """Makes an error from its pickle."""
    error = error_type.__new__(error_type)
    error.args = args
    error.__dict__.update(state)
    return error


class ConfigError(InformerError, ValueError):
    """An argument, a kubeconfig or a credential cannot be used."""


class AmbiguousNameError(ConfigError):
    """A name was given without a namespace, and several namespaces have it."""

    namespaces: list[str]

    def __init__(self, message: str, *, namespaces: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.namespaces = list(namespaces)


class FieldCutError(ConfigError):
    """A field was read that `metadata_only`, `keep`, `drop` or `transform` left out of the cache."""


class SelectorError(ConfigError):
    """A label or field selector is malformed."""


class UnknownResourceError(InformerError):
    """A resource name matches no kind on the server, or more than one."""

    _lacks_its_crd = False


class StoppedError(InformerError):
    """The informer or its factory was closed."""


class NotSyncedError(InformerError, TimeoutError):
    """The first list did not arrive in time. `__cause__` is what went wrong, if anything did."""


class BacklogError(InformerError):
    """A handler, iterator or condition fell so far behind the changes that they could not all be kept."""


class PartialResultError(InformerError):
    """Only part of an answer is known. `partial` is that part, and `errors` say why more may be missing."""

    partial: Any
    errors: list[BaseException]

    def __init__(self, message: str, *, partial: Any = None, errors: Sequence[BaseException] = ()) -> None:
        super().__init__(message)
        self.partial, self.errors = partial, list(errors)


class CursorExpiredError(InformerError):
    """The server no longer has the changes after a cursor, so some would be missed."""


class TerminalError(InformerError):
    """Raised by a reconcile function to report an error without a retry."""


class _UnmetError(InformerError):
    objects: list[Any]
    _met: Sequence[Any] = ()
    _rows: Sequence[Any] = ()
    """The report's objects that passed and its rows for the others, for the command to print."""

    def __init__(self, message: str, *, objects: Sequence[Any] = ()) -> None:
        super().__init__(message)
        self.objects = list(objects)


class WaitTimeoutError(_UnmetError, TimeoutError):
    """A wait ran out of time. `objects` is its selection as last seen."""


class ConditionFailedError(_UnmetError):
    """A wait can no longer succeed. `objects` is its selection as last seen."""


class TransportError(InformerError):
    """No usable reply came: the connection or TLS failed, or what arrived is not the Kubernetes API."""

    tls: bool
    """Whether TLS was the cause."""

    def __init__(self, message: str, *, tls: bool = False) -> None:
        super().__init__(message)
        self.tls = tls


@dataclass(eq=False, repr=False)
class ApiError(InformerError):
    """The server refused a request. `message` is the server's own text."""

    message: str
    _: KW_ONLY
    status: int
    reason: str = ""
    verb: str = ""
    resource: str = ""
    namespace: str | None = None
    retry_after: float | None = None
    cluster: str | None = None
    """The factory's name, if it has one."""

    def __post_init__(self) -> None:
        place = (f" in {self.namespace}" if self.namespace else "") + on_cluster(self.cluster)
        verdict = f"{self.status} {printable(self.reason)}".strip()
        super().__init__(f"Cannot {self.verb} {self.resource}{place}: {verdict}: {printable(self.message)}")


def is_for_the_caller(raised: Any) -> bool:
    """As a module's `__tracebackhide__`, it keeps pytest from burying a report under that module's source."""
    return isinstance(getattr(raised, "value", None), InformerError)


def is_permanent(error: InformerError) -> bool:
    """Whether a retry will fail until somebody changes credentials, rights or arguments."""
    if isinstance(error, ApiError):
        return error.status in (400, 401, 403, 404, 405, 407, 422)
    return error.tls if isinstance(error, TransportError) else isinstance(error, ConfigError)


def is_forbidden(error: BaseException | None) -> bool:
    return isinstance(error, ApiError) and error.status == 403


def without_frames(error: Error) -> Error:
    """For an error that is kept. The variables in its traceback may hold a whole list."""
    for each in (error, error.__context__, error.__cause__):
        if each is not None:
            traceback.clear_frames(each.__traceback__)
    if error.__suppress_context__:
        error.__context__ = None
    return error.with_traceback(None)


def drop_traceback(error: BaseException) -> None:
    """For an error that a `contextmanager` catches and does not raise again.

    On Python 3.12 its traceback leads to the `__exit__` that holds it. That cycle would keep the frames of
    all callers, and so a whole cache, until the next garbage collection.
    """
    traceback.clear_frames(error.__traceback__)  # urllib3's frames hold the error too
    error.__traceback__ = None


def tracebacks_to_notes(error: BaseException) -> None:
    """For a user's error that outlives the cache: its frames, and their callers', hold objects."""
    pending, seen = [error], set()
    while pending:
        if id(each := pending.pop()) in seen:
            continue
        seen.add(id(each))
        pending += [linked for linked in (each.__cause__, each.__context__) if linked is not None]
        if each.__traceback__ is not None:
            with contextlib.suppress(AttributeError, TypeError):  # it may be frozen
                frames = "".join(traceback.format_tb(each.__traceback__))
                each.add_note(f"It was raised at:\n{frames.rstrip()}")
            each.with_traceback(None)


def throw(error: BaseException) -> NoReturn:
    """`raise`, for where a function is wanted."""
    raise error
