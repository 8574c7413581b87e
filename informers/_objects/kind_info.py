"""What the objects of one kind in one cache have in common."""

from __future__ import annotations

from informers._base.remembered import remembered
from informers._objects.cuts import Cut, CutShape
from informers._objects.schema import Shape, shape_of_kind


class KindInfo:
    """The kind and the schema that an object shares with its neighbours."""

    def __init__(
        self, api_version: str, kind: str, cut: Cut | None = None, declared: Shape | None = None
    ) -> None:
        """`declared` is the shape of a user's class, to be used in place of the kind's own."""
        self.api_version = api_version
        self.kind = kind
        self.cut = cut
        self._declared = declared
        self._typed: dict[Shape, KindInfo] = {}
        self.untyped: KindInfo | None = None
        """Where it is a declared one, that of the objects in the cache."""
        self.is_secret = (api_version, kind) == ("v1", "Secret")
        self.never_has_status = False
        """Set for a custom kind once a wait has read its schema."""

    def with_cut(self, cut: Cut | None) -> KindInfo:
        return KindInfo(self.api_version, self.kind, cut)

    def declared_as(self, shape: Shape) -> KindInfo:
        if (typed := self._typed.get(shape)) is None:
            typed = self._typed[shape] = KindInfo(self.api_version, self.kind, self.cut, shape)
            typed.untyped = self
        return typed

    @remembered
    def shape(self) -> Shape:
        whole = self._declared or shape_of_kind(self.api_version, self.kind)
        return CutShape(whole, self.cut) if self.cut else whole
