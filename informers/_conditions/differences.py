"""How a report names the fields in which an object differs from what is expected of it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import msgspec

from informers._base.text import printable, quoted
from informers._conditions.source import show
from informers._objects.mapping_methods import is_function
from informers._schema.fields import Field

_SHOWN = 3


class Difference(NamedTuple):
    field: Field
    """Beside the steps of managedFields, "i:2" is for an item by its place."""
    expected: Any
    found: Any
    verb: str = ""
    """What to say in place of the values."""

    def text(self, *, is_secret: bool) -> str:
        path = printable("".join(map(_spelt, self.field)).removeprefix("."), 150)
        if self.verb or self.found is None or is_secret:
            return f"{path} {self.verb or ('is not set' if self.found is None else 'differs')}"
        if is_function(self.expected):
            return f"{path} is {quoted(self.found, 60)}, which `{show(self.expected)}` does not accept"
        wanted = "unset" if self.expected is None else quoted(self.expected, 60)
        return f"{path} is {quoted(self.found, 60)}, not {wanted}"


def described(differences: Sequence[Difference], *, is_secret: bool) -> str:
    more = len(differences) - _SHOWN
    shown = "; ".join(each.text(is_secret=is_secret) for each in differences[:_SHOWN])
    return shown + (f"; and {more:,} more" if more > 0 else "")


def _spelt(step: str) -> str:
    if step[0] == "k":
        return f"[{','.join(f'{key}={value}' for key, value in msgspec.json.decode(step[2:]).items())}]"
    return f".{step[2:]}" if step[0] == "f" else f"[{step[2:]}]"
