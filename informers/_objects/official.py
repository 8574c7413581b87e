"""What the installed `kubernetes` package knows. It is read from its files, as importing it is slow."""

from __future__ import annotations

import functools
import importlib.util
import os
import re
from pathlib import Path
from typing import Any

from informers._runtime.forks import late_import

_TABLE = re.compile(r"^    (openapi_types|attribute_map)\b.*= \{$([^}]*)", re.MULTILINE)
_ENTRY = re.compile(r"""['"](\w+)['"]: ['"](.+)['"]""")


@functools.cache
def client_files(folder: str) -> dict[str, str]:
    """Those of `api` or `models`, by their names without underscores."""
    with late_import():
        package = importlib.util.find_spec("kubernetes")  # which does not import it
    folders = [f"{root}/client/{folder}" for root in (package and package.submodule_search_locations) or ()]
    files = ((each, name) for each in filter(os.path.isdir, folders) for name in os.listdir(each))
    return {name[:-3].replace("_", ""): f"{each}/{name}" for each, name in files if name.endswith(".py")}


def model_named(name: str) -> Any:
    with late_import():
        from kubernetes.client import models

        return getattr(models, name, None)


@functools.cache
def model_fields(name: str) -> list[tuple[str, str, str]] | None:
    """The attribute, wire name and type of each field of a model. None if there is no such model."""
    files = client_files("models")
    if files and name.lower() not in files:
        return None
    source = Path(files[name.lower()]).read_text("utf-8") if files else ""
    if tables := {table: dict(_ENTRY.findall(body)) for table, body in _TABLE.findall(source)}:
        wire_names, types = tables["attribute_map"], tables["openapi_types"]
    elif model := model_named(name):  # a program that is packed into one file has no source to read
        wire_names, types = model.attribute_map, model.openapi_types
    else:
        return None
    return [(attribute, wire_name, types[attribute]) for attribute, wire_name in wire_names.items()]
