"""The pytest plugin. It lives outside the package, so that a run with no cluster imports none of it."""

from __future__ import annotations

import contextlib
import os
import secrets
import sys
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import pytest

if TYPE_CHECKING:
    from informers import InformerFactory
    from informers.testing import Cluster, ControlPlane, FakeCluster

_Options: TypeAlias = dict[str, Any]

_OPTION = "--informers-cluster"
_CONTEXT = "context:"
_FAKE_OPTIONS = (
    "workloads",
    "converters",
    "any_field_selector",
    "skip_cel_rules",
    "infrastructure",
    "skip_webhooks",
)
_PLANE_OPTIONS = ("workloads", "infrastructure", "controllers", "flags", "skip_webhooks")
_CLUSTER_OPTIONS = tuple(dict.fromkeys((*_FAKE_OPTIONS, *_PLANE_OPTIONS)))
_MARK_OPTIONS = (*_CLUSTER_OPTIONS, "cleanup")
_NAMED_CLUSTERS = ("fake_cluster", "control_plane", "session_kube_cluster")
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
        from informers.testing._failure_report import sections_for

        report.sections += sections_for(cluster)
    if report.when == "teardown" and _CLUSTERS in item.stash:
        del item.stash[_CLUSTERS]  # items last for the whole run
    return report


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    try:
        yield
    finally:
        _raise_crash(item)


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

    options = _options(request)
    _skip_unless_possible("fake", options)
    with FakeCluster(**_among(_FAKE_OPTIONS, options)) as cluster:
        _note(request, cluster)
        yield cluster


@pytest.fixture(scope="session")
def control_plane(_informers_cluster_wanted: None) -> Iterator[ControlPlane]:
    """A real API server that collects garbage and deletes namespaces, shared by the tests of one process."""
    from informers.testing._audited_plane import AuditedPlane

    with AuditedPlane() as plane:
        yield plane


@pytest.fixture(scope="session")
def _informers_plane_for() -> Iterator[Callable[[_Options], ControlPlane]]:
    """Starts a control plane for each set of options, which the tests with those options share."""
    from informers.testing._audited_plane import AuditedPlane

    planes: dict[str, ControlPlane] = {}
    with contextlib.ExitStack() as running:

        def plane_for(options: _Options) -> ControlPlane:
            if (key := repr(options)) not in planes:
                planes[key] = running.enter_context(AuditedPlane(**options))
            return planes[key]

        yield plane_for


@pytest.fixture(scope="session")
def _informers_context(pytestconfig: pytest.Config) -> Iterator[Cluster]:
    from informers.testing._context import Context

    with Context(pytestconfig.getoption(_OPTION).removeprefix(_CONTEXT)) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def session_kube_cluster_options() -> _Options:
    """Override it to give session_kube_cluster what the kube_cluster mark takes."""
    return {}


@pytest.fixture(scope="session")
def session_kube_cluster(
    request: pytest.FixtureRequest, session_kube_cluster_options: _Options, _informers_cluster_wanted: None
) -> Iterator[Cluster]:
    """One cluster for the whole run, of the sort that --informers-cluster names, to install things on once.

    Tests that use it, also by way of another fixture, get it as their kube_cluster.
    """
    from informers.testing import FakeCluster
    from informers.testing._audited_plane import AuditedPlane

    target, options = request.config.getoption(_OPTION), session_kube_cluster_options
    if options.keys() - set(_CLUSTER_OPTIONS):
        pytest.fail(f"session_kube_cluster_options takes only: {', '.join(_CLUSTER_OPTIONS)}", pytrace=False)
    _skip_unless_possible(target, options)
    with contextlib.ExitStack() as running:
        cluster: Cluster
        if target == "fake":
            cluster = running.enter_context(FakeCluster(**_among(_FAKE_OPTIONS, options)))
        elif target == "control-plane":
            cluster = running.enter_context(AuditedPlane(**_among(_PLANE_OPTIONS, options)))
        else:
            cluster = request.getfixturevalue("_informers_context")
        with _as_default(cluster):
            yield cluster


@pytest.fixture
def kube_cluster(request: pytest.FixtureRequest, _informers_cluster_wanted: None) -> Iterator[Cluster]:
    """The cluster that --informers-cluster names, with a throwaway namespace as its default."""
    cluster = _source(request)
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
        undo.callback(cluster._clear_faults)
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
    cluster: Cluster = _source(request) if is_explicit else request.getfixturevalue("kube_cluster")
    return cluster


def _options(request: pytest.FixtureRequest) -> _Options:
    options: _Options = {}
    for mark in reversed(list(request.node.iter_markers("kube_cluster"))):
        if mark.args or mark.kwargs.keys() - set(_MARK_OPTIONS):
            pytest.fail(
                f"The kube_cluster mark takes only these keywords: {', '.join(_MARK_OPTIONS)}", pytrace=False
            )
        options |= mark.kwargs
    return options


def _among(names: Sequence[str], options: _Options) -> _Options:
    """Those that are not at their default, which for `infrastructure` is the value of `workloads`."""
    defaults = {"infrastructure": bool(options.get("workloads"))}
    given = (name for name in names if options.get(name) is not None)
    return {name: options[name] for name in given if (options[name] or False) != defaults.get(name, False)}


def _source(request: pytest.FixtureRequest) -> Cluster:
    """The test's cluster. One that the test asks for by name beats the option."""
    target, options = request.config.getoption(_OPTION), _options(request)
    named = [name for name in _NAMED_CLUSTERS if name in request.fixturenames]
    if named:
        _require_options(request, named[0], options)
    else:
        _skip_unless_possible(target, options)
    if not named and target == "control-plane" and (of_the_plane := _among(_PLANE_OPTIONS, options)):
        plane: Cluster = request.getfixturevalue("_informers_plane_for")(of_the_plane)
        return plane
    usual = {"fake": "fake_cluster", "control-plane": "control_plane"}.get(target, "_informers_context")
    cluster: Cluster = request.getfixturevalue(named[0] if named else usual)
    return cluster


def _skip_unless_possible(target: str, options: _Options) -> None:
    if target != "fake":
        for option in _among(("converters", "any_field_selector"), options):
            pytest.skip(f"{option} needs the fake cluster")
    if target != "control-plane":
        # A cluster of the user's runs all controllers.
        for option in _among(("controllers", "flags") if target == "fake" else ("flags",), options):
            pytest.skip(f"{option} needs {_OPTION}=control-plane")


def _require_options(request: pytest.FixtureRequest, fixture: str, options: _Options) -> None:
    """A cluster that is there before the test cannot obey its mark."""
    if fixture == "session_kube_cluster":
        given = request.getfixturevalue("session_kube_cluster_options")
        given = {"infrastructure": given.get("workloads")} | given
        lacking = [
            name for name, value in _among(_CLUSTER_OPTIONS, options).items() if given.get(name) != value
        ]
        way_out = "Put it in the fixture session_kube_cluster_options."
    else:
        lacking = [name for name in _PLANE_OPTIONS[1:] if options.get(name) and fixture == "control_plane"]
        way_out = f"Use kube_cluster with {_OPTION}=control-plane."
    if lacking:
        pytest.fail(
            f"The mark asks for {lacking[0]}=, which {fixture} does not have. {way_out}", pytrace=False
        )


def _raise_crash(item: pytest.Item) -> None:
    for cluster in item.stash.get(_CLUSTERS, ()):
        if crash := cluster._take_crash():
            raise RuntimeError("A controller of FakeCluster crashed. That is a bug in informers.") from crash


def _note(request: pytest.FixtureRequest, cluster: Cluster) -> None:
    """For the report, should the test fail."""
    noted = request.node.stash.setdefault(_CLUSTERS, [])
    if cluster not in noted:
        noted.append(cluster)
        cluster._forget_requests()


@contextlib.contextmanager
def _in_use(request: pytest.FixtureRequest, cluster: Cluster) -> Iterator[None]:
    _note(request, cluster)
    with (
        _as_default(cluster),
        _cleaning_up(cluster) if _options(request).get("cleanup") else contextlib.nullcontext(),
    ):
        yield
    _raise_crash(request.node)


@contextlib.contextmanager
def _cleaning_up(cluster: Cluster) -> Iterator[None]:
    """Deletes what `apply` creates meanwhile outside the test's namespace, and waits until that is gone."""
    from informers import InformerFactory, UnknownResourceError

    created = cluster._created = []
    try:
        yield
    finally:
        cluster._created = None
        cluster._clear_faults()
        with InformerFactory(kubeconfig=cluster.kubeconfig) as factory:
            for each in reversed(created):
                with contextlib.suppress(UnknownResourceError):  # the test has deleted its CRD
                    if each.metadata.namespace != cluster.namespace:
                        cluster.delete(each, missing_ok=True)
                        factory.wait_until_gone(each)


@contextlib.contextmanager
def _as_default(cluster: Cluster) -> Iterator[None]:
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
