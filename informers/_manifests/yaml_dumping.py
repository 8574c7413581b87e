"""Makes PyYAML write objects and their parts as plain data."""

from __future__ import annotations

import itertools
from typing import Any

import yaml
from yaml.representer import Representer, SafeRepresenter

from informers._manifests.yaml_scalars import STANDARD_TAG, plain_value
from informers._objects.frozen import FrozenList, FrozenMap
from informers._objects.resource import Resource
from informers._objects.views import Record


def register() -> None:
    # A dumper shares its representer's table, unless a program has added to it already.
    dumpers = (getattr(yaml, name, None) for name in ("Dumper", "SafeDumper", "CDumper", "CSafeDumper"))
    own_tables = [each for each in dumpers if each and "yaml_multi_representers" in vars(each)]
    for representer in (SafeRepresenter, Representer, *own_tables):
        for cls in (FrozenList, FrozenMap, Record, Resource):
            representer.add_multi_representer(cls, _represent)


def _represent(representer: Any, view: FrozenList | FrozenMap | Record | Resource) -> Any:
    if isinstance(view, FrozenList):
        return _quoted(representer.represent_list(view))
    if isinstance(view, Resource):
        return _quoted(representer.represent_dict(view.to_dict(partial=True)))
    return _quoted(representer.represent_dict(view.to_dict() if isinstance(view, Record) else view))


def _quoted(node: yaml.Node) -> yaml.Node:
    """PyYAML leaves "08" and "y" bare, and Kubernetes reads those as a number and a boolean."""
    if isinstance(node, yaml.ScalarNode):
        if node.tag == f"{STANDARD_TAG}str" and plain_value(node.value) != node.value:
            node.style = node.style or "'"
    else:
        for child in itertools.chain(*node.value) if isinstance(node, yaml.MappingNode) else node.value:
            _quoted(child)
    return node
