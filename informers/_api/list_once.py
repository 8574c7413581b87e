"""A list with no cache and no watch."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

from informers._base.arguments import require_type
from informers._base.config import VersionMatch
from informers._base.errors import ApiError, ConfigError, UnknownResourceError
from informers._base.text import quoted
from informers._cache.registry import Registry
from informers._client.collection import Collection
from informers._client.kinds import Kind
from informers._client.pager import Pager
from informers._client.resolver import ResourceTypeLike
from informers._objects.declared import declared_class
from informers._objects.resource import R
from informers._selectors.fields import FieldSelectorLike
from informers._selectors.labels import LabelSelectorLike

_Selectors = tuple[str | None, LabelSelectorLike, FieldSelectorLike]
_Version = tuple[str | None, VersionMatch | None]


class ResourceList(list[R]):
    """The result of `list_once`: a list of objects, and its resourceVersion."""

    resource_version: str

    def __init__(self, items: Iterable[R], resource_version: str) -> None:
        super().__init__(items)
        self.resource_version = resource_version


def _checked_match(version: str | None, match: VersionMatch | None) -> VersionMatch:
    if version is not None and not (isinstance(version, str) and version and version.isprintable()):
        raise ConfigError(
            f"resource_version must be a version from the server as a string, or None, not {quoted(version)}."
        )
    require_type(match, VersionMatch | None, "version_match must be VersionMatch.EXACT or .NOT_OLDER_THAN")
    if match is not None and version is None:
        raise ConfigError(
            "version_match needs a resource_version to match. For the latest state, leave both out."
        )
    if match is VersionMatch.EXACT and version == "0":
        raise ConfigError(
            "resource_version '0' means any version, so it cannot be matched exactly. Use NOT_OLDER_THAN."
        )
    return match or VersionMatch.NOT_OLDER_THAN


def list_once(
    registry: Registry, resource: ResourceTypeLike, selectors: _Selectors, at: _Version
) -> ResourceList[Any]:
    checked_match = _checked_match(*at)
    runtime, config, declared = registry.runtime, registry.config, declared_class(resource)

    def fetch(kind: Kind) -> ResourceList[Any]:
        scope = registry.scope_of(kind).narrowed(*selectors)
        if scope.namespaces:
            raise ConfigError(
                "A list has one resourceVersion, and so covers one namespace or all. Call list_once for each."
            )
        with runtime.call() as token:
            collection = Collection(runtime, registry.transport, kind, scope.selection)
            pager = Pager(
                collection, token, config.page_size, config.idle_timeout, retry_time=config.sync_timeout
            )
            listed = pager.objects(at[0], checked_match)
        return ResourceList(map(declared._typed_view, listed.items), listed.resource_version)

    kind = registry.resolve(resource, *selectors[1:])
    try:
        return fetch(kind)
    except ApiError as error:
        # Discovery is remembered, and the kind may have moved since.
        if error.status == 404 and kind.in_any_version:
            registry.resolver.forget()
            with contextlib.suppress(UnknownResourceError):
                if (moved := registry.resolve(resource, None, None)) != kind:
                    return fetch(moved)
        raise
