"""Applies each manifest of a folder to a new cluster, and prints what became ready.

    python -m tools.try_manifests FOLDER [--cluster control-plane]

A manifest is a file, which may be gzipped, or a subfolder. Custom resources are counted apart, as their
operators do not run. A control plane would dial webhooks and APIServices, so there they are left out.
Jobs do not run either, so a manifest that has one gets an empty Secret for each that its pods lack.
"""

import argparse
import gzip
import logging
import re
import time
from pathlib import Path

from informers import ConditionFailedError, InformerError, InformerFactory, WaitTimeoutError
from informers._manifests.references import contents
from informers._objects.schema import is_built_in
from informers.conditions import ready
from informers.testing import ControlPlane, FakeCluster

CLUSTERS = {"fake": FakeCluster, "control-plane": ControlPlane}
DIALLED = ("APIService", "MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
COLUMNS = (
    "Manifest",
    "Objects",
    "Ready",
    "Removed by TTL",
    "Need an operator",
    "Left out",
    "Not ready",
    "Secrets supplied",
    "Seconds",
)


def without_dialling(objects):
    kept = [each for each in objects if each["kind"] not in DIALLED]
    for each in kept:
        if each["kind"] == "CustomResourceDefinition":
            each["spec"].pop("conversion", None)
    return kept


def supply_secrets(cluster, factory):
    """The list that it returns grows by the name of each."""
    supplied = []

    def on_event(event):
        if missing := re.search(r'secret "([^"]+)" not found', event.object.message or ""):
            metadata = {"name": missing[1], "namespace": event.object.metadata.namespace}
            secret = {"apiVersion": "v1", "kind": "Secret", "metadata": metadata}
            if not cluster.get(secret, missing_ok=True):
                supplied.append(missing[1])
                cluster.apply(secret)

    factory.informer("events", field_selector="type=Warning").add_handler(on_event=on_event)
    return supplied


def try_manifest(path, cluster_class, timeout):
    """The table's row, and what went wrong."""
    source = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path
    objects = [document.content for document in contents(source)]
    kept = objects if cluster_class is FakeCluster else without_dialling(objects)
    with (
        cluster_class(workloads=True) as cluster,
        InformerFactory(kubeconfig=cluster.kubeconfig) as factory,
    ):
        began, problem = time.monotonic(), ""
        applied = cluster.apply(kept)
        supplied = supply_secrets(cluster, factory) if any(each.kind == "Job" for each in applied) else []
        custom = [each for each in applied if not is_built_in(each.api_version.rpartition("/")[0])]
        expiring = [
            each for each in applied if each.kind == "Job" and each.spec.ttl_seconds_after_finished == 0
        ]
        awaited = [each for each in applied if each not in custom + expiring]
        try:
            factory.wait_until(ready, awaited, timeout=timeout)
            if expiring:
                factory.wait_until_gone(expiring, timeout=timeout)
        except (ConditionFailedError, WaitTimeoutError) as error:
            problem = str(error)
        seconds = time.monotonic() - began
        passing = sum(bool((now := cluster.get(each, missing_ok=True)) and ready(now)) for each in awaited)
        removed = sum(cluster.get(each, missing_ok=True) is None for each in expiring)
    counts = [passing, removed, len(custom), len(objects) - len(kept)]
    return [len(objects), *counts, len(objects) - sum(counts), len(supplied), f"{seconds:.1f}"], problem


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--cluster", choices=CLUSTERS, default="fake")
    parser.add_argument("--timeout", type=float, default=60)
    options = parser.parse_args()
    logging.getLogger("informers").setLevel(logging.ERROR)
    print(f"| {' | '.join(COLUMNS)} |\n|{'---|' * len(COLUMNS)}")
    problems = []
    for path in sorted(options.folder.iterdir()):
        if path.is_dir() or {".yaml", ".yml", ".json"} & set(path.suffixes):
            try:
                row, problem = try_manifest(path, CLUSTERS[options.cluster], options.timeout)
            except InformerError as error:
                row, problem = ["does not apply"], str(error)
            print(f"| {' | '.join(map(str, [path.name, *row]))} |", flush=True)
            problems += [f"\n{path.name}: {problem}"] * bool(problem)
    raise SystemExit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
