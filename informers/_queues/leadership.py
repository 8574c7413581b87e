"""`run(leader=)`: letting workers start only while the replica leads and its caches have caught up."""

from __future__ import annotations

import contextlib
import threading
from typing import Any

from informers._api.election import LeaderElection
from informers._base.arguments import require_type
from informers._base.errors import InformerError, StoppedError
from informers._base.log import Throttle, log
from informers._cache.lookups import Lookups
from informers._queues.keys import Keys
from informers._runtime.pausing import Pausing, Wake
from informers._runtime.threads import CLOSING_TIME
from informers._waits.catch_up import catch_up_where_allowed

_LOOK_AGAIN = 60.0
_CATCH_UP_TIME = 30.0
_CATCH_UP_RETRY = 1.0


class Leadership:
    """Shared by the workers of one `run`.

    The last leader's writes may not have reached a standby's cache yet. So at the start of each term one
    worker catches up the informers that the queue follows, while the others wait.
    """

    def __init__(self, election: LeaderElection, keys: Keys[Any]) -> None:
        require_type(election, LeaderElection, "leader must come from factory.leader_election")
        election._process.require_own("election")
        self.elector, self._keys = election._elector, keys
        self._ready_term: int | None = None
        self._catching_up = threading.Lock()
        self._throttle = Throttle()

    @property
    def is_ready(self) -> bool:
        return self._ready_term is not None and self.elector.term == self._ready_term

    def wait(self, wake: Wake) -> Pausing[None]:
        """Until it is ready. Raises StoppedError once the queue or the election is closed."""
        elector = self.elector
        with elector.changed.joined_by(wake), self._keys.news.joined_by(wake):
            while not self.is_ready:
                self._require_open()
                self._keys.require_work()
                if (term := elector.term) is None or not self._catching_up.acquire(blocking=False):
                    yield _LOOK_AGAIN
                    continue
                try:
                    for lookups in self._keys.followed():
                        yield from self._catch_up(wake, lookups)
                    self._ready_term = term
                finally:
                    self._catching_up.release()
                    elector.changed.wake()

    def working(self) -> contextlib.AbstractContextManager[bool]:
        return self.elector.working(self._ready_term)

    def await_release(self) -> None:
        """The process may exit as soon as `run` returns."""
        if self.elector.token.is_cancelled:
            self.elector.join(CLOSING_TIME)

    def _require_open(self) -> None:
        self._keys.require_open()
        if self.elector.token.is_cancelled:
            raise StoppedError("The election was closed.")

    def _catch_up(self, wake: Wake, lookups: Lookups) -> Pausing[None]:
        while True:
            try:
                deadline = self.elector.runtime.deadline(_CATCH_UP_TIME)
                with contextlib.closing(catch_up_where_allowed(wake, lookups, deadline)) as steps:
                    for pause in steps:
                        self._require_open()
                        yield pause
                return
            except StoppedError:
                self._require_open()
                return  # that informer was closed
            except InformerError as error:
                if self._throttle.allows():
                    subject = self.elector.subject
                    log.warning("%s: no work starts until the caches have caught up. %s", subject, error)
            yield _CATCH_UP_RETRY
