"""The simulated kubelet, behind the fake and behind a real server. Each test passes on both."""

import re

import pytest

from informers import ConfigError, WaitTimeoutError
from informers.conditions import crash_looping, image_pull_failed, phase, ready, unschedulable
from tests.differential.samples import sample

MAIN, PROXY, SETUP = ({"name": name, "image": f"{name}:1"} for name in ("main", "proxy", "setup"))


def pod(name="a", containers=(MAIN,), **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": name},
        "spec": {"containers": containers, **spec},
    }


def log(scene, query="", name="a"):
    """The text, or the error's status and message."""
    reply = scene.cluster.request("GET", scene.cluster.path("pods", f"{name}/log?{query}"))
    return (
        reply.data.decode() if reply.status == 200 else (reply.status, reply.data and reply.json()["message"])
    )


def states(item):
    """Why each container waits, or else its state."""
    status = item.to_dict()["status"]
    return {
        each["name"]: each["state"].get("waiting", {}).get("reason") or next(iter(each["state"]))
        for each in [*status.get("initContainerStatuses", ()), *status.get("containerStatuses", ())]
    }


def in_states(**wanted):
    return lambda item: states(item) == wanted


def test_a_log_has_the_lines_of_its_container(scene):
    with scene.kubelet.log("one\ntwo\n"), scene.kubelet.log("prepared", container="setup"):
        scene.until(ready, scene.apply([pod(containers=[MAIN, PROXY], initContainers=[SETUP]), pod("b")]))
    scene.kubelet.log("drei ü", image="main:1", name="a")
    scene.apply(pod("unscheduled", nodeSelector={"no": "where"}))
    scene.apply(pod("lost", nodeName="absent"))
    for query, expected in {
        "container=main": "one\ntwo\ndrei ü\n",
        "container=proxy": "one\ntwo\n",
        "container=setup&follow=true": "one\ntwo\nprepared\n",
        "container=main&tailLines=2": "two\ndrei ü\n",
        "container=main&tailLines=9": "one\ntwo\ndrei ü\n",
        "container=main&tailLines=0": "",
        "container=main&limitBytes=5&follow=true": "one\nt",
        "container=proxy&sinceSeconds=600": "one\ntwo\n",
        "container=main&sinceTime=2999-01-01T00:00:00Z": "",
        "container=main&previous=true": (400, 'previous terminated container "main" in pod "a" not found'),
        "container=other": (400, "container other is not valid for pod a"),
    }.items():
        assert log(scene, query) == expected, query
    assert log(scene)[1].startswith("a container name must be specified for pod a, choose one of: [")
    for query, status in {
        "tailLines=-1": 422,
        "limitBytes=0": 422,
        "tailLines=x": 400,
        "sinceTime=x": 400,
    }.items():
        assert log(scene, query, "b")[0] == status, query
    assert re.fullmatch(r"[\d-]{10}T[\d:]{8}\.\d{9}Z two\n", log(scene, "timestamps=true&tailLines=1", "b"))
    assert log(scene, name="unscheduled") == (204, b"")
    assert log(scene, name="lost") == (404, 'pods "absent" not found')
    assert log(scene, name="absent") == (404, 'pods "absent" not found')


def test_a_crash_leaves_its_reason_and_its_log(scene):
    scene.kubelet.log("starting")
    with scene.kubelet.fail(reason="OOMKilled", message="too big", logs="allocating\n"):
        looping = scene.until(crash_looping(), scene.apply(pod()))
        assert log(scene) == log(scene, "previous=true&follow=true") == "starting\nallocating\n"
    last = looping.status.container_statuses[0].last_state.terminated
    assert (last.reason, last.exit_code, last.message) == ("OOMKilled", 137, "too big")
    scene.until(ready, looping)
    assert (log(scene), log(scene, "previous=true")) == ("starting\n", "starting\nallocating\n")

    quoting = MAIN | {"terminationMessagePolicy": "FallbackToLogsOnError"}
    with scene.kubelet.fail(name="b", logs="no database"):
        failed = scene.until(phase("Failed"), scene.apply(pod("b", [quoting], restartPolicy="Never")))
    end = failed.status.container_statuses[0].state.terminated
    assert (end.reason, end.exit_code, end.message) == ("Error", 1, "no database")
    assert log(scene, name="b") == "starting\nno database\n"


@pytest.mark.parametrize(("end", "rest"), [("crash", b"last\n"), ("delete", b"")])
def test_a_followed_log_ends_with_its_container(scene, end, rest):
    scene.kubelet.log("old\nfirst")
    scene.until(ready, scene.apply(pod()))
    path = scene.cluster.path("pods", "a/log?follow=true&tailLines=1")
    reply = scene.cluster.raw("GET", path, None, {}, preload_content=False)
    chunks = reply.stream()
    assert next(chunks) == b"first\n"
    scene.kubelet.log("second")
    assert next(chunks) == b"second\n"
    scene.kubelet.fail(logs="last") if end == "crash" else scene.cluster.delete("a", "pods")
    assert b"".join(chunks) == rest


def test_an_image_that_cannot_be_pulled_holds_back_its_container(scene):
    with scene.kubelet.hang(at="image-pull", image="proxy:1"):
        beside, before = scene.apply([pod(containers=[MAIN, PROXY]), pod("b", initContainers=[SETUP, PROXY])])
        stuck = scene.until(in_states(main="running", proxy="ImagePullBackOff"), beside)
        scene.until(in_states(setup="terminated", proxy="ImagePullBackOff", main="PodInitializing"), before)
        assert (stuck.status.phase, bool(image_pull_failed(stuck))) == ("Pending", True)
        assert log(scene, "container=proxy") == (
            400,
            'container "proxy" in pod "a" is waiting to start: trying and failing to pull image',
        )
    scene.until(ready, [beside, before])


def source(kind, name, **data):
    field = "stringData" if kind == "Secret" else "data"
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name}, field: data}


def variable(kind, name, key, **more):
    return {"name": key.upper(), "valueFrom": {f"{kind}KeyRef": {"name": name, "key": key, **more}}}


def waits_because(message):
    return lambda item: any(
        each.state.to_dict() == {"waiting": {"reason": "CreateContainerConfigError", "message": message}}
        for each in [*item.status.init_container_statuses, *item.status.container_statuses]
    )


def mounting(name, *volumes):
    mounts = [{"name": each["name"], "mountPath": f"/{each['name']}"} for each in volumes]
    return pod(name, [MAIN | {"volumeMounts": mounts}], volumes=volumes)


def test_a_container_waits_for_its_environment(scene):
    setup = SETUP | {"envFrom": [{"configMapRef": {"name": "settings"}}]}
    main = MAIN | {"env": [variable("secret", "db", "password"), variable("configMap", "settings", "mode")]}
    stuck = scene.apply(pod(containers=[main, PROXY], initContainers=[setup]))
    for message, then in {
        'configmap "settings" not found': source("ConfigMap", "settings"),
        'secret "db" not found': source("Secret", "db", pasword="x"),
        f"couldn't find key password in Secret {scene.namespace}/db": source("Secret", "db", password="x"),
        f"couldn't find key mode in ConfigMap {scene.namespace}/settings": source(
            "ConfigMap", "settings", mode=""
        ),
    }.items():
        stuck = scene.until(waits_because(message), stuck)
        assert stuck.status.phase == "Pending"
        scene.apply(then)
    assert states(stuck) == {"setup": "terminated", "main": "CreateContainerConfigError", "proxy": "running"}
    scene.until(ready, stuck)


def events(scene, name="a"):
    found = scene.factory.list_once(
        "events", namespace=scene.namespace, field_selector=f"involvedObject.name={name}"
    )
    return [(each.reason, each.message) for each in found]


def test_a_pod_waits_for_its_volumes_and_a_report_names_them(scene):
    items = [{"key": "tls.crt", "path": "file"}]
    both = [{"secret": {"name": "tls", "items": items}}, {"configMap": {"name": "trust"}}]
    stuck = scene.apply(
        mounting(
            "a",
            {"name": "certs", "secret": {"secretName": "tls", "items": items}},
            {"name": "all", "projected": {"sources": both}},
        )
    )
    scene.until(in_states(main="ContainerCreating"), stuck)
    with pytest.raises(WaitTimeoutError, match='volume "certs" : secret "tls" not found'):
        scene.factory.wait_until(ready, stuck, timeout=0.2)
    scene.apply([source("ConfigMap", "trust"), source("Secret", "tls")])
    why = 'MountVolume.SetUp failed for volume "certs" : references non-existent secret key: tls.crt'
    scene.informer("events").wait_until(lambda event: event.message == why, at_least=1)
    assert (
        "FailedMount",
        'MountVolume.SetUp failed for volume "all" : [secret "tls" not found, configmap "trust" not found]',
    ) in events(scene)
    assert not scene.server.get(stuck).status.pod_ip
    scene.apply(source("Secret", "tls", **{"tls.crt": "x"}))
    scene.until(ready, stuck)


def test_a_pod_that_names_its_node_waits_for_its_claims(scene):
    def fails_to_mount(why):
        message = (
            "Unable to attach or mount volumes: unmounted volumes=[data], unattached volumes=[], "
            f"failed to process volumes=[data]: error processing PVC {scene.namespace}/claim: {why}"
        )
        scene.informer("events").wait_until(lambda event: event.message == message, at_least=1)
        assert not scene.until(in_states(main="ContainerCreating"), "pod/a").status.pod_ip

    body = mounting("a", {"name": "data", "persistentVolumeClaim": {"claimName": "claim"}})
    body["spec"]["nodeName"] = "worker-1"
    scene.apply(body)
    fails_to_mount('failed to fetch PVC from API server: persistentvolumeclaims "claim" not found')
    with scene.server.infrastructure.hang("pvc"):
        scene.apply(sample("claim") | {"status": None})
        fails_to_mount("PVC is not bound")
    scene.until(ready, "pod/a")

    scene.until(lambda claim: claim.metadata.finalizers, "pvc/claim")
    scene.server.delete("pvc/claim", namespace=scene.namespace)
    late = scene.until(unschedulable, scene.apply(mounting("b", *body["spec"]["volumes"])))
    assert late.status.conditions[0].message.endswith('"claim" is being deleted.')
    assert ready(scene.server.get("pod/a", namespace=scene.namespace))


def test_an_ephemeral_volume_gets_a_claim_which_the_pod_waits_for(scene):
    template = {"metadata": {"labels": {"a": "1"}}, "spec": sample("claim")["spec"]}
    with scene.server.infrastructure.hang("pvc"):
        stuck = scene.apply(mounting("a", {"name": "data", "ephemeral": {"volumeClaimTemplate": template}}))
        scene.until(unschedulable, stuck)
    scene.until(ready, stuck)
    assert scene.until(ready, "pvc/a-data").metadata.labels == {"a": "1"}
    scene.server.delete(stuck)
    scene.gone("pvc/a-data")


def test_a_drivers_secret_holds_a_pod_back_and_a_pull_secret_only_warns(scene):
    volume = {"name": "vault", "csi": {"driver": "example.com", "nodePublishSecretRef": {"name": "login"}}}
    stuck, _ = scene.apply([mounting("a", volume), pod("b", imagePullSecrets=[{"name": "registry"}])])
    scene.until(ready, "pod/b")
    assert "(registry)" in dict(events(scene, "b"))["FailedToRetrieveImagePullSecret"]
    scene.until(in_states(main="ContainerCreating"), stuck)
    assert dict(events(scene))["FailedMount"].endswith('secrets "login" not found')
    scene.apply(source("Secret", "login"))
    scene.until(ready, stuck)


def test_a_container_that_must_not_be_root_does_not_start_as_root(scene):
    containers = [MAIN, PROXY | {"securityContext": {"runAsUser": 1}}]
    stuck = scene.apply(pod("a", containers, securityContext={"runAsNonRoot": True, "runAsUser": 0}))
    scene.until(in_states(main="CreateContainerConfigError", proxy="running"), stuck)


def test_events_tell_the_life_of_a_pod(scene):
    with scene.kubelet.hang(at="image-pull"):
        stuck = scene.until(in_states(main="ImagePullBackOff"), scene.apply(pod()))
    scene.until(ready, stuck)
    with scene.kubelet.fail():
        scene.until(crash_looping(), stuck)
    scene.until(ready, stuck)
    scene.server.delete(stuck)
    scene.gone(stuck)
    assert events(scene) == [
        ("Scheduled", f"Successfully assigned {scene.namespace}/a to {stuck.spec.node_name}"),
        ("Pulling", 'Pulling image "main:1"'),
        ("Failed", 'Failed to pull image "main:1": not found'),
        ("Failed", "Error: ErrImagePull"),
        ("BackOff", 'Back-off pulling image "main:1"'),
        ("Failed", "Error: ImagePullBackOff"),
        ("Pulled", 'Container image "main:1" already present on machine'),
        ("Created", "Created container: main"),
        ("Started", "Started container main"),
        (
            "BackOff",
            f"Back-off restarting failed container main in pod a_{scene.namespace}({stuck.metadata.uid})",
        ),
        ("Killing", "Stopping container main"),
    ]
    scene.until(unschedulable, scene.apply(pod("b", nodeSelector={"no": "where"})))
    assert [reason for reason, _ in events(scene, "b")] == ["FailedScheduling"]


def test_what_is_optional_unmounted_or_supplied_by_a_cluster_holds_nothing_back(scene):
    token = source("Secret", "token") | {"type": "kubernetes.io/service-account-token"}
    token["metadata"]["annotations"] = {"kubernetes.io/service-account.name": "default"}
    scene.apply([token, source("ConfigMap", "binary") | {"binaryData": {"key": "AA=="}}])
    items = [{"key": "key", "path": "file"}]
    body = mounting(
        "a",
        {"name": "absent", "secret": {"secretName": "absent", "optional": True}},
        {"name": "no-key", "secret": {"secretName": "token", "items": items, "optional": True}},
        {"name": "binary", "configMap": {"name": "binary", "items": items}},
        {"name": "root", "configMap": {"name": "kube-root-ca.crt"}},
    )
    body["spec"]["volumes"] += ({"name": "unmounted", "secret": {"secretName": "absent"}},)
    body["spec"]["containers"][0] |= {
        "envFrom": [{"secretRef": {"name": "absent", "optional": True}}],
        "env": [variable("secret", "token", "token"), variable("secret", "token", "x", optional=True)],
    }
    scene.until(ready, scene.apply(body))
    assert list(scene.cluster.versions()) == ["binary"]


def test_a_hook_of_helm_finishes_unless_a_rule_says_otherwise(scene):
    scene.kubelet.fail(name="b")
    for name, restart, end in (
        ("a", "Never", "Succeeded"),
        ("b", "Never", "Failed"),
        ("c", "Always", "Running"),
    ):
        hook = pod(name, restartPolicy=restart)
        hook["metadata"]["annotations"] = {"helm.sh/hook": "test"}
        scene.until(phase(end), scene.apply(hook))
    scene.factory.assert_stays(ready, "pod/c", namespace=scene.namespace, duration=0.1)


def test_a_node_says_what_it_runs(scene):
    version = scene.cluster.call("GET", "/version")["gitVersion"].removesuffix("+fake")
    given = {"metadata": {"generateName": "own-"}, "status": {"nodeInfo": {"architecture": "arm64"}}}
    own = scene.cluster.call("POST", "/api/v1/nodes", given | {"spec": {"unschedulable": True}})
    for node, architecture in (
        (scene.server.get("node/worker-1"), "amd64"),
        (scene.until(ready, own), "arm64"),
    ):
        info = node.status.node_info
        assert (info.kubelet_version, info.operating_system, info.architecture) == (
            version,
            "linux",
            architecture,
        )
    scene.server.delete(own)


def test_kubectl_reads_logs_and_cannot_enter_a_pod(scene, run_kubectl):
    scene.kubelet.log("hello")
    scene.until(ready, scene.apply(pod()))
    assert run_kubectl("logs", "-n", scene.namespace, "a").stdout == "hello\n"
    assert "real nodes" in run_kubectl("exec", "-n", scene.namespace, "a", "--", "true").stderr
    upgrade = {"Connection": "Upgrade", "Upgrade": "SPDY/3.1"}
    for part in ("exec?command=true&stdout=true", "attach?stdout=true", "portforward"):
        assert scene.cluster.raw("POST", scene.cluster.path("pods", f"a/{part}"), None, upgrade).status == 501


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_what_is_printed_must_be_text(server):
    with pytest.raises(ConfigError, match="logs must be a string, not list"):
        server.kubelet.fail(logs=["a"])
    with pytest.raises(ConfigError, match="text must be a string, not bytes"):
        server.kubelet.log(b"a")
