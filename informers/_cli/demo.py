"""`informers demo`: a handler, a lookup, and three waits of which one fails, on a fake cluster."""

from __future__ import annotations

import argparse

from informers import Event, InformerFactory, WaitTimeoutError, conditions
from informers.testing import FakeCluster

_MANIFEST = """
apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: main, image: "%s"}]}}
"""


def run(options: argparse.Namespace) -> None:
    with FakeCluster(workloads=True) as cluster, InformerFactory(kubeconfig=cluster.kubeconfig) as factory:
        cluster.kubelet.fail(image="web:3", logs="panic: no database")
        pods = factory.informer("pods")
        pods.add_index("image", "spec.containers.image")
        handler = pods.add_handler(on_event=_show, when=_is_news)
        for image, timeout in (("web:1", 30), ("web:2", 30), ("web:3", 2)):
            print(f"Deploying {image} to a fake cluster. A handler prints what its pods do:")
            cluster.apply(manifest := _MANIFEST % image)
            try:
                factory.wait_until(conditions.ready, manifest, timeout=timeout, logs=1)
            except WaitTimeoutError as error:
                print(f"This one crashes. The wait's error says why:\n\n{error}")
            else:
                handler.catch_up()
                found = pods.by_index("image", image)
                print(f"The wait has returned. The index has {len(found)} pods of {image}.\n")


def _is_news(event: Event) -> bool:
    return event.old is None or event.old.status.phase != event.object.status.phase


def _show(event: Event) -> None:
    print(f"  {event.type:<9} {event.object.metadata.name}  {event.object.status.phase}", flush=True)
