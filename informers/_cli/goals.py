"""From the texts of `--for` to conditions."""

from __future__ import annotations

import functools
import operator
import re
from collections.abc import Callable, Sequence
from typing import Any

from informers import ConfigError, Resource, conditions
from informers._base.text import did_you_mean, quoted
from informers._conditions.by_kind import ByKind, KindPattern
from informers._conditions.condition import ready_made
from informers._conditions.fields import ANY_VALUE, equal_at, on_values
from informers._conditions.verdict import MET, State, Verdict
from informers._objects.jsonpath import compile_path
from informers.conditions import Condition

_BY_NAME = {
    "ready": conditions.ready,
    "rollout": conditions.rolled_out,
    "complete": conditions.completed,
    "create": conditions.exists,
    "applied": conditions.applied,
}
_FOR_A_KIND = re.compile(r"([\w.-]+):(.+)", re.DOTALL)
_PATH = r"""\{((?:\[\?\(.*?\)]|[^}])*+)}"""
_JSONPATH = re.compile(
    rf"""['"]?(?:{_PATH}|((?:\[\?\(.*?\)]|\[[^]]*]|[^={{}}'"[])++))['"]?(?:=(.*))?""", re.DOTALL
)


class Goals:
    """The default condition, and those for particular kinds."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.is_delete = "delete" in (text.lower() for text in texts)
        if self.is_delete and len(texts) > 1:
            raise ConfigError("--for delete cannot be combined with other conditions.")
        self._general: list[Condition] = []
        self._for_kinds: list[tuple[str, Condition]] = []
        for text in () if self.is_delete else texts:
            if parts := _FOR_A_KIND.fullmatch(text):
                self._for_kinds.append((parts[1], _condition(parts[2])))
            else:
                self._general.append(_condition(text))

    def by_kind(self, pattern_for: Callable[[str], KindPattern]) -> ByKind:
        named: dict[KindPattern, tuple[str, list[Condition]]] = {}
        for kind, condition in self._for_kinds:
            named.setdefault(pattern_for(kind), (kind, []))[1].append(condition)
        choices = [(kind, pattern, _all_of(each)) for pattern, (kind, each) in named.items()]
        return ByKind(choices, _all_of(self._general or [conditions.ready]))


def _all_of(each: Sequence[Condition]) -> Condition:
    return functools.reduce(operator.and_, each)


def _condition(text: str) -> Condition:
    word, _, rest = text.partition("=")
    if text.lower() in _BY_NAME:
        return _BY_NAME[text.lower()]
    if word.lower() == "condition" and rest:
        type_name, _, status = rest.partition("=")
        return conditions.has_condition(type_name, status or "True")
    if word.lower() == "jsonpath" and rest:
        return _jsonpath(rest)
    if text.lower() == "delete":
        raise ConfigError(
            "--for delete is for all the objects, and not for one kind. Wait for it separately."
        )
    advice = did_you_mean(word.lower(), {*_BY_NAME, "delete"})
    raise ConfigError(
        f"--for takes {', '.join(_BY_NAME)}, delete, condition=TYPE or jsonpath=..., "
        f"not {quoted(text)}.{advice}"
    )


def _jsonpath(text: str) -> Condition:
    parts = _JSONPATH.fullmatch(text)
    if parts is None or not (parts[1] or parts[2]) or (parts[3] is not None and parts[3][:1] in ("", "=")):
        raise ConfigError(
            "jsonpath takes a path and perhaps a value, as in '{.status.phase}'=Running, "
            f"not {quoted(text)}."
        )
    if re.search(r"[!<>]$", parts[2] or ""):
        raise ConfigError(f"jsonpath compares with = alone, unlike {quoted(text)}. A filter can do more.")
    path, values_of = _lookup(parts[1] or parts[2])
    if parts[3] is None:
        return on_values(path, values_of, ANY_VALUE)
    expected = parts[3].strip("'\"").strip()
    if re.match(r"\{\s*[.$@[]", expected):
        if not (other := re.fullmatch(_PATH, expected)):
            raise ConfigError(f"The value {quoted(expected)} looks like a JSONPath, but is not a single one.")
        return equal_at(dict([(path, values_of), _lookup(other[1])]))

    def scalar(resource: Resource) -> Verdict:
        is_nested = any(isinstance(value, dict | list) for value in values_of(resource))
        reason = f"{path} is an object or a list, which cannot equal a value. Name a field or an item in it"
        return Verdict(State.FAILED, reason) if is_nested else MET

    # Like kubectl, pay no heed to blanks around a value.
    equals = on_values(path, lambda resource: [_stripped(value) for value in values_of(resource)], expected)
    return ready_made((ready_made(scalar, str) & equals)._judge, equals.__str__)


def _lookup(text: str) -> tuple[str, Callable[[Resource], list[Any]]]:
    """The path as reports show it, and its values in an object."""
    path = text.strip().removeprefix("$").removeprefix("@")
    values_in = compile_path(path if path.startswith((".", "[")) else f".{path}")
    shown = path if path.startswith("..") else path.removeprefix(".")
    return shown, lambda resource: values_in(resource.to_dict(partial=True))


def _stripped(value: Any) -> Any:
    return value.strip() if isinstance(value, str) else value
