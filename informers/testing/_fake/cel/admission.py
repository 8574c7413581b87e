"""The expressions of admission policies, and the match conditions of webhooks."""

from __future__ import annotations

import functools
import re
from typing import Any

from informers.testing._fake.cel.engine import CelError, compiled, result_of, without_strings
from informers.testing._fake.errors import unsupported

_VARIABLES = ("object", "oldObject", "request", "namespaceObject", "params", "variables")
_NOT_SIMULATED = re.compile(r"(?<![\w.])(authorizer|request\s*\.\??\s*(userInfo|options))\b")

_program = functools.lru_cache(maxsize=1024)(compiled)


class Expressions:
    def problem_with(self, text: str) -> str:
        """Empty for one that compiles, or that only a real server can judge."""
        try:
            if not _NOT_SIMULATED.search(without_strings(text)):
                _program(text, _VARIABLES)
        except CelError as error:
            return f"compilation failed: {error}. If a real server takes it, pass skip_cel_rules=True"
        return ""

    def evaluate(self, text: str, variables: dict[str, Any]) -> Any:
        """It raises ValueError where the expression's value is an error."""
        if unknown := _NOT_SIMULATED.search(without_strings(text)):
            raise unsupported(
                f"`{unknown[0]}` in the CEL expression `{text}`",
                "Use ControlPlane, or pass skip_cel_rules=True.",
            )
        return result_of(_program(text, _VARIABLES), text, dict.fromkeys(_VARIABLES) | variables)
