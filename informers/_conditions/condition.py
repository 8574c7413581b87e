"""Conditions as values that combine."""

from __future__ import annotations

import contextlib
import dataclasses
import enum
import inspect
from collections.abc import Callable
from typing import Any, Generic, NoReturn, TypeAlias, overload

from informers._base.arguments import name_of, require_plain_function
from informers._base.errors import ConfigError
from informers._conditions import context
from informers._conditions.source import show
from informers._conditions.verdict import MET, State, Verdict, unmet
from informers._objects.resource import R, R_contra, Resource

ConditionLike: TypeAlias = Callable[[R], object]

# Which side's state decides an `|`.
_BEST_FIRST = (State.MET, State.REPLACED, State.STALE, State.UNMET, State.FAILED)
_DECISIVE = (State.REPLACED, State.FAILED)
_UNMET = unmet("")
RETURNED_NONE = "The condition returned None, which counts as false. One that only asserts must return True."
_NONE = Verdict(State.UNMET, advice=RETURNED_NONE)


class Needs(enum.Flag):
    """What a condition involves beyond the object."""

    NOTHING = 0
    USER_CODE = enum.auto()
    SCHEMA = enum.auto()
    """It may depend on whether a custom kind has a status."""
    MANIFEST = enum.auto()
    PATIENCE = enum.auto()
    """As `fail_if_pod`, it also stands for the states that are failures only once they have lasted."""


def is_true(function: Callable[[Any], object], argument: object) -> bool:
    return verdict_of(function, argument) is MET


def verdict_of(function: Callable[[Any], object], argument: object) -> Verdict:
    result = function(argument)
    if type(result) is not bool and (inspect.iscoroutine(result) or inspect.isgenerator(result)):
        result.close()
        raise ConfigError(
            f"{name_of(function)} returned a {type(result).__name__}, which would always be true."
        )
    return MET if result else _NONE if result is None else _UNMET


class Condition(Generic[R_contra]):
    """A function of one object that also describes itself, and combines with `&`, `|` and `~`."""

    def __init__(self, function: ConditionLike[R_contra], description: str | None = None) -> None:
        """`description` completes "the pods are ...". Without one, the function is shown by its source."""
        require_plain_function(function, "The condition", "obj")
        self._judge: Callable[[Resource], Verdict] = lambda resource: verdict_of(
            function, context.current().declared._typed_view(resource)
        )
        self._describe: Callable[[], str] = lambda: description or f"accepted by `{show(function)}`"
        self._compound = False
        self._needs = Needs.USER_CODE

    def __call__(self, obj: R_contra) -> bool:
        if not isinstance(obj, Resource):
            raise TypeError(
                f"A condition takes one Resource, not {type(obj).__name__}. See Resource.from_dict."
            )
        return self._judge_directly(obj).state is State.MET

    def why_not(self, obj: R_contra) -> str | None:
        """The reason why it is not met, or None if it is."""
        verdict = self._judge_directly(obj)
        return None if verdict.state is State.MET else verdict.reason or f"not {self._operand()}"

    @overload
    def __and__(self, other: ConditionLike[R_contra]) -> Condition[R_contra]: ...
    @overload
    def __and__(self, other: ConditionLike[R]) -> Condition[R]: ...
    def __and__(self, other: ConditionLike[Any]) -> Condition[Any]:
        right = as_condition(other)

        def judge(resource: Resource) -> Verdict:
            verdict = self._judge(resource)
            if verdict.state is State.MET:
                return right._judge(resource)
            # The left side guards the right, as in ready & (lambda pod: "." in pod.status.pod_ip). But
            # a ready-made right side still has its say on what is hopeless or replaced.
            if verdict.state not in _DECISIVE and Needs.USER_CODE not in right._needs:
                with contextlib.suppress(ConfigError):  # it is not for this kind
                    if (second := right._judge(resource)).state in _DECISIVE:
                        return second
            return verdict

        return ready_made(judge, lambda: f"{self._operand()} and {right._operand()}", self, right)

    @overload
    def __rand__(self, other: ConditionLike[R_contra]) -> Condition[R_contra]: ...
    @overload
    def __rand__(self, other: ConditionLike[R]) -> Condition[R]: ...
    def __rand__(self, other: ConditionLike[Any]) -> Condition[Any]:
        return as_condition(other) & self

    @overload
    def __or__(self, other: ConditionLike[R_contra]) -> Condition[R_contra]: ...
    @overload
    def __or__(self, other: ConditionLike[R]) -> Condition[R]: ...
    def __or__(self, other: ConditionLike[Any]) -> Condition[Any]:
        right = as_condition(other)

        def judge(resource: Resource) -> Verdict:
            first = self._judge(resource)
            second = first if first.state is State.MET else right._judge(resource)
            best = min(first, second, key=lambda verdict: _BEST_FIRST.index(verdict.state))
            reasons = "; ".join(dict.fromkeys(filter(None, (first.reason, second.reason))))
            advice = first.advice or second.advice
            is_met = best.state is State.MET
            return MET if is_met else dataclasses.replace(best, reason=reasons, advice=advice)

        return ready_made(judge, lambda: f"{self._operand()} or {right._operand()}", self, right)

    @overload
    def __ror__(self, other: ConditionLike[R_contra]) -> Condition[R_contra]: ...
    @overload
    def __ror__(self, other: ConditionLike[R]) -> Condition[R]: ...
    def __ror__(self, other: ConditionLike[Any]) -> Condition[Any]:
        return as_condition(other) | self

    def __invert__(self) -> Condition[R_contra]:
        def judge(resource: Resource) -> Verdict:
            verdict = self._judge(resource)
            if verdict.state is State.STALE:
                return verdict
            return unmet(f"still {self}") if verdict.state is State.MET else MET

        return ready_made(judge, lambda: f"not {self._operand()}", self)

    def __bool__(self) -> NoReturn:
        raise TypeError(
            f"The condition '{self}' is neither true nor false by itself. Combine conditions with &, | and ~ "
            "instead of and, or and not; or call it with an object."
        )

    def __str__(self) -> str:
        return self._describe()

    def __repr__(self) -> str:
        return f"<Condition: {self}>"

    def _judge_directly(self, obj: Resource) -> Verdict:
        """A user's function may call a condition with the typed object that it got."""
        if type(obj) is context.current().declared is Resource:
            return self._judge(obj)
        return for_class(self, type(obj))._judge(obj._untyped())

    def _operand(self) -> str:
        return f"({self})" if self._compound else str(self)


def as_condition(function: ConditionLike[Any], role: str = "The condition") -> Condition:
    if isinstance(function, Condition):
        return function
    require_plain_function(function, role, "obj")
    return Condition(function)


def ready_made(
    judge: Callable[[Resource], Verdict],
    describe: Callable[[], str],
    *parts: Condition[Any],
    needs: Needs = Needs.NOTHING,
) -> Condition:
    condition: Condition = Condition.__new__(Condition)
    condition._judge, condition._describe, condition._compound = judge, describe, len(parts) > 1
    for part in parts:
        needs |= part._needs
    condition._needs = needs
    return condition


def once_applied(condition: Condition) -> Condition:
    """In a wait that was given a manifest, it also asks for that version of the object."""
    return ready_made(
        lambda each: context.other_version(each) or condition._judge(each), condition._describe, condition
    )


def ignoring_generation(condition: Condition) -> Condition:
    """For controllers that never advance observedGeneration."""
    return _in_context(condition, ignores_generation=True)


def for_class(condition: Condition[Any], declared: type[Resource]) -> Condition:
    """The user's functions in it get objects of that class, and the ready-made parts the cache's own."""
    return _in_context(condition, declared=declared)


def _in_context(condition: Condition[Any], **changes: Any) -> Condition:
    def judge(resource: Resource) -> Verdict:
        with context.using(context.current()._replace(**changes)):
            return condition._judge(resource)

    return ready_made(judge, condition._describe, condition)
