"""A real server admits by caches, so `ControlPlane.apply` probes until those have what it wrote."""

import pytest

from informers import ApiError

_ADMISSION = "admissionregistration.k8s.io/v1"
_POD = {"containers": [{"name": "main", "image": "web", "resources": {"limits": {"cpu": "2"}}}]}


def _named(kind, name, api_version="v1", **fields):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **fields}


@pytest.fixture
def server(control_plane):
    return control_plane


def _probes(factory, *resources):
    return [each for kind in resources for each in factory.list_once(kind) if "probe" in each.metadata.name]


def test_a_limit_holds_for_the_next_pod_although_the_server_has_just_found_none(server, cluster, direct):
    server.apply(_named("Pod", "first", spec=_POD), namespace=cluster.namespace)
    limits = _named("LimitRange", "small", spec={"limits": [{"type": "Container", "max": {"cpu": "1"}}]})
    with pytest.raises(ApiError, match="maximum cpu usage"):
        server.apply([limits, _named("Pod", "second", spec=_POD)], namespace=cluster.namespace)
    stricter = _named("Namespace", cluster.namespace)
    stricter["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
    modest = _named("Pod", "third", spec={"containers": [{"name": "main", "image": "web"}]})
    with pytest.raises(ApiError, match="violates PodSecurity"):
        server.apply([stricter, modest], namespace=cluster.namespace)
    assert _probes(direct, "limitranges", "persistentvolumeclaims", "pods") == []


@pytest.mark.needs_kubernetes(30)
def test_the_probes_for_roles_webhooks_and_policies_leave_nothing_behind(server, cluster, direct):
    rule = {"operations": ["CREATE"], "apiGroups": ["none"], "apiVersions": ["*"], "resources": ["none"]}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [{"expression": "true"}]}
    objects = [
        _named("Role", cluster.namespace, "rbac.authorization.k8s.io/v1"),
        _named("ValidatingWebhookConfiguration", cluster.namespace, _ADMISSION),
        _named("ValidatingAdmissionPolicy", cluster.namespace, _ADMISSION, spec=policy),
    ]
    server.apply(objects, namespace=cluster.namespace)
    server.delete(objects, namespace=cluster.namespace)
    kinds = ("roles", "rolebindings", "validatingwebhookconfigurations", "validatingadmissionpolicies")
    assert _probes(direct, *kinds, "validatingadmissionpolicybindings") == []


@pytest.mark.needs_kubernetes(30)
def test_a_probe_that_is_refused_halfway_leaves_nothing_behind(server, cluster, direct):
    name, everywhere = cluster.namespace, {"apiGroups": ["*"], "apiVersions": ["*"]}
    second_writes = [
        everywhere | {"operations": ["UPDATE"], "resources": ["limitranges"]},
        everywhere | {"operations": ["CREATE"], "resources": ["rolebindings"]},
    ]
    no_probes = [{"expression": "!object.metadata.name.contains('probe')"}]
    policy = {"matchConstraints": {"resourceRules": second_writes}, "validations": no_probes}
    binding = {"policyName": name, "validationActions": ["Deny"]}
    rules = [
        _named("ValidatingAdmissionPolicy", name, _ADMISSION, spec=policy),
        _named("ValidatingAdmissionPolicyBinding", name, _ADMISSION, spec=binding),
    ]
    server.apply(rules)
    try:
        limits = _named("LimitRange", name, spec={"limits": []})
        server.apply([limits, _named("Role", name, "rbac.authorization.k8s.io/v1")], namespace=name)
    finally:
        server.delete(rules)
    assert _probes(direct, "limitranges", "roles") == []
