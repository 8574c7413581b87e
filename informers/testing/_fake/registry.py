"""Which kinds are served, and the discovery documents that say so."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from informers._base.errors import ConfigError
from informers._wire.kinds import BUILT_IN_KINDS, Kind
from informers._wire.resource_type import ResourceType
from informers.testing._fake.messages import Object, invalid, unsupported

CRDS = "customresourcedefinitions.apiextensions.k8s.io"

_WITH_STATUS = {
    *(
        "APIService",
        "CronJob",
        "CustomResourceDefinition",
        "DaemonSet",
        "Deployment",
        "HorizontalPodAutoscaler",
    ),
    *("Ingress", "Job", "Namespace", "Node", "PersistentVolume", "PersistentVolumeClaim", "Pod"),
    *(
        "PodDisruptionBudget",
        "ReplicaSet",
        "ReplicationController",
        "ResourceQuota",
        "Service",
        "StatefulSet",
    ),
}
# With the value that an absent field selects as.
_SELECTABLE = {
    "Pod": {
        **dict.fromkeys(("spec.nodeName", "spec.restartPolicy", "spec.schedulerName"), ""),
        **dict.fromkeys(("spec.serviceAccountName", "status.phase", "status.podIP"), ""),
        "spec.hostNetwork": "false",
    },
    "Event": dict.fromkeys(
        ("involvedObject.kind", "involvedObject.name", "involvedObject.uid", "reason", "type"), ""
    ),
    "Namespace": {"status.phase": ""},
    "Node": {"spec.unschedulable": "false"},
    "Secret": {"type": ""},
}
_VERBS = ["create", "delete", "get", "list", "patch", "update", "watch"]


@dataclass(frozen=True)
class Served:
    kind: Kind
    custom: bool
    has_status: bool
    selectable: dict[str, str]

    @property
    def resource(self) -> str:
        """The same for all versions of a kind, which share their objects."""
        return str(self.kind.type)

    @property
    def type_fields(self) -> Object:
        return {"kind": self.kind.name, "apiVersion": self.kind.type.api_version}


BUILT_IN = [
    Served(kind, False, kind.name in _WITH_STATUS, _SELECTABLE.get(kind.name, {})) for kind in BUILT_IN_KINDS
]


def defined_by(crd: Object) -> list[Served]:
    try:
        spec = crd["spec"]
        if spec.get("conversion", {}).get("strategy", "None") != "None":
            raise unsupported("conversion webhooks")
        return [_version_of(spec, version) for version in spec["versions"] if version["served"]]
    except (KeyError, TypeError, AttributeError, ConfigError) as error:
        raise invalid(f"CustomResourceDefinition is invalid: {type(error).__name__}: {error}") from None


def _version_of(spec: Object, version: Object) -> Served:
    names = spec["names"]
    address = ResourceType(
        group=spec["group"],
        version=version["name"],
        plural=names["plural"],
        namespaced=spec["scope"] == "Namespaced",
    )
    selectable = {field["jsonPath"].removeprefix("."): "" for field in version.get("selectableFields", ())}
    kind = Kind(address, names["kind"], tuple(names.get("shortNames", ())))
    return Served(kind, True, "status" in version.get("subresources", {}), selectable)


def discovery(path: str, served: Iterable[Served]) -> Object | None:
    """The document at `path`, in the form that needs a request for each version."""
    if path == "/api":
        return {"kind": "APIVersions", "versions": ["v1"]}
    by_version: dict[str, list[Served]] = {}
    for entry in served:
        by_version.setdefault(entry.kind.type.api_version, []).append(entry)
    if path == "/apis":
        groups: dict[str, list[Object]] = {}
        for api_version in sorted(by_version, key=_priority, reverse=True):
            group, _, version = api_version.rpartition("/")
            groups.setdefault(group, []).append({"groupVersion": api_version, "version": version})
        listed = [
            {"name": name, "versions": v, "preferredVersion": v[0]} for name, v in groups.items() if name
        ]
        return {"kind": "APIGroupList", "apiVersion": "v1", "groups": listed}
    api_version = "v1" if path == "/api/v1" else path.removeprefix("/apis/")
    if api_version not in by_version:
        return None
    resources = [
        {
            "name": entry.kind.type.plural,
            "singularName": entry.kind.name.lower(),
            "namespaced": entry.kind.type.namespaced,
            "kind": entry.kind.name,
            "shortNames": list(entry.kind.aliases),
            "verbs": _VERBS,
        }
        for entry in by_version[api_version]
    ]
    return {
        "kind": "APIResourceList",
        "apiVersion": "v1",
        "groupVersion": api_version,
        "resources": resources,
    }


def _priority(api_version: str) -> tuple[bool, bool, int, str]:
    version = api_version.rpartition("/")[2]
    return "alpha" not in version, "beta" not in version, len(version), version
