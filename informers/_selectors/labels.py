"""Label selectors."""

from __future__ import annotations

import enum
import functools
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol, TypeAlias

from informers._base import names
from informers._base.errors import SelectorError
from informers._objects.frozen import NoSelector
from informers._objects.plain import to_plain
from informers._objects.views import Record
from informers._selectors.limits import check_text, malformed


class V1LabelSelector(Protocol):
    """The official model, without importing it."""

    @property
    def match_labels(self) -> Any: ...

    @property
    def match_expressions(self) -> Any: ...


LabelSelectorLike: TypeAlias = str | Mapping[str, Any] | V1LabelSelector | None

_TOKEN = re.compile(r"!=|==|[=!(),<>]|[^=!(),<> \t\r\n]+")
_SYMBOLS = frozenset({"!=", "==", *"=!(),<>"})
_NAME_RULE = "up to 63 letters, digits, '-', '_' and '.', with a letter or digit at each end"


class Operator(enum.StrEnum):
    IN = "In"
    NOT_IN = "NotIn"
    EXISTS = "Exists"
    DOES_NOT_EXIST = "DoesNotExist"
    GREATER = "Gt"
    LESS = "Lt"


_COMPARISONS = {
    "=": Operator.IN,
    "==": Operator.IN,
    "!=": Operator.NOT_IN,
    ">": Operator.GREATER,
    "<": Operator.LESS,
}
_SET_OPERATORS = {"in": Operator.IN, "notin": Operator.NOT_IN}


class _Malformed(Exception):
    pass


def _int64(text: str) -> int | None:
    return int(text) if text.isascii() and text.isdigit() and int(text[:99]) < 2**63 else None


@dataclass(frozen=True, slots=True)
class Requirement:
    key: str
    operator: Operator
    values: frozenset[str] = frozenset()

    def __post_init__(self) -> None:
        prefix, slash, name = self.key.rpartition("/")
        if slash and names.subdomain(prefix):
            raise _Malformed(f"the prefix of {self.key!r} must be a lower-case domain name.")
        if names.qualified_name(name):
            raise _Malformed(f"{self.key!r} is not a label key: use {_NAME_RULE}.")
        for value in self.values:
            if self.operator in (Operator.GREATER, Operator.LESS) and _int64(value) is None:
                raise _Malformed(f"'>' and '<' take a whole number from 0, not {value!r}.")
            if names.label_value(value):
                raise _Malformed(f"{value!r} is not a label value: use {_NAME_RULE}.")

    def admits(self, value: str | None) -> bool:
        """`value` is None where the object lacks the label."""
        operator = self.operator
        if operator is Operator.IN:
            return value in self.values
        if operator is Operator.NOT_IN:
            return value not in self.values
        if value is None or operator is Operator.DOES_NOT_EXIST:
            return value is None and operator is Operator.DOES_NOT_EXIST
        if operator is Operator.EXISTS:
            return True
        number, bound = _int64(value), int(min(self.values))
        return number is not None and (number > bound if operator is Operator.GREATER else number < bound)

    def __str__(self) -> str:
        values, single = ",".join(sorted(self.values)), len(self.values) == 1
        return {
            Operator.IN: f"{self.key}={values}" if single else f"{self.key} in ({values})",
            Operator.NOT_IN: f"{self.key}!={values}" if single else f"{self.key} notin ({values})",
            Operator.EXISTS: self.key,
            Operator.DOES_NOT_EXIST: f"!{self.key}",
            Operator.GREATER: f"{self.key}>{values}",
            Operator.LESS: f"{self.key}<{values}",
        }[self.operator]


@dataclass(frozen=True, slots=True)
class LabelSelector:
    """Requirements that must all hold, in a canonical order so that equal selectors compare equal."""

    requirements: tuple[Requirement, ...] = ()

    @classmethod
    def of(cls, requirements: Iterable[Requirement]) -> LabelSelector:
        return cls(tuple(sorted(set(requirements), key=str)))

    def matches(self, labels: Mapping[str, str | None] | None) -> bool:
        for requirement in self.requirements:
            if not requirement.admits(labels.get(requirement.key) if labels else None):
                return False
        return True

    def is_impossible(self) -> bool:
        """Whether plainly no object can match, as with `app=web,app=db`."""
        for requirement in self.requirements:
            if requirement.operator in (Operator.IN, Operator.DOES_NOT_EXIST):
                rivals = [other for other in self.requirements if other.key == requirement.key]
                candidates: Iterable[str | None] = requirement.values or [None]
                if not any(all(rival.admits(value) for rival in rivals) for value in candidates):
                    return True
        return False

    def contradicts(self, other: LabelSelector) -> bool:
        """Whether it rules out all that the other could match by itself."""
        return bool(self) and (self & other).is_impossible() and not other.is_impossible()

    def __and__(self, other: LabelSelector) -> LabelSelector:
        return LabelSelector.of(self.requirements + other.requirements)

    def __bool__(self) -> bool:
        return bool(self.requirements)

    def __str__(self) -> str:
        return ",".join(map(str, self.requirements))


NO_LABELS = LabelSelector()


def parse_labels(selector: LabelSelectorLike) -> LabelSelector:
    """From a string, a dict of labels, or a workload's `spec.selector`."""
    if selector is None:
        return NO_LABELS
    if isinstance(selector, NoSelector):
        return _parse_text("no-selector,!no-selector")  # which no object can match, here or on the server
    # A model is known by its class, as the dynamic client's objects claim every attribute.
    is_record = isinstance(selector, Record) or type(selector).__name__ == "V1LabelSelector"
    given: Any = to_plain(selector) if is_record else selector
    try:
        if isinstance(given, str):
            check_text("label", given)
            return _parse_text(given)
        if isinstance(given, Mapping):
            parsed = LabelSelector.of(_from_mapping(given))
            check_text("label", str(parsed))
            return parsed
    except _Malformed as problem:
        raise malformed("label", str(given), str(problem)) from None
    raise SelectorError(f"label_selector must be a string or a dict, not {type(selector).__name__}.")


def _from_mapping(given: Mapping[str, Any]) -> list[Requirement]:
    requirements = []
    for key, value in given.items():
        if isinstance(key, str) and isinstance(value, str):
            requirements.append(Requirement(key, Operator.IN, frozenset([value])))
        elif key == "matchLabels" and isinstance(value, Mapping | None):
            requirements += _from_mapping(value or {})
        elif key == "matchExpressions" and isinstance(value, list | None):
            requirements += map(_from_expression, value or ())
        else:
            raise _Malformed(f"labels are strings, but {key!r} is given as {value!r}.")
    return requirements


def _from_expression(expression: Any) -> Requirement:
    match expression:
        case {"key": str(key), "operator": "In" | "NotIn" as operator, "values": [*values]}:
            if values and all(isinstance(value, str) for value in values):
                return Requirement(key, Operator(operator), frozenset(values))
        case {"key": str(key), "operator": "Exists" | "DoesNotExist" as operator}:
            if not expression.get("values"):
                return Requirement(key, Operator(operator))
    raise _Malformed(
        "an expression has a key, and In or NotIn with values, or Exists or DoesNotExist without."
    )


@functools.lru_cache(maxsize=512)
def _parse_text(text: str) -> LabelSelector:
    tokens = _TOKEN.findall(text)[::-1]  # reversed, so that pop() gives the next
    requirements = []
    while tokens:
        requirements.append(_take_requirement(tokens))
        if tokens:
            if (found := tokens.pop()) != ",":
                raise _Malformed(f"expected ',' between requirements, but found {found!r}.")
            if not tokens:
                raise _Malformed("it ends with a comma.")
    return LabelSelector.of(requirements)


def _take_word(tokens: list[str], what: str) -> str:
    if not tokens or tokens[-1] in _SYMBOLS:
        raise _Malformed(f"expected {what}, but found {repr(tokens[-1]) if tokens else 'the end'}.")
    return tokens.pop()


def _at_boundary(tokens: list[str]) -> bool:
    return not tokens or tokens[-1] == ","


def _take_requirement(tokens: list[str]) -> Requirement:
    if tokens[-1] == "!":
        tokens.pop()
        return Requirement(_take_word(tokens, "a label key after '!'"), Operator.DOES_NOT_EXIST)
    key = _take_word(tokens, "a label key")
    if _at_boundary(tokens):
        return Requirement(key, Operator.EXISTS)
    operator = tokens.pop()
    if operator in _SET_OPERATORS:
        return Requirement(key, _SET_OPERATORS[operator], _take_set(tokens))
    if operator in _COMPARISONS:
        value = "" if _at_boundary(tokens) else _take_word(tokens, f"a value after {operator!r}")
        return Requirement(key, _COMPARISONS[operator], frozenset([value]))
    raise _Malformed(f"expected =, ==, !=, in, notin, > or < after {key!r}, but found {operator!r}.")


def _take_set(tokens: list[str]) -> frozenset[str]:
    if not tokens or tokens.pop() != "(":
        raise _Malformed("'in' and 'notin' take values in parentheses, as in 'app in (web,db)'.")
    values = set()
    commas_in_a_row = 0
    while True:
        value = tokens.pop() if tokens and tokens[-1] not in _SYMBOLS else ""
        values.add(value)
        commas_in_a_row = 0 if value else commas_in_a_row
        after = tokens.pop() if tokens else None
        if after == ")":
            # The server reads commas in pairs, and trips over a ')' straight after a pair.
            if commas_in_a_row and commas_in_a_row % 2 == 0:
                raise _Malformed("the values end with a doubled comma.")
            return frozenset(values)
        if after != ",":
            raise _Malformed(f"expected ',' or ')', but found {repr(after) if after else 'the end'}.")
        commas_in_a_row += 1
