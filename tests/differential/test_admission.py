"""Service accounts, LimitRanges, pod security, schedules and evictions get the same verdicts."""

import pytest

from informers.testing._plain import merge_patch
from tests.differential.samples import sample
from tests.differential.twins import APPLY, MERGE
from tests.support.cluster import unique
from tests.support.observe import eventually

LEVEL = "pod-security.kubernetes.io/"
CONFINED = {
    "allowPrivilegeEscalation": False,
    "runAsNonRoot": True,
    "capabilities": {"drop": ["ALL"]},
    "seccompProfile": {"type": "RuntimeDefault"},
}


def container(name="main", **fields):
    return {"name": name, "image": "web:1", **fields}


def pod(*containers, name="a", **spec):
    spec = {"containers": list(containers or [container()]), **spec}
    return {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name}, "spec": spec}


def sized(name="main", requests=None, limits=None, **fields):
    return container(name, resources={"requests": requests or {}, "limits": limits or {}}, **fields)


def confined(name="main", **changes):
    return container(name, securityContext=merge_patch(CONFINED, changes))


def new_namespace(twins, labels):
    """Its path. Labels that come with a namespace hold at once, also on a real server."""
    name = unique("levels")
    twins.post("/api/v1/namespaces", {"metadata": {"name": name, "labels": labels}})
    return f"namespaces/{name}"


def test_a_pod_needs_its_service_account(twins):
    pods = twins.path("pods")
    twins.post(pods, pod(serviceAccountName="robot"), expect=403)
    twins.post(pods, pod(serviceAccount="robot"), expect=403)
    twins.patch(f"{pods}/a", pod(serviceAccountName="robot"), APPLY, expect=403, fieldManager="one")
    account = {"automountServiceAccountToken": False, "imagePullSecrets": [{"name": "registry"}]}
    twins.post(twins.path("serviceaccounts"), {"metadata": {"name": "robot"}} | account)
    own = container(
        volumeMounts=[{"name": "v", "mountPath": "/var/run/secrets/kubernetes.io/serviceaccount"}]
    )
    for body in [
        pod(),
        pod(serviceAccountName="robot"),
        pod(
            serviceAccountName="robot", automountServiceAccountToken=True, imagePullSecrets=[{"name": "own"}]
        ),
        pod(own, volumes=[{"name": "v"}], initContainers=[container("init")]),
    ]:
        twins.post(pods, body, dryRun="All")


def test_a_pod_may_follow_its_namespace_at_once(server):
    namespaces = [sample("namespace", name=unique("burst")) for _ in range(30)]
    body = pod()
    body["metadata"]["namespace"] = namespaces[-1]["metadata"]["name"]
    assert server.apply([*namespaces, body])[-1].spec.service_account_name == "default"


def test_the_default_account_comes_back(cluster):
    path = cluster.path("serviceaccounts", "default")
    eventually(lambda: cluster.request("GET", path).status == 200)
    uid = cluster.delete("default", "serviceaccounts")["metadata"]["uid"]
    eventually(lambda: cluster.request("GET", path).json()["metadata"].get("uid", uid) != uid)


def test_limit_ranges(twins):
    limits = [
        {
            "type": "Container",
            "min": {"cpu": "100m"},
            "max": {"cpu": "2", "memory": "1Gi"},
            "default": {"cpu": "500m"},
            "defaultRequest": {"cpu": "250m"},
            "maxLimitRequestRatio": {"cpu": "4"},
        },
        {"type": "Pod", "max": {"cpu": "3"}},
        {"type": "PersistentVolumeClaim", "min": {"storage": "1Gi"}, "max": {"storage": "2Gi"}},
    ]
    twins.post(twins.path("limitranges"), {"metadata": {"name": "a"}, "spec": {"limits": limits}})
    two = {"cpu": "2"}
    for body, status in [
        (pod(), 201),
        (pod(sized(requests={"cpu": "200m"}), initContainers=[container("init")]), 201),
        (pod(sized(limits=two), initContainers=[sized("init", limits=two)]), 201),
        (pod(sized(limits=two), initContainers=[sized("side", limits=two, restartPolicy="Always")]), 403),
        (pod(sized(limits=two), sized("other", limits=two)), 403),
        (pod(sized(limits={"memory": "2Gi"})), 403),
        (pod(sized(requests={"cpu": "50m"})), 403),
        (pod(sized(requests={"cpu": "300m"}, limits=two)), 403),
        (pod(sized(requests={"cpu": "1"})), 422),
    ]:
        twins.post(twins.path("pods"), body, expect=status, dryRun="All")
    for size, status in {"1Mi": 403, "1536Mi": 201, "3Gi": 403}.items():
        body = merge_patch(sample("claim"), {"spec": {"resources": {"requests": {"storage": size}}}})
        assert twins.verdict("POST", twins.path("persistentvolumeclaims"), body)[0] == status


def insecure_pods():
    probe = {"tcpSocket": {"host": "localhost", "port": 80}}
    annotated = pod(confined())
    annotated["metadata"]["annotations"] = {
        "container.apparmor.security.beta.kubernetes.io/main": "unconfined"
    }
    return [
        pod(),
        pod(container(), container("other"), initContainers=[confined("init")]),
        annotated,
        pod(confined(privileged=True, allowPrivilegeEscalation=True)),
        pod(
            confined(capabilities={"add": ["NET_ADMIN", "CHOWN"]}), confined("b", capabilities={"add": ["A"]})
        ),
        pod(confined(capabilities={"add": ["NET_BIND_SERVICE"]})),
        pod(confined(runAsUser=0, runAsNonRoot=False), securityContext={"runAsUser": 0}),
        pod(confined(runAsNonRoot=None, seccompProfile=None), securityContext={"runAsNonRoot": True}),
        pod(confined(seccompProfile={"type": "Unconfined"})),
        pod(confined(appArmorProfile={"type": "Unconfined"})),
        pod(confined(seLinuxOptions={"type": "spc_t", "user": "u", "role": "r"})),
        pod(confined(seLinuxOptions={"type": "container_engine_t"})),
        pod(confined(procMount="Unmasked"), hostUsers=False),
        pod(confined(), hostNetwork=True, hostPID=True, hostIPC=True),
        pod(confined() | {"ports": [{"containerPort": port, "hostPort": port} for port in (80, 443)]}),
        pod(confined() | {"livenessProbe": probe}),
        pod(confined(), volumes=[{"name": "a", "hostPath": {"path": "/"}}, {"name": "b"}]),
        pod(confined(), volumes=[{"name": "a", "nfs": {"server": "localhost", "path": "/"}}]),
        pod(confined(), securityContext={"sysctls": [{"name": "net.ipv4.tcp_rmem", "value": "1"}]}),
        pod(confined(), securityContext={"sysctls": [{"name": "kernel.msgmax", "value": "1"}]}),
        pod(os={"name": "windows"}, securityContext={"runAsNonRoot": True}),
        pod(hostNetwork=True, securityContext={"windowsOptions": {"hostProcess": True}}),
    ]


@pytest.mark.needs_kubernetes(34)
@pytest.mark.parametrize("level", ["baseline", "restricted"])
@pytest.mark.parametrize("version", ["latest", "v1.21"])
def test_pod_security_levels(twins, level, version):
    place = new_namespace(twins, {f"{LEVEL}enforce": level, f"{LEVEL}enforce-version": version})
    pods = f"/api/v1/{place}/pods"
    assert twins.verdict("POST", pods, pod(confined())) == (201, "", [])
    assert {twins.verdict("POST", pods, body)[0] for body in insecure_pods()} == {201, 403}


@pytest.mark.parametrize(
    "modes",
    [{"enforce": "restricted"}, {"warn": "restricted"}, {"enforce": "baseline", "warn": "restricted"}],
    ids=str,
)
def test_pod_security_only_warns_of_a_workload(twins, modes):
    place = new_namespace(twins, {LEVEL + mode: level for mode, level in modes.items()})
    for path, name in [("apps/v1/{}/deployments", "deployment"), ("batch/v1/{}/cronjobs", "cronjob")]:
        status, _, warnings = twins.verdict("POST", f"/apis/{path.format(place)}", sample(name))
        assert (status, len(warnings)) == (201, 1)
    twins.verdict("POST", f"/api/v1/{place}/pods", pod())


def test_a_misspelt_pod_security_label_is_refused(twins):
    for label, value in {"enforce": "strict", "warn-version": "1.30"}.items():
        body = {"metadata": {"name": "never", "labels": {LEVEL + label: value}}}
        twins.post("/api/v1/namespaces", body, expect=422)


def test_schedules(twins):
    good = ["0 0 1 JAN,feb sun-sat/2", "? * * * *", "5/10 1-3 * * *", "@daily", "@every 1h30m", " 1 1 1 1 1 "]
    bad = ["60 * * * *", "* 24 * * *", "* * 0 * *", "* * * 13 *", "* * * * 7", "5-1 * * * *", "*/0 * * * *"]
    bad += ["* * * *", "* * * * * *", "a * * * *", "* * L * *", "1-2-3 * * * *", "@often", "@every day"]
    bad += ["TZ=UTC * * * * *"]
    changes = [({"schedule": each}, 201 if each in good else 422) for each in good + bad]
    changes += [
        ({"timeZone": "Etc/UTC"}, 201),
        *(({"timeZone": each}, 422) for each in ("Mars/Base", "Local", "")),
    ]
    for change, status in changes:
        body = merge_patch(sample("cronjob"), {"spec": change})
        twins.post(twins.path("cronjobs", api="/apis/batch/v1"), body, expect=status, dryRun="All")


def test_eviction(twins):
    def evict(name, expect, **fields):
        body = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}} | fields
        twins.post(twins.path("pods", f"{name}/eviction"), body, expect=expect)

    def count(**status):
        twins.patch(f"{budgets}/budget/status", {"status": {"observedGeneration": 1} | status}, MERGE)

    budgets = twins.path("poddisruptionbudgets", api="/apis/policy/v1")
    for name, is_ready in {"ready": "True", "last": "True", "unready": "False", "pending": None}.items():
        twins.post(twins.path("pods"), merge_patch(pod(name=name), {"metadata": {"labels": {"app": "web"}}}))
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": is_ready}]}
        twins.patch(twins.path("pods", f"{name}/status"), {"status": status} if is_ready else {})
    twins.post(budgets, sample("budget"))
    evict("missing", 404)
    evict("ready", 400, metadata={"name": "other"})
    evict("ready", 429)
    evict("pending", 201)
    count(currentHealthy=1, desiredHealthy=2)
    evict("unready", 429)
    count(currentHealthy=2, desiredHealthy=1, disruptionsAllowed=1)
    evict("unready", 201)
    evict("ready", 201, deleteOptions={"dryRun": ["All"]})
    evict("ready", 201)
    evict("last", 429)
    assert twins.get(twins.path("pods")).names == ["last"]
    twins.post(budgets, sample("budget", name="second"))
    evict("last", 500)
