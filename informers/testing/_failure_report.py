"""What the pytest plugin shows about a cluster when a test fails."""

from __future__ import annotations

import contextlib
import itertools
from collections import Counter
from collections.abc import Iterator
from typing import Any

from informers._api.factory import InformerFactory
from informers._base.errors import ApiError, InformerError
from informers._base.text import printable
from informers._client.logs import last_lines
from informers._client.resolver import ResourceTypeLike
from informers._client.resource_type import ResourceType
from informers._conditions.pods import POD, crashed_container
from informers._conditions.readiness import hint
from informers._conditions.status import kind_of
from informers._objects.resource import Resource
from informers._runtime.clock import Deadline
from informers.testing._cluster import Cluster
from informers.testing._context import Context

_KINDS = (
    *("deployments", "statefulsets", "daemonsets", "replicationcontrollers", "jobs", "pods"),
    *("persistentvolumeclaims", "services", "ingresses", "horizontalpodautoscalers"),
)
_SHOWN = 30
_LOGS_SHOWN = 3
# A real cluster may have hundreds of custom kinds, or be what made the test fail.
_TIME_LIMIT = 5.0


def sections_for(cluster: Cluster) -> Iterator[tuple[str, str]]:
    """Titles and texts. What cannot be read is left out."""
    requests = cluster._recent_requests()
    denials = Counter(filter(None, (request.denial for request in requests)))
    lines = [text + f" ({count} times)" * (count > 1) for text, count in denials.items()]
    yield from _section("Denied Kubernetes requests", lines, "first")
    with contextlib.suppress(InformerError):
        factory, namespace = cluster._open_setup_client().factory, cluster.namespace
        deadline = Deadline(_TIME_LIMIT)
        events = _listed(factory, "events", namespace, field_selector="type=Warning")
        kinds = itertools.takewhile(lambda _: not deadline.passed, _kinds(factory))
        objects = (each for kind in kinds for each in _listed(factory, kind, namespace))
        unready = [(each, why) for each in objects if (why := _why(each))]
        lines = [f"{each.kind.lower()}/{each.metadata.name}: {why}" for each, why in unready]
        yield from _section(f"Objects in {namespace} that are not ready", lines, "first")
        if not isinstance(cluster, Context):  # a real cluster's logs may hold secrets
            yield from itertools.islice(_logs(factory, [each for each, _ in unready]), _LOGS_SHOWN)
        warnings = [_event_line(each) for each in sorted(events, key=_last_seen)]
        yield from _section(f"Warning events in {namespace}", warnings, "last")
        cluster._open_setup_client().rest()
    yield from _section("Kubernetes requests", list(map(str, requests)), "last")


def _section(title: str, lines: list[str], end: str) -> Iterator[tuple[str, str]]:
    if shown := lines[:_SHOWN] if end == "first" else lines[-_SHOWN:]:
        yield f"{title}, the {end} {len(shown)} of {len(lines)}", "\n".join(map(printable, shown))


def _logs(factory: InformerFactory, objects: list[Resource]) -> Iterator[tuple[str, str]]:
    registry, deadline = factory._registry, Deadline(_TIME_LIMIT)
    for pod in (each for each in objects if kind_of(each) == POD):
        with contextlib.suppress(InformerError):
            if crash := crashed_container(pod):
                lines = last_lines(
                    registry.runtime, registry.transport, pod._identity, *crash, _SHOWN, deadline
                )
                yield from _section(f"Log of {crash[0]} in pod/{pod.metadata.name}", lines, "last")


def _kinds(factory: InformerFactory) -> Iterator[ResourceTypeLike]:
    yield from _KINDS
    for definition in _listed(factory, "crds", None):
        spec = definition.spec
        stored = next(version for version in spec.versions if version.storage)
        schema = stored["schema"]["openAPIV3Schema"]
        may_have_status = (
            "status" in (schema["properties"] or ()) or schema["x-kubernetes-preserve-unknown-fields"]
        )
        if spec.scope == "Namespaced" and may_have_status:
            yield ResourceType(
                group=spec.group, version=stored.name, plural=spec.names.plural, namespaced=True
            )


def _listed(
    factory: InformerFactory, kind: ResourceTypeLike, namespace: str | None, field_selector: str | None = None
) -> list[Resource]:
    try:
        return factory.list_once(kind, namespace=namespace, field_selector=field_selector)
    except ApiError:
        return []


def _why(resource: Resource) -> str:
    return "" if resource.kind == "Pod" and resource.status.phase == "Succeeded" else hint(resource)


def _last_seen(event: Resource) -> Any:
    return event.last_timestamp or event.event_time or event.metadata.creation_timestamp


def _event_line(event: Resource) -> str:
    about = event.involved_object
    # An event may quote what it is about.
    message = "" if about.kind == "Secret" else event.message or ""
    return f"{(about.kind or '').lower()}/{about.name}: {event.reason}: {message}"
