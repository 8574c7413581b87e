"""The selector parsers, against themselves and against the real server."""

from urllib.parse import urlencode

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from informers import SelectorError
from informers._selectors.fields import parse_fields
from informers._selectors.labels import parse_labels
from tests.support.objects import resource
from tests.support.observe import names

KEYS, VALUES = (
    st.sampled_from(["a", "n", "in", "x.io/a"]),
    st.sampled_from(["", "", "", "x", "in", "5", "007"]),
)
REQUIREMENTS = st.one_of(
    st.tuples(st.sampled_from(["", "!"]), KEYS),
    st.tuples(KEYS, st.sampled_from(["=", "==", "!=", " = ", ">", "<"]), VALUES),
    st.tuples(
        KEYS, st.sampled_from([" in (", " notin("]), st.lists(VALUES, max_size=5).map(",".join), st.just(")")
    ),
).map("".join)
WELL_FORMED = st.lists(REQUIREMENTS, max_size=3).map(",".join)
LABEL_NOISE = st.sampled_from([*"a5,,()=!<> \t-/é", "in", "notin"])
LABEL_TEXTS = WELL_FORMED | st.tuples(
    WELL_FORMED, st.lists(LABEL_NOISE, max_size=5).map("".join), WELL_FORMED
).map("".join)
FIELD_TEXTS = st.lists(
    st.tuples(
        st.sampled_from(["metadata.name", "metadata.name", ""]),
        st.lists(st.sampled_from(["=", "=", "!", "m1", "\\", ","]), max_size=5).map("".join),
    ).map("".join),
    max_size=2,
).map(",".join)
LABELS = [
    {},
    {"a": "x"},
    {"a": ""},
    {"a": "in", "n": "5"},
    {"n": "007", "in": "x"},
    {"x.io/a": "5", "n": "x"},
]


def parsed(parse, text):
    try:
        return parse(text)
    except SelectorError:
        return None


@settings(max_examples=300)
@given(LABEL_TEXTS | FIELD_TEXTS | st.text(), st.sampled_from([parse_labels, parse_fields]))
def test_any_text_is_refused_or_survives_being_written_out(text, parse):
    selector = parsed(parse, text)
    assert selector is None or parse(str(selector)) == selector


@given(WELL_FORMED, st.dictionaries(KEYS, VALUES))
def test_a_selector_that_is_called_impossible_matches_nothing(text, labels):
    selector = parsed(parse_labels, text)
    assert selector is None or not (selector.is_impossible() and selector.matches(labels))


def test_a_workloads_selector_can_be_passed_as_it_is():
    expressions = [
        {"key": "env", "operator": "NotIn", "values": ["dev"]},
        {"key": "x", "operator": "DoesNotExist"},
    ]
    deployment = resource(
        "apps/v1",
        "Deployment",
        spec={"selector": {"matchLabels": {"a": "b"}, "matchExpressions": expressions}},
    )
    assert parse_labels(deployment.spec.selector) == parse_labels("a=b,env!=dev,!x")


@pytest.mark.parametrize("server", ["real"], indirect=True)
@pytest.mark.parametrize(
    ("option", "texts"), [("label", LABEL_TEXTS), ("field", FIELD_TEXTS)], ids=["labels", "fields"]
)
def test_the_cache_accepts_and_selects_what_the_server_does(cluster, direct, option, texts):
    for index, labels in enumerate(LABELS):
        cluster.create(f"m{index}", labels)
    maps = direct.informer("configmaps", namespace=cluster.namespace)

    @settings(max_examples=600)
    @example("a in (x,,,)" if option == "label" else "")
    @given(texts)
    def compare(text):
        reply = cluster.request("GET", f"{cluster.path()}?{urlencode({f'{option}Selector': text})}")
        ours = parsed(lambda it: names(maps.list(**{f"{option}_selector": it})), text)
        assert ours == (
            [item["metadata"]["name"] for item in reply.json()["items"]] if reply.status == 200 else None
        )

    compare()
