"""Arguments and exit codes."""

from __future__ import annotations

import argparse
import sys
from collections.abc import Sequence

from informers import InformerError, __version__


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="informers", description="Kubernetes informers for Python.")
    parser.add_argument("--version", action="version", version=f"informers {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    commands.add_parser("demo", help="show handlers, lookups and waits on an embedded cluster")
    parser.parse_args(arguments)
    try:
        from informers._cli.demo import run_demo

        run_demo()
    except InformerError as error:
        print(f"informers: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
