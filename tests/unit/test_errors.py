import pickle

import pytest

import informers
from informers import ApiError, WaitTimeoutError
from tests.support.objects import resource


@pytest.mark.parametrize(
    ("name", "also"),
    [
        ("NotSyncedError", TimeoutError),
        ("WaitTimeoutError", TimeoutError),
        ("SelectorError", ValueError),
        ("ConfigError", ValueError),
    ],
)
def test_errors_can_be_caught_as_their_standard_kind(name, also):
    assert issubclass(getattr(informers, name), also)
    assert issubclass(getattr(informers, name), informers.InformerError)


@pytest.mark.parametrize(
    "error",
    [
        ApiError("no", status=403, verb="list", resource="pods"),
        WaitTimeoutError("late", objects=[resource()]),
    ],
)
def test_errors_cross_process_boundaries_whole(error):
    twin = pickle.loads(pickle.dumps(error))
    assert (type(twin), str(twin), vars(twin)) == (type(error), str(error), vars(error))


def test_the_servers_words_stay_text():
    error = ApiError("bad\n\x1b[31mred" + "x" * 5000, status=500, verb="list", resource="pods")
    assert str(error).startswith(r"Cannot list pods: 500: bad\n\x1b[31mred")
    assert len(str(error)) < 1100
