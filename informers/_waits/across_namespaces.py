"""A wait on an informer whose namespaces come and go."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from informers._cache.shared_informer import SharedInformer
from informers._runtime.cancel import CancelToken
from informers._runtime.clock import Deadline
from informers._runtime.pausing import Wake
from informers._selectors.scope import Scope
from informers._selectors.selection import EVERYTHING, Selection
from informers._waits.matchers import Matcher
from informers._waits.source import Source
from informers._waits.wait import Wait


class WaitAcrossNamespaces(Wait):
    """Has one more source, for the namespaces, which must become fresh like any other.

    Its batches share the inbox, so a namespace joins or leaves at the right point among the other changes.
    """

    def __init__(
        self,
        token: CancelToken,
        wake: Wake,
        matcher: Matcher,
        *,
        fresh: bool,
        scope: Scope,
        selection: Selection,
        namespaces: SharedInformer,
        current_informers: Callable[[], Mapping[str | None, SharedInformer]],
        read_now: bool,
    ) -> None:
        """`current_informers` gives them by namespace, for the newest state of the cache of namespaces."""
        runtime = namespaces.runtime
        # A namespace may leave while its read is outstanding, and then that never comes.
        super().__init__(
            runtime,
            token,
            wake,
            matcher,
            fresh=fresh,
            scope=scope,
            selection=selection,
            keep_order_for=runtime.timings.slow_set_read,
        )
        self._selection, self._current_informers = selection, current_informers
        self._has_members = False
        self._members: dict[str, Source] = {}
        wanted = Selection(name=selection.namespace) if selection.namespace else EVERYTHING
        self._namespaces = self.follow(namespaces, wanted, read_now=read_now)

    @property
    def object_sources(self) -> list[Source]:
        return list(self._members.values())

    def _note_freshness(self, source: Source) -> None:
        if source is self._namespaces and source.is_fresh and not self._has_members:
            self._has_members = True
            self._update_members()  # now, or the wait would count as fresh without them
        super()._note_freshness(source)

    def _match(self, source: Source, deadline: Deadline) -> bool:
        if source is not self._namespaces:
            return super()._match(source, deadline)
        self._update_members()
        return True

    def _update_members(self) -> None:
        namespaces = self._namespaces
        changed, namespaces.unmatched = namespaces.unmatched, set()
        informers = self._current_informers() if changed else {}
        for name in sorted(changed):
            # None also where it has left again, which a later batch will say.
            informer = informers.get(name) if name in namespaces.objects else None
            member = self._members.get(name)
            if member and (name not in namespaces.objects or informer not in (None, member.informer)):
                self._drop(self._members.pop(name))
            if informer and name not in self._members:
                self._members[name] = self.follow(informer, self._selection)

    def _drop(self, member: Source) -> None:
        self._unfollow(member)
        self.forget(member)
        member.clear()
        super()._match(member, self.runtime.deadline(None))
