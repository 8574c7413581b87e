"""Which shared informers a listener follows, as namespaces join and leave."""

from __future__ import annotations

from collections.abc import Container, Sequence

from informers._base.errors import InformerError
from informers._cache.changes import Cause
from informers._cache.shared_informer import SharedInformer
from informers._cache.subscription import Inbox, Subscription
from informers._handlers.feed import Feed
from informers._runtime.cancel import CancelToken
from informers._selectors.selection import Selection


class Feeds:
    """The feeds that fill one listener's inbox."""

    def __init__(self, inbox: Inbox, selection: Selection, token: CancelToken) -> None:
        self.by_subscription: dict[Subscription, Feed] = {}
        """A feed that has left stays here until its last batch is taken from the inbox."""
        self.awaited: set[Subscription] = set()
        """Of those that it started with, the ones whose snapshot or history has yet to come."""
        self.namespaces: SharedInformer | None = None
        self._inbox, self._selection, self._token = inbox, selection, token
        self._followed: dict[SharedInformer, Feed] = {}
        self._for_namespaces = Subscription(Selection(name=""), inbox)

    @property
    def informers(self) -> list[SharedInformer]:
        return list(self._followed)

    @property
    def error(self) -> InformerError | None:
        informers = filter(None, [*self.informers, self.namespaces])
        return next(filter(None, (informer.status.error for informer in informers)), None)

    def await_namespaces(self, informer: SharedInformer) -> None:
        """Subscribe to the errors that keep the namespaces from being listed."""
        self.namespaces = informer
        informer.subscribe(self._for_namespaces)
        if self._token.is_cancelled:
            informer.unsubscribe(self._for_namespaces)

    def add(self, feeds: Sequence[Feed]) -> None:
        for feed in feeds:
            self.by_subscription[feed.subscription] = self._followed[feed.informer] = feed
        for feed in feeds:
            feed.history.start() if feed.history else feed.informer.subscribe(feed.subscription)
        if self._token.is_cancelled:  # meanwhile, and closing may have missed some
            for feed in feeds:
                feed.informer.unsubscribe(feed.subscription)

    def join(self, informers: Sequence[SharedInformer]) -> None:
        """Follow those of them that are new."""
        joining = [each for each in informers if each not in self._followed]
        self.add(
            [Feed(each, Subscription(self._selection, self._inbox), has_joined_late=True) for each in joining]
        )

    def keep_only(self, informers: Sequence[SharedInformer], in_cursor: Container[str]) -> list[str]:
        """Leave the others. Returns the namespaces that were dropped before their history had begun."""
        wanted, dropped = set(informers), []
        for feed in [feed for each, feed in tuple(self._followed.items()) if each not in wanted]:
            subscription = feed.subscription
            history = feed.history if subscription in self.awaited else None
            if history and (subscription.has_snapshot or feed.namespace in in_cursor):
                history.require_rights()
                continue  # it leaves once its history is in
            self._followed.pop(feed.informer, None)
            feed.leave()
            self._inbox.errors.pop(subscription, None)
            if history or not subscription.has_snapshot:  # so the reader has had nothing from it
                self.by_subscription.pop(subscription, None)
                self.awaited.discard(subscription)
            if history:
                dropped.append(feed.namespace)
        return dropped

    def resync(self) -> None:
        for feed in tuple(self._followed.values()):
            if feed.is_live:
                feed.informer.send_snapshot(feed.subscription, Cause.RESYNC)

    def request_positions(self) -> None:
        """Or the cursor would keep an old resourceVersion for a quiet namespace, and expire with that."""
        for feed in tuple(self._followed.values()):
            if feed.is_live and feed.informer.store.resource_version != feed.resource_version:
                feed.informer.send_position(feed.subscription)

    def close(self) -> None:
        feeds, self.by_subscription, self._followed = self.by_subscription, {}, {}
        for subscription, feed in tuple(feeds.items()):
            feed.informer.unsubscribe(subscription)
        if self.namespaces:
            self.namespaces.unsubscribe(self._for_namespaces)
        self.awaited.clear()
