"""Go's regular expressions: translated for `re`, or where that cannot read them, given to RE2."""

from __future__ import annotations

import functools
import re

from informers._runtime.forks import late_import
from informers.testing._fake.errors import unsupported

_TOKEN = re.compile(r"\\.|\[\^?\]?(?:\[:\w+:\]|\\.|[^\]])*\]|.", re.DOTALL)
_NOT_IN_GO = re.compile(r"\(\?<?[=!]|\\[1-9]")
_CLASSES = {
    "alnum": "0-9A-Za-z",
    "alpha": "A-Za-z",
    "ascii": r"\x00-\x7f",
    "blank": r"\t ",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9A-Fa-f",
}


@functools.lru_cache(maxsize=1024)
def compile_pattern(given: str) -> re.Pattern[str]:
    """Raises re.error for what Go would refuse too."""
    pattern = re.sub(r"^\^(\(\?[ims]+\))", r"\1^", re.sub(r"\(\?<(?=\w)", "(?P<", given))
    tokens = _TOKEN.findall(pattern)
    if _NOT_IN_GO.search(
        "".join("x" if token[0] == "[" or token in (r"\\", r"\(") else token for token in tokens)
    ):
        raise re.error("invalid or unsupported Perl syntax")
    if re.search(r"\\[pPQ]|\\x\{|.\(\?[imsU-]+\)|\[:\^", pattern):
        return compile_with_re2(given)
    return re.compile("".join(_translated(token, "(?m" in pattern) for token in tokens), re.ASCII)


@functools.lru_cache(maxsize=1024)
def compile_with_re2(pattern: str) -> re.Pattern[str]:
    try:
        with late_import():
            import re2
    except ImportError:
        raise unsupported(
            f"the pattern {pattern!r} without the extra `cel`, which brings Go's regular expressions",
            "Run `pip install 'informers[cel]'`, or use ControlPlane.",
        ) from None
    options = re2.Options()
    options.log_errors = False
    try:
        compiled: re.Pattern[str] = re2.compile(pattern, options)
    except re2.error as error:
        raise re.error(error.args[0].decode()) from None
    return compiled


def _translated(token: str, multiline: bool) -> str:
    if token == r"\z" or (token == "$" and not multiline):
        return r"\Z"  # Python's $ would let a final newline through
    if not token.startswith("[") or len(token) == 1:
        return token
    inner = re.sub(
        r"\[:(\w+):\]|(\\.)|([\[&~|])", lambda m: _CLASSES.get(m[1] or "", m[2] or f"\\{m[3]}"), token[1:-1]
    )
    # To Go, a dash after a class such as \w is just a dash.
    return "[" + re.sub(r"(\\[dswDSW])-|(\\.)", lambda m: m[2] or m[1] + r"\-", inner) + "]"
