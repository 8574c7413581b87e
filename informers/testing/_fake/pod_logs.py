"""A pod's log over HTTP: the server's part, and the kubelet's, which ControlPlane uses too."""

from __future__ import annotations

import time
from collections.abc import Callable, Mapping

from informers.testing._clock import moment_of
from informers.testing._fake.errors import (
    FieldErrors,
    Subject,
    bad_request,
    bad_value,
    not_allowed,
    unsupported,
)
from informers.testing._fake.messages import Response
from informers.testing._fake.options import flag, number
from informers.testing._fake.state import State
from informers.testing._nodes.logs import LogOptions, Logs, NoLog
from informers.testing._plain import Object, containers_of

TEXT = "text/plain"


def pod_log(state: State, pod: Object, query: Mapping[str, str]) -> Response:
    namespace, name, node = pod["metadata"]["namespace"], pod["metadata"]["name"], pod["spec"].get("nodeName")
    Subject("", "PodLogOptions", name).check(_problems(query))
    container = _container(pod, query.get("container", ""))
    if node is None:
        return Response(b"", 204, TEXT)
    if state.logs is None:
        raise unsupported("pods/log without a kubelet", "Pass workloads=True.")
    if not state.storage.get("nodes", None, node):
        raise Subject("", "pods", node).not_found()  # the real server names the wrong kind too

    def latest() -> Object | None:
        with state.storage.lock:
            return state.storage.get("pods", namespace, name)

    try:
        return kubelet_log(state.logs, pod, container, query, latest)
    except NoLog as why:
        raise bad_request(str(why)) from None


def kubelet_log(
    logs: Logs, pod: Object, container: str, query: Mapping[str, str], latest: Callable[[], Object | None]
) -> Response:
    options = LogOptions(
        container,
        previous=bool(flag(query, "previous")),
        follow=bool(flag(query, "follow")),
        timestamps=bool(flag(query, "timestamps")),
        tail_lines=number(query, "tailLines"),
        limit_bytes=number(query, "limitBytes"),
        since=_since(query),
    )
    return Response(logs.read(pod, options, latest), content_type=TEXT)


def _since(query: Mapping[str, str]) -> float:
    if seconds := number(query, "sinceSeconds"):
        return time.time() - seconds
    try:
        return moment_of(query["sinceTime"]) if query.get("sinceTime") else 0.0
    except ValueError:
        raise bad_request("sinceTime must be a time such as 2006-01-02T15:04:05Z") from None


def _problems(query: Mapping[str, str]) -> FieldErrors:
    for option, least in (("tailLines", 0), ("limitBytes", 1), ("sinceSeconds", 1)):
        if (value := number(query, option)) is not None and value < least:
            yield bad_value(option, value, f"must be greater than {'0' if least else 'or equal to 0'}")
    if "sinceSeconds" in query and "sinceTime" in query:
        yield not_allowed("", "at most one of `sinceTime` or `sinceSeconds` may be specified")


def _container(pod: Object, asked: str) -> str:
    name, main = pod["metadata"]["name"], pod["spec"]["containers"]
    names = [each["name"] for each in containers_of(pod)]
    if not asked and len(main) > 1:
        raise bad_request(
            f"a container name must be specified for pod {name}, choose one of: [{' '.join(names)}]"
        )
    if asked and asked not in names:
        raise bad_request(f"container {asked} is not valid for pod {name}")
    return asked or str(main[0]["name"])
