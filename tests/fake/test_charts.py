"""What charts install, where the fake has no real server to be compared with."""

import copy
import subprocess
import sys

import pytest
import yaml

from informers import ApiError
from informers.conditions import ready
from informers.testing import FakeCluster
from tests.differential.samples import DEFINITIONS, sample
from tests.support.gadgets import definition, gadget
from tools import try_manifests


def ruled(rule, **properties):
    ruled = copy.deepcopy(DEFINITIONS[2])
    spec = {"type": "object", "properties": properties, "x-kubernetes-validations": [{"rule": rule}]}
    ruled["spec"]["versions"][0]["schema"]["openAPIV3Schema"] = {
        "type": "object",
        "properties": {"spec": spec},
    }
    return ruled


def instance(of, **spec):
    api_version = f"{of['spec']['group']}/{of['spec']['versions'][0]['name']}"
    return {
        "apiVersion": api_version,
        "kind": of["spec"]["names"]["kind"],
        "metadata": {"name": "a"},
        "spec": spec,
    }


def run(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    return done.stdout + done.stderr


def test_cel_is_loaded_only_for_rules_and_its_absence_is_named():
    output = run(f"""
import sys
from informers.testing import FakeCluster
with FakeCluster(workloads=True) as cluster:
    cluster.apply({DEFINITIONS[2]!r})
    print("loaded:", sorted({{"cel_expr_python", "re2", "google.protobuf"}} & set(sys.modules)))
    sys.modules["cel_expr_python"] = None
    cluster.apply({ruled("true")!r})
""")
    assert "loaded: []" in output
    assert all(words in output for words in ("501", "informers[cel]", "skip_cel_rules=True"))


def test_rules_can_be_skipped():
    never = ruled("false")
    with FakeCluster(skip_cel_rules=True) as lenient, FakeCluster() as strict:
        assert len(lenient.apply([never, instance(never)])) == 2
        with pytest.raises(ApiError, match="failed rule: false"):
            strict.apply([never, instance(never)])


def test_a_rule_that_cannot_be_evaluated_is_not_passed(fake_cluster):
    numbers = {"type": "array", "maxItems": 200, "items": {"type": "integer"}}
    squared = ruled("self.n.all(a, self.n.all(b, a + b >= 0))", n=numbers)
    fake_cluster.apply([squared, instance(squared, n=list(range(20)))])
    with pytest.raises(ApiError, match=r"501.*skip_cel_rules"):
        fake_cluster.apply(instance(squared, n=list(range(200))))


def test_a_chart_with_a_webhook_installs_and_what_it_would_judge_gets_a_501():
    hook = sample("validator")
    hook["webhooks"][0]["clientConfig"] = {"service": {"namespace": "operator", "name": "webhook"}}
    hook["webhooks"][0]["rules"][0] |= {"apiGroups": [""], "resources": ["configmaps"]}
    with FakeCluster(skip_webhooks=True) as lenient, FakeCluster() as strict:
        for cluster in (lenient, strict):
            cluster.apply([hook, sample("configmap")])
        lenient.apply(sample("empty-configmap"))
        with pytest.raises(ApiError, match=r"501.*a\.example\.com.*skip_webhooks=True.*ControlPlane"):
            strict.apply(sample("empty-configmap"))
        hook["webhooks"][0]["failurePolicy"] = "Ignore"
        strict.apply(hook)
        assert strict.apply(sample("empty-configmap")).metadata.uid


def test_a_policy_that_asks_who_is_writing_is_not_passed():
    policy, binding = sample("admission-policy"), sample("policy-binding")
    policy["spec"]["matchConstraints"]["resourceRules"][0] |= {"apiGroups": [""], "resources": ["secrets"]}
    policy["spec"]["validations"] = [{"expression": "authorizer.path('/').check('get').allowed()"}]
    binding["spec"]["policyName"] = "admission-policy"
    with FakeCluster(skip_cel_rules=True) as lenient, FakeCluster() as strict:
        assert len(lenient.apply([policy, binding, sample("secret")])) == 3
        with pytest.raises(ApiError, match=r"501.*authorizer.*ControlPlane"):
            strict.apply([policy, binding, sample("secret")])


def test_an_api_service_installs_and_its_kinds_get_a_501(fake_cluster, raw):
    named = {"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService"}
    spec = {"group": "metrics.example.com", "version": "v1", "service": {"namespace": "a", "name": "b"}}
    spec |= {"groupPriorityMinimum": 1, "versionPriority": 1}
    fake_cluster.apply(named | {"metadata": {"name": "v1.metrics.example.com"}, "spec": spec})
    for path in ("/apis/metrics.example.com/v1", "/apis/metrics.example.com/v1/pods"):
        reply = raw.request("GET", path)
        assert (reply.status, "APIService" in reply.json()["message"]) == (501, True)


def test_a_conversion_webhook_behind_a_service_installs_and_is_never_called(fake_cluster, informer_factory):
    config = {"service": {"namespace": "operator", "name": "webhook"}}
    served = definition()
    served["spec"]["conversion"] = {
        "strategy": "Webhook",
        "webhook": {"conversionReviewVersions": ["v1"], "clientConfig": config},
    }
    informer_factory.wait_until(ready, fake_cluster.apply(served))
    with pytest.raises(ApiError, match=r"501.*converter"):
        fake_cluster.apply([gadget(address="a:1"), gadget("v2", "b", host="a", port=1)])


def test_the_tool_counts_what_became_ready(tmp_path):
    job = sample("job") | {"status": None}
    job["spec"]["ttlSecondsAfterFinished"] = 0
    stuck = sample("claim") | {"status": None}
    stuck["spec"]["storageClassName"] = ""
    custom = ruled("true")
    web = sample("deployment") | {"status": None}
    web["spec"]["template"]["spec"]["containers"][0]["envFrom"] = [{"secretRef": {"name": "from-the-job"}}]
    good = [web, job, custom, instance(custom)]
    for name, objects in {"good": good, "stuck": [stuck]}.items():
        (tmp_path / f"{name}.yaml").write_text(yaml.safe_dump_all(objects))
    row, problem = try_manifests.try_manifest(tmp_path / "good.yaml", FakeCluster, 60)
    assert (row[:-1], problem) == ([4, 2, 1, 1, 0, 0, 1], "")
    row, problem = try_manifests.try_manifest(tmp_path / "stuck.yaml", FakeCluster, 0)
    assert (row[:-1], "persistentvolumeclaim/claim" in problem) == ([1, 0, 0, 0, 0, 1, 0], True)
