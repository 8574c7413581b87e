"""What each kind of wait asks of its selection."""

from __future__ import annotations

import abc
import inspect
from collections.abc import Callable, Iterable, Mapping
from typing import Any, TypeAlias

from informers._base.callbacks import name_of, require_plain_function
from informers._base.errors import ConditionFailedError, ConfigError
from informers._base.text import printable
from informers._objects.resource import Resource

Condition: TypeAlias = Callable[[Resource], object]
Predicate: TypeAlias = Callable[[list[Resource]], object]
Selected: TypeAlias = Mapping[str, Resource]

_NAMES_SHOWN = 5


def in_order(selected: Selected) -> list[Resource]:
    return [selected[key] for key in sorted(selected)]


def some_of(keys: Iterable[str]) -> str:
    names = sorted(keys)
    more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
    return printable(", ".join(names[:_NAMES_SHOWN])) + more


def _holds(function: Callable[[Any], object], argument: object) -> bool:
    result = function(argument)
    if (
        result is not True
        and result is not False
        and (inspect.iscoroutine(result) or inspect.isgenerator(result))
    ):
        result.close()
        raise ConfigError(
            f"{name_of(function)} returned a {type(result).__name__}, which would always be true."
        )
    return bool(result)


class Judge(abc.ABC):
    needs_the_object = False
    """Whether a wait that is pinned to a UID fails when that object goes."""

    @abc.abstractmethod
    def is_met(self, selected: Selected, changed: Iterable[str]) -> bool:
        """`changed` has the keys that came, went or changed since the last call."""

    def shortfall(self, selected: Selected, subject: str) -> str:
        """Why the last call said no."""
        return f"there are still {len(selected)} {subject}: {some_of(selected)}."


class EveryItem(Judge):
    needs_the_object = True

    def __init__(self, condition: Condition, count: int | None, fail_if: Condition | None) -> None:
        require_plain_function(condition, "The condition", "obj")
        if fail_if is not None:
            require_plain_function(fail_if, "fail_if", "obj")
        if count is not None and (type(count) is not int or count < 1):
            raise ConfigError(
                f"count must be a whole number from 1, not {count!r}. For none, use wait_until_gone."
            )
        self._condition = condition
        self._count = count
        self._fail_if = fail_if
        self._lagging: set[str] = set()

    def is_met(self, selected: Selected, changed: Iterable[str]) -> bool:
        for key in changed:
            resource = selected.get(key)
            if resource is not None and self._fail_if is not None and _holds(self._fail_if, resource):
                raise ConditionFailedError(f"fail_if is true of {resource!r}.", objects=in_order(selected))
            if resource is None or _holds(self._condition, resource):
                self._lagging.discard(key)
            else:
                self._lagging.add(key)
        return not self._lagging and (len(selected) == self._count if self._count else bool(selected))

    def shortfall(self, selected: Selected, subject: str) -> str:
        if not selected:
            return f"there are no {subject}."
        share = f"{len(selected) - len(self._lagging)} of {len(selected)}"
        passing = f"{share} {subject} pass {name_of(self._condition)}"
        wanted = (
            f", and there must be exactly {self._count}" if self._count not in (None, len(selected)) else ""
        )
        return f"{passing}{wanted}." + (f" Not yet: {some_of(self._lagging)}." if self._lagging else "")


class NothingLeft(Judge):
    def is_met(self, selected: Selected, changed: Iterable[str]) -> bool:
        return not selected


class WholeList(Judge):
    def __init__(self, predicate: Predicate) -> None:
        require_plain_function(predicate, "The predicate", "items")
        self._predicate = predicate

    def is_met(self, selected: Selected, changed: Iterable[str]) -> bool:
        return _holds(self._predicate, in_order(selected))
