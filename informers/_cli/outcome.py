"""The outcome of `informers wait` for other programs: as JSON, and as JUnit XML."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from informers import ConditionFailedError, ConfigError, InformerError, Resource, WaitTimeoutError
from informers._base.text import printable
from informers._waits.report import Row

_FIELDS = ("apiVersion", "kind", "namespace", "name", "state", "reason", "notes")
_OUTCOMES: dict[type, str] = {WaitTimeoutError: "timeout", ConditionFailedError: "failed"}


@contextlib.contextmanager
def recording(output: str | None, junit: str | None) -> Iterator[list[Resource]]:
    """The block adds the objects that passed to the list, or raises. No object's contents are written."""
    met: list[Resource] = []
    # An unwritable file is found before the wait, and a run that is killed leaves no earlier success behind.
    _write_junit(junit, [], "error", "The wait did not end.")
    try:
        yield met
    except InformerError as error:
        outcome = _OUTCOMES.get(type(error), "error")
        objects = _entries(getattr(error, "_met", ()), getattr(error, "_rows", ()))
        if output == "json":
            print(json.dumps({"outcome": outcome, "message": str(error), "objects": objects}, indent=4))
        _write_junit(junit, objects, "error" if outcome == "error" else "failure", str(error))
        raise
    _write_junit(junit, _entries(met, ()), "", "")


def _entries(met: Sequence[Resource], rows: Sequence[Row]) -> list[dict[str, Any]]:
    def about(each: Resource) -> tuple[str, ...]:
        return each.api_version, each.kind, each._identity.namespace, each._identity.name

    entries: dict[tuple[str, ...], tuple[Any, ...]] = {about(each): ("met", "", []) for each in met}
    for row in rows:
        state = "failed" if row.has_failed else "unmet"
        entries[about(row.resource) if row.resource else row.about] = state, row.reason, row.notes
    return [dict(zip(_FIELDS, key + each, strict=True)) for key, each in entries.items()]


def _write_junit(path: str | None, objects: list[dict[str, Any]], problem: str, message: str) -> None:
    if path is None:
        return
    from xml.etree import ElementTree

    suite = ElementTree.Element("testsuite", name="informers wait")

    def add_case(group: str, name: str, tag: str, lines: list[str]) -> None:
        case = ElementTree.SubElement(suite, "testcase", classname=printable(group), name=printable(name))
        if tag:  # XML cannot hold control characters, even escaped
            text = [" " * (len(line) - len(line.lstrip(" "))) + printable(line) for line in lines]
            ElementTree.SubElement(case, tag, message=text[0]).text = "\n".join(text)

    for each in objects:
        tag = "" if each["state"] == "met" else "failure"
        lines = [each["reason"] or message.partition("\n")[0], *each["notes"]]
        add_case(each["namespace"] or "cluster", f"{each['kind'].lower()}/{each['name']}", tag, lines)
    # Too few objects, or no connection, is no object's fault, and must not look like success.
    if not objects or (problem and suite.find("*/failure") is None):
        add_case("informers", "wait", problem, message.split("\n"))
    for total, tag in (("tests", "testcase"), ("failures", "*/failure"), ("errors", "*/error")):
        suite.set(total, str(len(suite.findall(tag))))
    try:
        Path(path).write_bytes(ElementTree.tostring(suite, encoding="utf-8", xml_declaration=True))
    except OSError as error:
        raise ConfigError(f"--junit cannot write {printable(path)}: {error.strerror}.") from None
