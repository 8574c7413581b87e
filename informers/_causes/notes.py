"""What a report adds about one object: its Events, the pod below it that is not ready, and that pod's log."""

from __future__ import annotations

import contextlib
from collections import Counter
from datetime import UTC, datetime
from typing import Any

from informers._base.errors import FieldCutError, InformerError
from informers._causes.inquiry import Inquiry
from informers._client.kinds import built_in_kind
from informers._client.logs import last_lines
from informers._conditions import ownership, readiness, status
from informers._conditions.ownership import WORKLOADS
from informers._conditions.pods import POD, crashed_container
from informers._objects.resource import Resource
from informers._selectors.fields import parse_fields
from informers._selectors.labels import parse_labels
from informers._selectors.selection import Selection

_EVENTS_SHOWN = 2
_EVENTS, _PODS = built_in_kind("Event"), built_in_kind("Pod")
# Normal events that say what went well, and never why an object is stuck.
_ROUTINE = {
    *("Scheduled", "Pulled", "Created", "Started", "Killing", "Completed"),
    *("ScalingReplicaSet", "SuccessfulCreate", "SuccessfulDelete"),
}
_NEVER = datetime.min.replace(tzinfo=UTC)


class Notes:
    """Remembers the owners that it has read, as the objects of one report often share them."""

    def __init__(self, inquiry: Inquiry, log_lines: int) -> None:
        self._inquiry, self._registry, self._deadline = inquiry, inquiry.registry, inquiry.deadline
        self._log_lines, self._reads = log_lines, Counter[object]()
        self._owners: dict[str, Resource | None] = {}

    def on(self, resource: Resource, reason: str) -> list[str]:
        """Its events, and the newest pod below it that is not ready. An owner only counts its pods."""
        if resource._kind_info.is_secret or self._deadline.passed:  # an event may quote what it is about
            return []
        notes, kind = self._event_notes(resource), status.kind_of(resource)
        with contextlib.suppress(FieldCutError):
            if kind == POD:
                return notes + self._log_notes(resource)
            may_own = ownership.may_own_pods(resource.api_version, bool(resource._identity.namespace))
            may_lag = readiness.hint(resource) if kind in WORKLOADS else may_own
            if may_lag and (chain := self._way_from_unready_pod(resource, reason)):
                way, pod = ownership.described(chain), chain[0]
                notes += [] if f"{way} " in reason else [f"{way}: {readiness.hint(pod)}"]
                notes += [*self._log_notes(pod), *self._event_notes(pod)]
        return notes

    def _event_notes(self, resource: Resource) -> list[str]:
        """Some causes come only as a Normal event, such as a claim's wait for its first consumer."""
        events = self._events(resource, "Warning")[-_EVENTS_SHOWN:]
        normal = () if events else self._events(resource, "Normal")
        events += [each for each in normal if each.reason not in _ROUTINE][-1:]
        return list(map(_event_line, events))

    def _events(self, resource: Resource, event_type: str) -> list[Resource]:
        """The newest last."""
        identity = resource._identity
        about = {"involvedObject.kind": resource.kind, "involvedObject.name": identity.name}
        about["type"] = event_type
        # Events for kinds without a namespace are put into the default one.
        selection = Selection(namespace=identity.namespace or "default", fields=parse_fields(about))
        # Kubelets give a node's name as its UID.
        own, events = (None, identity.uid, identity.name), self._inquiry.first_page(_EVENTS, selection)
        return sorted((event for event in events if event.involved_object.uid in own), key=_last_seen)

    def _way_from_unready_pod(self, top: Resource, reason: str) -> list[Resource]:
        """The pod, and its owners up to the top one."""
        is_workload, self._owners[top._identity.uid] = status.kind_of(top) in WORKLOADS, top
        labels = parse_labels(top.spec.selector if is_workload else None)
        selection = Selection(namespace=top._identity.namespace or None, labels=labels)
        with self._inquiry.pager(_PODS, selection) as pager, contextlib.closing(pager.pages()) as pages:
            for pod in (pod for page in pages for pod in _suspects(page, top, reason)):
                chain = [pod]
                for owner in ownership.owners_above(pod, self._find_owner):
                    chain.append(owner)
                    if owner is top:
                        break
                if is_workload and len(chain) == 1:  # its owner may not be read, so the selector decides
                    return [pod, top]
                # A pod that is going, or is a StatefulSet's, holds the next revision up.
                is_stateful = any(each.kind == "StatefulSet" for each in chain[1:2])
                is_in_the_way = pod.metadata.deletion_timestamp or is_stateful
                if chain[-1] is top and (is_in_the_way or ownership.is_current_revision(chain)):
                    return chain
        return []

    def _find_owner(self, child: Resource, reference: Any) -> Resource | None:
        """It is read by name, as a cache of its kind might not be filled within the time limit.

        The second of a kind comes with a page of others, or each broken neighbour would take its own request.
        """
        if reference.uid not in self._owners and not self._deadline.passed:
            with contextlib.suppress(InformerError):
                kind = self._registry.resolver.resolve(ownership.kind_named_by(reference), self._deadline)
                self._reads[kind, (place := child._identity.namespace * kind.type.namespaced or None)] += 1
                for name in [None, reference.name] if self._reads[kind, place] == 2 else [reference.name]:
                    if reference.uid not in self._owners:
                        page = self._inquiry.first_page(kind, Selection(name, place))
                        self._owners = {each._identity.uid: each for each in page} | self._owners
        return self._owners.setdefault(reference.uid, None)

    def _log_notes(self, pod: Resource) -> list[str]:
        if not self._log_lines or not (crash := crashed_container(pod)):
            return []
        runtime, transport = self._registry.runtime, self._registry.transport
        try:
            lines = last_lines(runtime, transport, pod._identity, *crash, self._log_lines, self._deadline)
        except InformerError as error:
            why = "The report's time ran out." if self._deadline.passed else error
            return [f"The log of {crash[0]} could not be read. {why}"]
        return [f"Log of {crash[0]}:{'' if lines else ' empty'}", *(f"| {line}" for line in lines)]


def _suspects(pods: list[Resource], top: Resource, reason: str) -> list[Resource]:
    """The likeliest first: one that `reason` blames already, then those that are named after the top."""

    def rank(pod: Resource) -> tuple[object, ...]:
        name, is_live = pod._identity.name, not pod.metadata.deletion_timestamp
        signs = f"pod {name} " in reason, is_live, top._identity.name in name, bool(crashed_container(pod))
        return signs, pod.metadata.creation_timestamp or _NEVER

    unready = [pod for pod in pods if pod.status.phase != "Succeeded" and readiness.hint(pod)]
    return sorted(unready, key=rank, reverse=True)


def _last_seen(event: Resource) -> datetime:
    last_of_series = event.series and event.series.last_observed_time
    return last_of_series or event.last_timestamp or event.event_time or _NEVER


def _event_line(event: Resource) -> str:
    count = (event.series and event.series.count) or event.count or 1
    return f"{event.type} {event.reason}{f' x{count}' if count > 1 else ''}: {event.message or ''}"
