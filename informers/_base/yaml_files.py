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


# What looks like a date, and a bare '=', are strings to Kubernetes.
for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)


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
    except (yaml.YAMLError, ValueError, RecursionError):
        problem = "it is not YAML text in UTF-8 or UTF-16"
    raise ConfigError(f"Cannot use {source}: {printable(problem)}.")
