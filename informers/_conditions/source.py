"""Showing a user's function as they wrote it."""

from __future__ import annotations

import ast
import functools
import linecache
from types import CodeType

from informers._base.callbacks import name_of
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
        lambdas = [node for node in ast.walk(ast.parse(text)) if isinstance(node, ast.Lambda)]
    except (SyntaxError, ValueError):
        return None
    # One line may have several. Ours is the innermost whose body has all of its instructions.
    places = [
        (line, column)
        for line, _, column, end in code.co_positions()
        if line is not None and column is not None and (column, end) != (0, 0)
    ]
    candidates = [
        node
        for node in lambdas
        if node.lineno == code.co_firstlineno
        and all(
            (node.lineno, node.col_offset) <= place <= (node.end_lineno or 0, node.end_col_offset or 0)
            for place in places
        )
    ]
    if not candidates or (len(candidates) > 1 and not places):
        return None
    return ast.get_source_segment(text, max(candidates, key=lambda node: node.col_offset))
