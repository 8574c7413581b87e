"""YAML and JSON as kubectl reads them, with errors that quote nothing from the file."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import yaml

from informers._base.errors import ConfigError
from informers._base.text import printable
from informers._manifests.yaml_documents import PASTED, DocumentReader
from informers._manifests.yaml_limits import MAX_BYTES, MAX_DEPTH, Refusal, too_deep

_JSON_OBJECT_START = re.compile(r"\s*+(?=\{)")
_JSON_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
# kubectl splits at these lines before it parses anything. A directive belongs to the line after it.
_SEPARATOR = re.compile(r"^(?:%[^\n]*+\n){0,9}---[ \t\r]*+(?:#[^\n]*+)?(?:\n|\Z)", re.MULTILINE)
_FENCE = "is a Markdown fence. Remove it, and any text around the manifest"
_NO_BREAK_SPACE = "has a no-break space or the like, as in text from a web page. Use plain spaces"
_COMMENTS_AND_DIRECTIVES = re.compile(r"(?:\s*+[#%][^\r\n]*+)*+\s*+")


def read_bounded(file: IO[bytes]) -> bytes:
    """The content, or enough of it for `documents_in` to refuse."""
    return file.read(MAX_BYTES + 1)


def documents_in(content: bytes, source: str, *, is_manifest: bool = False) -> list[Any]:
    """Refuses a manifest that would lose an object, and other text with a bare !word: a lost password."""
    try:
        if len(content) > MAX_BYTES:
            raise Refusal(
                f"it is larger than the limit of {MAX_BYTES >> 20} MiB. Split it into several files"
            )
        text = _Decoder(content).buffer[:-1].removeprefix("\ufeff")  # the reader ends it with a zero
        documents, end = _leading_json(text)
        return documents + _yaml(text, end, is_manifest)
    except Refusal as error:
        problem = str(error)
    except (yaml.YAMLError, ValueError) as error:
        problem = "it is not YAML text in UTF-8, or in UTF-16 with a byte order mark"
        if isinstance(error, yaml.reader.ReaderError) and error.encoding == "utf-8":
            problem = f"line {len(content[: error.position + 1].splitlines())} is not UTF-8. Save it as UTF-8"
    raise ConfigError(f"Cannot use {source}: {printable(problem)}" + "." * (not problem.endswith("?")))


class _Decoder(yaml.reader.Reader):
    def check_printable(self, data: str) -> None:
        """JSON may hold control characters. In YAML, the parser refuses them later."""


def _json_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(mapping := dict(pairs)) < len(pairs) and "apiVersion" in mapping:
        raise ValueError("The YAML reader judges an object whose keys repeat.")
    return mapping


_JSON = json.JSONDecoder(parse_constant=str, object_pairs_hook=_json_object)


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
            written = json.dumps(document, ensure_ascii=False)
            document = json.loads(re.sub("[\ud800-\udfff]", "\ufffd", written))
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


def _yaml(text: str, start: int, is_manifest: bool) -> list[Any]:
    reader = DocumentReader(is_manifest=is_manifest)
    documents: list[Any] = []
    for offset, part in _parts(text, start):
        if _COMMENTS_AND_DIRECTIVES.fullmatch(part):
            documents += [None] * (offset > start)
            continue
        try:
            documents.extend(reader.documents(part))
        except yaml.MarkedYAMLError as error:
            if reader.is_between_documents:
                error.problem = "more text follows the end of a document, as if a --- were missing"
            if is_manifest or not reader.is_between_documents:  # kubectl ignores it in a kubeconfig too
                raise _refusal(error, part, text.count("\n", 0, offset) + 1) from None
    return documents


def _parts(text: str, start: int) -> Iterator[tuple[int, str]]:
    for separator in _SEPARATOR.finditer(text, start):
        yield start, text[start : separator.start()]
        start = separator.end()
    yield start, text[start:] + "\n" * (not text.endswith("\n"))  # kubectl ends the last line too


def _refusal(error: yaml.MarkedYAMLError, part: str, first_line: int) -> Refusal:
    if "nesting depth" in (error.problem or ""):  # newer parsers look ahead, and meet their own limit first
        return too_deep()
    line = first_line + (error.problem_mark.line if error.problem_mark else 0)
    # Quoted text of more than a character or an escape is from the file, and may be a secret.
    problem = re.sub(r"""(['"])[^'"]{3,}\1""", "...", error.problem or "")
    advice = ". Indent with spaces, not tabs, and quote a value that starts with @, % or `"
    advice *= "cannot start any token" in problem
    for number, text in enumerate(part.split("\n")[: line - first_line + 1], first_line):
        pasted = PASTED.match(text.lstrip(" -"))
        # An indented fence on an earlier line is part of a value.
        if pasted and not (pasted["fence"] and text.startswith(" ") and number < line):
            advice = f". Line {number} {_FENCE if pasted['fence'] else _NO_BREAK_SPACE}"
            break
        if number == line > first_line and text.startswith("\ufeff"):
            advice = ". Another file starts there. Is a --- missing?"
    return Refusal(f"bad YAML on line {line}: {problem}{advice}")
