"""Factories with names."""

import pytest
from prometheus_client import CollectorRegistry, generate_latest

from informers import ApiError, ConfigError, InformerFactory, UnknownResourceError, WaitTimeoutError
from informers.metrics import InformerCollector
from tests.support.observe import anything, eventually


@pytest.fixture
def named(kubeconfig):
    with (
        InformerFactory(kubeconfig=kubeconfig, name="eu") as eu,
        InformerFactory(kubeconfig=kubeconfig, name="us") as us,
    ):
        yield eu, us


def test_errors_and_logs_say_which_cluster(cluster, named, proxy, caplog):
    eu, us = named
    maps = eu.informer("configmaps", namespace=cluster.namespace)
    with pytest.raises(WaitTimeoutError, match=r"\beu\b"):
        maps.wait_until(anything, name="a", timeout=0.05)
    with pytest.raises(WaitTimeoutError, match=r"\beu\b"):
        eu.wait_until(anything, "configmap/a", timeout=0.05)
    with pytest.raises(UnknownResourceError, match="server of us"):
        us.informer("nonsense")
    proxy.always("list", lambda exchange: exchange.refuse(403))
    with pytest.raises(ApiError, match=r"\bus\b") as caught:
        us.informer("secrets").list()
    assert (caught.value.cluster, us.name) == ("us", "us")
    eventually(lambda: "secrets on us" in caplog.text)


def test_they_share_a_registry(cluster, named):
    registry = CollectorRegistry()
    registry.register(InformerCollector(*named))
    for factory in named:
        factory.informer("nodes").wait_for_sync()
        lease = factory.leader_election("lock", namespace=cluster.namespace)
        eventually(lambda lease=lease: lease.holder)
    labels = {"resource": "nodes", "resource_namespace": "", "selector": "", "shard": ""}
    assert [
        registry.get_sample_value("informers_synced", labels | {"cluster": name}) for name in ("eu", "us")
    ] == [1, 1]
    lock = {"lease": f"{cluster.namespace}/lock"}
    assert [
        registry.get_sample_value("informers_leader", lock | {"cluster": name}) for name in ("eu", "us")
    ] == [1, 0]
    assert generate_latest(registry).count(b"# TYPE informers_synced ") == 1
    for name in ("informers_synced", "informers_lists_total", "informers_leader"):
        (family,) = registry.restricted_registry([name]).collect()
        assert {sample.labels["cluster"] for sample in family.samples} == {"eu", "us"}


def test_collectors_of_one_registry_write_each_metric_once(named):
    both, alone, (eu, us) = CollectorRegistry(), CollectorRegistry(), map(InformerCollector, named)
    for factory in named:
        factory.informer("namespaces")
    both.register(eu), both.register(us), alone.register(us)

    def clusters(registry):
        (family,) = (each for each in registry.collect() if each.name == "informers_synced")
        return sorted(sample.labels["cluster"] for sample in family.samples)

    assert clusters(both) == clusters(both.restricted_registry(["informers_synced"])) == ["eu", "us"]
    assert clusters(alone) == ["us"]
    with pytest.raises(ValueError, match="Duplicated"):
        both.register(InformerCollector(named[0]))
    both.unregister(eu)
    assert clusters(both) == ["us"]


def test_those_that_cannot_be_told_apart_are_refused(factory, direct):
    with pytest.raises(ConfigError, match="its own name="):
        InformerCollector(factory, direct)
    with pytest.raises(ConfigError, match="name"):
        InformerFactory(name="two\nlines")
