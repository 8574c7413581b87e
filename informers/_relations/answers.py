"""What all relations share: the object that is asked about, and answers that may be partial."""

from __future__ import annotations

from typing import Any

from informers._base.errors import ConfigError, PartialResultError
from informers._base.text import printable
from informers._base.time import SYNC_TIMEOUT, SyncTimeout
from informers._cache.lookups import Lookups
from informers._manifests.references import part_of
from informers._objects.plain import to_plain
from informers._objects.resource import Resource
from informers._runtime import pausing


def subject_of(given: object) -> Resource:
    """Of a dict or model only the metadata is kept. The items of the official client's lists have no kind."""
    if isinstance(given, Resource):
        return given._untyped()
    if (metadata := part_of(given, "metadata")) is None:
        raise ConfigError(f"A relation is of one object, with its metadata, not of a {type(given).__name__}.")
    api_version = part_of(given, "apiVersion", "api_version") or "v1"
    wire = {"apiVersion": api_version, "kind": part_of(given, "kind") or "Object"}
    fields = {name: value for name, value in to_plain(metadata).items() if value is not None}
    return Resource.from_dict({**wire, "metadata": fields})


def synced_for(cache: Lookups, subject: Resource, timeout: SyncTimeout) -> str | None:
    """Block until the cache can answer for the subject's namespace, and return that, if both have one."""
    namespace = subject._identity.namespace if cache.scope.namespaced else None
    namespace = cache.scope.select(namespace=namespace or None).namespace
    pausing.run(lambda wake: cache.synced(wake, namespace, timeout))
    return namespace


def indexed(
    cache: Lookups, index: str, value: str | None, namespace: str | None, errors: list[BaseException]
) -> list[Any]:
    """The objects with the value, or without one the values, as far as they are known."""
    try:
        return pausing.run(lambda wake: cache.indexed(wake, index, value, namespace, SYNC_TIMEOUT))
    except PartialResultError as error:
        errors.append(error)
        return list(error.partial)


def whole(found: list[Any], errors: list[BaseException], what: str) -> list[Any]:
    if errors:
        message = f"{printable(what)} are not all known. {errors[0]}"
        raise PartialResultError(message, partial=found, errors=errors) from errors[0]
    return found
