"""Calling a CRD's conversion webhook, or the Converter that stands in for it."""

from __future__ import annotations

import base64
import uuid
from collections.abc import Iterable
from typing import Any

import msgspec

from informers._base.errors import ConfigError, InformerError
from informers._base.log import log
from informers._base.text import printable
from informers._client.credentials import Credential
from informers._client.endpoint import Endpoint, server_url
from informers._client.responses import JSON
from informers._client.transport import Payload, Transport
from informers._conversion.converter import Converter
from informers._conversion.serving import MAX_BODY_BYTES
from informers._conversion.webhook import Webhook
from informers._runtime.cancel import Cancelled, CancelToken
from informers._runtime.clock import Deadline
from informers.testing._fake.errors import StatusError, unsupported
from informers.testing._fake.kinds.metadata import tag_problems
from informers.testing._plain import Object, value_at

TIMEOUT = 30.0
_TAGS = ("labels", "annotations")
_STUB_RESPONSE: Object = {"uid": "", "convertedObjects": None, "result": {"metadata": {}}}


class ConversionFailed(StatusError):
    def __init__(self, value: Object, what: str) -> None:
        super().__init__(
            500, "", f"conversion webhook for {value['apiVersion']}, Kind={value['kind']} {what}"
        )
        self.version = value["metadata"].get("resourceVersion")


class Webhooks:
    def __init__(self, converters: Iterable[Converter]) -> None:
        given = list(converters) if isinstance(converters, Iterable) else [converters]
        if odd := [each for each in given if not isinstance(each, Converter)]:
            raise ConfigError(f"converters takes a list of Converters, not {type(odd[0]).__name__}.")
        self._warned: set[tuple[str, str]] = set()
        self._stand_in = Webhook(*given) if given else None
        self._stood_in_for = {(each.group, each.kind) for each in given}
        self._token = CancelToken()
        self._transports: dict[tuple[str, str], Transport] = {}

    def converts(self, definition: Object) -> bool:
        return self._has_stand_in(definition) or definition["spec"]["conversion"]["strategy"] == "Webhook"

    def convert(self, definition: Object, value: Object, api_version: str) -> Object:
        # As the real server does, which adds the version only after it has decoded an object.
        metadata = {field: part for field, part in value["metadata"].items() if field != "resourceVersion"}
        objects = [value | {"metadata": metadata}]
        review = {
            "kind": "ConversionReview",
            "apiVersion": "apiextensions.k8s.io/v1",
            "request": {"uid": str(uuid.uuid4()), "desiredAPIVersion": api_version, "objects": objects},
            "response": _STUB_RESPONSE,
        }
        if self._stand_in and self._has_stand_in(definition):
            reply = self._stand_in.review(review)
        else:
            reply = self._call(definition["spec"]["conversion"]["webhook"], review, value)
        return _with_metadata_of(value, _only_object(reply, review, value))

    def note_pruning(self, converted: Object, paths: list[str]) -> None:
        about = converted["kind"], converted["apiVersion"]
        if paths and about not in self._warned:
            self._warned.add(about)
            log.warning(
                "The conversion of a %s to %s left %s, which that version lacks. Remove such fields: "
                "a real server may drop the object's managedFields over them",
                *about,
                printable(", ".join(paths)),
            )

    def close(self) -> None:
        self._token.cancel()
        for transport in list(self._transports.values()):
            transport.close()

    def _has_stand_in(self, definition: Object) -> bool:
        return (definition["spec"]["group"], definition["spec"]["names"]["kind"]) in self._stood_in_for

    def _call(self, webhook: Object, review: Object, value: Object) -> Any:
        url, bundle = (webhook["clientConfig"].get(field, "") for field in ("url", "caBundle"))
        if not url:
            way_out = "Pass its Converter in converters=, or give the CRD a url."
            raise unsupported(f"calling the Service that converts a {value['kind']}", way_out)
        review["apiVersion"] = "apiextensions.k8s.io/" + next(
            version for version in webhook["conversionReviewVersions"] if version in ("v1", "v1beta1")
        )
        payload, path = (
            Payload("POST", JSON, msgspec.json.encode(review)),
            "/" + "".join(url.split("/", 3)[3:]),
        )
        try:
            transport = self._transport(url, bundle)
            with (
                transport.request(
                    path,
                    {"timeout": "30s"},
                    accept=JSON,
                    timeout=TIMEOUT,
                    token=self._token,
                    payload=payload,
                ) as reply,
            ):
                status, body = reply.status, reply.read(MAX_BODY_BYTES, Deadline(TIMEOUT))
            transport.drop_idle_connections()  # uvicorn would wait 30 s for it when it is stopped
        except InformerError as error:
            raise ConversionFailed(value, f"failed: {error}") from None
        except Cancelled:
            raise ConversionFailed(value, "failed: the cluster was closed") from None
        if not 200 <= status <= 206:
            raise ConversionFailed(value, f"failed: the webhook answered with status {status}")
        try:
            return msgspec.json.decode(body)
        except (msgspec.DecodeError, ValueError):
            raise ConversionFailed(value, "failed: couldn't get version/kind; json parse error") from None

    def _transport(self, url: str, bundle: str) -> Transport:
        if (url, bundle) not in self._transports:
            address = server_url(url, "A webhook's url")._replace(path="")
            authority = (lambda: base64.b64decode(bundle)) if bundle else None
            self._transports[url, bundle] = Transport(
                Endpoint(url=address, credentials=lambda *_: Credential(), authority=authority)
            )
        return self._transports[url, bundle]


def _only_object(reply: Any, review: Object, value: Object) -> Object:
    request, version, kind = review["request"], value_at(reply, "apiVersion"), value_at(reply, "kind")
    if (version, kind) != (review["apiVersion"], "ConversionReview"):
        expected = f"{review['apiVersion']}, Kind=ConversionReview"
        raise ConversionFailed(
            value, f"failed: expected webhook response of {expected}, got {version or '/'}, Kind={kind or ''}"
        )
    if not isinstance(response := reply.get("response"), dict):
        raise ConversionFailed(value, "failed: no response provided")
    if response.get("uid") != request["uid"]:
        raise ConversionFailed(
            value, f'failed: expected response.uid="{request["uid"]}", got "{response.get("uid", "")}"'
        )
    if (status := value_at(response, "result.status") or "") != "Success":
        message = (
            value_at(response, "result.message") or f"response.result.status was '{status}', not 'Success'"
        )
        raise ConversionFailed(value, f"failed: {message}")
    objects = response.get("convertedObjects")
    if (count := len(objects) if isinstance(objects, list) else 0) != 1:
        raise ConversionFailed(value, f"returned {count} objects, expected 1")
    converted: Object = response["convertedObjects"][0]
    for word, field, wanted in (
        ("groupVersion", "apiVersion", request["desiredAPIVersion"]),
        ("kind", "kind", value["kind"]),
    ):
        if (received := value_at(converted, field)) != wanted:
            problem = f"invalid {word} (expected {wanted}, received {received})"
            raise ConversionFailed(value, f"returned invalid object at index 0: {problem}")
    return converted


def _with_metadata_of(value: Object, converted: Object) -> Object:
    """Only labels and annotations may change. Other changes are undone, but a new identity fails."""
    for word in ("name", "namespace", "UID"):
        old, new = (value_at(each, f"metadata.{word.lower()}") or "" for each in (value, converted))
        if old != new:
            raise ConversionFailed(
                value, f"returned invalid object: must have the same {word}: {old} != {new}"
            )
    tags = {
        field: each for field in _TAGS if (each := value_at(converted, f"metadata.{field}")) not in (None, {})
    }
    for field, each in tags.items():
        if not isinstance(each, dict) or not all(isinstance(text, str) for text in each.values()):
            raise ConversionFailed(value, f"returned invalid metadata: metadata.{field} must be a string map")
    for problem in tag_problems(tags, "metadata"):
        raise ConversionFailed(value, f"returned invalid metadata: {problem.field}: {problem.message}")
    rest = {field: part for field, part in value["metadata"].items() if field not in _TAGS}
    return converted | {"metadata": rest | tags}
