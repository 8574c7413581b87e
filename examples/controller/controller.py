"""Keeps a ConfigMap in step with each Greeting. Run several: one leads, and the others stand by.

kubectl apply -f definition.yaml
python controller.py NAMESPACE

manifest.yaml runs it in a cluster, and test_greetings.py tests it under that manifest's Role.
"""

import argparse
import logging
import os
import signal

from kubernetes import client, config

from informers import InformerFactory, WorkQueue, generation_changed, indexes
from informers.kinds import ConfigMap, NamespacedResource, TypedRecord

GROUP, VERSION, PLURAL = "example.com", "v1", "greetings"
log = logging.getLogger("greetings")


class GreetingSpec(TypedRecord):
    name: str


class GreetingStatus(TypedRecord):
    observed_generation: int | None


class Greeting(NamespacedResource, api_version=f"{GROUP}/{VERSION}"):
    spec: GreetingSpec
    status: GreetingStatus


def config_map_for(greeting: Greeting):
    name = greeting.metadata.name
    owner = {
        "apiVersion": greeting.api_version,
        "kind": greeting.kind,
        "name": name,
        "uid": greeting.metadata.uid,
    }
    metadata = {"name": name, "ownerReferences": [owner | {"controller": True}]}
    return {"metadata": metadata, "data": {"text": f"Hello, {greeting.spec.name}!"}}


def main(namespace, lease_duration, resync):
    config.load_incluster_config() if "KUBERNETES_SERVICE_HOST" in os.environ else config.load_kube_config()
    core, custom = client.CoreV1Api(), client.CustomObjectsApi()

    with InformerFactory() as factory, WorkQueue() as queue:
        greetings = factory.informer(Greeting, namespace=namespace)
        config_maps = factory.informer(ConfigMap, namespace=namespace)
        factory.wait_for_sync()
        # After the sync, so that a replica which cannot read does not take the Lease.
        election = factory.leader_election("greetings", namespace=namespace, lease_duration=lease_duration)
        log.info("contending as %s", election.identity)
        queue.follow(greetings, when=generation_changed, resync=resync)
        queue.follow(config_maps, key=indexes.controller(f"Greeting.{GROUP}"))

        def reconcile(key):
            """A write that a stale cache makes fail is simply retried."""
            log.info("reconciling %s", key)
            greeting = greetings.get(key)
            if greeting is None:
                return  # its ConfigMap is collected with it
            name, wanted, present = greeting.metadata.name, config_map_for(greeting), config_maps.get(key)
            if present is None:
                config_maps.catch_up(core.create_namespaced_config_map(namespace, wanted))
            elif present.data != wanted["data"]:
                core.replace_namespaced_config_map(
                    name, namespace, present.to_dict() | {"data": wanted["data"]}
                )
            if greeting.status.observed_generation != greeting.metadata.generation:
                done = greeting.to_dict() | {"status": {"observedGeneration": greeting.metadata.generation}}
                custom.replace_namespaced_custom_object_status(GROUP, VERSION, namespace, PLURAL, name, done)

        signal.signal(signal.SIGTERM, lambda *_: queue.close())
        queue.run(reconcile, workers=4, leader=election)


if __name__ == "__main__":
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("namespace")
    parser.add_argument("--lease-duration", type=float, default=15, metavar="SECONDS")
    parser.add_argument("--resync", type=float, default=600, metavar="SECONDS")
    main(**vars(parser.parse_args()))
