"""The limits on a manifest or kubeconfig."""

from __future__ import annotations

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 512
MAX_ALIASED_VALUES = 1_000_000


class LimitExceeded(Exception):
    """The message names the limit. The caller knows the file, and says so."""


def check_size(size: int) -> None:
    if size > MAX_BYTES:
        raise LimitExceeded(
            f"it is larger than the limit of {MAX_BYTES >> 20} MiB. Split it into several files"
        )


def too_deep() -> LimitExceeded:
    return LimitExceeded(f"it is nested more than {MAX_DEPTH} levels deep, which is the limit")


class AliasBudget:
    """Counts what a file's aliases repeat. They share memory, but each is walked and copied later."""

    def __init__(self) -> None:
        self._values = 0
        self._characters = 0

    def spend(self, values: int, characters: int) -> None:
        self._values += values
        self._characters += characters
        if self._values > MAX_ALIASED_VALUES or self._characters > MAX_BYTES:
            raise LimitExceeded(
                f"its aliases expand past the limit of {MAX_ALIASED_VALUES:,} values "
                f"or {MAX_BYTES >> 20} MiB. Use fewer aliases, or split it into several files"
            )
