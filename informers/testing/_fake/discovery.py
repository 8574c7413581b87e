"""The documents that say what is served: /version, and discovery in both its forms."""

from __future__ import annotations

import platform
import re
import sys
from collections.abc import Iterable

from informers._schema.model import built_in_table
from informers.testing._fake.messages import JSON, Request, Response
from informers.testing._fake.served import ServedResource
from informers.testing._fake.subresources import subresources_of
from informers.testing._fake.views import json_offers
from informers.testing._plain import Object

_AGGREGATED = {"g": "apidiscovery.k8s.io", "v": "v2", "as": "APIGroupDiscoveryList"}
_VERBS = ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"]
_PART_VERBS = {
    "binding": ["create"],
    "eviction": ["create"],
    "finalize": ["update"],
    "log": ["get"],
    "scale": ["get", "patch", "update"],
    "status": ["get", "patch", "update"],
    "token": ["create"],
}

_Groups = dict[str, dict[str, list[ServedResource]]]


def discovery(request: Request, path: str, served: Iterable[ServedResource]) -> Response | None:
    if path == "/version":
        return Response(_version())
    if path in ("/healthz", "/livez", "/readyz"):
        return Response(b"ok", content_type="text/plain; charset=utf-8")
    groups = grouped(served)
    if path in ("/api", "/apis") and _AGGREGATED.items() <= next(json_offers(request.accept), {}).items():
        items = [_aggregated(name, groups[name]) for name in groups if bool(name) == (path == "/apis")]
        document = {
            "kind": _AGGREGATED["as"],
            "apiVersion": "apidiscovery.k8s.io/v2",
            "metadata": {},
            "items": items,
        }
        return Response(
            document, content_type=JSON + "".join(f";{key}={value}" for key, value in _AGGREGATED.items())
        )
    legacy = _legacy(path, groups)
    return Response(legacy) if legacy else None


def grouped(served: Iterable[ServedResource]) -> _Groups:
    """The preferred version of each group comes first."""
    groups: _Groups = {}
    for each in served:
        groups.setdefault(each.kind.type.group, {}).setdefault(each.kind.type.version, []).append(each)
    return {
        name: {key: versions[key] for key in sorted(versions, key=_rank)} for name, versions in groups.items()
    }


def _rank(version: str) -> tuple[int, int, int, str]:
    parts = re.fullmatch(r"v(\d+)(?:(beta|alpha)(\d+))?", version)
    if parts is None:
        return 3, 0, 0, version
    return [None, "beta", "alpha"].index(parts[2]), -int(parts[1]), -int(parts[3] or 0), ""


def _version() -> Object:
    release = built_in_table()["version"]
    major, minor, _ = release.removeprefix("v").split(".")
    unknown = dict.fromkeys(("gitCommit", "gitTreeState", "buildDate", "goVersion"), "")
    system = f"{sys.platform}/{platform.machine()}"
    return {
        "major": major,
        "minor": minor,
        "gitVersion": f"{release}+fake",
        **unknown,
        "compiler": "",
        "platform": system,
    }


def _legacy(path: str, groups: _Groups) -> Object | None:
    match path.split("/")[1:]:
        case ["api"]:
            addresses = [{"clientCIDR": "0.0.0.0/0", "serverAddress": "127.0.0.1"}]
            return {"kind": "APIVersions", "versions": ["v1"], "serverAddressByClientCIDRs": addresses}
        case ["apis"]:
            return {
                "kind": "APIGroupList",
                "apiVersion": "v1",
                "groups": [_group(name, groups[name]) for name in groups if name],
            }
        case ["apis", name] if name in groups:
            return {"kind": "APIGroup", "apiVersion": "v1", **_group(name, groups[name])}
        case ["api", "v1"]:
            return _resource_list(groups[""]["v1"])
        case ["apis", name, version] if name and version in groups.get(name, ()):
            return _resource_list(groups[name][version])
    return None


def _group(name: str, versions: Iterable[str]) -> Object:
    listed = [{"groupVersion": f"{name}/{version}", "version": version} for version in versions]
    return {"name": name, "versions": listed, "preferredVersion": listed[0]}


def _names(served: ServedResource) -> Object:
    verbs = [verb for verb in _VERBS if (served.resource, verb) != ("namespaces", "deletecollection")]
    verbs = ["create"] if served.rules.is_review else verbs
    optional = {"shortNames": list(served.kind.aliases), "categories": list(served.rules.categories)}
    return {"verbs": verbs, **{field: names for field, names in optional.items() if names}}


def _parts(served: ServedResource) -> dict[str, Object]:
    own = {
        "token": {"group": "authentication.k8s.io", "version": "v1", "kind": "TokenRequest"},
        "scale": {"group": "autoscaling", "version": "v1", "kind": "Scale"},
        "binding": {"kind": "Binding"},
        "eviction": {"group": "policy", "version": "v1", "kind": "Eviction"},
    }
    return {
        part: own.get(part, {"kind": served.kind.name})
        for part in subresources_of(served.rules)
        if part in _PART_VERBS
    }


def _resource_list(kinds: list[ServedResource]) -> Object:
    resources = []
    for served in kinds:
        plural, scope = served.kind.type.plural, {"namespaced": served.kind.type.namespaced}
        resources.append(
            {
                "name": plural,
                "singularName": served.singular,
                **scope,
                "kind": served.kind.name,
                **_names(served),
            }
        )
        resources += [
            {"name": f"{plural}/{part}", "singularName": "", **scope, **named, "verbs": _PART_VERBS[part]}
            for part, named in _parts(served).items()
        ]
    return {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": kinds[0].api_version,
        "resources": resources,
    }


def _aggregated(group: str, versions: dict[str, list[ServedResource]]) -> Object:
    def entry(served: ServedResource) -> Object:
        own = (
            {"group": group, "version": served.kind.type.version}
            if served.is_custom
            else {"group": "", "version": ""}
        )
        parts = [
            {"subresource": part, "responseKind": own | named, "verbs": _PART_VERBS[part]}
            for part, named in _parts(served).items()
        ]
        return {
            "resource": served.kind.type.plural,
            "responseKind": own | {"kind": served.kind.name},
            "scope": "Namespaced" if served.kind.type.namespaced else "Cluster",
            "singularResource": served.singular,
            **_names(served),
            **({"subresources": parts} if parts else {}),
        }

    listed = [
        {"version": name, "resources": list(map(entry, kinds)), "freshness": "Current"}
        for name, kinds in versions.items()
    ]
    return {"metadata": {"name": group} if group else {}, "versions": listed}
