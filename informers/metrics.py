"""Prometheus metrics. They need prometheus_client, which the extra `metrics` installs."""

from __future__ import annotations

import abc
import re
import sys
import traceback
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Any, TypeVar

from informers._api.factory import InformerFactory
from informers._base.arguments import require_type
from informers._base.errors import ConfigError
from informers._base.text import quoted
from informers._cache.health import status_of
from informers._cache.registry import Registry
from informers._cache.shared_informer import SharedInformer
from informers._cache.status import InformerStatus
from informers._queues.queue import WorkQueue
from informers._selectors.scope import Scope

try:
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
    from prometheus_client.registry import Collector
except ImportError as missing:
    raise ImportError(
        "Metrics need prometheus_client. Install it, or this package's extra 'metrics'."
    ) from missing

__all__ = ["InformerCollector", "WorkQueueCollector"]

# Not "namespace", which Prometheus gives to the pod that it scrapes.
_LABELS = ["resource", "resource_namespace", "selector", "shard"]
_GAUGES: dict[str, tuple[str, Callable[[InformerStatus], float]]] = {
    "synced": ("1 once the first list has arrived.", lambda status: status.synced),
    "connected": ("1 while a watch is open.", lambda status: status.connected),
    "failing_seconds": (
        "How long list or watch requests have been failing.",
        lambda status: status.failing_for,
    ),
    "last_contact_timestamp_seconds": (
        "When the server last responded, or 0.",
        lambda status: status.last_contact.timestamp() if status.last_contact else 0,
    ),
    "objects": ("Objects in the cache.", lambda status: status.objects),
}
_COUNTERS = {
    "lists": "Lists that were completed.",
    "watches": "Watches that were opened.",
    "events": "Watch events that were received.",
    "errors": "Requests that failed.",
    "callback_errors": "Exceptions from handlers, index functions and transforms.",
    "merges": "Events merged into others, for handlers that had fallen behind.",
}
_Source = TypeVar("_Source")
_Family = type[GaugeMetricFamily] | type[CounterMetricFamily]
_QUEUE_GAUGES = {
    "depth": "Keys that are due.",
    "in_progress": "Keys that workers are processing.",
    "longest_running_seconds": "How long the oldest key in progress has taken.",
}
_QUEUE_COUNTERS = {
    "adds": "Keys that were added, retries included.",
    "retries": "Retries that were scheduled.",
    "errors": "Exceptions from reconcile.",
}
_QUEUE_HISTOGRAMS = {
    "wait_seconds": "From when a key was due until a worker took it.",
    "duration_seconds": "How long a worker took for a key.",
}


class _Merging(Collector):
    """One of the collectors of a kind and prefix in a registry. The first reports for them all.

    A registry writes out each collector's metrics on their own, and a metric may be written only once.
    """

    _prefix: str
    _sources: dict[str, Any]

    def describe(self) -> Iterator[Metric]:
        """Describe the metrics to the registry."""
        # A registry refuses two collectors that describe one metric. These clash only where the names do.
        markers = (f"{self._prefix}_named_{name.encode().hex()}" for name in self._sources)
        yield from (GaugeMetricFamily(marker, "") for marker in markers)
        if not self._siblings():
            yield from self._metrics({})

    def collect(self) -> Iterator[Metric]:
        """Return the current samples."""
        siblings = self._siblings() or [self]
        if siblings[0] is self:
            yield from self._metrics({name: its for each in siblings for name, its in each._sources.items()})

    def _siblings(self) -> list[_Merging]:
        """A collector is not told which registry is asking, so that is read off the stack."""
        for frame, _ in traceback.walk_stack(sys._getframe()):
            if frame.f_globals.get("__name__") == "prometheus_client.registry":
                asking = frame.f_locals.get("self")
                registered = list(getattr(getattr(asking, "_registry", asking), "_collector_to_names", ()))
                alike = [
                    each for each in registered if isinstance(each, _Merging) and each._prefix == self._prefix
                ]
                return alike if self in alike or frame.f_code.co_name != "collect" else []
        return []

    @abc.abstractmethod
    def _metrics(self, sources: dict[str, Any]) -> Iterator[Metric]: ...


class InformerCollector(_Merging):
    """A Prometheus collector for the informers and elections of factories.

    It reads their status when it is scraped. A factory's name becomes the label `cluster`.
    """

    def __init__(self, factory: InformerFactory, *more: InformerFactory, prefix: str = "informers") -> None:
        for each in (factory, *more):
            require_type(each, InformerFactory, "Metrics are collected from an InformerFactory")
        self._sources = _by_name([(each.name, each._registry) for each in (factory, *more)], "factories")
        self._prefix = _checked_prefix(prefix)

    def _metrics(self, sources: dict[str, Registry]) -> Iterator[Metric]:
        cluster_label = ["cluster"] if any(sources) else []
        statuses: dict[tuple[str, ...], InformerStatus] = {}
        pending, leading = Counter[tuple[str, ...]](), Counter[tuple[str, ...]]()
        for name, registry in ((name, each.current) for name, each in sources.items()):
            registry.subscribe_inherited()
            cluster = [name] * len(cluster_label)
            # Two that differ in their options alone would otherwise be two series of one name.
            alike = defaultdict[tuple[str, ...], list[SharedInformer]](list)
            for each in registry.running():
                alike[*cluster, *_labels(each.scope)].append(each)
            statuses |= {labels: status_of(registry, parts) for labels, parts in alike.items()}
            for listener in registry.open_listeners():
                handler = listener.name.removeprefix("handler ")
                pending[*cluster, *_labels(listener.scope), handler] += listener.pending
            for elector in tuple(registry.electors):
                leading[*cluster, elector.lease] += elector.term is not None
        names, prefix = [*cluster_label, *_LABELS], self._prefix
        for name, (text, read) in _GAUGES.items():
            values = {labels: read(each) for labels, each in statuses.items()}
            yield _family(GaugeMetricFamily, f"{prefix}_{name}", text, names, values)
        for name, text in _COUNTERS.items():
            values = {labels: getattr(each, name) for labels, each in statuses.items()}
            yield _family(CounterMetricFamily, f"{prefix}_{name}", text, names, values)
        text = "Events that are waiting for a handler or iterator."
        yield _family(GaugeMetricFamily, f"{prefix}_backlog", text, [*names, "handler"], pending)
        if leading or not sources:  # with none, the metrics are being described
            text = "1 while this replica leads."
            yield _family(GaugeMetricFamily, f"{prefix}_leader", text, [*cluster_label, "lease"], leading)


class WorkQueueCollector(_Merging):
    """A Prometheus collector for work queues. A queue's name becomes the label `queue`."""

    def __init__(self, queue: WorkQueue[Any], *more: WorkQueue[Any], prefix: str = "informers") -> None:
        for each in (queue, *more):
            require_type(each, WorkQueue, "These metrics are collected from a WorkQueue")
        self._sources = _by_name([(each._keys.name, each) for each in (queue, *more)], "queues")
        self._prefix = f"{_checked_prefix(prefix)}_queue"

    def _metrics(self, sources: dict[str, WorkQueue[Any]]) -> Iterator[Metric]:
        measured = {(name,): queue._keys.measure() for name, queue in sources.items()}
        for family, texts in ((GaugeMetricFamily, _QUEUE_GAUGES), (CounterMetricFamily, _QUEUE_COUNTERS)):
            for name, text in texts.items():
                values = {labels: each[name] for labels, each in measured.items()}
                yield _family(family, f"{self._prefix}_{name}", text, ["queue"], values)
        for name, text in _QUEUE_HISTOGRAMS.items():
            histograms = HistogramMetricFamily(f"{self._prefix}_{name}", text, labels=["queue"])
            for labels, each in measured.items():
                histograms.add_metric(labels, each[name].buckets(), each[name].total)
            yield histograms


def _family(family: _Family, name: str, text: str, labels: list[str], values: Mapping[Any, float]) -> Metric:
    metric = family(name, text, labels=labels)
    for each, value in values.items():
        metric.add_metric(each, float(value))
    return metric


def _by_name(sources: list[tuple[str | None, _Source]], what: str) -> dict[str, _Source]:
    named = {name or "": source for name, source in sources}
    if len(named) < len(sources):
        raise ConfigError(f"Their metrics could not be told apart. Give each of the {what} its own name=.")
    return named


def _checked_prefix(prefix: str) -> str:
    if not (isinstance(prefix, str) and re.fullmatch(r"[a-zA-Z_]\w*", prefix, re.ASCII)):
        raise ConfigError(f"prefix must be letters, digits and underscores, not {quoted(prefix)}.")
    return prefix


def _labels(scope: Scope) -> tuple[str, ...]:
    shard = f"{scope.shard.index}/{scope.shard.count}" if scope.shard else ""
    selector = scope.namespace_selector
    selected = "" if selector is None else f"({selector})"
    namespaces = ",".join(scope.namespaces) or scope.selection.namespace or selected
    return scope.noun, namespaces, scope.shown().selectors, shard
