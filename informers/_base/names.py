"""The syntax of names, keys and label values, with the server's words for what is wrong."""

from __future__ import annotations

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

Syntax: TypeAlias = Callable[[str], list[str]]
"""Says what is wrong with a text."""

ANNOTATION_BYTES = 256 * 1024

WORD = "[a-z0-9]([-a-z0-9]*[a-z0-9])?"

_KEY = "([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9]"

_ENDS = "and must start and end with an alphanumeric character"


@dataclass(frozen=True)
class Pattern:
    """A syntax that is a regular expression and a length."""

    pattern: str
    longest: int
    rule: str

    def __call__(self, text: str) -> list[str]:
        wrong = [f"must be no more than {self.longest} characters"] if len(text) > self.longest else []
        return wrong if re.fullmatch(self.pattern, text) else [*wrong, self.rule]


dns_label: Syntax = Pattern(
    WORD,
    63,
    f"a lowercase RFC 1123 label must consist of lower case alphanumeric characters or '-', {_ENDS}",
)

subdomain: Syntax = Pattern(
    rf"{WORD}(\.{WORD})*",
    253,
    f"a lowercase RFC 1123 subdomain must consist of lower case alphanumeric characters, '-' or '.', {_ENDS}",
)

dns_1035_label: Syntax = Pattern(
    f"(?=[a-z]){WORD}",
    63,
    "a DNS-1035 label must consist of lower case alphanumeric characters or '-', start with an alphabetic "
    "character, and end with an alphanumeric character",
)

label_value: Syntax = Pattern(
    f"({_KEY})?",
    63,
    f"a valid label must be an empty string or consist of alphanumeric characters, '-', '_' or '.', {_ENDS}",
)

_name_part: Syntax = Pattern(_KEY, 63, f"must consist of alphanumeric characters, '-', '_' or '.', {_ENDS}")


def qualified_name(text: str) -> list[str]:
    prefix, slash, name = text.rpartition("/")
    in_prefix = [f"prefix part {wrong}" for wrong in subdomain(prefix)] if slash else []
    return in_prefix + [f"name part {wrong}" for wrong in _name_part(name)]


def annotations_are_too_large(annotations: Mapping[str, str]) -> bool:
    sizes = (len((key + value).encode(errors="replace")) for key, value in annotations.items())
    return sum(sizes) > ANNOTATION_BYTES
