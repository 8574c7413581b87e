"""The indexes of a store: those that every store has, and those that users add."""

from __future__ import annotations

import copy
import threading
from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Any, Self, TypeAlias

from informers._base.arguments import require_plain_function
from informers._base.errors import ConfigError, FieldCutError
from informers._base.text import quoted
from informers._objects.identity import Identity
from informers._objects.paths import Path, PathError, as_text
from informers._objects.resource import R, Resource
from informers._objects.slimming import TRANSFORM_FAILED
from informers._runtime.cancel import CancelToken
from informers._selectors.fields import Term
from informers._selectors.labels import Operator
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection

IndexFunction: TypeAlias = Callable[[R], str | int | Iterable[str | int] | None]
Failures: TypeAlias = dict[str, BaseException]
"""By key, why it is not known whether an object belongs in an answer."""
Report: TypeAlias = Callable[[BaseException, object], None]

_FAILURES_KEPT = 100
indexing: set[int] = set()
"""The threads that are inside an index function."""


class ReadWhileIndexing(ConfigError):
    """A mistake in the program, so lookups raise it as it is, and not as a partial result."""


def index_function(by: Any, scope: Scope, declared: type[Resource]) -> Callable[[Resource], object]:
    """From what a caller gives: a dotted path, or a function of an object of the `declared` type."""
    if not isinstance(by, str):
        require_plain_function(by, "An index's by, if it is not a dotted path,", "obj")
        return by if declared is Resource else lambda resource: by(declared._typed_view(resource))
    try:
        return scope.path(by).values
    except PathError as problem:
        raise ConfigError(f"Cannot index by {quoted(by)}: {problem}") from None


class Index:
    """From values to the keys of the objects that have them."""

    def __init__(self) -> None:
        # Most values belong to one object, and a set of one takes 216 bytes.
        self._keys: dict[Hashable, str | set[str]] = {}

    def __getitem__(self, value: Hashable) -> Collection[str]:
        keys = self._keys.get(value, ())
        return (keys,) if isinstance(keys, str) else keys

    def values(self) -> list[Any]:
        return list(self._keys)

    def copy(self) -> Self:
        twin = copy.copy(self)
        twin._keys = {value: its if isinstance(its, str) else its.copy() for value, its in self._keys.items()}
        return twin

    def add(self, values: Iterable[Hashable], key: str) -> None:
        for value in values:
            keys = self._keys.setdefault(value, key)
            if isinstance(keys, set):
                keys.add(key)
            elif keys != key:
                self._keys[value] = {keys, key}

    def remove(self, values: Iterable[Hashable], key: str) -> None:
        for value in values:
            keys = self._keys[value]
            if isinstance(keys, set) and len(keys) > 1:
                keys.remove(key)
            else:
                del self._keys[value]


class BuiltInIndexes:
    """By name, by namespace and by each label."""

    def __init__(self, *indexes: Index) -> None:
        self._names, self._namespaces, self._labels = indexes or (Index(), Index(), Index())

    def copy(self) -> BuiltInIndexes:
        return BuiltInIndexes(self._names.copy(), self._namespaces.copy(), self._labels.copy())

    def update(self, key: str, old: Identity | None, new: Identity | None) -> None:
        if old and new and old.labels == new.labels:
            return
        for identity, edit in ((old, Index.remove), (new, Index.add)):
            if identity:
                edit(self._names, (identity.name,), key)
                edit(self._namespaces, (identity.namespace,), key)
                edit(self._labels, identity.labels.items() if identity.labels else (), key)

    def candidates(self, selection: Selection) -> list[Collection[str]] | None:
        """The fewest keys among which all matches are, in groups, or None if no index narrows it."""
        options: list[list[Collection[str]]] = []
        if selection.name is not None:
            options.append([self._names[selection.name]])
        if selection.names is not None:
            options.append([self._names[name] for name in selection.names])
        if selection.namespace is not None:
            options.append([self._namespaces[selection.namespace]])
        for requirement in selection.labels.requirements:
            if requirement.operator is Operator.IN:
                options.append([self._labels[requirement.key, value] for value in requirement.values])
        return min(options, key=lambda parts: sum(map(len, parts)), default=None)


class UserIndex(Index):
    """An index by a user's function. It is kept up until its informer's token is cancelled."""

    def __init__(self, function: Callable[[Resource], Any], report: Report, token: CancelToken) -> None:
        super().__init__()
        path = getattr(function, "__self__", None)  # `index_function` gives a method of the path
        self._path = ".".join(path.steps) if isinstance(path, Path) else None
        self.token, self._function, self._report = token, function, report
        # Kept, so that removal does not depend on the function giving the same answer twice.
        self._values: dict[str, tuple[str, ...]] = {}
        self.failures: Failures = {}

    def answers(self, term: Term) -> bool:
        """An object without the field has no entry, though a selector takes it for "", 0 or false."""
        is_exact = term.equal and term.value not in ("", "0", "false") and not self.failures
        return is_exact and term.path == self._path

    def copy(self) -> Self:
        twin = super().copy()
        twin._values, twin.failures = dict(self._values), dict(self.failures)
        return twin

    def swap(self, other: UserIndex) -> None:
        """Exchange contents with a copy."""
        self.__dict__, other.__dict__ = other.__dict__, self.__dict__

    def values_of(self, resource: Resource | None) -> tuple[str, ...] | BaseException:
        if resource is None or self.token.is_cancelled:
            return ()
        try:
            indexing.add(thread := threading.get_ident())
            result = self._function(resource)
            values = [result] if isinstance(result, str | int | float | None) else list(result)
            if odd := [value for value in values if not isinstance(value, str | int | float | None)]:
                raise TypeError(f"An index takes strings, not {type(odd[0]).__name__}.")
            return tuple(set(as_text([value for value in values if value is not None])))
        except BaseException as error:
            if isinstance(error, KeyboardInterrupt):
                raise
            # A transform that raised has been reported already.
            if not (isinstance(error, FieldCutError) and resource._kind_info.cut == TRANSFORM_FAILED):
                self._report(error, resource)
            return error
        finally:
            indexing.discard(thread)

    def put(self, key: str, values: tuple[str, ...] | BaseException) -> None:
        self.failures.pop(key, None)
        self.remove(self._values.pop(key, ()), key)
        if isinstance(values, BaseException):
            # A traceback for each of a large cache's objects would take more memory than they do.
            is_crowded = len(self.failures) >= _FAILURES_KEPT
            self.failures[key] = next(reversed(self.failures.values())) if is_crowded else values
        elif values:
            self._values[key] = values
            self.add(values, key)
