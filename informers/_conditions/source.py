"""Showing a user's function as they wrote it."""

from __future__ import annotations

import ast
import functools
import linecache
from collections.abc import Iterable
from types import CodeType

from informers._base.arguments import name_of
from informers._base.text import printable


def show(function: object) -> str:
    while isinstance(function, functools.partial):
        function = function.func
    code = getattr(function, "__code__", None)
    source = _lambda_source(code) if code is not None and code.co_name == "<lambda>" else None
    return printable(" ".join((source or name_of(function)).split()), 200)


def _lambda_source(code: CodeType) -> str | None:
    text = "".join(linecache.getlines(code.co_filename))
    try:
        nodes = list(ast.walk(ast.parse(text)))
    except (SyntaxError, ValueError):
        return None
    node = _by_position(_lambdas(nodes), code) or _alone_in_an_assert(nodes, code)
    return ast.get_source_segment(text, node) if node else None


def _lambdas(nodes: Iterable[ast.AST]) -> list[ast.Lambda]:
    return [node for node in nodes if isinstance(node, ast.Lambda)]


def _alone_in_an_assert(nodes: list[ast.AST], code: CodeType) -> ast.Lambda | None:
    """Older releases of pytest give everything in an assert the position of the whole."""
    asserts = [node for node in nodes if isinstance(node, ast.Assert) and node.lineno == code.co_firstlineno]
    lambdas = _lambdas(inner for node in asserts for inner in ast.walk(node))
    return lambdas[0] if len(lambdas) == 1 else None


def _by_position(lambdas: list[ast.Lambda], code: CodeType) -> ast.Lambda | None:
    # One line may have several. Ours is the innermost whose body has all of its instructions.
    spans = ((line, start, end) for line, _, start, end in code.co_positions() if (start, end) != (0, 0))
    places = [(line, start) for line, start, _ in spans if line is not None and start is not None]

    def has_them_all(node: ast.Lambda) -> bool:
        start, end = (node.lineno, node.col_offset), (node.end_lineno or 0, node.end_col_offset or 0)
        return all(start <= place <= end for place in places)

    candidates = [node for node in lambdas if node.lineno == code.co_firstlineno and has_them_all(node)]
    if not candidates or (len(candidates) > 1 and not places):
        return None
    return max(candidates, key=lambda node: node.col_offset)
