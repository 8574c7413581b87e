"""Admission policies and webhooks: which writes they are for, and what they make of them."""

import pytest

from informers import ApiError
from tests.differential.samples import CUSTOM, GROUP, sample, widget
from tests.differential.twins import MERGE
from tests.support.cluster import unique

API = "admissionregistration.k8s.io/v1"

pytestmark = pytest.mark.needs_kubernetes(30)


def rule(*resources, operations=("CREATE", "UPDATE"), **fields):
    wide = {"apiGroups": ["*"], "apiVersions": ["*"]}
    return wide | {"operations": operations, "resources": resources} | fields


def only_in(namespace):
    return {"namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": namespace}}}


def policy(namespace, case, *validations, rules=None, binding=None, **spec):
    """With its binding. It is for the objects that have the label case=`case`."""
    metadata = {"name": f"{namespace}-{case}"}
    spec["matchConstraints"] = {"resourceRules": rules or [rule("configmaps")]} | only_in(namespace)
    spec["validations"] = [each if isinstance(each, dict) else {"expression": each} for each in validations]
    chosen = {"objectSelector": {"matchLabels": {"case": case}}} if case != "scale" else {}
    bound = {"policyName": metadata["name"], "validationActions": ["Deny"], "matchResources": chosen}
    return [
        {"apiVersion": API, "kind": f"ValidatingAdmissionPolicy{suffix}", "metadata": metadata, "spec": body}
        for suffix, body in (("", spec), ("Binding", bound | (binding or {})))
    ]


def labelled(case, **data):
    return {"metadata": {"name": case, "labels": {"case": case}}, "data": data}


def test_policies(twins):
    def parameters(name, action="Deny"):
        reference = {"paramRef": {"name": name, "parameterNotFoundAction": action}}
        return {"paramKind": {"apiVersion": "v1", "kind": "LimitRange"}, "binding": reference}

    is_small = "int(object.data.n) < 5"
    worded = {"expression": is_small, "messageExpression": "'n is ' + object.data.n", "reason": "Forbidden"}
    asked = "request.operation == 'CREATE' && request.dryRun && request.resource.resource == 'configmaps'"
    cases = {
        "plain": ([is_small], {}),
        "message": (["true", {"expression": is_small, "message": "too many"}], {}),
        "worded": ([worded], {}),
        "warn": ([is_small], {"binding": {"validationActions": ["Warn"]}}),
        "audit": ([is_small], {"binding": {"validationActions": ["Audit"]}}),
        "broken": (["object.data.missing == ''"], {}),
        "ignored": (["object.data.missing == ''"], {"failurePolicy": "Ignore"}),
        "variable": (["variables.small"], {"variables": [{"name": "small", "expression": is_small}]}),
        "condition": (["false"], {"matchConditions": [{"name": "big", "expression": f"!({is_small})"}]}),
        "request": ([asked, "namespaceObject.metadata.name == request.namespace", "oldObject == null"], {}),
        "library": (["quantity(object.data.n + 'Gi').isLessThan(quantity('5Gi'))"], {}),
        "parameter": (["object.data.n < params.metadata.labels.most"], parameters("limitrange")),
        "lost": (["true"], parameters("missing")),
        "spared": (["false"], parameters("missing", "Allow")),
    }
    others = {
        "frozen": (["object.data == oldObject.data"], {"rules": [rule("configmaps", operations=["UPDATE"])]}),
        "kept": (["false"], {"rules": [rule("configmaps", operations=["DELETE"])]}),
        "scale": (["object.spec.replicas < 5"], {"rules": [rule("deployments/scale")]}),
        "custom": (["object.spec.colour == 'red'"], {"rules": [rule("widgets", apiGroups=[GROUP])]}),
    }
    policies = [
        each
        for case, (validations, options) in (cases | others).items()
        for each in policy(twins.namespace, case, *validations, **options)
    ]
    given = [sample("limitrange", labels={"most": "5"}), sample("deployment") | {"status": None}]
    twins.apply(
        [*given, *(sample("configmap") | labelled(case, n="1") for case in ("frozen", "kept")), *policies]
    )
    try:
        statuses = {
            case: [twins.verdict("POST", twins.path(), labelled(case, n=n))[0] for n in "19"]
            for case in cases
        }
        assert statuses == dict.fromkeys(cases, [201, 422]) | {  # noqa: RUF024
            "worded": [201, 403],
            **{case: [422, 422] for case in ("broken", "lost")},
            **{case: [201, 201] for case in ("warn", "audit", "ignored", "request", "spared")},
        }
        scale = twins.path("deployments", "deployment/scale", api="/apis/apps/v1")
        blue = widget(spec={"colour": "blue"}) | {"metadata": labelled("custom")["metadata"]}
        for request, status in [
            (("PATCH", twins.path(name="frozen"), {"data": {"n": "2"}}, MERGE), 422),
            (("PATCH", twins.path(name="frozen"), {"metadata": {"labels": {"a": "1"}}}, MERGE), 200),
            (("DELETE", twins.path(name="kept")), 422),
            (("PATCH", scale, {"spec": {"replicas": 2}}, MERGE), 200),
            (("PATCH", scale, {"spec": {"replicas": 9}}, MERGE), 422),
            (("POST", twins.path("widgets", api=CUSTOM), blue), 422),
        ]:
            assert twins.verdict(*request)[0] == status
    finally:
        twins.real.cluster.server.delete(policies)
    assert twins.real.cluster.request("DELETE", twins.path(name="kept")).status == 200


def test_a_policy_judges_what_follows_it_in_a_manifest(server, cluster):
    never = policy(cluster.namespace, "never", "false")
    with pytest.raises(ApiError, match="failed expression: false"):
        server.apply([*never, sample("configmap") | labelled("never")], namespace=cluster.namespace)


def test_an_expression_that_does_not_compile_is_refused(twins):
    body, _ = policy(twins.namespace, "odd", "objekt.data.n ==")
    twins.post(f"/apis/{API}/validatingadmissionpolicies", body, expect=422)


@pytest.mark.parametrize("name", ["mutator", "validator"])
def test_the_fake_answers_501_where_the_real_server_calls_a_webhook(twins, name):
    def webhook(case, *rules, **fields):
        chosen = only_in(twins.namespace) | {"objectSelector": {"matchLabels": {"case": case}}}
        return sample(name)["webhooks"][0] | {"name": f"{case}.example.com", "rules": rules} | chosen | fields

    def outcomes(method, path, body=None):
        headers = {"Content-Type": MERGE if method == "PATCH" else "application/json"}
        replies = [side.send(method, path, body, {"dryRun": "All"}, headers) for side in twins.sides]
        return [reply.status for reply in replies]

    is_big = [{"name": "big", "expression": "int(object.data.n) > 5"}]
    configuration = sample(name, name=unique(name)) | {
        "webhooks": [
            webhook("created", rule("configmaps", operations=["CREATE"])),
            webhook("deleted", rule("*", operations=["DELETE"])),
            webhook("global", rule("*", scope="Cluster")),
            webhook("parts", rule("configmaps/status", "secrets")),
            webhook("big", rule("configmaps"), matchConditions=is_big),
        ]
    }
    twins.apply(
        [configuration, sample("configmap") | labelled("deleted"), sample("configmap") | labelled("created")]
    )
    try:
        called = [501, 500]
        assert outcomes("POST", twins.path(), labelled("big", n="9")) == called
        assert outcomes("POST", twins.path(), labelled("big", n="1")) == [201, 201]
        assert outcomes("PATCH", twins.path(name="created"), {"data": {"n": "1"}}) == [200, 200]
        assert outcomes("DELETE", twins.path(name="created")) == [200, 200]
        assert outcomes("DELETE", twins.path(name="deleted")) == called
        for case in ("global", "parts", "unlabelled"):
            assert outcomes("POST", twins.path(), labelled(case)) == [201, 201]
    finally:
        twins.real.cluster.server.delete(configuration)


@pytest.mark.parametrize("name", ["mutator", "validator"])
def test_a_webhook_behind_a_service_gets_a_501_on_both(server, cluster, name):
    where = {"namespace": cluster.namespace}
    configuration = sample(name, name=unique(name))
    configuration["webhooks"][0] |= only_in(cluster.namespace) | {
        "rules": [rule("configmaps", operations=["*"])],
        "clientConfig": {"service": {"name": "absent", **where}},
    }
    _, stored = server.apply([configuration, sample("configmap")], **where)
    try:
        for write in (
            lambda: server.apply(sample("configmap", name="other"), **where),
            lambda: server.patch(stored, {"data": {"n": "1"}}),
            lambda: server.delete(stored),
        ):
            with pytest.raises(ApiError, match="skip_webhooks=True") as refused:
                write()
            assert refused.value.status == 501
    finally:
        server.delete(configuration)
    server.delete(stored)
