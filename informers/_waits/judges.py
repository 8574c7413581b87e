"""What each kind of wait asks of its selection."""

from __future__ import annotations

import abc
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, TypeAlias

from informers._base.callbacks import require_plain_function
from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._conditions import status
from informers._conditions.condition import Condition, ConditionLike, as_condition, is_true
from informers._conditions.source import show
from informers._conditions.verdict import State, Verdict
from informers._objects.resource import Resource

Predicate: TypeAlias = Callable[[list[Resource]], object]
Selected: TypeAlias = Mapping[str, Resource]


class Hopeless(Exception):
    """The wait cannot be met. The judge's laggards say why, unless there is a message."""


class Laggard(NamedTuple):
    resource: Resource
    reason: str
    is_hopeless: bool = False


def in_order(selected: Selected) -> list[Resource]:
    return [selected[key] for key in sorted(selected)]


class Judge(abc.ABC):
    needs_the_object = False
    """Whether a wait that is pinned to a UID fails when that object goes."""

    def __init__(self) -> None:
        self.seen: dict[str, Resource] = {}
        """The selection as last judged."""

    def judge(self, selected: Selected, changed: Iterable[str]) -> bool:
        """`changed` has the keys that came, went or changed since the last call."""
        for key in changed:
            resource = selected.get(key)
            if resource is None:
                self.seen.pop(key, None)
            else:
                self.seen[key] = resource
            self._look_at(key, resource)
        return self._is_met()

    def result(self) -> list[Resource]:
        return in_order(self.seen.copy())  # a future is asked how it stands from other threads

    def laggards(self) -> list[Laggard]:
        return []

    def _look_at(self, key: str, resource: Resource | None) -> None:  # noqa: B027
        pass

    @abc.abstractmethod
    def _is_met(self) -> bool: ...

    @property
    @abc.abstractmethod
    def goal(self) -> str:
        """What the objects should be, as in "they are ready"."""

    @abc.abstractmethod
    def summary(self, subject: str) -> str: ...


class EveryItem(Judge):
    needs_the_object = True

    def __init__(
        self,
        condition: ConditionLike,
        count: int | None,
        fail_if: ConditionLike | None,
        *,
        by_name: bool,
        by_uid: bool = False,
    ) -> None:
        super().__init__()
        if count is not None and (type(count) is not int or count < 1):
            raise ConfigError(
                f"count must be a whole number from 1, not {count!r}. For none, use wait_until_gone."
            )
        if (by_name or by_uid) and count not in (None, 1):
            raise ConfigError(f"A name or uid selects one object, so count={count} could never be met.")
        self._condition = as_condition(condition)
        self._fail_if = None if fail_if is None else as_condition(fail_if, "fail_if")
        self._count = count
        self._by_name, self._by_uid = by_name, by_uid
        self._lagging: dict[str, Verdict] = {}
        self._replaced: dict[str, Verdict] = {}
        self._has_failed = False

    @property
    def goal(self) -> str:
        return str(self._condition)

    def result(self) -> list[Resource]:
        return [self.seen[key] for key in sorted(self.seen) if key not in self._replaced]

    def laggards(self) -> list[Laggard]:
        # Finished pods are only worth naming where nothing else explains the wait.
        too_few = len(self.seen) - len(self._replaced) < (self._count or 1)
        shown = self._lagging or (self._replaced if too_few else {})
        return [
            Laggard(self.seen[key], shown[key].reason, shown[key].state is State.FAILED)
            for key in sorted(shown)
        ]

    def summary(self, subject: str) -> str:
        total = len(self.seen) - len(self._replaced)
        text = (
            f"{total - len(self._lagging):,} of {total:,} {subject} are {self.goal}"
            if total
            else f"there are no {subject}"
        )
        text += f", not counting {len(self._replaced):,} finished" if self._replaced else ""
        return text + (
            f", and there must be exactly {self._count:,}." if self._count not in (None, total) else "."
        )

    def _look_at(self, key: str, resource: Resource | None) -> None:
        self._lagging.pop(key, None)
        self._replaced.pop(key, None)
        if resource is not None:
            try:
                verdict = self._verdict(resource)
            except Exception as error:
                error.add_note(f"The wait was checking {printable(f'{resource._codec.kind} {key}')}.")
                raise
            self._has_failed |= verdict.state is State.FAILED
            if verdict.state is not State.MET:
                (self._replaced if verdict.state is State.REPLACED else self._lagging)[key] = verdict

    def _verdict(self, resource: Resource) -> Verdict:
        if self._fail_if is not None and self._fail_if(resource):
            return Verdict(State.FAILED, f"fail_if: it is {self._fail_if}")
        verdict = self._condition._judge(resource)
        if not verdict.is_finished or not (self._by_name or self._by_uid):
            return verdict
        if self._by_uid or verdict.name_is_spent:
            return status.hopeless(resource, f"{verdict.reason}, and this pod will not run again")
        return Verdict(State.UNMET, f"{verdict.reason}, and it has not been replaced yet")

    def _is_met(self) -> bool:
        if self._has_failed:
            raise Hopeless
        return not self._lagging and self._is_complete()

    def _is_complete(self) -> bool:
        total = len(self.seen) - len(self._replaced)
        return total == self._count if self._count else total > 0


class NothingLeft(Judge):
    goal = "gone"

    def laggards(self) -> list[Laggard]:
        def why(resource: Resource) -> str:
            verdict = status.being_deleted(resource)
            return verdict.reason if verdict else "not being deleted"

        return [Laggard(each, status.if_kept(why, each) or "still there") for each in in_order(self.seen)]

    def summary(self, subject: str) -> str:
        return f"there are still {len(self.seen):,} {subject}." if self.seen else f"there are no {subject}."

    def _is_met(self) -> bool:
        return not self.seen


class WholeList(Judge):
    def __init__(self, predicate: Predicate) -> None:
        super().__init__()
        if isinstance(predicate, Condition):
            raise ConfigError(
                f"The predicate gets the whole list, and '{predicate}' is about one object. "
                "Use wait_until, or lambda items: items and all(map(condition, items))."
            )
        require_plain_function(predicate, "The predicate", "items")
        self._predicate = predicate

    @property
    def goal(self) -> str:
        return f"accepted by `{show(self._predicate)}`"

    def summary(self, subject: str) -> str:
        return f"the {len(self.seen):,} {subject} are not {self.goal}."

    def _is_met(self) -> bool:
        return is_true(self._predicate, self.result())
