"""The matcher of `wait_until` and `assert_stays`.

It keeps the verdict of each object that does not pass, so an event costs one check however many are selected.
"""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

from informers._base.text import printable
from informers._client.status_schemas import SchemaLookup, StatusSchemas
from informers._conditions import context, custom, readiness, status
from informers._conditions.applied import Manifest
from informers._conditions.condition import Needs
from informers._conditions.verdict import MET, State, Verdict
from informers._objects.resource import Resource
from informers._runtime.pausing import Wake
from informers._selectors.scope import Scope
from informers._waits.criteria import Criteria
from informers._waits.matchers import Matcher, Unmet


class Pinned(NamedTuple):
    """The UID that a wait is for. Once that object is gone, the wait can never be met."""

    uid: str
    scope: Scope
    is_fresh: bool

    def why_gone(self, *, was_seen: bool) -> str:
        if not was_seen or self.scope.namespace_selector is not None:
            why = f"is gone, or is not among them: the informer holds {self.scope.describe()}."
        elif selectors := self.scope.shown().selectors:
            why = f"was deleted, or no longer matches the informer's selector {selectors}."
        else:
            why = "is gone, and a UID is never used again."
        return f"The object with the UID {printable(self.uid, 100)} {why}"


class EveryItem(Matcher):
    """All objects meet a condition and there are enough of them, or else at least so many meet it."""

    needs_objects = True

    def __init__(
        self,
        criteria: Criteria,
        schemas: StatusSchemas,
        wake: Wake,
        named: int = 0,
        pinned: Pinned | None = None,
    ) -> None:
        """`named` is the number of objects, where they are given by name."""
        super().__init__()
        self.criteria = criteria
        self.manifests: Mapping[str, Manifest] = {}
        self.must_last = bool(criteria.period)
        self._named, self._pinned, self._pinned_exists = named, pinned, False
        self._count = None if criteria.at_least else criteria.count or named or None
        self._needs = criteria.needs
        self._schemas = _SchemaAnswers(schemas, wake)
        self._unmet: dict[str, Verdict] = {}
        self._replaced: dict[str, Verdict] = {}
        self._failed: set[str] = set()

    @property
    def goal(self) -> str:
        return str(self.criteria.condition)

    @property
    def requirement(self) -> str:
        if at_least := self.criteria.at_least:
            return f", and at least {at_least:,} must be"
        is_off = self.criteria.count not in (None, self.counts()[1])
        return f", and there must be exactly {self.criteria.count:,}" if is_off else ""

    @property
    def is_undecided(self) -> bool:
        return any(was_pending and keys for (_, was_pending), keys in tuple(self._schemas.told.items()))

    def see(self, key: str, resource: Resource | None, *, is_selected: bool) -> bool:
        self._pinned_exists = resource is not None
        return super().see(key, resource, is_selected=is_selected)

    def judge(self, *, is_complete: bool) -> None:
        # A cache that is not fresh may not have heard of the object yet.
        is_known = is_complete and self._pinned and (self._pinned.is_fresh or self.has_seen_any)
        if self._pinned and is_known and not (self._pinned_exists or self.why_failed):
            self.fail(self._pinned.why_gone(was_seen=self.has_seen_any))
        super().judge(is_complete=is_complete)

    def update(self, key: str, resource: Resource | None) -> None:
        if self._named and not self.criteria.must_stay and self._keeps_its_verdict(key, resource):
            return
        super().update(key, resource)
        self._unmet.pop(key, None)
        self._replaced.pop(key, None)
        self._failed.discard(key)
        for keys in self._schemas.told.values():
            keys.discard(key)
        if resource is None:
            return
        try:
            if self._needs in Needs.USER_CODE and not self.manifests:
                self._check(key, resource)
            else:
                with context.using(self._context(key, resource)):
                    self._check(key, resource)
        except Exception as error:
            error.add_note(status.naming(resource))
            raise

    def recheck(self) -> list[str]:
        keys = self._schemas.take_outdated()
        for key in keys:
            self.see(key, self.objects[key], is_selected=True)
        return keys

    def close(self) -> None:
        self._schemas.memberships.close()

    def is_lagging(self, key: str) -> bool:
        """Whether the object is the version that is waited for, and has yet to meet the condition."""
        if key in self._unmet and (manifest := self.manifests.get(key)) and manifest.is_required:
            return manifest.verdict(self.objects[key]) is MET
        return key in self._unmet

    def fail_object(self, key: str, reason: str) -> None:
        self._unmet[key] = Verdict(State.FAILED, reason)
        self.fail()

    def is_met(self) -> bool:
        passing, total = self.counts()
        if at_least := self.criteria.at_least:
            return passing >= at_least
        return passing == total and (total == self._count if self._count else total > 0)

    def passes(self, key: str) -> bool:
        return key in self.objects and key not in self._unmet and key not in self._replaced

    def result(self) -> list[Resource]:
        return [self.objects[key] for key in sorted(self.objects) if self.passes(key)]

    def counts(self) -> tuple[int, int]:
        total = len(self.objects) - len(self._replaced)
        return total - len(self._unmet), total

    def unmet(self) -> dict[str, Unmet]:
        # Finished pods are only worth naming where nothing else explains the wait.
        too_few = self.counts()[1] < (self._count or self.criteria.at_least or 1)
        shown = self._unmet or (self._replaced if too_few else {})
        return {
            key: Unmet(self.objects[key], verdict.reason, verdict.state is State.FAILED, verdict.advice)
            for key, verdict in sorted(shown.items())
        }

    def summary(self, subject: str) -> str:
        passing, total = self.counts()
        text = f"{passing:,} of {total:,} {subject} are {self.goal}" if total else f"there are no {subject}"
        text += f", not counting {len(self._replaced):,} finished" if self._replaced else ""
        is_vague = self.criteria.at_least and not total
        return f"{text}{self.requirement}{f' {self.goal}' if is_vague else ''}."

    def _context(self, key: str, resource: Resource) -> context.Context:
        asks = Needs.SCHEMA in self._needs and custom.depends_on_schema(resource)
        awaits_schema = asks and not self._schemas.tell(key, resource)
        return context.Context(self.manifests.get(key), resource._identity, awaits_schema)

    def _keeps_its_verdict(self, key: str, resource: Resource | None) -> bool:
        """A Job or pod that finished and met the condition has done so for good, although it is removed."""
        last = self.objects.get(key)
        if last is None or key in self._unmet:
            return False
        if resource is not None:
            deleting = status.if_kept(status.being_deleted, resource)
            if deleting is None or resource._identity.uid != last._identity.uid:
                return False
        return readiness.has_finished(last)

    def _check(self, key: str, resource: Resource) -> None:
        criteria = self.criteria
        if criteria.fail_if is not None and criteria.fail_if(resource):
            self.fail_object(key, f"fail_if: it is {criteria.fail_if}")
            return
        verdict = self._verdict(resource)
        if verdict.state is State.MET:
            return
        if verdict.state is State.FAILED:  # a fix that is on its way must not fail on what it replaces
            verdict = context.other_version(resource) or verdict
        (self._replaced if verdict.state is State.REPLACED else self._unmet)[key] = verdict
        if verdict.state is State.FAILED:
            self._failed.add(key)
            # With at_least, others may make up for it, unless all are named and too few are left.
            too_few_left = self._named and self._named - len(self._failed) < (criteria.at_least or 0)
            if too_few_left or not criteria.at_least:
                self.fail()

    def _verdict(self, resource: Resource) -> Verdict:
        verdict = self.criteria.condition._judge(resource)
        if not verdict.is_finished or not (self._named or self._pinned):
            return verdict
        if self._pinned or verdict.name_is_spent:
            return status.hopeless(resource, f"{verdict.reason}, and this pod will not run again")
        return Verdict(State.UNMET, f"{verdict.reason}, and it has not been replaced yet")


class _SchemaAnswers:
    """Tells objects without a status whether their kind ever has one, and notes who was told what."""

    def __init__(self, schemas: StatusSchemas, wake: Wake) -> None:
        self._look_up, self._wake = schemas, wake
        self.memberships = contextlib.ExitStack()
        self._lookups: dict[tuple[str, str], SchemaLookup] = {}
        self.told = defaultdict[tuple[SchemaLookup, bool], set[str]](set)
        """The keys that got no answer, by their lookup and by whether that was still pending."""

    def tell(self, key: str, resource: Resource) -> bool:
        """False while the answer is pending."""
        kind = resource.api_version, resource.kind
        if (lookup := self._lookups.get(kind)) is None:
            lookup = self._lookups[kind] = self._look_up(*kind)
            self.memberships.enter_context(lookup.waiting.joined_by(self._wake))
        is_pending = lookup.is_pending  # this is read first, as it turns false after the answer is set
        if (has_status := lookup.has_status) is None:
            self.told[lookup, is_pending].add(key)
            return not is_pending
        resource._kind_info.never_has_status = not has_status
        return True

    def take_outdated(self) -> list[str]:
        outdated = [
            (each, was) for each, was in self.told if each.has_status is not None or each.is_pending != was
        ]
        return [key for each in outdated for key in sorted(self.told.pop(each))]
