"""One contender syncs all pods, in a process of its own, and prints what that cost as JSON.

python -m benchmarks.contenders NAME KUBECONFIG COUNT
"""

import gc
import json
import os
import sys
import time

import psutil
from kubernetes import client, config


def informers(kubeconfig, count):
    from informers import InformerFactory

    factory = InformerFactory(kubeconfig=kubeconfig)

    def sync():
        pods = factory.informer("pods")
        pods.wait_for_sync(timeout=600)
        return pods.list

    return sync


def official(kubeconfig, count):
    from kubernetes.informer import SharedInformer

    core = client.CoreV1Api(config.new_client_from_config(kubeconfig))

    def sync():
        informer = SharedInformer(core.list_pod_for_all_namespaces)
        informer.start()
        while len(informer.cache.list_keys()) < count:  # it has no way to wait for its sync
            time.sleep(0.05)
        return informer.cache.list

    return sync


CONTENDERS = {"informers": informers, "kubernetes.informer": official}


def measure(name, kubeconfig, count):
    sync = CONTENDERS[name](kubeconfig, count)
    client.V1PodList  # noqa: B018 (importing the models is part of nobody's sync)
    gc.collect()
    process = psutil.Process()
    memory, cpu, wall = process.memory_info().rss, time.process_time(), time.perf_counter()
    cached = sync()
    cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
    gc.collect()
    memory = process.memory_info().rss - memory
    pods = cached()
    assert len(pods) == count
    assert all(pod.status.phase == "Running" and len(pod.spec.containers) == 2 for pod in pods)
    return {"cpu": cpu, "wall": wall, "memory": memory / 1e6}


if __name__ == "__main__":
    print(json.dumps(measure(sys.argv[1], sys.argv[2], int(sys.argv[3]))), flush=True)
    os._exit(0)  # the official informer can hang in stop()
