"""Wording shared by error messages."""

from __future__ import annotations

import difflib
from collections.abc import Iterable, Sequence


def printable(text: str, limit: int = 1000) -> str:
    """Text from elsewhere as one bounded line that cannot drive a terminal or forge a log entry."""
    shown = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text[:limit].strip())
    return shown + "..." if len(text) > limit else shown


def did_you_mean(word: str, known: Iterable[str], likeness: float = 0.7) -> str:
    """A sentence with a leading space that offers the nearest names, or nothing."""
    near = difflib.get_close_matches(word[:200], sorted(set(known)), n=3, cutoff=likeness)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def some(names: Sequence[str], most: int = 3) -> str:
    return printable(", ".join(names[:most])) + (", ..." if len(names) > most else "")
