"""Identities and RBAC: the fake's verdicts and words are the real server's."""

import contextlib
import json
import time

import pytest

from informers import ApiError, ConfigError, InformerFactory
from informers.testing import FakeCluster
from informers.testing._fake.access import tokens
from tests.differential.twins import APPLY
from tests.support.cluster import POD_SPEC, unique
from tests.support.observe import eventually
from tools import default_roles

RBAC, REVIEWS, LOGINS = (
    f"/apis/{name}.k8s.io/v1" for name in ("rbac.authorization", "authorization", "authentication")
)
WHOAMI = f"{LOGINS}/selfsubjectreviews"

pytestmark = pytest.mark.needs_kubernetes(34)


def rule(verbs, resources, group="", **more):
    return {"verbs": verbs.split(), "apiGroups": [group], "resources": resources.split(), **more}


def named(name, **fields):
    return {"metadata": {"name": name}, **fields}


def binding(name, kind, role, *subjects):
    return named(name, roleRef={"kind": kind, "name": role}, subjects=subjects)


def user(name):
    return {"kind": "User", "name": name}


def grant(twins, subject, *rules, everywhere=False):
    """Returns the role's name once both servers go by it."""
    name, kind = unique("grant"), "ClusterRole" if everywhere else "Role"
    place = f"{RBAC}/cluster" if everywhere else twins.path("", api=RBAC)
    twins.post(f"{place}roles", named(name, rules=[*rules, rule("get", name)]))
    twins.post(f"{place}rolebindings", binding(name, kind, name, subject, user("observer")))
    twins.real.cluster.await_right("observer", "get", name)
    return name


@contextlib.contextmanager
def acting_as(twins, name, groups=()):
    fake, real = (side.cluster for side in twins.sides)
    with fake.acting_as(name, groups), real.acting_as(name, groups):
        yield


def test_rules_decide_by_verb_group_resource_name_and_namespace(twins):
    jane, maps, pods = unique("jäne"), twins.path(), twins.path("pods")
    twins.post(maps, named("a"))
    for side in twins.sides:
        side.cluster.create_pod("a")
    grant(
        twins,
        user(jane),
        rule("get list watch update patch", "configmaps", resourceNames=["a", "new"]),
        rule("get", "pods/log */scale namespaces"),
        rule("*", "leases", "coordination.k8s.io"),
        rule("list", "*", "apps"),
    )
    with acting_as(twins, jane):
        for path, status in {
            f"{maps}/a": 200,
            f"{maps}/b": 403,
            f"{maps}/new": 404,
            maps: 403,
            f"{maps}?fieldSelector=metadata.name%3Da": 200,
            f"{maps}?fieldSelector=metadata.name!%3Da": 403,
            f"{maps}?watch=true": 403,
            "/api/v1/configmaps?fieldSelector=metadata.name%3Da": 403,
            "/api/v1/namespaces/default/configmaps/a": 403,
            f"{pods}/a": 403,
            f"{pods}/a/status": 403,
            f"{pods}/b/log": 404,
            f"{pods}/a/proxy/some/path": 403,
            twins.path("replicationcontrollers", "a/scale"): 404,
            twins.path("deployments", "a/scale", "/apis/apps/v1"): 403,
            twins.path("deployments", api="/apis/apps/v1"): 200,
            twins.path("absent", api="/apis/absent.test/v1"): 403,
            f"/api/v1/namespaces/{twins.namespace}": 200,
            "/api/v1/namespaces/default": 403,
            "/api/v1/nodes": 403,
            "/apis/apps": 200,
            "/metrics": 403,
        }.items():
            twins.get(path, expect=status)
        twins.post(maps, named("new"), expect=403)
        twins.delete(f"{maps}/a", expect=403)
        twins.delete(maps, expect=403)
        twins.post("/version", {}, expect=403)
        twins.patch(f"{maps}/a", {"data": {"a": "1"}})
        applied = named("new", apiVersion="v1", kind="ConfigMap")
        twins.patch(f"{maps}/new", applied, APPLY, expect=403, fieldManager="a")
        twins.post(twins.path("leases", api="/apis/coordination.k8s.io/v1"), named("a"))


def test_subjects_are_users_groups_and_accounts(twins):
    team, robot = unique("team"), f"system:serviceaccount:{twins.namespace}:robot"
    grant(twins, {"kind": "Group", "name": team}, rule("list", "secrets"))
    grant(twins, {"kind": "ServiceAccount", "name": "robot"}, rule("list", "configmaps"))
    grant(twins, {"kind": "Group", "name": f"system:serviceaccounts:{twins.namespace}"}, rule("list", "pods"))
    grant(twins, user(team), {"verbs": ["get"], "nonResourceURLs": ["/extra/*"]}, everywhere=True)
    twins.post(twins.path("rolebindings", api=RBAC), binding("lost", "Role", "absent", user("lost")))
    grant(twins, user("nobody"))
    for name, groups, allowed in [
        (robot, [], {"configmaps", "pods"}),
        (f"{robot}2", [team], {"secrets", "pods"}),
        ("system:serviceaccount:default:robot", [], set()),
        (team, [], {"/extra/a"}),
        ("lost", [], set()),
        ("root", ["system:masters"], {"secrets", "configmaps", "pods", "/extra/a"}),
    ]:
        with acting_as(twins, name, groups):
            twins.post(WHOAMI, {})
            for plural in ("secrets", "configmaps", "pods"):
                twins.get(twins.path(plural), expect=200 if plural in allowed else 403)
            twins.get("/extra/a", expect=404 if "/extra/a" in allowed else 403)


def test_nobody_grants_what_they_do_not_hold(twins):
    jane, roles, bindings = (
        unique("jane"),
        *(twins.path(each, api=RBAC) for each in ("roles", "rolebindings")),
    )
    group, held = "rbac.authorization.k8s.io", rule("get list", "pods pods/log")
    for name in ("strong", "bindable", "raisable"):
        twins.post(roles, named(name, rules=[rule("*", "secrets")]))
    grant(twins, user(jane), rule("create patch", "roles rolebindings clusterroles", group), everywhere=True)
    grant(twins, user(jane), held, rule("bind", "roles", group, resourceNames=["bindable"]))
    grant(twins, user(jane), rule("escalate", "roles", group, resourceNames=["raisable", "new"]))
    more = [held, rule("get watch delete", "pods secrets", resourceNames=["a"]), rule("*", "pods")]
    with acting_as(twins, jane):
        twins.post(roles, named("weak", rules=[held, rule("get", "pods", resourceNames=["a"])]))
        twins.post(roles, named("new", rules=more), expect=403)
        twins.patch(f"{roles}/weak", {"rules": more}, expect=403)
        twins.patch(f"{roles}/raisable", {"rules": more})
        twins.patch(f"{roles}/strong", {"metadata": {"labels": {"a": "1"}}}, expect=403)
        twins.patch(f"{roles}/strong", {"metadata": {"finalizers": ["example.com/a"]}})
        applied = named("new", apiVersion=f"{group}/v1", kind="Role", rules=more)
        twins.patch(f"{roles}/new", applied, APPLY, expect=201, fieldManager="a")
        eventually(
            lambda: (
                twins.real.cluster.request(
                    "POST", bindings + "?dryRun=All", binding("a", "Role", "weak")
                ).status
                == 201
            )
        )
        for role, status in {"weak": 201, "strong": 403, "bindable": 201, "absent": 404}.items():
            twins.post(bindings, binding(role, "Role", role, user("other")), expect=status)
        twins.post(bindings, binding("all", "ClusterRole", "cluster-admin", user(jane)), expect=403)
        collecting = named(unique("all"), aggregationRule={"clusterRoleSelectors": [{}]})
        twins.post(f"{RBAC}/clusterroles", collecting, expect=403)
    twins.post(roles, named("urls", rules=[{"verbs": ["get"], "nonResourceURLs": ["/"]}]), expect=422)
    twins.post(f"{RBAC}/clusterroles", named("empty", aggregationRule={}), expect=422)


def test_impersonation_needs_its_own_rights(twins):
    jane, robot = unique("jane"), f"system:serviceaccount:{twins.namespace}:robot"
    grant(
        twins,
        user(jane),
        rule("impersonate", "users groups", resourceNames=["joe", "staff"]),
        everywhere=True,
    )
    grant(twins, user(jane), rule("impersonate", "serviceaccounts"))
    cases = [
        ({"User": "joe"}, 201),
        ({"User": "joe", "Group": "staff"}, 201),
        ({"User": robot}, 201),
        ({"User": robot, "Group": "staff"}, 201),
        ({"User": "system:serviceaccount:default:robot"}, 403),
        ({"User": "admin"}, 403),
        ({"User": "joe", "Group": "system:masters"}, 403),
        ({"User": "joe", "Uid": "1"}, 403),
        ({"User": "joe", "Extra-Example.com%2fWhy": "x"}, 403),
    ]
    for asked, status in cases:
        headers = {f"Impersonate-{name}": value for name, value in asked.items()}
        twins.post(WHOAMI, {}, headers=headers)
        with acting_as(twins, jane):
            twins.post(WHOAMI, {}, expect=status, headers=headers)
    twins.get(twins.path(), expect=403, headers={"Impersonate-User": "joe"})
    twins.get("/apis", expect=403, headers={"Impersonate-User": "system:anonymous"})
    for side in twins.sides:
        assert side.cluster.raw("GET", twins.path(), None, {"Impersonate-Group": "staff"}).status in (
            400,
            500,
        )


def test_reviews_answer_and_store_nothing(twins):
    jane, asked = unique("jane"), {"verb": "get", "resource": "pods", "namespace": twins.namespace}
    grant(twins, user(jane), rule("get", "pods"))
    anyone, own, local = (
        f"{REVIEWS}/subjectaccessreviews",
        f"{REVIEWS}/selfsubjectaccessreviews",
        twins.path("localsubjectaccessreviews", api=REVIEWS),
    )
    questions = [
        {"resourceAttributes": asked},
        {"resourceAttributes": asked | {"subresource": "log"}},
        {"resourceAttributes": asked | {"namespace": ""}},
        {"nonResourceAttributes": {"verb": "get", "path": "/apis"}},
        {"nonResourceAttributes": {}, "resourceAttributes": asked},
        {},
    ]
    for question in questions:
        for path in (anyone, local):
            twins.post(
                path, {"spec": question | {"user": jane, "groups": ["system:authenticated"]}}, expect=None
            )
        twins.post(own, {"spec": question}, expect=None)
        with acting_as(twins, jane):
            twins.post(own, {"spec": question}, expect=None)
    twins.post(anyone, {"spec": questions[0]}, expect=422)
    twins.post(own, named("a", spec=questions[0]), expect=422)
    twins.get(own, expect=405)
    twins.get(f"{own}/a", expect=404)
    with acting_as(twins, jane):
        twins.post(anyone, {"spec": questions[0] | {"user": jane}}, expect=403)
        twins.post(f"{REVIEWS}/selfsubjectrulesreviews", {"spec": {}}, expect=400)
        fake, real = (
            side.cluster.call(
                "POST", f"{REVIEWS}/selfsubjectrulesreviews", {"spec": {"namespace": twins.namespace}}
            )["status"]
            for side in twins.sides
        )
    for field in ("resourceRules", "nonResourceRules"):
        assert sorted(json.dumps(each, sort_keys=True) for each in fake[field]) == sorted(
            json.dumps(each, sort_keys=True) for each in real[field]
        )


def test_a_token_stands_for_its_account_while_what_it_names_is_there(cluster):
    def issued(**spec):
        return cluster.request("POST", cluster.path("serviceaccounts", "robot/token"), {"spec": spec})

    def review(token, **spec):
        return cluster.call("POST", f"{LOGINS}/tokenreviews", {"spec": {"token": token, **spec}})["status"]

    def whoami(token):
        return cluster.raw(
            "POST", WHOAMI, "{}", {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
        )

    assert issued().status == 404
    account = cluster.call("POST", cluster.path("serviceaccounts"), named("robot"))
    cluster.call("POST", cluster.path("pods"), named("a", spec=POD_SPEC | {"serviceAccountName": "robot"}))
    cluster.create_pod("other")
    answer, pod = issued().json(), {"apiVersion": "v1", "kind": "Pod", "name": "a"}
    assert (answer["spec"]["audiences"], answer["spec"]["expirationSeconds"]) == (
        ["https://kubernetes.default.svc"],
        3600,
    )
    token = answer["status"]["token"]
    info = whoami(token).json()["status"]["userInfo"]
    assert (
        info
        == review(token)["user"]
        == {
            "username": f"system:serviceaccount:{cluster.namespace}:robot",
            "uid": account["metadata"]["uid"],
            "groups": [
                "system:serviceaccounts",
                f"system:serviceaccounts:{cluster.namespace}",
                "system:authenticated",
            ],
            "extra": {"authentication.kubernetes.io/credential-id": next(iter(info["extra"].values()))},
        }
    )
    assert cluster.raw("GET", cluster.path(), None, {"Authorization": f"Bearer {token}"}).status == 403
    for spec, status in [
        ({"expirationSeconds": 599}, 422),
        ({"boundObjectRef": pod | {"name": "absent"}}, 404),
        ({"boundObjectRef": pod | {"name": "other"}}, 400),
        ({"boundObjectRef": pod | {"uid": "1"}}, 409),
        ({"boundObjectRef": pod | {"kind": "ConfigMap"}}, 400),
    ]:
        assert issued(**spec).status == status, spec
    foreign, bound, unused = (
        issued(**spec).json()["status"]["token"]
        for spec in ({"audiences": ["vault"]}, {"boundObjectRef": pod}, {})
    )
    assert review(foreign, audiences=["vault", "x"])["audiences"] == ["vault"]
    assert [whoami(each).status for each in (foreign, token[:-9], "made-up")] == [401] * 3
    assert "authenticated" not in review("made-up")
    # A real server remembers for ten seconds that a token was good, so these two have not been used.
    cluster.delete("a", "pods")
    cluster.delete("robot", "serviceaccounts")
    cluster.call("POST", cluster.path("serviceaccounts"), named("robot"))
    eventually(lambda: [whoami(each).status for each in (bound, unused)] == [401] * 2)


def test_a_token_expires(monkeypatch):
    with FakeCluster() as fake:
        account = fake.apply(named("robot", apiVersion="v1", kind="ServiceAccount")).to_dict()
        issuer = fake._parts.state.tokens
        token, later = issuer.issue(account, {"spec": {}})["status"]["token"], time.time() + 3601
        monkeypatch.setattr(tokens.time, "time", lambda: later)
        with pytest.raises(tokens.BadToken, match="expired"):
            issuer.user_of(token)


def test_the_default_roles_collect_those_with_their_labels(server, cluster):
    def may_list():
        with contextlib.suppress(ApiError):
            return factory.list_once("secrets", namespace=cluster.namespace) == []
        return False

    jane, label = unique("jane"), {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
    typed = {"apiVersion": "rbac.authorization.k8s.io/v1"}
    server.apply(
        binding("view", "ClusterRole", "view", user(jane)) | typed | {"kind": "RoleBinding"},
        namespace=cluster.namespace,
    )
    with InformerFactory(kubeconfig=server.kubeconfig_for(jane)) as factory:
        assert (factory.list_once("pods", namespace=cluster.namespace), may_list()) == ([], False)
        extra = {
            "kind": "ClusterRole",
            "metadata": {"name": jane, "labels": label},
            "rules": [rule("list", "secrets")],
        }
        server.apply(extra | typed)
        assert may_list()
        assert extra["rules"][0] in server.get("clusterrole/admin").to_dict()["rules"]
        server.delete(f"clusterrole/{jane}")
        eventually(lambda: not may_list())


def test_the_default_roles_are_the_real_servers(control_plane):
    if control_plane._server_program.version != (1, 34, 3):
        pytest.skip("They were taken from another release of Kubernetes.")
    with FakeCluster() as fake:
        assert default_roles.render(fake) == default_roles.FILE.read_text()
    assert default_roles.render(control_plane) == default_roles.FILE.read_text()


def test_kubectl_asks_who_it_is_and_what_it_may_do(server, cluster, run_kubectl):
    robot = f"system:serviceaccount:{cluster.namespace}:robot"
    cluster.token_of("robot")
    cluster.grant(robot, ["get"], resource="pods/log")
    own = f"--kubeconfig={server.kubeconfig_for(robot, groups=['staff'])}"
    assert (
        f"[system:serviceaccounts system:serviceaccounts:{cluster.namespace} staff system:authenticated]"
        in run_kubectl(own, "auth", "whoami").stdout
    )
    assert run_kubectl(own, "auth", "can-i", "get", "pods", "--subresource=log").stdout == "yes\n"
    assert (
        run_kubectl("auth", "can-i", "get", "pods", f"--as={robot}", "-n", cluster.namespace).stdout == "no\n"
    )
    assert "pods/log" in run_kubectl(own, "auth", "can-i", "--list").stdout
    assert f'User "{robot}" cannot list resource "pods"' in run_kubectl(own, "get", "pods").stderr
    assert run_kubectl("create", "token", "robot", "-n", cluster.namespace).stdout.count(".") == 2


def test_a_user_must_be_a_name(fake_cluster):
    for arguments, advice in [
        ([""], "user must be a name"),
        (["system:serviceaccount:operator"], "NAMESPACE:NAME"),
        (["system:serviceaccounts:shop:operator"], "NAMESPACE:NAME"),
        (["jane", "staff"], "groups must be a list"),
        (["jane", [1]], "groups must be a list"),
    ]:
        with pytest.raises(ConfigError, match=advice):
            fake_cluster.kubeconfig_for(*arguments)
