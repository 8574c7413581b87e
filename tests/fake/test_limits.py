"""Where the fake departs from a real server, it says so."""

import json
from unittest.mock import Mock

import pytest

from informers import ApiError, ConfigError, InformerConfig, InformerFactory, UnknownResourceError
from informers.conditions import completed, ready
from informers.testing import FakeCluster
from informers.testing._fake import lists
from tests.differential.samples import sample
from tools import builtin_schema


@pytest.mark.kube_cluster(workloads=True)
def test_what_it_cannot_do_is_refused_with_a_way_out(raw):
    raw.create_pod("a")
    apps, job, scaler = "/apis/apps/v1", sample("job"), sample("autoscaler")
    raw.call("POST", raw.path("deployments", api=apps), sample("deployment"))
    raw.call("POST", raw.path("horizontalpodautoscalers", api="/apis/autoscaling/v2"), scaler)
    job["spec"] |= {"completionMode": "Indexed", "completions": 2, "backoffLimitPerIndex": 1}
    with_devices = sample("pod")
    with_devices["spec"]["resourceClaims"] = [{"name": "gpu", "resourceClaimName": "gpu"}]
    for method, path, body, headers, words in [
        ("GET", raw.path("pods", "a/exec"), None, {}, "pods/exec"),
        ("POST", raw.path("pods"), with_devices, {}, "resourceClaims"),
        (
            "GET",
            "/apis/certificates.k8s.io/v1/certificatesigningrequests",
            None,
            {},
            "CertificateSigningRequest",
        ),
        ("GET", "/api/v1/watch/pods", None, {}, "watch=true"),
        ("GET", raw.path("horizontalpodautoscalers", api="/apis/autoscaling/v1"), None, {}, "autoscaling/v2"),
        (
            "PATCH",
            raw.path("deployments", "deployment/scale?fieldManager=a", api=apps),
            {},
            {"Content-Type": "application/apply-patch+yaml"},
            "merge patch",
        ),
        ("POST", raw.path("jobs", api="/apis/batch/v1"), job, {}, "backoffLimitPerIndex"),
    ]:
        reply = raw.raw(method, path, None if body is None else json.dumps(body), headers)
        assert (reply.status, words in reply.json()["message"]) == (501, True), path


def test_applying_a_kind_that_it_lacks_says_so(fake_cluster):
    for api_version, kind, advice in [
        ("certificates.k8s.io/v1", "CertificateSigningRequest", "lacks this kind"),
        ("apps/v1beta2", "Deployment", r"removed in Kubernetes 1.16. Use apps/v1\."),
        ("policy/v1beta1", "PodSecurityPolicy", "no successor"),
        ("example.com/v1", "Widget", "Is its CRD applied"),
    ]:
        with pytest.raises(UnknownResourceError, match=advice):
            fake_cluster.apply({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}})


def test_what_a_real_server_ignores_in_silence_gets_a_warning(raw, caplog):
    raw.create("a")
    for method, path, body, words in [
        ("GET", raw.path() + "?labelselector=a", None, "labelselector"),
        ("DELETE", raw.path(name="a?propagationPolicy=Orphan"), {}, "has a body"),
    ]:
        reply = raw.request(method, path, body)
        assert (reply.status < 300, words in reply.headers["Warning"], words in caplog.text) == (
            True,
            True,
            True,
        )


def test_leniences_are_opt_in(fake_cluster, informer_factory):
    with pytest.raises(ApiError, match="not a known field selector"):
        informer_factory.list_once("configmaps", field_selector="data.a=1")
    with pytest.raises(ConfigError, match="workloads=True"):
        _ = fake_cluster.kubelet
    with (
        FakeCluster(any_field_selector=True) as lenient,
        type(informer_factory)(lenient.api_client) as factory,
    ):
        lenient.apply([sample("configmap", labels={"a.b/c": "1"}), sample("empty-configmap")])
        for selector in ("data.a=1", "metadata.labels.a.b/c=1"):
            assert len(factory.list_once("configmaps", field_selector=selector)) == 1


@pytest.mark.kube_cluster(workloads=True)
def test_a_job_gets_past_pods_that_fail_at_once(fake_cluster, informer_factory):
    fault = fake_cluster.kubelet.fail(times=2)
    (job,) = informer_factory.wait_until(completed, fake_cluster.apply(sample("job")))
    assert (fault.hits, job.status.failed, job.status.succeeded) == (2, 2, 1)


@pytest.mark.kube_cluster(workloads=True)
def test_a_bare_pod_runs_until_it_is_told_to_finish(fake_cluster, informer_factory):
    body = sample("pod") | {"status": None}
    body["spec"] |= {"restartPolicy": "Never", "initContainers": [{"name": "init", "image": "init"}]}
    informer_factory.wait_until(ready, fake_cluster.apply(body))
    fake_cluster.kubelet.succeed(name="pod")
    informer_factory.wait_until(completed, body)


def test_bodies_that_are_not_what_they_say(raw):
    deep = '{"metadata": {"name": "a"}, "data": ' + "[" * 100_000
    for content_type, body in [
        ("application/json", deep),
        ("application/json", b"\xff"),
        ("application/yaml", "a: [b"),
        ("application/yaml", "? [a]\n: b"),
        ("application/vnd.kubernetes.protobuf", b"k8s\0\x0a\xff"),
        ("application/vnd.kubernetes.protobuf", b"{}"),
    ]:
        assert raw.raw("POST", raw.path(), body, {"Content-Type": content_type}).status == 400, body[:30]
    assert (
        raw.raw("POST", raw.path(), iter([b'{"metadata": ', b'{"name": "a"}}']), {}, chunked=True).status
        == 201
    )


@pytest.mark.needs_kubernetes(34)
def test_the_table_of_built_in_types_is_the_real_servers(start_control_plane):
    with start_control_plane() as plane:
        table = builtin_schema.build(plane)
    if table["version"] != json.loads(builtin_schema.TABLE.read_text())["version"]:
        pytest.skip("The table was made from another release of Kubernetes.")
    assert builtin_schema.render(table) == builtin_schema.TABLE.read_text()


def test_a_paged_list_sorts_its_objects_once(monkeypatch):
    with (
        FakeCluster() as cluster,
        InformerFactory(kubeconfig=cluster.kubeconfig, config=InformerConfig(page_size=10)) as factory,
    ):
        cluster.apply(
            [{"apiVersion": "v1", "kind": "Secret", "metadata": {"name": f"s{n}"}} for n in range(95)]
        )
        monkeypatch.setattr(lists, "_keys", sort := Mock(wraps=lists._keys))
        assert (len(factory.list_once("secrets")), sort.call_count) == (95, 1)
