"""Reading a chunked body straight from its socket.

A server sends each watch event as a chunk of several TLS records. Taken through http.client and urllib3,
an event costs more to read than to decode.
"""

from __future__ import annotations

import contextlib
import http.client
import ssl
import time
from collections.abc import Callable, Iterator
from typing import Any

_LONGEST_LINE = 4096
_RECORD = 16 * 1024
# From 128 kB on, malloc maps new memory for each read.
_READ = 64 * 1024
_BLOCK = 512 * 1024
# A read that took longer had to wait, so there is no burst, and looking for more would be wasted.
_AT_ONCE = 0.0002


class Unchunker:
    """Takes the framing off, however the bytes are cut."""

    def __init__(self) -> None:
        self.has_last_chunk = False
        self.is_finished = False
        self.is_broken = False
        self.left_of_chunk = 0
        self._needs_line_break = False
        self._rest = b""

    def feed(self, raw: bytes, parts: list[bytes]) -> None:
        """Appends what it has of the body to `parts`."""
        raw, at, left = self._rest + raw, 0, self.left_of_chunk
        size = len(raw)
        while at < size and not (self.is_finished or self.is_broken):
            if left:
                parts.append(raw[at : at + left])
                at, left = at + left, max(left + at - size, 0)
                continue
            end = raw.find(b"\n", at, at + _LONGEST_LINE) + 1
            if not end:
                self.is_broken = size - at >= _LONGEST_LINE
                break
            line, at = raw[at:end], end
            if self.has_last_chunk:
                self.is_finished = line.isspace()
            elif self._needs_line_break:
                self._needs_line_break, self.is_broken = False, not line.isspace()
            else:
                try:
                    left = int(line.partition(b";")[0], 16)
                except ValueError:
                    left = -1
                self._needs_line_break, self.has_last_chunk, self.is_broken = True, not left, left < 0
        self._rest, self.left_of_chunk = raw[at:], left


def read_blocks(connection: Any, start: Callable[[], bytes], on_end: Callable[[], object]) -> Iterator[bytes]:
    """The body. A block is a whole chunk, or in a burst all that has arrived.

    `start` reads the first bytes, some of which may have come with the headers. `on_end` is called before
    the last block.
    """
    unchunker, parts, size = Unchunker(), list[bytes](), 0
    is_tls = isinstance(connection, ssl.SSLSocket)
    receive, most = (connection.read, _RECORD) if is_tls else (connection.recv, _READ)
    raw, is_burst = start(), False
    while True:
        unchunker.feed(raw, parts)
        size += len(raw)
        # Some gateways leave out the line after the last chunk.
        has_ended = unchunker.is_finished or (not raw and unchunker.has_last_chunk)
        is_cut = unchunker.is_broken or not (raw or has_ended)
        if has_ended or is_cut or size >= _BLOCK or not unchunker.left_of_chunk or is_burst:
            if has_ended:
                on_end()
            if parts:
                yield b"".join(parts)
            if has_ended:
                return
            if is_cut:
                raise http.client.IncompleteRead(b"")
            parts.clear()
            size, began = 0, time.monotonic()
            raw = receive(most)
            # A plain socket gives all that it has, but TLS one record at a time.
            if is_burst := is_tls and time.monotonic() - began < _AT_ONCE and len(raw) > 2:
                raw += _read_available(connection)
        else:
            raw = receive(most)


def _read_available(connection: ssl.SSLSocket) -> bytes:
    records, size, timeout = [], 0, connection.gettimeout()
    connection.setblocking(False)
    with contextlib.suppress(OSError):  # nothing more, or a failure that the next read will meet
        while size < _BLOCK and (record := connection.read(_RECORD)):
            records.append(record)
            size += len(record)
    connection.settimeout(timeout)
    return b"".join(records)
