"""`informers watch`."""

from __future__ import annotations

import argparse
import contextlib
import json
import sys
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import NamedTuple

from rich.cells import cell_len
from rich.console import Console, Group
from rich.live import Live
from rich.table import Table
from rich.text import Text

from informers import ConfigError, Event, EventType, Informer, Resource, WaitTimeoutError
from informers._base.text import printable
from informers._cli.cluster import connect, informer_for, targets
from informers._conditions import readiness, status
from informers._runtime.clock import Deadline
from informers._selectors.fields import parse_fields

_TICK = 0.25


class _Row(NamedTuple):
    name: str
    state: str
    phase: str
    age: str
    detail: str


def run(options: argparse.Namespace) -> None:
    target, *others = targets(options.targets)
    if others:
        raise ConfigError("watch follows one kind or one object. Use -l for several.")
    deadline, console = Deadline(options.timeout or None), Console()
    with connect(options) as factory:
        informer = informer_for(factory, target, options, deadline)
        selects = informer._scope.field_matcher(parse_fields(options.field_selector))
        if options.output is None and console.is_terminal and not console.is_dumb_terminal:
            _show_table(informer, options, deadline, console)
        else:
            _print_events(informer, selects, options, deadline)
        # Having seen nothing because the server was unreachable is an error.
        informer.wait_for_sync(timeout=0)


def _print_events(
    informer: Informer, selects: Callable[[Resource], bool], options: argparse.Namespace, deadline: Deadline
) -> None:
    error_shown = ""
    with informer.events(timeout=_TICK) as events:
        while not deadline.passed:
            with contextlib.suppress(WaitTimeoutError):
                if kind := _type_through(selects, event := next(events)):
                    print(_line(kind, event.object, options), flush=True)
            if (now := str(informer.status.last_error or "")) != error_shown:
                error_shown = now
                print(now or "Connected again.", file=sys.stderr, flush=True)


def _line(kind: EventType, resource: Resource, options: argparse.Namespace) -> str:
    if options.output == "json":
        return json.dumps({"type": kind, "object": resource.to_dict(partial=True)}, separators=(",", ":"))
    row = _row(resource, options)
    cells = [row.name] if kind == "DELETED" else [row.name, row.state, row.phase, row.detail]
    return "   ".join([f"{kind:<8}", *filter(None, cells)])


def _type_through(selects: Callable[[Resource], bool], event: Event) -> EventType | None:
    """As with the server's own selectors, entering is an add and leaving a delete."""
    now = selects(event.object)
    if event.old is None or selects(event.old) == now:
        return event.type if now else None
    return EventType.ADDED if now else EventType.DELETED


def _row(resource: Resource, options: argparse.Namespace) -> _Row:
    name = resource._identity.key if options.all_namespaces else resource._identity.name
    detail = readiness.hint(resource)
    cells = name, "not ready" if detail else "ready", status.phase_of(resource), _age(resource), detail
    return _Row(*(printable(cell, 300) for cell in cells))


def _age(resource: Resource) -> str:
    created = resource.metadata.creation_timestamp
    if not isinstance(created, datetime):
        return ""
    age = max((datetime.now(UTC) - created).total_seconds(), 0)
    units = (pair for pair in (("d", 86400), ("h", 3600), ("m", 60)) if age >= 2 * pair[1])
    unit, size = next(units, ("s", 1))
    return f"{age // size:.0f}{unit}"


def _show_table(
    informer: Informer, options: argparse.Namespace, deadline: Deadline, console: Console
) -> None:
    with Live(console=console, auto_refresh=False) as live:
        while not deadline.passed:
            items = None
            with contextlib.suppress(TimeoutError):
                informer.wait_for_sync(timeout=_TICK)
                items = informer.list(field_selector=options.field_selector)
            live.update(_table(informer, items, options, console.height - 4), refresh=True)
            time.sleep(min(_TICK, deadline.remaining))


def _table(informer: Informer, items: list[Resource] | None, options: argparse.Namespace, room: int) -> Group:
    shown = (items or [])[: max(room, 1)]
    rows = [_row(item, options) for item in shown]
    table = Table(box=None, pad_edge=False, header_style="bold")
    columns = [name for name in _Row._fields if name == "name" or any(getattr(row, name) for row in rows)]
    for column in columns:
        if column == "detail":
            table.add_column("DETAIL", no_wrap=True, ratio=1)
            table.expand = True
        else:
            width = max(map(cell_len, [column, *(getattr(row, column) for row in rows)]))
            table.add_column(column.upper(), no_wrap=True, width=width)
    for row in rows:
        # Text, never str, so that nothing from the cluster is read as markup.
        colours = {"state": "yellow" if row.detail else "green"}
        table.add_row(*(Text(getattr(row, column), colours.get(column, "")) for column in columns))
    subject = informer._scope.describe()
    count = f"Listing {subject}" if items is None else f"{len(items):,} {subject}"
    more = f", the first {len(shown)} shown" if items and len(items) > len(shown) else ""
    error = informer.status.last_error
    trouble = [Text(str(error), "red", no_wrap=True, overflow="ellipsis")] if error else []
    return Group(table, Text(count + more, "dim"), *trouble)
