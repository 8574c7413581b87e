"""Go's durations, which come from the command line and from custom resources."""

import pytest

from informers._base.time import go_duration


@pytest.mark.parametrize(
    ("text", "seconds"), [("1h0m0s", 3600), ("1m30s", 90), ("1.5s", 1.5), (".5m", 30), ("250ms", 0.25)]
)
def test_its_parts_add_up(text, seconds):
    assert go_duration(text) == seconds


@pytest.mark.parametrize("text", ["", "5", "s", "1d", "1s ", "111s" * 100 + "x"], ids=lambda text: text[:10])
def test_anything_else_is_refused_without_trying_every_way_to_split_it(text):
    with pytest.raises(ValueError, match="not a duration"):
        go_duration(text)
