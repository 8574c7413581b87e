"""One fake cluster's parts, put together."""

from __future__ import annotations

import functools

from informers._schema.model import built_in_table
from informers.testing._fake import guards
from informers.testing._fake.admission.steps import add_admission
from informers.testing._fake.api import Api
from informers.testing._fake.controllers import finalizers
from informers.testing._fake.controllers.accounts import DefaultAccounts
from informers.testing._fake.controllers.aggregation import Aggregator
from informers.testing._fake.controllers.client import ControllerClient
from informers.testing._fake.controllers.daemon_sets import DaemonSets
from informers.testing._fake.controllers.deployments import Deployments
from informers.testing._fake.controllers.establishing import establish
from informers.testing._fake.controllers.garbage import GarbageCollector
from informers.testing._fake.controllers.infrastructure import (
    InfrastructureController,
    ReplicationControllers,
)
from informers.testing._fake.controllers.jobs import JobPodReleaser, Jobs
from informers.testing._fake.controllers.manager import Controller, ControllerManager
from informers.testing._fake.controllers.nodes import Nodes
from informers.testing._fake.controllers.quotas import Quotas
from informers.testing._fake.controllers.replica_sets import ReplicaSets
from informers.testing._fake.controllers.stateful_sets import StatefulSets
from informers.testing._fake.registry import BUILT_IN
from informers.testing._fake.state import State
from informers.testing._fake.webhooks import Webhooks
from informers.testing._infrastructure.infrastructure import CONTROLLERS, FOR_WORKLOADS, Infrastructure
from informers.testing._nodes.kubelet import Kubelet
from informers.testing._nodes.node_status import first_nodes
from informers.testing._nodes.simulator import NodeSimulator
from informers.testing._plain import Object

_FIRST_OBJECTS: list[tuple[str, Object]] = [
    *(
        ("Namespace", {"metadata": {"name": name}})
        for name in ("default", "kube-node-lease", "kube-public", "kube-system")
    ),
    ("PriorityClass", {"metadata": {"name": "system-cluster-critical"}, "value": 2_000_000_000}),
    ("PriorityClass", {"metadata": {"name": "system-node-critical"}, "value": 2_000_001_000}),
    (
        "Service",
        {
            "metadata": {
                "name": "kubernetes",
                "namespace": "default",
                "labels": {"component": "apiserver", "provider": "kubernetes"},
            },
            "spec": {"ports": [{"name": "https", "port": 443}]},
        },
    ),
]


class FakeServer:
    def __init__(
        self,
        webhooks: Webhooks,
        *,
        workloads: bool,
        infrastructure: bool,
        any_field_selector: bool,
        skip_cel_rules: bool,
        skip_webhooks: bool,
    ) -> None:
        state = self.state = State(webhooks, skip_cel_rules=skip_cel_rules)
        client = ControllerClient(state)
        self.api = Api(state, any_field_selector=any_field_selector)
        self.kubelet = Kubelet(self._look_at_pods) if workloads else None
        self.infrastructure, version = None, built_in_table()["version"]
        aggregator = Aggregator(client)
        state.after_store += [functools.partial(establish, client), aggregator.after_store]
        state.guards += [] if skip_cel_rules else [guards.check_cel_rules]
        add_admission(state, skip_cel_rules=skip_cel_rules, skip_webhooks=skip_webhooks)
        accounts = DefaultAccounts(client)
        state.after_store.append(accounts.after_store)
        controllers: list[Controller] = [
            accounts,
            Quotas(client),
            GarbageCollector(client),
            aggregator,
            finalizers.NamespaceDeleter(client),
            finalizers.DefinitionDeleter(client),
            finalizers.StorageProtector(client),
            finalizers.AttributesClassProtector(client),
        ]
        if self.kubelet:
            state.logs = self.kubelet._logs
            self._nodes = Nodes(client, NodeSimulator(self.kubelet, state.storage.get, version))
            state.guards += [guards.refuse_unsimulated_jobs, guards.refuse_device_claims]
            owners = (Deployments, ReplicaSets, StatefulSets, DaemonSets, Jobs, JobPodReleaser)
            controllers += [*(owner(client) for owner in owners), self._nodes]
            controllers += [InfrastructureController(client, None, name) for name in FOR_WORKLOADS]
        if infrastructure:
            rules = Infrastructure([*CONTROLLERS, ReplicationControllers.kind], self._look_at_infrastructure)
            self.infrastructure = rules
            self._held_by_rules: list[InfrastructureController | ReplicationControllers] = [
                *(InfrastructureController(client, rules, name) for name in CONTROLLERS),
                ReplicationControllers(client, rules),
            ]
            controllers += self._held_by_rules
        self.manager = ControllerManager(state.storage, controllers)
        with state.storage.lock:
            for kind, body in _FIRST_OBJECTS:
                client.create(BUILT_IN[kind].type_fields | body, "kube-apiserver")
            for node in first_nodes(version) if workloads else ():
                client.patch(client.create(node, "kubelet"), {"spec": {"taints": None}})

    def close(self) -> None:
        self.state.storage.close()
        with self.state.storage.lock:
            for watch in self.api.watches.on(None):
                watch.end()
        self.manager.close()

    def _look_at_pods(self) -> None:
        self.manager.look_at_all(self._nodes, "pods")

    def _look_at_infrastructure(self) -> None:
        for controller in self._held_by_rules:
            self.manager.look_at_all(controller, controller.resource)
