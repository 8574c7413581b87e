"""Waits that gate a release: `at_least`, `applied`, kinds without a status, and fuller reports."""

import copy

import pytest
from kubernetes import client

from informers import ConditionFailedError, ConfigError, WaitTimeoutError
from informers.conditions import applied, by_kind, exists, phase, ready
from tests.support.cluster import unique
from tests.support.observe import Reports, eventually, in_background, names

READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
NO_STATUS = {"type": "object", "properties": {"spec": {"type": "object"}}}


def report_of(wait, *args, **options):
    """With a timeout that is over once the first verdict is in, however slow the machine."""
    reports = Reports()
    call = in_background(wait, *args, timeout=3600, on_progress=reports, **options)
    reports.until(" of ")
    return call


@pytest.fixture
def time_out(clock):
    def time_out(call):
        clock.ahead += 3600
        with pytest.raises(WaitTimeoutError) as raised:
            call.result()
        return str(raised.value)

    return time_out


@pytest.fixture
def timings(timings):
    timings.diagnostics = 30
    return timings


def test_at_least_returns_those_that_pass_and_outlasts_a_failure(cluster, start):
    pods, reports = start("pods"), Reports()
    (
        cluster.create_pod("dead", phase="Failed"),
        cluster.create_pod("a"),
        cluster.create_pod("b"),
        cluster.create_pod("c"),
    )
    cluster.set_status("a", **READY)
    call = in_background(pods.wait_until, ready, at_least=2, on_progress=reports)
    assert reports.until("1 of 4").summary.endswith("are ready, and at least 2 must be.")
    cluster.set_status("c", **READY)
    assert names(call.result()) == ["a", "c"]


def test_at_least_of_named_objects_fails_once_too_few_are_left(cluster, factory):
    cluster.create_pod("dead", phase="Failed"), cluster.create("a"), cluster.create("b")
    objects, here = ["cm/b", "pod/dead", "cm/absent", "cm/a"], {"namespace": cluster.namespace}
    assert names(factory.wait_until(ready, objects, at_least=2, **here)) == ["b", "a"]
    with pytest.raises(ConditionFailedError, match="at least 4 must be"):
        factory.wait_until(ready, objects, at_least=4, **here)
    with pytest.raises(ConditionFailedError, match="fail_if"):
        factory.wait_until(exists, objects[:2], at_least=2, fail_if=by_kind({"Pod": exists}, ~exists), **here)


@pytest.mark.parametrize("server", ["fake"], indirect=True)
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda factory, maps: maps.wait_until(exists, at_least=0), "at_least must be a whole number"),
        (lambda factory, maps: maps.wait_until(exists, at_least=1, count=1), "not both"),
        (lambda factory, maps: maps.wait_until(exists, at_least=2, name="a"), "could never be met"),
        (
            lambda factory, maps: factory.wait_until(exists, ["cm/a", "cm/a"], at_least=2),
            "could never be met",
        ),
        (
            lambda factory, maps: factory.informer("nodes").wait_until(exists, fail_if_pod=exists),
            "is for pods and their owners",
        ),
        (lambda factory, maps: maps.wait_until(applied), "with its manifest"),
        (lambda factory, maps: factory.wait_until(ready & applied, "cm/a"), "with its manifest"),
    ],
)
def test_bad_arguments(factory, maps, call, message):
    with pytest.raises(ConfigError, match=message):
        call(factory, maps)


def manifest(api_version, kind, name="web", **parts):
    return {
        "apiVersion": api_version,
        "kind": kind,
        "metadata": {"name": name, "creationTimestamp": None},
        **parts,
    }


CONTAINER = {
    "name": "main",
    "image": "web:1",
    "imagePullPolicy": "",
    "args": ["a", "b"],
    "env": [{"name": "EMPTY", "value": ""}],
    "ports": [{"containerPort": 53, "protocol": "UDP"}, {"containerPort": 53}],
    "resources": {"limits": {"cpu": 0.5, "memory": "1024Mi"}, "requests": {"cpu": 0.1}},
    "volumeMounts": [],
    "readinessProbe": {"tcpSocket": {"port": 53}, "initialDelaySeconds": 0, "periodSeconds": 0},
}
POD_SPEC = {
    "containers": [CONTAINER],
    "hostNetwork": False,
    "nodeSelector": {},
    "tolerations": [{"operator": "Exists", "key": "a"}],
}
DEPLOYMENT = manifest(
    "apps/v1",
    "Deployment",
    spec={
        "minReadySeconds": 0,
        "strategy": {},
        "selector": {"matchLabels": {"app": "web"}},
        "template": {"metadata": {"labels": {"app": "web"}}, "spec": POD_SPEC},
    },
)
RBAC = "rbac.authorization.k8s.io/v1"
REWRITTEN = [
    DEPLOYMENT,
    manifest("v1", "Pod", spec=POD_SPEC),
    manifest("v1", "Secret", stringData={"a": "pässword"}, data={"a": "b2xk", "b": "YWJj\nZGVm"}),
    manifest("v1", "ConfigMap", data={}, immutable=False),
    manifest(
        "v1", "Service", spec={"clusterIP": "", "ports": [{"port": 80, "targetPort": 0, "protocol": ""}]}
    ),
    manifest(
        RBAC,
        "RoleBinding",
        roleRef={"apiGroup": "", "kind": "ClusterRole", "name": "view"},
        subjects=[
            {"kind": "User", "name": "u", "apiGroup": ""},
            {"kind": "ServiceAccount", "name": "s", "apiGroup": ""},
        ],
    ),
]


def test_applied_allows_for_what_the_server_defaults_and_normalises(cluster, server, factory):
    stored = server.apply(REWRITTEN, namespace=cluster.namespace)
    assert len(factory.wait_until(applied, REWRITTEN, namespace=cluster.namespace, timeout=20)) == len(
        REWRITTEN
    )
    assert factory.wait_until(applied, stored, timeout=20)


@pytest.mark.parametrize(
    ("of_container", "of_pod", "reason"),
    [
        ({"image": "web:2"}, {}, "spec.containers[name=main].image is 'web:1', not 'web:2'"),
        ({"args": ["a"]}, {}, "args is ['a', 'b'], not ['a']"),
        ({"args": []}, {}, "args is ['a', 'b'], not []"),
        ({"resources": {"limits": {"cpu": 1}}}, {}, "limits.cpu is '500m', not 1"),
        ({"securityContext": {"runAsUser": 0}}, {}, "securityContext.runAsUser is not set"),
        ({}, {"automountServiceAccountToken": False}, "automountServiceAccountToken is not set"),
        ({}, {"volumes": [{"name": "tmp", "emptyDir": {}}]}, "volumes[name=tmp] is not set"),
    ],
)
def test_applied_waits_for_a_change_and_names_it(cluster, server, factory, of_container, of_pod, reason):
    server.apply(DEPLOYMENT, namespace=cluster.namespace)
    newer, reports = copy.deepcopy(DEPLOYMENT), Reports()
    spec = newer["spec"]["template"]["spec"]
    spec["containers"][0] |= of_container
    spec |= of_pod
    call = in_background(factory.wait_until, applied, newer, namespace=cluster.namespace, on_progress=reports)
    assert reason in str(reports.until("0 of 1 objects are applied.\n  deployment/web   spec"))
    server.apply(newer, namespace=cluster.namespace)
    assert call.result()[0].metadata.generation == 2


def test_applied_takes_a_model_and_hides_a_secrets_values(cluster, server, factory, time_out):
    server.apply(manifest("v1", "Secret", stringData={"key": "old-value"}), namespace=cluster.namespace)

    def model(value):
        return client.V1Secret(metadata=client.V1ObjectMeta(name="web"), string_data={"key": value})

    assert factory.wait_until(applied, model("old-value"), namespace=cluster.namespace)
    reports = Reports()
    call = in_background(
        factory.wait_until,
        applied,
        model("new"),
        namespace=cluster.namespace,
        timeout=3600,
        on_progress=reports,
    )
    reports.until("differs")
    assert time_out(call).endswith("secret/web   data.key differs")


@pytest.fixture
def group():
    return f"{unique('g')}.example.com"


def test_a_kind_whose_schema_has_no_status_is_ready_when_it_exists(cluster, factory, start, group, proxy):
    cluster.create_crd(group, schema=NO_STATUS)
    created = cluster.create_custom(group, "a")
    assert ready(factory.wait_until(ready, created)[0])
    widgets = start(f"widgets.{group}")
    assert widgets.assert_stays(ready, name="a", duration=0.01)
    assert factory.wait_until(ready, created, timeout=0, fresh=False)
    with pytest.raises(WaitTimeoutError, match="still ready"):
        widgets.wait_until(~ready, name="a", timeout=0, fresh=False)


@pytest.mark.parametrize("wait", ["assert_stays", "negated", "single check"])
def test_no_verdict_comes_before_the_schema(cluster, start, group, proxy, gate, wait):
    cluster.create_crd(group, schema=NO_STATUS)
    cluster.create_custom(group, "a")
    eventually(lambda: cluster.request("GET", f"/openapi/v3/apis/{group}/v1").status == 200)
    (widgets := start(f"widgets.{group}")).wait_for_sync()
    proxy.always("openapi", lambda exchange: (gate(), exchange.forward()))
    call = in_background(
        {
            "assert_stays": lambda: widgets.assert_stays(ready, duration=0.01),
            "negated": lambda: widgets.wait_until(~~ready | ~ready),
            "single check": lambda: widgets.wait_until(ready, timeout=0, fresh=False),
        }[wait]
    )
    gate.wait_until_reached()
    assert not call.done()
    gate.open()
    assert names(call.result()) == ["a"]


def with_status(**schema):
    return {"type": "object", "properties": {"status": {"type": "object", **schema}}}


@pytest.mark.parametrize("fields", [{}, {"status": {}}])
def test_a_kind_whose_status_has_no_fields_is_ready_when_it_exists(cluster, factory, group, fields):
    cluster.create_crd(group, schema=with_status())
    assert factory.wait_until(ready, cluster.create_custom(group, "a", **fields))


@pytest.mark.parametrize(
    "schema",
    [
        None,
        with_status(properties={"phase": {"type": "string"}}),
        with_status(additionalProperties={"type": "string"}),
        with_status(**{"x-kubernetes-preserve-unknown-fields": True}),
    ],
)
def test_a_kind_that_may_have_a_status_needs_one(cluster, factory, group, schema):
    cluster.create_crd(group, schema=schema)
    created = cluster.create_custom(group, "a")
    with pytest.raises(WaitTimeoutError, match=r"(?s)no status yet.*--for Widget:create"):
        factory.wait_until(ready, created, timeout=0, fresh=False)


def test_a_schema_that_never_comes_delays_no_object_with_a_status(cluster, factory, group, proxy):
    cluster.create_crd(group)
    proxy.always("openapi", lambda exchange: exchange.hang())
    call = in_background(factory.wait_until, ready, cluster.create_custom(group, "a"))
    proxy.wait_for("openapi")
    cluster.call("PATCH", cluster.path("widgets", "a", api=f"/apis/{group}/v1"), {"status": READY})
    assert names(call.result()) == ["a"]


def test_the_report_shows_how_to_give_an_unknown_kind_a_rule(cluster, factory, group):
    cluster.create_crd(group), cluster.create("settings")
    objects = [cluster.create_custom(group, "a", status={"phase": "Up"}), "cm/settings"]
    with pytest.raises(WaitTimeoutError) as raised:
        factory.wait_until(ready, objects, namespace=cluster.namespace, timeout=0, fresh=False)
    assert "it has the phase Up" in str(raised.value)
    assert 'by_kind({"Widget": phase("Up")})' in str(raised.value)
    assert factory.wait_until(by_kind({"Widget": phase("Up")}), objects, namespace=cluster.namespace)


def test_the_report_has_a_cause_that_only_a_normal_event_gives(cluster, start, time_out):
    spec = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}
    claim = cluster.call(
        "POST", cluster.path("persistentvolumeclaims"), {"metadata": {"name": "a"}, "spec": spec}
    )
    cluster.warn(claim, "WaitForFirstConsumer", "no pod uses it yet", type="Normal")
    report = time_out(report_of(start("pvc").wait_until, ready))
    assert report.endswith("no volume is bound yet\n    Normal WaitForFirstConsumer: no pod uses it yet")


def test_the_report_says_what_was_deleted_and_that_the_condition_returned_none(cluster, maps, time_out):
    def only_asserts(item):
        assert item.metadata.name

    cluster.create("a"), cluster.create("b")
    reports = Reports()
    call = in_background(maps.wait_until, only_asserts, timeout=3600, on_progress=reports)
    reports.until("0 of 2")
    cluster.delete("a")
    reports.until("0 of 1")
    assert time_out(call).splitlines()[-2:] == [
        "  a was deleted during the wait.",
        "  The condition returned None, which counts as false. One that only asserts must return True.",
    ]
