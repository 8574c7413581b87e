"""Loading the official models, where an event loop is about to read objects."""

from __future__ import annotations

from informers._objects.schema import shape_of
from informers._runtime import loops
from informers._runtime.threads import GrowingPool

_is_loaded = False


async def load_models(pool: GrowingPool) -> None:
    """The first field that is read would import them, which takes a third of a second."""
    global _is_loaded
    if not _is_loaded:
        await loops.off_loop(pool, lambda: shape_of("V1ObjectMeta").fields)
        _is_loaded = True
