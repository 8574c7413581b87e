import contextlib

import pytest

from informers.testing import FakeCluster
from tests.differential.samples import DEFINITIONS
from tests.differential.twins import Twins


@pytest.fixture(scope="session")
def _plane(control_plane):
    control_plane.apply(DEFINITIONS)
    return control_plane


@pytest.fixture
def twins(_plane):
    with FakeCluster() as fake, contextlib.closing(Twins(fake, _plane, DEFINITIONS)) as twins:
        yield twins
