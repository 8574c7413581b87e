"""A real server that is stopped, killed, and restored from a backup."""

import pytest

from tests.support.cluster import unique
from tests.support.observe import anything, eventually, in_background, names, record, versions
from tests.support.planes import OperatedPlane


@pytest.fixture(scope="module")
def server(start_control_plane):
    with start_control_plane(OperatedPlane) as plane:
        yield plane


@pytest.mark.parametrize("kill", [False, True], ids=["SIGTERM", "SIGKILL"])
def test_handlers_and_waits_outlive_a_restart(server, cluster, factory, direct, quick_retries, kill):
    cluster.create("stays"), cluster.create("goes"), cluster.create_crd(group := f"{unique('g')}.example.com")
    (widgets := direct.informer(f"widgets.{group}")).wait_for_sync()
    followers = []
    for route in (factory, direct):
        maps = route.informer("configmaps", namespace=cluster.namespace)
        (recorder := record(maps)).take(2)
        followers.append(
            (maps, recorder, in_background(maps.wait_until, anything, name="comes", timeout=None))
        )
    server.restart(kill=kill)
    cluster.delete("goes"), cluster.create("comes"), cluster.create_custom(group, "a")
    for maps, recorder, waiting in followers:
        assert recorder.next(2) == ["DELETED goes", "ADDED comes"]
        assert waiting.result().metadata.name == "comes"
        assert versions(maps.list()) == cluster.versions()
        assert maps.status.errors
    eventually(lambda: all(maps.status.last_error is None for maps, *_ in followers))
    assert widgets.wait_until(anything, name="a")


@pytest.fixture
def diverged(server, cluster, start, quick_retries):
    """An informer that has seen writes which the backup lacks."""
    cluster.create("kept", n="0"), cluster.create("undeleted")
    server.back_up()
    maps = start()
    cluster.create("lost"), cluster.delete("undeleted")
    for n in range(1, 101):
        cluster.patch("kept", n=str(n))
    maps.wait_until(lambda item: item.data.get("n") == "100", name="kept")
    return maps


@pytest.mark.parametrize("writes_since", [0, 200], ids=["behind us", "past us again"])
def test_the_cache_follows_a_server_restored_from_a_backup(
    server, cluster, diverged, proxy, writes_since, caplog
):
    recorder = record(diverged)
    recorder.take(2)
    waiting = diverged.inform_on_condition(len, name="undeleted")
    waiting.wait_armed()
    before = int(diverged.status.resource_version)
    with proxy.down():
        server.restore()
        written = [cluster.create_pod(f"noise-{n}") for n in range(writes_since + 1)]
        assert (int(written[-1]["metadata"]["resourceVersion"]) > before) == bool(writes_since)
    assert recorder.next(3) == ["DELETED lost", "MODIFIED kept", "ADDED undeleted"]
    assert names(waiting.result(60)) == ["undeleted"]
    assert "listing again, as the server" in caplog.text
    cluster.create("later")
    assert recorder.next(1) == ["ADDED later"]
    assert versions(diverged.wait_until(anything)) == cluster.versions()


def test_a_wait_notices_a_restore_that_a_silent_watch_hides(server, cluster, diverged, proxy, timings):
    timings.silent_watch = 1000
    watches = len(proxy.seen("watch"))
    proxy.on("watch", lambda exchange: (exchange.start(), exchange.hang()))
    proxy.open_watch().reset()
    proxy.wait_for("watch", watches + 1)
    server.restore()
    assert diverged.wait_until(anything, name="kept").data["n"] == "0"
