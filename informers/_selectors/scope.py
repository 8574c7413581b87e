"""What an informer holds, and the checks on what is asked of it."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from informers._base.arguments import require_type
from informers._base.errors import AmbiguousNameError, ConfigError
from informers._base.names import dns_label
from informers._base.text import SURROGATE_PROBLEM, has_surrogate, on_cluster, printable, quoted, some
from informers._objects.identity import Identity, key_of
from informers._objects.paths import Path
from informers._objects.resource import Resource
from informers._objects.schema import fold, shape_of_kind
from informers._objects.slimming import WHOLE, Slimming
from informers._selectors.fields import (
    FieldMatcher,
    FieldSelector,
    FieldSelectorLike,
    field_matcher,
    parse_fields,
)
from informers._selectors.labels import LabelSelector, LabelSelectorLike, parse_labels
from informers._selectors.selection import EVERYTHING, Selection
from informers._selectors.shard import Shard, covers

NamespacesLike: TypeAlias = str | Iterable[str] | None


@dataclass(frozen=True)
class Scope:
    """The kind, namespaces, selectors, shard and slimming of an informer."""

    noun: str
    api_version: str
    kind: str
    namespaced: bool
    selection: Selection = EVERYTHING
    namespaces: tuple[str, ...] = ()
    """Where there are several, in the order of their keys. `selection` then has none."""
    shard: Shard | None = None
    slimming: Slimming = WHOLE
    namespace_selector: LabelSelector | None = None
    """Where it is set, the namespaces are those whose labels match it at the time."""
    cluster: str | None = None
    """The factory's name."""

    def narrowed(
        self,
        namespace: NamespacesLike,
        label_selector: LabelSelectorLike,
        field_selector: FieldSelectorLike,
        shard: Shard | None = None,
    ) -> Scope:
        """From a whole kind to what an informer is asked to hold of it."""
        is_several = isinstance(namespace, Iterable) and not isinstance(namespace, str | bytes)
        names: list[Any] = list(namespace or ()) if is_several else [] if namespace is None else [namespace]
        if is_several and not names:
            raise ConfigError("The list of namespaces is empty. For all namespaces, pass None.")
        for name in names:
            self._check_namespace(name)
        names = sorted(set(names), key=lambda name: key_of(name, ""))
        require_type(shard, Shard | None, "shard must be a Shard, such as Shard(0, 4)")
        if shard and shard.by == "namespace" and not self.namespaced:
            raise ConfigError(f"{self.noun} are cluster-scoped, so they can only be sharded by UID.")
        only = names[0] if len(names) == 1 else None
        selection = self.select(namespace=only, label_selector=label_selector, field_selector=field_selector)
        several = () if only else tuple(names)
        part = shard if shard and shard.count > 1 else None
        return dataclasses.replace(self, selection=selection, namespaces=several, shard=part)

    def in_namespaces_matching(self, selector: LabelSelectorLike) -> Scope:
        if not self.namespaced:
            raise ConfigError(f"{self.noun} are cluster-scoped. Leave namespace_selector out.")
        if self.namespaces or self.selection.namespace:
            raise ConfigError("Pass namespace or namespace_selector, and not both.")
        return dataclasses.replace(self, namespace_selector=parse_labels(selector))

    def in_namespaces_of(self, other: Scope) -> Scope:
        """From a whole kind to all of it that is in the same namespaces as another scope."""
        if not self.namespaced:
            return self
        scope = self.narrowed(other.namespaces or other.selection.namespace, None, None)
        return dataclasses.replace(scope, namespace_selector=other.namespace_selector)

    def part_in(self, namespace: str) -> Scope:
        selection = dataclasses.replace(self.selection, namespace=namespace)
        return dataclasses.replace(self, selection=selection, namespaces=(), namespace_selector=None)

    def holds_namespace(self, namespace: str) -> bool:
        listed = self.namespaces or (self.selection.namespace or namespace,)
        in_shard = self._may_own(Identity(namespace=namespace), "namespace")
        return namespace in listed and in_shard and not dns_label(namespace)

    def may_hold(self, identity: Identity) -> bool:
        """By as much of its name and namespace as is known."""
        is_excluded = identity.name and self._excludes_name(identity.name)
        return not is_excluded and (not identity.namespace or self.holds_namespace(identity.namespace))

    def path(self, text: str) -> Path:
        shape = shape_of_kind(self.api_version, self.kind)
        path = Path(text, shape)
        self.slimming.require_kept(path, shape)
        return path

    def describe(self, selection: Selection = EVERYTHING) -> str:
        shard = f" ({self.shard})" if self.shard else ""
        return self.shown(selection).describe(self.noun) + shard + on_cluster(self.cluster)

    def shown(self, selection: Selection = EVERYTHING) -> Selection:
        """For people to read, and so without a Secret's values."""
        whole = selection.within(self.selection)
        if (self.api_version, self.kind) == ("v1", "Secret"):
            terms = (
                term._replace(value="<hidden>") if fold(term.path.lstrip(".")).startswith("data.") else term
                for term in whole.fields.terms
            )
            whole = dataclasses.replace(whole, fields=FieldSelector.of(terms))
        if self.namespaces and not whole.namespace:
            whole = dataclasses.replace(whole, namespace=", ".join(self.namespaces))
        if self.namespace_selector is not None and not whole.namespace:
            labelled = f"namespaces labelled {self.namespace_selector or 'anything'}"
            whole = dataclasses.replace(whole, namespace=labelled)
        return whole

    def field_matcher(self, selector: FieldSelector) -> FieldMatcher:
        matcher = field_matcher(selector, self.api_version, self.kind)
        for path in matcher.paths:
            self.slimming.require_kept(path, shape_of_kind(self.api_version, self.kind))
        return matcher

    def select(
        self,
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
            raise ConfigError(f"uid must be an object's metadata.uid, not {quoted(uid)}.")
        if uid is not None and has_surrogate(uid):
            raise ConfigError(f"The uid {quoted(uid)} {SURROGATE_PROBLEM}")
        if uid is not None and not self._may_own(Identity(uid=uid), "uid"):
            raise self._outside(f"the UID {uid}")
        labels, fields = parse_labels(label_selector), parse_fields(field_selector)
        if labels and self.selection.labels.contradicts(labels):
            raise self._outside(f"objects matching {labels}")
        if fields and self._excludes_fields(fields):
            raise self._outside(f"objects matching {fields}")
        is_narrowed = name is not None or namespace is not None or uid is not None or labels or fields
        return Selection(name, namespace, uid, labels, fields) if is_narrowed else EVERYTHING

    def locate(self, name: str, namespace: str | None) -> tuple[str, str | None]:
        """The bare name, and its namespace if that can be told."""
        require_type(name, str, "name must be a string, such as an object's metadata.name")
        if has_surrogate(name):
            raise ConfigError(f"The name {quoted(name)} {SURROGATE_PROBLEM}")
        given = name
        if "/" in name:
            prefix, _, name = name.partition("/")
            if namespace not in (None, prefix):
                raise ConfigError(
                    f"{quoted(given)} names one namespace, and namespace={quoted(namespace)} another."
                )
            namespace = prefix
        if not name or "/" in name:
            raise ConfigError(f"name must be 'name' or 'namespace/name', not {quoted(given)}.")
        if namespace is not None:
            self._check_namespace(namespace)
        if self.selection.fields and self._excludes_name(name):
            raise self._outside(repr(name))
        return name, namespace or self.selection.namespace

    def _check_namespace(self, namespace: str) -> None:
        if namespace is not None and namespace == self.selection.namespace:
            return
        if not self.namespaced:
            raise ConfigError(
                f"{self.noun} are cluster-scoped and have no namespace. Leave {quoted(namespace)} out."
            )
        if not isinstance(namespace, str) or dns_label(namespace):
            raise ConfigError(
                f"{quoted(namespace)} is not a namespace's name, which has up to 63 lower-case letters, "
                "digits and '-'. For all namespaces, pass None."
            )
        if not self.holds_namespace(namespace):
            raise self._outside(f"the namespace {quoted(namespace)}")

    def _excludes_name(self, name: str) -> bool:
        return self.selection.fields.pinned("metadata.name") not in (None, name)

    def _excludes_fields(self, fields: FieldSelector) -> bool:
        pinned = fields.pinned("metadata.namespace") if self.selection.namespace or self.namespaces else None
        is_elsewhere = pinned is not None and not self.holds_namespace(pinned)
        return is_elsewhere or self.selection.fields.contradicts(fields)

    def _may_own(self, identity: Identity, known: str) -> bool:
        return self.shard is None or self.shard.by != known or covers(self.shard, identity)

    def _outside(self, what: str) -> ConfigError:
        return ConfigError(
            f"This informer holds only {self.describe()}, so it would never see {printable(what, 300)}. "
            "Use an informer that covers it."
        )


def ambiguous_name(name: str, holders: Sequence[Resource]) -> AmbiguousNameError:
    namespaces = [resource._identity.namespace for resource in holders]
    return AmbiguousNameError(
        f"{quoted(name)} exists in {len(namespaces)} namespaces ({some(namespaces, 5)}). "
        "Pass namespace=, or write 'namespace/name'.",
        namespaces=namespaces,
    )
