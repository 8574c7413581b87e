"""Where an object differs from what it was."""

from __future__ import annotations

import json
from collections.abc import Iterator

# The server stores these alike, whether they are absent or empty.
_MAY_BE_EMPTY = ("metadata.labels", "metadata.annotations")


def differences(before: object, after: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each path, with what became of it."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            inner = f"{path}.{key}".removeprefix(".")
            if inner in _MAY_BE_EMPTY:
                yield from differences(before.get(key) or {}, after.get(key) or {}, inner)
            elif key not in after:
                yield inner, "is lost"
            elif key not in before:
                yield inner, f"is added, as {_shown(after[key])}"
            else:
                yield from differences(before[key], after[key], inner)
    elif isinstance(before, list) and isinstance(after, list):
        for index, (old, new) in enumerate(zip(before, after, strict=False)):
            yield from differences(old, new, f"{path}[{index}]")
        if len(before) != len(after):
            yield path, f"has a length of {len(after)}, and had {len(before)}"
    elif before != after or isinstance(before, bool) != isinstance(after, bool):
        yield path, f"is {_shown(after)}, and was {_shown(before)}"


def _shown(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 80 else f"{text[:80]}..."
