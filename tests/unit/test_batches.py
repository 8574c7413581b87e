"""A relist reaches each subscriber by reference, and each picks out just its own part."""

from informers._cache.lock import FactoryLock
from informers._cache.router import Router
from informers._cache.store import Store
from informers._client.pager import ListResult
from informers._selectors.labels import parse_labels
from informers._selectors.selection import Selection
from tests.support.objects import versioned


class Receiver:
    def __init__(self, selection):
        self.selection, self.batches = selection, []
        self.deliver = self.batches.append


def test_many_subscribers_do_not_each_look_at_every_change(monkeypatch):
    looks, covers, lock = [], Selection.covers, FactoryLock()
    monkeypatch.setattr(Selection, "covers", lambda *both: looks.append(1) or covers(*both))
    router = Router(lock)
    store = Store(lock, router.publish)
    subscriptions = [Receiver(Selection(labels=parse_labels(f"n={n}"))) for n in range(100)]
    for subscription in subscriptions:
        router.add(subscription)
    for version in (1, 2):
        items = [versioned(f"p{n}", version, labels={"n": str(n + version)}) for n in range(100)]
        store.replace(ListResult(items, str(version)))

    assert not looks, "the writer did work for subscribers"
    assert len({batch for each in subscriptions for batch in each.batches}) == 2
    seen = [
        [
            [
                (change.key, change.old is not None, change.new is not None)
                for change in batch.select(each.selection)
            ]
            for batch in each.batches
        ]
        for each in subscriptions
    ]
    assert seen[5] == [[("shop/p4", False, True)], [("shop/p3", False, True), ("shop/p4", True, False)]]
    assert len(looks) < 2000  # of 30,000
