"""Keeping an object's values out of an exception's message, which goes to logs and to other clients."""

from __future__ import annotations

import re
from collections.abc import Iterator

from informers._conversion.rules import Object, metadata_of

# int() cuts a long input short, and leaves the quote open.
_QUOTED = re.compile(r"""(?<![^\Wb])(['"])((?:\\.|(?!\1).)+)(?:\1|$)""")
# A shorter value is more likely to be an ordinary word of the message than a secret.
_SHORTEST = 4


def without_values(message: str, obj: Object) -> str:
    """Hides the object's strings, and any piece of one that stands in quotes."""
    content = [value for key, value in obj.items() if key not in ("apiVersion", "kind", "metadata")]
    texts = set(_strings_in([content, metadata_of(obj).get("annotations")]))
    texts |= {repr(text)[1:-1] for text in texts}

    def is_a_value(piece: str) -> bool:
        # kubectl's annotation repeats the names of fields, which a KeyError must still show.
        return any(piece in text and f'"{piece}":' not in text for text in texts)

    for text in sorted(texts, key=len, reverse=True):
        if len(text) >= _SHORTEST and text in message:
            message = re.sub(rf"(?<!\w){re.escape(text)}(?!\w)", "<hidden>", message)
    return _QUOTED.sub(lambda found: "'<hidden>'" if is_a_value(found[2]) else found[0], message)


def _strings_in(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings_in(item)
