"""Compiling and evaluating one CEL expression, with the libraries that Kubernetes enables for CRDs."""

from __future__ import annotations

import functools
import re
from typing import Any

from cel_expr_python import cel

from informers.testing._fake.cel.functions import DECLARATIONS, RETURN_OPTIONALS
from informers.testing._fake.errors import unsupported

_EXTENSIONS = """
extensions:
- {name: optional}
- {name: strings, version: 2}
- {name: lists}
- {name: sets}
- {name: two-var-comprehensions}
"""
_STRING = re.compile(r"""[rR]("{3}|'{3}|"|').*?\1|("{3}|'{3}|"|')(?:\\.|[^\\])*?\2|//[^\n]*""", re.DOTALL)


class CelError(ValueError):
    """An expression does not compile, or its value is an error."""


class Expression:
    def __init__(self, text: str, *, optional_old_self: bool = False) -> None:
        self._text = text
        try:
            self._program = compiled(text, ("self",))
            self.uses_old_self = False
        except CelError:
            self._program = compiled(text, ("self", "oldSelf"))
            self.uses_old_self = True
        self.result_type = self._program.return_type().name().lower()
        self._takes_optional = optional_old_self and self.uses_old_self
        if self._takes_optional:
            # The library takes no optional as input, so it gets a list of none or one.
            self._program = compiled(f"[oldSelf[?0]].map(oldSelf, {text}\n)[0]", ("self", "oldSelf"))

    def evaluate(self, value: Any, old: Any) -> Any:
        """`old` is None where there is no earlier value."""
        if self._takes_optional:
            old = [] if old is None else [old]
        return result_of(self._program, self._text, {"self": value, "oldSelf": old})


def compiled(text: str, variables: tuple[str, ...]) -> cel.Expression:
    try:
        return _environment(*variables).compile(_with_optional_results(text))
    except RuntimeError as error:
        raise CelError(_reason(error)) from None


def result_of(program: cel.Expression, text: str, variables: dict[str, Any]) -> Any:
    try:
        result = program.eval(data=variables)
        if result.type() != cel.Type.ERROR:
            return result.plain_value()
    except RuntimeError as error:
        raise unsupported(
            f"evaluating the CEL rule `{text}` on this object ({_reason(error)})",
            "Pass skip_cel_rules=True, or use ControlPlane.",
        ) from None
    raise CelError(re.sub(r'^Key not found in map : "(.*)"$', r"no such key: \1", _reason(result.value())))


def without_strings(text: str) -> str:
    """The expression with its string literals and comments blanked out, so that positions stay."""
    return _STRING.sub(lambda literal: " " * len(literal[0]), text)


@functools.cache
def _environment(*variables: str) -> cel.Env:
    return cel.NewEnv(
        config=cel.NewEnvConfigFromYaml(_EXTENSIONS),
        variables=dict.fromkeys(variables, cel.Type.DYN),
        extensions=[cel.CelExtension("kubernetes", functions=DECLARATIONS)],
    )


def _reason(error: object) -> str:
    return re.sub(r"^[A-Z_]+: | \[[A-Z_]+\]$", "", str(error).partition("\n")[0])


def _with_optional_results(text: str) -> str:
    """Our functions cannot return an optional. They return a list of none or one, which `[?0]` makes one."""
    opened, ends = [], []
    for token in re.finditer(r"(\w*)\s*\(|\)", without_strings(text)):
        if token[0] != ")":
            opened.append(token[1])
        elif opened and opened.pop() in RETURN_OPTIONALS:
            ends.append(token.end())
    return "[?0]".join(text[start:end] for start, end in zip([0, *ends], [*ends, None], strict=True))
