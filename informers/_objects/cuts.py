"""The shape of objects from which parts were cut. It says both what to remove and what cannot be read."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

import msgspec

from informers._base.errors import FieldCutError
from informers._base.text import printable
from informers._objects.odd_json import TOO_DEEP, leniently, split_record
from informers._objects.schema import Field, Form, Shape, fold

Steps: TypeAlias = tuple[str, ...]
"""A path, split at every dot. Lists take no step."""

# The keys of a map may be new in every object.
_KEYS_REMEMBERED = 256

_split_list = msgspec.json.Decoder(list[msgspec.Raw]).decode


class Cut(NamedTuple):
    keep: frozenset[Steps] | None
    drop: frozenset[Steps]
    why: str
    """Completes "spec is not in the cache, as ..."."""
    is_altered: bool = False
    """Whether a transform changed more than the managedFields."""

    @property
    def loses_data(self) -> bool:
        """If the object is written back. A server keeps the managedFields of one that comes without."""
        return self.is_altered or self.keep is not None or bool(self.drop - {("metadata", "managedFields")})


def parts_holding(mark: bytes, value: bytes | msgspec.Raw, levels: int = 2) -> Iterator[Steps]:
    """The paths, of at most that many keys, to the parts of encoded JSON that have the mark in them."""
    if not (levels and bytes(value).startswith(b"{")):
        yield ()
        return
    for key, part in leniently(split_record, value).items():
        if mark in bytes(part):
            yield from ((*key.split("."), *rest) for rest in parts_holding(mark, part, levels - 1))


class CutShape(Shape):
    is_cut = True

    def __init__(self, whole: Shape, cut: Cut, at: Steps = ()) -> None:
        super().__init__(whole.form, CutShape(whole.item, cut, at) if whole.form is Form.LIST else None)
        self.name, self.model_name, self.table_name = whole.name, whole.model_name, whole.table_name
        self.declared, self.is_optional = whole.declared, whole.is_optional
        self.whole = whole
        self.cut = cut
        self._at = at
        self._holds_text = whole.form is Form.MAP and whole.item.form is Form.TEXT
        self._below: dict[str, Shape | None] = {}

    def find_fields(self) -> Iterator[Field]:
        for field in self.whole.by_attribute.values():
            yield field._replace(shape=self.inside(field.wire_name))

    def inside(self, key: str) -> Shape:
        return self._kept(key) or self.whole.inside(key)

    def require(self, steps: Sequence[str]) -> None:
        if self.form is Form.LIST:
            self.item.require(steps)
        elif steps and steps[0].isdecimal() and self.form is not Form.MAP:
            self.require(steps[1:])
        elif steps:
            key, rest = (".".join(steps), ()) if self._holds_text else (steps[0], steps[1:])
            if (inner := self._kept(key)) is None:
                path = printable(".".join((*self._at, *steps)), 300)
                raise FieldCutError(f"{path} is not in the cache, as {self.cut.why}")
            inner.require(rest)

    def remove_from(self, value: bytes | msgspec.Raw) -> object:
        """What is left of encoded JSON, to be encoded. Parts that stay whole are never decoded."""
        opening = bytes(memoryview(value)[:1])
        if opening == b"[" and isinstance(self.item, CutShape):
            try:
                return [self.item.remove_from(item) for item in leniently(_split_list, value)]
            except RecursionError:  # lists take no step, so nothing bounds how many a path leads through
                return msgspec.Raw(TOO_DEEP)
        if opening != b"{":
            return value
        return {
            key: inner.remove_from(part) if isinstance(inner, CutShape) else part
            for key, part in leniently(split_record, value).items()
            if (inner := self._kept(key)) is not None
        }

    def _kept(self, key: str) -> Shape | None:
        try:
            return self._below[key]
        except KeyError:
            if len(self._below) >= _KEYS_REMEMBERED:
                self._below = {}
            inner = self._below[key] = self._look_below(key)
            return inner

    def _look_below(self, key: str) -> Shape | None:
        keep = None if self.cut.keep is None else self._rests(self.cut.keep, key)
        drop = self._rests(self.cut.drop, key)
        if () in drop or keep == frozenset():
            return None
        if keep is not None and () in keep:
            keep = None
        whole = self.whole.inside(key)
        if keep is None and not drop:
            return whole
        return CutShape(whole, Cut(keep, drop, self.cut.why), (*self._at, key))

    def _rests(self, paths: frozenset[Steps], key: str) -> frozenset[Steps]:
        """Of the paths that lead through the key, what comes after it."""
        spell = str if self.form is Form.MAP else fold
        length, wanted = key.count(".") + 1, spell(key)
        rests = frozenset(path[length:] for path in paths if spell(".".join(path[:length])) == wanted)
        return rests & {()} if self._holds_text else rests  # "tls.crt" says nothing of "tls"
