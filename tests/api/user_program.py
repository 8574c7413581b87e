"""Only type checkers read this. An ignore marks a mistake, and they report one that is not needed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, assert_type

from informers import (
    ApiError,
    AsyncInformer,
    Event,
    EventType,
    Informer,
    InformerConfig,
    InformerFactory,
    InformerStatus,
    Registration,
    Resource,
    Shard,
    WorkQueue,
    conditions,
    indexes,
)
from informers.aliases import ConditionLike, Duration, LabelSelectorLike
from informers.conditions import Condition
from informers.conversion import Converter
from informers.metrics import InformerCollector
from informers.testing import FakeCluster


@dataclass
class Pod:
    kind: str


def ports_of(pod: Resource) -> list[int]:
    return [port.container_port for container in pod.spec.containers for port in container.ports]


def waits(factory: InformerFactory, pods: Informer, condition: ConditionLike, timeout: Duration) -> None:
    assert_type(pods.wait_until(condition, name="web-0", timeout=timeout), Resource)
    assert_type(pods.wait_until(conditions.ready, label_selector={"app": "web"}, count=3), list[Resource])
    assert_type(pods.wait_until(lambda pod: pod.status.pod_ip, name=None), list[Resource])
    assert_type((conditions.ready | ~conditions.phase("Failed")) & Condition(lambda pod: pod.spec), Condition)
    assert_type(pods.inform_on_condition(lambda items: len(items) > 2).result(timedelta(1)), list[Resource])
    assert_type(factory.wait_until(conditions.ready, "deploy/web", on_progress=print), list[Resource])
    pods.wait_until(conditions.ready, "web-0")  # type: ignore
    pods.wait_until_gone(timeout="5s")  # type: ignore


def lookups(factory: InformerFactory, selector: LabelSelectorLike) -> None:
    with factory.informer(
        "pods", namespace=["a", "b"], keep=["spec"], shard=Shard(0, 2), config=InformerConfig(sync_timeout=1)
    ) as pods:
        pods.add_index("node", indexes.node)
        pods.add_index("owner", indexes.controller("ReplicaSet"))
        pods.add_index("image", lambda pod: [container.image for container in pod.spec.containers])
        pods.add_index("port", ports_of)
        assert_type(pods.get("a/web-0"), Resource | None)
        assert_type(pods.list(label_selector=selector)[0].to_model(Pod), Pod)
        assert_type(pods.by_index("node", "worker-1")[0].to_dict(), dict[str, Any])
        assert_type(pods.status.namespaces["a"], InformerStatus)
        print(pods.get("web-0").status)  # type: ignore
    try:
        assert_type(factory.list_once("nodes").resource_version, str)
    except ApiError as error:
        assert_type(error.status, int)
    InformerCollector(factory)


def handlers(pods: Informer) -> Iterator[Resource]:
    assert_type(pods.add_handler(on_update=lambda old, new: print(old.kind, new.kind)), Registration)
    pods.add_handler(on_update=len)  # type: ignore
    with pods.events() as events:
        yield from (event.object for event in events if event.type is EventType.ADDED)


def queues(pods: Informer) -> None:
    with WorkQueue() as queue:
        queue.follow(pods, key=indexes.controller("ReplicaSet"))
        queue.run(lambda key: None if pods.get(key) else 1.5, workers=4)
        assert_type(queue.get(), str)
    pairs = WorkQueue[tuple[str, int]]()
    pairs.add("a")  # type: ignore


async def on_a_loop() -> None:
    async def on_add(pod: Resource) -> None:
        print(pod)

    async with InformerFactory() as factory:
        pods = await factory.aio.informer("pods")
        assert_type(pods.aio, AsyncInformer)
        assert_type(await pods.aio.wait_until(conditions.ready, name="web-0"), Resource)
        assert_type(await pods.aio.wait_until(conditions.ready), list[Resource])
        assert_type(await pods.inform_on_condition(bool), list[Resource])
        await pods.add_handler(on_add=on_add).aio.wait_for_sync()
        async for event in pods.aio.events():
            assert_type(event, Event)


def clusters() -> None:
    converter = Converter(group="example.com", kind="Widget")
    converter.spoke("v2", to_hub=lambda obj: obj, from_hub=lambda obj: obj | {"spec": obj["spec"]})
    with FakeCluster(workloads=True, converters=[converter]) as cluster:
        assert_type(cluster.apply({"kind": "Pod"}), Resource)
        assert_type(cluster.apply("shop.yaml"), list[Resource])
        assert_type(cluster.faults.fail_next(503, verb="list").hits, int)
        cluster.kubelet.hang(at="never")  # type: ignore
