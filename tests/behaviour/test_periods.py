"""`stable_for` and `assert_stays`: they see every state, and are fresh at the end too."""

import asyncio

import pytest

from informers import ConditionFailedError, ConfigError, StoppedError, WaitTimeoutError
from informers.conditions import exists, field
from tests.support.cluster import unique
from tests.support.observe import Reports, eventually, in_background, names, subscriptions
from tests.support.proxy import status_body

GOOD, HOUR, RUNNING = field("data.state", "good"), 3600, "must stay so for 3600 s"


@pytest.fixture
def timings(timings):
    """The clock jumps here, and that must not pass for a silent watch."""
    timings.silent_watch = timings.lagging_watch = 100 * HOUR
    return timings


@pytest.fixture
def reports():
    return Reports()


@pytest.fixture(params=["name", "selection", "set"])
def begin(request, cluster, factory, maps, reports):
    """Starts a period of an hour on the ConfigMap "a", and returns once it is running."""

    def begin(method, **options):
        cluster.create("a", {"app": "web"}, state="good")
        options |= {"timeout": None, "on_progress": reports}
        options["duration" if method == "assert_stays" else "stable_for"] = HOUR
        if request.param == "set":
            call = in_background(
                getattr(factory, method), GOOD, "cm/a", namespace=cluster.namespace, **options
            )
        else:
            selection = {"name": "a"} if request.param == "name" else {"label_selector": "app=web"}
            call = in_background(getattr(maps, method), GOOD, **selection, **options)
        reports.until(RUNNING)
        return call

    return begin


def version_of(result):
    return (result[0] if isinstance(result, list) else result).metadata.resource_version


@pytest.mark.parametrize("method", ["assert_stays", "wait_until"])
def test_it_returns_the_newest_state_once_the_time_is_up(cluster, maps, begin, clock, method):
    call = begin(method)
    last = cluster.patch("a", other="x")
    assert not call.done()
    clock.ahead += HOUR
    assert version_of(call.result()) == last["metadata"]["resourceVersion"]
    assert subscriptions(maps) == 0


def test_a_short_lapse_fails_assert_stays(cluster, begin):
    call = begin("assert_stays")
    cluster.patch("a", state="bad"), cluster.patch("a", state="good")
    with pytest.raises(ConditionFailedError, match=r"(?s)data.state is 'bad'.*had to stay .* for 3600 s"):
        call.result()


def test_a_deletion_fails_assert_stays(cluster, begin):
    call = begin("assert_stays")
    cluster.delete("a")
    with pytest.raises(ConditionFailedError, match=r"was deleted.* during the wait"):
        call.result()


def test_a_lapse_that_the_watch_has_not_delivered_yet_fails_it_too(cluster, begin, proxy, clock, reports):
    call = begin("assert_stays")
    with proxy.events_held():
        cluster.patch("a", state="bad"), cluster.patch("a", state="good")
        clock.ahead += HOUR
        reports.until("the server has not confirmed that they stayed so")
        assert not call.done()
    with pytest.raises(ConditionFailedError, match=r"data\.state is 'bad'"):
        call.result()


def test_a_lapse_starts_stable_for_again(cluster, begin, proxy, clock, reports):
    call = begin("wait_until")
    with proxy.events_held():
        cluster.patch("a", state="bad"), cluster.patch("a", state="good")
        clock.ahead += HOUR
        reports.until("has not confirmed")
    while RUNNING not in str(progress := reports.until("restarted once")):
        pass
    assert "configmap/a did not pass: data.state is 'bad'" in str(progress)
    assert not call.done()
    clock.ahead += HOUR
    call.result()


@pytest.mark.parametrize("has_changed", [True, False])
def test_a_relist_fails_assert_stays_only_if_it_hides_states(
    cluster, maps, proxy, clock, reports, has_changed
):
    cluster.create("a", state="good")
    call = in_background(maps.assert_stays, GOOD, name="a", duration=HOUR, timeout=None, on_progress=reports)
    reports.until(RUNNING)
    with proxy.events_lost():
        for state in ("bad", "good") * has_changed:
            cluster.patch("a", state=state)
        cluster.create("other")
    maps.wait_until(exists, name="other", fresh=False)
    clock.ahead += HOUR
    if has_changed:
        with pytest.raises(ConditionFailedError, match=r"A relist hid what happened to \S+/a"):
            call.result()
    else:
        assert call.result().metadata.name == "a"


def test_it_does_not_pass_while_the_server_is_away(cluster, maps, proxy, clock, reports):
    cluster.create("a", state="good")
    call = in_background(maps.assert_stays, GOOD, duration=HOUR, timeout=HOUR, on_progress=reports)
    reports.until(RUNNING)
    proxy.always("fresh", lambda exchange: exchange.refuse(500))
    clock.ahead += HOUR
    reports.until("500")
    clock.ahead += HOUR
    with pytest.raises(WaitTimeoutError, match="has not confirmed that they stayed so"):
        call.result()


def test_assert_stays_fails_at_once_on_a_fresh_state_that_does_not_pass(cluster, maps, proxy):
    with pytest.raises(ConditionFailedError, match="there are no configmaps"):
        maps.assert_stays(exists, duration=HOUR)
    cluster.create("a", state="good"), cluster.create("b", state="bad")
    with pytest.raises(ConditionFailedError, match="1 of 2"):
        maps.assert_stays(GOOD, duration=HOUR)
    assert names(maps.assert_stays(GOOD, at_least=1, duration=0.01)) == ["a"]


def test_a_timeout_says_how_long_it_held(cluster, maps, clock, reports):
    cluster.create("a", state="bad")
    call = in_background(maps.wait_until, GOOD, stable_for=HOUR, timeout=2 * HOUR, on_progress=reports)
    reports.until("0 of 1")
    clock.ahead += 1.5 * HOUR
    cluster.patch("a", state="good")
    reports.until(RUNNING)
    clock.ahead += 0.5 * HOUR
    with pytest.raises(WaitTimeoutError, match=r"1 of 1 .* but have been for only 18\d\d.\d s of 3600 s"):
        call.result()


def test_closing_ends_it(factory, begin):
    call = begin("assert_stays")
    factory.close()
    with pytest.raises(StoppedError):
        call.result()


def test_from_asyncio(cluster, factory, maps):
    async def main():
        return [
            await maps.aio.assert_stays(exists, name="a", duration=0.01),
            await maps.aio.wait_until(exists, name="a", stable_for=0.01),
            *await factory.aio.assert_stays(exists, "cm/a", namespace=cluster.namespace, duration=0.01),
            *await factory.aio.wait_until(exists, "cm/a", namespace=cluster.namespace, stable_for=0.01),
        ]

    cluster.create("a")
    assert names(asyncio.run(main())) == ["a"] * 4


@pytest.mark.parametrize("server", ["fake"], indirect=True)
def test_bad_periods(maps):
    with pytest.raises(ConfigError, match="Give a longer timeout"):
        maps.wait_until(exists, stable_for=60)
    with pytest.raises(ConfigError, match="duration must be more than zero"):
        maps.assert_stays(exists, duration=0)


def haunt(cluster):
    """An object that breaks the condition comes and goes."""
    cluster.create("ghost", {"app": "web"}, state="bad"), cluster.delete("ghost")
    cluster.create_pod("moves-the-version-on")


@pytest.fixture
def by_label(cluster, maps, reports):
    def begin(method):
        cluster.create("a", {"app": "web"}, state="good")
        period = {"duration" if method == "assert_stays" else "stable_for": HOUR}
        options = {"label_selector": "app=web", "timeout": None, "on_progress": reports}
        call = in_background(getattr(maps, method), GOOD, **period, **options)
        reports.until(RUNNING)
        return call

    return begin


@pytest.mark.parametrize("method", ["assert_stays", "wait_until"])
def test_what_came_and_went_behind_a_stalled_watch_interrupts_it(
    cluster, proxy, by_label, clock, reports, timings, method
):
    call = by_label(method)
    proxy.open_watch().muted = True
    haunt(cluster)
    clock.ahead += HOUR
    proxy.wait(lambda: call.done() or len(proxy.seen("watch")) > 1, 10)
    timings.lagging_watch = 0.1
    if method == "assert_stays":
        with pytest.raises(ConditionFailedError, match=r"ghost +data\.state is 'bad'"):
            call.result()
    else:
        reports.until("restarted once, last because configmap/ghost did not pass")
        clock.ahead += HOUR
        call.result()


def test_a_relist_may_have_hidden_an_object_that_came_and_went(cluster, maps, proxy, by_label, clock):
    call = by_label("assert_stays")
    with proxy.events_lost():
        haunt(cluster)
    eventually(lambda: maps.status.lists == 2)
    clock.ahead += HOUR
    with pytest.raises(ConditionFailedError, match="A relist hid whether other objects came and went"):
        call.result()


def test_a_watch_that_is_closed_early_confirms_nothing(cluster, proxy, by_label, clock, reports):
    call = by_label("assert_stays")
    cluster.create_pod("moves-the-version-on")
    rule = proxy.always("watch", lambda exchange: exchange.stream())
    clock.ahead += HOUR
    proxy.wait(lambda: call.done() or len(proxy.seen("watch")) > 2)
    assert not call.done()
    rule.remove()
    assert names(call.result()) == ["a"]


@pytest.mark.parametrize("selection", [{"name": "a"}, {"at_least": 1}], ids=str)
def test_where_no_other_object_could_matter_equal_versions_confirm_it(cluster, maps, proxy, selection):
    maps.catch_up(cluster.create("a", state="good"))
    cluster.create_pod("moves-the-version-on")
    assert maps.assert_stays(GOOD, duration=0.01, **selection)
    assert len(proxy.seen("watch")) == 1


def test_the_end_is_confirmed_even_where_the_start_need_not_be_fresh(cluster, maps, proxy, clock, reports):
    maps.catch_up(cluster.create("a", state="good"))
    options = {"stable_for": HOUR, "timeout": None, "on_progress": reports}
    call = in_background(maps.wait_until, GOOD, name="a", fresh=False, **options)
    reports.until(RUNNING)
    with proxy.events_held():
        cluster.patch("a", state="bad"), cluster.patch("a", state="good")
        clock.ahead += HOUR
        proxy.wait(lambda: call.done() or any(read.done for read in proxy.seen("fresh")), 10)
        assert not call.done()
    reports.until("restarted once")


@pytest.mark.parametrize("gap", ["a relist", "a namespace that was never listed"])
def test_a_gap_in_what_is_known_of_the_namespaces_fails_it(cluster, factory, proxy, clock, reports, gap):
    selected, other = cluster.new_namespace(team=(team := unique("team"))), cluster.new_namespace()
    cluster.create("a", namespace=selected, state="good")
    maps = factory.informer("configmaps", namespace_selector={"team": team})
    call = in_background(maps.assert_stays, GOOD, duration=HOUR, timeout=None, on_progress=reports)
    reports.until(RUNNING)
    if gap == "a relist":
        (watch,) = proxy.wait(
            lambda: [each for each in proxy.seen("watch") if team in each.target and each.started]
        )
        watch.muted = True
        cluster.label_namespace(selected, team=None), cluster.label_namespace(selected, team=team)
        watch.send({"type": "ERROR", "object": status_body(410, "Expired")})
    else:
        proxy.always("list", lambda exchange: exchange.hang())
        cluster.label_namespace(other, team=team), cluster.label_namespace(other, team=None)
    with pytest.raises(ConditionFailedError, match="could not be checked"):
        call.result(20)


def test_so_does_falling_back_to_watches_by_name(cluster, factory, proxy, reports):
    objects = [cluster.create(f"m{number}", state="good") for number in range(6)]
    call = in_background(
        factory.assert_stays, GOOD, objects, duration=HOUR, timeout=None, on_progress=reports
    )
    reports.until(RUNNING)
    watch = proxy.open_watch()
    watch.send({"type": "ERROR", "object": status_body(403, "Forbidden")})
    proxy.always(
        "watch list fresh probe", lambda it: it.forward() if "fieldSelector" in it.query else it.refuse(403)
    )
    with pytest.raises(ConditionFailedError, match="could not be checked"):
        call.result(20)
