"""`queue.run(leader=)`."""

import asyncio
import queue as queues

import pytest

from informers import ConfigError, WorkQueue
from tests.support.observe import eventually, in_background, on_a_loop
from tests.support.proxy import PATIENCE


@pytest.fixture
def queue():
    with WorkQueue() as queue:
        yield queue


def test_a_new_leader_starts_work_only_once_its_cache_has_the_last_leaders_writes(
    cluster, maps, proxy, contend, direct, queue
):
    first = contend("first", on=direct)
    first.wait_for_leadership()
    maps.catch_up(cluster.create("a", by="nobody"))
    second, seen = contend("second", on=direct), queues.SimpleQueue()
    queue.follow(maps)
    eventually(lambda: queue.backlog)
    run = in_background(queue.run, lambda key: seen.put(maps.get(key).data["by"]), workers=3, leader=second)
    with proxy.events_held():
        cluster.patch("a", by="first")
        reads = len(proxy.exchanges)
        first.close()
        proxy.wait(lambda: any(exchange.done for exchange in proxy.exchanges[reads:]))
        assert seen.empty()
    assert seen.get(timeout=PATIENCE) == "first"
    second.close()
    run.result()


def test_keys_wait_while_it_does_not_lead_and_none_is_lost(leader, proxy, clock, queue, caplog):
    seen = queues.SimpleQueue()
    run = in_background(queue.run, lambda key: seen.put((key, leader.is_leader)), workers=2, leader=leader)
    queue.add("a")
    assert seen.get(timeout=PATIENCE) == ("a", True)
    refusing = proxy.always("write", lambda exchange: exchange.refuse(500))
    clock.ahead += 10
    queue.add("b")
    eventually(lambda: "no longer leads" in caplog.text)
    refusing.remove()
    assert seen.get(timeout=PATIENCE) == ("b", True)
    queue.close()
    run.result()
    assert leader.is_leader


@pytest.mark.parametrize("closed", ["election", "factory"])
def test_the_lease_is_kept_until_the_last_reconcile_has_returned(
    factory, leader, lease, queue, gate, clock, closed
):
    queue.add("a"), queue.add("b")
    run = in_background(queue.run, gate, leader=leader)
    gate.wait_until_reached()
    (factory if closed == "factory" else leader).close()
    renewed = lease.spec["renewTime"]
    clock.ahead += 2
    eventually(lambda: lease.spec["renewTime"] > renewed)
    assert (leader.is_leader, lease.spec["holderIdentity"]) == (False, "first")
    gate.open()
    run.result()
    eventually(lambda: not lease.spec.get("holderIdentity"))
    assert queue.get(timeout=0) == "b"


def test_closing_the_queue_ends_a_standbys_run(lease, contend, queue):
    lease.create(holderIdentity="other", leaseDurationSeconds=3600)
    queue.add("a")
    standby = contend("second")
    run = in_background(queue.run, lambda _: pytest.fail("a standby worked"), workers=2, leader=standby)
    eventually(lambda: standby.holder)
    queue.close()
    run.result()


def test_a_leader_must_be_an_election(queue):
    with pytest.raises(ConfigError, match=r"factory.leader_election, not bool"):
        queue.run(print, leader=True)


@on_a_loop
async def test_on_an_event_loop(cluster, maps, lease, contend, queue):
    lease.create(holderIdentity="other", leaseDurationSeconds=3600)
    election, seen = contend("second"), asyncio.Queue()
    cluster.create("a")
    queue.follow(maps)

    async def reconcile(key):
        seen.put_nowait(((await maps.aio.get(key)).metadata.name, election.is_leader))

    run = asyncio.create_task(queue.aio.run(reconcile, workers=2, leader=election))
    await asyncio.to_thread(eventually, lambda: election.holder and queue.backlog)
    lease.patch(holderIdentity="")
    assert await seen.get() == ("a", True)
    await election.aio.close()
    await run
    assert not lease.spec.get("holderIdentity")
