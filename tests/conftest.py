import contextlib
import gc
import os
import shutil
import subprocess
import threading
from pathlib import Path

import pytest
import trustme
from hypothesis import HealthCheck, settings

from informers import ConfigError, InformerConfig, InformerFactory
from informers._runtime.runtime import Runtime
from informers._runtime.tuning import Limits, Timings
from informers.testing import ControlPlane, FakeCluster
from tests.support.cluster import Cluster, write_kubeconfig
from tests.support.observe import Gate, MovableClock, eventually, open_sockets
from tests.support.planes import THRIFTY, kubernetes_minor
from tests.support.proxy import Proxy

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _away_from_this_machines_clusters(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        patch.setenv("GOGC", "400")  # the servers then take less CPU, of which the tests are short
        for name in list(os.environ):
            if name == "KUBECONFIG" or name.startswith("KUBERNETES_") or name.lower().endswith("_proxy"):
                patch.delenv(name)
        yield


@pytest.fixture(autouse=True)
def _no_leaks():
    threads, sockets = set(threading.enumerate()), open_sockets()
    yield
    # Shorter than the time after which the library's idle threads end by themselves.
    with contextlib.suppress(AssertionError):
        eventually(lambda: set(threading.enumerate()) <= threads and open_sockets() <= sockets, patience=4)
    assert not set(threading.enumerate()) - threads, "threads leaked"
    assert open_sockets() <= sockets, "sockets leaked"


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a server must share a worker too. Those are a file's, and all in `workloads`."""
    for item in items:
        group = (
            "workloads"
            if item.path.parent.name == "workloads"
            else f"{item.path.parent.name}.{item.path.stem}"
        )
        item.add_marker(pytest.mark.xdist_group(group))


def pytest_collection_finish():
    gc.collect()
    gc.freeze()  # or every full collection would walk all modules and tests again


def pytest_runtest_setup(item):
    is_on_the_fake = getattr(item, "callspec", None) and item.callspec.params.get("server") == "fake"
    for mark in () if is_on_the_fake else item.iter_markers("needs_kubernetes"):
        if kubernetes_minor() < mark.args[0]:
            pytest.skip(f"It needs Kubernetes 1.{mark.args[0]}.")


@pytest.fixture(scope="session")
def start_control_plane():
    def start(cls=ControlPlane, flags=(), **options):
        try:
            return cls(flags=[THRIFTY, *flags], **options)
        except ConfigError as missing:
            if os.environ.get("CI", "").lower() == "true":
                raise
            pytest.skip(f"{missing} `make test` does both where micromamba, mamba or conda is present.")

    return start


@pytest.fixture(scope="session")
def client_ca():
    return trustme.CA()


@pytest.fixture(scope="session")
def control_plane(start_control_plane, client_ca):
    """In place of the plugin's, which runs controllers."""
    with (
        client_ca.cert_pem.tempfile() as path,
        start_control_plane(flags=[f"--client-ca-file={path}"]) as server,
    ):
        yield server


@pytest.fixture(scope="session")
def kubectl_program(control_plane):
    program = shutil.which("kubectl", path=Path(control_plane._server_program).parent)
    if program is None and os.environ.get("CI", "").lower() != "true":
        pytest.skip("There is no kubectl beside kube-apiserver.")
    return program


@pytest.fixture
def run_kubectl(kubectl_program, server):
    def run(*arguments):
        command = [kubectl_program, "--kubeconfig", server.kubeconfig, *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    return run


@pytest.fixture(params=["fake", "real"])
def server(request):
    if request.param == "real":
        yield request.getfixturevalue("control_plane")
    else:
        with FakeCluster() as fake:
            yield fake


@pytest.fixture
def cluster(server):
    with contextlib.closing(Cluster(server)) as cluster:
        yield cluster


@pytest.fixture
def proxy(cluster):
    with contextlib.closing(Proxy(cluster.url, cluster.ca)) as proxy:
        yield proxy


@pytest.fixture
def kubeconfig(cluster, proxy, tmp_path):
    """Leads through the proxy."""
    return write_kubeconfig(tmp_path / "kubeconfig", {"server": proxy.url}, {"token": cluster.token})


@pytest.fixture
def factory(kubeconfig):
    with InformerFactory(kubeconfig=kubeconfig) as factory:
        yield factory


@pytest.fixture
def direct(server):
    """A factory with no proxy in between."""
    with InformerFactory(kubeconfig=server.kubeconfig) as factory:
        yield factory


@pytest.fixture
def start(factory, cluster):
    """Starts an informer in the test's namespace. Keywords are InformerConfig's."""

    def start(resource="configmaps", **config):
        return factory.informer(resource, namespace=cluster.namespace, config=InformerConfig(**config))

    return start


@pytest.fixture
def maps(start, proxy):
    """An informer for the test's ConfigMaps that is watching already."""
    informer = start()
    proxy.open_watch()
    return informer


@pytest.fixture
def gate():
    gate = Gate()
    yield gate
    gate.open()


@pytest.fixture
def clock():
    return MovableClock()


@pytest.fixture
def timings():
    return Timings()


@pytest.fixture
def size_limits():
    return Limits()


@pytest.fixture(autouse=True)
def _inject(monkeypatch, clock, timings, size_limits):
    """Every factory that a test makes runs on these, which the test may change at any time."""
    monkeypatch.setattr(
        InformerFactory, "_new_runtime", lambda _, name: Runtime(clock, timings, size_limits, name)
    )


@pytest.fixture
def quick_retries(timings):
    timings.longest_backoff, timings.shortest_backoff = 0.05, 0.01


@pytest.fixture
def long_backoff(timings):
    timings.first_backoff = timings.longest_backoff = 2000


@pytest.fixture
def delays(clock):
    """The delays that the informer chooses. It does not sit them out."""
    clock.longest_sleep = 0.01
    return clock.sleeps
