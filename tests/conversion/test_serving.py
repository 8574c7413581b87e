"""The webhook's HTTP, under real servers."""

import json

import pytest
import urllib3

from tests.support.gadgets import EXAMPLE, gadget
from tests.support.proxy import PATIENCE
from tests.support.web import serving

LIMIT = 5000
APPLICATIONS = f"""
from fastapi import FastAPI
from informers.conversion import Webhook
from webhook import converter

webhook = Webhook(converter, max_body_bytes={LIMIT})
wsgi, api = webhook.wsgi, FastAPI()
api.add_route("/convert", webhook.asgi)
"""


@pytest.fixture(
    scope="module",
    params=["uvicorn --lifespan=on limited:webhook.asgi", "uvicorn limited:api", "gunicorn limited:wsgi"],
)
def send(request, tmp_path_factory):
    def send(body, method="POST", **options):
        with urllib3.HTTPConnectionPool("127.0.0.1", web.port, timeout=PATIENCE, retries=False) as pool:
            return pool.request(method, "/convert?timeout=30s", body=body, **options)

    folder = tmp_path_factory.mktemp("webhook")
    (folder / "limited.py").write_text(APPLICATIONS)
    with serving(*request.param.split(), folder=folder, PYTHONPATH=EXAMPLE) as web:
        yield send


def review(address="a:1"):
    request = {"uid": "d81e", "desiredAPIVersion": "example.com/v2", "objects": [gadget(address=address)]}
    return json.dumps(
        {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request}
    ).encode()


@pytest.mark.parametrize("chunked", [False, True])
def test_a_review_of_just_the_limit_is_answered(send, chunked):
    body = review("é:1").ljust(LIMIT)
    reply = send([body[:100], body[100:]] if chunked else body, chunked=chunked)
    assert (reply.status, reply.headers["Content-Type"]) == (200, "application/json")
    assert reply.json()["response"]["convertedObjects"] == [gadget("v2", host="é", port=1)]


def test_a_failure_is_a_200_so_that_its_message_is_read(send):
    reply = send(review("no port"))
    assert (reply.status, reply.json()["response"]["result"]["status"]) == (200, "Failure")


@pytest.mark.parametrize(
    "body",
    [b"", b"{", b"\xff", b"[]", b"[" * 4000, review()[:-1], review().replace(b"request", b"other")],
    ids=range(7),
)
def test_a_malformed_body_gets_400(send, body):
    reply = send(body)
    assert (reply.status, reply.json()["response"]["result"]["status"]) == (400, "Failure")


@pytest.mark.parametrize("method", ["GET", "HEAD", "PUT"])
def test_another_method_gets_405(send, method):
    reply = send(None, method)
    assert (reply.status, reply.headers["Allow"]) == (405, "POST")


def test_a_body_past_the_limit_gets_413_with_or_without_a_length(send):
    announced = send(None, headers={"Content-Length": str(LIMIT + 1)})
    for reply in (announced, send([review().ljust(LIMIT + 1)], chunked=True)):
        assert reply.status == 413
        assert "over 5,000 bytes" in reply.json()["response"]["result"]["message"]
