"""The command line, with kubectl's flags."""

from __future__ import annotations

import argparse
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

from informers import ConfigError, __version__
from informers._base.text import quoted
from informers._base.time import go_duration
from informers._manifests.yaml_files import read_bounded

_FOR = (
    "what to wait for: ready (the default), rollout, complete, applied, create, delete, "
    "condition=TYPE[=STATUS], or jsonpath='{.a.b}'[=VALUE]. Repeat it to require several. "
    "KIND:CONDITION, as in Widget:create, replaces the other conditions for that kind"
)


def duration(text: str) -> float:
    try:
        return go_duration(f"{text}s" if re.fullmatch(r"[\d.]+", text) else text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{quoted(text)} is not a duration like 90s, 5m or 1m30s") from None


def timeout(text: str) -> float | None:
    """A negative one is no limit."""
    length = duration(text[1:] if text.startswith(("-", "+")) else text)
    return None if length and text.startswith("-") else length


def _in_argparse_form(arguments: list[str]) -> list[str]:
    """Rewrites what kubectl takes and argparse does not: `--timeout -1s`, and `--all=true`."""
    words: list[str] = []
    for word in arguments:
        if words[-1:] == ["--timeout"] and re.match(r"-[\d.]", word):
            words[-1] += f"={word}"
        elif switch := re.fullmatch(r"(--all|--all-namespaces|-A|--recursive|-R)=(true|false)", word):
            is_recursive = switch[1] in ("--recursive", "-R")
            words += [switch[1]] if switch[2] == "true" else ["--recursive=false"] * is_recursive
        else:
            words.append(word)
    return words


def _add_files(parser: argparse.ArgumentParser, purpose: str) -> None:
    text = f"{purpose}, a folder of manifests, or - for stdin"
    parser.add_argument("-f", "--filename", action="append", metavar="FILE", help=text)
    parser.add_argument("-R", "--recursive", action="store_true", default=None, help="read subfolders too")
    parser.add_argument("--recursive=false", action="store_false", dest="recursive", help="leave them out")


def files(options: argparse.Namespace) -> Iterator[bytes | Path]:
    """What -f names. As in kubectl, one flag may name several files."""
    for given in options.filename:
        if not given.strip(","):  # as a path, that would be the current folder
            raise ConfigError("-f was given no name. Is a variable not set?")
        for name in [given] if "," not in given or Path(given).exists() else filter(None, given.split(",")):
            yield read_bounded(sys.stdin.buffer) if name == "-" else Path(name)


def _about_a_cluster(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument(
        "targets", nargs="*", metavar="KIND [NAME] | KIND/NAME", help="such as pods or deploy/web"
    )
    place = parser.add_mutually_exclusive_group()
    place.add_argument("-n", "--namespace", help="the namespace (default: the context's)")
    place.add_argument("-A", "--all-namespaces", action="store_true", help="look in every namespace")
    parser.add_argument("-l", "--selector", help="a label selector, such as app=web")
    parser.add_argument(
        "--field-selector", help="a field selector on any path, such as spec.nodeName=worker-1"
    )
    parser.add_argument("--kubeconfig", metavar="FILE", help="the kubeconfig (default: as kubectl)")
    parser.add_argument("--context", help="the kubeconfig context (default: the current one)")
    return parser


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="informers", description="Wait for and watch Kubernetes objects.")
    parser.add_argument("--version", action="version", version=f"informers {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    codes = "Exits with 0 when the condition is met, 1 on a timeout or failure, and 2 on bad usage."
    wait = commands.add_parser("wait", help="wait until objects meet a condition", epilog=codes)
    _about_a_cluster(wait)
    wait.add_argument("--for", dest="goals", action="append", metavar="CONDITION", help=_FOR)
    _add_files(wait, "a manifest")
    wait.add_argument("--count", type=int, help="require exactly this many objects")
    wait.add_argument(
        "--all", action="store_true", help="select all objects of the kind (the default without names)"
    )
    limits = "such as 90s or 5m (default: 60s); 0 checks once, and -1s has no limit"
    wait.add_argument("--timeout", type=timeout, default=60.0, help=limits)
    wait.add_argument("--skip", action="append", metavar="KIND", help="do not wait for objects of this kind")
    wait.add_argument("--at-least", type=int, metavar="N", help="succeed when N objects meet the condition")
    stays = "require the condition to stay true for this long"
    wait.add_argument("--stable-for", type=duration, metavar="DURATION", help=stays)
    failures = "fail when a pod crash-loops, cannot pull its image, or cannot be made or started"
    wait.add_argument("--fail-fast", action="store_true", help=failures)
    wait.add_argument("--any-spec", action="store_true", help="accept objects that differ from the manifest")
    wait.add_argument(
        "--ignore-generation", action="store_true", help="accept a status whose observedGeneration is behind"
    )
    wait.add_argument("-o", "--output", choices=["json", "name"], help="how to print the objects that passed")
    wait.add_argument("--logs", type=int, metavar="N", help="report the last N lines of a crashed container")
    wait.add_argument(
        "--junit", metavar="FILE", help="write a JUnit report, with a test case for each object"
    )

    watch = _about_a_cluster(commands.add_parser("watch", help="show objects as they change"))
    watch.add_argument("-o", "--output", choices=["json"], help="print each event as one line of JSON")
    watch.add_argument("--timeout", type=timeout, help="stop after this long (default: 0, which is no limit)")

    fake = commands.add_parser("fake", help="run a fake cluster, and print the path of its kubeconfig")
    _add_files(fake, "apply a manifest")
    fake.add_argument("--workloads", action="store_true", help="simulate workload controllers and kubelets")
    fake.add_argument(
        "--infrastructure", action="store_true", help="simulate load balancers, storage and EndpointSlices"
    )
    fake.add_argument("--any-field-selector", action="store_true", help="let field selectors use any path")
    fake.add_argument("--skip-cel-rules", action="store_true", help="do not evaluate CEL rules and policies")
    fake.add_argument("--skip-webhooks", action="store_true", help="admit writes that a webhook would judge")
    fake.add_argument("-v", "--verbose", action="store_true", help="print every request")

    types = commands.add_parser("types", help="print a Python module with types for custom resources")
    types.add_argument(
        "kinds", nargs="*", metavar="KIND", help="a kind whose CRD is installed on the cluster"
    )
    _add_files(types, "a manifest with CRDs")
    types.add_argument("--kubeconfig", metavar="FILE", help="the kubeconfig (default: as kubectl)")
    types.add_argument("--context", help="the kubeconfig context (default: the current one)")

    commands.add_parser("demo", help="show handlers, lookups and waits on a fake cluster")

    given = _in_argparse_form(list(sys.argv[1:] if arguments is None else arguments))
    if given and (command := commands.choices.get(given[0])):
        # kubectl takes names on both sides of a flag, which argparse does only for a parser without commands.
        return command.parse_intermixed_args(given[1:], argparse.Namespace(command=given[0]))
    return parser.parse_args(given)
