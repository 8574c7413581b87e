"""Showing a wait's progress on standard error."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator

from informers import Progress

# Where it is a log, unchanged progress is repeated this seldom: enough to show a CI runner that we live.
_REPEAT_EVERY = 30.0


@contextlib.contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    # This is decided without rich, which is slow to import.
    if not sys.stderr.isatty() or os.environ.get("TERM", "").lower() in ("dumb", "unknown"):
        yield _PlainLines()
        return
    from rich.console import Console, Group
    from rich.live import Live
    from rich.spinner import Spinner
    from rich.text import Text

    # Text, never str, so that nothing from the cluster is read as markup.
    spinner = Spinner("dots", Text("Connecting"))
    with Live(spinner, console=Console(stderr=True), transient=True, refresh_per_second=10) as live:

        def show(progress: Progress) -> None:
            spinner.update(text=Text(progress.summary, style="bold"))
            details = (Text(line, no_wrap=True, overflow="ellipsis") for line in progress.details)
            live.update(Group(spinner, *details))

        yield show


class _PlainLines:
    def __init__(self) -> None:
        self._last, self._printed_at = "", 0.0

    def __call__(self, progress: Progress) -> None:
        if str(progress) != self._last or progress.elapsed - self._printed_at >= _REPEAT_EVERY:
            self._last, self._printed_at = str(progress), progress.elapsed
            print(f"[{progress.elapsed:.0f}s] {progress}", file=sys.stderr, flush=True)
