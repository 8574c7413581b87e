"""Waits that must end right, and say what is true, when objects finish, vanish or keep changing."""

import threading

import pytest

from informers import ApiError, ConditionFailedError, InformerFactory, WaitTimeoutError
from informers.conditions import completed, exists, field, ready
from tests.support.cluster import POD_SPEC, unique, write_kubeconfig
from tests.support.observe import Reports, anything, eventually, in_background, names
from tests.support.proxy import PATIENCE, status_body

ON = field("data.on", "yes")
real_only = pytest.mark.parametrize("server", ["real"], indirect=True)


@pytest.fixture
def set_wait(cluster, direct):
    """Starts a wait for the objects and for the ConfigMap "last", which `end` creates."""

    class SetWait:
        def __init__(self, condition, *objects):
            self.reports = Reports()
            self._call = in_background(
                direct.wait_until,
                lambda each: each.kind == "ConfigMap" or condition(each),
                [*objects, "cm/last"],
                namespace=cluster.namespace,
                on_progress=self.reports,
                timeout=20,
            )

        def end(self):
            cluster.create("last")
            return self._call.result()

    return SetWait


@pytest.mark.parametrize("others", [0, 6], ids=["by name", "on a shared watch"])
def test_a_pod_that_was_seen_to_finish_keeps_its_verdict(cluster, direct, set_wait, others):
    for number in range(others):
        cluster.create_pod(f"p{number}", phase="Succeeded")
    cluster.create_pod("seed")
    wait = set_wait(completed, "pod/seed", *(f"pod/p{number}" for number in range(others)))
    wait.reports.until("Pending")
    cluster.set_status("seed", phase="Succeeded")
    cluster.delete("seed", "pods")
    direct.wait_until_gone("pod/seed", namespace=cluster.namespace)
    seed = wait.end()[0]
    assert (seed.metadata.name, seed.status.phase) == ("seed", "Succeeded")


def test_so_does_a_custom_resource_that_completed(cluster, direct, set_wait):
    group = f"{unique('g')}.example.com"
    cluster.create_crd(group)
    run = cluster.create_custom(group, "run", status={"conditions": [{"type": "Complete", "status": "True"}]})
    wait = set_wait(completed, run)
    wait.reports.until("1 of 2")
    cluster.call("DELETE", cluster.path("widgets", "run", api=f"/apis/{group}/v1"))
    direct.wait_until_gone(run)
    assert names(wait.end()) == ["run", "last"]


def test_but_not_for_the_next_pod_of_that_name_nor_for_one_that_was_only_running(cluster, set_wait):
    cluster.create_pod("again", phase="Succeeded"), cluster.create_pod("running", phase="Running")
    wait = set_wait(lambda pod: pod.status.phase != "Pending", "pod/again", "pod/running")
    wait.reports.until("2 of 3")
    cluster.delete("again", "pods"), cluster.create_pod("again"), cluster.delete("running", "pods")
    assert "pod/running" in str(wait.reports.until("0 of 3"))
    cluster.set_status("again", phase="Running"), cluster.create_pod("running", phase="Running")
    assert [pod.status.phase for pod in wait.end()[:2]] == ["Running", "Running"]


def test_a_job_that_was_never_seen_may_have_been_removed_by_its_ttl(cluster, direct, start):
    with pytest.raises(WaitTimeoutError, match=r"(?s)job/seed +does not exist.*ttlSecondsAfterFinished"):
        direct.wait_until(ready, "job/seed", namespace=cluster.namespace, timeout=0, fresh=False)
    jobs = start("jobs")
    jobs.wait_for_sync()
    with pytest.raises(WaitTimeoutError, match="ttlSecondsAfterFinished"):
        jobs.wait_until(completed, name="seed", timeout=0, fresh=False)


def test_one_that_went_unfinished_is_not_blamed_on_its_ttl(cluster, direct, set_wait):
    body = {"metadata": {"name": "j"}, "spec": {"template": {"spec": POD_SPEC | {"restartPolicy": "Never"}}}}
    path, reports = cluster.path("jobs", api="/apis/batch/v1"), Reports()
    cluster.call("POST", path, body)
    call = in_background(direct.wait_until, ready, "job/j", namespace=cluster.namespace, on_progress=reports)
    reports.until("0 of 1 succeeded")
    cluster.call("DELETE", f"{path}/j", {"propagationPolicy": "Background"})
    assert "ttl" not in str(reports.until("was deleted during the wait"))
    direct.close()
    assert call.exception(PATIENCE)


@pytest.mark.parametrize("count", [2, 7], ids=["by name", "on a shared watch"])
def test_a_set_passes_although_its_objects_change_faster_than_the_condition_runs(cluster, direct, count):
    objects = [cluster.create(f"m{number}", on="yes") for number in range(count)]
    maps = direct.informer("configmaps", namespace=cluster.namespace)

    def slow(item):
        for name in ("m0", "m1"):
            maps.catch_up(cluster.patch(name, round=unique("r")))
        return ON(item)

    assert len(direct.wait_until(slow, objects, timeout=10)) == count


def test_a_set_does_not_pass_on_states_that_never_stood_together(cluster, direct, gate):
    objects = [cluster.create("a", on="yes"), cluster.create("b", on="no")]
    each = [
        direct.informer("cm", namespace=cluster.namespace, field_selector=f"metadata.name={n}") for n in "ab"
    ]
    reports = Reports()
    call = in_background(
        direct.wait_until,
        lambda item: ("hold" in item.data and gate()) or ON(item),
        objects,
        on_progress=reports,
    )
    reports.until("1 of 2")
    cluster.patch("b", hold="1")
    gate.wait_until_reached()
    each[0].catch_up(cluster.patch("a", on="no"))
    each[1].catch_up(cluster.patch("b", on="yes"))
    gate.open()
    cluster.patch("a", on="yes", round="last")
    assert call.result()[0].data["round"] == "last"


def test_a_report_does_not_count_what_is_no_longer_known_to_be_fresh(cluster, factory, proxy):
    objects = [cluster.create("a", on="yes"), cluster.create("b", on="no")]
    reports = Reports()

    def read_ahead(exchange):
        """As after writes to other kinds. The cache then equals the read without having reached it."""
        ahead = {"metadata": {"resourceVersion": "99999999"}} if "%3Da" in exchange.target else {}
        exchange.respond(200, exchange.fetch() | ahead)

    proxy.on("fresh", read_ahead, times=2)
    call = in_background(factory.wait_until, ON, objects, on_progress=reports)
    reports.until("1 of 2")
    proxy.wait(lambda: sum(watch.started for watch in proxy.seen("watch")) == 2)
    rule = proxy.always("fresh", lambda exchange: exchange.refuse(500))
    too_large = status_body(504, "Timeout", "Too large resource version")
    proxy.on("watch", lambda exchange: exchange.stream({"type": "ERROR", "object": too_large}))
    next(watch for watch in proxy.seen("watch") if "%3Da" in watch.target).reset()
    proxy.wait_for("fresh", 3)
    cluster.patch("b", on="yes")
    while (progress := reports.until("of 2")).passing != 1 or "configmap/b" in str(progress):
        pass
    assert "configmap/a   the server has not confirmed" in str(progress)
    rule.remove()
    assert names(call.result()) == ["a", "b"]


def test_a_future_whose_predicate_is_still_running_does_not_say_that_it_failed(maps, gate):
    future = maps.inform_on_condition(lambda items: gate() or True)
    gate.wait_until_reached()
    with pytest.raises(WaitTimeoutError, match="still being checked"):
        future.result(0)


@pytest.mark.parametrize("selector", [{"label_selector": "app=web"}, {}])
def test_an_object_that_left_the_informer_is_not_said_to_be_gone(cluster, factory, selector):
    uid = cluster.create("a", {"app": "web"})["metadata"]["uid"]
    maps, judged = factory.informer("configmaps", namespace=cluster.namespace, **selector), threading.Event()
    call = in_background(maps.wait_until, lambda _: judged.set(), uid=uid)
    assert judged.wait(PATIENCE)
    cluster.patch("a", {"app": "db"}) if selector else cluster.delete("a")
    with pytest.raises(ConditionFailedError, match="there are no configmaps") as caught:
        call.result()
    assert ("never used again" in str(caught.value)) == (not selector)
    assert ("no longer matches the informer's selector app=web" in str(caught.value)) == bool(selector)


def test_nor_is_one_in_another_namespace(cluster, maps):
    uid = cluster.create("a", namespace=cluster.new_namespace())["metadata"]["uid"]
    with pytest.raises(ConditionFailedError, match="or is not among them") as caught:
        maps.wait_until(anything, uid=uid)
    assert "never used again" not in str(caught.value)


@real_only
@pytest.mark.parametrize("wide_verbs", [[], ["list"]], ids=["names alone", "a wide list but no wide watch"])
def test_many_names_need_no_more_rights_than_few(cluster, proxy, tmp_path, wide_verbs, caplog):
    allowed, user, errors = [f"m{number}" for number in range(12)], unique("user"), []
    cluster.grant(user, ["list", "watch"], allowed)
    if wide_verbs:
        cluster.grant(user, wide_verbs)
    for name in allowed:
        cluster.create(name, on="no" if name == "m7" else "yes")
    path = write_kubeconfig(tmp_path / "config", {"server": proxy.url}, {"token": cluster.token, "as": user})
    objects, place = [f"cm/{name}" for name in allowed], {"namespace": cluster.namespace}
    with InformerFactory(kubeconfig=path, on_error=errors.append) as factory:
        call = in_background(factory.wait_until, ON, objects, **place)
        proxy.wait(lambda: call.done() or any("%3Dm7" in each.target for each in proxy.seen("watch")), 10)
        cluster.patch("m7", on="yes")
        assert names(call.result()) == allowed
        assert names(factory.wait_until(ON, objects, timeout=0, fresh=False, **place)) == allowed
        for name in allowed:
            cluster.delete(name)
        factory.wait_until_gone(objects, **place)
        assert (errors, caplog.text) == ([], "")
        if not wide_verbs:
            with pytest.raises(ApiError, match=r'403 Forbidden: configmaps "other" is forbidden'):
                factory.wait_until(exists, [*objects, "cm/other"], **place)


def test_a_set_without_rights_fails_after_a_few_requests(cluster, factory, proxy):
    proxy.always("list fresh", lambda exchange: exchange.refuse(403, "Forbidden"))
    with pytest.raises(ApiError, match="403"):
        factory.wait_until(exists, [f"cm/m{number}" for number in range(300)], namespace=cluster.namespace)
    assert len({exchange.query.get("fieldSelector") for exchange in proxy.exchanges}) == 2


@pytest.mark.parametrize("others", [0, 1])
def test_a_set_sees_a_state_that_came_and_went_while_its_read_was_on_the_way(
    cluster, factory, proxy, timings, others
):
    timings.slow_set_read = PATIENCE if others else 0
    objects = [cluster.create("a", on="no"), *(cluster.create("b", on="yes") for _ in range(others))]
    place = {"namespace": cluster.namespace, "field_selector": "metadata.name=a"}
    maps = factory.informer("cm", **place)
    assert not ON(maps.get("a"))
    # The state counts only if b is known by then, from its cache and from its read.
    factory.informer("cm", **place | {"field_selector": "metadata.name=b"}).wait_for_sync()
    all_have_read = threading.Barrier(len(objects))

    def late(exchange):
        body = exchange.fetch()
        all_have_read.wait(PATIENCE)
        if "%3Da" in exchange.target:
            cluster.patch("a", on="yes")
            gone_again = cluster.patch("a", on="no")["metadata"]["resourceVersion"]
            eventually(lambda: maps.status.resource_version == gone_again)
        exchange.respond(200, body)

    proxy.on("fresh", late, times=len(objects))
    assert factory.wait_until(ON, objects, timeout=20)[0].data["on"] == "yes"


def test_a_read_that_hangs_hides_no_other_object_of_the_set(cluster, factory, proxy, timings):
    timings.slow_set_read = 0.05
    proxy.always(
        "fresh", lambda exchange: exchange.hang() if "secrets" in exchange.target else exchange.forward()
    )
    cluster.create_pod("dead", phase="Failed")
    with pytest.raises(ConditionFailedError, match="pod/dead"):
        factory.wait_until(ready, ["secret/s", "pod/dead"], namespace=cluster.namespace)
