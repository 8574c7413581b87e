"""YAML and JSON as kubectl reads them, with errors that quote nothing from the file."""

from __future__ import annotations

import json
import re
from typing import Any

import yaml

from informers._base.errors import ConfigError
from informers._base.text import printable


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    """The C parser takes tabs where kubectl does."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[str, Any]:
        """Keys are text in JSON."""
        self.flatten_mapping(node)
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != f"{_TAG}str":
                read = self.construct_object(key)
                key.tag, key.value = f"{_TAG}str", read if isinstance(read, str) else json.dumps(read)
                del self.constructed_objects[key]
        mapping: dict[str, Any] = super().construct_mapping(node, deep)
        return mapping


# PyYAML and Go disagree about some plain values. To Kubernetes, dates, 12:30 and a bare = are strings,
# y and n are booleans, and 0o644 and 1e3 are numbers.
_TAG = "tag:yaml.org,2002:"
for _name in ("timestamp", "value"):
    _Loader.add_constructor(_TAG + _name, lambda loader, node: node.value)
_Loader.add_implicit_resolver(f"{_TAG}bool", re.compile("[yYnN]$"), list("yYnN"))
_Loader.add_implicit_resolver(f"{_TAG}int", re.compile("[-+]?0o[0-7]+$"), list("-+0"))
_Loader.add_implicit_resolver(
    f"{_TAG}float", re.compile(r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?$"), list("-+.0123456789")
)
_Loader.bool_values = _Loader.bool_values | {"y": True, "n": False}
for _name, _read in (("int", _Loader.construct_yaml_int), ("float", _Loader.construct_yaml_float)):
    _Loader.add_constructor(
        _TAG + _name, lambda loader, node, read=_read: node.value if ":" in node.value else read(loader, node)
    )


def documents_in(content: bytes, source: str) -> list[Any]:
    try:
        try:
            return [json.loads(content)]  # YAML would refuse JSON that is indented with tabs
        except ValueError:
            return list(yaml.load_all(content, _Loader))
    except yaml.MarkedYAMLError as error:
        line = f" on line {error.problem_mark.line + 1}" if error.problem_mark else ""
        # Quoted text of more than a character or an escape is from the file, and may be a secret.
        problem = f"bad YAML{line}: " + re.sub(r"""(['"])[^'"]{3,}\1""", "...", error.problem or "")
    except (yaml.YAMLError, ValueError, TypeError, RecursionError):
        problem = "it is not YAML text in UTF-8 or UTF-16"
    raise ConfigError(f"Cannot use {source}: {printable(problem)}.")
