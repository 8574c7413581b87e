"""A manifest means that version: `applied`, and the conditions that require it."""

import copy
import json
from pathlib import Path

import pytest
import yaml

from informers import ConditionFailedError, ConfigError, Resource, WaitTimeoutError
from informers.conditions import applied, by_kind, completed, exists, has_condition, matches, ready
from tests.support.cluster import unique
from tools import check_applied


def manifest(api_version, kind, name, **parts):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **parts}


def workload(name="web", kind="Deployment", container=(), **pod):
    spec = {"containers": [{"name": "main", "image": "web:1", **dict(container)}], **pod}
    template = {"metadata": {"labels": {"app": name}}, "spec": spec}
    return manifest(
        "apps/v1", kind, name, spec={"selector": {"matchLabels": {"app": name}}, "template": template}
    )


def named(*names, **fields):
    return [{"name": name, **fields} for name in names]


def settings(**data):
    return manifest("v1", "ConfigMap", "a", data=data)


def service(**spec):
    return manifest("v1", "Service", "a", spec={"ports": [{"port": 80}], **spec})


def policy(**spec):
    return manifest("networking.k8s.io/v1", "NetworkPolicy", "a", spec={"podSelector": {}, **spec})


def role(*rules):
    return manifest("rbac.authorization.k8s.io/v1", "Role", "a", rules=list(rules))


def widget(**spec):
    return manifest("GROUP/v1", "Widget", "a", spec=spec)


SCHEMA = yaml.safe_load("""
type: object
properties:
  spec:
    type: object
    properties:
      timeoutSeconds: {type: integer}
      colour: {type: string, default: red}
      interval: {type: string}
      paused: {type: boolean}
      tags: {type: array, x-kubernetes-list-type: set, items: {type: string}}
      values: {x-kubernetes-preserve-unknown-fields: true}
      parts: {type: array, items: {type: object, properties: {name: {type: string}, size: {type: integer}}}}
""")
# What is deployed, the manifest, and what the report says. No text means that it is applied.
CASES = [
    (
        workload(container={"env": named("KEEP", "DEBUG")}),
        workload(container={"env": named("KEEP")}),
        "env[name=DEBUG] is still set",
    ),
    (workload(container={"imagePullPolicy": "Never"}), workload(), "imagePullPolicy is still set"),
    (workload(hostNetwork=True), workload(hostNetwork=False), "hostNetwork is True, not False"),
    (workload(hostNetwork=False), workload(hostNetwork=True), "hostNetwork is not set"),
    (workload(container={"securityContext": {}}), workload(), "securityContext is still set"),
    (
        workload(tolerations=[{"key": "a", "value": "b"}]),
        workload(tolerations=[{"key": "a"}]),
        "[0].value is still set",
    ),
    (workload(), workload(nodeSelector={"example.com/infra": ""}), "example.com/infra is not set"),
    (
        workload(initContainers=named("a", "b", image="c")),
        workload(initContainers=named("b", "a", image="c")),
        "another order",
    ),
    (workload(dnsPolicy="ClusterFirst"), workload(), ""),
    (workload(), workload(dnsPolicy="ClusterFirst", nodeSelector=None, volumes=[]), ""),
    (*[workload(container={"resources": {"requests": {"cpu": "1.5m"}}})] * 2, ""),
    (
        manifest("v1", "Secret", "a", data={"a": "YQ==", "b": "Yg=="}),
        manifest("v1", "Secret", "a", data={"a": "YQ=="}),
        "data.b is still set",
    ),
    (settings(path="/old"), settings(path=""), "data.path is '/old', not ''"),
    (settings(only="1"), settings(), "data.only is still set"),
    (*[service(ipFamilies=[], clusterIP="")] * 2, ""),
    (service(selector={"a": "1", "b": "2"}), service(selector={"a": "1"}), "selector.b is still set"),
    (*[policy(policyTypes=[])] * 2, ""),
    (policy(policyTypes=["Egress"]), policy(policyTypes=[]), "policyTypes[0] is 'Egress', not 'Ingress'"),
    (
        policy(ingress=[{"from": [{"podSelector": {}, "namespaceSelector": {}}]}]),
        policy(ingress=[{"from": [{"podSelector": {}}]}]),
        "namespaceSelector is still set",
    ),
    (widget(timeoutSeconds=30), widget(timeoutSeconds=0), "timeoutSeconds is 30, not 0"),
    (widget(), widget(paused=False), "paused is not set"),
    (widget(colour="blue", paused=True), widget(paused=True), "colour is still set"),
    (widget(colour="red", paused=True), widget(paused=True, unknown=1), ""),
    (widget(parts=named("a", size=1)), widget(parts=named("a")), "parts[0].size is still set"),
    (widget(parts=named("a", "b")), widget(parts=named("a")), "spec.parts is ["),
    (role(), role({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]}), "rules is not set"),
    (workload(container={"imagePullPolicy": "Always"}), workload(), "imagePullPolicy is still set"),
    (policy(policyTypes=["Ingress", "Egress"]), policy(), "policyTypes"),
    (*[manifest("v1", "ResourceQuota", "a", spec={"hard": {"cpu": "1.5m"}})] * 2, ""),
    (*[workload(volumes=named("a", azureDisk={"diskName": "a", "diskURI": "https://a/b"}))] * 2, ""),
    (
        manifest("v1", "Secret", "a", data={"a": "YQ==", "b": "Yg=="}, stringData={"c": "c"}),
        manifest("v1", "Secret", "a", data={"a": "YQ=="}, stringData={"c": "c"}),
        "data.b is still set",
    ),
]


@pytest.fixture
def group(cluster):
    cluster.create_crd(group := f"{unique('g')}.example.com", schema=SCHEMA)
    return group


@pytest.fixture
def why_not(direct, cluster):
    def why_not(objects, condition=applied, **options):
        try:
            direct.wait_until(condition, objects, namespace=cluster.namespace, timeout=0, **options)
        except WaitTimeoutError as error:
            return str(error)
        return ""

    return why_not


@pytest.mark.parametrize("way", check_applied.WAYS)
def test_it_is_applied_just_where_applying_would_change_nothing(
    cluster, server, kubectl_program, group, why_not, way
):
    def placed(each, number):
        each = json.loads(json.dumps(each).replace("GROUP", group))
        return each | {"metadata": {"name": f"case-{number}", "namespace": cluster.namespace}}

    deployed = [placed(case[0], number) for number, case in enumerate(CASES)]
    deploy = getattr(check_applied.Deployer(server, kubectl_program), way)
    assert len(deploy({check_applied.key_of(each): each for each in deployed}, None)) == len(CASES)
    assert why_not(deployed) == ""
    for number, (_, wanted, reason) in enumerate(CASES):
        report = why_not(placed(wanted, number))
        assert (reason in report, bool(report)) == (True, bool(reason)), (number, report)


@pytest.mark.parametrize("way", check_applied.WAYS)
@pytest.mark.parametrize("server", ["real"], indirect=True)
def test_it_agrees_with_dry_runs_on_random_edits(cluster, server, kubectl_program, way):
    objects = [*yaml.safe_load_all(Path(__file__).parents[1].joinpath("data/shop.yaml").read_text())]
    objects = [each for each in objects if each["kind"] not in ("Namespace", "Pod")]
    objects += [case[0] | {"metadata": {"name": f"case-{number}"}} for number, case in enumerate(CASES[:18])]
    for each in objects:
        each["metadata"]["namespace"] = cluster.namespace
    counts, wrong = check_applied.compare(server, kubectl_program, way, objects, 2)
    assert (wrong, counts["changes"] > 2, counts["same"] > 2) == ([], True, True)


def rolling(kind, **strategy):
    (each := workload(kind=kind))["spec"]["updateStrategy"] = strategy
    return each


@pytest.mark.parametrize("way", check_applied.WAYS)
@pytest.mark.parametrize("server", ["real"], indirect=True)
def test_an_upgrade_passes_although_the_server_stores_something_else(
    cluster, server, kubectl_program, group, why_not, way
):
    scaler = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"},
        "maxReplicas": 2,
    }
    upgrades = [
        [workload(container={"securityContext": each}) for each in ({"runAsUser": 1}, {})],
        [widget(values=each) | {"apiVersion": f"{group}/v1"} for each in ({"a": 1}, {})],
        [widget(tags=each, paused=True) | {"apiVersion": f"{group}/v1"} for each in (["a"], [])],
        [policy(), policy(egress=[{}])],
        [rolling("StatefulSet"), rolling("StatefulSet", type="RollingUpdate")],
        [rolling("DaemonSet"), rolling("DaemonSet", type="OnDelete")],
        [rolling("StatefulSet", rollingUpdate={"maxUnavailable": 2})] * 2,
        [manifest("autoscaling/v1", "HorizontalPodAutoscaler", "a", spec=scaler)] * 2,
    ]
    deploy, previous = getattr(check_applied.Deployer(server, kubectl_program), way), None
    for release in zip(*upgrades, strict=True):
        names = ({"name": f"case-{number}", "namespace": cluster.namespace} for number in range(len(release)))
        placed = [each | {"metadata": metadata} for each, metadata in zip(release, names, strict=True)]
        manifests = {check_applied.key_of(each): each for each in placed}
        assert len(deploy(manifests, previous)) == len(upgrades)
        assert why_not(placed) == ""
        previous = manifests


@pytest.fixture
def write(cluster):
    def write(manager, body, part="", plural="deployments", api="/apis/apps/v1", name="web"):
        path = f"{cluster.path(plural, name, api=api)}{part}?fieldManager={manager}"
        if "kind" in body:
            reply = cluster.request("PATCH", f"{path}&force=true", body, "application/apply-patch+yaml")
            assert reply.status < 300, reply.data
        else:
            cluster.call("PATCH", path, body)

    return write


RESTARTED = {"kubectl.kubernetes.io/restartedAt": "2030-01-01T00:00:00Z"}
TOOLS = {
    "helm": (
        {"app.kubernetes.io/managed-by": "Helm"},
        {"meta.helm.sh/release-name": "a", "meta.helm.sh/release-namespace": "b"},
    ),
    "helm-controller": ({"helm.toolkit.fluxcd.io/name": "a", "helm.toolkit.fluxcd.io/namespace": "b"}, {}),
    "kustomize-controller": (
        {"kustomize.toolkit.fluxcd.io/name": "a", "kustomize.toolkit.fluxcd.io/namespace": "b"},
        {},
    ),
    "argocd-controller": ({"app.kubernetes.io/instance": "a"}, {"argocd.argoproj.io/tracking-id": "a:b:c"}),
}


def test_what_deployers_add_by_themselves_is_no_removal(write, why_not):
    for manager, (labels, annotations) in TOOLS.items():
        deployed = workload(manager)
        deployed["metadata"] |= {"labels": labels, "annotations": annotations}
        deployed["spec"]["template"]["metadata"]["annotations"] = RESTARTED
        write(manager, deployed, name=manager)
        assert why_not(workload(manager)) == ""
        deployed["metadata"]["labels"] = labels | {"tier": "front"}
        write(manager, deployed, name=manager)
        assert "  metadata.labels.tier is still set" in why_not(workload(manager))


def test_nor_is_what_others_add_or_scale(write, why_not):
    (wanted := workload())["spec"]["replicas"] = 2
    write("deployer", wanted)
    sidecar = {"containers": named("proxy", image="proxy:1"), "hostname": "a"}
    write("mesh", manifest("apps/v1", "Deployment", "web", spec={"template": {"spec": sidecar}}))
    write("kubectl-label", {"metadata": {"labels": {"team": "a"}}})
    write("autoscaler", {"spec": {"replicas": 5}}, "/scale")
    assert why_not(wanted) == ""
    write("autoscaler", {"spec": {"replicas": 0}}, "/scale")
    assert why_not(wanted) == ""
    for count in (4, 0):
        write("kubectl-edit", {"spec": {"replicas": count}})
        assert f"spec.replicas is {count}, not 2" in why_not(wanted)


def test_each_item_counts_where_a_key_repeats(cluster, why_not):
    def aliased(*hosts):
        return workload(hostAliases=[{"ip": "10.0.0.1", "hostnames": [each]} for each in hosts])

    cluster.call("POST", cluster.path("deployments", api="/apis/apps/v1"), aliased("a", "b"))
    assert why_not(aliased("a", "b")) == ""
    for other in (aliased("c", "b"), aliased("b")):
        assert "hostAliases differ in an item whose key repeats" in why_not(other)


def test_a_deployer_may_have_several_records(cluster, why_not):
    def scaler(version, **labels):
        target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "a"}
        spec = {"scaleTargetRef": target, "maxReplicas": 2}
        each = manifest(f"autoscaling/{version}", "HorizontalPodAutoscaler", "a", spec=spec)
        return each | {"metadata": {"name": "a", "labels": labels}}

    def send(method, each, manager):
        name = [each["metadata"]["name"]] * (method != "POST")
        plural = f"{each['kind'].lower()}s"
        api = "/api/v1" if plural == "configmaps" else f"/apis/{each['apiVersion']}"
        cluster.call(method, f"{cluster.path(plural, *name, api=api)}?fieldManager={manager}", each)

    send("POST", scaler("v1"), "helm")
    send("PATCH", scaler("v2", tier="front"), "helm")
    assert "labels.tier is still set" in why_not(scaler("v2"))
    send("POST", settings(a="1"), "kubectl-create")
    send("PUT", settings(a="1", b="2"), "kubectl-replace")
    assert "data.b is still set" in why_not(settings(a="1"))


def test_an_empty_value_is_missed_unless_an_operator_may_have_dropped_it(cluster, write, why_not, group):
    def version(**spec):
        return widget(**{"interval": "1h", "values": {"a": 1}} | spec) | {"apiVersion": f"{group}/v1"}

    place = {"plural": "widgets", "api": f"/apis/{group}/v1", "name": "a"}
    write("deployer", version(), **place)
    write("operator", {"metadata": {"finalizers": ["example.com/a"]}}, **place)
    assert "paused is not set" in why_not(version(paused=False))
    write("deployer", version(interval="2h"), **place)
    write("deployer", version(), **place)
    records = cluster.call("GET", cluster.path("widgets", "a", api=place["api"]))["metadata"]["managedFields"]

    def date_the_operator(year):
        dated = [
            e | {"time": f"{year}-01-01T00:00:00Z"} if e["manager"] == "operator" else e for e in records
        ]
        # The server ignores a write that changes nothing but such times.
        write("kubectl-label", {"metadata": {"managedFields": dated, "labels": {"a": str(year)}}}, **place)

    date_the_operator(2000)
    assert "paused is not set" in why_not(version(paused=False))
    date_the_operator(2200)
    assert why_not(version(paused=False)) == ""
    assert "values.enabled is not set" in why_not(version(values={"a": 1, "enabled": False}))
    # To a chart, a null among its values means that the default goes.
    nulled = version(values={"a": 1, "b": None})
    assert "values.b is not set" in why_not(nulled)
    write("deployer", nulled, **place)
    assert why_not(nulled) == ""
    assert "values.b is still set" in why_not(version())


def test_an_operator_may_respell_a_custom_resource(write, why_not, group):
    wanted = widget(interval="1h", paused=False, parts=named("a")) | {"apiVersion": f"{group}/v1"}
    place = {"plural": "widgets", "api": f"/apis/{group}/v1", "name": "a"}
    write("deployer", wanted, **place)
    respelt = {"interval": "1h0m0s", "paused": None, "parts": named("a", size=3), "timeoutSeconds": 5}
    write("operator", {"metadata": {"finalizers": ["example.com/a"]}, "spec": respelt}, **place)
    assert why_not(wanted) == ""
    assert "interval is '1h0m0s', not '2h'" in why_not(wanted | {"spec": wanted["spec"] | {"interval": "2h"}})


def test_a_field_that_the_server_does_not_have_is_no_difference(server, cluster, why_not):
    server.apply(workload(), namespace=cluster.namespace)
    assert why_not(workload(container={"replicas": 3})) == ""
    with pytest.raises(ConfigError, match=r"No server would take.*containers\[0\].image"):
        why_not(workload(container={"image": 1}))


def test_a_manifest_means_that_version(cluster, why_not, tmp_path):
    exported = cluster.create("a", size="1") | {"data": {"size": "2"}}
    (path := tmp_path / "exported.yaml").write_text(yaml.safe_dump(exported))
    for condition in (
        ready,
        ~ready,
        ready & exists,
        by_kind({"ConfigMap": exists}),
        lambda each: ready(each),
    ):
        for objects in (settings(size="2"), path, path.read_text(), [path, "cm/a", exported]):
            assert why_not(objects, condition)
    assert "data.size is '1', not '2'" in (report := why_not(path, ready))
    assert "any_spec=True" in report
    for objects in (exported, Resource.from_dict(exported), "cm/a", settings(size="1")):
        assert why_not(objects, ready) == ""
    for condition in (
        exists,
        by_kind({"Pod": ready}, default=exists),
        lambda _: ready(Resource.from_dict(exported)),
    ):
        assert why_not(path, condition) == ""
    assert why_not(path, ready, any_spec=True) == ""
    assert why_not(path, applied, any_spec=True)


def test_the_release_that_is_being_replaced_fails_nothing(cluster, why_not):
    pod = cluster.create_pod("a", phase="Failed")
    fix = manifest("v1", "Pod", "a", spec={"containers": named("main", image="web:2")})
    for condition in (ready, completed, has_condition("Ready")):
        assert "image is 'web:1', not 'web:2'" in why_not(fix, condition)
        with pytest.raises(ConditionFailedError):
            why_not(fix | {"spec": {"containers": pod["spec"]["containers"]}}, condition)
    cluster.create_pod("b")
    newer = copy.deepcopy(fix) | {"metadata": {"name": "b"}}
    assert why_not(newer, ready, fail_if_pod=exists)
    with pytest.raises(ConditionFailedError):
        why_not(newer, ready, fail_if_pod=exists, any_spec=True)


def test_a_helm_secret_that_differs_names_the_command_for_what_was_installed(server, cluster, why_not):
    secret = manifest("v1", "Secret", "a", stringData={"password": "first"})
    server.apply(check_applied.as_helm(secret), namespace=cluster.namespace)
    report = why_not(secret | {"stringData": {"password": "second"}}, ready)
    assert "helm get manifest release -n default | informers wait -n default -f -" in report
    assert not any(text in report for text in ("first", "second", "Zmlyc3Q"))


@pytest.mark.parametrize("data", [{}, {"password": "second", "user": "new"}])
def test_a_difference_that_cannot_be_random_does_not_lead_away_from_the_chart(server, cluster, why_not, data):
    secret = manifest("v1", "Secret", "a", stringData={"password": "first"})
    secret["metadata"]["annotations"] = {"debug": "on"}
    server.apply(check_applied.as_helm(secret), namespace=cluster.namespace)
    report = why_not(manifest("v1", "Secret", "a", stringData=data or secret["stringData"]), ready)
    assert "debug is still set" in report
    assert "helm get manifest" not in report


def test_matches_does_not_take_a_missing_key_of_a_map_for_an_empty_one():
    wanted = {"spec": {"template": {"spec": {"nodeSelector": {"infra": ""}}}}}
    assert not matches(wanted)(Resource.from_dict(workload()))
    assert matches(wanted)(Resource.from_dict(workload(nodeSelector={"infra": ""})))
