import contextlib

import pytest

from tests.support.cluster import Cluster


@pytest.fixture
def raw(fake_cluster):
    with contextlib.closing(Cluster(fake_cluster)) as cluster:
        fake_cluster.requests.clear()
        yield cluster
