"""Routing through the hub, the checks before a reply, and round trips."""

import copy
import datetime
import itertools

import pytest

from informers import ConfigError, Resource
from informers.conversion import ConversionError, Converter, RoundTripError, Webhook
from tests.support.gadgets import ENDPOINTS, example_converter, gadget

PLACED = {"namespace": "shop", "uid": "u1", "generation": 1, "finalizers": ["example.com/hold"]}
SAME = [gadget("v1", address="a:1"), gadget("v2", **ENDPOINTS[0]), gadget("v3", endpoints=ENDPOINTS[:1])]


def ask(webhook, version, *objects):
    request = {"uid": "d81e", "desiredAPIVersion": f"example.com/{version}", "objects": list(objects)}
    review = {"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview", "request": request}
    before = copy.deepcopy(review)
    response = webhook.review(review)["response"]
    assert (response["uid"], review) == ("d81e", before)
    return response["result"].get("message") or response["convertedObjects"]


def with_spoke(from_hub, to_hub=lambda obj: obj, kind="Gadget"):
    return Converter(group="example.com", kind=kind).spoke("v2", to_hub=to_hub, from_hub=from_hub)


def changing(**metadata):
    return lambda obj: obj | {"metadata": obj["metadata"] | metadata}


def test_every_version_reaches_every_other_in_one_review():
    for wanted in SAME:
        assert ask(example_converter(), wanted["apiVersion"][-2:], *SAME) == [wanted] * 3
    for source, wanted in itertools.product(SAME, SAME):
        assert example_converter().convert(Resource.from_dict(source), wanted["apiVersion"]) == wanted


def test_each_function_sees_its_own_version_and_none_runs_for_nothing():
    seen = []
    converter = Converter(group="example.com", kind="Gadget")
    for version in ("v2", "v3"):
        note = lambda obj: seen.append(obj["apiVersion"]) or obj  # noqa: E731
        converter.spoke(version, to_hub=note, from_hub=note)
    ask(converter, "v3", gadget("v2"), gadget("v3"))
    assert seen == ["example.com/v2", "example.com/v1"]


@pytest.mark.parametrize(
    ("function", "rule"),
    [
        (lambda obj: obj["spec"]["size"], "raised KeyError: 'size'"),
        (lambda obj: None, "the result must be a dict, not NoneType"),
        (lambda obj: obj | {"kind": "Other"}, "kind must be 'Gadget', not 'Other'"),
        (lambda obj: {"kind": "Gadget"}, "must have the object's metadata"),
        (lambda obj: obj | {"spec": float("nan")}, "not JSON"),
        (lambda obj: obj | {"spec": datetime.date.min}, "not JSON"),
        (lambda obj: obj | {"spec": "\ud800"}, "not JSON"),
        (changing(labels=""), "metadata.labels must be a dict, not str"),
        (changing(name="b"), "metadata.name must stay 'a', and became 'b'"),
        (changing(namespace=None), "metadata.namespace must stay"),
        (changing(uid="u2"), "metadata.uid must stay"),
        (changing(generation=2), "metadata.generation was changed, which the server would silently undo"),
        (lambda obj: obj["metadata"]["finalizers"].clear() or obj, "metadata.finalizers was changed"),
        (changing(labels={"a": "b c"}), "the value of the label 'a' is not valid"),
        (changing(labels={"a b": ""}), "the key 'a b' in metadata.labels is not valid"),
        (changing(annotations={"a": 5}), "must map strings to strings, and has int at 'a'"),
        (changing(annotations={"a": "x" * 2**18}), "must not be over 262,144 bytes"),
    ],
)
def test_a_failure_names_the_object_the_function_and_the_rule(function, rule, caplog):
    message = ask(with_spoke(function), "v2", gadget("v2", "fine"), gadget(metadata=PLACED))
    assert message.startswith("Cannot convert Gadget shop/a: from_hub of v2 ")
    assert rule in message
    assert [record.getMessage() for record in caplog.records] == [message]


def test_labels_annotations_and_a_models_nulls_are_no_failure():
    change = changing(
        labels={"a": "b"}, annotations={"Example.com/A": "b c"}, ownerReferences=[], selfLink=None
    )
    assert ask(with_spoke(change), "v2", gadget()) == [change(gadget("v2"))]


def test_an_unknown_version_or_kind_is_a_failure_and_junk_is_invalid():
    converter = example_converter()
    assert "to or from example.com/v9: the converter has v1, v2, v3" in ask(converter, "v9", gadget())
    assert "to or from example.com/v0" in ask(converter, "v1", gadget("v0"))
    assert "only for Gadget.example.com" in ask(converter, "v1", gadget() | {"kind": "Other"})
    assert "only for Gadget.example.com" in ask(converter, "v1", {})
    response = converter.review({"apiVersion": "apiextensions.k8s.io/v1", "kind": "ConversionReview"})[
        "response"
    ]
    assert (response["uid"], response["result"]["reason"]) == ("", "MissingRequestError")


def test_several_kinds_share_a_webhook():
    webhook = Webhook(example_converter(), with_spoke(lambda obj: obj | {"seen": True}, kind="Other"))
    other = {"kind": "Other"}
    assert ask(webhook, "v2", SAME[0], gadget() | other) == [SAME[1], gadget("v2") | other | {"seen": True}]


def test_convert_raises_with_the_functions_own_exception_as_its_cause():
    with pytest.raises(ConversionError) as caught:
        example_converter().convert(gadget(address="no port"), "v2")
    assert type(caught.value.__cause__) is ValueError


def test_a_round_trip_names_each_field_that_does_not_come_back():
    example_converter().check_round_trip(*SAME, gadget("v3", endpoints=ENDPOINTS))
    lossy = with_spoke(lambda obj: obj | {"spec": {"parts": [{"on": 1}], "new": "x"}})
    with pytest.raises(RoundTripError) as caught:
        lossy.check_round_trip(gadget(size=1, parts=[{"on": True, "colour": "red"}, {}]))
    assert str(caught.value).splitlines()[1:] == [
        f"  Gadget a, v1 to v2 and back: {line}"
        for line in [
            "spec.size is lost",
            "spec.parts[0].on is 1, and was true",
            "spec.parts[0].colour is lost",
            "spec.parts has a length of 1, and had 2",
            'spec.new is added, as "x"',
        ]
    ]
    assert caught.value.fields[0] == "spec.size"


async def asynchronous(obj):
    return obj


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Converter(group="example.com/v1", kind="Gadget"), "with no version"),
        (lambda: Converter(group="example.com", kind=""), "like 'Widget'"),
        (lambda: Converter(group="example.com", kind="Gadget", hub="example.com/v1"), "with no group"),
        (lambda: example_converter().spoke("v1", to_hub=dict, from_hub=dict), "already the hub"),
        (lambda: example_converter().spoke("v2", to_hub=dict, from_hub=dict), "already a spoke"),
        (lambda: with_spoke(asynchronous), "async function"),
        (lambda: example_converter().check_round_trip(), "at least one object"),
        (lambda: example_converter().check_round_trip(SAME), "a dict or a Resource, not list"),
        (lambda: Webhook([example_converter()]), "an argument of its own"),
        (lambda: Webhook(example_converter(), example_converter()), "two converters"),
    ],
)
def test_mistakes_are_refused(mistake, message):
    with pytest.raises(ConfigError, match=message):
        mistake()


def test_a_round_trip_tries_the_parts_of_an_object_that_an_apply_would_send():
    def needs_a_size(obj):
        return obj if not obj.get("spec") or obj["spec"]["size"] else None

    converter = with_spoke(needs_a_size)
    converter.check_round_trip(gadget(size=1, colour="red"), partial=False)
    with pytest.raises(RoundTripError, match=r"without spec\.size: .*raised KeyError") as caught:
        converter.check_round_trip(gadget(size=1, colour="red"))
    assert caught.value.fields == ["spec.size"]


def test_a_key_that_is_no_plain_name_is_quoted_in_a_path():
    with pytest.raises(RoundTripError) as caught:
        with_spoke(changing(labels={"example.com/a": "b"})).check_round_trip(gadget())
    assert caught.value.fields == ['metadata.labels["example.com/a"]']


def test_each_failure_is_logged_once_and_a_flood_of_them_only_in_part(caplog):
    converter = with_spoke(lambda obj: None)
    for name in "aaaaab":
        ask(converter, "v2", gadget(name=name))
    converter.review({})
    assert len(caplog.records) == 3
    for number in range(200):
        ask(converter, "v2", gadget(name=str(number)))
    assert len(caplog.records) == 20


def test_what_a_webhook_routes_by_cannot_be_changed():
    for name in ("group", "kind", "hub"):
        with pytest.raises(AttributeError):
            setattr(example_converter(), name, "v2")


def refuse(text):
    raise ValueError(f"can't use {text}")


@pytest.mark.parametrize("function", [int, refuse, {}.__getitem__, lambda text: float(text[4:].encode())])
@pytest.mark.parametrize("secret", ["bob:hunter2", "bob:it's\nhunter2", "bob:" + "hunter2" * 400])
def test_a_failure_does_not_repeat_the_objects_values(function, secret, caplog):
    message = ask(with_spoke(lambda obj: function(obj["spec"]["login"])), "v2", gadget(login=secret))
    assert ("<hidden>" in message, "hunter2" in message + caplog.text) == (True, False)
    assert "test_converter.py" in caplog.text
