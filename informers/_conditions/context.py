"""What a wait knows beside the object, for the ready-made conditions however deeply they are nested."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from contextvars import ContextVar
from typing import NamedTuple, Protocol

from informers._conditions.verdict import MET, Verdict
from informers._objects.identity import Identity
from informers._objects.resource import Resource


class Expectation(Protocol):
    """A `Manifest`, as conditions know it."""

    is_required: bool

    def verdict(self, resource: Resource) -> Verdict: ...


class Context(NamedTuple):
    """It is about the object that is being checked."""

    manifest: Expectation | None = None
    subject: Identity | None = None
    awaits_schema: bool = False
    """The server has been asked whether the kind has a status, and has not answered yet."""
    ignores_generation: bool = False
    declared: type[Resource] = Resource
    """The class as which the user's own functions get it."""


_NONE = Context()
_current = ContextVar("informers.conditions", default=_NONE)
current = _current.get


@contextlib.contextmanager
def using(context: Context) -> Iterator[None]:
    before = _current.set(context)
    try:
        yield
    finally:
        _current.reset(before)


def other_version(resource: Resource) -> Verdict | None:
    """Why the object is not the version that its wait is for. A user's function may ask about any object."""
    manifest, subject = current()[:2]
    if not (manifest and manifest.is_required and resource._identity is subject):
        return None
    return None if (verdict := manifest.verdict(resource)) is MET else verdict
