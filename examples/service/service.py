"""Answers which pods and workloads run on a node, from a cache.

kubectl apply -n shop -f manifest.yaml
NAMESPACES=shop uvicorn service:app

Each worker runs `lifespan` before it takes traffic, also under `uvicorn --workers` or gunicorn's `--preload`.
"""

import contextlib
import os
from collections import Counter

from fastapi import FastAPI, Request, Response
from prometheus_client import CONTENT_TYPE_LATEST, REGISTRY, generate_latest

from informers import InformerFactory, PartialResultError, indexes, quantity
from informers.kinds import Pod
from informers.metrics import InformerCollector

KEPT = ["spec.nodeName", "spec.containers.resources", "status.phase"]


@contextlib.asynccontextmanager
async def lifespan(app):
    async with InformerFactory() as factory:
        namespaces = os.environ["NAMESPACES"].split(",")
        pods = await factory.aio.informer(Pod, namespace=namespaces, keep=KEPT)
        await pods.aio.add_index("node", indexes.node)
        await factory.aio.wait_for_sync()  # so that a forbidden list stops the start, and says why
        for pod in await pods.aio.list():  # the first call for each kind of owner waits for its list
            await workload_of(pod, pods)
        REGISTRY.register(InformerCollector(factory))
        yield {"factory": factory, "pods": pods}


app = FastAPI(lifespan=lifespan)


async def workload_of(pod, pods):
    try:
        owners = await pods.aio.owners(pod)
    except PartialResultError as error:  # such as an operator's own kind, which the Role does not name
        owners = error.partial
    top = [pod, *owners][-1]
    return f"{pod.metadata.namespace}/{top.kind.lower()}/{top.metadata.name}"


@app.get("/nodes/{node}/pods")
async def pods_on(node: str, request: Request):
    return [
        {"namespace": pod.metadata.namespace, "name": pod.metadata.name, "phase": pod.status.phase}
        for pod in await request.state.pods.aio.by_index("node", node)
    ]


@app.get("/nodes/{node}/workloads")
async def cpu_by_workload(node: str, request: Request):
    pods, cpu = request.state.pods, Counter()
    for pod in await pods.aio.by_index("node", node):
        if pod.status.phase not in ("Succeeded", "Failed"):
            requests = (container.resources.requests.get("cpu", 0) for container in pod.spec.containers)
            cpu[await workload_of(pod, pods)] += sum(map(quantity, requests))
    return cpu


@app.get("/healthz")
async def healthz(request: Request):
    grace = float(os.environ.get("GRACE", "60"))
    return Response(status_code=200 if request.state.factory.healthy(grace=grace) else 503)


@app.get("/metrics")
def metrics():
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
