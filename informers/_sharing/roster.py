"""The informers that one factory has handed out. That outlives a fork, and its hub does not."""

from __future__ import annotations

import contextlib
import weakref

from informers._base import forks
from informers._base.config import InformerConfig, checked_config
from informers._base.errors import StoppedError, needs_a_person
from informers._base.pausing import Pausing, Wake
from informers._base.threads import run_closing
from informers._base.time import SyncTimeout, sync_deadline
from informers._objects.slimming import PathsLike, Transform, slimming_for
from informers._reflector.status import InformerStatus
from informers._selectors.fields import FieldSelectorLike, parse_fields
from informers._selectors.labels import LabelSelectorLike, parse_labels
from informers._selectors.scope import NamespacesLike
from informers._selectors.shard import Shard
from informers._sharing.handle import Handle, whole_scope
from informers._sharing.hub import Hub
from informers._sharing.shared import SharedInformer
from informers._subscriptions.feed import Lease
from informers._waits.first_sync import first_lists
from informers._wire.kinds import Kind
from informers._wire.resolver import ResourceTypeLike


class Roster:
    def __init__(self, hub: Hub) -> None:
        self.hub = hub
        self._handles = weakref.WeakSet[Handle]()
        self._inherited: list[Handle] = []
        forks.renew_in_children(self)

    def kind(
        self, resource: ResourceTypeLike, label_selector: LabelSelectorLike, field_selector: FieldSelectorLike
    ) -> Kind:
        self.hub.require_open()
        # A mistake in these is raised even when discovery cannot be reached.
        parse_labels(label_selector)
        parse_fields(field_selector)
        advice = "To wait for a CRD that is not installed yet, pass a ResourceType."
        return self.hub.resolver.resolve(resource, advice=advice)

    def open(
        self,
        resource: ResourceTypeLike,
        *,
        namespace: NamespacesLike,
        label_selector: LabelSelectorLike,
        field_selector: FieldSelectorLike,
        metadata_only: bool,
        keep: PathsLike,
        drop: PathsLike,
        transform: Transform | None,
        shard: Shard | None,
        config: InformerConfig | None,
    ) -> Handle:
        config = self.hub.config if config is None else checked_config(config)
        kind = self.kind(resource, label_selector, field_selector)
        slimming = slimming_for(kind.type.api_version, kind.name, metadata_only, keep, drop, transform)
        scope = whole_scope(kind, slimming).narrowed(namespace, label_selector, field_selector, shard)
        handle = Handle(self.hub, kind, scope, config)
        self._handles.add(handle)
        return handle

    def running(self) -> list[SharedInformer]:
        """In a forked child, asking about all informers is a use of each."""
        for handle in self._inherited:
            with contextlib.suppress(StoppedError):
                handle.resume()
        self._inherited = []
        return [each for each in self.hub.informers if each.is_lasting]

    def until_synced(self, wake: Wake, timeout: SyncTimeout) -> Pausing[None]:
        deadline = sync_deadline(timeout, self.hub.config.sync_timeout)
        yield from first_lists(wake, [each.feed for each in self.running()], Lease(), deadline)
        self.hub.require_open()

    def is_healthy(self, grace: float) -> bool:
        return all(_is_healthy(each.status, grace) for each in self.running()) and not self.hub.is_closed

    def close(self) -> None:
        self.hub.is_closed = True
        run_closing(self.hub.close)

    def _renew_in_child(self) -> None:
        forks.set_aside(self.hub)
        self.hub, self._inherited = self.hub.in_child(), list(self._handles)


def _is_healthy(status: InformerStatus, grace: float) -> bool:
    if not status.synced or status.last_error is None:
        return status.synced
    # A Role with list and without watch must not pass its rollout.
    never_worked = not status.watches and needs_a_person(status.last_error)
    return status.failing_for < grace and not never_worked
