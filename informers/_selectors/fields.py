"""Field selectors. The grammar is the server's; the paths are any that an object has."""

from __future__ import annotations

import functools
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

from informers._base.errors import SelectorError
from informers._objects.paths import Path, PathError, as_text
from informers._objects.resource import Resource
from informers._objects.schema import Form, shape_of_kind
from informers._selectors.limits import check_text, malformed

FieldSelectorLike: TypeAlias = str | Mapping[str, str | int | bool] | None

_TERM = re.compile(r"(?:\\.?|[^,\\])++", re.DOTALL)
_OPERATOR = re.compile("!=|==|=")
_VALUE = re.compile(r"(?:\\[\\,=]|[^\\,=])*+")

# Names that the server accepts although they are not paths. The first path with a value counts.
_ALIASES = {
    ("v1", "Pod", "spec.host"): ("spec.nodeName",),
    ("v1", "Event", "source"): ("source.component", "reportingComponent"),
    ("batch/v1", "Job", "status.successful"): ("status.succeeded",),
}
# The server leaves out the zero values of built-in kinds, and selects as if they were there.
_WHEN_ABSENT = {Form.BOOLEAN: "false", Form.NUMBER: "0"}


class Term(NamedTuple):
    path: str
    equal: bool
    value: str

    def __str__(self) -> str:
        return self.path + ("=" if self.equal else "!=") + re.sub(r"([\\,=])", r"\\\1", self.value)


@dataclass(frozen=True, slots=True)
class FieldSelector:
    """Terms that must all hold, in a canonical order so that equal selectors compare equal."""

    terms: tuple[Term, ...] = ()

    @classmethod
    def of(cls, terms: Iterable[Term]) -> FieldSelector:
        return cls(tuple(sorted(set(terms))))

    @property
    def paths(self) -> list[str]:
        return [term.path for term in self.terms if term.path not in ("metadata.name", "metadata.namespace")]

    def pinned(self, path: str) -> str | None:
        """The value that `path` must have, if there is one."""
        return next((term.value for term in self.terms if term.equal and term.path == path), None)

    def contradicts(self, other: FieldSelector) -> bool:
        return any(
            mine.path == theirs.path
            and (mine.equal or theirs.equal)
            and (mine.value == theirs.value) != (mine.equal == theirs.equal)
            for mine in self.terms
            for theirs in other.terms
        )

    def __and__(self, other: FieldSelector) -> FieldSelector:
        return FieldSelector.of(self.terms + other.terms)

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __str__(self) -> str:
        return ",".join(map(str, self.terms))


NO_FIELDS = FieldSelector()


def parse_fields(selector: FieldSelectorLike) -> FieldSelector:
    if selector is None:
        return NO_FIELDS
    if isinstance(selector, Mapping):
        for path, value in selector.items():
            if not isinstance(path, str) or not isinstance(value, str | int) or re.search(r"[\\,=!]", path):
                raise malformed("field", str(selector), "it must map dotted paths to single values.")
        selector = ",".join(str(Term(path, True, *as_text([value]))) for path, value in selector.items())
    if not isinstance(selector, str):
        raise SelectorError(f"field_selector must be a string or a dict, not {type(selector).__name__}.")
    check_text("field", selector)
    return _parse_text(selector)


@functools.lru_cache(maxsize=512)
def _parse_text(text: str) -> FieldSelector:
    terms = []
    for term in _TERM.findall(text):
        operator = _OPERATOR.search(term)
        if operator is None:
            raise malformed("field", text, f"{term!r} needs one of =, == and !=.")
        path, value = term[: operator.start()], term[operator.end() :]
        if not path and not value:
            continue
        if not path or re.search(r"[\s<>]", path):
            raise malformed("field", text, f"{path!r} is not a path. Write path=value, without spaces.")
        if not _VALUE.fullmatch(value):
            raise malformed("field", text, r"in a value, write '=' as '\=', ',' as '\,' and '\' as '\\'.")
        terms.append(Term(path, operator[0] != "!=", re.sub(r"\\(.)", r"\1", value)))
    return FieldSelector.of(terms)


class FieldMatcher:
    """A field selector applied to the objects of one kind."""

    def __init__(self, selector: FieldSelector, api_version: str, kind: str) -> None:
        self._checks: list[tuple[Term, Callable[[Resource], list[str]]]] = []
        self.paths: list[Path] = []
        self.agrees_with_server = True
        """False where a server that accepted the selector would read it otherwise."""
        # Name and namespace come first, as they can rule out even an object whose content is not cached.
        for term in sorted(selector.terms, key=lambda term: not term.path.startswith("metadata.")):
            try:
                self._checks.append((term, self._reader(term.path, api_version, kind)))
            except PathError as problem:
                raise malformed("field", str(selector), str(problem)) from None

    def __call__(self, resource: Resource) -> bool:
        return all((term.value in read(resource)) == term.equal for term, read in self._checks)

    def _reader(self, name: str, api_version: str, kind: str) -> Callable[[Resource], list[str]]:
        if name == "metadata.name":
            return lambda resource: [resource._identity.name]
        if name == "metadata.namespace":
            return lambda resource: [resource._identity.namespace]
        shape = shape_of_kind(api_version, kind)
        paths = [Path(text, shape) for text in _ALIASES.get((api_version, kind, name), (name,))]
        self.paths += paths
        self.agrees_with_server &= not paths[0].repeats
        absent = [_WHEN_ABSENT.get(paths[0].form, "")]
        return lambda resource: next(filter(None, (as_text(p.values(resource)) for p in paths)), absent)


field_matcher = functools.lru_cache(maxsize=512)(FieldMatcher)
