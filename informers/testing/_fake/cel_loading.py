"""Loading CEL only for the schemas and policies that need it."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

from informers._runtime.forks import late_import
from informers._schema.model import Schema
from informers.testing._fake.errors import unsupported
from informers.testing._fake.schema.nodes import nodes_of

if TYPE_CHECKING:
    from informers.testing._fake.cel.admission import Expressions
    from informers.testing._fake.cel.validation import Validator


def validator_for(schema: Schema, path: str = "") -> Validator | None:
    """None for a schema without rules."""
    nodes = nodes_of(schema.source, path)
    if (first := next((at for at, node in nodes if node.get("x-kubernetes-validations")), None)) is None:
        return None
    with _loading(f"CEL rules, as at {first},"):
        from informers.testing._fake.cel.validation import Validator
    return Validator(schema)


def admission_expressions() -> Expressions:
    with _loading("admission policies"):
        from informers.testing._fake.cel.admission import Expressions
    return Expressions()


@contextlib.contextmanager
def _loading(feature: str) -> Iterator[None]:
    try:
        with late_import():
            yield
    except ImportError as error:
        raise unsupported(
            f"{feature} without the extra `cel` ({error})",
            "Run `pip install 'informers[cel]'`, pass skip_cel_rules=True to leave them unchecked, "
            "or use ControlPlane.",
        ) from None
