"""How many bytes objects take, and that they read the same however they are stored."""

import json
import random
import weakref

import pytest

from informers._objects.intake import Intake
from informers._objects.kind_info import KindInfo

COUNT = 2000


def documents(character, count=COUNT):
    """Those of one character share 4 kB of text that does not compress on its own."""
    text = random.Random(character).randbytes(2000).hex()
    return [json.dumps({"metadata": {"name": f"m{n}"}, "data": {"a": text}}).encode() for n in range(count)]


def new_intake():
    return Intake(KindInfo("v1", "ConfigMap"))


def stored_bytes(resources):
    dictionaries = {each._dictionary for each in resources} - {None}
    return sum(len(each._packed) for each in resources) + sum(len(each.data) for each in dictionaries)


def by_watch(intake, texts):
    return list(map(intake.decode_event, texts))


@pytest.mark.parametrize("arrive", [by_watch, Intake.decode])
def test_objects_that_change_in_character_take_about_what_they_would_in_a_new_cache(arrive):
    intake, texts = new_intake(), documents("later", 10_000)
    earlier, later = intake.decode(documents("earlier")), arrive(intake, texts)
    assert stored_bytes(later) < 1.5 * stored_bytes(new_intake().decode(texts))
    assert [each._json() for each in earlier + later] == documents("earlier") + texts


def test_two_characters_that_take_turns_do_not_each_cost_a_dictionary():
    intake = new_intake()
    resources = [each for turn in range(40) for each in by_watch(intake, documents(turn % 2, 64))]
    assert len({each._dictionary for each in resources} - {None}) <= 3


def test_objects_with_nothing_in_common_keep_one_dictionary():
    resources = by_watch(new_intake(), [documents(number, 1)[0] for number in range(COUNT)])
    assert len({each._dictionary for each in resources} - {None}) == 1


@pytest.mark.parametrize("arrive", [by_watch, Intake.decode])
def test_the_survivors_of_many_characters_do_not_each_keep_a_dictionary(arrive):
    intake = new_intake()
    survivors = [arrive(intake, documents(number, 96))[70] for number in range(100)]
    texts = [documents(number, 96)[70] for number in range(100)]
    assert [each._json() for each in survivors] == texts
    assert stored_bytes(survivors) < 2 * sum(map(len, texts))
    later = arrive(intake, documents("later", 10_000))
    assert stored_bytes(later) < sum(map(len, documents("later", 10_000))) / 15


def test_nor_do_they_if_all_were_there_at_once():
    intake = new_intake()
    survivors = [batch[20] for batch in [intake.decode(documents(number, 32)) for number in range(200)]]
    assert stored_bytes(survivors) < 2 * sum(len(each._json()) for each in survivors)


def test_only_the_last_few_events_wait_to_be_compressed_and_are_not_kept_for_it():
    intake = new_intake()
    intake.decode(documents(0))
    resources = by_watch(intake, documents(0, 100))
    assert 0 < sum(each._dictionary is None for each in resources) <= 64
    last = weakref.ref(resources.pop())
    assert last() is None
