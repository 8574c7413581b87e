"""What an informer holds, and the checks on what is asked of it."""

from __future__ import annotations

import dataclasses
import re
from collections.abc import Sequence
from dataclasses import dataclass

from informers._base.errors import AmbiguousNameError, ConfigError
from informers._base.text import printable
from informers._objects.resource import Resource
from informers._objects.schema import fold
from informers._selectors.fields import (
    FieldMatcher,
    FieldSelector,
    FieldSelectorLike,
    field_matcher,
    parse_fields,
)
from informers._selectors.labels import LabelSelectorLike, parse_labels
from informers._selectors.selection import EVERYTHING, Selection

_NAMESPACE = re.compile(r"[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?")


@dataclass(frozen=True)
class Scope:
    noun: str
    api_version: str
    kind: str
    namespaced: bool
    held: Selection

    def describe(self, selection: Selection = EVERYTHING) -> str:
        whole = selection.within(self.held)
        if (self.api_version, self.kind) == ("v1", "Secret"):
            terms = (
                term._replace(value="<hidden>") if fold(term.path.lstrip(".")).startswith("data.") else term
                for term in whole.fields.terms
            )
            whole = dataclasses.replace(whole, fields=FieldSelector.of(terms))
        return whole.describe(self.noun)

    def field_matcher(self, selector: FieldSelector) -> FieldMatcher:
        return field_matcher(selector, self.api_version, self.kind)

    def select(
        self,
        *,
        name: str | None = None,
        namespace: str | None = None,
        uid: str | None = None,
        label_selector: LabelSelectorLike = None,
        field_selector: FieldSelectorLike = None,
    ) -> Selection:
        """Refuses a selection that could only ever be empty because of what the informer leaves out."""
        if name is not None:
            name, namespace = self.locate(name, namespace)
        elif namespace is not None:
            self._check_namespace(namespace)
        if uid is not None and not (isinstance(uid, str) and uid):
            raise ConfigError(f"uid must be an object's metadata.uid, not {uid!r}.")
        labels, fields = parse_labels(label_selector), parse_fields(field_selector)
        if self.held.labels and (self.held.labels & labels).is_impossible() and not labels.is_impossible():
            raise self._outside(f"objects matching {labels}")
        if fields:
            if self.held.fields.contradicts(fields):
                raise self._outside(f"objects matching {fields}")
            if self.held.namespace and fields.pinned("metadata.namespace") not in (None, self.held.namespace):
                raise self._outside(f"objects matching {fields}")
        is_narrowed = name is not None or namespace is not None or uid is not None or labels or fields
        return Selection(name, namespace, uid, labels, fields) if is_narrowed else EVERYTHING

    def locate(self, name: str, namespace: str | None) -> tuple[str, str | None]:
        """The bare name, and its namespace if that can be told."""
        if not isinstance(name, str):
            raise ConfigError(
                f"name must be a string, not {type(name).__name__}. For an object, pass its metadata.name."
            )
        given = name
        if "/" in name:
            prefix, _, name = name.partition("/")
            if namespace not in (None, prefix):
                raise ConfigError(f"{given!r} names one namespace, and namespace={namespace!r} another.")
            namespace = prefix
        if not name or "/" in name:
            raise ConfigError(f"name must be 'name' or 'namespace/name', not {given!r}.")
        if namespace is not None:
            self._check_namespace(namespace)
        if self.held.fields and self.held.fields.pinned("metadata.name") not in (None, name):
            raise self._outside(repr(name))
        return name, namespace or self.held.namespace

    def _check_namespace(self, namespace: str) -> None:
        if namespace == self.held.namespace:
            return
        if not self.namespaced:
            raise ConfigError(
                f"{self.noun} are cluster-scoped and have no namespace. Leave {namespace!r} out."
            )
        if not isinstance(namespace, str) or not _NAMESPACE.fullmatch(namespace):
            raise ConfigError(
                f"{namespace!r} is not a namespace's name, which has up to 63 lower-case letters, "
                "digits and '-'. For all namespaces, pass None."
            )
        if self.held.namespace is not None:
            raise self._outside(f"the namespace {namespace!r}")

    def _outside(self, what: str) -> ConfigError:
        return ConfigError(
            f"This informer holds only {self.describe()}, so it would never see {printable(what, 300)}. "
            "Ask the factory for one that does."
        )


def ambiguous_name(name: str, holders: Sequence[Resource]) -> AmbiguousNameError:
    namespaces = printable(", ".join(resource._identity.namespace for resource in holders[:5]))
    return AmbiguousNameError(
        f"{name!r} exists in {len(holders)} namespaces ({namespaces}{', ...' * (len(holders) > 5)}). "
        "Pass namespace=, or write 'namespace/name'."
    )
