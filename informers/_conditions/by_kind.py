"""One condition that is another for each kind."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from informers._conditions import context, status
from informers._conditions.condition import Condition, ready_made
from informers._conditions.verdict import Verdict
from informers._objects.resource import Resource


class KindPattern(NamedTuple):
    """A kind's name in lower case, and its group unless any will do."""

    name: str
    group: str | None

    @classmethod
    def of(cls, text: str) -> KindPattern:
        name, dot, group = text.strip().lower().partition(".")
        return cls(name, group if dot else None)

    def fits(self, group: str, kind: str) -> bool:
        """The regular plurals count too, as that is what people type for kubectl."""
        singular = kind.lower()
        names = singular, f"{singular}s", f"{singular}es", f"{singular.removesuffix('y')}ies"
        return self.name in names and self.group in (None, group)


class ByKind:
    """Chooses the condition for an object. A pattern with a group goes before one without."""

    def __init__(self, choices: Sequence[tuple[str, KindPattern, Condition]], default: Condition) -> None:
        """Each choice begins with the kind as the user wrote it."""
        self._choices = sorted(choices, key=lambda choice: choice[1].group is None)
        self._default = default

    def choose(self, resource: Resource) -> Condition:
        return next(self._fitting(resource), self._default)

    def condition(self) -> Condition:
        if not self._choices:
            return self._default
        needs = self._default._needs
        for *_, each in self._choices:
            needs |= each._needs
        return ready_made(self._judge, self._describe, needs=needs)

    def _fitting(self, resource: Resource) -> Iterator[Condition]:
        kind = status.kind_of(resource)
        return (condition for _, pattern, condition in self._choices if pattern.fits(*kind))

    def _judge(self, resource: Resource) -> Verdict:
        """A condition for one kind stands in for `ready`, and so is about the manifest's version too."""
        if (own := next(self._fitting(resource), None)) is None:
            return self._default._judge(resource)
        return context.other_version(resource) or own._judge(resource)

    def _describe(self) -> str:
        exceptions = dict.fromkeys(f"{text}: {condition}" for text, _, condition in self._choices)
        return f"{self._default} ({'; '.join(exceptions)})"
