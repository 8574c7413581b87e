"""Each mistake is refused at the call that has it, with its own message."""

from datetime import timedelta

import pytest

from informers import (
    ConfigError,
    InformerConfig,
    InformerFactory,
    ResourceType,
    SelectorError,
    UnknownResourceError,
    VersionMatch,
)
from tests.support.observe import anything


async def asynchronous(item):
    return True


def test_an_unknown_kind_gets_near_names(direct):
    with pytest.raises(UnknownResourceError, match=r"no resource 'deploymnts'.*Did you mean 'deployments'"):
        direct.informer("deploymnts")


FACTORY_MISTAKES = [
    (lambda f: f.informer("pods", label_selector="app in web"), SelectorError, "values in parentheses"),
    (lambda f: f.informer("unknown", field_selector="phase"), SelectorError, "needs one of =, == and !="),
    (lambda f: f.informer("pods", label_selector={"replicas": 3}), SelectorError, "labels are strings"),
    (lambda f: f.informer("pods", label_selector={"app": "a,b=c"}), SelectorError, "not a label value"),
    (lambda f: f.informer("pods", label_selector=["app"]), SelectorError, "string or a dict, not list"),
    (lambda f: f.informer("pods", field_selector="a=\ud800"), SelectorError, "lone surrogate"),
    (lambda f: f.informer("pods", label_selector="a=\ud800"), SelectorError, "lone surrogate"),
    (lambda f: f.informer("nodes", namespace="shop"), ConfigError, "nodes are cluster-scoped"),
    (lambda f: f.list_once("nodes", namespace="shop"), ConfigError, "nodes are cluster-scoped"),
    (lambda f: f.informer("pods", namespace="../secrets"), ConfigError, "not a namespace's name"),
    (lambda f: f.informer("pods", namespace=""), ConfigError, "For all namespaces, pass None"),
    (lambda f: f.informer(dict), ConfigError, "a model class like V1Pod"),
    (lambda f: f.informer("pods", config={"page_size": 1}), ConfigError, "must be an InformerConfig"),
    (lambda f: f.wait_for_sync(timeout=-1), ConfigError, "timeout cannot be negative"),
    (
        lambda f: f.list_once("pods", version_match=VersionMatch.EXACT),
        ConfigError,
        "needs a resource_version",
    ),
    (
        lambda f: f.list_once("x", resource_version="0", version_match=VersionMatch.EXACT),
        ConfigError,
        "any version",
    ),
    (lambda f: f.list_once("pods", resource_version=5), ConfigError, "as a string"),
    (
        lambda f: f.list_once("pods", resource_version="5", version_match="Exact"),
        ConfigError,
        "VersionMatch.EXACT",
    ),
]


@pytest.mark.parametrize("server", ["fake"], indirect=True)
@pytest.mark.parametrize(("call", "error", "message"), FACTORY_MISTAKES)
def test_a_mistake_at_the_factory_costs_no_request(factory, proxy, call, error, message):
    with pytest.raises(error, match=message):
        call(factory)
    assert proxy.exchanges == []


INFORMER_MISTAKES = [
    (lambda i: i.wait_until(anything, timeout=-1), "timeout cannot be negative"),
    (lambda i: i.wait_until_gone(timeout=timedelta(seconds=-1)), "timeout cannot be negative"),
    (lambda i: i.wait_until(anything, timeout="60s"), "number of seconds or a timedelta"),
    (lambda i: i.wait_until(anything, timeout=float("nan")), "number of seconds or a timedelta"),
    (lambda i: i.wait_until("Ready"), "must be a function, not str"),
    (lambda i: i.wait_until(asynchronous), "async function"),
    (lambda i: i.inform_on_condition(asynchronous), "async function"),
    (lambda i: i.wait_until(lambda: True), r"called with \(obj\)"),
    (lambda i: i.wait_until(anything, count=0), "use wait_until_gone"),
    (lambda i: i.wait_until(anything, name="a", count=2), "could never be met"),
    (lambda i: i.wait_until_gone(namespace="other"), "would never see the namespace 'other'"),
    (lambda i: i.wait_until_gone(name="other/a"), "would never see the namespace 'other'"),
    (lambda i: i.wait_until_gone(label_selector="app=db"), "would never see objects matching app=db"),
    (lambda i: i.wait_until_gone(label_selector="!app"), "would never see"),
    (lambda i: i.wait_until_gone(field_selector="spec.nodeName=n2"), "would never see"),
    (
        lambda i: i.wait_until_gone(field_selector="status.phse=Running"),
        "no field 'phse'. Did you mean 'phase'",
    ),
    (lambda i: i.wait_until_gone(name=""), "name must be"),
    (lambda i: i.wait_until_gone(name="\udce9"), "lone surrogate"),
    (lambda i: i.wait_until_gone(uid=""), "uid must be"),
    (lambda i: i.get("shop/a", namespace="other"), "names one namespace"),
    (lambda i: i.get(None), "name must be a string"),
    (lambda i: i.list(namespace="other"), "would never see"),
    (lambda i: i.list(field_selector="status.phase = Running"), "without spaces"),
    (lambda i: i.add_index("node", "spec.nodeNam"), "Did you mean 'nodeName'"),
    (lambda i: i.add_index("node", "a." * 70_000), "140,000 characters, and the limit is 1,024"),
    (lambda i: i.add_index("spec", "spec"), "not a single value"),
    (
        lambda i: i.add_index("image", "spec.containers[0].image"),
        r"like spec\.nodeName or spec\.containers\.0",
    ),
    (lambda i: i.by_index("node", "a"), "Call add_index"),
    (lambda i: i.add_handler(), "at least one of"),
    (lambda i: i.add_handler(on_update=lambda item: None), r"on_update is called with \(old, new\)"),
    (lambda i: i.add_handler(on_add=asynchronous), "none is running"),
    (lambda i: i.add_handler(on_add=print, resync=0), "resync must be more than zero"),
    (lambda i: i.add_handler(on_add=print, max_backlog=0), "max_backlog must be"),
]


@pytest.mark.parametrize("server", ["fake"], indirect=True)
@pytest.mark.parametrize(("call", "message"), INFORMER_MISTAKES)
def test_a_mistake_at_an_informer_is_refused_even_before_it_has_synced(factory, proxy, call, message):
    proxy.always("list fresh", lambda exchange: exchange.hang())
    pods = factory.informer(
        "pods", namespace="shop", label_selector="app=web", field_selector="spec.nodeName=n1"
    )
    with pytest.raises((ConfigError, SelectorError), match=message):
        call(pods)


def test_a_condition_that_only_wraps_a_coroutine_does_not_pass(cluster, maps):
    cluster.create("a")
    with pytest.raises(ConfigError, match="returned a coroutine"):
        maps.wait_until(lambda item: asynchronous(item))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: InformerConfig(page_size=0), "page_size must be a whole number from 1"),
        (lambda: InformerConfig(idle_timeout=0), "idle_timeout must be more than zero"),
        (lambda: InformerConfig(sync_timeout=-1), "sync_timeout cannot be negative"),
        (lambda: InformerConfig(list_semantic="any"), "MOST_RECENT or .ANY"),
        (lambda: ResourceType(group="a/b", version="v1", plural="c", namespaced=True), "group must be"),
        (
            lambda: InformerFactory(),
            r"no kubeconfig in .*\.kube/config \(no such file\), and this is not a pod",
        ),
        (lambda: InformerFactory(kubeconfig="/no/such/file"), r"/no/such/file \(no such file\)"),
        (lambda: InformerFactory("~/.kube/config"), "Pass a file as kubeconfig="),
        (lambda: InformerFactory(object(), context="a"), "not both"),
    ],
)
def test_bad_options_are_refused(make, message):
    with pytest.raises(ConfigError, match=message):
        make()
