"""How the fields that a program reads again and again are kept, without the rest of their object.

An object is read from its decoded JSON, which it soon lets go of. Once a part of it is used for the second
time, it is *kept*: it gets records which have a `Place` for their fields. Whatever is read from one of those
becomes its plain attribute, so from then on no code of ours runs. For anything else, the place opens the
object again.

What is kept has one limit over all informers. Past it the oldest object is released, and not the one least
used, as reading leaves no trace.
"""

import functools
import weakref
from collections import OrderedDict
from collections.abc import Callable, Iterator
from sys import getsizeof
from typing import Any

import msgspec

from informers._runtime.forks import global_lock

_LIMIT = 64_000_000
_lock = global_lock()
# Most records at one place have the same keys. This gives the first tuple that was equal to its argument.
_shared = functools.lru_cache(maxsize=256)(lambda keys: keys)


class Account(weakref.ref[Any]):
    """One object's share of the limit. It is weak, so that a closed cache's Secrets do not stay here."""

    __slots__ = ()
    __hash__, __eq__ = object.__hash__, object.__eq__

    def charge(self, size: int) -> None:
        global _used
        with _lock:
            _sizes[self] = _sizes.get(self, 0) + size
            _used += size
            while dead:
                _used -= _sizes.pop(dead.pop(), 0)
            while _used > _LIMIT:
                oldest, freed = _sizes.popitem(last=False)
                _used -= freed
                if (resource := oldest()) is not None:
                    resource._release()


_used, _sizes = 0, OrderedDict[Account, int]()
# An object may die on any thread at any moment, so that is only noted, and settled under the lock.
dead: list[Account] = []


def has_room() -> bool:
    return _used < 0.99 * _LIMIT or bool(dead)


class Place(msgspec.Struct, gc=False):
    """Stands in for the fields of a record, and finds that record again: `read(the parent's value, key)`.

    It never refers to a kept record, so objects are freed without the garbage collector.
    """

    parent: Any
    """A place, or at the top the object to open."""
    account: Any = None
    """None if the object is not kept."""
    read: Callable[[Any, Any], Any] | None = None
    key: Any = None
    names: tuple[str, ...] | None = None

    def find(self) -> Any:
        return self.read(self.parent.find(), self.key) if self.read else self.parent._open()

    def __iter__(self) -> Iterator[str]:
        if self.names is None:
            self.names = _shared(own := tuple(self.find()))
            if self.account and self.names is own:
                self.account.charge(sum(map(getsizeof, (own, *own))))
        return iter(self.names)

    def __len__(self) -> int:
        return len([*self.__iter__()])
