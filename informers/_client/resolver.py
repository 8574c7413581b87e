"""From what a user calls a kind to the kind."""

from __future__ import annotations

import dataclasses
import functools
import re
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeAlias

from informers._base.errors import (
    ConfigError,
    PartialResultError,
    StoppedError,
    UnknownResourceError,
    WaitTimeoutError,
)
from informers._base.text import did_you_mean, printable, quoted
from informers._client.discovery import Catalogue, discover
from informers._client.kinds import BUILT_IN_KINDS, Kind
from informers._client.removed import removal_of
from informers._client.resource_type import ResourceType
from informers._client.retries import with_retries
from informers._client.transport import Transport
from informers._objects.declared import DeclaredResource
from informers._objects.schema import is_built_in
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.runtime import Runtime

ResourceTypeLike: TypeAlias = str | type[Any] | ResourceType

_MODEL_NAME = re.compile(r"([A-Z][a-z]+)?(V\d+(?:(?:alpha|beta)\d+)?)([A-Z]\w*)")
_CATALOGUE_LIFETIME = 60.0
# A CRD reaches discovery a moment after it is created, and tests ask for it at once.
_DELAYS_BEFORE_LOOKING_AGAIN = (0.0, 0.1, 0.3, 0.6)
_BY_TYPE = {kind.type: kind for kind in BUILT_IN_KINDS}


def lacks_its_crd(error: UnknownResourceError) -> bool:
    """As against a kind that is ambiguous, may exist after all, or could not come from a CRD."""
    return error._lacks_its_crd


class _Query(NamedTuple):
    """A name or model class, as tests on kinds."""

    text: str
    fits: Callable[[Kind], bool]
    fits_loosely: Callable[[Kind], bool] = lambda kind: False
    """For when none fits."""
    names_version: Callable[[Kind], bool] = lambda kind: True

    def matches(self, kinds: Iterable[Kind]) -> list[Kind]:
        return [*filter(self.fits, kinds)] or [*filter(self.fits_loosely, kinds)]


@dataclasses.dataclass(eq=False, repr=False)
class Resolver:
    """Looks kinds up in the built-in table, or else in discovery, whose answer is good for a minute."""

    _runtime: Runtime
    _transport: Transport
    _retry_time: float

    def resolve_all(self, text: str, deadline: Deadline) -> list[Kind]:
        """The kind, or else the kinds of the category, such as "all"."""
        name, query = text.strip().lower(), _query_for(text)
        either = query._replace(fits=lambda kind: query.fits(kind) or name in kind.categories)
        if not any(map(query.fits, BUILT_IN_KINDS)):
            catalogue = self._discovered(either, deadline)
            kinds = catalogue.kinds
            if not either.matches(kinds):
                raise _unknown(text, catalogue, "", self._runtime.cluster)
            members = [kind for kind in kinds if name in kind.categories and kind.watchable]
            if members and not any(map(query.fits, kinds)):
                return [_BY_TYPE.get(kind.type, kind) for kind in _preferred(members).values()]
        return [self.resolve(text, deadline)]

    def resolve(
        self, resource: ResourceTypeLike, deadline: Deadline | None = None, *, advice: str = ""
    ) -> Kind:
        if isinstance(resource, ResourceType):
            watchable = not resource.verbs or "watch" in resource.verbs
            return _BY_TYPE.get(resource) or Kind(resource, "", watchable=watchable)
        query = _query_for(resource)
        if kind := _only(query.text, filter(query.fits, BUILT_IN_KINDS)):
            return kind
        catalogue = self._discovered(query, deadline)
        if kind := find_kind(resource, catalogue):
            return kind
        raise _unknown(query.text, catalogue, advice, self._runtime.cluster)

    def resolve_optional(self, resource: ResourceTypeLike) -> Kind:
        """A kind that the server does not have is given as unresolved."""
        if isinstance(resource, ResourceType) or any(map(_query_for(resource).fits, BUILT_IN_KINDS)):
            kind = self.resolve(resource)
        else:
            catalogue = self._current()
            kind = find_kind(resource, catalogue) or _unresolved(resource)
            if kind.unresolved:  # an API that did not answer may yet do so, and the informer retries that
                require_absent(resource, Catalogue(catalogue.kinds), self._runtime.cluster)
        return kind if kind in BUILT_IN_KINDS else dataclasses.replace(kind, is_optional=True)

    def preferred_types(self) -> list[ResourceType]:
        catalogue = self._current()
        types = (kind.type for kind in _preferred(catalogue.kinds).values())
        found = sorted(types, key=lambda each: (each.group, each.plural))
        if errors := catalogue.unavailable:
            server, which = self._transport.server, printable(", ".join(errors), 300)
            message = f"The kinds of {server} are incomplete, as these APIs did not answer: {which}."
            raise PartialResultError(message, partial=found, errors=[*errors.values()])
        return found

    def forget(self) -> None:
        self._runtime.discovery.last = None

    def _discovered(self, query: _Query, deadline: Deadline | None) -> Catalogue:
        runtime, began = self._runtime, self._runtime.clock.now()
        try:
            # A timeout of zero is for one check, which needs its kind.
            with runtime.call(deadline if deadline and deadline.timeout else None) as token:
                catalogue = self._discover(token, began - _CATALOGUE_LIFETIME)
                # A loose fit is not taken from memory, as the group that was meant may have come since.
                if any(map(query.fits, catalogue.kinds)):
                    return catalogue
                for delay in _DELAYS_BEFORE_LOOKING_AGAIN:
                    token.sleep(delay)
                    if query.matches((catalogue := self._discover(token, None if delay else began)).kinds):
                        break
                return catalogue
        except StoppedError:
            if deadline is None or not deadline.passed:
                raise
            unfinished = f"API discovery for {quoted(query.text)} has not finished"
            raise WaitTimeoutError(f"Timed out after {deadline.timeout:g} s: {unfinished}.") from None

    def _current(self) -> Catalogue:
        with self._runtime.call() as token:
            return self._discover(token)

    def _discover(self, token: CancelToken, began_after: float | None = None) -> Catalogue:
        runtime, fetch = self._runtime, functools.partial(discover, self._runtime, self._transport, token)
        shared = functools.partial(runtime.discovery.get, fetch, token, began_after)
        catalogue: Catalogue = with_retries(shared, runtime, token, time_limit=self._retry_time)
        return catalogue


def find_kind(resource: str | type[Any], catalogue: Catalogue) -> Kind | None:
    query = _query_for(resource)
    if (kind := _only(query.text, query.matches(catalogue.kinds))) is None:
        return None
    in_any_version = not query.names_version(kind)
    if isinstance(resource, type) and issubclass(resource, DeclaredResource):
        # If its version is the preferred one, it shares the cache of those who name none.
        in_any_version = kind == _preferred(catalogue.kinds)[str(kind.type)]
    return _BY_TYPE.get(kind.type) or dataclasses.replace(kind, in_any_version=in_any_version)


def require_absent(resource: str | type[Any], catalogue: Catalogue, cluster: str | None) -> None:
    """For a kind that was not found. It may be in an API that did not answer, or in another version."""
    text = _query_for(resource).text
    name, _, rest = text.lower().partition(".")
    if rest and _possible_groups(name, catalogue) & {rest, rest.partition(".")[2]}:
        raise _unknown(text, catalogue, "", cluster)


def _possible_groups(name: str, catalogue: Catalogue) -> set[str]:
    """Those that did not answer, and those that have a kind of this name in some version."""
    silent = {api.partition("/")[0] for api in catalogue.unavailable}
    return silent | {kind.type.group for kind in catalogue.kinds if name in kind.names}


def _unresolved(resource: str | type[Any]) -> Kind:
    text = _query_for(resource).text.strip().lower()
    name, _, group = text.partition(".")
    try:
        guess = ResourceType(group=group, version="unknown", plural=name, namespaced=True)
    except ConfigError:
        raise UnknownResourceError(
            f"{quoted(text)} cannot be the name of a kind. Write it like 'widgets.example.com'."
        ) from None
    return Kind(guess, "", unresolved=resource)


def _query_for(resource: object) -> _Query:
    if isinstance(resource, str) and resource.strip():
        text = resource.strip().lower()
        name, _, rest = text.partition(".")
        return _Query(
            resource,
            lambda kind: kind.answers_to(text),
            # As in kubectl, where storageclass.storage is enough.
            lambda kind: name in kind.names and bool(rest) and kind.type.group.startswith(rest),
            lambda kind: kind.has_version(rest),
        )
    if isinstance(resource, type) and issubclass(resource, DeclaredResource):
        kind_name, api_version = resource._kind_name, resource._api_version
        group, _, version = api_version.rpartition("/")
        return _Query(
            f"{kind_name}.{version}.{group}".rstrip("."),
            lambda kind: (kind.name, kind.type.api_version) == (kind_name, api_version),
        )
    is_model = isinstance(resource, type) and hasattr(resource, "openapi_types")
    if is_model and (parts := _MODEL_NAME.fullmatch(getattr(resource, "__name__", ""))):
        prefix, version, kind_name = (parts[1] or "").lower(), parts[2].lower(), parts[3]
        return _Query(
            parts[0],
            lambda kind: (
                (kind.name, kind.type.version) == (kind_name, version)
                and is_built_in(kind.type.group)
                and (kind.type.group or "core").startswith(prefix)
            ),
        )
    raise ConfigError(
        f"resource must be a name like 'pods', a type like kinds.Pod, a model class like V1Pod, or a "
        "ResourceType, not "
        f"{quoted(resource) if isinstance(resource, str | type) else type(resource).__name__}."
    )


def _preferred(kinds: Iterable[Kind]) -> dict[str, Kind]:
    """By "plural.group", the first of each kind's versions."""
    preferred: dict[str, Kind] = {}
    for kind in kinds:
        preferred.setdefault(str(kind.type), kind)
    return preferred


def _only(text: str, kinds: Iterable[Kind]) -> Kind | None:
    preferred = _preferred(kinds)
    if len(preferred) > 1:
        raise UnknownResourceError(
            f"{quoted(text)} is ambiguous. Use one of: {', '.join(sorted(preferred))}."
        )
    return next(iter(preferred.values()), None)


def _unknown(text: str, catalogue: Catalogue, advice: str, cluster: str | None) -> UnknownResourceError:
    lacks = f"The server{f' of {cluster}' if cluster else ''} has no resource {quoted(text)}"
    if removal := removal_of(text):
        return UnknownResourceError(f"{lacks}. {removal}")
    message = f"{lacks} that can be listed.{_suggestion(text.lower(), catalogue)}"
    if catalogue.unavailable:
        message += f" These APIs did not answer: {printable(', '.join(catalogue.unavailable), 300)}."
    groups = _possible_groups(text.lower().partition(".")[0], catalogue)
    error = UnknownResourceError(f"{message} {advice}".strip())
    group = text.partition(".")[2].partition(".")[2]
    error._lacks_its_crd = "." in group and not is_built_in(group) and group not in groups
    return error


def _suggestion(text: str, catalogue: Catalogue) -> str:
    name, is_qualified, _ = text.partition(".")
    words = {word for kind in catalogue.kinds for word in (kind.type.plural, kind.name.lower())}
    if not is_qualified:
        return did_you_mean(name, words)
    if namesakes := [kind.type for kind in catalogue.kinds if name in kind.names]:
        return did_you_mean(text, (f"{each.plural}.{each.version}.{each.group}" for each in namesakes), 0)
    return did_you_mean(text, (str(kind.type) for kind in catalogue.kinds)) or did_you_mean(name, words)
