"""The review's types, to and from the wire."""

import pytest

from informers.conversion import (
    ConversionError,
    ConversionRequest,
    ConversionResponse,
    ConversionReview,
    MalformedReviewError,
    MissingRequestError,
    Status,
)
from tests.support.gadgets import gadget

TYPE = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview"}
WIRE = {
    "uid": "d81e",
    "desiredAPIVersion": "example.com/v2",
    "objects": [gadget(), gadget("v3", "b", key="hunter2")],
}
STUB = {"uid": "", "convertedObjects": None, "result": {"metadata": {}}}
REQUEST = ConversionReview.from_dict(TYPE | {"request": WIRE, "response": STUB}).request


def test_a_real_request_is_read_without_its_stub_response():
    review = ConversionReview.from_dict(TYPE | {"request": WIRE, "response": STUB})
    request = ConversionRequest.from_review(review)
    assert (request.uid, request.desired_api_version, request.objects) == tuple(WIRE.values())
    assert review.to_dict() == TYPE | {"request": WIRE}
    assert "hunter2" not in repr(review)


@pytest.mark.parametrize(
    ("response", "uid", "result", "objects"),
    [
        (
            ConversionResponse.success(REQUEST, iter([gadget("v2"), gadget("v2", "b")])),
            "d81e",
            {"status": "Success"},
            [gadget("v2"), gadget("v2", "b")],
        ),
        (
            ConversionResponse.failure(REQUEST, Status(message="no", reason="Because")),
            "d81e",
            {"status": "Failure", "message": "no", "reason": "Because"},
            [],
        ),
        (
            ConversionResponse.invalid(Status.from_exception(KeyError("size"))),
            "",
            {"status": "Failure", "message": "KeyError: 'size'", "reason": "KeyError"},
            [],
        ),
    ],
)
def test_responses_go_to_the_wire_and_back(response, uid, result, objects):
    wire = ConversionReview(response=response).to_dict()
    assert wire == TYPE | {"response": {"uid": uid, "result": result, "convertedObjects": objects}}
    assert ConversionReview.from_dict(wire).response == response


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([gadget("v2")], "each of the 2 in the request, and has 1"),
        ([gadget("v2", "b"), gadget("v2")], "Gadget a: .* must keep the request's order"),
        ([gadget("v2"), gadget("v3", "b")], "Gadget b: apiVersion must be 'example.com/v2'"),
        ([gadget("v2"), None], "Gadget b: the result must be a dict"),
    ],
)
def test_a_success_that_the_server_would_refuse_cannot_be_made(objects, message):
    with pytest.raises(ConversionError, match=message):
        ConversionResponse.success(REQUEST, objects)


def test_a_status_takes_keywords_and_a_failure_no_success():
    with pytest.raises(TypeError):
        Status("message", "reason")
    for wrong in ("message", Status(status="Success")):
        with pytest.raises(TypeError, match="A failure takes Status"):
            ConversionResponse.failure(REQUEST, wrong)


def test_a_review_without_a_request_is_its_own_error():
    with pytest.raises(MissingRequestError):
        ConversionRequest.from_review(ConversionReview.from_dict(TYPE | {"response": STUB}))


@pytest.mark.parametrize(
    ("wire", "message"),
    [
        ([], "Expected `object`"),
        ({"request": WIRE}, "apiVersion"),
        (TYPE | {"request": WIRE | {"objects": [5]}}, r"objects\[0\]"),
        (TYPE | {"request": {"uid": "1"}}, "desiredAPIVersion"),
        (TYPE | {"apiVersion": "apiextensions.k8s.io/v1beta1"}, r"conversionReviewVersions: \[v1\]"),
    ],
)
def test_what_cannot_be_read_says_where(wire, message):
    with pytest.raises(MalformedReviewError, match=message):
        ConversionReview.from_dict(wire)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda obj: obj["metadata"].update(name="b"), "metadata.name must stay"),
        (lambda obj: obj.update(spec=float("nan")), "not JSON"),
    ],
)
def test_a_success_is_checked_although_the_requests_objects_were_changed_in_place(change, message):
    request = ConversionRequest(uid="1", desired_api_version="example.com/v2", objects=[gadget("v2")])
    change(request.objects[0])
    with pytest.raises(ConversionError, match=message):
        ConversionResponse.success(request, request.objects)


def test_a_status_holds_only_text():
    with pytest.raises(TypeError, match="from_exception"):
        Status(message=KeyError("size"))
