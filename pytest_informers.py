"""The pytest plugin. It lives outside the package, so that a run with no cluster imports none of it."""

from __future__ import annotations

import contextlib
import os
import secrets
import sys
from collections.abc import Generator, Iterator
from typing import TYPE_CHECKING, Any

import pytest

if TYPE_CHECKING:
    from informers import InformerFactory
    from informers.testing import Cluster, ControlPlane, FakeCluster

_OPTION = "--informers-cluster"
_CONTEXT = "context:"
_MARK_OPTIONS = ("workloads", "converters", "any_field_selector", "skip_cel_rules")
_SHOWN_REQUESTS = 30
_CLUSTERS = pytest.StashKey[list[Any]]()


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("informers").addoption(
        _OPTION,
        default="fake",
        metavar="TARGET",
        help="what kube_cluster, kube_namespace and informer_factory use: fake (the default), control-plane, "
        "or context:NAME from your kubeconfig",
    )


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers", f"kube_cluster({', '.join(_MARK_OPTIONS)}): options for the test's cluster"
    )
    target = config.getoption(_OPTION)
    if target not in ("fake", "control-plane") and not (target.startswith(_CONTEXT) and target != _CONTEXT):
        raise pytest.UsageError(f"{_OPTION} takes fake, control-plane or {_CONTEXT}NAME, not {target!r}")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    for cluster in item.stash.get(_CLUSTERS, ()) if report.failed else ():
        if lines := cluster._recent_requests():
            shown = lines[-_SHOWN_REQUESTS:]
            report.sections.append(
                (f"Kubernetes requests, the last {len(shown)} of {len(lines)}", "\n".join(shown))
            )
    if report.when == "teardown" and _CLUSTERS in item.stash:
        del item.stash[_CLUSTERS]  # items last for the whole run
    return report


@pytest.fixture(scope="session")
def _informers_cluster_wanted() -> None:
    """Marks the tests that use our fixtures, whose names a project may have taken for its own."""


@pytest.fixture(autouse=True)
def _informers_cluster_first(request: pytest.FixtureRequest) -> Iterator[None]:
    """The test's other fixtures may look for a cluster by themselves, and must not find the user's."""
    is_wanted = "_informers_cluster_wanted" in request.fixturenames
    with _in_use(request, _cluster_of(request)) if is_wanted else contextlib.nullcontext():
        yield


@pytest.fixture
def fake_cluster(request: pytest.FixtureRequest, _informers_cluster_wanted: None) -> Iterator[FakeCluster]:
    """A new FakeCluster."""
    from informers.testing import FakeCluster

    with FakeCluster(**_options(request)) as cluster:
        _note(request, cluster)
        yield cluster


@pytest.fixture(scope="session")
def control_plane(_informers_cluster_wanted: None) -> Iterator[ControlPlane]:
    """A real API server that collects garbage and deletes namespaces, shared by the tests of one process."""
    from informers.testing._audited_plane import AuditedPlane

    with AuditedPlane(workloads=False) as plane:
        yield plane


@pytest.fixture(scope="session")
def _informers_workload_plane() -> Iterator[ControlPlane]:
    from informers.testing._audited_plane import AuditedPlane

    with AuditedPlane(workloads=True) as plane:
        yield plane


@pytest.fixture(scope="session")
def _informers_context(pytestconfig: pytest.Config) -> Iterator[Cluster]:
    from informers.testing._context import Context

    with Context(pytestconfig.getoption(_OPTION).removeprefix(_CONTEXT)) as cluster:
        yield cluster


@pytest.fixture
def kube_cluster(request: pytest.FixtureRequest, _informers_cluster_wanted: None) -> Iterator[Cluster]:
    """The cluster that --informers-cluster names, with a throwaway namespace as its default."""
    cluster: Cluster = request.getfixturevalue(_source(request))
    body = {
        "metadata": {
            "name": f"test-{secrets.token_hex(6)}",
            "labels": {"app.kubernetes.io/managed-by": "informers"},
        }
    }
    with contextlib.ExitStack() as undo:
        namespace = cluster.apply({"apiVersion": "v1", "kind": "Namespace", **body})
        undo.callback(cluster.delete, namespace, missing_ok=True)
        undo.callback(cluster._move_to, cluster.namespace)
        cluster._move_to(namespace.metadata.name)
        if cluster._kubelet:
            undo.callback(cluster.kubelet.clear)
        _note(request, cluster)
        yield cluster


@pytest.fixture
def kube_namespace(kube_cluster: Cluster) -> str:
    """The name of the test's throwaway namespace."""
    return kube_cluster.namespace


@pytest.fixture
def informer_factory(
    request: pytest.FixtureRequest, _informers_cluster_wanted: None
) -> Iterator[InformerFactory]:
    """A factory on the test's cluster."""
    from informers import InformerFactory

    with InformerFactory(kubeconfig=_cluster_of(request).kubeconfig) as factory:
        yield factory


def _cluster_of(request: pytest.FixtureRequest) -> Cluster:
    asked = set(request.fixturenames)
    is_explicit = "kube_cluster" not in asked and asked & {"fake_cluster", "control_plane"}
    cluster: Cluster = request.getfixturevalue(_source(request) if is_explicit else "kube_cluster")
    return cluster


def _options(request: pytest.FixtureRequest) -> dict[str, Any]:
    options: dict[str, Any] = {}
    for mark in reversed(list(request.node.iter_markers("kube_cluster"))):
        if mark.args or mark.kwargs.keys() - set(_MARK_OPTIONS):
            pytest.fail(
                f"The kube_cluster mark takes only these keywords: {', '.join(_MARK_OPTIONS)}", pytrace=False
            )
        options |= mark.kwargs
    return options


def _source(request: pytest.FixtureRequest) -> str:
    """The fixture that gives the test's cluster. One that the test asks for by name beats the option."""
    for name in ("fake_cluster", "control_plane"):
        if name in request.fixturenames:
            return name
    target, options = request.config.getoption(_OPTION), _options(request)
    if target == "fake":
        return "fake_cluster"
    for option in ("converters", "any_field_selector"):
        if options.get(option):
            pytest.skip(f"{option} needs the fake cluster")
    if target == "control-plane":
        return "_informers_workload_plane" if options.get("workloads") else "control_plane"
    return "_informers_context"


def _note(request: pytest.FixtureRequest, cluster: Cluster) -> None:
    """For the report, should the test fail."""
    noted = request.node.stash.setdefault(_CLUSTERS, [])
    if cluster not in noted:
        noted.append(cluster)
        cluster._forget_requests()


@contextlib.contextmanager
def _in_use(request: pytest.FixtureRequest, cluster: Cluster) -> Iterator[None]:
    _note(request, cluster)
    earlier = _swap_official_default(None)
    try:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("KUBECONFIG", str(cluster.kubeconfig))
            _point_official_client()
            yield
    finally:
        _point_official_client()
        _swap_official_default(earlier)


def _point_official_client() -> None:
    """It reads KUBECONFIG once, at import, which may have been before this test or during it."""
    for name in ("kubernetes.config", "kubernetes.config.kube_config"):
        if module := sys.modules.get(name):
            vars(module)["KUBE_CONFIG_DEFAULT_LOCATION"] = os.environ.get("KUBECONFIG", "~/.kube/config")


def _swap_official_default(configuration: object) -> object:
    """What load_kube_config() sets must neither reach this test from an earlier one, nor outlast it."""
    module = sys.modules.get("kubernetes.client.configuration")
    if module is None:
        return None
    earlier, module.Configuration._default = module.Configuration._default, configuration
    return earlier
