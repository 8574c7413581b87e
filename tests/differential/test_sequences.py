"""Seeded random sequences of requests. SEEDS=500 runs more of them."""

import os
import random

import pytest

from tests.differential.samples import CUSTOM, widget
from tests.differential.twins import APPLY, JSON_PATCH, MERGE, STRATEGIC, named

SEEDS = range(int(os.environ.get("SEEDS", 3)))
STEPS = 120
KINDS = {
    "configmaps": "/api/v1",
    "pods": "/api/v1",
    "deployments": "/apis/apps/v1",
    "widgets": CUSTOM,
    "blobs": CUSTOM,
}


def pared(value):
    """Without empty values. Whether applying one again moves the real server's version goes by the clock."""
    if isinstance(value, dict):
        return {key: kept for key, item in value.items() if (kept := pared(item)) or type(kept) is int}
    return [pared(item) for item in value] if isinstance(value, list) else value


class Walk:
    def __init__(self, twins, plural, seed):
        self.twins, self.plural, self.random = twins, plural, random.Random(f"{plural} {seed}")
        self.path = twins.path(plural, api=KINDS[plural])
        self.seen, self.tokens = [], []

    def one_of(self, *options):
        return self.random.choice(options)

    def some(self, *options):
        return self.random.sample(options, self.random.randint(0, len(options)))

    def some_fields(self, **fields):
        return {name: fields[name] for name in self.some(*fields)}

    def words(self):
        return {key: self.one_of("1", "2") for key in self.some("x", "y", "z")}

    def metadata(self, name):
        return {"name": name} | self.some_fields(
            labels=self.words(), annotations=self.words(), finalizers=self.some("x/a", "x/b")
        )

    def containers(self):
        return [
            {"name": name, "image": self.one_of("i:1", "i:2")}
            | self.some_fields(
                env=[{"name": key, "value": value} for key, value in self.words().items()],
                args=self.some("p", "q"),
            )
            for name in self.some("a", "b", "c") or ["a"]
        ]

    def content(self):
        match self.plural:
            case "configmaps":
                return {"apiVersion": "v1", "kind": "ConfigMap"} | self.some_fields(data=self.words())
            case "pods":
                spec = {
                    "containers": [{"name": "a", "image": self.one_of("i:1", "i:2")}],
                    "nodeName": self.one_of("n", "n", ""),
                }
                return {"apiVersion": "v1", "kind": "Pod", "spec": spec}
            case "deployments":
                template = {"metadata": {"labels": {"app": "a"}}, "spec": {"containers": self.containers()}}
                spec = {"selector": {"matchLabels": {"app": "a"}}, "template": template}
                return {
                    "apiVersion": "apps/v1",
                    "kind": "Deployment",
                    "spec": spec
                    | self.some_fields(replicas=self.one_of(0, 1, 2), paused=self.one_of(True, False)),
                }
            case "widgets":
                parts = [
                    {"name": name} | self.some_fields(count=self.one_of(1, 2))
                    for name in self.some("a", "b", "c")
                ]
                return widget(
                    spec=self.some_fields(
                        size=self.one_of(0, 2),
                        tags=self.some("a", "b"),
                        options=self.words(),
                        sealed=self.words(),
                        parts=parts,
                    )
                )
        return widget(kind="Blob") | self.some_fields(
            spec=self.some_fields(a=self.words(), b=self.some(1, 2), c=self.one_of(1, "1", True)),
            status=self.words(),
        )

    def status(self):
        conditions = [{"type": kind, "status": self.one_of("True", "False")} for kind in self.some("A", "B")]
        by_kind = {
            "pods": {"phase": self.one_of("Running", "Failed"), "conditions": conditions},
            "deployments": {"replicas": 2, "conditions": conditions},
        }
        return self.some_fields(**by_kind.get(self.plural, {"size": self.one_of(1, 2), "phase": "New"}))

    def send(self, method, path, body=None, content_type="application/json", **query):
        if method != "GET" and self.random.random() < 0.1:
            query["dryRun"] = "All"
        if method in ("POST", "PUT", "PATCH"):
            query["fieldManager"] = self.one_of("one", "two", "three")
        reply = self.twins.send(method, path, body, content_type, compare="details", **query)
        if reply.status < 300 and reply.body.get("kind") == self.content()["kind"] and "dryRun" not in query:
            self.seen.append(reply.body | {"metadata": reply["metadata"] | {"managedFields": None}})
        return reply

    def step(self):
        name = self.one_of("a", "b", "c")
        path, body = f"{self.path}/{name}", self.content() | {"metadata": self.metadata(name)}
        earlier = self.one_of(
            *[each for each in self.seen if each["metadata"]["name"] == name][-2:] or [body]
        )
        match self.one_of(
            "create",
            "put",
            "merge",
            "strategic",
            "json",
            "apply",
            "apply",
            "apply",
            "status",
            "scale",
            "release",
            "delete",
            "list",
        ):
            case "create":
                self.send("POST", self.path, body)
            case "put":
                self.send("PUT", path, self.one_of(body, earlier, body | {"metadata": earlier["metadata"]}))
            case "merge":
                self.send(
                    "PATCH",
                    path,
                    self.one_of(body, {"metadata": {"labels": self.one_of(None, {"x": None})}}),
                    MERGE,
                )
            case "strategic":
                self.send("PATCH", path, body, STRATEGIC)
            case "json":
                operation = {
                    "op": self.one_of("add", "remove", "replace", "test"),
                    "value": "1",
                    "path": f"/metadata/labels/{self.one_of('x', 'y')}",
                }
                self.send("PATCH", path, [operation], JSON_PATCH)
            case "apply":
                if KINDS[self.plural] == CUSTOM:
                    # The real server stores a map that an apply empties as null, and the next write shows it.
                    body["metadata"] = {"name": name, "labels": self.words() | {"applied": "1"}}
                self.send("PATCH", path, pared(body), APPLY, force=self.one_of("true", "false"))
            case "status":
                named_only = {field: body[field] for field in ("apiVersion", "kind")} | {
                    "metadata": {"name": name}
                }
                self.send(
                    "PATCH",
                    f"{path}/status",
                    pared(named_only | {"status": self.status()}),
                    self.one_of(MERGE, APPLY),
                )
            case "scale":
                # Never to the size that it has, at which the real server reshuffles managedFields.
                present = self.send("GET", f"{path}/scale").body
                size = present.get("spec", {}).get("replicas", 0) if isinstance(present, dict) else 0
                self.send(
                    "PATCH", f"{path}/scale", {"spec": {"replicas": (size + self.one_of(1, 2)) % 4}}, MERGE
                )
            case "release":
                self.send("PATCH", path, {"metadata": {"finalizers": None}}, MERGE)
            case "delete":
                self.send("DELETE", path, **self.some_fields(gracePeriodSeconds=self.one_of(0, 0, 20)))
            case "list":
                self.list()

    def list(self):
        query = self.some_fields(
            limit=self.one_of(1, 2), labelSelector=self.one_of("x", "x!=1", "y in (1,2)")
        )
        if self.tokens and self.one_of(True, False):
            query["continue"] = self.one_of(*self.tokens)
        elif self.seen and self.one_of(True, False):
            query |= {
                "resourceVersion": self.one_of(*self.seen).get("metadata").get("resourceVersion"),
                "resourceVersionMatch": "Exact",
            }
        if token := self.send("GET", self.path, **query)["metadata"].get("continue"):
            self.tokens.append(token)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("plural", KINDS)
def test_replies_and_events_agree(twins, plural, seed):
    walk = Walk(twins, plural, seed)
    start = twins.post(walk.path, walk.content() | {"metadata": {"name": "first"}}).version
    for _ in range(STEPS):
        walk.step()
    twins.post(walk.path, walk.content() | {"metadata": {"name": "last", "labels": {"x": "1"}}})
    assert len(twins.watch(walk.path, named("last"), resourceVersion=start)) > 5
    twins.watch(walk.path, named("last"), resourceVersion=start, labelSelector="x=1")
