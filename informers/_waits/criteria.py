"""What a caller asks of `wait_until` or `assert_stays`, checked before any request."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from informers._base.arguments import whole_number
from informers._base.errors import ConfigError
from informers._base.time import Duration, seconds
from informers._conditions.applied import NO_MANIFEST
from informers._conditions.condition import Condition, ConditionLike, Needs, as_condition, for_class
from informers._conditions.ownership import may_own_pods
from informers._objects.resource import Resource
from informers._runtime.clock import Deadline
from informers._selectors.scope import Scope
from informers._selectors.selection import Selection


@dataclass(frozen=True)
class Criteria:
    """The conditions, how many objects must pass, and for how long."""

    condition: Condition
    count: int | None = None
    at_least: int | None = None
    fail_if: Condition | None = None
    fail_if_pod: Condition | None = None
    period: float = 0.0
    must_stay: bool = False
    """A state that does not pass fails the wait. Otherwise it starts the period again."""

    def __post_init__(self) -> None:
        for name, number in (("count", self.count), ("at_least", self.at_least)):
            if number is not None:
                whole_number(number, name, advice="For none, use wait_until_gone.")
        if self.count and self.at_least:
            raise ConfigError("Give count, for exactly so many objects that all pass, or at_least, not both.")

    @classmethod
    def to_reach(
        cls,
        condition: ConditionLike[Any],
        deadline: Deadline,
        count: int | None,
        at_least: int | None,
        stable_for: Duration | None,
        fail_if: ConditionLike[Any] | None = None,
        fail_if_pod: ConditionLike[Any] | None = None,
    ) -> Criteria:
        period = 0.0 if stable_for is None else seconds(stable_for, "stable_for", zero_ok=True)
        if period and deadline.is_finite and period >= deadline.timeout:
            raise ConfigError(
                f"Nothing can be stable for {period:g} s within a timeout of {deadline.timeout:g} s, which "
                "includes that time. Give a longer timeout."
            )
        fail_if = None if fail_if is None else as_condition(fail_if, "fail_if")
        fail_if_pod = None if fail_if_pod is None else as_condition(fail_if_pod, "fail_if_pod")
        return cls(as_condition(condition), count, at_least, fail_if, fail_if_pod, period)

    @classmethod
    def to_keep(
        cls, condition: ConditionLike[Any], duration: Duration, count: int | None, at_least: int | None
    ) -> Criteria:
        period = seconds(duration, "duration")
        return cls(as_condition(condition), count, at_least, period=period, must_stay=True)

    @property
    def needs(self) -> Needs:
        return self.condition._needs | (Needs.NOTHING if self.fail_if is None else self.fail_if._needs)

    def for_informer(self, scope: Scope, selection: Selection, declared: type[Resource]) -> Criteria:
        """Refuse what could never work on this informer, and give the conditions its type of object."""
        if selection.name is not None or selection.uid is not None:
            self.require_room(1, "A name or uid selects one object")
        if Needs.MANIFEST in self.needs:
            raise ConfigError(NO_MANIFEST)
        if self.fail_if_pod is not None and not may_own_pods(scope.api_version, scope.namespaced):
            raise ConfigError(f"fail_if_pod is for pods and their owners. For {scope.noun}, use fail_if.")
        if declared is Resource:
            return self
        fail_if = None if self.fail_if is None else for_class(self.fail_if, declared)
        return replace(self, condition=for_class(self.condition, declared), fail_if=fail_if)

    def after_period(self, timeout: Duration | None) -> float | None:
        """The whole time that `assert_stays` may take."""
        return None if timeout is None else self.period + seconds(timeout, "timeout")

    def require_room(self, most: int, why: str) -> None:
        for name, number in (("count", self.count), ("at_least", self.at_least)):
            if number is not None and number > most:
                raise ConfigError(f"{why}, so {name}={number} could never be met.")
