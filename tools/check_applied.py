"""Compares `applied` with a real server's dry runs: python -m tools.check_applied FOLDER [--edits 3]

Each object of the folder's manifests is deployed in three ways, and then edited at random. `applied` should
pass for an edited manifest just where applying it would not change the object. The last edit of each object
is then really deployed, and must pass. Webhooks and APIServices are left out, as the server would dial them.
"""

import argparse
import contextlib
import copy
import gzip
import json
import random
import re
import subprocess
from collections import Counter
from pathlib import Path

from informers import ConfigError, InformerError, InformerFactory, WaitTimeoutError, to_plain
from informers._manifests.references import contents, reference_to
from informers.conditions import applied
from informers.testing import ControlPlane
from informers.testing._setup_client import APPLY_PATCH, MERGE_PATCH
from tools.try_manifests import DIALLED

COPY = "kubectl.kubernetes.io/last-applied-configuration"
WAYS = ("server_side", "kubectl_apply", "helm")
LONGEST_COPY = 250_000
FIRST = ("Namespace", "CustomResourceDefinition")


def places(value, path=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key, (*path, key)
        if isinstance(item, dict | list):
            yield from places(item, (*path, key))


def content(stored):
    metadata = {key: dict(stored["metadata"].get(key) or {}) for key in ("labels", "annotations")}
    for key in (COPY, "deprecated.daemonset.template.generation"):
        metadata["annotations"].pop(key, None)
    return {key: value for key, value in stored.items() if key != "status"} | {"metadata": metadata}


def edited(manifest, live, dice):
    """A copy with one edit, and what that was."""
    manifest = copy.deepcopy(manifest)
    fixed = {("apiVersion",), ("kind",), ("metadata",), ("metadata", "name"), ("metadata", "namespace")}
    choices = [each for each in places(manifest) if each[2] not in fixed and each[2][0] != "status"]
    how = dice.choice(["remove", "remove", "change", "empty", "add", "swap", "spell out"])
    if how == "spell out" or not choices:
        for holder, key, path in dice.sample(found := list(places(content(live))), len(found)):
            with contextlib.suppress(KeyError, IndexError, TypeError):
                target = manifest
                for step in path[:-1]:
                    target = target[step]
                if (
                    isinstance(target, dict)
                    and key not in target
                    and holder[key]
                    and "helm" not in str(holder[key]).lower()
                ):
                    target[key] = holder[key]
                    return manifest, ("spell out", *path)
        return manifest, ("none",)
    kinds = {"add": dict, "swap": list, "change": str | int}.get(how, object)
    holder, key, path = dice.choice(
        [each for each in choices if isinstance(each[0][each[1]], kinds)] or choices
    )
    value = holder[key]
    if how == "add" and isinstance(value, dict):
        value["extra"] = dice.choice(["", "x"])
    elif how == "swap" and isinstance(value, list):
        value.reverse()
    elif how == "change" and isinstance(value, str | int):
        holder[key] = not value if isinstance(value, bool) else value + ("1" if isinstance(value, str) else 1)
    elif how == "empty" and value is not None:
        holder[key] = type(value)()
    else:
        how = "remove"
        del holder[key]
    return manifest, (how, *path)


def key_of(manifest):
    return manifest["kind"], manifest["metadata"].get("namespace") or "default", manifest["metadata"]["name"]


class Deployer:
    """Each method takes manifests by key, and gives what the server has made of those that it took."""

    def __init__(self, server, kubectl):
        self.server, self.kubectl, self.client = server, kubectl, server._open_setup_client()

    def send(self, verb, manifests, manager, content_type="application/json", **query):
        results = {}
        for key, body in manifests.items():
            with contextlib.suppress(InformerError):
                kind = self.client.kind(reference_to(contents(body)[0]).resource)
                address = key[1 : 2 if verb == "create" else 3]
                options = {"content_type": content_type, "query": {"fieldManager": manager, **query}}
                results[key] = self.client.send(verb, kind, *address, body=body, **options)
                if verb != "update" and key[0] == "CustomResourceDefinition" and "dryRun" not in query:
                    self.client.established(results[key])
        self.client.rest()
        return results

    def server_side(self, manifests, previous, *, dry_run=False):
        dry = {"dryRun": "All"} if dry_run else {}
        return self.send("patch", manifests, "deployer", APPLY_PATCH, force="true", **dry)

    def kubectl_apply(self, manifests, previous, *, dry_run=False):
        manifests = {key: each for key, each in manifests.items() if len(json.dumps(each)) < LONGEST_COPY}
        cache = Path(self.server.kubeconfig).with_name("kubectl-cache")
        command = [self.kubectl, "--kubeconfig", self.server.kubeconfig, "--cache-dir", cache, "-f-"]
        apply = ["apply", "--validate=false", "--openapi-patch=false", *["--dry-run=server"] * dry_run]

        def run(keys, *words):
            listed = json.dumps({"apiVersion": "v1", "kind": "List", "items": [manifests[k] for k in keys]})
            return subprocess.run([*command, *words], input=listed, capture_output=True, text=True).stdout

        # After one error kubectl prints no objects, but it does print names. These lack the namespace.
        taken = Counter(re.findall(r"^(\w+)[^/]*/(.*)$", run(manifests, *apply, "-oname"), re.MULTILINE))
        sent = Counter((kind.lower(), name) for kind, _, name in manifests)
        keys = [key for key in manifests if taken[named := (key[0].lower(), key[2])] == sent[named]]
        output = run(keys, *(apply if dry_run else ["get"]), "-ojson") if keys else ""
        assert output or not keys, "kubectl refused what it had just taken."
        found = json.loads(output or '{"items": []}')
        results = {key_of(each): each for each in found.get("items", [found])}
        for each in () if dry_run else results.values():
            if each["kind"] == "CustomResourceDefinition":
                self.client.established(each)
        return {
            key: results[key] for key in manifests if key in results and "uid" in results[key]["metadata"]
        }

    def helm(self, manifests, previous, *, dry_run=False):
        """Helm 3 creates an object, and later patches it as kubectl would, but keeps no copy in it."""
        manifests = {key: as_helm(each) for key, each in manifests.items()}
        if not previous:
            return self.send("create", manifests, "helm")

        def set_copies(copy_of):
            named = {
                key: {
                    **{part: previous[key][part] for part in ("apiVersion", "kind")},
                    "metadata": {"name": key[2], "annotations": {COPY: copy_of(key)}},
                }
                for key in manifests
            }
            return self.send("patch", named, "other", MERGE_PATCH)

        copied = set_copies(lambda key: json.dumps(as_helm(previous[key])))
        results = self.kubectl_apply({key: manifests[key] for key in copied}, previous, dry_run=True)
        cleared = set_copies(lambda _: None)
        for key, each in results.items():
            each["metadata"]["annotations"].pop(COPY, None)
            each["metadata"] |= {"managedFields": None}
            each["metadata"]["resourceVersion"] = cleared[key]["metadata"]["resourceVersion"]
        return results if dry_run else self.send("update", results, "helm")


def as_helm(manifest):
    metadata = manifest["metadata"]
    release = {"meta.helm.sh/release-name": "release", "meta.helm.sh/release-namespace": "default"}
    labels = (metadata.get("labels") or {}) | {"app.kubernetes.io/managed-by": "Helm"}
    annotations = (metadata.get("annotations") or {}) | release
    return manifest | {"metadata": metadata | {"labels": labels, "annotations": annotations}}


def compare(server, kubectl, way, objects, rounds, seed=0):
    """Counts of the outcomes, and a line for each wrong verdict."""
    deployer = Deployer(server, kubectl)
    deploy, dice, counts, wrong = getattr(deployer, way), random.Random(seed), Counter(), []
    manifests = {key_of(each): each for each in objects}
    with InformerFactory(kubeconfig=server.kubeconfig) as factory:

        def judge(case, manifest, edit=()):
            try:
                factory.wait_until(applied, manifest, timeout=0)
                why = ""
            except (WaitTimeoutError, ConfigError) as error:
                why = " ".join(str(error).splitlines()[:2])
            counts[case] += 1
            if bool(why) != (case == "changes"):
                counts[f"{case}, wrong"] += 1
                wrong.append(f"{way}, {case}: {'/'.join(key_of(manifest))} {edit} {why}")

        live = deploy({key: each for key, each in manifests.items() if key[0] in FIRST}, None)
        live |= deploy({key: each for key, each in manifests.items() if key[0] not in FIRST}, None)
        for key in live:
            judge("deployed", manifests[key])
        for _ in range(rounds):
            changed = {key: edited(manifests[key], live[key], dice) for key in live}
            edits = {key: each for key, (each, _) in changed.items()}
            valid = deployer.server_side(edits, manifests, dry_run=True)
            after = deploy({key: edits[key] for key in valid}, manifests, dry_run=True)
            for key, stored in after.items():
                judge("same" if content(stored) == content(live[key]) else "changes", *changed[key])
        # The CRDs stay as they are, or the server would read their objects differently.
        for key in deploy({key: changed[key][0] for key in after if key[0] != FIRST[1]}, manifests):
            judge("deployed", *changed[key])
    return counts, wrong


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("folder", type=Path)
    parser.add_argument("--edits", type=int, default=3)
    parser.add_argument("--way", choices=WAYS, action="append")
    parser.add_argument("--seed", type=int, default=0)
    options, objects = parser.parse_args(), []
    for path in sorted(options.folder.iterdir()):
        text = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path
        objects += [to_plain(each.content) for each in contents(text) if each.content["kind"] not in DIALLED]
    for each in objects:
        each.get("spec", {}).pop("conversion", None)
    wanted = {key_of(each)[1] for each in objects} - {
        key_of(each)[2] for each in objects if each["kind"] == FIRST[0]
    }
    for way in options.way or WAYS:
        with ControlPlane() as server:
            server.apply(
                [{"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": each}} for each in wanted]
            )
            kubectl = Path(server._server_program).with_name("kubectl")
            counts, wrong = compare(server, kubectl, way, objects, options.edits, options.seed)
        print(*wrong, f"{way}: {dict(sorted(counts.items()))}", sep="\n", flush=True)


if __name__ == "__main__":
    main()
