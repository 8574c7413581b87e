"""The limits on a manifest or kubeconfig."""

from __future__ import annotations

MAX_BYTES = 64 * 1024 * 1024
MAX_DEPTH = 512
MAX_ALIASED_VALUES = 1_000_000


class Refusal(Exception):
    """The message names a limit, or the line of a syntax error. The caller knows the file, and says so."""


def too_deep() -> Refusal:
    return Refusal(f"it is nested more than {MAX_DEPTH} levels deep, which is the limit")
