"""A relist reaches each subscriber as just its own part."""

from informers._reflector.health import Health
from informers._selectors.labels import parse_labels
from informers._selectors.selection import Selection
from informers._store.store import Store
from informers._subscriptions.feed import Feed, Lease, Subscription
from informers._wire.listing import Listing
from tests.support.objects import versioned


class Collecting(Subscription):
    refuse = stop = None

    def __init__(self, selection):
        self.selection, self.steps = selection, []

    def deliver(self, step):
        self.steps.append([(key, old is not None, new is not None) for key, old, new, _ in step.changes])


def test_many_subscribers_do_not_each_look_at_every_change(monkeypatch):
    store, looks, covers = Store(), [], Selection.covers
    monkeypatch.setattr(Selection, "covers", lambda *both: looks.append(1) or covers(*both))
    feed = Feed(store, Health("pods", print), None, is_hopeless=bool, retry_soon=print)
    subscribers = [Collecting(Selection(labels=parse_labels(f"n={n}"))) for n in range(100)]
    for subscriber in subscribers:
        feed.subscribe(subscriber, Lease())
    for version in (1, 2):
        items = [versioned(f"p{n}", version, labels={"n": str(n + version)}) for n in range(100)]
        store.replace(Listing(items, str(version)), rewound=False)
    assert subscribers[5].steps == [
        [("shop/p4", False, True)],
        [("shop/p3", False, True), ("shop/p4", True, False)],
    ]
    assert len(looks) < 1000
