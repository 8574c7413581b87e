"""Credentials, and when to fetch them again."""

from __future__ import annotations

import base64
import re
import threading
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from informers._base.errors import ConfigError
from informers._runtime.cancel import CancelToken

# A server that rejects everything must not make every informer's every retry run a login program.
_RENEWAL_PAUSE = 5.0
# Those who queued up behind a failing login get its error instead of running it again.
_FAILURE_MEMORY = 1.0
# Long enough for a request to arrive before its token expires.
_EXPIRY_MARGIN = 10.0
# Plugins hand out their cached token until its last moment. Asking for it again at once gains nothing.
_SHORTEST_LIFETIME = 1.0


@dataclass(frozen=True, repr=False)
class Credential:
    """Headers and a client certificate for one request."""

    headers: tuple[tuple[str, str], ...] = ()
    certificate: bytes | None = None
    key: bytes | None = None
    lifetime: float = field(default=0.0, compare=False)
    """For how many seconds it may be used without asking its source again."""


CredentialSource: TypeAlias = Callable[[CancelToken, bool], Credential]
"""A kubeconfig's user, an ApiClient or a service account. It is told if the last credential got a 401."""


def clean_headers(headers: Iterable[tuple[str, str]]) -> tuple[tuple[str, str], ...]:
    """Refuse what HTTP cannot carry, before a library quotes it in an error."""
    cleaned = tuple((name, value.strip()) for name, value in headers)
    for name, value in cleaned:
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII):
            raise ConfigError("A header's name is empty, or has a space, a colon or the like in it.")
        if re.search(r"[\x00-\x1f\x7f]", value):
            raise ConfigError(f"The value for the {name} header has a line break or control character in it.")
    return cleaned


class RotatingFile:
    """A file that is read for every request. While it is missing or empty, its last content stands."""

    def __init__(self, path: str | Path, what: str) -> None:
        self._path = Path(path).absolute()
        self._what = what
        self._content = b""

    def __call__(self) -> bytes:
        problem = "it is empty"
        try:
            self._content = self._path.read_bytes().strip() or self._content
        except OSError as error:
            problem = error.strerror or type(error).__name__
        if not self._content:
            raise ConfigError(f"Cannot read the {self._what} {self._path}: {problem}.")
        return self._content


def bearer(token: bytes) -> tuple[str, str]:
    return "Authorization", "Bearer " + token.decode("utf-8-sig", "replace").strip()


def basic(login: bytes, header: str = "Authorization") -> tuple[str, str]:
    return header, "Basic " + base64.b64encode(login).decode()


def lifetime_until(expiry: float) -> float:
    left = expiry - time.time()
    return max(left - _EXPIRY_MARGIN, left / 2, _SHORTEST_LIFETIME)


class CredentialCache:
    """One credential for all of a factory's requests, fetched by one thread at a time."""

    def __init__(self, source: CredentialSource) -> None:
        self._source = source
        self._lock = threading.Lock()
        self._credential = Credential()
        self._expires = 0.0
        self._failure: str | None = None
        self._next_renewal = 0.0

    def current(self, cancel_token: CancelToken) -> Credential:
        with cancel_token.holding(self._lock):
            # Wall time, which goes on while a laptop sleeps, as a token's age does.
            if time.time() >= self._expires:
                self._fetch(cancel_token, rejected=False)
            return self._outcome()

    def instead_of(self, rejected: Credential, cancel_token: CancelToken) -> Credential:
        """Another credential if there is one to be had, or else the same."""
        with cancel_token.holding(self._lock):
            if self._credential == rejected and time.monotonic() >= self._next_renewal:
                self._fetch(cancel_token, rejected=True)
                self._next_renewal = time.monotonic() + _RENEWAL_PAUSE
            return self._outcome()

    def _fetch(self, cancel_token: CancelToken, *, rejected: bool) -> None:
        try:
            self._credential, self._failure = self._source(cancel_token, rejected), None
            self._expires = time.time() + self._credential.lifetime if self._credential.lifetime else 0.0
        except ConfigError as error:
            self._failure, self._expires = str(error), time.time() + _FAILURE_MEMORY

    def _outcome(self) -> Credential:
        if self._failure is not None:
            raise ConfigError(self._failure)
        return self._credential
