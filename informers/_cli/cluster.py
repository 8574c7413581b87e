"""From the flags that the commands share to a factory and an informer."""

from __future__ import annotations

import argparse
from collections.abc import Sequence
from typing import NamedTuple

from informers import ConfigError, Informer, InformerFactory
from informers._runtime.clock import Deadline


class Target(NamedTuple):
    kind: str
    name: str | None


def connect(options: argparse.Namespace) -> InformerFactory:
    return InformerFactory(kubeconfig=options.kubeconfig, context=options.context)


def targets(words: list[str]) -> list[Target]:
    if words and all("/" in word for word in words):
        pairs = [Target(*word.split("/", 1)) for word in words]
        if all(kind and name and "/" not in name for kind, name in pairs):
            return pairs
    elif words and not any("/" in word for word in words):
        kinds = words[0].split(",")
        names: Sequence[str | None] = words[1:] or [None]
        if all(kinds):
            return [Target(kind, name) for kind in kinds for name in names]
    raise ConfigError("Name the objects: a kind, a kind and names, or kind/name for each, as in deploy/web.")


def informer_for(
    factory: InformerFactory, target: Target, options: argparse.Namespace, deadline: Deadline
) -> Informer:
    kind = factory._registry.resolver.resolve(target.kind, deadline)
    # Like kubectl, pay no heed to -n for a kind that has no namespaces.
    everywhere = options.all_namespaces or not kind.type.namespaced
    return factory.informer(
        target.kind,
        namespace=None if everywhere else options.namespace or factory._registry.default_namespace,
        label_selector=options.selector,
        field_selector={"metadata.name": target.name} if target.name else None,
    )
