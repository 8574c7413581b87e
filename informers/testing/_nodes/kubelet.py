"""What a test can tell the simulated kubelet."""

from __future__ import annotations

from collections.abc import Callable
from typing import Literal, NamedTuple, TypeAlias, get_args

from informers._base.errors import ConfigError
from informers._base.text import SURROGATE_PROBLEM, quoted
from informers._selectors.labels import LabelSelectorLike
from informers.testing._fault import Fault
from informers.testing._nodes.logs import Logs, Output
from informers.testing._object_rules import ObjectRules
from informers.testing._plain import Object, containers_of, is_deleted

Stage: TypeAlias = Literal["pending", "image-pull", "unready", "running", "terminating"]

KILLED = 137


class PodBehavior(NamedTuple):
    hangs_at: Stage | None = None
    exit_code: int | None = None
    reason: str | None = None
    message: str = ""
    logs: str = ""
    image: str | None = None
    """The one that cannot be pulled, or None for all."""


class Kubelet:
    """Controls simulated pods. By default they become ready, and those of Jobs and Helm's hooks succeed.

    A rule applies to existing and future pods, and the latest rule wins. `times` limits it to the first so
    many pods. When it is removed, pods that have not finished continue as usual.
    """

    def __init__(self, on_change: Callable[[], object]) -> None:
        self._rules = ObjectRules[PodBehavior](on_change)
        self._logs = Logs(on_change)

    def fail(
        self,
        *,
        name: str | None = None,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        image: str | None = None,
        exit_code: int | None = None,
        reason: str = "Error",
        message: str = "",
        logs: str = "",
        times: int | None = None,
    ) -> Fault:
        """Make the pods' containers fail. They crash-loop, or a pod that is not restarted fails.

        `exit_code`, `reason` and `message` go into their status. The code is 1 by default, or 137 for the
        reason "OOMKilled". `logs` is the last that they print.
        """
        _require_text(reason=reason, message=message, logs=logs)
        if exit_code is None:
            exit_code = KILLED if reason == "OOMKilled" else 1
        if type(exit_code) is not int or not 0 < exit_code < 256:
            raise ConfigError(
                f"exit_code must be from 1 to 255, not {quoted(exit_code)}. For 0, use succeed()."
            )
        behavior = PodBehavior(exit_code=exit_code, reason=reason, message=message, logs=logs)
        return self._add(behavior, name, namespace, label_selector, times, image)

    def succeed(
        self,
        *,
        name: str | None = None,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        image: str | None = None,
        times: int | None = None,
    ) -> Fault:
        """Make the pods' containers exit with 0. A pod becomes Succeeded, unless it is always restarted."""
        return self._add(PodBehavior(exit_code=0), name, namespace, label_selector, times, image)

    def hang(
        self,
        *,
        name: str | None = None,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        image: str | None = None,
        at: Stage = "pending",
        times: int | None = None,
    ) -> Fault:
        """Keep the pods pending, unable to pull their image, unready, running or terminating."""
        if at not in get_args(Stage):
            raise ConfigError(f"at must be one of {', '.join(map(repr, get_args(Stage)))}, not {quoted(at)}.")
        return self._add(PodBehavior(hangs_at=at, image=image), name, namespace, label_selector, times, image)

    def log(
        self,
        text: str,
        /,
        *,
        name: str | None = None,
        namespace: str | None = None,
        label_selector: LabelSelectorLike = None,
        image: str | None = None,
        container: str | None = None,
        times: int | None = None,
    ) -> Fault:
        """Make the pods print lines, after those of earlier calls. What a pod has printed outlasts the rule.

        With `image` or `container`, only those of its containers print them.
        """
        _require_text(text=text)
        output = Output(text, image, container)
        return self._logs.rules.add(
            output,
            name,
            namespace,
            label_selector,
            times,
            lambda pod: any(map(output.comes_from, containers_of(pod))),
        )

    def clear(self) -> None:
        """Remove all rules."""
        self._rules.clear()
        self._logs.rules.clear()

    def _add(
        self,
        behavior: PodBehavior,
        name: str | None,
        namespace: str | None,
        labels: LabelSelectorLike,
        times: int | None,
        image: str | None,
    ) -> Fault:
        def has_image(pod: Object) -> bool:
            among = containers_of(pod) if behavior.hangs_at == "image-pull" else pod["spec"]["containers"]
            return any(image in (None, each["image"]) for each in among)

        return self._rules.add(behavior, name, namespace, labels, times, has_image)

    def _behavior_of(self, pod: Object) -> PodBehavior:
        behavior = self._rules.effect_on(
            pod, lambda each: (each.hangs_at == "terminating") == is_deleted(pod)
        )
        return behavior or PodBehavior()


def _require_text(**given: object) -> None:
    for option, value in given.items():
        if not isinstance(value, str):
            raise ConfigError(f"{option} must be a string, not {type(value).__name__}.")
        try:
            value.encode()
        except UnicodeEncodeError:
            raise ConfigError(f"{option} {SURROGATE_PROBLEM}") from None
