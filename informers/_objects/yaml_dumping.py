"""Makes PyYAML write objects and their parts as plain data."""

from __future__ import annotations

from typing import Any

import yaml
from yaml.representer import Representer, SafeRepresenter

from informers._objects.frozen import FrozenList, FrozenMap
from informers._objects.resource import Resource
from informers._objects.views import Record


def register() -> None:
    # A dumper shares its representer's table, unless a program has added to it already.
    dumpers = (getattr(yaml, name, None) for name in ("Dumper", "SafeDumper", "CDumper", "CSafeDumper"))
    own_tables = [each for each in dumpers if each and "yaml_multi_representers" in vars(each)]
    for representer in (SafeRepresenter, Representer, *own_tables):
        representer.add_multi_representer(FrozenList, SafeRepresenter.represent_list)
        representer.add_multi_representer(FrozenMap, SafeRepresenter.represent_dict)
        representer.add_multi_representer(Record, _represent_copy)
        representer.add_multi_representer(Resource, _represent_copy)


def _represent_copy(representer: Any, view: Record | Resource) -> Any:
    return representer.represent_dict(
        view.to_dict(partial=True) if isinstance(view, Resource) else view.to_dict()
    )
