"""The `with` and `async with` of the public classes."""

from __future__ import annotations

from typing import Any, Self


class Closing:
    """Leaving a `with` block calls `close`, and leaving an `async with` block awaits `aio.close`."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self: Any, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self: Any, *_: object) -> None:
        await self.aio.close()
