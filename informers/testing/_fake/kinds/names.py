"""Names that break their syntax, as the causes of a 422."""

from __future__ import annotations

from collections.abc import Iterable

from informers._base.names import WORD, Pattern, Syntax
from informers.testing._fake.errors import FieldErrors, bad_value, duplicate, required

data_key: Syntax = Pattern(
    r"(?!\.$|\.\.)[-._a-zA-Z0-9]+",
    253,
    "a valid config key must consist of alphanumeric characters, '-', '_' or '.'",
)

port_name: Syntax = Pattern(
    rf"(?=.*[a-z])(?!.*--){WORD}",
    15,
    "must contain only alpha-numeric characters (a-z, 0-9), and hyphens (-)",
)


def syntax_problems(field: str, text: str, syntax: Syntax) -> FieldErrors:
    return (bad_value(field, text, wrong) for wrong in syntax(text))


def name_problems(
    field: str, name: str | None, syntax: Syntax, taken: Iterable[str | None] = ()
) -> FieldErrors:
    """For a name that is required, and must differ from those before it."""
    if not name:
        yield required(field)
    elif name in taken:
        yield duplicate(field, name)
    else:
        yield from syntax_problems(field, name, syntax)
