"""YAML and JSON as kubectl reads them, with errors that quote nothing from the file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import yaml

from informers._base.errors import ConfigError
from informers._base.log import log
from informers._base.text import printable
from informers._manifests.yaml_documents import DocumentReader
from informers._manifests.yaml_limits import MAX_BYTES, MAX_DEPTH, LimitExceeded, check_size, too_deep

_JSON = json.JSONDecoder(parse_constant=str)
_JSON_OBJECT_START = re.compile(r"\s*+(?=\{)")
_JSON_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# kubectl splits at these lines before it parses anything.
_SEPARATOR = re.compile(r"^---[ \t\r]*+(?:#[^\n]*+)?(?:\n|\Z)", re.MULTILINE)
_COMMENTS_AND_DIRECTIVES = re.compile(r"(?:\s*+[#%][^\r\n]*+)*+\s*+")


def read_bounded(file: IO[bytes]) -> bytes:
    """The content, or enough of it for `documents_in` to refuse."""
    return file.read(MAX_BYTES + 1)


def documents_in(content: bytes, source: str, *, strict: bool = True) -> list[Any]:
    """`strict` refuses what would silently change a password: bytes that are not text, and a bare !word."""
    try:
        check_size(len(content))
        text = content.decode(json.detect_encoding(content), "strict" if strict else "replace")
        documents, end = _leading_json(text)
        return documents + _yaml(text, end, source, strict)
    except (LimitExceeded, _BadYaml) as error:
        problem = str(error)
    except (yaml.YAMLError, ValueError):
        problem = "it is not YAML text in UTF-8 or UTF-16"
    raise ConfigError(f"Cannot use {source}: {printable(problem)}" + "." * (not problem.endswith("?")))


class _BadYaml(Exception):
    """A syntax error, with its line in the whole file."""


def _leading_json(text: str) -> tuple[list[Any], int]:
    """The objects at the start, one after another as jq prints them, and where they end."""
    documents, end = [], 0
    while start := _JSON_OBJECT_START.match(text, end):
        try:
            document, end = _JSON.raw_decode(text, start.end())
        except RecursionError:
            raise too_deep() from None
        except ValueError:
            break  # YAML has braces too
        _check_depth(document)
        if _JSON_SURROGATE.search(text, start.end(), end):  # Go replaces those that are not in a pair
            document = json.loads(
                re.sub("[\ud800-\udfff]", "\ufffd", json.dumps(document, ensure_ascii=False))
            )
        documents.append(document)
    return documents, end


def _check_depth(document: Any) -> None:
    level = [document]
    for _ in range(MAX_DEPTH):
        children = (each.values() if isinstance(each, dict) else each for each in level)
        level = [child for each in children for child in each if isinstance(child, dict | list)]
        if not level:
            return
    raise too_deep()


def _yaml(text: str, start: int, source: str, strict: bool) -> list[Any]:
    reader = DocumentReader(strict=strict)
    documents: list[Any] = []
    has_warned = False
    for offset, part in _parts(text, start):
        if _COMMENTS_AND_DIRECTIVES.fullmatch(part):
            documents += [None] * (offset > start)
            continue
        try:
            for document in reader.documents(part):
                documents.append(document)
        except yaml.MarkedYAMLError as error:
            if reader.ended_on is None:
                raise _refusal(error, _line_at(text, offset)) from None
            if not has_warned:
                has_warned, line = True, _line_at(text, offset) + reader.ended_on
                log.warning(
                    "Ignoring the text after the document that ends on line %d of %s, as kubectl does. "
                    "Is a --- missing?",
                    line,
                    source,
                )
    return documents


def _parts(text: str, start: int) -> Iterator[tuple[int, str]]:
    for separator in _SEPARATOR.finditer(text, start):
        yield start, text[start : separator.start()]
        start = separator.end()
    yield start, text[start:] + "\n" * (not text.endswith("\n"))  # kubectl ends the last line too


def _line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def _refusal(error: yaml.MarkedYAMLError, first_line: int) -> Exception:
    if "nesting depth" in (error.problem or ""):  # newer parsers look ahead, and meet their own limit first
        return too_deep()
    line = first_line + (error.problem_mark.line if error.problem_mark else 0)
    # Quoted text of more than a character or an escape is from the file, and may be a secret.
    problem = re.sub(r"""(['"])[^'"]{3,}\1""", "...", error.problem or "")
    advice = ". Indent with spaces, not tabs, and quote a value that starts with @, % or `"
    return _BadYaml(f"bad YAML on line {line}: {problem}" + advice * ("cannot start any token" in problem))
