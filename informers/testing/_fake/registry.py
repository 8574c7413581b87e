"""Which kinds are served: the REST mapper."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Iterator

from informers._client.kinds import BUILT_IN_KINDS, kinds_in
from informers.testing._fake.kinds import (
    admission,
    configuration,
    devices,
    events,
    flow_control,
    jobs,
    limits,
    others,
    rbac,
    versions,
    volumes,
    workloads,
)
from informers.testing._fake.kinds.definitions import DEFINITIONS, Definitions
from informers.testing._fake.kinds.pods import Pods
from informers.testing._fake.kinds.rules import Rules
from informers.testing._fake.kinds.services import Services
from informers.testing._fake.served import CustomVersion, Mapping, SecondVersion, ServedResource
from informers.testing._fake.storage import Storage, Write
from informers.testing._fake.webhooks import Webhooks
from informers.testing._plain import value_at

# Served too, but left to discovery by the client, as not every supported server has them in this version.
_OTHER_KINDS = {
    "admissionregistration.k8s.io/v1": [
        "*MutatingWebhookConfiguration mutatingwebhookconfigurations",
        "*ValidatingAdmissionPolicy validatingadmissionpolicies",
        "*ValidatingAdmissionPolicyBinding validatingadmissionpolicybindings",
        "*ValidatingWebhookConfiguration validatingwebhookconfigurations",
    ],
    "flowcontrol.apiserver.k8s.io/v1": [
        "*FlowSchema flowschemas",
        "*PriorityLevelConfiguration prioritylevelconfigurations",
    ],
    "node.k8s.io/v1": ["*RuntimeClass runtimeclasses"],
    "resource.k8s.io/v1": [
        "*DeviceClass deviceclasses",
        "ResourceClaim resourceclaims",
        "ResourceClaimTemplate resourceclaimtemplates",
        "*ResourceSlice resourceslices",
    ],
    "storage.k8s.io/v1": [
        "*CSIDriver csidrivers",
        "*CSINode csinodes",
        "CSIStorageCapacity csistoragecapacities",
        "*VolumeAttachment volumeattachments",
        "*VolumeAttributesClass volumeattributesclasses vac",
    ],
}
_REVIEWS = {
    "authentication.k8s.io/v1": ["*SelfSubjectReview selfsubjectreviews", "*TokenReview tokenreviews"],
    "authorization.k8s.io/v1": [
        "LocalSubjectAccessReview localsubjectaccessreviews",
        "*SelfSubjectAccessReview selfsubjectaccessreviews",
        "*SelfSubjectRulesReview selfsubjectrulesreviews",
        "*SubjectAccessReview subjectaccessreviews",
    ],
}
_RULES: dict[str, type[Rules]] = {
    "APIService": others.ApiServices,
    "CSIDriver": volumes.Drivers,
    "CSINode": volumes.DriverNodes,
    "CSIStorageCapacity": volumes.Capacities,
    "ClusterRole": rbac.Roles,
    "ClusterRoleBinding": rbac.Bindings,
    "ConfigMap": configuration.ConfigMaps,
    "ControllerRevision": others.Revisions,
    "CronJob": jobs.CronJobs,
    "CustomResourceDefinition": Definitions,
    "DaemonSet": workloads.DaemonSets,
    "Deployment": workloads.Deployments,
    "DeviceClass": devices.DeviceClasses,
    "EndpointSlice": others.EndpointSlices,
    "Endpoints": others.Endpoints,
    "Event": events.Events,
    "FlowSchema": flow_control.FlowSchemas,
    "HorizontalPodAutoscaler": others.Autoscalers,
    "Ingress": others.Ingresses,
    "IngressClass": others.Generational,
    "Job": jobs.Jobs,
    "Lease": others.Leases,
    "LimitRange": limits.LimitRanges,
    "MutatingWebhookConfiguration": admission.WebhookConfigurations,
    "Namespace": others.Namespaces,
    "NetworkPolicy": others.Generational,
    "Node": others.Nodes,
    "PersistentVolume": volumes.Volumes,
    "PersistentVolumeClaim": volumes.Claims,
    "Pod": Pods,
    "PodDisruptionBudget": others.Budgets,
    "PodTemplate": workloads.Templates,
    "PriorityClass": others.PriorityClasses,
    "PriorityLevelConfiguration": flow_control.PriorityLevels,
    "ReplicaSet": workloads.ReplicaSets,
    "ReplicationController": workloads.ReplicationControllers,
    "ResourceClaim": devices.Claims,
    "ResourceClaimTemplate": devices.ClaimTemplates,
    "ResourceQuota": limits.Quotas,
    "ResourceSlice": devices.Slices,
    "Role": rbac.Roles,
    "RoleBinding": rbac.Bindings,
    "RuntimeClass": others.RuntimeClasses,
    "Secret": configuration.Secrets,
    "Service": Services,
    "ServiceAccount": others.Accounts,
    "StatefulSet": workloads.StatefulSets,
    "StorageClass": volumes.StorageClasses,
    "ValidatingAdmissionPolicy": admission.Policies,
    "ValidatingAdmissionPolicyBinding": admission.PolicyBindings,
    "ValidatingWebhookConfiguration": admission.WebhookConfigurations,
    "VolumeAttachment": volumes.Attachments,
    "VolumeAttributesClass": volumes.AttributesClasses,
}

BUILT_IN = {
    kind.name: ServedResource(kind, _RULES[kind.name]())
    for kind in (*BUILT_IN_KINDS, *kinds_in(_OTHER_KINDS))
}
REVIEWS = {kind.name: ServedResource(kind, rbac.Reviews()) for kind in kinds_in(_REVIEWS)}


def _second(name: str, rules: Rules, mapping: Mapping, group: str, version: str) -> ServedResource:
    address = dataclasses.replace(BUILT_IN[name].kind.type, group=group, version=version)
    return SecondVersion(address, rules, BUILT_IN[name], mapping)


_ALL_BUILT_IN = [
    *BUILT_IN.values(),
    *REVIEWS.values(),
    _second(
        "Event",
        events.NewEvents(),
        Mapping(versions.as_new_event, versions.as_core_event),
        "events.k8s.io",
        "v1",
    ),
    _second(
        "HorizontalPodAutoscaler",
        others.Autoscalers(),
        Mapping(versions.as_v1_autoscaler, versions.as_v2_autoscaler),
        "autoscaling",
        "v1",
    ),
]


class Registry:
    def __init__(self, storage: Storage, webhooks: Webhooks, *, skip_cel_rules: bool) -> None:
        self._custom_version = functools.partial(
            CustomVersion, webhooks=webhooks, skip_cel_rules=skip_cel_rules
        )
        self._by_address: dict[tuple[str, str], ServedResource] = {}
        self._by_kind: dict[tuple[str, str], ServedResource] = {}
        self._by_resource: dict[str, ServedResource] = {}
        self._custom: dict[str, list[ServedResource]] = {}
        self._index()
        storage.listeners.append(self._follow)

    def __iter__(self) -> Iterator[ServedResource]:
        return iter(self._by_address.values())

    def at(self, api_version: str, plural: str) -> ServedResource | None:
        return self._by_address.get((api_version, plural))

    def of_kind(self, api_version: str, kind: str) -> ServedResource | None:
        return self._by_kind.get((api_version, kind))

    def storing(self, resource: str) -> ServedResource | None:
        """The version that is stored, also where it is not served."""
        return self._by_resource.get(resource)

    def _follow(self, write: Write) -> None:
        if write.resource == DEFINITIONS:
            self._custom.pop(write.key, None)
            if write.new and value_at(write.new, "status.acceptedNames.plural"):
                stored_first = sorted(
                    write.new["spec"]["versions"], key=lambda version: not version["storage"]
                )
                self._custom[write.key] = [
                    self._custom_version(write.new, version) for version in stored_first
                ]
            self._index()

    def _index(self) -> None:
        every = [*_ALL_BUILT_IN, *(served for name in sorted(self._custom) for served in self._custom[name])]
        offered = [
            served for served in every if not isinstance(served, CustomVersion) or served.version["served"]
        ]
        self._by_address = {(served.api_version, served.kind.type.plural): served for served in offered}
        self._by_kind = {(served.api_version, served.kind.name): served for served in offered}
        self._by_resource = {served.resource: served for served in reversed(every)}
