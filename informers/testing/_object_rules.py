"""Rules that choose objects by name, namespace and labels, for the kubelet and the infrastructure."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Generic, TypeVar

from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._selectors.labels import LabelSelector, LabelSelectorLike, parse_labels
from informers.testing._fault import Fault, checked_times
from informers.testing._plain import Object

Effect = TypeVar("Effect")


@dataclass(eq=False)
class _Rule(Generic[Effect]):
    effect: Effect
    name: str | None
    namespace: str | None
    labels: LabelSelector
    wants: Callable[[Object], bool]
    times: int | None
    chosen: set[str] = field(default_factory=set)

    def takes(self, subject: Object) -> bool:
        metadata = subject["metadata"]
        is_match = (
            self.name in (None, metadata["name"])
            and self.namespace in (None, metadata.get("namespace"))
            and self.labels.matches(metadata.get("labels"))
            and self.wants(subject)
        )
        if is_match and (self.times is None or len(self.chosen) < self.times):
            self.chosen.add(metadata["uid"])
        return is_match and metadata["uid"] in self.chosen


class ObjectRules(Generic[Effect]):
    def __init__(self, on_change: Callable[[], object]) -> None:
        self._on_change = on_change
        self._lock = threading.Lock()
        self._rules: list[_Rule[Effect]] = []

    def add(
        self,
        effect: Effect,
        name: str | None,
        namespace: str | None,
        labels: LabelSelectorLike,
        times: int | None,
        wants: Callable[[Object], bool] = lambda subject: True,
    ) -> Fault:
        if name is not None and (not isinstance(name, str) or "/" in name or "=" in name):
            raise ConfigError(
                f"name must be a bare name, not {quoted(name)}. See namespace= and label_selector=."
            )
        rule = _Rule(effect, name, namespace, parse_labels(labels), wants, checked_times(times))
        self._change(lambda rules: [rule, *rules])
        return Fault(
            lambda: self._change(lambda rules: [other for other in rules if other is not rule]),
            lambda: len(rule.chosen),
        )

    def clear(self) -> None:
        self._change(lambda rules: [])

    def effect_on(self, subject: Object, is_relevant: Callable[[Effect], bool]) -> Effect | None:
        """That of the latest rule which takes it."""
        with self._lock:
            rules = (rule for rule in self._rules if is_relevant(rule.effect))
            return next((rule.effect for rule in rules if rule.takes(subject)), None)

    def effects_on(self, subject: Object) -> list[Effect]:
        """Those of all rules which take it, the earliest first."""
        with self._lock:
            return [rule.effect for rule in reversed(self._rules) if rule.takes(subject)]

    def _change(self, change: Callable[[list[_Rule[Effect]]], list[_Rule[Effect]]]) -> None:
        with self._lock:
            self._rules = change(self._rules)
        self._on_change()
