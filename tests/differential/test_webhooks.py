"""What both servers make of a conversion webhook's replies. Our checks must refuse the same objects."""

import contextlib
import http.server
import json
import ssl
import threading

import pytest

from informers.conversion import ConversionError, ConversionResponse, ConversionReview
from tests.differential.twins import named
from tests.support.cluster import CRDS, unique
from tests.support.gadgets import Certificate

SCHEMA = {
    "type": "object",
    "properties": {"spec": {"type": "object", "properties": {"n": {"type": "integer"}}}},
}


class Spoiler(http.server.BaseHTTPRequestHandler):
    """v2 counts in tens. On the way there, the server's `spoil` has its say on the reply."""

    def do_POST(self):
        review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        request = review["request"]
        (original,), is_upward = request["objects"], request["desiredAPIVersion"].endswith("v2")
        converted = json.loads(json.dumps(original)) | {"apiVersion": request["desiredAPIVersion"]}
        self.server.specs.append(original.get("spec"))
        if (n := (original.get("spec") or {}).get("n")) is not None:
            converted["spec"]["n"] = n * 10 if is_upward else n // 10
        response = {"uid": request["uid"], "result": {"status": "Success"}, "convertedObjects": [converted]}
        reply = review | {"response": response}
        if is_upward:
            self.server.spoil(reply, response, converted)
            # By object, as the real server's watch cache also asks for conversions, at times of its own.
            uid = original["metadata"].get("uid")
            self.server.last[uid] = self.path, review, response["convertedObjects"]
        self.send_response(reply.pop("code", 200))
        self.end_headers()
        self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass


def crd(group, conversion):
    versions = [
        {"name": name, "served": True, "storage": name == "v1", "schema": {"openAPIV3Schema": SCHEMA}}
        for name in ("v1", "v2")
    ]
    names = {"kind": "Dial", "plural": "dials"}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": names,
        "versions": versions,
        "conversion": conversion,
    }
    metadata = {"name": f"dials.{group}"}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": metadata,
        "spec": spec,
    }


def by_webhook(client_config, versions=("v1",)):
    return {
        "strategy": "Webhook",
        "webhook": {"clientConfig": client_config, "conversionReviewVersions": list(versions)},
    }


@contextlib.contextmanager
def spoiling(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate.file)
    with http.server.HTTPServer(("127.0.0.1", 0), Spoiler) as webhook:
        webhook.socket, webhook.spoil = context.wrap_socket(webhook.socket, server_side=True), lambda *_: None
        webhook.specs, webhook.last = [], {}
        threading.Thread(target=webhook.serve_forever, args=[0.01]).start()
        try:
            yield webhook
        finally:
            webhook.shutdown()


@pytest.fixture
def dials(twins, tmp_path):
    certificate, group = Certificate(tmp_path), f"{unique('hook')}.example.com"
    with spoiling(certificate) as webhook:
        for side in twins.sides:
            installed = side.cluster.server.apply(
                crd(group, by_webhook(certificate.client_config(webhook.server_port)))
            )
        webhook.at = lambda version, name=None: twins.path("dials", name, f"/apis/{group}/{version}")
        webhook.body = lambda version, name, n: {
            "apiVersion": f"{group}/{version}",
            "kind": "Dial",
            "metadata": {"name": name, "labels": {"old": "1"}, "finalizers": []},
            "spec": {"n": n},
        }
        yield webhook
        twins.real.cluster.server.delete(installed)


def test_reads_writes_and_watches_go_through_it(twins, dials):
    version = twins.get(dials.at("v2")).version
    assert twins.post(dials.at("v2"), dials.body("v2", "a", 25))["spec"] == {"n": 20}
    assert twins.get(dials.at("v1", "a"))["spec"] == {"n": 2}
    twins.patch(dials.at("v2", "a"), {"spec": {"n": 30}})
    twins.get(dials.at("v2"))
    twins.delete(dials.at("v2", "a"))
    events = twins.watch(dials.at("v2"), named("a", "DELETED"), resourceVersion=version)
    assert [event["object"]["spec"]["n"] for event in events] == [20, 30, 30]


def test_the_request_is_the_same(twins, dials):
    twins.post(dials.at("v1"), dials.body("v1", "a", 1))
    requests = []
    for side in twins.sides:
        path, review, _ = dials.last[side.cluster.call("GET", dials.at("v2", "a"))["metadata"]["uid"]]
        requests.append((path, side.renamed(review | {"request": review["request"] | {"uid": ""}})))
    assert requests[0] == requests[1]


def metadata(**fields):
    return lambda reply, response, converted: converted["metadata"].update(fields)


OBJECTS = {
    "none": (500, lambda reply, response, converted: response["convertedObjects"].clear()),
    "two": (500, lambda reply, response, converted: response["convertedObjects"].append(converted)),
    "version": (500, lambda reply, response, converted: converted.update(apiVersion="other.io/v9")),
    "kind": (500, lambda reply, response, converted: converted.update(kind="Other")),
    "name": (500, metadata(name="other")),
    "namespace": (500, metadata(namespace="other")),
    "uid": (500, metadata(uid="other")),
    "label": (500, metadata(labels={"a": "b c"})),
    "list of labels": (500, metadata(labels=[])),
    "annotation": (500, metadata(annotations={"a": 5})),
    "large annotation": (500, metadata(annotations={"a": "x" * 2**18})),
    "reverted": (200, metadata(generation=7, finalizers=["example.com/hold"])),
    "tags": (200, metadata(labels={"new": "1"}, annotations={"Example.com/A": "b c"})),
    "pruned": (200, lambda reply, response, converted: converted["spec"].update(unknown=1, n="not a number")),
}
REPLIES = {
    "failure": lambda reply, response, converted: response.update(
        result={"status": "Failure", "message": "boom"}
    ),
    "no message": lambda reply, response, converted: response.update(result={"status": "Failure"}),
    "no response": lambda reply, response, converted: reply.pop("response"),
    "review's uid": lambda reply, response, converted: response.update(uid="other"),
    "untyped": lambda reply, response, converted: (reply.pop("kind"), reply.pop("apiVersion")),
    "status 500": lambda reply, response, converted: reply.update(code=500),
}
WORDED_OTHERWISE = ("label", "list of labels", "annotation", "large annotation", "review's uid", "status 500")


def test_spoilt_replies(twins, dials):
    twins.post(dials.at("v1"), dials.body("v1", "a", 1))
    uid = twins.real.cluster.call("GET", dials.at("v1", "a"))["metadata"]["uid"]
    for name, (status, dials.spoil) in (
        OBJECTS | {name: (500, spoil) for name, spoil in REPLIES.items()}
    ).items():
        compare = "status" if name in WORDED_OTHERWISE else "all"
        twins.get(dials.at("v2", "a"), expect=status, compare=compare)
        if name in OBJECTS:
            _, review, objects = dials.last[uid]
            is_refused = status == 500 or name == "reverted"
            with pytest.raises(ConversionError) if is_refused else contextlib.nullcontext():
                ConversionResponse.success(ConversionReview.from_dict(review).request, objects)


@pytest.mark.parametrize(
    ("conversion", "status"),
    [
        (by_webhook({"service": {"name": "a", "namespace": "b"}}), 201),
        (by_webhook({"url": "https://127.0.0.1:1/convert"}, ["v9", "v1beta1"]), 201),
        (by_webhook({"url": "https://127.0.0.1:1"}, []), 422),
        (by_webhook({"url": "https://127.0.0.1:1"}, ["v9"]), 422),
        (by_webhook({"url": "http://127.0.0.1:1"}), 422),
        (by_webhook({"url": "https://127.0.0.1:1/?a=b"}), 422),
        (by_webhook({"service": {"name": "a"}}), 422),
        (by_webhook({}), 422),
        (by_webhook({"url": "https://127.0.0.1:1"}) | {"strategy": "None"}, 422),
        ({"strategy": "Webhook"}, 422),
        ({"strategy": "Magic"}, 422),
    ],
)
def test_a_definitions_conversion_is_checked(twins, conversion, status):
    twins.post(CRDS, crd("dry.example.com", conversion), expect=status, dryRun="All")


def test_an_object_that_cannot_be_converted_is_not_deleted(twins, dials):
    twins.post(dials.at("v1"), dials.body("v1", "a", 1))
    dials.spoil = REPLIES["failure"]
    twins.delete(dials.at("v2", "a"), expect=500)
    twins.delete(dials.at("v1", "a"))


@pytest.mark.parametrize(("versions", "is_partial"), [("v1 v1", False), ("v1 v2", True), ("v2 v1", True)])
def test_an_apply_in_another_version_sends_a_part_of_the_object(twins, dials, versions, is_partial):
    for side in twins.sides:
        dials.specs = []
        for version in versions.split():
            body = dials.body(version, "a", 10) | {"metadata": {"name": "a"}}
            side.cluster.server.apply(body, namespace=side.cluster.namespace)
        assert any(not spec for spec in dials.specs) == is_partial
