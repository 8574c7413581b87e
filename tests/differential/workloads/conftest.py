"""These tests share their real servers, and so all go to one worker."""

import contextlib

import pytest

from informers import InformerFactory
from informers.testing import FakeCluster
from tests.differential.twins import Twins
from tests.differential.workloads.scene import Scene

OPTIONS = {"workloads": True, "skip_webhooks": True}


@pytest.fixture(scope="package")
def _workload_plane(start_control_plane):
    with start_control_plane(**OPTIONS) as plane:
        yield plane


@pytest.fixture(scope="module")
def _plane_with_real_infrastructure(start_control_plane):
    with start_control_plane(**OPTIONS, controllers=["endpoint", "endpointslice", "disruption"]) as plane:
        yield plane


@pytest.fixture
def _no_leaks():
    """A plane's kubelet keeps threads and connections from one test to the next."""


@pytest.fixture(params=["fake", "real"])
def server(request):
    if request.param == "fake":
        with FakeCluster(**OPTIONS) as fake:
            yield fake
    else:
        name = "_workload_plane" if request.param == "real" else "_plane_with_real_infrastructure"
        yield (plane := request.getfixturevalue(name))
        plane._clear_faults()


@pytest.fixture
def twins(_workload_plane):
    with FakeCluster(**OPTIONS) as fake, contextlib.closing(Twins(fake, _workload_plane)) as twins:
        yield twins


@pytest.fixture
def scene(server, cluster):
    with InformerFactory(kubeconfig=server.kubeconfig) as factory:
        yield Scene(server, cluster, factory)
    cluster.remove_workloads()
    cluster.call("DELETE", "/api/v1/nodes?fieldSelector=metadata.name!=worker-1,metadata.name!=worker-2")
