"""Which objects of one kind a call is about."""

from __future__ import annotations

from dataclasses import dataclass

from informers._base.text import printable
from informers._objects.identity import Identity
from informers._selectors.fields import NO_FIELDS, FieldSelector
from informers._selectors.labels import NO_LABELS, LabelSelector


@dataclass(frozen=True, slots=True)
class Selection:
    """Limits on name, namespace, UID, labels and fields, which must all hold."""

    name: str | None = None
    namespace: str | None = None
    uid: str | None = None
    labels: LabelSelector = NO_LABELS
    fields: FieldSelector = NO_FIELDS
    names: frozenset[str] | None = None
    """Any of these. The server cannot select so."""

    def covers(self, identity: Identity) -> bool:
        """Whether everything but the field selector holds, which takes no decoding."""
        return (
            (self.name is None or self.name == identity.name)
            and (self.names is None or identity.name in self.names)
            and (self.namespace is None or self.namespace == identity.namespace)
            and (self.uid is None or self.uid == identity.uid)
            and self.labels.matches(identity.labels)
        )

    def within(self, outer: Selection) -> Selection:
        labels, fields = outer.labels & self.labels, outer.fields & self.fields
        return Selection(self.name, self.namespace or outer.namespace, self.uid, labels, fields)

    @property
    def selectors(self) -> str:
        of_its_name = "metadata.name", True, self.name
        fields = FieldSelector.of(term for term in self.fields.terms if term != of_its_name)
        return ",".join(str(selector) for selector in (self.labels, fields) if selector)

    def describe(self, noun: str) -> str:
        """As in "pods in shop matching app=web"."""
        parts = {"named": self.name, "with uid": self.uid, "in": self.namespace, "matching": self.selectors}
        limits = (f"{word} {value}" for word, value in parts.items() if value)
        return printable(" ".join([noun, *limits]), 400)


EVERYTHING = Selection()
NOTHING = Selection(name="")
"""No object has this name."""
