"""Where an object differs from what it was, and the parts of it that a server may send."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator

from informers._conversion.rules import Object

# The server stores these alike, whether they are absent or empty.
_MAY_BE_EMPTY = ("metadata.labels", "metadata.annotations")


def differences(before: object, after: object, path: str = "") -> Iterator[tuple[str, str]]:
    """Each path, with what became of it."""
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**before, **after}:
            inner = _inside(path, key)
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


def parts(obj: Object) -> Iterator[tuple[str, str, Object]]:
    """Copies that each lack something, with its path and words for that. Lists stay whole."""
    frame: Object = {key: obj[key] for key in ("apiVersion", "kind", "metadata") if key in obj}
    rest = {key: value for key, value in obj.items() if key not in frame}
    for path, lack, part in _parts_of(rest, ""):
        yield path, lack, frame | part
    if len(rest) > 1:
        yield _inside("", next(iter(rest))), "with its metadata alone", frame


def _parts_of(value: Object, path: str) -> Iterator[tuple[str, str, Object]]:
    for key, item in value.items():
        inner = _inside(path, key)
        yield inner, f"without {inner}", {other: value[other] for other in value if other != key}
        if isinstance(item, dict):
            yield inner, f"with {inner} null", value | {key: None}
            yield from ((at, lack, value | {key: part}) for at, lack, part in _parts_of(item, inner))


def _inside(path: str, key: str) -> str:
    is_plain = re.fullmatch(r"[\w-]+", key)
    return f"{path}.{key}".removeprefix(".") if is_plain else f"{path}[{json.dumps(key)}]"


def _shown(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 80 else f"{text[:80]}..."
