"""What a selection that is empty may have been meant to find."""

from __future__ import annotations

import bisect
import difflib
from collections.abc import Sequence

from informers._base.text import some
from informers._cache.shared_informer import SharedInformer
from informers._causes.inquiry import Inquiry
from informers._objects.identity import Identity
from informers._selectors.scope import Scope
from informers._selectors.selection import EVERYTHING, Selection
from informers._selectors.shard import covers

_NAMES_SHOWN = 3
# Comparing two names for likeness takes about 50 microseconds.
_NAMES_COMPARED = 500


def near_misses(
    inquiry: Inquiry, informers: Sequence[SharedInformer], scope: Scope, wanted: Selection
) -> list[str]:
    """For a selection that is empty."""
    if inquiry.deadline.passed:
        return []

    def cached(selection: Selection) -> list[Identity]:
        candidates = (each._identity for one in informers for each in one.store.candidates(selection))
        return list(candidates if selection == EVERYTHING else filter(selection.covers, candidates))

    asked = wanted.within(scope.selection)
    broader = Selection(name=asked.name) if asked.name else Selection(labels=asked.labels)
    found = cached(broader)
    if not found and broader != EVERYTHING:
        for namespace in dict.fromkeys([None, asked.namespace]):  # the first may be forbidden
            selection = Selection(broader.name, namespace, labels=broader.labels)
            with inquiry.pager(informers[0].collection.kind, selection) as pager:
                found = [identity for identity in pager.first_identities() if broader.covers(identity)]
                break
    listed = (asked.namespace,) if asked.namespace else scope.namespaces
    here = [each for each in found if not listed or each.namespace in listed]
    here.sort(key=lambda each: each.key)
    if here and (shard := scope.shard) and not any(covers(shard, identity) for identity in here):
        return [f"Other shards have: {some([identity.name for identity in here])}."]
    if here:
        return [_why_not_selected(here, asked)]
    if found and broader != EVERYTHING:
        places = some(sorted({identity.namespace for identity in found}))
        return [f"{'The name exists' if asked.name else 'There are matches'} in other namespaces: {places}."]
    return _look_alikes(asked, cached(Selection(namespace=asked.namespace)))


def _why_not_selected(here: list[Identity], asked: Selection) -> str:
    first = here[0]
    if asked.uid and all(identity.uid != asked.uid for identity in here):
        return f"{first.name} has another UID."
    if not asked.labels.matches(first.labels):
        labels = ",".join(f"{key}={value}" for key, value in (first.labels or {}).items())
        return f"{first.name} exists, but has {f'the labels {labels}' if labels else 'no labels'}."
    why = "Only the field selector rules out" if asked.fields else "The server has just got"
    return f"{why}: {some([identity.name for identity in here])}."


def _look_alikes(asked: Selection, cached: list[Identity]) -> list[str]:
    if asked.name:
        names = [identity.name for identity in cached]
        similar = sorted(name for name in names if name.startswith(asked.name))
        similar = similar or _closest(asked.name, names, cutoff=0.7)
        return [f"Similar names: {some(similar)}."] if similar else []
    notes = []
    for requirement in asked.labels.requirements if cached else ():
        values = {(identity.labels or {}).get(requirement.key) for identity in cached}
        if not any(map(requirement.admits, values)):
            present = sorted(value for value in values if value is not None)
            nearest = _closest(min(requirement.values, default=""), present, cutoff=0.0)
            shown = some(list(dict.fromkeys(nearest + present)))
            has = f"The label {requirement.key} has the values: {shown}."
            lacks = f"None of the {len(cached):,} there has the label {requirement.key}."
            notes.append(has if present else lacks)
    return notes[:_NAMES_SHOWN]


def _closest(word: str, known: list[str], cutoff: float) -> list[str]:
    """Among many, only those that sort near it are compared."""
    if len(known) > _NAMES_COMPARED:
        known = sorted(known)
        start = max(bisect.bisect(known, word) - _NAMES_COMPARED // 2, 0)
        known = known[start : start + _NAMES_COMPARED]
    return difflib.get_close_matches(word[:300], known, cutoff=cutoff)
