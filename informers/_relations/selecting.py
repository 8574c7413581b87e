"""`selecting`: an index of selectors, which is looked up from the side of the labels.

A selector is filed under the keys whose values it fixes, together with those values. An object's labels are
then tried against each set of keys that is in use, of which a cluster has few. So the candidates are only
those selectors that agree with it on all that they fix, however common one of its labels is.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from typing import Any

from informers._base.errors import ConfigError, SelectorError
from informers._base.time import SyncTimeout
from informers._cache.lookups import Lookups
from informers._conditions.checks import at
from informers._objects.paths import Path, PathError
from informers._objects.resource import Resource
from informers._objects.schema import shape_of_kind
from informers._relations.answers import indexed, subject_of, synced_for, whole
from informers._selectors.labels import LabelSelector, Operator, parse_labels

_PATHS = ["spec.selector", "spec.podSelector", "spec.labelSelector", "spec.endpointSelector"]
_KEYS, _VALUES = "(selectors' keys)", "(selectors' values)"


class Selectors:
    """Knows where one informer's objects have their selector."""

    def __init__(self, own: Lookups) -> None:
        self._own, self._paths = own, list[str]()

    def matching(self, given: object, timeout: SyncTimeout) -> list[Any]:
        own, subject, errors, found = self._own, subject_of(given), list[BaseException](), list[Resource]()
        namespace, labels = synced_for(own, subject, timeout), subject._identity.labels or {}
        if not self._paths:
            paths = self._find_paths()
            own.add_index(_KEYS, _entries, functools.partial(_entries, paths, False))
            own.add_index(_VALUES, _entries, functools.partial(_entries, paths, True))
            self._paths = paths
        for keys in indexed(own, _KEYS, None, namespace, []) or [""]:
            entry = repr((namespace, *((key, labels.get(key)) for key in keys.split())))
            found += indexed(own, _VALUES, entry, namespace, errors)
        found.sort(key=lambda each: each._identity.key)
        selectors = ((each, _selector(self._paths, each)) for each in found)
        matches = [each for each, its in selectors if its is not None and its.matches(labels)]
        return whole(matches, errors, f"The {own.scope.noun} that select {subject._identity.key}")

    def _find_paths(self) -> list[str]:
        """Where a schema allows any field, each object has its selector at the first of them that it has."""
        own, shape = self._own, shape_of_kind(self._own.scope.api_version, self._own.scope.kind)
        for number, text in enumerate(_PATHS):
            with contextlib.suppress(PathError, SelectorError):
                path = Path(text, shape, to_any_part=True)
                own.registry.published.require_paths(own.key.kind, [text], of_parts=True)
                own.scope.slimming.require_kept(path, shape)
                return [text] if shape.name or own.scope.slimming.cut else _PATHS[number:]
        raise ConfigError(f"{own.scope.noun} have no selector, in {', '.join(_PATHS)}.")


def _selector(paths: list[str], resource: Resource) -> LabelSelector | None:
    """A selector that is absent selects nothing, and one that is empty everything."""
    found = (at(resource._untyped(), path) for path in paths)
    return next((parse_labels(each) for each in found if each is not None), None)


def _entries(paths: list[str], with_values: bool, resource: Resource) -> list[str]:
    if (selector := _selector(paths, resource)) is None:
        return []
    listed = [each for each in selector.requirements if each.operator is Operator.IN]
    # It is filed once for each combination of values, so only one key may have several.
    fixed = [each for each in listed if len(each.values) == 1] or listed[:1]
    if not with_values:
        return [" ".join(each.key for each in fixed)]
    choices = [[(each.key, value) for value in each.values] for each in fixed]
    # Under None it is found for an object without a namespace, as a claim's selector is for volumes.
    return [*map(repr, itertools.product({resource._identity.namespace or None, None}, *choices))]
