"""What each kind of wait asks of the objects that it selects.

A matcher has the wait's only copy of those objects, and its only outcome. Whatever else learns that the wait
cannot succeed, such as a period or a check on pods, says so through `fail`.
"""

from __future__ import annotations

import abc
import bisect
import copy
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, Self, TypeAlias

from informers._base.arguments import require_plain_function
from informers._base.errors import ConfigError
from informers._conditions import status
from informers._conditions.condition import Condition, verdict_of
from informers._conditions.source import show
from informers._conditions.verdict import MET
from informers._objects.identity import Identity
from informers._objects.resource import R, Resource

Predicate: TypeAlias = Callable[[list[R]], object]


_DELETED_KEPT = 10_000


class Unmet(NamedTuple):
    """An object that keeps a wait from being met."""

    resource: Resource
    reason: str
    has_failed: bool = False
    advice: str = ""


class Matcher(abc.ABC):
    """Is told of each change to the selected objects, and decides how the wait ends."""

    wants_objects = True
    needs_objects = False
    """Whether an object that is missing keeps the wait from being met."""
    must_last = False
    """Whether a state that meets it only begins a period, at whose end `succeed` is called."""
    advice = ""
    """For the end of a report."""

    def __init__(self) -> None:
        self.objects: dict[str, Resource] = {}
        self.deleted: dict[str, Identity] = {}
        """By key, objects that the wait saw and that then left the selection. Their names may be back."""
        self.is_over = self.has_failed = False
        """Its outcome: pending until it is over, and then met unless it has failed."""
        self.why_failed: list[str] = []
        """Empty where the unmet objects say why."""
        self.has_seen_any = False
        self.has_verdict = False
        """Whether it has judged a complete state, and nothing has changed since."""

    @property
    def requirement(self) -> str:
        """What a summary adds about how many objects there must be."""
        return ""

    @property
    def is_undecided(self) -> bool:
        """Whether a verdict awaits an answer from the server, after which `recheck` gives it."""
        return False

    def see(self, key: str, resource: Resource | None, *, is_selected: bool) -> bool:
        """Take the new state of an object that a link follows. Returns whether the selection has changed."""
        self.has_seen_any |= resource is not None
        if has_changed := is_selected or key in self.objects:
            self.has_verdict = False
            self.update(key, resource if is_selected else None)
        return has_changed

    def judge(self, *, is_complete: bool) -> None:
        """Decide on the state that it has now. A predicate is asked only once about each."""
        if is_complete and not (self.has_verdict or self.is_over or self.must_last) and self.is_met():
            self.succeed()
        self.has_verdict = is_complete

    def succeed(self) -> None:
        self.is_over = True

    def fail(self, *why: str) -> None:
        self.has_failed, self.is_over, self.why_failed = True, True, [*self.why_failed, *why]

    def frozen(self) -> Self:
        """A copy that no later change reaches, for a report that another thread may be making."""
        twin = copy.copy(self)
        copies = {name: each.copy() for name, each in vars(twin).items() if type(each) in (dict, list)}
        vars(twin).update(copies)
        return twin

    def recheck(self) -> list[str]:
        """Check those objects again about which more is known now, and return their keys."""
        return []

    def close(self) -> None:  # noqa: B027
        pass

    def update(self, key: str, resource: Resource | None) -> None:
        old = self.objects.get(key)
        is_replaced = old is not None and (resource is None or resource._identity.uid != old._identity.uid)
        if old is not None and is_replaced and len(self.deleted) < _DELETED_KEPT:
            self.deleted[key] = old._identity
        if resource is None:
            self.objects.pop(key, None)
        else:
            self.objects[key] = resource

    def in_order(self) -> list[Resource]:
        return [self.objects[key] for key in sorted(self.objects)]

    def result(self) -> list[Resource]:
        return self.in_order()

    def unmet(self) -> dict[str, Unmet]:
        """By key, in order."""
        return {}

    def counts(self) -> tuple[int, int]:
        """How many objects pass, and of how many."""
        return len(self.objects) - len(self.unmet()), len(self.objects)

    @abc.abstractmethod
    def is_met(self) -> bool: ...

    @property
    @abc.abstractmethod
    def goal(self) -> str:
        """What the objects should be, as in "they are ready"."""

    def summary(self, subject: str) -> str:
        return f"the {len(self.objects):,} {subject} are not {self.goal}."


class Anything(Matcher):
    """Is met as soon as the wait is fresh."""

    goal = "up to date"
    wants_objects = False

    def is_met(self) -> bool:
        return True


class NothingLeft(Matcher):
    """For `wait_until_gone`."""

    goal = "gone"
    last_seen: Identity | None = None
    uids: Mapping[str, set[str]] = {}
    """By key, the only objects that count, where another may take the name."""

    def update(self, key: str, resource: Resource | None) -> None:
        self.last_seen = resource._identity if resource else self.last_seen
        counts = resource and (key not in self.uids or resource._identity.uid in self.uids[key])
        super().update(key, resource if counts else None)
        self.deleted.clear()  # that is what it waits for, and no news

    def is_met(self) -> bool:
        return not self.objects

    def unmet(self) -> dict[str, Unmet]:
        def why(resource: Resource) -> str:
            verdict = status.being_deleted(resource)
            return verdict.reason if verdict else "not being deleted"

        left = sorted(self.objects.items())
        return {key: Unmet(each, status.if_kept(why, each) or "still there") for key, each in left}

    def summary(self, subject: str) -> str:
        return f"there are still {len(self.objects):,} {subject}."


class WholeList(Matcher):
    """For `inform_on_condition`: a predicate accepts the list. That is kept sorted from change to change."""

    def __init__(self, predicate: Predicate[Any], declared: type[Resource] = Resource) -> None:
        super().__init__()
        if isinstance(predicate, Condition):
            raise ConfigError(
                f"The predicate gets the whole list, and '{predicate}' is about one object. "
                "Use wait_until, or lambda items: items and all(map(condition, items))."
            )
        require_plain_function(predicate, "The predicate", "items")
        self._predicate, self._declared = predicate, declared
        self._keys: list[str] = []
        self._items: list[Resource] = []

    @property
    def goal(self) -> str:
        return f"accepted by `{show(self._predicate)}`"

    def update(self, key: str, resource: Resource | None) -> None:
        start = bisect.bisect_left(self._keys, key)
        place = slice(start, start + (key in self.objects))
        self._keys[place], self._items[place] = ([], []) if resource is None else ([key], [resource])
        super().update(key, resource)

    def in_order(self) -> list[Resource]:
        declared = self._declared
        return self._items.copy() if declared is Resource else [*map(declared._typed_view, self._items)]

    def is_met(self) -> bool:
        verdict = verdict_of(self._predicate, self.in_order())
        self.advice = verdict.advice
        return verdict is MET
