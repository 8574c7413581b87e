"""Running a command, and turning what it raises into an exit code."""

from __future__ import annotations

import atexit
import gc
import importlib
import logging
import os
import sys
from collections.abc import Sequence

from informers import AmbiguousNameError, ConfigError, InformerError, UnknownResourceError
from informers._base.text import printable, some
from informers._cli.arguments import parse

_BAD_USAGE = (ConfigError, UnknownResourceError)


def main(arguments: Sequence[str] | None = None) -> int:
    atexit.register(gc.freeze)  # or the exit would collect all modules, which takes a fifth of a short run
    options = parse(arguments)
    # The commands show connection errors themselves.
    logging.getLogger("informers").addHandler(logging.NullHandler())
    for stream in (sys.stdout, sys.stderr):
        if reconfigure := getattr(stream, "reconfigure", None):
            reconfigure(errors="backslashreplace")
    try:
        importlib.import_module(f"informers._cli.{options.command}").run(options)
        sys.stdout.flush()
    except AmbiguousNameError as error:
        places = some(error.namespaces, 5)
        print(f"informers: The name exists in {places}. Choose one with -n.", file=sys.stderr)
        return 2
    except InformerError as error:
        is_usage = isinstance(error, _BAD_USAGE)
        print(f"informers: {error}" if is_usage else error, file=sys.stderr)
        return 2 if is_usage else 1
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the exit would flush it again
        return 141
    except Exception as error:
        print(f"informers: unexpected {type(error).__name__}: {printable(str(error))}", file=sys.stderr)
        return 1
    return 0
